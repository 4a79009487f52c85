import assert from "node:assert/strict";

/** The ends among `events`, in the order of their starts and without `type` and `id`. Fails unless they all pair. */
export function spansOf(events) {
  const spans = new Map();
  for (const { type, id, ...fields } of events.filter(({ type }) => /^(request|tool)-/.test(type))) {
    const start = spans.get(id);
    if (type.endsWith("-start")) assert.equal(start, undefined, "an id is used twice");
    else assert.equal(start?.type, type.replace("-end", "-start"), "an end has no start");
    assert.deepEqual({ ...fields, ...start?.fields }, fields);
    spans.set(id, { type, fields });
  }
  return [...spans.values()].map(({ type, fields }) =>
    type.endsWith("-end") ? fields : assert.fail(`${type} has no end`),
  );
}
