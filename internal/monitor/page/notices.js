// What needs the operator, the gravest first, each with what to do.

import { el, keyed, prose } from "./dom.js";
import { progress, vendorContacts } from "./path.js";
import { age, ago, clock, count, expired, expiresSoon, expiry } from "./words.js";

const day = 86400e3;
const tones = ["bad", "warn", "idle"];

export function notices(status, steps) {
  return [
    ...steps.filter((step) => step.remedy).map((step) => ({ ...step, key: step.name })),
    ...status.degraded.map((part) => degraded(status, part)),
    panic(status),
    unknownWrites(status),
    ...status.callers.map((caller) => expiring(status, caller)),
    ...vendorContacts(status).map((contact) => stalled(status, contact)),
    mended(status),
  ]
    .filter(Boolean)
    .sort((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone))
    .map((found) => notice(status, found));
}

export function notice(status, { key, tone, problem, cause, remedy }) {
  const named = remedy?.replaceAll("`bridge ", `\`${status.program} `);
  return keyed(key, el("li", tone, el("strong", "", problem), cause && el("p", "cause", cause), named && el("p", "", ...prose(named))));
}

const partProblems = {
  journal: "Receipts cannot be stored.",
  bucket: "The replicas' ledger cannot be used.",
  log: "The log cannot be written.",
  callers: "The callers file was refused.",
  certificate: "The changed certificate was refused.",
  issuer: "The OAuth issuer cannot be used.",
};

const degraded = (status, { part, since, detail, remedy }) => ({
  key: part,
  tone: "bad",
  problem: `${partProblems[part] ?? part} Degraded since ${clock(status, since)}.`,
  cause: detail,
  remedy,
});

const panic = (status) =>
  age(status, status.last_panic) < day && {
    key: "panic",
    tone: "warn",
    problem: `The bridge recovered from a panic at ${clock(status, status.last_panic)}.`,
    remedy: "Report the log line that ends in “panicked”, with its stack.",
  };

function unknownWrites(status) {
  const abandoned = status.abandoned_writes.filter((write) => age(status, write.sent) < day);
  const [latest] = [...status.unknown_writes, ...abandoned];
  if (!latest) return null;
  const looking = status.unknown_write_count > 0;
  return {
    key: "unknown writes",
    tone: "warn",
    problem: `${count(status.unknown_write_count + abandoned.length, "write")} may or may not have happened.`,
    cause: `The latest is a ${latest.tool} of ${latest.caller}, sent ${ago(status, latest.sent)}: ${latest.correlation_id}`,
    remedy: `The bridge ${looking ? "goes on looking" : "has stopped looking"}. \`bridge receipts list --unknown\` lists every such write.`,
  };
}

// A rotation helps only once the vendor has the new credential, so the one in use counts too.
function expiring(status, { name, expires, credentials }) {
  const [inUse] = credentials.filter((held) => held.last_used).sort((a, b) => age(status, a.last_used) - age(status, b.last_used));
  const about = (time) => ({ key: `expiry ${name}`, tone: expired(status, time) ? "bad" : "warn" });
  if (expiresSoon(status, expires)) {
    return {
      ...about(expires),
      problem: `The credential of ${name} ${expiry(status, expires)}.`,
      remedy: `Run \`bridge token rotate ${name}\` and give the vendor the new one, or \`bridge token revoke ${name}\` if it is not needed.`,
    };
  }
  return (
    expiresSoon(status, inUse?.expires) && {
      ...about(inUse.expires),
      problem: `${name} still uses an old credential, which ${expiry(status, inUse.expires)}.`,
      remedy: `Give the vendor the new one. If that is lost, run \`bridge token rotate ${name}\` again.`,
    }
  );
}

function stalled(status, contact) {
  const partWay = age(status, contact.at) < day && progress(status, contact);
  return partWay && { key: `contact ${contact.caller}`, tone: partWay.tone, problem: `${contact.caller} ${partWay.did}.`, remedy: contact.remedy };
}

// One mishap can take several repairs, and they share a notice.
function mended(status) {
  const repairs = status.repairs.filter((repair) => age(status, repair.at) < day);
  if (repairs.length === 0) return null;
  const [{ part, at }] = repairs;
  const details = repairs.slice(0, 4).map((repair) => repair.detail);
  return { key: "mended", tone: "idle", problem: `The bridge mended its ${part} at ${clock(status, at)}.`, cause: details.join("; ") };
}
