import { useEffect, useState } from "preact/hooks";
import type { EntryText } from "turnlog/slim";
import { messageOf, number } from "../format.js";
import { chooseStep, openEntry } from "../state/view.js";
import { askViewer } from "../state/workers.js";
import type { Shown } from "../workers/viewer.js";
import { Dialog } from "./dialog.js";

/** One entry in full, whatever has become of it in the request. */
export function EntryDialog({ seq, view }: { seq: number; view: Shown }) {
  const [stretches, setStretches] = useState<EntryText[]>([]);
  const [error, setError] = useState<string>();
  const read = (offset: number) =>
    askViewer((viewer) => viewer.read(view.id, seq, offset)).then(
      (stretch) => setStretches([...stretches, stretch]),
      (thrown) => setError(messageOf(thrown)),
    );
  useEffect(() => void read(0), []);
  const { role, next, length = 0 } = stretches.at(-1) ?? {};
  const step = view.steps.findIndex(({ at }) => at >= seq);
  return (
    <Dialog title={`Entry ${seq}${role ? `: ${role}` : ""}`} onClose={() => (openEntry.value = null)}>
      <pre tabIndex={0}>{error ?? stretches.map(({ text }) => text)}</pre>
      <form class="row" method="dialog">
        <button onClick={() => chooseStep(step < 0 ? Infinity : step)}>Go to this point in time</button>
        {next && (
          <button type="button" onClick={() => read(next)}>
            Read on ({number(length - next)} more characters)
          </button>
        )}
      </form>
    </Dialog>
  );
}
