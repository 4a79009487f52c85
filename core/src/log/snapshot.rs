//! The fold's state as a stored value. It is a cache: any doubt about one means that it is not used.

use std::collections::BTreeMap;

use super::entry::Remedy;
use super::facts::Facts;
use super::index::Keys;
use super::seal::seal;
use super::state::{Branch, State, flat, pairs};
use super::tally::Tally;
use crate::json::{Json, Object};
use crate::model::hash::hash;

// Raise this whenever the fold or its state changes; older snapshots are then folded again.
const VERSION: u64 = 1;
// A release that knows no switch must not open the log from a snapshot, or it would never meet the entry that it refuses.
const VERSION_AFTER_SWITCH: u64 = 2;

pub const NAME: &str = "snapshot";

pub struct Snapshot {
    pub log_id: String,
    /// The id of the entry at `state.head`, which tells a log that was cut and grew again.
    pub head_id: String,
    pub state: State,
}

pub fn encode(log_id: &str, head_id: &str, state: &State) -> String {
    let settings = state.settings.iter().fold(Object::new(), |object, (name, seq)| object.field(name, seq));
    let remedies = state.remedies.iter().map(|(seq, remedy)| Object::new().field("seq", seq).field("remedy", remedy));
    seal(
        Object::new()
            .field("snapshot", if state.has_switch { &VERSION_AFTER_SWITCH } else { &VERSION })
            .field("log", log_id)
            .field("head", &state.head)
            .field("headId", head_id)
            .flag("copying", state.copying)
            .field("copies", &state.copies)
            .field("settings", &settings)
            .optional("answeredTools", &state.answered_tools)
            .optional("title", &state.title)
            .field("card", &state.facts)
            .list("remedies", &remedies.collect::<Vec<_>>())
            .list("rewound", &flat(&state.rewound))
            .list("switched", &flat(&state.switched))
            .optional("redaction", &(state.redaction > 0).then_some(state.redaction))
            .list("damaged", &state.damaged)
            .list("gaps", &flat(&state.gaps))
            .field("lastWanted", &state.last_wanted)
            .field("gapBytes", &state.gap_bytes)
            .field("branch", &state.branch)
            .flag("knowsPassages", !state.branch.pins.is_empty())
            .field("usage", &state.tally)
            .field("keys", &state.keys),
    )
}

/// A hash of what a snapshot of `state` holds beside counts and pointers.
pub fn words_of(state: &State) -> u64 {
    let last_remedy = state.remedies.last().map(|(seq, _)| *seq);
    let words = Object::new().optional("title", &state.title).field("meta", &state.facts.meta);
    hash(words.optional("remedy", &last_remedy).json().raw())
}

/// `json` has passed its checksum.
pub fn decode(json: &Json) -> Option<Snapshot> {
    let version = json.get("snapshot").as_u64().filter(|version| [VERSION, VERSION_AFTER_SWITCH].contains(version))?;
    let has_switch = version == VERSION_AFTER_SWITCH;
    let (mut settings, remedies) = (BTreeMap::default(), json.get("remedies"));
    for (name, seq) in json.get("settings").entries() {
        settings.insert(name.into_owned(), seq.as_u64()?);
    }
    let remedies = remedies.items().map(|item| item.get("seq").as_u64().zip(Remedy::from_json(&item.get("remedy"))));
    let state = State {
        head: json.get("head").as_u64().filter(|head| *head > 0)?,
        copying: json.get("copying").is_true(),
        copies: json.get("copies").as_u64()?,
        settings,
        answered_tools: json.get("answeredTools").as_u64(),
        title: json.get("title").as_string(),
        facts: Facts::from_json(&json.get("card")),
        remedies: remedies.collect::<Option<_>>()?,
        rewound: pairs(&json.get("rewound")),
        switched: pairs(&json.get("switched")),
        has_switch,
        redaction: json.get("redaction").count(),
        damaged: json.get("damaged").numbers(),
        gaps: pairs(&json.get("gaps")),
        last_wanted: json.get("lastWanted").as_u64()?,
        gap_bytes: json.get("gapBytes").as_u64()?,
        keys: Keys::from_json(&json.get("keys"))?,
        tally: Tally::from_json(&json.get("usage")),
        branch: Branch::from_json(&json.get("branch")),
    };
    // An older release takes every pin for one of a whole message, and its snapshots say so.
    (state.branch.pins.is_empty() || json.get("knowsPassages").is_true()).then_some(())?;
    Some(Snapshot { log_id: json.get("log").as_string()?, head_id: json.get("headId").as_string()?, state })
}
