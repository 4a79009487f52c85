import type { TargetedKeyboardEvent } from "preact";
import { recorded, tab } from "../state/view.js";
import { Check } from "./check.js";
import { Request } from "./request.js";
import { Summary } from "./summary.js";
import { Tokens } from "./tokens.js";

const PANELS = { Request, Summary, Tokens, Check };
const NAMES = Object.keys(PANELS) as (keyof typeof PANELS)[];

export function Inspector() {
  const Panel = PANELS[tab.value];
  function onKeyDown({ key, currentTarget }: TargetedKeyboardEvent<HTMLElement>) {
    const move = { ArrowRight: 1, ArrowLeft: NAMES.length - 1 }[key];
    if (!move) return;
    const next = currentTarget.children[(NAMES.indexOf(tab.value) + move) % NAMES.length] as HTMLElement;
    next.focus();
    next.click();
  }
  return (
    <section id="inspector" class="card pane" aria-label="Inspector">
      <div class="pane-head" role="tablist" onKeyDown={onKeyDown}>
        {NAMES.map((name) => (
          <button
            key={name}
            role="tab"
            aria-selected={name === tab.value}
            tabIndex={name === tab.value ? 0 : -1}
            onClick={() => (tab.value = name)}
          >
            {name}
          </button>
        ))}
      </div>
      <div role="tabpanel" aria-label={tab.value}>
        {recorded.value && <Panel view={recorded.value} />}
      </div>
    </section>
  );
}
