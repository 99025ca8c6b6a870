// The list of recent events.

import { badge, el, keyed, prose, row } from "./dom.js";
import { callRemedy, refusalRemedy, writeEnding } from "./remedies.js";
import { ago, clock, joined, latency, number } from "./words.js";

const levelTones = { INFO: "idle", WARN: "warn", ERROR: "bad" };

export function eventRows(state, onlyFailed) {
  const rows = state.events
    .filter((event) => event.msg !== "bot army failed") // the call that met it has a row
    .map((event) => ({ event, ...describe(state, event) }))
    .filter(({ tone }) => !onlyFailed || tone === "warn" || tone === "bad")
    .map((described) => eventRow(state, described));
  const nothing = onlyFailed ? "Nothing has failed or been refused" : "Nothing has happened";
  return rows.length > 0 ? rows : [el("li", "empty", `${nothing} since ${clock(state, state.started)}.`)];
}

function describe(state, event) {
  if (event.msg === "call") return describeCall(state, event);
  if (event.msg === "refused") return describeRefusal(state, event);
  return {
    tone: levelTones[event.level],
    label: event.msg,
    subject: joined(event.tool, event.outcome, event.kind, event.part, event.in, event.client_name, event.client_version),
    cause: event.detail ?? event.error,
  };
}

function describeCall(state, call) {
  const settledAs = writeEnding(state, call)?.outcome;
  const label = settledAs ?? call.outcome;
  const failure = call.level === "WARN" ? "bad" : "warn";
  return {
    tone: label === "ok" ? "good" : failure,
    label,
    subject: call.tool,
    marks: [call.repeat && "repeat", settledAs && "settled late"],
    cause: !settledAs && joined(call.detail, call.code),
    remedy: callRemedy(state, call),
  };
}

// A refused JSON-RPC request has a transport, and its detail is what it asked for.
const describeRefusal = (state, refusal) => ({
  tone: refusal.routine ? "idle" : "warn",
  label: refusal.reason,
  subject: refusal.transport ? refusal.detail : refusal.route,
  marks: ["refused"],
  cause: !refusal.transport && !refusal.routine && refusal.detail,
  remedy: refusalRemedy(state, refusal),
});

function eventRow(state, { event, tone, label, subject, marks = [], cause, remedy }) {
  const head = [
    badge(tone, label),
    subject && el("code", "", subject),
    ...marks.map((mark) => mark && badge("idle", mark)),
    event.earlier && el("span", "soft", `×${number(event.earlier + 1)}`),
  ];
  const facts = joined(
    clock(state, event.time),
    event.caller,
    event.transport,
    event.revision,
    event.status && `HTTP ${event.status}`,
    event.client && `from ${event.client}`,
    event.duration_us && latency(event.duration_us / 1000),
  );
  const id = event.outcome !== "ok" && event.correlation_id;
  return keyed(
    joined(event.time, event.msg, event.correlation_id),
    row(head, ago(state, event.time), el("p", "", facts, id && el("code", "id", id)), cause && el("p", "cause", cause), remedy && el("p", "remedy", ...prose(remedy))),
  );
}
