import { useState } from "preact/hooks";
import type { SearchResult } from "turnlog/slim";
import { count } from "../format.js";
import { openEntry, report } from "../state/view.js";
import { askViewer } from "../state/workers.js";
import { sleep } from "../sleep.js";
import type { Shown } from "../workers/viewer.js";
import { useAnswer } from "./hooks.js";
import { List } from "./list.js";

/** A search reads the whole log, so it waits for a pause in the typing. */
const TYPING_PAUSE_MS = 150;

export function Search({ view, text }: { view: Shown; text: string }) {
  const find = (before: number | null) => askViewer((viewer) => viewer.search(view.id, text, before));
  const { value: first, error } = useAnswer(
    async (signal) => {
      await sleep(TYPING_PAUSE_MS);
      signal.throwIfAborted();
      return find(null);
    },
    [view, text],
  );
  const [more, setMore] = useState<{ after?: SearchResult; pages: SearchResult[] }>({ pages: [] });
  if (!first) return <p class="empty">{error ?? "Searching…"}</p>;
  const later = more.after === first ? more.pages : [];
  const hits = [first, ...later].flatMap((page) => page.hits);
  const { before } = later.at(-1) ?? first;
  const findMore = () => find(before).then((page) => setMore({ after: first, pages: [...later, page] }), report);
  return (
    <>
      <p class="toolbar caption" role="status">
        {before ? "The newest " : ""}
        {count(hits.length, "match", "matches")}.{" "}
        {before && (
          <button class="link" onClick={findMore}>
            Find older ones
          </button>
        )}
      </p>
      <List label="Matches" class="entries" items={hits} estimate={72} onOpen={({ seq }) => (openEntry.value = seq)}>
        {({ seq, role, excerpt }) => (
          <div class="entry">
            <div class="entry-head">
              <b>{role}</b>
              <span class="fate" />
              <span class="seq">#{seq}</span>
            </div>
            <p>{marked(excerpt, text)}</p>
          </div>
        )}
      </List>
    </>
  );
}

function marked(excerpt: string, text: string) {
  const parts = excerpt.split(new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i"));
  return parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
}
