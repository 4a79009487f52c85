import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../format.js";

/** A ref, and the size in pixels of the element that gets it. */
export function useSize<E extends Element>() {
  const ref = useRef<E>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setSize(entry.contentRect));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}

/** The outcome of `ask`, which runs again when `inputs` change. The last outcome stays until the next is there. */
export function useAnswer<T>(
  ask: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
): { value?: T; error?: string } {
  const [outcome, setOutcome] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    const stale = new AbortController();
    ask(stale.signal).then(
      (value) => stale.signal.aborted || setOutcome({ value }),
      (error) => stale.signal.aborted || setOutcome({ error: messageOf(error) }),
    );
    return () => stale.abort();
  }, inputs);
  return outcome;
}
