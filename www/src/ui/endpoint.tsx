import type { TargetedSubmitEvent } from "preact";
import { chooseEndpoint, endpoint } from "../state/play.js";
import { Dialog } from "./dialog.js";

export function EndpointDialog({ onClose }: { onClose(): void }) {
  const now = endpoint.value;
  function submit(event: TargetedSubmitEvent<HTMLFormElement>) {
    const fields = new FormData(event.currentTarget, event.submitter);
    const field = (name: string) => String(fields.get(name)).trim();
    const given = { url: field("url"), model: field("model"), key: field("key"), window: Number(field("window")) };
    chooseEndpoint(fields.has("script") ? undefined : given);
  }
  return (
    <Dialog title="Your own endpoint" onClose={onClose}>
      <form class="fields" method="dialog" onSubmit={submit}>
        <p class="caption">
          Any server that speaks OpenAI's Chat Completions and allows requests from this page (CORS). It is sent this
          demo conversation, never a file that you opened. The key is not stored.
        </p>
        <label>
          Base URL
          <input
            name="url"
            type="url"
            pattern="https?://.+"
            required
            autofocus
            placeholder="http://localhost:11434/v1"
            defaultValue={now?.url}
          />
        </label>
        <label>
          Model
          <input name="model" required pattern=".*\S.*" defaultValue={now?.model} />
        </label>
        <label>
          Window, in tokens
          <input
            name="window"
            type="number"
            min={2000}
            max={10_000_000}
            required
            defaultValue={String(now?.window ?? 8000)}
          />
        </label>
        <label>
          API key, if it needs one
          <input name="key" type="password" autocomplete="off" defaultValue={now?.key} />
        </label>
        <div class="row">
          <button class="primary">Use this endpoint</button>
          {now && (
            <button name="script" formNoValidate>
              Back to the script
            </button>
          )}
        </div>
      </form>
    </Dialog>
  );
}
