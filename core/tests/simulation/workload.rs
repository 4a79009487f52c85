//! What the processes ask for, and what their tools answer. Every text carries a unique mark.

use fastrand::Rng;
use serde_json::{Value, json};
use turnlog_core::protocol::{Callback, FailureKind, Reply};

use crate::media;
use crate::provider::Broken;
use crate::support::script::message;
use crate::support::{THREAD, fails, returns, with};
use crate::wire::{self, Content};

/// Each dialect, and the models that add rules of their own to it.
pub const TARGETS: &[(&str, &str)] = &[
    ("anthropic", "claude-sonnet-4-5"),
    ("openai-chat", "gpt-4o"),
    ("openai-chat", "mistral-large-latest"),
    ("openai-responses", "gpt-5"),
    ("gemini", "gemini-2.5-flash"),
    ("gemini", "gemini-3-flash-preview"),
    ("ai-sdk", "anthropic/claude-sonnet-4-5"),
    ("bedrock-converse", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
];
pub const OUTPUT_TOKENS: u64 = 200;

/// With their weights.
pub const COMMANDS: &[(&str, u32)] = &[
    ("append", 24),
    ("send", 20),
    ("runTools", 16),
    ("prepare", 8),
    ("appendResponse", 6),
    ("appendToolResult", 4),
    ("transcript", 4),
    ("pending", 3),
    ("approve", 3),
    ("inboxPost", 4),
    ("inboxDeliver", 4),
    ("rewind", 2),
    ("compact", 2),
    ("search", 2),
    ("admit", 1),
    ("deny", 1),
    ("recover", 1),
    ("aside", 1),
    ("inboxPending", 1),
    ("appendCustom", 1),
    ("entries", 1),
    ("read", 1),
    ("amend", 1),
    ("pin", 1),
    ("unpin", 1),
    ("fork", 1),
    ("endTurn", 1),
    ("setTitle", 1),
    ("stats", 1),
    ("usage", 2),
    ("totalUsage", 1),
    ("cacheReport", 1),
    ("list", 1),
    ("export", 1),
    ("close", 1),
];

/// Imports, and what the adapters use. Every fifth seed has them too.
pub const RARER_COMMANDS: &[&str] = &[
    "import",
    "import",
    "check",
    "configure",
    "transact",
    "find",
    "tail",
    "context",
    "prepareStep",
    "reconcile",
    "reconcile",
    "planChat",
    "editItems",
    "lastStep",
];
/// The first mark of the list that is imported.
pub const IMPORTED_MARK: usize = 100_000;

pub struct Workload {
    pub random: Rng,
    pub marks: usize,
    /// What most requests of this seed are for.
    home: (&'static str, &'static str),
    /// The dialect of the latest request of any process.
    pub dialect: String,
    pub has_media: bool,
    pub broken: Broken,
    /// Most answers are live, and every process follows.
    pub is_live: bool,
    has_rarer_commands: bool,
    pins_parts: bool,
    /// Every tool has a validator.
    pub validates: bool,
    switches: bool,
    has_one_offs: bool,
    /// On the cluster's clock, which ticks once for each command and each reply.
    idle_ms: Option<u64>,
    /// The summariser may get the last request plus one instruction.
    extends: bool,
    /// The list that is imported grows, as a transcript does between runs.
    imported: usize,
    /// The latest item that was added to a framework's list.
    item: Option<Value>,
    /// The latest calls that a model made.
    pub calls: Vec<String>,
    /// Appends and posts that a caller may send again, as after a time-out.
    repeatable: Vec<(&'static str, Value)>,
}

/// The numbers of the marks in `text`.
pub fn marks(text: &str) -> impl Iterator<Item = usize> {
    text.split("mark").skip(1).filter_map(|rest| rest.split_once('x')?.0.parse().ok())
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let home = TARGETS[random.usize(..TARGETS.len())];
        Self {
            has_media: random.u8(..3) == 0,
            random,
            home,
            dialect: home.0.into(),
            broken: Broken::default(),
            marks: 0,
            has_rarer_commands: seed.is_multiple_of(5),
            validates: seed % 4 == 1,
            has_one_offs: seed % 11 > 7,
            is_live: seed % 13 > 9 && seed % 2 == 1,
            pins_parts: seed.is_multiple_of(3),
            switches: seed % 4 == 3 || seed % 32 == 16,
            idle_ms: (seed % 7 < 2).then_some(10 + seed % 40),
            extends: seed.is_multiple_of(2),
            imported: 0,
            item: None,
            calls: vec!["none".into()],
            repeatable: Vec::new(),
        }
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// An image or a page may take most of the smaller window.
    pub fn window(&self) -> u64 {
        if self.has_media { 6000 } else { 2000 }
    }

    fn target(&mut self, percent_away: u32) -> Value {
        let (dialect, model) =
            if self.chance(percent_away) { TARGETS[self.random.usize(..TARGETS.len())] } else { self.home };
        json!({ "dialect": dialect, "model": model })
    }

    /// A marked text, and at times media, or a text that quotes the marker of some.
    fn content(&mut self) -> Vec<Content> {
        let mut content = vec![Content::Text(self.text())];
        while self.has_media && self.chance(35) {
            let file = &media::FILES[self.random.usize(..media::FILES.len())];
            content.push(if self.chance(25) { Content::Text(file.quoted()) } else { Content::File(file) });
        }
        content
    }

    fn user_message(&mut self) -> (Value, Value) {
        let dialect = self.target(30)["dialect"].take();
        (wire::user_message(dialect.as_str().unwrap(), &self.content()), dialect)
    }

    /// Parts of a message, or a passage. It may have neither.
    fn pin_choice(&mut self) -> Value {
        match self.random.u8(..4) {
            0 => json!({ "parts": [self.random.usize(..2)] }),
            1 => json!({ "text": " word".repeat(self.random.usize(1..4)) }),
            _ => json!({ "text": format!("mark{}x", self.marks.saturating_sub(self.random.usize(..4))) }),
        }
    }

    pub fn text(&mut self) -> String {
        self.marks += 1;
        let words = if self.chance(30) { 260 } else { 3 };
        format!("mark{}x{}", self.marks, " word".repeat(self.random.usize(..words)))
    }

    pub fn open_args(&mut self) -> Value {
        let tools = json!([{ "name": "read" }, { "name": "fetch", "repeatable": true }, { "name": "write", "needsApproval": true }]);
        let functions =
            json!({ "run": ["read", "fetch", "write"], "summarize": self.chance(50), "policy": self.chance(30) });
        let validated = if self.validates { functions["run"].clone() } else { json!([]) };
        let functions = with(functions, json!({ "validate": validated, "onTrace": true }));
        let settings =
            with(self.target(10), json!({ "window": self.window(), "maxOutput": OUTPUT_TOKENS, "tools": tools }));
        let summarizer = json!({ "extend": self.extends });
        let settings = with(settings, json!({ "compaction": { "idleMs": self.idle_ms, "summarizer": summarizer } }));
        json!({ "address": THREAD, "limits": {}, "settings": settings, "functions": functions })
    }

    /// Some seeds often rewind, and go back to what they have undone.
    pub fn change_of_version(&mut self, head: u64, undone: impl Fn() -> Vec<u64>) -> Option<(&'static str, Value)> {
        (self.switches && self.chance(30)).then_some(())?;
        let (name, seq) = (self.random.choice(["rewind", "transcript", "switchTo"])?, self.random.u64(..head + 2));
        let args = match name {
            "switchTo" => json!({ "seq": self.random.choice(undone()).unwrap_or(seq) }),
            _ => self.args(name, head),
        };
        Some((name, args))
    }

    pub fn command(&mut self, head: u64) -> (&'static str, Value) {
        if !self.repeatable.is_empty() && self.chance(5) {
            return self.repeatable[self.random.usize(..self.repeatable.len())].clone();
        }
        if self.is_live && self.chance(75) {
            return match self.random.u8(..20) {
                0 => ("publish", json!({})),
                1 => ("findAnswer", json!({})),
                2..5 => ("send", json!({ "live": true, "say": self.text() })),
                _ => ("follow", json!({})),
            };
        }
        // By the weights alone, few calls are shown, approved and then run.
        if self.validates && self.chance(30) {
            let name = ["pending", "approve", "runTools"][self.random.usize(..3)];
            return (name, self.args(name, head));
        }
        if self.has_rarer_commands && self.chance(25) {
            let name = RARER_COMMANDS[self.random.usize(..RARER_COMMANDS.len())];
            let args = self.args(name, head);
            self.repeatable.extend((name == "editItems").then(|| (name, args.clone())));
            return (name, args);
        }
        let mut ticket = self.random.u32(..COMMANDS.iter().map(|(_, weight)| weight).sum::<u32>());
        let is_drawn = |(_, weight): &&(&str, u32)| ticket.checked_sub(*weight).map(|rest| ticket = rest).is_none();
        let name = COMMANDS.iter().find(is_drawn).unwrap().0;
        let args = self.args(name, head);
        if name == "inboxPost" || args["id"].is_string() {
            self.repeatable.push((name, args.clone()));
        }
        (name, args)
    }

    fn args(&mut self, name: &str, head: u64) -> Value {
        let seq = head.saturating_sub(self.random.u64(..8)).max(1);
        let call = self.calls[self.random.usize(..self.calls.len())].clone();
        match name {
            "append" => {
                let (messages, dialect) = self.user_message();
                let id = self.chance(50).then(|| format!("id{}", self.marks));
                let audience = self.chance(10).then(|| self.random.choice(["user", "model"]));
                let drops = self.chance(10);
                let args = json!({ "messages": messages, "dialect": dialect, "id": id, "audience": audience, "dropTrailingDuplicate": drops });
                if self.pins_parts && audience.is_none() && self.chance(15) {
                    return with(args, json!({ "pinnedText": format!("mark{}x", self.marks) }));
                }
                args
            }
            "prepare" | "send" if self.has_one_offs && self.chance(60) => self.one_off(),
            "aside" if self.has_one_offs => with(json!({ "text": self.text() }), self.one_off()),
            "prepare" | "send" if self.chance(10) => self.target(70),
            "prepare" => json!({ "dryRun": self.chance(20) }),
            "appendResponse" => json!({ "response": self.whole_response() }),
            "appendToolResult" => json!({ "callId": call, "content": wire::tool_output(&self.content()) }),
            "runTools" => json!({ "calls": self.calls, "concurrency": self.random.u32(1..3) }),
            "admit" | "approve" | "deny" => json!({ "callId": call }),
            "recover" => json!({ "error": { "status": 400, "message": "prompt is too long" } }),
            "aside" => json!({ "text": self.text() }),
            "inboxPost" => json!({ "subagent": "helper", "text": self.text() }),
            "appendCustom" => json!({ "name": "note", "data": seq }),
            "transcript" => json!({ "limit": self.random.u32(1..20) }),
            "search" => json!({ "text": format!("mark{}x", self.random.usize(..=self.marks)) }),
            "read" => json!({ "seq": seq }),
            "amend" => json!({ "target": seq, "append": "!" }),
            "pin" | "unpin" if self.pins_parts && self.chance(80) => with(json!({ "target": seq }), self.pin_choice()),
            "pin" | "unpin" => json!({ "target": seq }),
            "rewind" => {
                self.broken.has_rewound = true;
                json!({ "to": seq })
            }
            "fork" => json!({ "address": "fork" }),
            "configure" => {
                let window = if self.chance(20) { 0 } else { self.window() };
                let functions = json!({ "summarize": self.chance(50), "policy": self.chance(30) });
                json!({ "settings": with(self.target(30), json!({ "window": window })), "functions": functions })
            }
            "setTitle" => json!({ "title": "a title" }),
            "import" => {
                self.imported += self.random.usize(1..4);
                let step = |at: usize| message(&format!("{}:mark{}x", ["U", "A"][at % 2], IMPORTED_MARK + at));
                let input: Value = (0..self.imported).map(step).collect();
                json!({ "address": "imported", "limits": {}, "dialect": "anthropic", "input": input, "count": self.imported })
            }
            "transact" => {
                let (message, dialect) = self.user_message();
                let change = json!({ "dialect": dialect, "message": message });
                json!({ "head": head, "rewindTo": self.chance(30).then_some(seq), "changes": [change] })
            }
            // The cluster puts a copy of the latest reply before these.
            "reconcile" => {
                let result = self.chance(30).then(|| message(&format!("R:{call}={}", self.text())));
                let said = wire::user_message("anthropic", &self.content());
                json!({ "dialect": "anthropic", "messages": result.into_iter().chain([said]).collect::<Value>() })
            }
            "planChat" => {
                let id = format!("id{}", self.marks.saturating_sub(self.random.usize(..6)));
                let list = json!([{ "id": id, "role": "user", "messages": [message("U:edited")] }]);
                json!({ "dialect": "ai-sdk", "list": list, "regenerate": self.chance(30), "messageId": id })
            }
            "editItems" => {
                let message = wire::user_message("openai-responses", &self.content());
                let item = json!({ "dialect": "openai-responses", "message": message });
                let expected: Value = self.item.replace(item.clone()).into_iter().filter(|_| self.chance(50)).collect();
                let operation = json!({ "id": format!("edit{}", self.marks), "digest": "" });
                json!({ "framework": "sim", "expected": expected, "changes": [item], "operation": operation })
            }
            "lastStep" => json!({ "dialect": "ai-sdk" }),
            "find" => json!({ "id": format!("id{}", self.random.usize(..=self.marks)) }),
            // The cluster's clock ticks some ten times for each entry.
            "usage" if self.chance(70) => {
                let since = self.random.u64(..head * 8);
                json!({ "since": since, "until": since + self.random.u64(..head * 12) })
            }
            "totalUsage" => json!({ "limits": {} }),
            "tail" => json!({ "limit": 3 }),
            "list" | "export" | "check" => json!({ "address": THREAD, "limits": {} }),
            _ => json!({}),
        }
    }

    /// A validator that adds another default each time, and whose driver cannot always hold that to the earlier one.
    pub fn validate(&mut self, args: &Value) -> Reply {
        match self.random.u8(..20) {
            0 => fails(FailureKind::Error, "it broke"),
            1 => fails(FailureKind::Aborted, "aborted"),
            2 => returns(json!({ "issues": [{ "path": ["path"], "message": "no such file" }] })),
            9.. if args["checked"].is_object() => returns(json!({ "value": args["checked"] })),
            _ => returns(json!({ "value": { "default": self.random.u32(..) } })),
        }
    }

    /// The answer of a function that is no model.
    pub fn answer(&mut self, callback: Callback) -> Reply {
        match callback {
            _ if self.chance(8) => fails(FailureKind::Error, "it broke"),
            _ if self.chance(3) => fails(FailureKind::Aborted, "aborted"),
            Callback::Policy => returns(json!(self.random.choice(["allow", "allow", "allow", "ask", "deny"]))),
            _ => returns(wire::tool_output(&self.content())),
        }
    }
}
