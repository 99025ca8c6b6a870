// The top of the page: each step of a call's way, and whether it works.

import { el } from "./dom.js";
import { age, ago, chartSpan, clock, count, joined, recent, span } from "./words.js";

const judges = { Vendors: vendors, Admission: admission, NATS: nats, "Bot Army": botArmy };

// Each step has a tone, a verdict and a detail, and a problem with its remedy if it needs the operator.
export const steps = (status) => Object.entries(judges).map(([name, judge]) => ({ name, ...judge(status) }));

export const unknownSteps = (status, steps) =>
  steps.map(({ name, verdict }) => ({ name, tone: "idle", verdict: "Unknown", detail: `At ${clock(status, status.now)}: ${verdict}` }));

export const box = ({ name, tone, verdict, detail }) => el("li", tone, el("h2", "", name), el("strong", "", verdict), el("p", "", detail));

// `bridge setup` makes these for the bridge's own commands.
const ownCallers = ["bridge-cli", "bridge-tunnel-check"];

export const vendorContacts = (status) => status.contacts.filter((contact) => !ownCallers.includes(contact.caller));

// What a client that has called no tool has done, by the contact's step.
export function progress(status, contact) {
  const stalled = age(status, contact.at) > 3000 ? "warn" : "idle";
  return {
    1: { tone: stalled, verdict: "Opened a stream", did: "opened a stream and has posted nothing" },
    2: { tone: stalled, verdict: "Initialized", did: "initialized and has not listed the tools" },
    3: { tone: "idle", verdict: "Listed the tools", did: `listed the tools${contact.initialized ? "" : " without initialize"}, and has called none` },
  }[contact.step];
}

function vendors(status) {
  const [last] = vendorContacts(status);
  if (!last) {
    if (status.refusals.some((refusal) => !refusal.routine)) {
      return { tone: "warn", verdict: "Nobody has got in", detail: "Each request was refused" };
    }
    return { tone: "idle", verdict: "Nothing has arrived", detail: `Since ${clock(status, status.started)}` };
  }
  const partWay = progress(status, last);
  if (partWay) return { ...partWay, detail: joined(last.caller, last.transport, ago(status, last.at)) };
  return {
    tone: recent(status, last.at) || status.stream_count > 0 ? "good" : "idle",
    verdict: `Heard ${ago(status, last.at)}`,
    detail: joined(last.caller, last.transport, status.stream_count > 0 && count(status.stream_count, "open stream")),
  };
}

function admission(status) {
  const refused = status.refusals.filter((refusal) => !refusal.routine && recent(status, refusal.at));
  // A request for no route is most often a scanner's, so any other refusal comes first.
  const last = refused.find((refusal) => refusal.reason !== "not_found") ?? refused[0];
  if (!last) {
    const since = recent(status, status.started) ? `Since ${clock(status, status.started)}` : `In the last ${span(chartSpan(status))}`;
    return { tone: "good", verdict: "No trouble", detail: since };
  }
  return {
    tone: "warn",
    verdict: `Refused ${ago(status, last.at)}`,
    detail: joined(last.reason, last.caller || last.client),
    problem: `A request from ${last.caller || last.client || "a client"} was refused at ${clock(status, last.at)}.`,
    cause: last.detail,
    remedy: last.remedy,
  };
}

function nats(status) {
  const { connected, since, detail, last_error: error } = status.nats;
  if (!connected) {
    return {
      tone: "bad",
      verdict: `Down for ${span(age(status, since))}`,
      detail: detail ?? "Not connected yet",
      problem: "The bridge is not connected to NATS.",
      remedy: "Every call fails, and changes nothing. Start the broker, or correct NATS_URL and the NATS credentials. The bridge reconnects by itself.",
    };
  }
  if (recent(status, error?.at) && age(status, error.at) <= age(status, since)) {
    return {
      tone: "warn",
      verdict: `Error ${ago(status, error.at)}`,
      detail: joined(error.kind, error.detail),
      problem: "The broker denies the bridge a subject.",
      remedy: error.kind.endsWith("_denied") && "Give the bridge's NATS user the permissions in deploy/nats.",
    };
  }
  return { tone: "good", verdict: "Connected", detail: joined(detail, `for ${span(age(status, since))}`) };
}

const mendBotArmy = "Start or restart the bot behind it, and read its log. `bridge check` tries every tool that changes nothing.";

function botArmy(status) {
  if (!status.nats.connected) return { tone: "idle", verdict: "Out of reach", detail: "Unknown until NATS is back" };
  const { subjects, outstanding } = status.bot_army;
  const answered = subjects.find((subject) => !subject.fault);
  const sinceAnswer = (time) => !answered || age(status, time) < age(status, answered.at);

  // One fault that other answers have followed is a mishap. More on a subject is a bot that is down.
  const failing = subjects.find((subject) => subject.fault && (subject.faults_in_a_row > 1 || sinceAnswer(subject.at)));
  if (failing) {
    return {
      tone: recent(status, failing.at) ? "bad" : "warn",
      verdict: `Failed ${ago(status, failing.at)}`,
      detail: joined(failing.subject, failing.faults_in_a_row > 1 && `${failing.faults_in_a_row} in a row`),
      problem: `Bot Army failed on ${failing.subject}.`,
      cause: failing.fault,
      remedy: mendBotArmy,
    };
  }
  const waiting = outstanding > 0 && `${count(outstanding, "request")} waiting`;
  if (waiting && status.failures.some((call) => call.backend_ms > 0 && sinceAnswer(call.at))) {
    return { tone: "warn", verdict: "No answer yet", detail: waiting, problem: "Bot Army is slow or stuck.", remedy: mendBotArmy };
  }
  if (!answered || age(status, answered.at) > age(status, status.nats.since)) {
    return { tone: "idle", verdict: waiting ? "No answer yet" : "Not asked yet", detail: waiting || `Since ${clock(status, status.nats.since)}` };
  }
  const verdict = `Answered ${ago(status, answered.at)}`;
  const mishap = subjects.find((subject) => subject.fault && recent(status, subject.at));
  if (mishap) return { tone: "warn", verdict, detail: `${mishap.subject} failed ${ago(status, mishap.at)}` };
  return { tone: recent(status, answered.at) ? "good" : "idle", verdict, detail: joined(answered.subject, waiting) };
}
