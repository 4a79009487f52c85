import type { ComponentChildren } from "preact";
import { count, number, percent } from "../format.js";
import * as view from "../state/view.js";
import type { Step } from "../viewer/outline.js";
import { Chart } from "./chart.js";
import { Strip } from "./strip.js";

const WINDOWS = [2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64, 96, 128, 200, 272, 400, 1000].map((k) => k * 1000);

/** What each request would have held had nothing ever been masked or summarised. */
function uncompacted(steps: Step[]): number[] {
  let [saved, last] = [0, 0];
  // A response that failed has no count, so the drop may show only some steps after its cause.
  let before: number | undefined;
  return steps.map(({ tokens, mark, tokensBefore }) => {
    before ??= tokensBefore ?? (mark && last);
    if (tokens === null) return last + saved;
    saved += Math.max((before ?? 0) - tokens, 0);
    [before, last] = [undefined, tokens];
    return tokens + saved;
  });
}

export function Timeline({ picker }: { picker: ComponentChildren }) {
  const [shown, partial, index] = [view.shown.value, view.replaying.value, view.stepIndex.value];
  const steps = shown?.steps ?? [];
  const drawn = partial ? steps.map(({ at }, step) => ({ at, tokens: partial[step] ?? null })) : steps;
  const [window, tokens] = [view.windowTokens.value, view.request.value?.tokens];
  const totals = uncompacted(steps);
  const at = view.step.value?.at ?? 0;
  const marks = (kind: Step["mark"]) => shown?.lines.filter((line) => line.kind === kind && line.seq <= at).length ?? 0;
  return (
    <section class="card timeline" aria-label="Context size" aria-busy={!shown}>
      <div class="timeline-head">
        {picker}
        <p class="caption">{caption()}</p>
      </div>
      <dl class="figures">
        <div>
          <dt>{index === view.lastStep.value ? "Next request" : `Request ${number(index + 1)}`}</dt>
          <dd>
            {tokens ? number(tokens) : "–"} <small>tokens{tokens && `, ${percent(tokens, window)} full`}</small>
          </dd>
        </div>
        <div>
          <dt>
            <i class="key uncompacted" /> If nothing were cut
          </dt>
          <dd>
            {totals[index] ? number(totals[index]) : "–"} <small>tokens</small>
          </dd>
        </div>
        <div>
          <dt>
            <i class="key mask" /> Masks
          </dt>
          <dd>{number(marks("mask"))}</dd>
        </div>
        <div>
          <dt>
            <i class="key compaction" /> Compactions
          </dt>
          <dd>{number(marks("compaction"))}</dd>
        </div>
      </dl>
      {shown ? (
        <Chart steps={drawn} totals={partial ? [] : totals} window={window} cursor={index} onPick={view.chooseStep} />
      ) : (
        <Opening />
      )}
      <Strip />
      <Sliders />
    </section>
  );
}

function Opening() {
  const share = view.opening.value;
  return (
    <div class="chart empty">
      {!view.failure.value && <progress aria-label="Opening" {...(share > 0 && { value: share })} />}
    </div>
  );
}

function caption(): string {
  const [partial, recorded] = [view.replaying.value, view.recorded.value];
  if (!recorded) return view.failure.value ? "" : "Opening…";
  if (partial) return `Replaying in memory: ${percent(partial.length, recorded.steps.length)}`;
  if (view.replayRefusal.value) return "Shown as recorded: this window is too small for a replay.";
  const assumed = recorded.isWindowAssumed && !view.chosenWindow.value ? " The window is a guess." : "";
  if (view.isReplayed.value) return `Replayed in memory, with estimates and local digests.${assumed}`;
  return `${count(Math.max(recorded.steps.length - 1, 0), "request")}, as recorded.${assumed}`;
}

function Sliders() {
  const [own, window] = [view.recorded.value?.target.window, view.windowTokens.value];
  const [index, last] = [view.stepIndex.value, view.lastStep.value];
  const windows = [...new Set([...WINDOWS, own ?? window])].sort((a, b) => a - b);
  const time = index === last ? "now" : `step ${number(index + 1)} of ${number(last)}`;
  const chooseWindow = (tokens = window) => (view.chosenWindow.value = tokens === own ? null : tokens);
  return (
    <div class="sliders">
      <label>
        <span>
          Time <b>{time}</b>
        </span>
        <input
          type="range"
          aria-label="Time"
          aria-valuetext={time}
          max={Math.max(last, 0)}
          value={index}
          disabled={!own}
          onInput={(event) => view.chooseStep(event.currentTarget.valueAsNumber)}
        />
      </label>
      <label>
        <span>
          Window <b>{own && `${number(window)} tokens`}</b>
        </span>
        <input
          type="range"
          aria-label="Window"
          aria-valuetext={`${number(window)} tokens`}
          max={windows.length - 1}
          value={windows.indexOf(window)}
          disabled={!own}
          onInput={(event) => chooseWindow(windows[event.currentTarget.valueAsNumber])}
        />
      </label>
      <button disabled={!view.chosenWindow.value && view.chosenStep.value === null} onClick={view.resetSliders}>
        Reset
      </button>
    </div>
  );
}
