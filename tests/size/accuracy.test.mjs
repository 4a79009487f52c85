import assert from "node:assert/strict";
import { test } from "node:test";
import { needsShared } from "../support/environment.mjs";
import { accuracy, recordedSteps } from "../support/usage.mjs";

test("the size of the next request is predicted closely, whichever recording is left out", needsShared(), async () => {
  const all = await recordedSteps();
  for (const left of new Set(all.map(({ file }) => file))) {
    const { steps, grown, median, tooLow } = accuracy(all.filter(({ file }) => file !== left));
    assert.ok(grown > 100, `only ${grown} steps grew, without ${left}`);
    assert.ok(median <= 0.12, `the median error is ${median} without ${left}`);
    assert.ok(tooLow <= steps / 100, `${tooLow} of ${steps} requests were sized too low without ${left}`);
  }
});
