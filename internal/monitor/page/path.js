// The top row: each step of a call's way, and whether it works.

import { el, keyed } from "./dom.js";
import { botArmy, isAfter, isRecent, natsDenial, standingRefusals } from "./state.js";
import { age, ago, clock, count, joined, progress, span } from "./words.js";

const judges = { Vendors: vendors, Tunnel: tunnel, Admission: admission, NATS: nats, "Bot Army": army };

export const steps = (state) =>
  Object.entries(judges).flatMap(([name, judge]) => {
    const step = judge(state);
    return step ? keyed(name, el("li", `card ${step.tone}`, el("h2", "", name), el("strong", "", step.verdict), el("p", "", step.detail))) : [];
  });

function vendors(state) {
  const [last] = state.vendors;
  if (!last) return { tone: "idle", verdict: "None is set up" };
  if (!last.contact) {
    const others = state.vendors.length > 1 ? ` and ${count(state.vendors.length - 1, "other")}` : "";
    return { tone: "idle", verdict: `Waiting for ${last.name}${others}`, detail: `Since ${clock(state, state.started)}` };
  }
  const { at, transport } = last.contact;
  const partWay = progress(state, last.contact);
  if (partWay) return { ...partWay, detail: joined(last.name, transport, ago(state, at)) };
  return { tone: isRecent(state, at) ? "good" : "idle", verdict: `Heard ${ago(state, at)}`, detail: joined(last.name, transport) };
}

// There is no such step while the bridge watches no tunnel.
function tunnel(state) {
  const { url, reached } = state.tunnel ?? {};
  if (state.degraded.tunnel) return { tone: "bad", verdict: `Down for ${span(age(state, state.degraded.tunnel.since))}`, detail: url };
  if (!url) return null;
  if (!isAfter(reached, state.started)) return { tone: "idle", verdict: "Not reached yet", detail: url };
  return { tone: "good", verdict: `Reached ${ago(state, reached)}`, detail: url };
}

function admission(state) {
  const [last] = standingRefusals(state);
  if (!last) return { tone: "good", verdict: "No trouble", detail: `${count(state.callers.length, "caller")} served` };
  return { tone: "warn", verdict: `Refused ${ago(state, last.time)}`, detail: joined(last.reason, last.caller ?? last.client) };
}

function nats(state) {
  const { connected, since, detail } = state.nats;
  if (!connected) return { tone: "bad", verdict: `Down for ${span(age(state, since))}`, detail: "Every call fails" };
  const denial = natsDenial(state);
  if (denial) return { tone: "warn", verdict: `Denied ${ago(state, denial.time)}`, detail: denial.kind };
  return { tone: "good", verdict: "Connected", detail: joined(detail, `for ${span(age(state, since))}`) };
}

function army(state) {
  if (!state.nats.connected) return { tone: "idle", verdict: "Out of reach", detail: "Unknown until NATS is back" };
  const { failure, answer } = botArmy(state);
  if (failure && !answer) return { tone: "bad", verdict: `Failed ${ago(state, failure.time)}`, detail: failure.kind };
  const outstanding = state.metric("bot_army_requests_outstanding");
  const waiting = outstanding > 0 && `${count(outstanding, "request")} waiting`;
  if (!answer || isAfter(state.nats.since, answer.time)) {
    return { tone: "idle", verdict: "No answer yet", detail: waiting || `Since ${clock(state, state.nats.since)}` };
  }
  const verdict = `Answered ${ago(state, answer.time)}`;
  // The answer may have been on another subject than the one that failed.
  if (isRecent(state, failure?.time)) return { tone: "warn", verdict, detail: `${failure.kind} failed at ${clock(state, failure.time)}` };
  return { tone: isRecent(state, answer.time) ? "good" : "idle", verdict, detail: joined(answer.tool, waiting) };
}
