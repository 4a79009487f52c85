// The SDK builds its own requests, so the core cannot repair them. It drops open calls; this repairs the rest.
import { type Item, writeOutput } from "./items.js";

/** The SDK asks about one item of `history` at a time. */
export function repairer(history: Item[]): (item: Item) => Item {
  const [unbound, late] = [unboundReasoning(history), lateResults(history)];
  return (item) => {
    if (item.type === "function_call_result" && late.has(item.callId)) return asMessage(item);
    const { id, ...rest } = item;
    return item.type === "reasoning" && unbound.has(id) ? rest : item;
  };
}

/** Reasoning may keep its id only if the next item has one, and the SDK takes them off the calls that it stores. */
function unboundReasoning(history: Item[]): Set<string> {
  const ids = new Set<string>();
  let isBound = false;
  for (const { type, id } of history.toReversed()) {
    if (type !== "reasoning") isBound = Boolean(id);
    else if (!isBound) ids.add(id);
  }
  return ids;
}

/** A call that is approved after other runs has its result far behind it, or has been summarised by then. */
function lateResults(history: Item[]): Set<string> {
  const [open, late] = [new Set<string>(), new Set<string>()];
  for (const { type, role, callId } of history) {
    if (type === "function_call") open.add(callId);
    else if (type === "function_call_result" && !open.has(callId)) late.add(callId);
    else if (role === "user") open.clear();
  }
  return late;
}

function asMessage({ name, output }: Item): Item {
  const written = writeOutput(output);
  const text = Array.isArray(written) ? written.map((part) => part.text ?? "[a file]").join("\n") : written;
  return { type: "message", role: "user", content: `An earlier call to the tool ${name} has ended with:\n${text}` };
}
