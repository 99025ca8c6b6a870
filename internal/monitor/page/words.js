// Numbers, times and steps as every part of the page words them.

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
export const age = (state, time) => Date.parse(state.now) - Date.parse(time);

export const ago = (state, time) => (age(state, time) < 1000 ? "just now" : `${span(age(state, time))} ago`);

export const day = (time) => new Date(time).toLocaleDateString("en", { month: "short", day: "numeric" });

// The time of day, with the date unless that is today.
export function clock(state, time) {
  const ofDay = new Date(time).toLocaleTimeString("en", { hourCycle: "h23" });
  return day(time) === day(state.now) ? ofDay : `${day(time)}, ${ofDay}`;
}

export function expiry(state, time) {
  const past = age(state, time);
  return past >= 0 ? `expired ${span(past)} ago` : `expires in ${span(-past)}`;
}

export function expiryTone(state, time) {
  if (age(state, time) >= 0) return "bad";
  return age(state, time) > -7 * 86400e3 ? "warn" : "idle";
}

// What a client has done, by its contact's step, unless it has called a tool.
export function progress(state, contact) {
  const tone = age(state, contact.at) > 3000 ? "warn" : "idle";
  return {
    1: { tone, verdict: "Opened a stream", did: "opened a stream and has posted nothing" },
    2: { tone, verdict: "Initialized", did: "initialized and has not listed the tools" },
    3: { tone: "idle", verdict: "Listed the tools", did: "listed the tools and has called none" },
  }[contact.step];
}
