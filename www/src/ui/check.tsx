import { askViewer } from "../state/workers.js";
import type { Shown } from "../workers/viewer.js";
import { useAnswer } from "./hooks.js";

export function Check({ view }: { view: Shown }) {
  const { value, error } = useAnswer(
    async () => view.checked ?? askViewer((viewer) => viewer.check(view.address)),
    [view],
  );
  if (!value) return <p class="empty">{error ?? "Checking…"}</p>;
  return (
    <div class="prose" tabIndex={0}>
      <h3>
        What <code>turnlog check</code> finds{" "}
        <span class={`badge ${value.ok ? "good" : "bad"}`}>{value.ok ? "sound" : "has faults"}</span>
      </h3>
      {value.text
        .trim()
        .split("\n\n")
        .map((paragraph, index) => (
          <div key={index} class="finding">
            {paragraph.split("\n").map((line, place) => (
              <p key={place} class={line.startsWith(" ") ? "detail" : ""}>
                {line.trim()}
              </p>
            ))}
          </div>
        ))}
    </div>
  );
}
