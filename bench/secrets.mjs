// What `secrets: true` finds, what it takes for a secret in recorded sessions, and what it costs. See docs/secrets.md.
import { readdirSync, readFileSync } from "node:fs";
import { memoryStore, Turnlog } from "turnlog";
import { needsShared, shared } from "../tests/support/environment.mjs";
import { randomOf } from "../tests/support/random-sessions.mjs";
import { charsOf, replaced, samplesOfRules, SURROUNDINGS, wellKnown } from "../tests/support/secrets.mjs";

const random = randomOf("bench");
const times = (count, make) => Array.from({ length: count }, make).flat();

async function recall(samples) {
  const stored = await replaced(samples.map(({ text }) => text));
  const missed = samples.filter(({ secret }, at) => stored[at].includes(secret)).map(({ name }) => name);
  return { texts: samples.length, missed: missed.length, rules: [...new Set(missed)].join(" ") };
}

const surrounded = ({ text, ...sample }) => ({ ...sample, text: random.pick(SURROUNDINGS).join(text) });
const known = times(100, () => wellKnown(random)).map(([name, secret]) => ({ name, secret, text: secret }));
console.table({
  "well-known forms": await recall(known.map(surrounded)),
  "each line of the table": await recall(times(30, () => samplesOfRules(random)).map(surrounded)),
});

const numbers = (length) => times(20_000, () => random.pick("123456789") + charsOf(random, "0123456789", length - 1));
for (const length of [13, 16, 19]) {
  const taken = (await replaced(numbers(length))).filter((text) => text.startsWith("[")).length;
  console.log(`Of random numbers with ${length} digits, ${(taken / 200).toFixed(1)}% pass for a card.`);
}

/** Every distinct text that an import would screen, and every string of the files that are no transcripts. */
async function corpusTexts() {
  const texts = new Set();
  const collect = (text) => (texts.add(text), text);
  const names = readdirSync(shared("corpus"), { recursive: true }).filter((name) => /\/.*\.jsonl?$/.test(name));
  for (const name of names) {
    const file = readFileSync(shared("corpus", name), "utf8");
    await new Turnlog({ store: memoryStore() }).import(file, "thread", { secrets: collect }).catch((error) => {
      if (error.code !== "unknown_format") throw error;
      for (const line of name.endsWith("l") ? file.trim().split("\n") : [file])
        JSON.parse(line, (_, value) => (typeof value === "string" ? collect(value) : value));
    });
  }
  return { files: names.length, texts: [...texts] };
}

async function appendMs(secrets, texts) {
  const session = await new Turnlog().ephemeral({ secrets });
  const began = process.cpuUsage();
  await session.appendCustom("texts", texts);
  const { user, system } = process.cpuUsage(began);
  await session.close();
  return (user + system) / 1000;
}

async function leastMs(secrets, texts) {
  let least = Infinity;
  for (let run = 0; run < 5; run++) least = Math.min(least, await appendMs(secrets, texts));
  return least;
}

const { skip } = needsShared();
if (skip) {
  console.log(`skipped: ${skip}`);
} else {
  const { files, texts } = await corpusTexts();
  const stored = await replaced(texts);
  const megabytes = Buffer.byteLength(texts.join("")) / 1e6;
  const changed = texts.flatMap((text, at) => (text === stored[at] ? [] : [[text, stored[at]]]));
  console.log(`${files} files, ${texts.length} distinct texts, ${megabytes.toFixed(1)} MB: ${changed.length} change.`);
  for (const [text, own] of changed) {
    const at = own.indexOf("[redacted ");
    const names = own.match(/\[redacted [\w-]+\]/g);
    console.log(" ", names.join(""), JSON.stringify(text.slice(Math.max(0, at - 40), at + 60)));
  }
  const [off, on] = [await leastMs(false, texts), await leastMs(true, texts)];
  console.log(
    `Appending them takes ${(on / off).toFixed(1)} times as long: ${((on - off) / megabytes).toFixed(0)} ms more for each MB.`,
  );
}

// The start of a key, again and again, makes its rule begin anew and never finish.
const filled = (unit, bytes) => unit.repeat(Math.ceil(bytes / unit.length));
const starts = samplesOfRules(random).flatMap(({ name, text }) =>
  [4, 6, 8, 12, 20, 32, text.length - 1].map((length) => [name, `${text.slice(0, length)}-`]),
);
const tried = [];
for (const [name, unit] of [...starts, ["card-number", "4000 "]])
  tried.push({ name, unit, ms: await appendMs(true, filled(unit, 30_000)) });
const worst = [];
for (const { name, unit } of tried.toSorted((a, b) => b.ms - a.ms).slice(0, 12)) {
  const [small, large] = [await leastMs(true, filled(unit, 100_000)), await leastMs(true, filled(unit, 800_000))];
  worst.push({ name, "ms for 1 MB": Math.round(large / 0.8), "8 times the text": Number((large / small).toFixed(1)) });
}
console.log(`The slowest of ${tried.length} hostile texts:`);
console.table(worst.toSorted((a, b) => b["ms for 1 MB"] - a["ms for 1 MB"]).slice(0, 5));
