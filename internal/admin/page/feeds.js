// The lists of what happened lately, newest first.

import { age, ago, count, el, expiresSoon, expiry, joined, latency, number, routine, span, titled, tone } from "./parts.js";

const row = (head, aside, ...details) =>
  el("li", "", el("div", "head", ...head), el("div", "aside", aside), el("div", "detail", ...details));

const badge = (className, text) => el("span", `badge ${className}`, text);

// bdi keeps a client's right-to-left marks from rearranging the text around them.
const name = (text) => el("bdi", "name", text);

const when = (status, time) => titled(el("time", "", ago(status, time)), new Date(time).toLocaleString());

const times = (n) => n > 1 && el("span", "times", `×${number(n)}`);

const note = (text) => text && el("p", "note", text);

const orElse = (rows, text) => (rows.length > 0 ? rows : [el("li", "empty", text)]);

export function calls(status, onlyFailed) {
  const rows = (onlyFailed ? status.failures : status.calls).map((call) =>
    row(
      [
        badge(tone(status, call.outcome), call.outcome),
        el("code", "", call.tool),
        call.repeat && badge("idle", "repeat"),
        call.settled_as && badge(tone(status, call.settled_as), `later: ${call.settled_as}`),
      ],
      when(status, call.at),
      joined(call.caller, call.transport, latency(call.duration_ms)),
      call.outcome !== "ok" && call.correlation_id && el("code", "id", call.correlation_id),
      note(call.detail),
    ),
  );
  return orElse(rows, onlyFailed ? "No call has failed." : "No tool has been called yet.");
}

export function refusals(status) {
  const rows = status.refusals.map((refusal) =>
    row(
      [badge(routine(refusal) ? "idle" : "warn", refusal.reason), askedFor(refusal), times(refusal.count)],
      when(status, refusal.at),
      refusal.transport
        ? joined("JSON-RPC error", refusal.caller, refusal.transport)
        : joined(refusal.status && `HTTP ${refusal.status}`, refusal.caller, refusal.client && `from ${refusal.client}`),
      !refusal.transport && note(refusal.detail),
    ),
  );
  return orElse(rows, "Nothing has been refused.");
}

// The detail of a JSON-RPC error is its method and tool, as the client spelled them.
function askedFor(refusal) {
  const text = refusal.transport ? refusal.detail : refusal.route;
  return text && el("code", "", el("bdi", "", text));
}

export function streams(status) {
  const rows = status.streams.map((stream) =>
    row(
      [name(stream.client || "Not introduced")],
      `open ${span(age(status, stream.opened))}`,
      joined(stream.caller, stream.revision, stream.last_used && `used ${ago(status, stream.last_used)}`),
    ),
  );
  return orElse(rows, "No SSE stream is open. Clients of /mcp keep none.");
}

export function clients(status) {
  const rows = status.clients.map((client) =>
    row(
      [name(`${client.name || "Unnamed"} ${client.version}`), times(client.count)],
      when(status, client.at),
      joined(client.caller, client.transport, client.revision),
    ),
  );
  return orElse(rows, "No client has introduced itself.");
}

export function callers(status) {
  const rows = status.callers.map((caller) =>
    row(
      [name(caller.name), caller.expires && badge(expiresSoon(status, caller) ? "warn" : "idle", expiry(status, caller))],
      caller.last_call ? when(status, caller.last_call) : "",
      titled(el("span", "", count(caller.tools.length, "tool")), caller.tools.join("\n")),
    ),
  );
  return orElse(rows, "No caller holds a token.");
}
