import { count, number, percent } from "../format.js";
import { shown } from "../state/view.js";
import { askViewer } from "../state/workers.js";
import type { Shown } from "../workers/viewer.js";
import { useAnswer } from "./hooks.js";
import { EntryLink } from "./summary.js";

const SHARES_LISTED = 8;

export function Tokens({ view }: { view: Shown }) {
  const { value, error } = useAnswer(() => askViewer((viewer) => viewer.spending(view.id)), [view]);
  if (!value) return <p class="empty">{error ?? "Measuring…"}</p>;
  const { shares, largest, usage } = value;
  const sum = (list: typeof shares) => list.reduce((total, { tokens }) => total + tokens, 0);
  const rest = shares.slice(SHARES_LISTED);
  const listed = shares
    .slice(0, SHARES_LISTED)
    .concat(rest.length > 0 ? { name: count(rest.length, "other"), tokens: sum(rest) } : []);
  const most = Math.max(...listed.map(({ tokens }) => tokens));
  return (
    <div class="prose" tabIndex={0}>
      <h3>Where the tokens went</h3>
      <p class="caption">
        About {number(sum(shares))} tokens of text by Turnlog's estimate, without reasoning or images.
      </p>
      <table class="shares">
        <tbody>
          {listed.map(({ name, tokens }) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              <td aria-hidden="true">
                <i style={{ width: `${(100 * tokens) / most}%` }} />
              </td>
              <td>{number(tokens)}</td>
              <td>{percent(tokens, sum(shares))}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {usage.requests > 0 && (
        <>
          <h3>What the responses report</h3>
          <p>
            {count(usage.requests, "request")} read {number(usage.input)} tokens
            {usage.cached > 0 && `, ${percent(usage.cached, usage.input)} of them from the cache`}
            {usage.output > 0 && `, and wrote ${number(usage.output)}`}.
          </p>
        </>
      )}
      <h3>The largest pieces</h3>
      <ul class="lines">
        {largest.map(({ seq, name, tokens }, index) => (
          <li key={index}>
            {/* A replay numbers its entries anew. */}
            {view === shown.value && <EntryLink seq={seq} />}
            <span>
              {name}: {count(tokens, "token")}
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}
