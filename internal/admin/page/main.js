import * as feeds from "./feeds.js";
import { age, chartSpan, joined, number, span } from "./parts.js";
import { notices, steps } from "./path.js";
import { toolCards } from "./tools.js";

const interval = 2000;
const byId = (id) => document.getElementById(id);

// A part is left alone while it is unchanged, so that a tooltip stays open, and
// while its text is selected, so that an id can be copied.
function fill(id, children) {
  const [part, selection] = [byId(id), getSelection()];
  if (!selection.isCollapsed && part.contains(selection.anchorNode)) return;
  const next = part.cloneNode();
  next.append(...children);
  if (!next.isEqualNode(part)) part.replaceChildren(...next.childNodes);
}

const shown = (list, total) => (list.length < total ? `${list.length} of ${number(total)}` : number(total));

function draw(status) {
  const { version, commit } = status.build;
  fill("build", [joined(version, commit !== "unknown" && commit.slice(0, 7), `up ${span(age(status, status.started))}`)]);
  fill("notices", notices(status));
  fill("path", steps(status));
  fill("span", [`last ${span(chartSpan(status))}`]);
  fill("tools", toolCards(status));
  fill("calls", feeds.calls(status, byId("only-failed").checked));
  fill("refusals", feeds.refusals(status));
  fill("streams", feeds.streams(status));
  fill("stream-count", [shown(status.streams, status.stream_count)]);
  fill("clients", feeds.clients(status));
  fill("callers", feeds.callers(status));
  fill("caller-count", [shown(status.callers, status.caller_count)]);
  document.querySelector("main").hidden = false;
}

let latest;

async function refresh() {
  const status = await fetch("status.json", { signal: AbortSignal.timeout(5000) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, interval);

  const state = status ? "Live" : "The bridge is not answering";
  if (byId("live").textContent !== state) byId("live").textContent = state;
  document.body.classList.toggle("stale", !status);
  if (status) draw((latest = status));
}

byId("only-failed").addEventListener("change", () => draw(latest));
refresh();
