// Fits the bridge's general remedies to one call or refusal.

import { callerNamed, missingTool } from "./state.js";

export function refusalRemedy(state, refusal) {
  if (refusal.routine) return "This is routine, and needs nothing.";
  if (refusal.reason === "unknown_tool") return toolRemedy(state, refusal);
  return refusal.remedy.replace(/\bNAME\b/g, refusal.caller ?? onlyVendor(state) ?? "NAME");
}

// The commands cannot rotate the single token, whose caller is `default`, or an OAuth account.
function onlyVendor({ vendors }) {
  if (vendors.length !== 1 || vendors[0].name === "default") return undefined;
  const hasSecret = vendors[0].credentials.some((credential) => credential.kind !== "oauth");
  return hasSecret ? vendors[0].name : undefined;
}

// --tools replaces a caller's tools, so the command names those that it has too.
function toolRemedy(state, refusal) {
  const tool = missingTool(state, refusal);
  if (!tool) return "";
  const { name, tools } = callerNamed(state, refusal.caller);
  return `If ${name} should have ${tool}, run \`aipi-bridge token set ${name} --tools ${[...tools, tool].join(",")}\`.`;
}

// The event that ended the search for the write of a call whose outcome was unknown.
export const writeEnding = (state, call) =>
  state.events.find((event) => event.msg.startsWith("write ") && event.correlation_id === (call.repeat_of ?? call.correlation_id));

// These can follow a request that was sent, so what they changed depends on the tool.
const afterSending = ["not_found", "rejected", "timeout", "bad_reply", "cancelled"];

export function callRemedy(state, call) {
  if (call.outcome === "outcome_unknown") return unknownWriteRemedy(state, call);
  if (!afterSending.includes(call.outcome)) return call.remedy;
  const effect = call.tool === "bridge_chat" ? "What Bot Army did with the question is not known." : "No task was changed.";
  return `${effect} ${call.remedy}`;
}

function unknownWriteRemedy(state, call) {
  const ending = writeEnding(state, call);
  if (ending?.outcome) return `The caller was told that the outcome is unknown. The write ${ending.outcome === "ok" ? "did" : "did not"} happen.`;
  const looking = !ending && state.metric("writes_unknown", { tool: call.tool }) > 0;
  return `${call.remedy} The bridge ${looking ? "goes on looking" : "has stopped looking"} for it.`;
}
