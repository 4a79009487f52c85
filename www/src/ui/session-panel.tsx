import { count, number } from "../format.js";
import { removeFile } from "../state/files.js";
import { address, lacksCounts, recorded, show, tab } from "../state/view.js";
import { DEMO } from "../storage.js";

/** Stands in the agent's place while a file or a sub-agent is shown. */
export function SessionPanel() {
  const isFile = address.value.workspace !== DEMO.workspace;
  const { checked, target, head } = recorded.value ?? {};
  const facts = [
    ["Format", checked?.format],
    ["Model", !lacksCounts.value && target?.model],
    ["Entries", head && number(head)],
    ["Tool calls", checked && number(checked.counts.toolCalls ?? 0)],
  ].filter(([, value]) => value);
  const damaged = checked?.damaged ? `${count(checked.damaged, "place is", "places are")} damaged.` : undefined;
  return (
    <section class="card panel" aria-label="This session">
      <h2>{isFile ? "Your transcript" : "A sub-agent's own session"}</h2>
      <dl class="facts">
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {checked && (
        <div class={`notice ${checked.ok ? "" : "approval"}`}>
          <p>
            {checked.ok
              ? "Nothing is damaged, and its provider would take it."
              : (damaged ?? "Its provider may refuse it unrepaired.")}{" "}
            <a href="#inspector" onClick={() => (tab.value = "Check")}>
              See the check
            </a>
          </p>
        </div>
      )}
      {isFile && (
        <p class="caption">
          Drag the window to see how Turnlog would have fitted it. To go on elsewhere,{" "}
          <a href="#inspector" onClick={() => (tab.value = "Request")}>
            download it as a request
          </a>{" "}
          in any dialect.
        </p>
      )}
      <div class="row last">
        <button class="grow" onClick={() => show(DEMO)}>
          Back to the demo
        </button>
        {isFile && <button onClick={removeFile}>Forget it</button>}
      </div>
    </section>
  );
}
