// Pi Durable on SQLite, with its own mock as the only provider. Its body is its own list of messages.
import { join } from "node:path";
import { BACKGROUND_CONTEXT as background } from "@earendil-works/chord/context";
import { createModels } from "@earendil-works/pi-ai/models";
import { fauxAssistantMessage, fauxProvider } from "@earendil-works/pi-ai/providers/faux";
import * as durable from "@earendil-works/pi-durable";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";

const ENTRIES = {
  user: { kind: durable.UserEntry.kind },
  assistant: { kind: durable.AssistantEntry.kind },
  toolResult: { kind: durable.ToolResultEntry.kind, data: { diagnostics: [] } },
};

/** With `live`, the context comes from the cache that its agent loop uses, which only a running task can reach. */
export async function open(folder, { live } = {}) {
  const provider = fauxProvider({ models: [{ id: "m", contextWindow: 1e6 }], tokenSize: { min: 1e4, max: 1e4 } });
  const models = createModels();
  models.setProvider(provider.provider);
  const running = Promise.withResolvers();
  const endless = durable.defineTask({
    name: "bench.endless",
    version: 1,
    initial: () => ({ phase: "wait" }),
    phases: { wait: (_, runtime) => new Promise(() => running.resolve(runtime)) },
    abort: async () => {},
  });
  const registry = durable.createRegistry();
  registry.install(durable.defineExtension({ name: "bench", tasks: [endless] }));
  const storage = await openNodeSqliteStorage(join(folder, "session.db"));
  const settings = { compaction: { enabled: false } };
  const harness = await durable.Harness.open(storage, { models, registry, settings }, background);
  const model = { provider: provider.getModel().provider, modelId: "m" };
  const root = await harness.root(background, { agent: { model } });
  let runtime;
  if (live) {
    await root.commit((tx) => tx.createTask(endless, null, { ownership: { kind: "conversation" } }), background);
    harness.resume();
    runtime = await running.promise;
  }
  const context = async () => (await (runtime?.context(root.id, background) ?? root.context(background))).messages;
  return {
    shape: ({ message }) => ({ ...ENTRIES[message.role], model: [message] }),
    append: (entry) => root.commit((tx) => tx.appendEntry(root.id, entry), background),
    context,
    request: async () => JSON.stringify({ messages: await context() }),
    async compact(summary) {
      provider.setResponses([fauxAssistantMessage(summary)]);
      const { outcome } = (await harness.waitForTask(await root.compact(undefined, background), background)).state;
      if (!outcome.result?.submissionId) throw new Error(`Pi Durable did not compact: ${JSON.stringify(outcome)}`);
      await (await harness.submission(outcome.result.submissionId, background)).wait(background);
    },
    page: async () => (await root.entries({}, 50, undefined, background)).items,
    // Closing would wait for the endless task.
    close: () => (live ? undefined : harness.close(background)),
  };
}
