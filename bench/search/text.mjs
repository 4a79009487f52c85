// Seeded sessions of a coding agent, with words as frequent as Zipf's law says, names from code, numbers and hashes.

const COMMON = "the to a of and in is it that for you with this on not be we can if are".split(" ");
const SOUNDS = [..."bcdfghjklmnprstvwz", "st", "ch", "tr", "pl", "br"].flatMap((start) =>
  [..."aeiou"].flatMap((vowel) => [start + vowel, `${start + vowel}n`, `${start + vowel}r`]),
);
const ENDINGS = ["", "", "", "", "s", "ed", "ing"];
const WORDS = 50_000;
const LINES = 400_000;

let state = 1;
function random() {
  state = (state + 0x6d2b79f5) | 0;
  let bits = Math.imul(state ^ (state >>> 15), state | 1);
  bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
  return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
}
const pick = (list) => list[Math.floor(random() * list.length)];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
/** A place from 0, where each is about as likely as 1 over it. */
const zipf = (count) => Math.floor(count ** random()) - 1;

/** The most frequent first. */
export const words = [...COMMON, ...times(WORDS, (rank) => times(rank < 2000 ? 2 : 3, () => pick(SOUNDS)).join(""))];
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const noun = () => words[COMMON.length + zipf(WORDS)];
export const names = times(20_000, (rank) => (rank % 2 ? `${noun()}_${noun()}` : noun() + capital(noun())));

function word() {
  const rank = zipf(words.length);
  return words[rank] + (rank < COMMON.length ? "" : pick(ENDINGS));
}
const name = () => names[zipf(names.length)];
const number = () => Math.floor(10 ** (random() * 5));
const hash = () => Math.floor(random() * 2 ** 32).toString(16);
const sentence = () => `${capital(times(6 + Math.floor(random() * 14), word).join(" "))}.`;
const codeLine = () =>
  pick([
    () => `  const ${name()} = await ${name()}(${noun()}, ${number()});`,
    () => `src/${noun()}/${name()}.ts:${number()}: ${sentence()}`,
    () => `  if (${name()}.${noun()} === "${word()}") return ${name()};`,
    () => `${hash()} ${sentence()}`,
  ])();
const [sentences, code] = [times(LINES, sentence), times(LINES, codeLine)];
const prose = (most) => times(1 + Math.floor(random() * most), () => pick(sentences)).join(" ");

/** Messages in Anthropic's dialect, of about `bytes` in all. */
export function conversation(bytes) {
  const messages = [];
  while (bytes > 0) {
    const id = `toolu_${hash()}`;
    const output = times(Math.ceil(random() ** 2 * 230), () => pick(code)).join("\n");
    const call = { type: "tool_use", id, name: "read", input: { path: `src/${name()}.ts` } };
    const turn = [
      { role: "user", content: prose(4) },
      { role: "assistant", content: [{ type: "text", text: prose(4) }, call] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: output }] },
      { role: "assistant", content: prose(12) },
    ];
    messages.push(...turn);
    bytes -= JSON.stringify(turn).length;
  }
  return messages;
}
