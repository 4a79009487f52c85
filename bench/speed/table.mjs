// A row is the cells of one line: what was measured, Turnlog's figure, the other's, and their ratio by each clock.
export const CLOCKS = { wall: "wall", cpu: "CPU" };
export const clock = process.env.CLOCK || "wall";
if (!CLOCKS[clock]) throw new Error("CLOCK is wall or cpu.");
const otherClock = clock === "wall" ? "cpu" : "wall";

const rounded = (number, digits = 3) => Number(number.toPrecision(digits)).toLocaleString("en");
export const count = (number) => number.toLocaleString("en");
export const duration = (ms) => (ms < 1 ? `${rounded(ms * 1000)} µs` : `${rounded(ms)} ms`);

/**
 * Compares two samples. `waits` marks work that waits for the disk or the network, which only wall time can judge.
 * `growth` marks Turnlog against itself, where the ratio always reads "as long".
 */
export function timeRow(measure, ours, against, theirs, { waits, growth } = {}) {
  const ratio = (by) =>
    growth || ours[by] >= theirs[by]
      ? `${(ours[by] / theirs[by]).toFixed(2)}× as long`
      : `${(theirs[by] / ours[by]).toFixed(2)}× as fast`;
  const by = waits ? "wall" : clock;
  const ratios = [clock, otherClock].map((each) => (waits && each === "cpu" ? "" : ratio(each)));
  return [measure, duration(ours[by]), `${against}, ${duration(theirs[by])}`, ...ratios];
}

export function sizeRow(measure, ours, theirs, show) {
  const against = Object.entries(theirs).map(([name, size]) => `${name}, ${show(size)}`);
  return [measure, show(ours), against.join("; ")];
}

const COLUMNS = ["Measure", "Turnlog", "Against", `Ratio, ${CLOCKS[clock]} time`, `By ${CLOCKS[otherClock]} time`];

export const line = (cells) => `| ${COLUMNS.map((_, index) => cells[index] ?? "").join(" | ")} |`;
export const heading = `${line(COLUMNS)}\n|${"---|".repeat(COLUMNS.length)}`;
