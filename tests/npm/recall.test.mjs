// Search through the package. The core's own tests have the ranking.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore } from "turnlog";
import { assistant, failsWith, filler, openSession, user, watchedStore } from "../support/sessions.mjs";

const seqsOf = async (found) => (await found).hits.map(({ seq }) => seq);

test("a question is answered best first, and only if the search is ranked", async () => {
  const { session } = await openSession();
  const { seq } = await session.append(user("We moved the staging database to port 5433."));
  await session.append([assistant("Which port?"), ...filler(20)]);
  const question = "Which port does staging use?";
  const { hits, before } = await session.search(question, { ranked: true, limit: 2 });
  assert.deepEqual(hits[0], { seq, role: "user", excerpt: "We moved the staging database to port 5433.", offset: 13 });
  assert.deepEqual([hits.length, before], [2, null]);
  assert.deepEqual(await seqsOf(session.search(question, { ranked: true, role: "assistant" })), [seq + 1]);
  assert.deepEqual(await seqsOf(session.search(question)), []);
  await failsWith("invalid_argument", session.search(question, { role: "human" }));
  await failsWith("invalid_argument", session.search(question, { rank: true }));
});

test("composed and decomposed letters find each other", async () => {
  const names = ["résumé.pdf", "회의록", "Tiếng Việt", "ガイド", "йогурт", "ᾠδή"];
  for (const [stored, asked] of [
    ["NFD", "NFC"],
    ["NFC", "NFD"],
  ]) {
    const { session } = await openSession();
    const { seq } = await session.append(user(`Open ${names.join(" and ")}`.normalize(stored)));
    for (const [name, ranked] of names.flatMap((own) => [false, true].map((flag) => [own, flag]))) {
      const { hits } = await session.search(name.normalize(asked), { ranked });
      assert.equal(hits.length, 1, name);
      const { text } = await session.read(seq, { offset: hits[0].offset });
      assert.ok(text.startsWith(name.normalize(stored)), `${name}: ${text}`);
    }
  }
});

test("every letter that Unicode takes apart is found in either spelling", async () => {
  const letters = Array.from({ length: 0x3100 }, (_, unit) => String.fromCharCode(unit)).filter(
    (letter) => /\p{L}/u.test(letter) && letter.normalize("NFC") === letter && letter.normalize("NFD") !== letter,
  );
  const { session } = await openSession();
  await session.append(user(letters.map((letter) => `<${letter.normalize("NFD")}>`).join("")));
  const missed = [];
  for (const letter of letters) if ((await seqsOf(session.search(`<${letter}>`))).length === 0) missed.push(letter);
  assert.deepEqual(missed, []);
});

test("a ranked search reads the log once", async () => {
  let records = 0;
  const inner = memoryStore();
  const counting = {
    ...watchedStore(() => {}, inner),
    read: async (request) => {
      const page = await inner.read(request);
      records += page?.records.length ?? 0;
      return page;
    },
  };
  const { session } = await openSession({}, { store: counting });
  const { seq } = await session.append(filler(2000));
  records = 0;
  assert.equal((await session.search("Was anything unusual reported?", { ranked: true })).hits.length, 50);
  assert.equal(records, seq);
});
