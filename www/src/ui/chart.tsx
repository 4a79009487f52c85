import type { TargetedPointerEvent } from "preact";
import { number, shortNumber } from "../format.js";
import type { Step } from "../viewer/outline.js";
import { useSize } from "./hooks.js";

const BAR_PIXELS_MIN = 3;
/** The chart's top, as a multiple of the window. */
const HEADROOM = 1.22;
/** A window far above the conversation would flatten it. */
const EMPTY_RATIO_MAX = 5;

interface Props {
  steps: Step[];
  totals: number[];
  window: number;
  cursor: number;
  onPick(step: number): void;
}

/** Steps share a bar where there are more of them than the width has room for. */
function barsOf(steps: Step[], width: number) {
  const size = Math.ceil((steps.length * BAR_PIXELS_MIN) / width);
  return Array.from({ length: Math.ceil(steps.length / size) || 0 }, (_, bar) => {
    const group = steps.slice(bar * size, (bar + 1) * size);
    const mark = (["compaction", "mask"] as const).find((kind) => group.some((step) => step.mark === kind));
    const tokens = Math.max(...group.map((step) => step.tokens ?? 0));
    return { first: bar * size, end: bar * size + group.length, tokens, mark };
  });
}

function gridOf(top: number): number[] {
  const magnitude = 10 ** Math.floor(Math.log10(top / 4));
  const spacing = ([1, 2, 5].find((factor) => factor * magnitude >= top / 4) ?? 10) * magnitude;
  return Array.from({ length: Math.floor(top / spacing) }, (_, line) => (line + 1) * spacing);
}

export function Chart({ steps, totals, window, cursor, onPick }: Props) {
  const [container, { width, height }] = useSize<HTMLDivElement>();
  const bars = width > 0 ? barsOf(steps, width) : [];
  const peak = Math.max(1, ...bars.map(({ tokens }) => tokens));
  const isWindowFar = window > peak * EMPTY_RATIO_MAX;
  const top = HEADROOM * (isWindowFar ? peak * 1.2 : Math.max(window, peak));
  const x = (step: number) => (step / steps.length) * width;
  const y = (tokens: number) => height * (1 - tokens / top);
  const gap = Math.min(width / bars.length / 5, 4);
  const windowY = isWindowFar ? 20 : y(window);
  const grid = gridOf(top).filter((tokens) => y(tokens) > 14 && Math.abs(y(tokens) - windowY) > 12);
  const pick = ({ buttons, clientX, currentTarget }: TargetedPointerEvent<SVGSVGElement>) => {
    const share = (clientX - currentTarget.getBoundingClientRect().left) / width;
    if (buttons === 1) onPick(Math.floor(share * steps.length));
  };
  const label = `Tokens in each request. The largest has ${number(peak)}, and the window ${number(window)}.`;
  const trail = bars.flatMap(({ first, end }) =>
    totals[end - 1] ? `${x((first + end) / 2)},${y(totals[end - 1] ?? 0)}` : [],
  );
  return (
    <div class="chart" ref={container}>
      {bars.length > 0 && (
        <svg role="img" aria-label={label} width={width} height={height} onPointerDown={pick} onPointerMove={pick}>
          {grid.map((tokens) => (
            <line key={tokens} class="grid" x2={width} y1={y(tokens)} y2={y(tokens)} />
          ))}
          {bars.map(({ first, end, tokens, mark }) => {
            const when = first > cursor ? "later" : end > cursor ? "current" : "";
            const middle = x((first + end) / 2);
            return (
              <g key={first} class={`bar ${when} ${mark ?? ""}`}>
                <rect
                  x={x(first) + gap / 2}
                  y={y(tokens)}
                  width={Math.max(x(end - first) - gap, 0.5)}
                  height={height - y(tokens)}
                  rx={gap / 2}
                />
                {mark === "mask" && <circle cx={middle} cy={y(tokens) - 10} r={4} />}
                {mark === "compaction" && <path d={`M${middle} ${y(tokens) - 15}l5 5-5 5-5-5z`} />}
              </g>
            );
          })}
          <polyline class="uncompacted" points={trail.join(" ")} />
          {grid.map((tokens) => (
            <text key={tokens} x={2} y={y(tokens) - 4}>
              {shortNumber(tokens)}
            </text>
          ))}
          <g class="window">
            {!isWindowFar && <line x2={width} y1={windowY} y2={windowY} />}
            <text x={width} y={windowY - 6}>
              Window: {number(window)} tokens{isWindowFar && ", far above"}
            </text>
          </g>
        </svg>
      )}
    </div>
  );
}
