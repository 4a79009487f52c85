//! What a tool call did, and how it went, told from the user's hints or from the names that harnesses commonly use.

use super::options::ToolHints;
use super::text;
use crate::json::{Json, floor_boundary};
use crate::model::message::{Call, ToolResult};

const TARGET_BYTES: usize = 240;
/// Long commands often differ only far from their start.
const COMMAND_BYTES: usize = 600;
const PATH_FIELDS: &[&str] =
    &["file_path", "path", "filePath", "filename", "file", "absolute_path", "notebook_path", "target_file", "paths"];
const CHANGING_VERBS: &[&str] =
    &["write", "edit", "create", "replace", "patch", "delete", "remove", "insert", "append", "save", "update", "move"];
const READING_VERBS: &[&str] = &["read", "view", "open", "cat"];
const PRINTING_PROGRAMS: &[&str] = &["cat ", "sed -n ", "head ", "tail ", "nl "];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Action {
    /// One line: the command, or the tool and its target.
    pub label: String,
    /// Where a command goes before it runs.
    pub folder: Option<String>,
    pub reads: Vec<String>,
    pub changes: Vec<String>,
    /// The open items of a to-do list that the call wrote.
    pub todos: Option<Vec<String>>,
    pub is_command: bool,
}

impl Action {
    pub fn of(call: &Call, hints: &ToolHints) -> Self {
        let field = |name: &Option<String>| name.as_ref().map_or(Json::NULL, |name| call.input.get(name));
        let hint = hints.get(&call.name);
        let mut action = match hint.filter(|it| [&it.reads, &it.changes, &it.runs, &it.todos] != [&None; 4]) {
            Some(hint) => Self {
                reads: paths(&field(&hint.reads)),
                changes: paths(&field(&hint.changes)),
                todos: open_todos(&field(&hint.todos)),
                ..command(&field(&hint.runs)).map(|command| Self::running(&command)).unwrap_or_default()
            },
            None => Self::guess(call),
        };
        if !action.is_command {
            let files = [action.changes.as_slice(), &action.reads].concat();
            let target = if files.is_empty() { arguments(&call.input) } else { files.join(", ") };
            action.label = text::line(&format!("{} {target}", call.name), TARGET_BYTES);
        }
        action
    }

    fn guess(call: &Call) -> Self {
        let [todos, plan, long, short] = call.input.fields(["todos", "plan", "command", "cmd"]);
        let command = command(&long).or_else(|| command(&short));
        let name = call.name.to_ascii_lowercase();
        if name.contains("patch") || command.as_ref().is_some_and(|command| command.starts_with("apply_patch")) {
            let changes = patched_files(call.input.raw());
            if !changes.is_empty() {
                return Self { changes, ..Self::default() };
            }
        }
        let files = call.input.entries().find(|(key, _)| PATH_FIELDS.contains(&key.as_ref()));
        let files = files.map(|(_, value)| paths(&value)).unwrap_or_default();
        // An editor tool takes its verb as a one-word `command`.
        let verb = command.as_ref().filter(|command| !command.contains(' ')).unwrap_or(&name);
        let says = |verbs: &[&str]| !files.is_empty() && verbs.iter().any(|known| verb.contains(known));
        match &command {
            _ if says(CHANGING_VERBS) => Self { changes: files, ..Self::default() },
            _ if says(READING_VERBS) => Self { reads: files, ..Self::default() },
            Some(command) => {
                let folder = call.input.first_of(&["workdir", "cwd", "directory", "dir_path"]);
                let action = Self::running(command);
                Self { folder: action.folder.or_else(|| paths(&folder).pop()), ..action }
            }
            None => Self { todos: open_todos(&todos).or_else(|| open_todos(&plan)), ..Self::default() },
        }
    }

    fn running(command: &str) -> Self {
        let (folder, command) = split_folder(command);
        let folder = folder.map(|folder| text::line(folder, TARGET_BYTES));
        let label = text::line(command, COMMAND_BYTES);
        let prints = PRINTING_PROGRAMS.iter().any(|program| label.starts_with(program));
        let first = label.split(['|', ';', '&']).next().filter(|first| prints && !first.contains(['>', '<']));
        let words = first.unwrap_or_default().split(' ').map(|word| word.trim_matches(['\'', '"']));
        let reads: Vec<_> =
            words.filter(|word| word.contains('.') && !word.starts_with('-')).map(str::to_owned).collect();
        Self { label, folder, reads, is_command: true, ..Self::default() }
    }

    /// The label with the folder, so that the same command in two folders is two lines.
    pub fn line(&self) -> String {
        self.folder.as_ref().map_or_else(|| self.label.clone(), |folder| format!("cd {folder} && {}", self.label))
    }
}

/// The folder of `cd folder && command`, and the command.
pub fn split_folder(line: &str) -> (Option<&str>, &str) {
    let split = line.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    split.map_or((None, line), |(folder, command)| (Some(folder), command))
}

