import { useState } from "preact/hooks";
import type { AnyDialect } from "turnlog/slim";
import { clip, count, number } from "../format.js";
import { USUAL_MODELS } from "../models.js";
import { chooseDialect, chosenTarget, refusal, request, target } from "../state/view.js";
import type { JsonLine } from "../viewer/json-lines.js";
import type { ShownRequest } from "../workers/viewer.js";
import { List } from "./list.js";

const FOLDED_CHARACTERS = 220;
/** Beyond this it is base64, which only the download needs. */
const UNFOLDED_CHARACTERS = 20_000;
const DIALECTS = Object.keys(USUAL_MODELS) as AnyDialect[];

export function Request() {
  const [wanted, made] = [target.value, request.value];
  if (!wanted) return null;
  const chooseModel = (model: string) =>
    (chosenTarget.value = { dialect: wanted.dialect, model: model.trim() || USUAL_MODELS[wanted.dialect] });
  return (
    <>
      <div class="toolbar choices" role="radiogroup" aria-label="Dialect">
        {DIALECTS.map((dialect) => (
          <label key={dialect}>
            <input
              type="radio"
              name="dialect"
              class="unseen"
              checked={dialect === wanted.dialect}
              onChange={() => chooseDialect(dialect)}
            />
            {dialect}
          </label>
        ))}
      </div>
      {made ? <Body request={made} /> : <p class="empty">{refusal.value}</p>}
      <div class="composer">
        <input
          key={wanted.model}
          aria-label="Model"
          defaultValue={wanted.model}
          onChange={(event) => chooseModel(event.currentTarget.value)}
        />
        <button disabled={!made} onClick={() => made && download(made)}>
          Download
        </button>
      </div>
    </>
  );
}

function download({ file, target }: ShownRequest) {
  const link = Object.assign(document.createElement("a"), { download: `request.${target.dialect}.json` });
  link.href = URL.createObjectURL(file);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function Body({ request: { path, file, lines, report } }: { request: ShownRequest }) {
  const [unfolded, setUnfolded] = useState<JsonLine>();
  // The tools come first and never change, so the view starts below them.
  const messages = lines.findIndex(({ depth, key }) => depth === 1 && /^"(messages|input|contents)"/.test(key));
  const repairs = [...new Set(report.repairs.map(({ message }) => message))];
  return (
    <>
      <div class="request-line caption">
        <code>{path ? `POST ${path}` : "Parameters for the AI SDK"}</code> {count(file.size, "byte")}
        {repairs.length > 0 && (
          <details>
            <summary>{count(report.repairs.length, "repair")} for this provider</summary>
            {repairs.map((message) => (
              <p key={message}>{message}</p>
            ))}
          </details>
        )}
      </div>
      <List
        label="Request body"
        class="json"
        items={lines}
        estimate={19}
        reveal={{ index: messages, align: "start" }}
        onOpen={(line) => setUnfolded(line === unfolded ? undefined : line)}
      >
        {(line) => {
          const isWhole = line === unfolded || line.value.length < 1.5 * FOLDED_CHARACTERS;
          const room = isWhole ? UNFOLDED_CHARACTERS : FOLDED_CHARACTERS;
          return (
            <div style={{ paddingLeft: `${Math.min(line.depth, 12) * 1.5}ch` }}>
              {line.key && <span class="name">{clip(line.key, room)} </span>}
              {clip(line.value, room)}
              {line.value.length > room && <span class="badge">{number(line.value.length - room)} more</span>}
            </div>
          );
        }}
      </List>
    </>
  );
}
