// The top of the page: each step of a call's way, and whether it works.

import { age, ago, chartSpan, count, el, expiresSoon, expiry, joined, routine, span, sum, tally } from "./parts.js";

export function steps(status) {
  return [
    ["Vendors", vendors(status)],
    ["Admission", admission(status)],
    ["NATS", nats(status)],
    ["Bot Army", botArmy(status)],
  ].map(([name, [tone, verdict, detail]]) =>
    el("li", tone, el("h2", "", name), el("strong", "", verdict), el("p", "", detail)),
  );
}

const recent = (status, entry) => entry && age(status, entry.at) < chartSpan(status);

function vendors(status) {
  const opened = status.streams.map((stream) => ({ at: stream.opened, caller: stream.caller }));
  const [last] = [status.calls[0], status.clients[0], opened[0]]
    .filter(Boolean)
    .sort((a, b) => age(status, a.at) - age(status, b.at));
  if (last) {
    const tone = recent(status, last) || status.stream_count > 0 ? "good" : "idle";
    return [tone, `Heard ${ago(status, last.at)}`, joined(last.caller, count(status.stream_count, "open session"))];
  }
  if (status.refusals.length > 0) return ["warn", "Nobody has got in", "Requests arrive, but each was refused."];
  return ["idle", "Nothing has arrived", "Test the public URL with bridge check."];
}

function admission(status) {
  const last = status.refusals.find((refusal) => !routine(refusal));
  if (!recent(status, last)) return ["good", "No trouble", `Nobody turned away in the last ${span(chartSpan(status))}.`];
  return ["warn", `Refused ${ago(status, last.at)}`, joined(last.reason, last.caller || last.client)];
}

function nats(status) {
  const { connected, since, detail, last_error: error } = status.nats;
  if (!connected) return ["bad", `Down for ${span(age(status, since))}`, detail ?? "Not connected yet."];
  if (recent(status, error)) return ["warn", `Error ${ago(status, error.at)}`, joined(error.kind, error.detail)];
  return ["good", "Connected", joined(detail, `for ${span(age(status, since))}`)];
}

function botArmy(status) {
  if (!status.nats.connected) return ["idle", "Out of reach", "Calls fail as unavailable until NATS is back."];
  const isFault = (call) => status.faults.includes(call.outcome);
  const last = status.calls.find((call) => isFault(call) || call.backend_ms > 0);
  if (!last) return ["idle", "Not asked yet", "No recent call went this far."];
  if (isFault(last)) return ["bad", "Last call failed", joined(last.outcome, last.tool, ago(status, last.at))];

  const tools = status.tools.map((tool) => tally(status, tool.slots));
  const [all, faults] = [sum(tools.map((t) => t.all)), sum(tools.map((t) => t.bad))];
  if (all === 0) return ["idle", "Quiet", `Last answered ${ago(status, last.at)}.`];
  const summary = `${count(faults, "fault")} in ${count(all, "call")}`;
  return faults > 0 ? ["warn", "Some faults", summary] : ["good", "Answering", summary];
}

// What needs the operator, although calls may still succeed.
export function notices(status) {
  const refused = Object.entries(status.reloads)
    .filter(([, reload]) => reload.error)
    .map(([file, reload]) =>
      el("li", "bad", el("strong", "", `The changed ${file} file was refused; the old one stays in force. `), reload.error),
    );
  const expiring = status.callers.filter((caller) => expiresSoon(status, caller) && age(status, caller.expires) < 0);
  if (expiring.length === 0) return refused;
  const names = expiring.map((caller) => `${caller.name} ${expiry(status, caller)}`).join(", ");
  return [...refused, el("li", "warn", el("strong", "", "Time to rotate a token: "), `${names}.`)];
}