/// Whether two lines are of the same action. A shell may stay in its folder, so a command with none matches any.
pub fn is_same(one: &str, other: &str) -> bool {
    if !one.ends_with(other) && !other.ends_with(one) {
        return false;
    }
    let ((one_folder, one), (other_folder, other)) = (split_folder(one), split_folder(other));
    one == other && (one_folder == other_folder || one_folder.is_none() || other_folder.is_none())
}

/// Whether an action's label shows that it only looked around, which matters less than what was built or run.
pub fn only_looks(label: &str) -> bool {
    const LOOKING: &[&str] = &[
        "ls",
        "pwd",
        "cat",
        "sed -n",
        "head",
        "tail",
        "nl",
        "wc",
        "rg",
        "grep",
        "glob",
        "find",
        "echo",
        "git status",
        "git diff",
        "git log",
        "git show",
        "go doc",
        "write_stdin",
    ];
    let (_, label) = split_folder(label);
    LOOKING.iter().any(|start| {
        let split = label.split_at_checked(start.len());
        split.is_some_and(|(own, rest)| own.eq_ignore_ascii_case(start) && (rest.is_empty() || rest.starts_with(' ')))
    })
}

fn strings(value: &Json) -> Vec<String> {
    value.as_string().map_or_else(|| value.items().filter_map(|item| item.as_string()).collect(), |one| vec![one])
}

fn paths(value: &Json) -> Vec<String> {
    let values = if value.as_f64().is_some() { vec![value.raw().to_owned()] } else { strings(value) };
    values.iter().map(|path| text::line(path, TARGET_BYTES)).filter(|path| !path.is_empty()).collect()
}

fn command(value: &Json) -> Option<String> {
    match strings(value).as_slice() {
        [] => None,
        [_shell, flag, script] if flag == "-c" || flag == "-lc" => Some(script.clone()),
        words => Some(words.join(" ")),
    }
}

/// The files that an `apply_patch` text names. `json` is still escaped, so a line ends at a backslash and an `n`.
fn patched_files(json: &str) -> Vec<String> {
    let headers = json.split("\\n*** ").skip(1).filter_map(|rest| rest.split("\\n").next()?.split_once(" File: "));
    headers.map(|(_, path)| text::line(path, TARGET_BYTES)).collect()
}

fn open_todos(list: &Json) -> Option<Vec<String>> {
    let open = list.items().filter_map(|todo| {
        let [status, done, completed] = todo.fields(["status", "done", "completed"]);

        if done.is_true() || completed.is_true() || status.is_any(&["completed", "done", "cancelled"]) {
            return None;
        }
        let words = todo.first_of(&["content", "step", "text", "title", "task", "description"]).or(todo);
        Some(text::line(&words.as_str()?, TARGET_BYTES) + if status.is("in_progress") { " (in progress)" } else { "" })
    });
    list.is_array().then(|| open.collect())
}

fn arguments(input: &Json) -> String {
    if !input.is_object() {
        return input.text().into_owned();
    }
    let pairs = input.entries().take(12).map(|(key, value)| format!("{key}={}", text::line(&value.plain(), 80)));
    pairs.collect::<Vec<_>>().join(" ")
}

/// A result's text without the envelope that shell tools put around it, and whether it tells of a failure.
pub struct ToolOutput {
    pub failed: bool,
    pub text: String,
}

impl ToolOutput {
    pub fn of(result: &ToolResult, is_error: bool) -> Self {
        let whole = result.text();
        let head = floor_boundary(&whole, 600);
        let (envelope, output) = match head.find("\nOutput:\n") {
            Some(at) => (&head[..at], whole[at + "\nOutput:\n".len()..].to_owned()),
            None if whole.starts_with("{\"output\":\"") => {
                (text::tail(&whole, 100), Json::trusted(whole.clone()).get("output").text().into_owned())
            }
            None => (floor_boundary(head, 16), whole.clone()),
        };
        let exits_badly = ["exited with code ", "Exit code: ", "Exit code ", "\"exit_code\":"].iter().any(|label| {
            envelope.split_once(label).is_some_and(|(_, code)| code.starts_with(|first| matches!(first, '1'..='9')))
        });
        let says_error = ["Error:", "error:", "ERROR:", "{\"error\":\"", "{\"error\":{", "Traceback (most recent"];
        let failed = is_error || result.is_error || exits_badly || says_error.iter().any(|it| whole.starts_with(it));
        Self { failed, text: output }
    }

    /// The output from the line that most likely names the fault.
    pub fn cause(&self) -> &str {
        const SIGNS: &[&str] = &["error", "Error", "ERROR", "FAIL", "panic", "Exception", "fatal", "failed"];
        let first_sign = SIGNS.iter().filter_map(|sign| self.text.find(sign)).min().unwrap_or(0);
        let start = self.text[..first_sign].rfind('\n').map_or(0, |at| at + 1);
        floor_boundary(&self.text[start..], 400)
    }
}
