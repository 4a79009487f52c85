import type { TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { count, number } from "../format.js";
import { endpoint, say, standing } from "../state/play.js";
import { chooseStep, type Fate, fates, isDemo, openEntry, shown, step, tab } from "../state/view.js";
import type { Line } from "../viewer/outline.js";
import { List } from "./list.js";
import { Search } from "./search.js";
import { FATE_NAMES } from "./strip.js";

const AUTHORS: Record<Line["kind"], string> = {
  user: "User",
  assistant: "Assistant",
  system: "System",
  tool: "Result",
  note: "Note",
  delivery: "Sub-agent",
  mask: "Mask",
  compaction: "Compaction",
  damaged: "Damaged",
};

export function Transcript() {
  const [query, setQuery] = useState("");
  const [view, at] = [shown.value, step.value?.at ?? 0];
  const lines = view?.lines ?? [];
  const isNewest = step.value === view?.steps.at(-1);
  const newest = isNewest ? lines.length - 1 : lines.findLastIndex(({ seq }) => seq <= at);
  function open({ kind, seq }: Line) {
    if (kind !== "mask" && kind !== "compaction") return void (openEntry.value = seq);
    chooseStep(view?.steps.findIndex((it) => it.at >= seq) ?? 0);
    tab.value = kind === "mask" ? "Request" : "Summary";
  }
  return (
    <section class="card pane" aria-label="Transcript">
      <div class="pane-head">
        <h2>
          Transcript <span class="caption">all of it</span>
        </h2>
        <input
          type="search"
          aria-label="Search the whole log"
          placeholder="Search the whole log"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </div>
      {view && query.trim() ? (
        <Search view={view} text={query.trim()} />
      ) : (
        <List
          label="Entries"
          class="entries"
          items={lines}
          estimate={62}
          reveal={{ index: newest, align: "end" }}
          onOpen={open}
        >
          {(line, index) => (
            <Entry line={line} fate={fates.value[index] ?? "later"} isLater={!isNewest && line.seq > at} />
          )}
        </List>
      )}
      {isDemo.value && <Composer />}
    </section>
  );
}

function Entry({ line, fate, isLater }: { line: Line; fate: Fate; isLater: boolean }) {
  const { seq, kind, text, calls = [], tool, outcome = "success", pinned, rewrite } = line;
  const { tokensBefore, tokensAfter } = rewrite ?? {};
  return (
    <div class={`entry ${kind} ${rewrite ? "rewrite" : fate} ${isLater ? "dim" : ""}`}>
      <div class="entry-head">
        <b>{tool ? `Result of ${tool}` : AUTHORS[kind]}</b>
        {pinned && <span class="badge">pinned</span>}
        {outcome !== "success" && <span class="badge bad">{outcome}</span>}
        {tokensBefore && tokensAfter && (
          <span>
            {number(tokensBefore)} → {count(tokensAfter, "token")}
          </span>
        )}
        <span class="fate">{!rewrite && FATE_NAMES[fate]}</span>
        <span class="seq">#{seq}</span>
      </div>
      {text && <p>{text}</p>}
      {kind === "mask" && <p>Bulky output became stubs in the request. The log keeps it whole.</p>}
      {kind === "compaction" && (
        <p>Older entries became {rewrite?.source === "local" ? "a local digest" : "a summary"}.</p>
      )}
      {calls.map(({ name, gist }, index) => (
        <p key={index} class="call">
          <b>{name}</b> {gist}
        </p>
      ))}
    </div>
  );
}

function Composer() {
  const [text, setText] = useState("");
  const [waiting, setWaiting] = useState(0);
  const invitation = endpoint.value ? `Write to ${endpoint.value.model}` : "Try: Where was the voucher?";
  function submit(event: TargetedSubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    setWaiting((messages) => messages + 1);
    void say(text.trim()).finally(() => setWaiting((messages) => messages - 1));
    setText("");
  }
  return (
    <form class="composer" onSubmit={submit}>
      <input
        aria-label="Your message"
        placeholder={waiting > 0 ? "Your message waits for this step to end…" : invitation}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <button disabled={!text.trim() || !standing.value}>Send</button>
    </form>
  );
}
