// Which session is shown, where the sliders stand, and the request that follows from them.
import { batch, computed, effect, type Signal, signal } from "@preact/signals";
import { proxy } from "comlink";
import type { Address, Coverage, AnyDialect, Listing } from "turnlog/slim";
import { messageOf } from "../format.js";
import { USUAL_MODELS } from "../models.js";
import { DEMO } from "../storage.js";
import type { Target } from "../viewer/outline.js";
import type { Shown, ShownRequest } from "../workers/viewer.js";
import { latest } from "./latest.js";
import { remembered } from "./remembered.js";
import { askViewer } from "./workers.js";

export type Fate = "kept" | "masked" | "summarised" | "left-out" | "later";

const FATES: Record<Coverage["state"], Fate> = {
  shown: "kept",
  masked: "masked",
  clipped: "masked",
  summarized: "summarised",
  "left-out": "left-out",
};

export const address = remembered<Address>("address", DEMO);
export const isDemo = computed(
  () => address.value.workspace === DEMO.workspace && address.value.thread === DEMO.thread,
);
export const sessions = signal<Listing["sessions"]>([]);
/** What went wrong, for the banner. */
export const failure = signal<string | null>(null);
export const report = (error: unknown) => void (failure.value = messageOf(error));

// What the visitor has chosen. Null means as recorded, and for the step, the newest.
export const chosenWindow = signal<number | null>(null);
export const chosenStep = signal<number | null>(null);
export const chosenTarget = signal<Pick<Target, "dialect" | "model"> | null>(null);
export const tab = signal<"Request" | "Summary" | "Tokens" | "Check">("Request");
/** The entry that is open in full. */
export const openEntry = signal<number | null>(null);

export const recorded = signal<Shown | null>(null);
/** The share of the session that has been read, until `recorded` is there. */
export const opening = signal(0);
const replayed = signal<Shown | null>(null);
/** The sizes that a slow replay has reached. */
export const replaying = signal<number[] | null>(null);
export const request = signal<ShownRequest | null>(null);
export const isPreparing = signal(false);
/** Why there is no request or no replay: the window is too small, say. */
export const refusal = signal<string | null>(null);
export const replayRefusal = signal<string | null>(null);

/** A list of messages has no token counts, so only a replay gives its chart. */
export const lacksCounts = computed(() => {
  const steps = recorded.value?.steps ?? [];
  return steps.filter(({ tokens }) => tokens === null).length * 2 >= Math.max(steps.length, 1);
});
export const shown = computed(() => replayed.value ?? recorded.value);
export const isReplayed = computed(() => replayed.value !== null);
export const windowTokens = computed(() => chosenWindow.value ?? recorded.value?.target.window ?? 0);
export const lastStep = computed(() => (shown.value?.steps.length ?? 0) - 1);
export const stepIndex = computed(() => Math.min(chosenStep.value ?? Infinity, lastStep.value));
export const step = computed(() => shown.value?.steps[stepIndex.value]);
export const target = computed<Target | undefined>(() => {
  const window = chosenWindow.value && { window: chosenWindow.value };
  return shown.value ? { ...shown.value.target, ...step.value?.target, ...chosenTarget.value, ...window } : undefined;
});
/** What the request does with each of the shown lines. */
export const fates = computed<Fate[]>(() => {
  const { at = 0, report } = request.value ?? {};
  let run = 0;
  return (shown.value?.lines ?? []).map(({ seq }) => {
    while ((report?.coverage[run]?.to ?? Infinity) < seq) run++;
    const state = report?.coverage[run]?.state;
    return state && seq <= at ? FATES[state] : "later";
  });
});

export function chooseStep(index: number): void {
  chosenStep.value = index >= lastStep.value ? null : Math.max(index, 0);
}

export function chooseDialect(dialect: AnyDialect): void {
  const own = step.value?.target?.dialect ?? shown.value?.target.dialect;
  chosenTarget.value = dialect === own ? null : { dialect, model: USUAL_MODELS[dialect] };
}

export function resetSliders(): void {
  batch(() => (chosenWindow.value = chosenStep.value = null));
}

export function show(next: Address): Promise<void> {
  batch(() => {
    address.value = next;
    opening.value = 0;
    for (const view of [recorded, replayed]) replace(view, null);
    request.value = chosenTarget.value = openEntry.value = failure.value = refusal.value = null;
    resetSliders();
  });
  return refresh();
}

function replace(view: Signal<Shown | null>, next: Shown | null): void {
  const old = view.peek();
  view.value = next;
  if (old) release(old);
}

const release = ({ id }: Shown) => void askViewer((viewer) => viewer.release(id));

/** Reads the shown session again. */
export const refresh = latest(async () => {
  const asked = address.value;
  const onProgress = proxy((share: number) => void (opening.value = asked === address.value ? share : 0));
  try {
    sessions.value = await askViewer((viewer) => viewer.list());
    const opened = await askViewer((viewer) => viewer.open(asked, onProgress));
    if (asked === address.value) replace(recorded, opened);
    else release(opened);
  } catch (error) {
    if (asked !== address.value) return;
    // Another tab may have forgotten the file.
    const isListed = sessions.value.some(
      (it) => it.address.workspace === asked.workspace && it.address.thread === asked.thread,
    );
    if (isListed || isDemo.value) report(error);
    else void show(DEMO);
  }
});

const replayWindow = computed(() => (chosenWindow.value || lacksCounts.value ? windowTokens.value : null));

const replay = latest(async () => {
  const [source, window] = [recorded.value, replayWindow.value];
  if (!source || !window) return;
  const isWanted = () =>
    source.address.workspace === address.value.workspace &&
    replayWindow.value !== null &&
    source.address.thread === address.value.thread;
  const onProgress = proxy((sizes: number[]) => void (replaying.value = isWanted() ? sizes : null));
  try {
    const result = await askViewer((viewer) => viewer.replay(source.id, window, onProgress));
    if (result && isWanted()) replace(replayed, result);
    else if (result) release(result);
    replayRefusal.value = null;
  } catch (error) {
    if (!isWanted()) return;
    replace(replayed, null);
    replayRefusal.value = messageOf(error);
  } finally {
    replaying.value = null;
  }
});

const prepare = latest(async () => {
  const [view, at, wanted] = [shown.value, step.value?.at, target.value];
  if (!view || !wanted) return;
  if (!at) return void (refusal.value = "This session has no message for a model.");
  isPreparing.value = true;
  const outcome = await askViewer((viewer) => viewer.request(view.id, at, wanted)).catch(messageOf);
  isPreparing.value = false;
  if (view !== shown.value) return;
  batch(() => {
    request.value = typeof outcome === "string" ? null : outcome;
    refusal.value = typeof outcome === "string" ? outcome : null;
  });
});

effect(() => {
  void askViewer((viewer) => viewer.abandonReplay()).catch(report);
  if (recorded.value && replayWindow.value) return void replay();
  replace(replayed, null);
  replaying.value = replayRefusal.value = null;
});

effect(() => void (target.value && prepare()));
