// What `secrets: true` finds, and what it leaves. secrets.test.mjs has the ways into the log.
import assert from "node:assert/strict";
import { test } from "node:test";
import { randomOf } from "../support/random-sessions.mjs";
import { cardNumber, charsOf, grouped, privateKey, replaced, samplesOfRules } from "../support/secrets.mjs";
import { SURROUNDINGS, wellKnown } from "../support/secrets.mjs";

const CARD = "[redacted card-number]";

/** Each case is a text, and what is stored if that differs. What is stored must not change again. */
async function check(cases) {
  const expected = cases.map(([text, stored = text]) => stored);
  assert.deepEqual(await replaced(cases.map(([text]) => text)), expected);
  assert.deepEqual(await replaced(expected), expected);
}

test("each well-known secret goes, whatever stands around it, and that stays", async () => {
  const secrets = [1, 2, 3].flatMap((seed) => wellKnown(randomOf(seed)));
  const cases = SURROUNDINGS.flatMap(([before, after]) =>
    secrets.map(([name, secret]) => [before + secret + after, `${before}[redacted ${name}]${after}`]),
  );
  await check(cases);
});

test("every line of the table finds a key of its form", async () => {
  // A short key may be too regular by chance, so each line gets three.
  const rounds = [1, 2, 3].map((seed) => samplesOfRules(randomOf(seed)));
  const stored = await Promise.all(rounds.map((samples) => replaced(samples.map(({ text }) => `See ${text} here.`))));
  const isMissed = (_, at) => rounds.every((samples, round) => stored[round][at].includes(samples[at].secret));
  assert.deepEqual(rounds[0].filter(isMissed), []);
});

test("a card number needs its check digit, an issuer's digits and that issuer's length", async () => {
  const random = randomOf("cards");
  const [visa, amex] = [cardNumber(random), cardNumber(random, "34", 15)];
  const mistyped = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((by) => visa.slice(0, -1) + ((Number(visa.at(-1)) + by) % 10));
  await check([
    ...mistyped.map((number) => [number]),
    [cardNumber(random, "17", 13)],
    [cardNumber(random, "91")],
    [cardNumber(random, "34", 16)],
    [cardNumber(random, "51", 15)],
    [`0.${visa}`],
    [`${visa}.5`],
    [`ab${visa}`],
    [`${visa}ef`],
    [`${visa}123456`],
    [`${grouped(visa, " ")} 12/27`, `${CARD} 12/27`],
    [`${grouped(visa, "\u2011")},${grouped(amex, " ")} ${visa}.`, `${CARD},${CARD} ${CARD}.`],
    [`order 2041 ${grouped(visa, "-")}`, `order 2041 ${CARD}`],
  ]);
});

test("a key with no form of its own needs its service's name, and placeholders stay", async () => {
  const random = randomOf("names");
  const [value, key] = [charsOf(random, "0123456789abcdef", 40), privateKey()];
  const [header, ...lines] = key.split("\n");
  await check([
    [`commit ${value}`],
    [`token = "${value}"`],
    [`DATADOG_API_KEY=${value}\n`, "DATADOG_API_KEY=[redacted datadog-access-token]\n"],
    [`"SecretAccessKey": "${value}"`, '"SecretAccessKey": "[redacted aws-secret-access-key]"'],
    ["Dropbox, synchronization"],
    [`ghp_${"x".repeat(36)}`],
    [`if (pem.startsWith("${header}")) return pem.endsWith("${lines.at(-1)}");`],
    [`${header}\n${lines[0]} was all of it`, "[redacted private-key] was all of it"],
    [key.replaceAll("\n", "\n-"), "[redacted private-key]"],
    [`${key} and ${key}`, "[redacted private-key] and [redacted private-key]"],
  ]);
});

test("in random heaps of secrets and their pieces, a second pass changes nothing", async () => {
  const random = randomOf("heaps");
  const secrets = [...wellKnown(random).map(([, secret]) => secret), ...samplesOfRules(random).map(({ text }) => text)];
  const piece = () => random.pick(secrets).slice(0, random.chance(70) ? undefined : random.below(40));
  const heap = () =>
    Array.from({ length: 6 }, () => piece() + random.pick(["", " ", "-", ".", "é", "=", "\n"])).join("");
  const once = await replaced(Array.from({ length: 500 }, heap));
  assert.deepEqual(await replaced(once), once);
});
