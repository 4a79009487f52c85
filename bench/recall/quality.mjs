// How many of the turns that hold an answer are among the first hits, beside a literal search and plain BM25.
import { Turnlog, memoryStore } from "turnlog";
import { textOf } from "../support/text.mjs";
import { append, percent, realSessions } from "../support/sessions.mjs";
import { codingSessions, longEval, memoryBank } from "./sets.mjs";

const [K1, B] = [1.2, 0.75];

/** Words in small letters, and each pair of Han characters. */
const tokens = (text) =>
  [...text.toLowerCase().matchAll(/(?=(\p{sc=Han}{2}))|[a-z\d]+/gu)].map(([word, pair]) => pair ?? word);

/** The textbook's formula. Gives a function from a question to places, best first. */
function bm25(texts) {
  const documents = texts.map(tokens);
  const average = documents.reduce((sum, words) => sum + words.length, 0) / documents.length;
  return (question) => {
    const scores = documents.map(() => 0);
    for (const term of new Set(tokens(question))) {
      const counts = documents.map((words) => words.filter((word) => word === term).length);
      const holders = counts.filter(Boolean).length;
      const weight = Math.log(1 + (documents.length - holders + 0.5) / (holders + 0.5));
      for (const [place, count] of counts.entries())
        scores[place] += (weight * count * (K1 + 1)) / (count + K1 * (1 - B + (B * documents[place].length) / average));
    }
    return [...scores.keys()].filter((place) => scores[place] > 0).toSorted((a, b) => scores[b] - scores[a]);
  };
}

async function measure(conversations) {
  const [shares, add] = [{}, (name, share) => (shares[name] = (shares[name] ?? 0) + share)];
  let asked = 0;
  for (const { messages, questions } of conversations) {
    const session = await new Turnlog({ store: memoryStore() }).open("t", { dialect: "anthropic", window: 1e7 });
    const seqs = [];
    for (const message of messages) seqs.push((await append(session, message)).seq);
    const plain = bm25(messages.map(({ body }) => textOf([body])));
    const places = async (text, ranked) =>
      (await session.search(text, { ranked, limit: 10 })).hits.map(({ seq }) => seqs.findIndex((own) => own >= seq));
    for (const { text, answers } of questions) {
      const orders = { literal: await places(text, false), BM25: plain(text), ranked: await places(text, true) };
      const share = (order, count) =>
        answers.filter((it) => order.slice(0, count).includes(it)).length / answers.length;
      for (const [name, order] of Object.entries(orders)) add(name, share(order, 10));
      for (const name of ["BM25", "ranked"]) add(`${name}, first 3`, share(orders[name], 3));
      if (process.argv.includes("--show") && share(orders.ranked, 10) < 1) console.log(`missed: ${text}`);
      asked += 1;
    }
    await session.close();
  }
  const columns = Object.entries(shares).map(([name, sum]) => [name, percent(sum, asked)]);
  return { questions: asked, ...Object.fromEntries(columns) };
}

export async function quality() {
  const recordings = await realSessions();
  if (recordings.length === 0) return;
  console.log("Turns that hold the answer among the first ten hits");
  console.table({
    "MemoryBank, Chinese": await measure(memoryBank()),
    "LongEval topics": await measure(longEval()),
    "Coding sessions": await measure(codingSessions(recordings)),
  });
}
