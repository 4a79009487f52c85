//! The command line's grammar and help.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::endpoints::SummaryOptions;
use super::global::Global;
use super::{chat, compact, copy, import, list, prepare, prune, redact, remove, run, search, show, usage};
use crate::serve;

/// Lets a prompt begin with a hyphen if it has a space, as "- fix this" does. Allowing every hyphen would turn a
/// mistyped flag into a prompt.
pub fn parse() -> Cli {
    let words: Vec<OsString> = std::env::args_os().collect();
    let is_text = |word: &OsString| {
        let name = word.to_str().and_then(|word| word.strip_prefix('-')?.split('=').next());
        name.is_some_and(|name| name.contains(char::is_whitespace))
    };
    // With such text out of the way, clap names the word that is wrong.
    let strict = Cli::parse_from(words.iter().map(|word| if is_text(word) { "text".into() } else { word.clone() }));
    if !words.iter().any(is_text) {
        return strict;
    }
    let allow = |arg: Arg| match arg.get_id().as_str() {
        "prompt" | "text" | "thread_or_text" => arg.allow_hyphen_values(true),
        _ => arg,
    };
    let lenient = Cli::command().mut_subcommands(|command| command.mut_args(allow));
    Cli::from_arg_matches(&lenient.get_matches_from(words)).unwrap_or_else(|error| error.exit())
}

/// Keeps an agent's conversations, and hands back the next request: valid, within the window, in any dialect.
#[derive(Parser)]
#[command(name = "turnlog", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

const EXAMPLES: &str = "\
Examples:
  turnlog import session.jsonl --thread work
  turnlog prepare work --say 'Carry on.' --dialect openai-chat --model gpt-5 > request.json
  turnlog search work ECONNRESET
  turnlog check session.jsonl
  turnlog usage --cache session.jsonl
  turnlog proxy --upstream https://api.anthropic.com
  turnlog serve

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 no such session, 4 check found a problem, 130 cancelled.";

