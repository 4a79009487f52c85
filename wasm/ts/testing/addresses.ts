import { type Checks, expect, numbered, type Probe, TIME } from "./probe.js";

const AWKWARD_THREADS = [
  ["a", "A", "a ", " a", "a.", "é", "e\u0301", "a/b", "a\\b", "a:b", "a%2Fb", "a_b", "a%", "🦀", "1", "01", "1.0"],
  ["..", "../a", "/", "con", "NUL.txt", "a.jsonl", "__proto__", "null", "'; --", '"', "a\nb"],
  ["a\0", "a\0b", "a\x01", "a\x010", "x".repeat(512), `${"x".repeat(511)}y`],
].flat();

/** Gives each log its key as record, value and card, and checks that none has another's. */
async function expectApart(logs: ReturnType<Probe["log"]>[]): Promise<void> {
  for (const log of logs) {
    const { key } = log.target.address;
    expect(`The append that creates ${key}`, await log.append(1, [key], { card: key }), true);
    await log.put("snapshot", key);
  }
  for (const log of logs) {
    const { key } = log.target.address;
    expect(`What ${key} holds`, [await log.records(), await log.get("snapshot")], [[key], key]);
  }
}

export const addressChecks: Checks = {
  async "tenant, workspace and thread together are the address"(probe) {
    const [a, b] = [probe.tenant, `${probe.tenant}b`];
    await expectApart([
      probe.log(a, {}),
      probe.log(a, { tenant: a }),
      probe.log(a, { tenant: b }),
      probe.log(a, { workspace: a }),
      probe.log(a, { tenant: a, workspace: a }),
      probe.log(a, { tenant: a, workspace: b }),
      probe.log(a, { tenant: a, workspace: "null" }),
      probe.log("c", { tenant: a, workspace: "a/b" }),
      probe.log("b/c", { tenant: a, workspace: "a" }),
      probe.log("c", { tenant: a, workspace: "a:b" }),
      probe.log("b:c", { tenant: a, workspace: "a" }),
    ]);
  },

  async "any text is a safe part of an address"(probe) {
    // It does not compress, which an index with a size limit may rely on.
    const long = () => Array.from({ length: 470 }, () => String.fromCharCode(Math.random() * 128)).join("");
    const logs = AWKWARD_THREADS.map((thread) => probe.log(thread));
    await expectApart([...logs, probe.log(long(), { tenant: probe.tenant + long(), workspace: long() })]);
    expect("The cards", (await probe.cards()).sort(), logs.map((log) => log.target.address.key).sort());
  },

  async "a listing keeps to its tenant, and no tenant means none"(probe) {
    const { tenant } = probe;
    const scopes = {
      top: { tenant },
      inner: { tenant, workspace: tenant },
      sibling: { tenant, workspace: `${tenant}-2` },
      neighbour: { tenant: `${tenant}-2`, workspace: tenant },
      upper: { tenant: tenant.toUpperCase() },
      none: { workspace: tenant },
    };
    const card = (name: string) => JSON.stringify([tenant, name]);
    for (const [name, scope] of Object.entries(scopes))
      await probe.log("thread", scope).add(1, numbered(1, 1), { card: card(name) });
    const expectListed = async (scope: object, names: string[]) => {
      const ours = (await probe.cards(scope)).filter((each) => each.includes(tenant));
      expect(`The listing of ${JSON.stringify(scope)}`, ours.sort(), names.map(card));
    };
    await expectListed({ tenant }, ["inner", "sibling", "top"]);
    await expectListed(scopes.inner, ["inner"]);
    await expectListed(scopes.none, ["none"]);
    await expectListed({}, ["none"]);
    await expectListed({ tenant: `${tenant}%` }, []);
  },

  async "a listing shows the last card and the last time that landed"(probe) {
    const [log, card] = [probe.log(), JSON.stringify({ title: `"日本語"\n${"\x01".repeat(2000)}`, a: 1 })];
    await log.add(1, numbered(1, 1), { card: '{"title":null}' });
    await log.add(2, numbered(2, 1), { card, time: TIME + 9 });
    await log.add(3, numbered(3, 1), { time: TIME + 2 });
    await log.append(3, numbered(3, 1), { card: '{"title":"lost"}', time: TIME + 3 });
    expect("The listing", (await probe.pages()).flat(), [{ card, time: TIME + 2 }]);
  },

  async "a listing pages from the newest, and gives sessions of equal time once each"(probe) {
    const times = [5, 1, 3, 3, 3, 3, 3, 9, 3, 0, 7].map((offset) => TIME + offset);
    const cards = times.map((_, index) => `{"thread":${index}}`);
    for (const [index, time] of times.entries())
      await probe.log(`t${index}`).add(1, numbered(1, 1), { card: cards[index], time });
    for (const limit of [1, 3, 11]) {
      const pages = await probe.pages(undefined, limit);
      expect(
        `The pages with over ${limit} cards`,
        pages.filter((page) => page.length > limit),
        [],
      );
      expect(
        "The times",
        pages.flat().map(({ time }) => time),
        times.toSorted((left, right) => right - left),
      );
      expect(
        "The cards",
        pages
          .flat()
          .map(({ card }) => card)
          .sort(),
        cards.toSorted(),
      );
    }
  },
};
