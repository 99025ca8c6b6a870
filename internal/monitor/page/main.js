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

async function refresh() {
  try {
    state = await fetchState(AbortSignal.timeout(timeout));
    draw();
    document.body.className = "";
    fill("live", "Live");
  } catch (error) {
    console.debug(error);
    const frozen = state ? ` This is how it stood at ${clock({ now: Date.now() }, state.now)}.` : "";
    document.body.className = "stale";
    fill("live", ...prose(`The bridge is not answering.${frozen} Run \`aipi-bridge check\`.`));
  }
  clearTimeout(nextRefresh);
  nextRefresh = setTimeout(refresh, interval);
}

// A tab that was in the background holds an old state, although no request has failed.
document.addEventListener("visibilitychange", () => {
  if (document.body.className === "") fill("live", "Loading");
  refresh();
});
onlyFailed.addEventListener("change", draw);
refresh();
