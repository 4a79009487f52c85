// Which turns hold each answer. These labels, and the questions on the coding sessions, are model-labelled.

/** For each of MemoryBank's questions on a person, the places of the turns. */
export const MEMORY_BANK = {
  张曼婷: [[34], [40], [65], [10], [32], [52], [68, 70]],
  王峰: [[4], [30], [37], [94], [100], [50], [19]],
  李雪: [[6], [20, 22], [12], [28], [47], [43], [12]],
  孙悦: [[12], [8], [51], [38], [4], [31], [55]],
  周立: [[14], [26], [14], [9], [40], [52], [65]],
};

/** A question, and words of the message of the user's that answers it. */
export const SESSIONS = {
  "pi/before-compaction.jsonl": [
    ["What kind of tests does the user want for the agent session?", "only want e2e tests"],
    ["Should the old code be deleted while refactoring?", "keep the old code around"],
    ["What must the plan allow when a new session starts?", "pick up from where you left"],
    ["Should listeners survive unsubscribing?", "why does unsubscribe clear"],
    ["Where is the full history of this session stored?", "look up the detailed history"],
    ["Where should the collapse_changelog setting come from?", "can't we get that from the settings manager"],
    ["Who is responsible for tracking slash commands?", "why would we track the file slash commands"],
    ["Which folder do the theme and oauth files move to?", "no, that's horrible"],
    ["What error did the user get when running the CLI?", "node:fs:443 return"],
    ["What was the complaint about swapping the editor?", "code duplication wrt swapping"],
    ["What did the user propose for showing selectors?", "we have a showSelector()"],
    ["In which mode do we check for a new version?", "checkForNewVersion() function i think"],
    ["Which documents should describe the code's layout?", "add a code map to AGENTS.md"],
    ["Where are pending bash executions displayed?", "we want to put it in pendingMessageContainer"],
    ["What was the original request?", "i feel like this is one big mess"],
    ["Why did the user object to queueing and then appending?", "why would we queue and then append"],
  ],
  "codex/compacted-0.118.jsonl": [
    ["What command did the user want built?", 'a "git sync" command'],
    ["How much gets transferred when one commit is added?", "how much data is transfered"],
    ["Which server should the integration test use?", "uses go-git as server"],
    ["What comes after listing the refs?", "let's do ref listing"],
  ],
  "claude-code/compact-2.0.76.jsonl": [
    ["What should happen if opening the repository fails?", "we should bail out"],
    ["How should the failure be surfaced to users?", "this would not surface to the user"],
  ],
  "claude-code/compact-microcompact-2.1.14.jsonl": [
    ["How did the user close the earlier sessions?", "I closed them by running"],
    ["Where should the summary of the options be written?", "into a md file"],
    ["Could a deleted shadow branch come back?", "undeletes the old one"],
    ["Was the user able to replicate the problem?", "I couldn't replicate the 4 session"],
    ["How many commits had the same checkpoint?", "also 4 commits on entire/sessions"],
  ],
  "claude-code/interrupted-2.1.12.jsonl": [
    ["Which ticket are we working on?", "I'm working on linear ENT-98"],
    ["Should the notes be a comment or a document?", "not as a comment, but as a document"],
    ["How did the user manage to attach the task list?", "I was able to do it through the UI"],
  ],
};
