// Fetches the bridge's state and draws the page from it. The page remembers nothing but the last state.

import { callerRows } from "./callers.js";
import { patch, prose } from "./dom.js";
import { eventRows } from "./events.js";
import { notices } from "./notices.js";
import { steps } from "./path.js";
import { fetchState } from "./state.js";
import { toolRows } from "./tools.js";
import { age, clock, count, joined, span } from "./words.js";

const interval = 2000;
const timeout = 3000;

const onlyFailed = document.getElementById("only-failed");
const fill = (id, ...children) => patch(document.getElementById(id), children);

let state;
let nextRefresh;

// Every age is counted up to state.now, so the figures stand still when the bridge does.
function draw() {
  const { version, commit } = state.build;
  fill("build", joined(version, commit !== "unknown" && commit.slice(0, 7), `up ${span(age(state, state.started))}`));
  fill("path", ...steps(state));
  fill("notices", ...notices(state));
  fill("events", ...eventRows(state, onlyFailed.checked));
  fill("since", `since ${clock(state, state.started)}`);
  fill("tools", ...toolRows(state));
  fill("streams", count(state.metric("sessions"), "open stream"));
  fill("callers", ...callerRows(state));
  document.querySelector("main").hidden = false;
}

function announce(live) {
  const frozen = state ? ` This is how it stood at ${clock({ now: Date.now() }, state.now)}.` : "";
  document.body.className = live ? "" : "stale";
  fill("live", ...prose(live ? "Live" : `The bridge is not answering.${frozen} Run \`aipi-bridge check\`.`));
}

async function refresh() {
  const fetched = await fetchState(AbortSignal.timeout(timeout)).catch(() => null);
  clearTimeout(nextRefresh);
  nextRefresh = setTimeout(refresh, interval);
  let live = false;
  try {
    if (!fetched) return;
    state = fetched;
    draw();
    live = true;
  } finally {
    announce(live); // a page that could not be drawn is not live either
  }
}

// A tab that was in the background holds an old state, although no request has failed.
document.addEventListener("visibilitychange", () => {
  if (document.body.className === "") fill("live", "Loading");
  refresh();
});
onlyFailed.addEventListener("change", draw);
refresh();
