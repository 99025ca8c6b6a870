// A card for each tool, with its outcomes and its latency over time.

import { el } from "./dom.js";
import { count, joined, latency, number, span, sum, tally } from "./words.js";

const step = 10; // a slot's width in a chart's own units
const height = 40;

export function toolCards(status) {
  const all = status.tools[0]?.slots.map((_, i) => merged(status.tools.map((tool) => tool.slots[i]))) ?? [];
  return [card(status, "All tools", all, "total"), ...status.tools.map((tool) => card(status, tool.name, tool.slots))];
}

function merged(slots) {
  const outcomes = {};
  for (const [outcome, n] of slots.flatMap((slot) => Object.entries(slot.outcomes ?? {}))) {
    outcomes[outcome] = (outcomes[outcome] ?? 0) + n;
  }
  return {
    outcomes,
    total_ms: sum(slots.map((slot) => slot.total_ms ?? 0)),
    slowest_ms: Math.max(...slots.map((slot) => slot.slowest_ms ?? 0)),
  };
}

function card(status, name, slots, className = "") {
  const calls = tally(status, slots);
  const { total_ms, slowest_ms } = merged(slots);
  const bySlot = slots.map((slot) => ({ ...slot, ...tally(status, [slot]) }));
  return el(
    "article",
    `${className} ${calls.all ? "" : "unused"}`,
    el("h3", "", name),
    el(
      "p",
      "figures",
      el("span", "", el("b", "", number(calls.all)), calls.all === 1 ? " call" : " calls"),
      calls.bad > 0 && el("span", "bad", count(calls.bad, "fault")),
    ),
    outcomeChart(status, bySlot),
    calls.all > 0 &&
      el("p", "figures", el("span", "", el("b", "", latency(total_ms / calls.all)), " mean"), el("span", "", `max ${latency(slowest_ms)}`)),
    calls.all > 0 && latencyChart(bySlot),
  );
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function chart(className, label, slots, ...shapes) {
  const viewBox = `0 0 ${slots.length * step} ${height}`;
  return svg("svg", { class: className, viewBox, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...shapes);
}

function outcomeChart(status, slots) {
  const busiest = Math.max(...slots.map((slot) => slot.all));
  const least = 3; // so that one fault among a thousand calls still shows
  const bars = slots.map((slot, i) => {
    const bar = (className, y, tall) => svg("rect", { class: className, x: i * step + 1, y, width: step - 2, height: tall });
    if (slot.all === 0) return bar("idle", height - 1.5, 1.5);
    let top = height;
    const stack = ["good", "warn", "bad"]
      .filter((tone) => slot[tone] > 0)
      .map((tone) => {
        const tall = least + ((height - 3 * least) * slot[tone]) / busiest;
        return bar(tone, (top -= tall), tall);
      });
    const when = i === slots.length - 1 ? "now" : `${span((slots.length - 1 - i) * status.slot_ms)} ago`;
    const outcomes = Object.entries(slot.outcomes).map(([outcome, n]) => `${number(n)} ${outcome}`);
    return svg("g", {}, svg("title", {}, joined(when, ...outcomes.sort(), `max ${latency(slot.slowest_ms ?? 0)}`)), ...stack);
  });
  return chart("outcomes", "Calls over time, by outcome", slots, ...bars);
}

// Pins, not a line: most slots of a voice assistant's day are empty.
function latencyChart(slots) {
  const means = slots.map((slot) => (slot.all ? (slot.total_ms ?? 0) / slot.all : null));
  const highest = Math.max(...means, 0.001);
  const tops = means.flatMap((mean, i) => (mean === null ? [] : `M${(i + 0.5) * step} ${height * (1 - mean / highest)}`));
  const pins = (className, stroke) => svg("path", { class: className, d: tops.map((top) => top + stroke).join("") });
  return chart("latency", "Mean latency over time", slots, pins("stems", `V${height}`), pins("heads", "h0"));
}
