// The list of callers, each with its tools and credentials.

import { badge, el, keyed, row } from "./dom.js";
import { ago, clock, day, expiry, expiryTone, joined } from "./words.js";

const kinds = { token: "Token", path: "Secret path", oauth: "OAuth account" };

export function callerRows(state) {
  if (state.callers.length === 0) return [el("li", "empty", "No caller holds a credential.")];
  return state.callers.map(({ name, tools, credentials, contact }) => {
    const granted = tools.length === state.tools.length ? ["Every tool"] : tools.flatMap((tool) => [el("code", "", tool), " "]);
    const heard = contact && `heard ${ago(state, contact.at)}`;
    return keyed(name, row([el("b", "", name)], heard, el("div", "granted", ...granted), ...credentials.map((held) => credential(state, held))));
  });
}

function credential(state, { kind, created, expires, last_used: used }) {
  const made = created ? ` of ${day(created)}` : "";
  const use = used ? `used ${ago(state, used)}` : `not used since ${clock(state, state.started)}`;
  return el("p", "credential", joined(kinds[kind] + made, use), expires && badge(expiryTone(state, expires), expiry(state, expires)));
}
