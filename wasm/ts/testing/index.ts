import type { Awaitable, Store } from "../stores/store.js";
import { addressChecks } from "./addresses.js";
import { optionalChecks } from "./optional.js";
import { Probe } from "./probe.js";
import { recordChecks } from "./records.js";

/** One test of the conformance suite, for any runner. */
export interface StoreTest {
  readonly name: string;
  /** Rejects, saying what it expected and what it got, if the store breaks the contract. */
  readonly run: () => Promise<void>;
}

/** For the conformance suite. */
export interface StoreTestOptions {
  /** Given to every callback. */
  readonly authority?: unknown;
}

/**
 * The contract of a store, as tests for any runner and runtime. Each calls `open` once, keeps to random addresses,
 * and deletes them afterwards. A store that lacks an optional callback passes the tests of that one.
 *
 * @example
 * for (const { name, run } of storeTests(() => myStore())) test(name, run);
 */
export function storeTests(open: () => Awaitable<Store>, { authority }: StoreTestOptions = {}): StoreTest[] {
  return Object.entries({ ...recordChecks, ...addressChecks, ...optionalChecks }).map(([name, check]) => ({
    name,
    async run() {
      const probe = new Probe(await open(), authority);
      try {
        await check(probe);
      } catch (error) {
        // The first failure says more than one in cleaning up after it.
        await probe.cleanUp().catch(() => {});
        throw error;
      }
      await probe.cleanUp();
    },
  }));
}
