import { number } from "../format.js";
import { type Fate, fates, shown } from "../state/view.js";
import type { Shown } from "../workers/viewer.js";
import { useSize } from "./hooks.js";

const CELL_PIXELS_MIN = 3;
const HEIGHT = 16;

export const FATE_NAMES: Record<Fate, string> = {
  kept: "kept",
  masked: "masked",
  summarised: "summarised",
  "left-out": "not sent",
  later: "",
};

/** Each line lies under the first request that could hold it. Narrow neighbours in the same state are joined. */
function cellsOf({ lines, steps }: Shown, fateOf: Fate[], width: number) {
  const cells: { from: number; to: number; fate: Fate }[] = [];
  const band = width / steps.length;
  const canPart = width / lines.length >= CELL_PIXELS_MIN;
  let next = 0;
  steps.forEach(({ at }, step) => {
    const own: Fate[] = [];
    for (; (lines[next]?.seq ?? Infinity) <= at; next++) {
      if (lines[next]?.kind !== "mask") own.push(fateOf[next] ?? "later");
    }
    own.forEach((fate, place) => {
      const [from, to] = [band * (step + place / own.length), band * (step + (place + 1) / own.length)];
      const last = cells.at(-1);
      if (last && !canPart && (last.fate === fate || to - last.from < 1)) last.to = to;
      else cells.push({ from, to, fate });
    });
  });
  return cells.map((cell) => ({ ...cell, width: Math.max(cell.to - cell.from - (canPart ? 1 : 0), 1) }));
}

export function Strip() {
  const [container, { width }] = useSize<HTMLDivElement>();
  const [view, all] = [shown.value, fates.value];
  const total = (fate: Fate) => all.filter((it, line) => it === fate && view?.lines[line]?.kind !== "mask").length;
  return (
    <div class="strip" ref={container}>
      <svg width={width} height={HEIGHT} aria-hidden="true">
        {view &&
          cellsOf(view, all, width).map((cell) => (
            <rect key={cell.from} class={cell.fate} x={cell.from} width={cell.width} height={HEIGHT} />
          ))}
      </svg>
      <ul class="legend" aria-label="Entries in this request">
        <li class="caption">Each entry, in this request:</li>
        {(["kept", "masked", "summarised", "left-out"] as const).map(
          (fate) =>
            (fate !== "left-out" || total(fate) > 0) && (
              <li key={fate}>
                <i class={`key ${fate}`} /> <b>{number(total(fate))}</b> {FATE_NAMES[fate]}
              </li>
            ),
        )}
      </ul>
    </div>
  );
}
