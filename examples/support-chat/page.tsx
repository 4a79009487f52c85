import { useChat } from "@ai-sdk/react";
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import type { UIVersions } from "turnlog/ai-sdk";
import type { Message, View } from "./server.js";

const THREAD = "support";
const textOf = ({ parts }: Message) => parts.map((part) => (part.type === "text" ? part.text : "")).join("");

async function call(method: string, path = "") {
  const response = await fetch(`/api/chat/${THREAD}${path}`, { method });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function Chat() {
  const [view, setView] = useState<View>();
  const [failure, setFailure] = useState<string>();
  const [draft, setDraft] = useState<{ text: string; messageId?: string }>({ text: "" });
  const [isBusy, setBusy] = useState(true);
  const { messages, setMessages, sendMessage, regenerate, resumeStream } = useChat<Message>({
    id: THREAD,
    onError: ({ message }) => setFailure(message),
  });

  async function load() {
    const loaded: View = await (await call("GET")).json();
    setView(loaded);
    setMessages(loaded.messages);
  }

  /** After each action the page shows what the log has, with its versions and its cost. */
  function act(action: () => Promise<unknown>) {
    setFailure(undefined);
    setBusy(true);
    action()
      .finally(load)
      .catch(({ message }) => setFailure(message))
      .finally(() => setBusy(false));
  }

  useEffect(() => act(() => load().then(() => resumeStream())), []);
  useEffect(() => void scrollTo(0, document.body.scrollHeight), [messages.length]);

  function submit() {
    act(() => sendMessage(draft));
    setDraft({ text: "" });
  }

  return (
    <>
      <header>
        <h1>Heron Bikes support</h1>
        <output aria-label="Cost">
          {view && `${view.total.input + view.total.output} tokens · $${(view.total.cost ?? 0).toFixed(4)}`}
        </output>
      </header>
      <main aria-busy={isBusy}>
        {messages.length === 0 && <p className="hint">Ask about shipping, returns or your warranty.</p>}
        {messages.map((message, at) => (
          <article key={message.id} className={message.role}>
            <p>{textOf(message)}</p>
            <fieldset disabled={isBusy}>
              <Versions
                of={view?.versions?.[message.id]}
                onPick={(seq) => act(() => call("POST", `/versions/${seq}`))}
              />
              {message.role === "user" ? (
                <button onClick={() => setDraft({ text: textOf(message), messageId: message.id })}>Edit</button>
              ) : (
                <button onClick={() => act(() => regenerate({ messageId: messages[at - 1]?.id }))}>Regenerate</button>
              )}
              <span>{message.metadata?.model}</span>
            </fieldset>
          </article>
        ))}
        {!isBusy && messages.at(-1)?.role === "user" && <button onClick={() => act(regenerate)}>Try again</button>}
        {failure && <p role="alert">{failure}</p>}
      </main>
      <form action={submit}>
        <input
          aria-label="Your message"
          placeholder="Your message"
          required
          value={draft.text}
          onChange={({ target }) => setDraft({ ...draft, text: target.value })}
        />
        <button disabled={isBusy}>{draft.messageId ? "Save" : "Send"}</button>
      </form>
    </>
  );
}

function Versions({ of, onPick }: { of: UIVersions | undefined; onPick: (seq: number) => void }) {
  if (!of) return null;
  const arrow = (label: string, sign: string, seq: number | undefined) => (
    <button aria-label={label} disabled={!seq} onClick={() => seq && onPick(seq)}>
      {sign}
    </button>
  );
  return (
    <span>
      {arrow("Previous version", "‹", of.seqs[of.index - 1])}
      {of.index + 1} of {of.seqs.length}
      {arrow("Next version", "›", of.seqs[of.index + 1])}
    </span>
  );
}

createRoot(document.getElementById("chat")!).render(<Chat />);
