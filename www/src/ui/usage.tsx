/** The body of example.ts, which the build puts here. */
declare const EXAMPLE: string;

export function Usage() {
  return (
    <section class="card usage" aria-labelledby="usage">
      <div>
        <h2 id="usage">In your own harness</h2>
        <p>
          You keep your loop, your model client and your tools. Turnlog appends everything to a log, in files, SQLite,
          Postgres, Cloudflare's storage or IndexedDB, and makes each request from it.
        </p>
        <p>
          When a request would not fit, it first <b class="mask">masks</b> old tool output. If that is not enough, it{" "}
          <b class="compaction">compacts</b> old turns into a summary. The log keeps all of it, and the model can search
          it.
        </p>
      </div>
      <pre tabIndex={0}>{EXAMPLE}</pre>
    </section>
  );
}
