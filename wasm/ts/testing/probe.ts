import type { Store, StoreAddress, StoreAppend, StoreReplace, StoreScope } from "../stores/store.js";

export const LOG_ID = "log0a1b2c3d4e5f6g7h8";
export const NEW_LOG = { logId: `${LOG_ID}-a1b2c3d4e5` };
export const TIME = 1_800_000_000_000;

/** `count` distinct records, numbered from `seq`. */
export function numbered(seq: number, count: number, text = ""): string[] {
  return Array.from({ length: count }, (_, index) => JSON.stringify({ seq: seq + index, text }));
}

export function expect(what: string, actual: unknown, expected: unknown): void {
  const [got = "undefined", wanted = "undefined"] = [JSON.stringify(actual), JSON.stringify(expected)];
  if (got === wanted) return;
  let same = 0;
  while (got[same] === wanted[same]) same++;
  const start = Math.max(0, same - 60);
  const excerpt = (text: string) =>
    `${start > 0 ? "…" : ""}${text.slice(start, start + 200)}${text.length > start + 200 ? "…" : ""}`;
  throw new Error(`${what}: expected ${excerpt(wanted)}, but got ${excerpt(got)}`);
}

/** One test's use of a store. It keeps to addresses of its own, so the store need not be empty. */
export class Probe {
  readonly tenant = `turnlog-test-${Math.random().toString(36).slice(2)}`;
  readonly #used = new Map<string, StoreAddress>();

  constructor(
    readonly store: Store,
    readonly authority: unknown,
  ) {}

  /** The log at an address, by default in this test's tenant. */
  log(thread = "thread", { tenant, workspace }: StoreScope = { tenant: this.tenant }): ProbedLog {
    const address = { tenant, workspace, thread, key: JSON.stringify([tenant ?? null, workspace ?? null, thread]) };
    this.#used.set(address.key, address);
    return new ProbedLog(this.store, { address, authority: this.authority });
  }

  /** Every page of a listing, each as its cards. */
  async pages(scope: StoreScope = { tenant: this.tenant }, limit = 1000) {
    const pages = [];
    let cursor: string | undefined;
    do {
      const page = await this.store.list({ scope, limit, cursor, authority: this.authority });
      pages.push(page.cards.map(({ card, time }) => ({ card, time })));
      expect("Whether the cursor moved on", cursor === undefined || page.cursor !== cursor, true);
      cursor = page.cursor ?? undefined;
    } while (cursor !== undefined);
    return pages;
  }

  async cards(scope?: StoreScope): Promise<string[]> {
    return (await this.pages(scope)).flat().map(({ card }) => card);
  }

  async cleanUp(): Promise<void> {
    for (const address of this.#used.values()) await this.store.delete({ address, authority: this.authority });
  }
}

class ProbedLog {
  constructor(
    readonly store: Store,
    readonly target: { readonly address: StoreAddress; readonly authority: unknown },
  ) {}

  async append(seq: number, records: string[], rest: Partial<StoreAppend> = {}): Promise<boolean> {
    const card = seq === 1 ? "{}" : undefined;
    return this.store.append({ ...this.target, logId: LOG_ID, seq, records, time: TIME, card, ...rest });
  }

  /** An append that nothing stands in the way of. */
  async add(seq: number, records: string[], rest?: Partial<StoreAppend>): Promise<void> {
    expect(`The append at seq ${seq}`, await this.append(seq, records, rest), true);
  }

  async read(from = 1, count = 1000, maxBytes = 1 << 20) {
    const page = await this.store.read({ ...this.target, from, count, maxBytes });
    expect("The damage in a sound log", page?.damage ?? [], []);
    return page ? { logId: page.logId, head: page.head, records: page.records } : null;
  }

  /** The whole log. A page may be shorter than it was asked to be, but never empty before the head. */
  async records(from = 1): Promise<string[]> {
    const records: string[] = [];
    for (;;) {
      const page = await this.read(from + records.length);
      if (!page || from + records.length > page.head) return records;
      expect(
        `Whether a read from seq ${from + records.length} of ${page.head} has records`,
        page.records.length > 0,
        true,
      );
      records.push(...page.records);
    }
  }

  async get(name: string): Promise<string | null> {
    return (await this.store.get({ ...this.target, name })) ?? null;
  }

  async put(name: string, value: string, { logId = LOG_ID, durable = true } = {}): Promise<void> {
    await this.store.put({ ...this.target, logId, name, value, durable });
  }

  async replace(head: number, rest: Partial<StoreReplace>): Promise<boolean | undefined> {
    const request = { logId: LOG_ID, head, newLogId: NEW_LOG.logId, records: [], keep: [], card: "{}", ...rest };
    return this.store.replace?.({ ...this.target, ...request });
  }

  /** A replace that nothing stands in the way of. */
  async swap(head: number, rest: Partial<StoreReplace>): Promise<void> {
    expect(`The replace at head ${head}`, await this.replace(head, rest), true);
  }

  async delete(): Promise<boolean> {
    return this.store.delete(this.target);
  }
}

export type Checks = Readonly<Record<string, (probe: Probe) => Promise<void>>>;
