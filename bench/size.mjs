// How well Turnlog predicts the provider's count of the next request, on recorded sessions. See docs/size.md.
import { needsShared } from "../tests/support/environment.mjs";
import { accuracy, recordedSteps } from "../tests/support/usage.mjs";

const percent = (share) => (share === undefined ? "" : `${(share * 100).toFixed(1)}%`);

function row(steps) {
  const { grown, median, p95, tooLow, tooHigh } = accuracy(steps);
  const growth = { "grew by 500+": grown, "median error": percent(median), "95th": percent(p95) };
  return { steps: steps.length, ...growth, "5% too low": tooLow, "5% too high": tooHigh };
}

const { skip } = needsShared();
if (skip) {
  console.log(`skipped: ${skip}`);
} else {
  const steps = await recordedSteps();
  const files = [...new Set(steps.map(({ file }) => file))];
  const harnesses = [...new Set(files.map((file) => file.split("/")[0]))];
  const of = (prefix) => steps.filter(({ file }) => file.startsWith(prefix));
  console.log("No constant is fitted to a session, and each is replayed alone, so every file is left out of the fit.");
  console.table(Object.fromEntries([...files, ...harnesses, ""].map((prefix) => [prefix || "all", row(of(prefix))])));

  const others = files.map((left) => accuracy(steps.filter(({ file }) => file !== left)));
  const range = (shares) => `${percent(Math.min(...shares))} to ${percent(Math.max(...shares))}`;
  console.log(`Without any one file, the median error is ${range(others.map(({ median }) => median))},`);
  console.log(`and ${range(others.map((rest) => rest.tooLow / rest.steps))} of requests are sized over 5% too low.`);
}
