// Calls the `secrets` function. No abort ends it, since what an aborted call has got so far is still stored.
import type { Awaitable } from "../stores/store.js";
import type { SecretsFunction } from "../types/settings.js";
import { isThenable } from "./awaitable.js";
import { Interruption } from "./failure.js";
import type { Call, Reply } from "./protocol.js";

/** What is recorded in place of the function. */
const FUNCTION = "function";

/** The setting or option as the core takes it, and its function if it is one. */
export function splitSecrets<T>(given: T | SecretsFunction): [T | typeof FUNCTION, SecretsFunction | undefined] {
  return typeof given === "function" ? [FUNCTION, given as SecretsFunction] : [given, undefined];
}

/** Whether `given` leaves a session's function as it is. */
export const keepsFunction = (given: unknown) => given === undefined || given === FUNCTION;

export const isForSecrets = ({ callback, args }: Call) => callback === "policy" && args.startsWith('{"secrets":');

/** The core refuses a null. Another value's JSON could be text, or could fail. */
const replyOf = (answers: unknown[]): Reply => ({
  text: JSON.stringify(answers.map((answer) => (typeof answer === "string" ? answer : null))),
});

export class SecretsCalls {
  readonly #promised = new Map<number, Promise<Reply>>();

  /** The core lets go of the session before it asks for answers that were only promised. */
  call(replace: SecretsFunction | undefined, id: number, { args, timeoutMs }: Call): Awaitable<Reply> {
    const question: string[] | number = JSON.parse(args).secrets;
    if (typeof question === "number") return this.#take(question, timeoutMs);
    if (!replace) throw new Error("there is no such function");
    const answers: Awaitable<string>[] = [];
    for (const text of question) {
      const answer = replace(text);
      // Nothing waits for it yet, and nothing will if a later call throws.
      if (isThenable(answer)) answer.then(undefined, () => {});
      answers.push(answer);
    }
    if (!answers.some(isThenable)) return replyOf(answers);
    const reply = Promise.all(answers).then(replyOf);
    reply.catch(() => {});
    this.#promised.set(id, reply);
    return { text: String(id) };
  }

  #take(id: number, timeoutMs: number | undefined): Promise<Reply> {
    const reply = this.#promised.get(id) as Promise<Reply>;
    this.#promised.delete(id);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new Interruption("timeout", `no answer within ${timeoutMs} ms`)),
        timeoutMs,
      );
      void reply.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}
