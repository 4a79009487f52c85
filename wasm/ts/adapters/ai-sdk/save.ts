// Stores what only the server's UI stream knows of a reply.
import { checkSession } from "../../command.js";
import type { Session } from "../../session.js";
import { type AnySession, type Change, transact } from "../commands.js";
import { amend, compare, laterState, omitsPartOf, refresh, said } from "./compare.js";
import { checkMessages, toChanges } from "./convert.js";
import { type Group, groupsBackwards, type UIMessageLike } from "./ui-messages.js";

const RECENT_MESSAGES = 16;

/** Messages that came before `hooks` had stored their first step, as happens when a client leaves or a call fails. */
const early = new WeakMap<AnySession, UIMessageLike>();

interface Hold {
  /** A step is under way. */
  isStepping: boolean;
  message?: UIMessageLike | undefined;
  release(): Promise<void>;
}

const holds = new WeakMap<AnySession, Hold>();

/**
 * Keeps a message that comes in mid-step until the live answer has ended. Saving it would change the reply's id between
 * a client's loading the chat and its resuming the reply, and that client would then have it twice.
 */
export function holdMessages(session: AnySession): Hold {
  const hold: Hold = {
    isStepping: true,
    async release() {
      if (holds.get(session) === hold) holds.delete(session);
      if (hold.message) await saveUIMessage(session, hold.message);
    },
  };
  holds.set(session, hold);
  return hold;
}

/**
 * Stores a reply as the UI stream built it, with its id, metadata and data parts. Call it from that stream's
 * `onFinish`. Without it they are stored when the client next sends its list.
 */
export async function saveUIMessage(session: Session<"ai-sdk">, message: UIMessageLike): Promise<void> {
  checkSession(session);
  checkMessages([message], { needsIds: false });
  const hold = holds.get(session);
  if (hold) hold.message = hold.isStepping ? message : undefined;
  if (hold?.isStepping) return;
  early.set(session, message);
  const { changes } = await transact(session, async () => {
    let count = 0;
    // Other requests may have added messages while this one streamed.
    for await (const group of groupsBackwards(session)) {
      const isFree = !group.saved?.id && group.message.role === "assistant";
      const isOwn =
        group.message.id === message.id || (isFree && (count === 0 || compare(group.message, message) === "same"));
      if (isOwn) return { changes: save(group, message) };
      if (++count === RECENT_MESSAGES) break;
    }
    // No step of this reply is in the log, and its question may have been edited since. So it is kept only if it is
    // empty, and only to be shown: the question is still unanswered.
    const isBare = message.parts.length > 0 && said(message).length === 0;
    return { changes: isBare ? await toChanges(message, {}, false) : [] };
  });
  if (changes.length > 0) early.delete(session);
}

/** Saves a message that came too early, if the step that has just been stored is its own. */
export async function saveEarlyMessage(session: AnySession): Promise<void> {
  const message = early.get(session);
  if (!message) return;
  early.delete(session);
  await transact(session, async () => {
    const { value: last } = await groupsBackwards(session).next();
    return {
      changes: last && !last.saved?.id && compare(last.message, message) !== "other" ? save(last, message) : [],
    };
  });
}

/** For the start of a new call, after which the earlier call's step will not come. */
export const forgetEarlyMessage = (session: AnySession) => void early.delete(session);

/** The stream's message may be cut short, or start from a client's old copy. The log wins wherever it has more. */
function save(group: Group, message: UIMessageLike): Change[] {
  if (omitsPartOf(group.message, message)) return refresh(group, message);
  return amend(group, { ...message, parts: message.parts.map((part) => laterState(group.message, part) ?? part) });
}
