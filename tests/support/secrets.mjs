// Keys and card numbers, made at run time so that the repository holds nothing that looks like one.
import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Turnlog } from "turnlog";
import { root } from "./environment.mjs";

const DIGITS = "0123456789";
const HEX = `${DIGITS}abcdef`;
const UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const ALNUM = DIGITS + UPPER + UPPER.toLowerCase();
const URL_SAFE = `${ALNUM}-_`;

export const charsOf = (random, alphabet, count) => Array.from({ length: count }, () => random.pick(alphabet)).join("");

/** A number that begins with `prefix` and has a right check digit. */
export function cardNumber(random, prefix = "4", length = 16) {
  const body = prefix + charsOf(random, DIGITS, length - prefix.length - 1);
  const values = [...body].toReversed().map((digit, at) => Number(at % 2 ? digit : "0246813579"[digit]));
  return body + ((10 - (values.reduce((sum, value) => sum + value) % 10)) % 10);
}

export const grouped = (number, separator) =>
  (number.length < 16 ? number.match(/^(.{4})(.{6})(.*)/).slice(1) : number.match(/.{1,4}/g)).join(separator);

const base64url = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const privateKey = () =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }).trim();

/** One secret of each well-known form, by the name of its replacement. These forms are not taken from the table. */
export function wellKnown(random) {
  const chars = (alphabet, count) => charsOf(random, alphabet, count);
  return [
    ["anthropic-api-key", `sk-ant-api03-${chars(URL_SAFE, 93)}AA`],
    ["anthropic-api-key", `sk-ant-oat01-${chars(URL_SAFE, 95)}`],
    ["openai-api-key", `sk-proj-${chars(URL_SAFE, 74)}${btoa("OpenAI")}${chars(URL_SAFE, 74)}`],
    ["openai-api-key", `sk-${chars(ALNUM, 20)}${btoa("OpenAI")}${chars(ALNUM, 20)}`],
    ["gcp-api-key", `AIza${chars(URL_SAFE, 35)}`],
    ["aws-access-token", `AKIA${chars(`${UPPER}234567`, 16)}`],
    ["github-pat", `ghp_${chars(ALNUM, 36)}`],
    ["github-fine-grained-pat", `github_pat_${chars(ALNUM, 22)}_${chars(ALNUM, 59)}`],
    ["gitlab-pat", `glpat-${chars(URL_SAFE, 20)}`],
    ["slack-bot-token", `xoxb-${chars(DIGITS, 12)}-${chars(DIGITS, 13)}-${chars(ALNUM, 24)}`],
    ["stripe-access-token", `sk_live_${chars(ALNUM, 24)}`],
    ["npm-access-token", `npm_${chars(ALNUM, 36)}`],
    ["sendgrid-api-token", `SG.${chars(URL_SAFE, 22)}.${chars(URL_SAFE, 43)}`],
    ["digitalocean-pat", `dop_v1_${chars(HEX, 64)}`],
    ["jwt", `${base64url({ alg: "HS256" })}.${base64url({ sub: chars(ALNUM, 12) })}.${chars(URL_SAFE, 43)}`],
    ["private-key", privateKey()],
    ["card-number", cardNumber(random)],
    ["card-number", grouped(cardNumber(random, "53"), " ")],
    ["card-number", grouped(cardNumber(random, "2223"), "-")],
    ["card-number", grouped(cardNumber(random, "37", 15), "\u00a0")],
    ["card-number", grouped(cardNumber(random, "62", 19), " ")],
  ];
}

/** What may stand before and after a secret. */
export const SURROUNDINGS = [
  ["", ""],
  ["My key is ", ". Is it right?"],
  ["export KEY='", "'\n"],
  ["https://example.com/?key=", "&page=2"],
  ["(", "), and more"],
  ["密钥是", "，谢谢"],
  [String.raw`{"out":"one\n`, '"}'],
  ["\u001b[01;31m", "\u001b[m"],
  ["q=my%20", "%20key"],
];

/** For each line of the table, its name, a text that fits it, and the part of that which is secret. */
export function samplesOfRules(random) {
  const { rules } = JSON.parse(readFileSync(join(root, "core/src/secrets/rules.json"), "utf8"));
  const written = (step) => {
    if (typeof step === "string") return { ":": '_KEY = "', "(": "\0", ")": "\0" }[step] ?? step.slice(1);
    const [ranges, min, max, isLazy] = step;
    const inRange = (own) => ranges.match(/../gs).some(([from, to]) => from <= own && own <= to);
    const alphabet = isLazy
      ? "\n"
      : Array.from({ length: 127 }, (_, code) => String.fromCharCode(code)).filter(inRange);
    return charsOf(random, alphabet, Math.min(max, min + 8 + random.below(8)));
  };
  return rules.map(([name, , , , steps]) => {
    const parts = steps.map(written).join("").split("\0");
    return { name, text: parts.join(""), secret: parts[1] ?? parts[0] };
  });
}

/** What `secrets: true` stores for each of `texts`. */
export async function replaced(texts) {
  const session = await new Turnlog().ephemeral({ secrets: true });
  await session.appendCustom("texts", texts);
  const { entries } = await session.entries({ name: "texts" });
  await session.close();
  return entries[0].body;
}
