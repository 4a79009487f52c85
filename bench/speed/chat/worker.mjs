// One contender's chat route in a process of its own. Each module's `serve(pool, answer, options)` gives
// `turn(chat, question)`, which resolves to the text that was streamed.
import { timed } from "../clock.mjs";
import { obey } from "../obey.mjs";
import { code } from "../workload.mjs";
import { warmPool } from "./pool.mjs";

const MODULES = { turnlog: "./turnlog.mjs", mastra: "../../peers/mastra.mjs", langgraph: "../../peers/langgraph.mjs" };
const CHATS = ["first", "second", "third"];

let database;
let turn;
let turns = 0;

const answerTo = (messages) => `${messages} messages: ${code(500, messages)}.`;

/** The answer says how many messages the model was sent, which shows that all earlier turns were stored and loaded. */
async function checkedTurn(chat) {
  const [text, expected] = [await turn(chat, `Why ${code(200, -turns)}?`), answerTo(2 * turns + 1)];
  if (text !== expected) throw new Error(`Turn ${turns + 1} was answered with "${text.slice(0, 40)}".`);
}

obey({
  async open(name, url, options) {
    database = await warmPool(url);
    turn = await (await import(MODULES[name])).serve(database.pool, answerTo, options);
  },

  async fill(length) {
    for (; turns < length; turns++) for (const chat of CHATS) await checkedTurn(chat);
    await database.settled();
  },

  /** The mean of one more turn in each chat. A turn lasts until its stream and its last query have both ended. */
  async turns() {
    const mean = { wall: 0, cpu: 0, queries: 0 };
    for (const chat of CHATS) {
      const began = performance.now();
      const { wall, cpu } = await timed(() => checkedTurn(chat));
      const { queries, lastEnded } = await database.settled();
      mean.wall += Math.max(wall, lastEnded - began) / CHATS.length;
      mean.cpu += cpu / CHATS.length;
      mean.queries += queries / CHATS.length;
    }
    turns++;
    return mean;
  },
});
