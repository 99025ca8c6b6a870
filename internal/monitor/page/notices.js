// What needs the operator, the gravest first. Each notice follows from the present state, so it goes when its cause does.

import { el, keyed, prose } from "./dom.js";
import { refusalRemedy } from "./remedies.js";
import { botArmy, eventsOf, natsDenial, standingRefusals } from "./state.js";
import { age, clock, count, expiry, expiryTone, progress } from "./words.js";

const tones = ["bad", "warn", "idle"];

export const notices = (state) =>
  [nats, army, degraded, refusals, unknownWrites, panic, expiring, stalled, noVendor]
    .flatMap((find) => find(state) || [])
    .sort((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone))
    .map(({ key, tone, problem, cause, remedy }) =>
      keyed(key, el("li", tone, el("strong", "", problem), cause && el("p", "cause", cause), el("p", "", ...prose(remedy)))),
    );

function nats(state) {
  if (!state.nats.connected) {
    const remedy = "Start the broker, or correct NATS_URL and the NATS credentials. The bridge reconnects by itself.";
    return { key: "nats", tone: "bad", problem: "The bridge is not connected to NATS.", cause: state.nats.detail, remedy };
  }
  const denial = natsDenial(state);
  const remedy = "Give the bridge's NATS user the permissions in deploy/nats.";
  return denial && { key: "nats", tone: "warn", problem: "The broker denies the bridge a subject.", cause: denial.detail, remedy };
}

function army(state) {
  const { failure, answer } = botArmy(state);
  if (!failure || answer || !state.nats.connected) return null;
  return {
    key: "bot army",
    tone: "bad",
    problem: `Bot Army failed on ${failure.kind} at ${clock(state, failure.time)}, and that bot has answered no call since.`,
    cause: failure.detail,
    remedy: "Start or restart the bot behind it, and read its log. `aipi-bridge check` tries every tool that changes nothing.",
  };
}

const partProblems = {
  journal: "Receipts cannot be stored",
  bucket: "The replicas' ledger cannot be used",
  log: "The log cannot be written",
  callers: "The callers file has a mistake",
  certificate: "The changed certificate was refused",
  issuer: "The OAuth issuer cannot be used",
  tunnel: "PUBLIC_URL does not reach the bridge",
};

const degraded = (state) =>
  Object.keys(state.degraded)
    .sort()
    .map((part) => {
      const { since, detail, remedy } = state.degraded[part];
      return { key: part, tone: "bad", problem: `${partProblems[part] ?? part}, since ${clock(state, since)}.`, cause: detail, remedy };
    });

// One for each caller and reason, so that a scanner's refusals hide no vendor's.
const refusals = (state) =>
  [...Map.groupBy(standingRefusals(state), (refusal) => `${refusal.reason} ${refusal.caller}`)].map(([key, [last]]) => ({
    key,
    tone: "warn",
    problem: `A request from ${last.caller ?? last.client ?? "a client"} was refused at ${clock(state, last.time)}: ${last.reason}.`,
    cause: last.detail,
    remedy: refusalRemedy(state, last),
  }));

// Nothing tells the bridge that the operator has dealt with such an event, so its notice stays for a day.
const lastDay = (state, message) => eventsOf(state, message).filter((event) => age(state, event.time) < 86400e3);

function unknownWrites(state) {
  const writes = [
    [state.metric("writes_unknown"), "goes on looking for"],
    [lastDay(state, "write stays unknown").length, "has stopped looking for"],
  ];
  return writes
    .filter(([n]) => n > 0)
    .map(([n, search]) => ({
      key: search,
      tone: "warn",
      problem: `The bridge ${search} ${count(n, "write")} that may or may not have happened.`,
      remedy: "`aipi-bridge receipts list --unknown` lists every such write.",
    }));
}

function panic(state) {
  const [last] = lastDay(state, "panicked");
  const remedy = "Report the log's `panicked` line, with its stack.";
  return last && { key: "panic", tone: "warn", problem: `The bridge recovered from a panic at ${clock(state, last.time)}.`, cause: last.error, remedy };
}

const end = (credential) => Date.parse(credential.expires) || Infinity;
const lastUse = (credential) => Date.parse(credential.last_used) || 0;

// A rotation helps only once the vendor has the new credential, so the one in use counts.
const expiring = (state) =>
  state.vendors.flatMap(({ name, credentials }) => {
    const [inUse] = credentials.toSorted((a, b) => lastUse(b) - lastUse(a) || end(b) - end(a));
    const tone = expiryTone(state, inUse.expires);
    if (tone === "idle") return [];
    const ends = `${expiry(state, inUse.expires)} (${clock(state, inUse.expires)})`;
    // Without --expires, a rotated credential would be as short-lived as this one.
    const rotate = `\`aipi-bridge connect ${name} --rotate --expires 90d\``;
    const key = `expiry ${name}`;
    if (credentials.some((other) => end(other) > end(inUse))) {
      const remedy = `Give the vendor the new one. If that is lost, run ${rotate}.`;
      return { key, tone, problem: `${name} still uses an old credential, which ${ends}.`, remedy };
    }
    const renew = inUse.kind === "oauth" ? "Change its `expires` in the callers file" : `Run ${rotate} and give the vendor the new one`;
    const remedy = `${renew}. If the caller is not needed, run \`aipi-bridge token revoke ${name}\`.`;
    return { key, tone, problem: `The credential of ${name} ${ends}.`, remedy };
  });

// A refusal since then is the better explanation.
function stalled(state) {
  const refused = standingRefusals(state).map((refusal) => refusal.caller);
  return state.vendors.flatMap(({ name, contact }) => {
    const partWay = contact && !refused.includes(name) && progress(state, contact);
    return partWay ? { key: `contact ${name}`, tone: partWay.tone, problem: `${name} ${partWay.did}.`, remedy: contact.remedy } : [];
  });
}

// A faulty callers file may hide the vendors that it has.
const noVendor = (state) =>
  state.vendors.length === 0 &&
  !state.degraded.callers && {
    key: "no vendor",
    tone: "idle",
    problem: "Connect a vendor.",
    remedy: "Run `aipi-bridge connect aipi` on the bridge's machine. It prints what to paste, and where.",
  };
