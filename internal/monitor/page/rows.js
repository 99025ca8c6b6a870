// The rows of each list, and what tells one row from another.

import { el, prose } from "./dom.js";
import { age, ago, clock, day, expired, expiresSoon, expiry, joined, latency, number, span, tone } from "./words.js";

const row = (head, aside, ...details) =>
  el("li", "", el("div", "head", ...head), el("div", "aside", aside), el("div", "detail", ...details));

const badge = (className, text) => el("span", `badge ${className}`, text);

// bdi keeps a client's right-to-left marks from rearranging the text around them.
const name = (text) => el("bdi", "name", text);

const times = (n) => n > 1 && el("span", "times", `×${number(n)}`);

const facts = (...parts) => el("p", "", joined(...parts));

const cause = (text) => text && el("p", "cause", text);

const remedy = (text) => text && el("p", "remedy", ...prose(text));

export const calls = {
  key: (call) => call.correlation_id,
  row(status, call) {
    const outcome = call.settled_as ?? call.outcome;
    return row(
      [badge(tone(status, outcome), outcome), el("code", "", call.tool), call.repeat && badge("idle", "repeat"), call.settled_as && badge("idle", "settled late")],
      ago(status, call.at),
      facts(clock(status, call.at), call.caller, call.transport, latency(call.duration_ms)),
      call.outcome !== "ok" && el("code", "id", call.correlation_id),
      cause(call.settled_as ? `The caller was told that the outcome is unknown. The write ${outcome === "ok" ? "did" : "did not"} happen.` : call.detail),
      remedy(call.remedy),
    );
  },
};

export const refusals = {
  key: ({ at, count, ...refusal }) => JSON.stringify(refusal),
  row(status, refusal) {
    // The detail of a JSON-RPC error is its method and tool, as the client spelled them.
    const [asked, detail] = refusal.transport ? [refusal.detail] : [refusal.route, refusal.detail];
    const kind = refusal.transport ? "JSON-RPC error" : refusal.status && `HTTP ${refusal.status}`;
    return row(
      [badge(refusal.routine ? "idle" : "warn", refusal.reason), asked && el("code", "", el("bdi", "", asked)), times(refusal.count)],
      ago(status, refusal.at),
      facts(clock(status, refusal.at), kind, refusal.caller, refusal.transport, refusal.client && `from ${refusal.client}`),
      !refusal.routine && cause(detail),
      remedy(refusal.routine ? "This is routine, and needs nothing." : withEffect(refusal)),
    );
  },
};

// After a fault of the bridge's own, or a relay that did not confirm, a tool may have run.
const withEffect = ({ reason, remedy }) =>
  ["internal_error", "relay_unconfirmed"].includes(reason) || remedy.startsWith("Nothing") ? remedy : `Nothing was changed. ${remedy}`;

export const streams = {
  key: (stream) => stream.caller + stream.opened,
  row: (status, stream) =>
    row(
      [name(stream.client || "Unnamed client")],
      `open ${span(age(status, stream.opened))}`,
      facts(stream.caller, stream.revision, stream.last_used ? `used ${ago(status, stream.last_used)}` : "has posted nothing"),
      age(status, stream.opened) > 3000 && remedy(stream.remedy),
    ),
};

export const clients = {
  key: ({ at, count, ...client }) => JSON.stringify(client),
  row: (status, client) =>
    row(
      [name(`${client.name || "Unnamed client"} ${client.version}`), times(client.count)],
      ago(status, client.at),
      facts(client.caller, client.transport, client.revision),
    ),
};

export const callers = {
  key: (caller) => caller.name,
  row: (status, caller) =>
    row(
      [name(caller.name)],
      caller.last_call && `called ${ago(status, caller.last_call)}`,
      el("p", "granted", ...caller.tools.flatMap((tool) => [el("code", "", tool), " "])),
      ...caller.credentials.map((held) => credential(status, held)),
    ),
};

const credentialKinds = { token: "Token", path: "Secret path", oauth: "OAuth account" };

function credential(status, { kind, created, expires, last_used: used }) {
  const urgency = expired(status, expires) ? "bad" : expiresSoon(status, expires) ? "warn" : "idle";
  return el(
    "p",
    "credential",
    el(
      "span",
      "",
      joined(
        (credentialKinds[kind] ?? kind) + (created ? ` of ${day(created)}` : ""),
        used ? `used ${ago(status, used)}` : `not used since ${clock(status, status.started)}`,
      ),
    ),
    expires && badge(urgency, expiry(status, expires)),
  );
}
