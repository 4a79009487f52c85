/** Runs `work` one at a time. However many calls come during a run, one more run follows it. */
export function latest(work: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> = Promise.resolve();
  let waiting: Promise<void> | undefined;
  const begin = () => {
    waiting = undefined;
    return (running = work());
  };
  return () => (waiting ??= running.then(begin, begin));
}
