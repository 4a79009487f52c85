// Stands in for a model. It keeps no state, so it goes on from the log after its worker has been killed.
import type { PreparedRequest, Row } from "turnlog/slim";
import { type Beat, ERRANDS, SCRIPT } from "./script.js";

const isSaidIn = (beat: Beat, row: Row) => row.role === "assistant" && [beat.say, beat.ifDenied].includes(row.text);
const outcomeOf = (row: Row | undefined) => row?.calls?.[0]?.result?.outcome;

/** The index of the next beat. One whose call came to nothing is played again. */
export function position(script: Beat[], rows: Row[]): number {
  const index = script.findLastIndex((beat) => rows.some((row) => isSaidIn(beat, row)));
  const beat = script[index];
  const outcome = beat && outcomeOf(rows.findLast((row) => isSaidIn(beat, row)));
  return outcome === "not-run" || outcome === "interrupted" ? index : index + 1;
}

/** The answer to a message that the script does not have: an errand, or words that the visitor typed. */
function digression(rows: Row[]): Beat | undefined {
  const asked = rows.findLast((row) => row.role === "user" && !row.audience);
  if (!asked || asked.meta?.scripted) return undefined;
  const errand = Object.values(ERRANDS).find(({ user }) => user === asked.text);
  const word = (asked.text.match(/[\p{L}\p{N}_]{1,60}/gu) ?? ["cent"]).reduce((a, b) => (b.length > a.length ? b : a));
  const answer = rows.findLast((row) => row.role === "assistant" && row.seq > asked.seq);
  if (!answer) {
    const say = `I am only a script, but I can look for “${word}” in the whole log, compacted parts included.`;
    return errand ?? { say, call: ["history_search", { text: word, before: asked.seq }] };
  }
  const { name, result } = answer.calls?.[0] ?? {};
  if (!result || name !== (errand?.call[0] ?? "history_search")) return undefined;
  if (result.outcome === "interrupted")
    return { say: "That call was cut off and may have taken effect, so I will not repeat it without checking." };
  if (errand) return { say: "That went through." };
  const found = result.text.match(/^#\d+/gm);
  return { say: found ? `“${word}” comes up in ${found.join(", ")}.` : `No earlier entry mentions “${word}”.` };
}

/** The next response, as Anthropic's API would give it. With no tokenizer, it reports Turnlog's own estimate. */
export function respond(script: Beat[], rows: Row[], request: PreparedRequest): object {
  const beat = digression(rows) ?? script[position(script, rows)] ?? { say: "That was the end of my script." };
  const isDenied = outcomeOf(rows.findLast((row) => row.role === "assistant")) === "denied";
  const content: object[] = [{ type: "text", text: (isDenied && beat.ifDenied) || beat.say }];
  if (beat.call)
    content.push({ type: "tool_use", id: `toolu_${rows.length}`, name: beat.call[0], input: beat.call[1] });
  const usage = { input_tokens: request.tokens, output_tokens: 0 };
  return { type: "message", role: "assistant", content, stop_reason: beat.call ? "tool_use" : "end_turn", usage };
}

export function summarize(rows: Row[]): string {
  const played = SCRIPT.slice(0, position(SCRIPT, rows));
  const converted = played.flatMap((beat) => beat.converts ?? []).join(", ");
  return ["Scripted summary.", ...played.flatMap((beat) => beat.note ?? []), `Now in cents: ${converted}.`].join(" ");
}
