// A row is the cells of one line: what was measured, Turnlog's figure, the other's, their ratio and its target.
export const CLOCKS = { wall: "wall", cpu: "CPU" };
export const clock = process.env.CLOCK || "wall";
if (!CLOCKS[clock]) throw new Error("CLOCK is wall or cpu.");
const otherClock = clock === "wall" ? "cpu" : "wall";

const rounded = (number, digits = 3) => Number(number.toPrecision(digits)).toLocaleString("en");
export const duration = (ms) => (ms < 1 ? `${rounded(ms * 1000)} µs` : `${rounded(ms)} ms`);
export const verdict = (holds) => (holds ? "yes" : "**no**");

/**
 * Compares two samples. The target is to be `faster` times as fast, or to take at most `within` times as long, or
 * there is none. `waits` marks work that waits for the disk, which only wall time can judge.
 */
export function timeRow(measure, ours, against, theirs, { faster, within, waits } = {}) {
  const ratio = (by) => (faster ? theirs[by] / ours[by] : ours[by] / theirs[by]);
  const shown = (by) => `${ratio(by).toFixed(2)}× as ${faster ? "fast" : "long"}`;
  const by = waits ? "wall" : clock;
  const target = faster ? [`${faster}× as fast`, verdict(ratio(by) >= faster)] : [];
  if (within) target.push(`within ${within}×`, verdict(ratio(by) <= within));
  const ratios = [shown(by), waits ? "" : shown(otherClock)];
  return [measure, duration(ours[by]), `${against}, ${duration(theirs[by])}`, ...ratios, ...target];
}

export function sizeRow(measure, ours, theirs, limit, show) {
  const against = Object.entries(theirs).map(([name, size]) => `${name}, ${show(size)}`);
  return [measure, show(ours), against.join("; "), "", "", `at most ${show(limit)}`, verdict(ours <= limit)];
}

const COLUMNS = [
  "Measure",
  "Turnlog",
  "Against",
  `Ratio, ${CLOCKS[clock]} time`,
  `By ${CLOCKS[otherClock]} time`,
  "Target",
  "Holds",
];

export const line = (cells) => `| ${COLUMNS.map((_, index) => cells[index] ?? "").join(" | ")} |`;
export const heading = `${line(COLUMNS)}\n|${"---|".repeat(COLUMNS.length)}`;
