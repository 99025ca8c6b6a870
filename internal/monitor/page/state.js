// The bridge's present state: /status.json, the metrics, and what several parts of the page derive from them.

import { age } from "./words.js";

// `aipi-bridge check` and `call` use these. They are no vendors.
const ownCallers = ["bridge-cli", "bridge-tunnel-check"];

export async function fetchState(signal) {
  const get = async (path) => {
    const response = await fetch(path, { signal });
    if (!response.ok) throw new Error(`${path}: ${response.status}`);
    return response.text();
  };
  const [json, metrics] = await Promise.all([get("status.json"), get("metrics")]);
  const status = JSON.parse(json);
  const series = parseMetrics(metrics);
  const callers = callersOf(status);
  return {
    ...status,
    callers,
    vendors: callers.filter((caller) => !ownCallers.includes(caller.name)),
    tools: series.filter((one) => one.name === "call_duration_seconds_count").map((one) => one.labels.tool),
    // The sum of the series that have these labels.
    metric: (name, labels = {}) =>
      series
        .filter((one) => one.name === name && Object.keys(labels).every((label) => one.labels[label] === labels[label]))
        .reduce((sum, one) => sum + one.value, 0),
  };
}

function parseMetrics(text) {
  return [...text.matchAll(/^aipi_bridge_(\w+)(.*) (\S+)$/gm)].map(([, name, labels, value]) => ({
    name,
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map((pair) => pair.slice(1))),
    value: Number(value),
  }));
}

// Those that hold a credential now, the last heard from first.
function callersOf({ credentials, contacts }) {
  const lastHeard = (caller) => Date.parse(caller.contact?.at) || 0;
  const contactByName = new Map(Object.entries(contacts));
  const oldestFirst = credentials.toSorted((a, b) => (Date.parse(a.created) || 0) - (Date.parse(b.created) || 0) || a.kind.localeCompare(b.kind));
  return [...Map.groupBy(oldestFirst, (credential) => credential.caller)]
    .map(([name, held]) => ({ name, tools: held[0].tools, credentials: held, contact: contactByName.get(name) }))
    .sort((a, b) => lastHeard(b) - lastHeard(a) || a.name.localeCompare(b.name));
}

export const callerNamed = (state, name) => state.callers.find((caller) => caller.name === name);

// Events are newest first.
export const eventsOf = (state, message) => state.events.filter((event) => event.msg === message);

export const isRecent = (state, time) => age(state, time) < 15 * 60e3;

export const isAfter = (time, other) => Date.parse(time) > Date.parse(other);

// The tool that a refused call named, if the bridge has it and the caller still lacks it.
export function missingTool(state, refusal) {
  const tool = state.tools.find((name) => refusal.detail === `tools/call ${name}`);
  return callerNamed(state, refusal.caller)?.tools.includes(tool) === false ? tool : undefined;
}

// Recent refusals whose cause may still be there.
export function standingRefusals(state) {
  const stands = (refusal) => {
    // A request with a wrong credential has no caller, so it may have been any vendor's.
    const senders = state.vendors.filter((vendor) => !refusal.caller || vendor.name === refusal.caller);
    if (refusal.caller && senders.length === 0) return false;
    if (refusal.reason === "unknown_tool") return missingTool(state, refusal);
    return !senders.some((vendor) => isAfter(vendor.contact?.at, refusal.time));
  };
  return eventsOf(state, "refused").filter((refusal) => !refusal.routine && isRecent(state, refusal.time) && stands(refusal));
}

// The broker's last denial of a subject, unless it is old or was on an earlier connection.
export const natsDenial = (state) =>
  eventsOf(state, "nats error").find((error) => error.kind.endsWith("_denied") && isRecent(state, error.time) && !isAfter(state.nats.since, error.time));

const answeredOutcomes = ["ok", "not_found", "ambiguous", "rejected", "still_working"];

// The start of the names of each bot's tools, by the second word of its subjects. Any of them can have a job.
const toolsOfBot = { task: "gtd_task", internal_docs: "internal_docs", random: "random", chat: "bridge_chat", job: "" };

// The last answer to a call of these tools that began after the failure.
const answerSince = (state, failure, tools = "") =>
  state.events.find((event) => {
    const answered = event.backend_us > 0 && answeredOutcomes.includes(event.outcome);
    const foundLate = event.by === "reply" || event.by === "look";
    const began = Date.parse(event.time) - (event.duration_us ?? 0) / 1000;
    const sinceFailure = !failure || began > Date.parse(failure.time);
    return sinceFailure && (answered || foundLate) && event.tool.startsWith(tools);
  });

// A recent failure of a bot that has not answered since. Otherwise the last failure, and any bot's last answer after it.
export function botArmy(state) {
  const failures = eventsOf(state, "bot army failed");
  const stands = (failure) => isRecent(state, failure.time) && !answerSince(state, failure, toolsOfBot[failure.kind.split(".")[1]]);
  const standing = failures.find(stands);
  return standing ? { failure: standing } : { failure: failures[0], answer: answerSince(state, failures[0]) };
}
