// Drives the agent's worker.
import { signal } from "@preact/signals";
import type { Endpoint } from "../agent/endpoint.js";
import type { Standing } from "../agent/harness.js";
import { count, number } from "../format.js";
import { sleep } from "../sleep.js";
import { DATABASE, DEMO } from "../storage.js";
import type { Agent } from "../workers/agent.js";
import { remembered } from "./remembered.js";
import { chosenStep, failure, isDemo, refresh, report, show } from "./view.js";
import { askViewer, type Running, startWorker } from "./workers.js";

const PACE_MS = 550;

/** What was done to the session, and what Turnlog did about it. */
export interface Incident {
  title: string;
  facts: string[];
}

export const standing = signal<Standing | null>(null);
/** Up to where the agent is to go on by itself. */
export const goal = remembered<"pause" | "turn-end" | "script-end">("goal", "pause");
export const endpoint = signal<Endpoint | undefined>(undefined);
export const incident = signal<Incident | null>(null);

let running: Running<Agent>;
let queue: Promise<unknown> = Promise.resolve();
let isLooping = false;
let pauses = 0;
const otherTabs = new BroadcastChannel(DATABASE);

export const agent = () => running.calls;

/** Kills the worker and starts another. True if that found no session, and began one. */
export async function restartAgent(): Promise<boolean> {
  running?.kill();
  running = await startWorker<Agent>("agent");
  await agent().useEndpoint(endpoint.value);
  return agent().open();
}

/** Runs `work` while nothing else uses the agent, and shows the outcome. */
export function act(work: () => Promise<unknown>): Promise<unknown> {
  const attempt = async () => {
    try {
      await work();
      await showChanges();
    } catch (error) {
      goal.value = "pause";
      // What was written before the failure is still to be shown, but the first error is the one that explains.
      await showChanges().catch(() => {});
      report(error);
    }
    otherTabs.postMessage("changed");
  };
  // A log cannot tell another tab's running tool from a crashed one. Pages on plain HTTP have no locks.
  const alone = () => navigator.locks?.request(DATABASE, attempt) ?? attempt();
  return (queue = queue.then(alone).catch(report));
}

async function showChanges(): Promise<void> {
  const [now] = await Promise.all([agent().standing(), isDemo.value && refresh()]);
  standing.value = now;
}

export async function begin(): Promise<void> {
  if (!isDemo.value) void refresh();
  await act(async () => {
    if (await restartAgent()) return;
    const { entries, turnOpen, tokens } = await agent().stats();
    const cut = (await agent().pending()).filter(({ state }) => state === "interrupted");
    const facts = [
      `Turnlog opened ${count(entries, "entry", "entries")} from IndexedDB${turnOpen ? ", in mid-turn" : ""}.`,
      `The context stands at ${number(tokens ?? 0)} tokens, as it was left.`,
      ...cut.map(({ name }) => `The call of ${name} was cut off. The next step deals with it.`),
    ];
    incident.value = { title: "Resumed after a reload", facts };
  });
  otherTabs.onmessage = ({ data }) => (data === "deleted" ? location.reload() : void showChanges().catch(report));
  void loop();
}

async function loop(): Promise<void> {
  if (isLooping) return;
  isLooping = true;
  while (goal.value !== "pause") {
    await act(() => agent().step());
    const state = standing.value?.state;
    const goesOn = state === "working" || (state === "between-turns" && goal.value === "script-end" && !endpoint.value);
    if (goesOn) await sleep(PACE_MS);
    else goal.value = "pause";
  }
  isLooping = false;
}

export function play(until: typeof goal.value = "script-end"): void {
  chosenStep.value = failure.value = null;
  goal.value = until;
  void loop();
}

export function pause(): void {
  pauses++;
  goal.value = "pause";
  // The script answers at once, but a model may take minutes.
  if (endpoint.value) void agent().abort();
}

export function stepOnce(): void {
  chosenStep.value = failure.value = null;
  void act(() => agent().step());
}

export async function say(text: string): Promise<void> {
  const pausesBefore = pauses;
  await act(() => agent().say(text));
  // The message waits for the step under way, and the visitor may pause in the meantime.
  if (pauses === pausesBefore) play(goal.value === "script-end" ? goal.value : "turn-end");
}

export async function decide(verdict: "approve" | "deny", callId: string): Promise<void> {
  standing.value = { state: "working" };
  await act(() => agent()[verdict](callId));
  play();
}

export function chooseEndpoint(next: Endpoint | undefined): void {
  pause();
  endpoint.value = next;
  void act(() => agent().useEndpoint(next));
}

export function startOver(): void {
  pause();
  void act(async () => {
    incident.value = standing.value = null;
    endpoint.value = undefined;
    // A reading that is under way would report the session as gone.
    await refresh();
    await askViewer((viewer) => viewer.remove(DEMO.workspace));
    await restartAgent();
    otherTabs.postMessage("deleted");
    await show(DEMO);
  });
}
