// Numbers, times and outcomes as every part of the page words them.

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

// A narrow box never breaks a line between a number and its unit.
const measure = (n, unit) => `${n}\u00a0${unit}`;

export function latency(ms) {
  if (ms >= 999.5) return measure((ms / 1000).toFixed(1), "s");
  return measure(ms < 0.1 ? "<0.1" : ms.toFixed(ms < 9.95 ? 1 : 0), "ms");
}

export function span(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return measure(seconds, "s");
  if (seconds < 3600) return measure(Math.floor(seconds / 60), "min");
  if (seconds < 48 * 3600) return measure(Math.floor(seconds / 3600), "h");
  return measure(Math.floor(seconds / 86400), "days");
}

// By the bridge's clock, since the browser's may differ.
export const age = (status, time) => Date.parse(status.now) - Date.parse(time);

export const ago = (status, time) => (age(status, time) < 1000 ? "just now" : `${span(age(status, time))} ago`);

export const day = (time) => new Date(time).toLocaleDateString("en", { month: "short", day: "numeric" });

// The time of day, with the date unless that is today.
export function clock(status, time) {
  const ofDay = new Date(time).toLocaleTimeString("en", { hourCycle: "h23" });
  return day(time) === day(status.now) ? ofDay : `${day(time)}, ${ofDay}`;
}

export function tone(status, outcome) {
  if (outcome === "ok") return "good";
  return status.faults.includes(outcome) ? "bad" : "warn";
}

// Adds up slots into calls by tone.
export function tally(status, slots) {
  const calls = { good: 0, warn: 0, bad: 0, all: 0 };
  for (const [outcome, n] of slots.flatMap((slot) => Object.entries(slot.outcomes ?? {}))) {
    calls[tone(status, outcome)] += n;
    calls.all += n;
  }
  return calls;
}

export const chartSpan = (status) => status.slot_ms * (status.tools[0]?.slots.length ?? 0);

export const recent = (status, time) => time && age(status, time) < chartSpan(status);

export const expired = (status, time) => time && age(status, time) >= 0;

export const expiresSoon = (status, time) => time && age(status, time) > -7 * 86400e3;

export function expiry(status, time) {
  const past = age(status, time);
  return past >= 0 ? `expired ${span(past)} ago` : `expires in ${span(-past)}`;
}
