import type { CompactionPayload } from "turnlog/slim";
import { count, number } from "../format.js";
import { openEntry, request, shown, step } from "../state/view.js";

const SECTIONS = {
  user: "The user's words",
  assistant: "The assistant's last words",
  changed: "Files changed",
  read: "Files read",
  commands: "Commands",
  failures: "Open failures",
  todos: "To do",
} as const;

/** The compaction that is in force at the chosen step. */
export function Summary() {
  const at = step.value?.at ?? 0;
  const line = shown.value?.lines.findLast(({ kind, seq }) => kind === "compaction" && seq <= at);
  const covered = request.value?.report.coverage.findLast(({ state }) => state === "summarized")?.to ?? 0;
  const unrecorded =
    covered >= (line?.rewrite?.firstKept ?? 1) &&
    `To fit, this request sums up the entries to ${covered}. That is not recorded; the Request tab shows it.`;
  if (!line?.rewrite) return <p class="empty">{unrecorded || "Nothing is summarised yet. Try a smaller window."}</p>;
  const { source, reason, error, imported, from, to, trigger, tokensBefore, tokensAfter, summary, text, payload } =
    line.rewrite;
  const facts = [
    ["Source", [source, imported && `written by ${imported}`, reason, error].filter(Boolean).join(" · ")],
    ["Covers", to && `entries ${from} to ${to}`],
    ["Trigger", trigger],
    ["Tokens", tokensBefore && [tokensBefore, tokensAfter].flatMap((it) => (it ? number(it) : [])).join(" → ")],
  ].filter(([, value]) => value);
  return (
    <div class="prose" tabIndex={0}>
      {unrecorded && <p class="notice">{unrecorded}</p>}
      <h3>Compaction, entry {line.seq}</h3>
      <dl class="facts">
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {summary && (
        <>
          <h3>{source === "local" ? "The earlier summary, carried forward" : "The summariser's words"}</h3>
          <p>{summary}</p>
        </>
      )}
      {payload && <Payload payload={payload} />}
      <details open={!payload}>
        <summary>The message that the model gets</summary>
        <pre>{text}</pre>
      </details>
    </div>
  );
}

function Payload({ payload }: { payload: CompactionPayload }) {
  const stays = [...new Set([...(payload.pins ?? []), ...(payload.request ?? [])])];
  return (
    <>
      <h3>
        Payload <span class="caption">computed from the log, with no model</span>
      </h3>
      {stays.length > 0 && (
        <p>
          Kept word for word:{" "}
          {stays.map((seq) => (
            <EntryLink key={seq} seq={seq} />
          ))}
        </p>
      )}
      {(Object.keys(SECTIONS) as (keyof typeof SECTIONS)[]).map((name) => {
        const [lines = [], omitted] = [payload[name], payload.omitted?.[name]];
        if (lines.length === 0 && !omitted) return null;
        return (
          <section key={name}>
            <h4>{SECTIONS[name]}</h4>
            <ul class="lines">
              {lines.map(({ seq, text, outcome }, index) => (
                <li key={index}>
                  <EntryLink seq={seq} />
                  <span>
                    {text} {outcome && <span class="badge">{outcome}</span>}
                  </span>
                </li>
              ))}
              {omitted && <li class="caption">{count(omitted.count, "line")} found no room.</li>}
            </ul>
          </section>
        );
      })}
      {payload.identifiers?.length > 0 && (
        <section>
          <h4>Names</h4>
          <p>
            <code>{payload.identifiers.join(" ")}</code>
          </p>
        </section>
      )}
    </>
  );
}

export function EntryLink({ seq }: { seq: number }) {
  return (
    <button class="link seq" aria-label={`Entry ${seq}`} onClick={() => (openEntry.value = seq)}>
      #{seq}
    </button>
  );
}
