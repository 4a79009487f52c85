// Ways to break the session. Each is real, and each report is read from what Turnlog returned.
import { signal } from "@preact/signals";
import { proxy } from "comlink";
import { ERRANDS } from "../agent/script.js";
import { count, number } from "../format.js";
import { sleep } from "../sleep.js";
import { DEMO } from "../storage.js";
import type { Agent } from "../workers/agent.js";
import { act, agent, endpoint, type Incident, incident, pause, restartAgent } from "./play.js";
import { failure, refresh, resetSliders, tab } from "./view.js";
import { askViewer, startWorker } from "./workers.js";

const KILL_AFTER_MS = 900;
const NOTES = 6;
const NOTE_PAUSE_MS = 20;

export const isBreaking = signal(false);

function fault(title: string, cause: () => Promise<Incident>): () => Promise<void> {
  return async () => {
    pause();
    resetSliders();
    failure.value = null;
    isBreaking.value = true;
    incident.value = { title, facts: [] };
    await act(async () => {
      // The script plays these, so that they cost the visitor's endpoint nothing.
      await agent().useEndpoint(undefined);
      try {
        incident.value = await cause();
      } catch (error) {
        incident.value = null;
        throw error;
      } finally {
        await agent().useEndpoint(endpoint.value);
      }
    });
    isBreaking.value = false;
  };
}

async function runTests(): Promise<void> {
  await agent().say(ERRANDS.test.user);
  await agent().step();
  await agent().step();
}

export const failSummarizer = fault("Asking a broken summariser…", async () => {
  let outcome = await agent().compactWithSummarizerDown();
  // Just after a compaction there is nothing to compact.
  for (let errands = 0; outcome.status === "skipped" && errands < 3; errands++) {
    await runTests();
    outcome = await agent().compactWithSummarizerDown();
  }
  if (!("payload" in outcome)) throw new Error(`Nothing was compacted (${outcome.reason}).`);
  tab.value = "Summary";
  const facts = [
    `It answered a compaction with “${outcome.error}”.`,
    `Turnlog wrote a ${outcome.source} digest of entries ${outcome.from} to ${outcome.to} instead.`,
    `The request went from ${number(outcome.tokensBefore)} tokens to ${number(outcome.tokensAfter)} all the same.`,
  ];
  return { title: "The summariser failed", facts };
});

export const killTool = fault("Deploying, and about to be killed…", async () => {
  await agent().say(ERRANDS.deploy.user);
  await new Promise<void>((started, reject) => {
    void agent().onDeploy(proxy(started));
    agent()
      .step()
      .then(() => reject(new Error("The agent did not deploy.")), reject);
  });
  await Promise.all([refresh(), sleep(KILL_AFTER_MS)]);
  await restartAgent();
  await agent().useEndpoint(undefined);
  const calls = await agent().pending();
  const { results } = await agent().runTools(calls.map(({ id }) => id));
  await agent().step();
  const facts = [
    ...calls.map(({ name, state }) => `Its worker was terminated. A new one found the call of ${name} ${state}.`),
    ...results.map(
      ({ seq }) => `It may have taken effect, so Turnlog did not run it again. Entry ${seq} tells the model so.`,
    ),
  ];
  return { title: "A tool was killed in mid-run", facts };
});

export const addWriter = fault("Two writers are racing…", async () => {
  const second = await startWorker<Agent>("agent");
  try {
    await second.calls.open();
    const [before, earlierConflicts] = [await agent().stats(), await agent().conflicts()];
    const writeNotes = async () => {
      for (let note = 1; note <= NOTES; note++) {
        await second.calls.note(`Second writer: build step ${note} of ${NOTES} is green.`);
        await sleep(NOTE_PAUSE_MS);
      }
    };
    await Promise.all([runTests(), writeNotes()]);
    const conflicts = (await agent().conflicts()) - earlierConflicts + (await second.calls.conflicts());
    const { entries } = await agent().stats();
    const { damaged } = await askViewer((viewer) => viewer.check(DEMO));
    const facts = [
      `Another worker added ${NOTES} notes while the agent ran its tests.`,
      `${count(conflicts, "append")} lost the race, caught up and tried again.`,
      `The log grew by ${entries - before.entries} entries, and check finds ${damaged || "none"} damaged.`,
    ];
    return { title: "A second writer joined in", facts };
  } finally {
    second.kill();
  }
});
