import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { addWriter, failSummarizer, isBreaking, killTool } from "../state/faults.js";
import { decide, endpoint, goal, incident, pause, play, standing, startOver, stepOnce } from "../state/play.js";
import { recorded } from "../state/view.js";
import { EndpointDialog } from "./endpoint.js";

export function AgentPanel() {
  const [isChoosing, setChoosing] = useState(false);
  const now = standing.value;
  const said = recorded.value?.lines.findLast(({ kind, text }) => kind === "assistant" && text)?.text;
  const isBusy = !now || isBreaking.value;
  const isPlaying = goal.value !== "pause";
  const canGoOn = !isBusy && now.state !== "finished" && now.state !== "needs-approval";
  const controls = useRef<HTMLDivElement>(null);
  const answer: typeof decide = (verdict, callId) => {
    // The button that has the focus is about to go.
    controls.current?.querySelector("button")?.focus({ preventScroll: true });
    return decide(verdict, callId);
  };
  return (
    <section class="card panel" aria-label="The agent">
      <h2>
        The agent <span class="badge">{endpoint.value?.model ?? "scripted"}</span>{" "}
        <span class="badge">simulated tools</span>
      </h2>
      <p class="caption">
        {endpoint.value ? "Your model answers." : "No model runs here."}{" "}
        <Action class="link" disabled={isBusy} onClick={() => setChoosing(true)}>
          {endpoint.value ? "Change endpoint" : "Use your own endpoint"}
        </Action>
      </p>
      <div class="row" ref={controls}>
        <Action class="primary grow" disabled={!canGoOn} onClick={() => (isPlaying ? pause() : play())}>
          <svg viewBox="0 0 12 12" aria-hidden="true">
            <path d={isPlaying ? "M2 1h3v10H2zM7 1h3v10H7z" : "M2 1l9 5-9 5z"} />
          </svg>
          {now?.state === "finished" ? "Finished" : isPlaying ? "Pause" : "Play"}
        </Action>
        <Action disabled={!canGoOn || isPlaying} onClick={stepOnce}>
          Step
        </Action>
        <Action disabled={isBreaking.value} onClick={startOver}>
          Start over
        </Action>
      </div>
      <p class="caption ticker" aria-live="polite">
        {said && `“${said}”`}
      </p>
      {now?.state === "needs-approval" && (
        <div class="notice approval" role="alert">
          <h3>May it run {now.call.name}?</h3>
          <code>{Object.values(now.call.input ?? {}).join(" ")}</code>
          <div class="row">
            <Action class="primary grow" disabled={isBusy} onClick={() => answer("approve", now.call.id)}>
              Approve
            </Action>
            <Action class="grow" disabled={isBusy} onClick={() => answer("deny", now.call.id)}>
              Deny
            </Action>
          </div>
        </div>
      )}
      <h2>Break it</h2>
      <div class="faults">
        <Action disabled={isBusy} onClick={failSummarizer}>
          Fail the summariser
        </Action>
        <Action disabled={isBusy} onClick={killTool}>
          Kill a running tool
        </Action>
        <Action disabled={isBusy} onClick={addWriter}>
          Add a second writer
        </Action>
        <button onClick={() => location.reload()}>Reload the page</button>
      </div>
      <div class={`notice incident ${incident.value ? "" : "idle"}`} role="status" aria-label="What Turnlog did">
        {incident.value ? (
          <>
            <h3>{incident.value.title}</h3>
            {incident.value.facts.map((fact) => (
              <p key={fact}>{fact}</p>
            ))}
          </>
        ) : (
          <p>Each of these really happens to the session. What Turnlog does about it shows here.</p>
        )}
      </div>
      {isChoosing && <EndpointDialog onClose={() => setChoosing(false)} />}
    </section>
  );
}

interface ActionProps {
  class?: string;
  disabled: boolean;
  onClick(): void;
  children: ComponentChildren;
}

/** A button that keeps the keyboard's focus while it is disabled, which a native one does not. */
function Action({ disabled, onClick, ...rest }: ActionProps) {
  return <button {...rest} aria-disabled={disabled} onClick={disabled ? undefined : onClick} />;
}