#[derive(Subcommand)]
pub enum Command {
    /// Import transcripts of other harnesses, message lists or exports
    ///
    /// The format is detected: Claude Code, Cline, Codex, Gemini CLI, opencode, pi, a list of messages or a request
    /// body in any dialect, or Turnlog's own export. A second run adds only what is new. The sub-agent files beside a
    /// Claude Code session become its children.
    #[command(after_help = "Examples:
  turnlog import ~/.claude/projects/my-project/*.jsonl
  turnlog export old | turnlog import - --thread new")]
    Import(import::Options),
    /// Print the next request's body, compacted if it must be
    ///
    /// --dialect, --model, --window and --max-output are recorded as the session's settings. With --say, --dialect
    /// and --model, a thread that does not exist is created. With --json the body comes with its path, headers, size
    /// and report.
    #[command(after_help = "Examples:
  turnlog prepare work --say 'Now run the tests.'
  turnlog prepare work --dialect gemini --model gemini-2.5-pro --window 32000 --dry-run")]
    Prepare(prepare::Options),
    /// Print the whole log as self-contained JSONL, which import reads back
    #[command(after_help = "Example:\n  turnlog export work | gzip > work.jsonl.gz")]
    Export { thread: String },
    /// List sessions, newest first
    #[command(
        visible_alias = "list",
        after_help = "Examples:
  turnlog ls --tenant acme --limit 20
  turnlog ls --roots --older-than 30d --meta '{\"user\":\"ada\"}'"
    )]
    Ls(list::Options),
    /// List the tenants that have sessions
    #[command(after_help = "Example:\n  turnlog tenants --store sqlite:sessions.db")]
    Tenants,
    /// Print a session's transcript, compacted parts included
    #[command(after_help = "Examples:\n  turnlog show work | less\n  turnlog show work --limit 20 --before 500")]
    Show(show::Options),
    /// Search a session's whole log, or all of the tenant's sessions
    #[command(after_help = "Examples:
  turnlog search work 'connection refused'
  turnlog search work --ranked 'which port did we choose?'
  turnlog search --tenant acme 'which port did we choose?'")]
    Search(search::Options),
    /// Build the search index of the tenant's sessions afresh, on SQLite or Postgres
    #[command(after_help = "Example:\n  turnlog reindex --tenant acme")]
    Reindex,
    /// Print a session's settings and sizes
    #[command(after_help = "Example:\n  turnlog stats work --json | jq .tokens")]
    Stats { thread: String },
    /// Print the tokens that were billed and their cost, and what missed the provider's cache
    ///
    /// It takes one session, a transcript of another harness with its sub-agents, or else all of the tenant's
    /// sessions. Costs are estimates in US dollars, from list prices.
    #[command(after_help = "Examples:
  turnlog usage --since 30d --tenant acme
  turnlog usage work --cache
  turnlog usage --cache ~/.claude/projects/my-project/SESSION.jsonl")]
    Usage(usage::Options),
    /// List what a session has learnt from its provider's refusals
    #[command(after_help = "Example:\n  turnlog remedies work")]
    Remedies { thread: String },
    /// Undo what a session has learnt from refusals, and list what was undone
    #[command(after_help = "Examples:\n  turnlog unlearn work\n  turnlog unlearn work 42")]
    Unlearn {
        thread: String,
        /// The one remedy to undo, as `remedies` numbers it [default: all]
        seq: Option<u64>,
    },
    /// Compact a session now; nothing is deleted
    #[command(after_help = "Examples:
  turnlog compact work
  turnlog compact work --summary-url http://127.0.0.1:8080/v1 --summary-model qwen3 --summary-window 32000")]
    Compact(compact::Options),
    /// Say what is damaged, what each provider would refuse, and what Turnlog would do about it
    #[command(after_help = "Examples:\n  turnlog check session.jsonl\n  turnlog check work")]
    Check {
        /// A file, which is not stored ("-" is standard input), or else a thread
        #[arg(value_name = "FILE|THREAD")]
        subject: PathBuf,
    },
    /// Erase a text or an entry's content from a session, for good
    ///
    /// The text comes from a file or standard input, so that it is in no shell's history and no list of processes. It
    /// goes from messages, rewound entries, summaries, titles and the store's own files, however it is escaped.
    #[command(after_help = "Examples:
  turnlog redact work --text-file leaked-key.txt
  turnlog redact --all --tenant acme --text-file - < card.txt
  turnlog redact work --entry 42")]
    Redact(redact::Options),
    /// Delete sessions, with their snapshots and media
    #[command(
        visible_alias = "delete",
        after_help = "Examples:
  turnlog rm work scratch
  turnlog rm -r imported
  turnlog rm --all --tenant acme --dry-run"
    )]
    Rm(remove::Options),
    /// Delete a tenant's sessions whose last message is old
    ///
    /// It names them before it removes them. A parent stays while one of its descendants does.
    #[command(after_help = "Examples:
  turnlog prune --older-than 90d --dry-run
  turnlog prune --older-than 2026-01-01 --tenant acme")]
    Prune(prune::Options),
    /// Copy the store into another while it is in use, and verify the copy
    ///
    /// It takes all tenants, unless --tenant names one. A second run adds what is new, and replaces the sessions that
    /// were redacted since. Sessions that only the target has stay, and are named.
    #[command(after_help = "Examples:
  turnlog copy --to file:backup
  turnlog copy --store sqlite:sessions.db --to postgres://turnlog@db/turnlog")]
    Copy(copy::Options),
    /// Serve the session API over HTTP, its description at /openapi.json, and the demo page at /
    #[command(after_help = "Examples:
  turnlog serve
  turnlog serve --listen 0.0.0.0:8787 --tokens tokens.txt --allow-host turnlog.example.com \\
    --store postgres://turnlog@db/turnlog")]
    Serve {
        #[command(flatten)]
        options: serve::Options,
        #[command(flatten)]
        summarizer: SummaryOptions,
    },
    /// Stand between a harness and its provider: record each conversation, repair it, and keep it within the window
    ///
    /// Set the harness's base URL to the address that this prints. Its key passes through, and is never stored. A
    /// request that needs no change goes upstream in its own bytes.
    #[command(after_help = "Examples:
  turnlog proxy --upstream https://api.anthropic.com
  turnlog proxy --upstream http://127.0.0.1:8080 --window 32000
  turnlog proxy --upstream https://openrouter.ai/api --observe")]
    Proxy(serve::proxy::Options),
    /// Talk to a model, in a thread that never outgrows its window
    ///
    /// Each line of standard input is a message, and /help lists the commands. The model also writes the summaries,
    /// unless --summary-url or --digest is given.
    #[command(after_help = "Examples:
  turnlog chat notes --url http://127.0.0.1:8080/v1 --model qwen3 --window 32000
  echo 'Name a prime.' | turnlog chat --ephemeral --url https://api.openai.com/v1 --model gpt-5")]
    Chat(chat::Options),
    /// Run an agent's CLI headless, record it in a thread, and resume its session the next time
    ///
    /// The answer goes to standard output, and progress to standard error. Only sessions that this machine started
    /// are resumed. Otherwise the agent starts afresh, and is told the thread so far.
    #[command(after_help = "Examples:
  turnlog run work 'Why does the build fail?' --agent claude --read-only
  turnlog run work 'Fix it.' --agent claude --writable -- --permission-mode acceptEdits
  git diff | turnlog run review - --agent codex")]
    Run(run::Options),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  turnlog completions fish > ~/.config/fish/completions/turnlog.fish")]
    Completions { shell: clap_complete::Shell },
}
