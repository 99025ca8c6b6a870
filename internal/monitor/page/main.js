import { patch } from "./dom.js";
import { List } from "./list.js";
import { notice, notices } from "./notices.js";
import { box, steps, unknownSteps, vendorContacts } from "./path.js";
import * as rows from "./rows.js";
import { toolCards } from "./tools.js";
import { age, chartSpan, clock, joined, number, recent, span } from "./words.js";

const interval = 2000;
const timeout = 3000;

const byId = (id) => document.getElementById(id);
const fill = (id, ...children) => patch(byId(id), children);
const lists = Object.fromEntries(Object.entries(rows).map(([id, kind]) => [id, new List(byId(id), kind)]));
const shown = (list, total) => (list.length < total ? `${list.length} of ${number(total)}` : number(total));

let latest; // the last status that came
let received; // when, by the browser's clock
let answering = false;

function draw() {
  // A tab that was in the background, or asleep, holds an old status although no request has failed.
  const elapsed = Date.now() - received;
  const live = answering && elapsed < interval + timeout;
  markLive(false); // and it stays so if drawing fails
  if (!latest) return;
  const status = { ...latest, now: new Date(Date.parse(latest.now) + (live ? 0 : elapsed)).toISOString() };
  if (live) drawLive(status);
  else drawStale(status, elapsed);
  drawHistory(status);
  markLive(live);
}

function markLive(live) {
  document.body.classList.toggle("stale", !live);
  // Only after the drawing, so that a screen reader hears of changes alone.
  queueMicrotask(() => fill("live", document.body.classList.contains("stale") ? "The bridge is not answering" : "Live"));
}

function drawLive(status) {
  const { version, commit } = status.build;
  const path = steps(status);
  fill("build", joined(version, commit !== "unknown" && commit.slice(0, 7), `up ${span(age(status, status.started))}`));
  fill("path", ...path.map(box));
  fill("notices", ...notices(status, path));
  fill("connect", `${status.program} connect aipi`);
  byId("welcome").hidden = vendorContacts(status).length > 0;
}

function drawStale(status, elapsed) {
  fill("build", status.build.version);
  fill("path", ...unknownSteps(latest, steps(latest)).map(box));
  fill(
    "notices",
    notice(status, {
      key: "stale",
      tone: "alarm",
      problem: `The bridge last answered at ${clock(status, latest.now)}, ${span(elapsed)} ago.`,
      remedy: "Everything below is from then. `bridge check` tells whether it is running.",
    }),
  );
  byId("welcome").hidden = true;
}

function drawHistory(status) {
  const since = `since ${clock(status, status.started)}`;
  if (byId("only-failed").checked) lists.calls.show(status, status.failures, `No call has failed ${since}.`);
  else lists.calls.show(status, status.calls, `No tool has been called ${since}.`);
  lists.refusals.show(status, status.refusals, `Nothing has been refused ${since}.`);
  lists.callers.show(status, status.callers, "No caller holds a credential.");
  lists.streams.show(status, status.streams, "No SSE stream is open. Clients of /mcp keep none.");
  lists.clients.show(status, status.clients, `No client has introduced itself ${since}.`);
  fill("stream-count", shown(status.streams, status.stream_count));
  fill("caller-count", shown(status.callers, status.caller_count));
  fill("span", age(status, status.started) < chartSpan(status) ? since : `last ${span(chartSpan(status))}`);
  fill("tools", ...toolCards(status));
  byId("charts").hidden = !recent(status, status.calls[0]?.at);
  document.querySelector("main").hidden = false;
}

let nextRefresh;

async function refresh() {
  const status = await fetch("status.json", { signal: AbortSignal.timeout(timeout) })
    .then((response) => response.json())
    .catch(() => null);
  clearTimeout(nextRefresh);
  nextRefresh = setTimeout(refresh, interval);
  answering = Boolean(status);
  if (status) [latest, received] = [status, Date.now()];
  draw();
}

setInterval(() => Date.now() - received >= interval + timeout && draw(), 1000);

document.addEventListener("visibilitychange", () => {
  if (latest) draw();
  refresh();
});

byId("only-failed").addEventListener("change", () => {
  lists.calls.reset();
  draw();
});

// There is no clipboard over plain HTTP to another machine, where the selection has to do.
byId("copy").addEventListener("click", async () => {
  getSelection().selectAllChildren(byId("connect"));
  await navigator.clipboard?.writeText(byId("connect").textContent).then(
    () => fill("copy", "Copied"),
    () => {},
  );
});

refresh();
