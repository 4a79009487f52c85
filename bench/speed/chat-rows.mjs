// A turn of a chat on a Postgres that is some way off, against frameworks that keep their chats there.
import { initdb, startPostgres } from "../../tests/support/engines.mjs";
import { startRelay } from "./chat/relay.mjs";
import { byName, sampled, SCRIPTS, startWorker, stopWorkers } from "./sample.mjs";
import { timeRow } from "./table.mjs";

const DELAY_MS = 5;
// With the round that warms up, the turns that count follow 17 to 23 others.
const [TURNS_BEFORE, ROUNDS] = [16, 7];
const PEERS = {
  Mastra: ["mastra"],
  "Mastra's agent alone": ["mastra", { standalone: true }],
  LangGraph: ["langgraph"],
  'LangGraph with `durability: "exit"`': ["langgraph", { durability: "exit" }],
};

const queriesOf = ({ queries }) => `${Number(queries.toFixed(1))} queries`;

export async function* chat() {
  const measure = `\`useChat\` turn on Postgres, ${DELAY_MS} ms each way`;
  if (!initdb) return yield [measure, "skipped: needs Postgres"];
  const postgres = await startPostgres();
  const relay = await startRelay(Number(new URL(postgres.url("postgres")).port));
  try {
    const contenders = { ours: ["turnlog"], ...PEERS };
    const workers = await byName(Object.keys(contenders), async (title) => {
      const [name, options = {}] = contenders[title];
      const url = Object.assign(new URL(await postgres.database()), { port: relay.port });
      const ask = startWorker(SCRIPTS, "chat/worker.mjs");
      await ask("open", name, url.href, options);
      await ask("fill", TURNS_BEFORE);
      return ask;
    });
    relay.delayMs = DELAY_MS;
    const { ours, ...peers } = await sampled(ROUNDS, workers, "turns");
    for (const [title, theirs] of Object.entries(peers)) {
      yield timeRow(`${measure} (${queriesOf(ours)})`, ours, `${title} (${queriesOf(theirs)})`, theirs, {
        waits: true,
      });
    }
  } finally {
    await stopWorkers();
    relay.close();
    await postgres.stop();
  }
}
