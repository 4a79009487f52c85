// The SessionManager of pi's coding agent. Its body is its own list of messages, with no conversion for a provider.
import { join } from "node:path";
import {
  convertToLlm,
  DEFAULT_COMPACTION_SETTINGS,
  findCutPoint,
  SessionManager,
} from "@earendil-works/pi-coding-agent";

export function open(folder) {
  const manager = SessionManager.open(join(folder, "session.jsonl"), folder);
  // Its agent loop keeps the context in an array, which it builds again only after a compaction.
  let live;
  const context = () => (live ??= manager.buildSessionContext().messages);
  return {
    shape: ({ message }) => message,
    append(message) {
      manager.appendMessage(message);
      live?.push(message);
    },
    context,
    request: () => JSON.stringify({ messages: convertToLlm(context()) }),
    compact(summary) {
      const entries = manager.getEntries().slice(-400);
      const cut = findCutPoint(entries, 0, entries.length, DEFAULT_COMPACTION_SETTINGS.keepRecentTokens);
      manager.appendCompaction(summary, entries[cut.firstKeptEntryIndex].id, 0);
      live = undefined;
    },
    close() {},
  };
}
