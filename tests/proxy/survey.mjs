// One job for every SDK and framework: two questions, answered by reading pages until the window is long past.
import assert from "node:assert/strict";
import { longText, providerFor } from "../adapters/support.mjs";
import { asksForSummary } from "./relays.mjs";

export const WINDOW = 4000;
export const SYSTEM = "You keep a bird log. Never guess a count.";
export const QUESTIONS = ["Which birds were at the pond?", "And which were in the hedge?"];
/** What the tool `read` gives for each page. */
export const PAGES = Array.from({ length: 30 }, (_, page) => longText(`Page ${page}`));

const SUMMARY = "Many pages were read, and they tell of herons.";
const reads = (...pages) => ({
  reasoning: `Page ${pages[0]} comes next.`,
  // With only results to mask, there would be no need for a summary.
  text: `Turning to page ${pages[0]}. ${"No count is certain so far. ".repeat(25).trim()}`,
  calls: pages.map((page) => ({ name: "read", input: { page } })),
});
const fivePages = (first) => [reads(first), reads(first + 1, first + 2), reads(first + 3), reads(first + 4)];

/** Everything that is said, in order: a question as text, or the model's reply. */
const SCRIPT = [
  QUESTIONS[0],
  ...[0, 5, 10].flatMap(fivePages),
  { text: "A grey heron.", calls: [] },
  QUESTIONS[1],
  ...[15, 20, 25].flatMap(fivePages),
  { text: "Two wrens.", calls: [] },
];
const REPLIES = SCRIPT.filter((said) => said.calls);

const pageIn = (text) => Number(/Page (\d+)\./.exec(text)?.[1]);

/** It goes by the request's last message, so a request that has lost its end gets the wrong reply. */
function replyTo(request) {
  if (asksForSummary(request)) return SUMMARY;
  const { text, results } = request.messages.at(-1);
  const page = pageIn(results.at(-1)?.text ?? "");
  const at = SCRIPT.findLastIndex((said) =>
    said.calls ? said.calls.at(-1)?.input.page === page : text.endsWith(said),
  );
  return at < 0 ? { error: { status: 400, message: "The request ends in no step of the job." } } : SCRIPT[at + 1];
}

/** A strict provider that plays the model's part, and refuses what does not fit `WINDOW`. */
export const surveyProvider = (t) => providerFor(t, replyTo, { window: WINDOW });

/**
 * Checks a finished job. `answers` are what the client got for the questions, `sessions` what the store lists, and
 * `rows` the transcript of the first.
 */
export function assertSurvey({ provider, stream, answers, sessions, rows }) {
  const steps = provider.requests.filter((request) => !asksForSummary(request));
  assert.deepEqual(
    provider.requests.flatMap(({ refused }) => refused ?? []),
    [],
  );
  assert.deepEqual(answers, ["A grey heron.", "Two wrens."]);
  assert.deepEqual(
    steps.map((request) => request.stream),
    REPLIES.map(() => stream),
  );
  for (const kept of [SYSTEM, SUMMARY, ...QUESTIONS]) {
    assert.ok(JSON.stringify(steps.at(-1).body).includes(kept), `the last request lacks "${kept}"`);
  }

  assert.equal(sessions.length, 1);
  assert.ok(rows.some(({ kind }) => kind === "compaction"));
  const messages = rows.filter(({ kind, role }) => kind === "message" && role !== "system");
  assert.deepEqual(messages.flatMap(outlineRow), SCRIPT.flatMap(outlineSaid));
  // Only a reply that was recorded from the provider's response has its usage. The client's echo has none.
  assert.deepEqual(
    messages.flatMap(({ usage }) => usage?.input ?? []),
    steps.map(({ counted }) => counted.input),
  );
}

function outlineSaid(said) {
  if (!said.calls) return [`user: ${said}`];
  const pages = said.calls.map(({ input }) => input.page);
  return [`assistant: ${said.text}`, ...pages.map((page) => `read ${page}`), ...pages.map((page) => `result ${page}`)];
}

function outlineRow({ role, text, calls = [] }) {
  if (role === "tool") return PAGES.flatMap((whole, page) => text.split(whole).slice(1).fill(`result ${page}`));
  return [...(text ? [`${role}: ${text}`] : []), ...calls.map(({ name, input }) => `${name} ${input.page}`)];
}
