// The table of tools, from the metrics.

import { el, svg } from "./dom.js";
import { latency, number } from "./words.js";

export function toolRows(state) {
  const callsOf = (tool) => state.metric("tool_calls_total", { tool });
  const most = Math.max(1, ...state.tools.map(callsOf));
  const bar = (tone, calls) => svg("rect", { class: tone, width: `${(100 * calls) / most}%`, height: "100%", rx: 2 });
  return state.tools.map((tool) => {
    const calls = callsOf(tool);
    const ok = state.metric("tool_calls_total", { tool, outcome: "ok" });
    const milliseconds = 1000 * state.metric("call_duration_seconds_sum", { tool });
    return el(
      "tr",
      calls > 0 ? "" : "soft",
      el("th", "", el("code", "", tool)),
      el("td", "bar", svg("svg", { "aria-hidden": true }, bar("warn", calls), bar("good", ok))),
      el("td", "", number(calls)),
      el("td", calls > ok ? "warn" : "soft", number(calls - ok)),
      el("td", "", calls > 0 ? latency(milliseconds / calls) : "–"),
    );
  });
}
