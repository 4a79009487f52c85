//! The remedies that a session has recorded: which are in force, what they do to a request, and how they are undone.

use std::rc::Rc;

use super::Session;
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, ToJson};
use crate::log::State;
use crate::log::entry::{Kind, Remedy};
use crate::log::remedy::FOR_GOOD;
use crate::model::hash::hash;
use crate::model::item::Item;
use crate::model::profile::{CallIds, SystemMessages};
use crate::model::repair::Repair;
use crate::model::settings::call_name;
use crate::request::{Context, Inputs, after_rewrite, with_set_aside};

/// No real server has a limit this low. A lower one came from a stray refusal, so it applies only until the next
/// response.
const LASTING_BYTES_MIN: u64 = 32 << 10;

/// Each with its `seq`, oldest first.
pub fn in_force(state: &State) -> impl Iterator<Item = &(u64, Remedy)> {
    // A window or profile that the caller set after a refusal overrides the limit that the refusal taught.
    let set_at = ["window", "profile"].iter().filter_map(|name| state.settings.get(*name)).max().copied();
    state.remedies.iter().filter(move |(seq, remedy)| {
        let is_unanswered = *seq > state.branch.last_response;
        match remedy {
            Remedy::Unlearn { .. } => false,
            Remedy::SetAside { .. } | Remedy::Rules { .. } | Remedy::Tool { .. } => true,
            _ if Some(*seq) <= set_at => false,
            Remedy::Tokens { window, .. } => window.is_some() || is_unanswered,
            Remedy::Bytes { bytes_max, .. } => {
                *bytes_max >= LASTING_BYTES_MIN || (is_unanswered && !state.is_rewound(*seq))
            }
            Remedy::Images { .. } => true,
        }
    })
}

/// Applies the recorded remedies, and then `trial`. `stated` is the setting `profile`, which outranks a learnt rule.
pub fn apply(inputs: &mut Inputs, state: &State, stated: &Json, trial: &[Remedy]) {
    // The context comes with its parts set aside.
    for (seq, remedy) in in_force(state).filter(|(_, remedy)| !matches!(remedy, Remedy::SetAside { .. })) {
        apply_one(inputs, stated, remedy, *seq > state.branch.last_response);
    }
    try_out(inputs, stated, trial);
}

/// Makes `inputs` what they would be if `trial` had just been recorded.
pub fn try_out(inputs: &mut Inputs, stated: &Json, trial: &[Remedy]) {
    for remedy in trial {
        apply_one(inputs, stated, remedy, true);
    }
    if trial.iter().any(Remedy::is_rewrite) {
        inputs.context.rewritten_at = inputs.position.head + 1;
        flag_unhashed_responses(&mut inputs.context);
    }
}

/// Takes the prefix of each response that has no hash of its request to have changed, as `context::load` does after a
/// rewrite.
pub fn flag_unhashed_responses(context: &mut Context) {
    change_items(context, &after_rewrite);
}

fn apply_one(inputs: &mut Inputs, stated: &Json, remedy: &Remedy, is_unanswered: bool) {
    if remedy.model().is_some_and(|model| model != inputs.target.model) {
        return;
    }
    let target = Rc::make_mut(&mut inputs.target);
    match remedy {
        Remedy::SetAside { from, to, parts, .. } => change_items(&mut inputs.context, &|item| {
            (*from..=*to).contains(&item.seq).then(|| with_set_aside(item, *parts))
        }),
        Remedy::Tokens { window, tokens_max, .. } => {
            inputs.window = inputs.window.min(window.unwrap_or(u64::MAX));
            inputs.tokens_max = is_unanswered.then_some(*tokens_max);
            // The room kept for output follows the window.
            target.profile.window = Some(inputs.window);
        }
        Remedy::Bytes { bytes_max, .. } => inputs.bytes_max = inputs.bytes_max.min(*bytes_max),
        Remedy::Images { images_max, .. } => target.profile.images_max = target.profile.images_max.min(*images_max),
        Remedy::Rules { rules, .. } => {
            let profile = &mut target.profile;
            // A learnt rule never loosens what the model is known to need.
            let is_implied = |name: &str| match name {
                "callIds" => profile.call_ids != CallIds::Any && rules.get(name).is("plain"),
                "systemMessages" => profile.system_messages == SystemMessages::Never,
                _ => false,
            };
            let rules = rules.retain(|name| name == "omitFields" || stated.get(name).is_null() && !is_implied(name));
            // A rule that only a later release knows is passed over, and costs this one a refusal.
            let _ = profile.lay_over(&rules);
        }
        Remedy::Tool { name, hash, .. } => {
            let kept: Vec<_> = target.tools.items().filter(|tool| tool_hash(tool) != *hash).collect();
            if kept.len() < target.tools.items().count() {
                target.tools = Json::of(&kept);
                inputs.refused_tools.push(name.clone());
            }
        }
        Remedy::Unlearn { .. } => {}
    }
}

fn change_items(context: &mut Context, change: &dyn Fn(&Item) -> Option<Item>) {
    for item in context.preamble.iter_mut().chain(&mut context.pinned).chain(Rc::make_mut(&mut context.items)) {
        if let Some(changed) = change(item) {
            *item = Rc::new(changed);
        }
    }
}

pub fn tool_name(tool: &Json) -> String {
    let [name, native] = tool.fields(["name", "native"]);
    call_name(&name, &native).text().into()
}

pub fn tool_hash(tool: &Json) -> String {
    format!("{:016x}", hash(tool.raw()))
}

/// A request's report names each tool that it lacks.
pub fn repairs(inputs: &Inputs) -> impl Iterator<Item = Repair> {
    inputs.refused_tools.iter().map(|name| Repair {
        seq: 0,
        kind: "refused-tool".into(),
        rule: "".into(),
        message: format!("The provider has refused the tool {}, so it is not declared.", name.to_json()).into(),
    })
}

pub fn describe(remedy: &Remedy) -> String {
    match remedy {
        Remedy::SetAside { from, to, parts, .. } => {
            let kinds = [
                (parts.reasoning, "reasoning"),
                (parts.summaries, "the provider's summaries"),
                (parts.media, "media"),
                (parts.extras, "unknown parts and fields"),
            ];
            let kinds: Vec<_> = kinds.iter().filter(|(is_left_out, _)| *is_left_out).map(|(_, kind)| *kind).collect();
            let place = match *to {
                FOR_GOOD => "every message".into(),
                _ if from == to => format!("entry {to}"),
                _ => format!("entries {from} to {to}"),
            };
            format!("Requests leave {} out of {place}.", kinds.join(" and "))
        }
        Remedy::Tokens { window: Some(window), .. } => format!("The window is taken to be {window} tokens."),
        Remedy::Tokens { tokens_max, .. } => format!("The next request has at most {tokens_max} tokens."),
        Remedy::Bytes { bytes_max, .. } => format!("A request has at most {bytes_max} bytes."),
        Remedy::Images { images_max, .. } => format!("A request has at most {images_max} images."),
        Remedy::Rules { rules, .. } => format!("Requests obey the profile {}.", rules.raw()),
        Remedy::Tool { name, .. } => format!("The tool {} is left out until its declaration changes.", name.to_json()),
        Remedy::Unlearn { .. } => "Earlier remedies are undone.".into(),
    }
}

/// Appends `remedies` in one write.
pub async fn record(session: &mut Session, io: &Io, remedies: &[Remedy]) -> Result<()> {
    // A history that is kept elsewhere has other `seq`s each time, so only what holds for a whole model can last.
    if let Some(stored) = &mut session.stored {
        for remedy in remedies.iter().filter(|remedy| is_lasting(remedy)) {
            stored.commit_one(io, Kind::Remedy(remedy.clone())).await?;
        }
    }
    let drafts = || remedies.iter().map(|remedy| Kind::Remedy(remedy.clone()).into()).collect();
    while session.commit(io, drafts()).await?.is_none() {}
    Ok(())
}

fn is_lasting(remedy: &Remedy) -> bool {
    match remedy {
        Remedy::SetAside { .. } | Remedy::Unlearn { .. } => false,
        Remedy::Tokens { window, .. } => window.is_some(),
        Remedy::Bytes { bytes_max, .. } => *bytes_max >= LASTING_BYTES_MIN,
        Remedy::Images { .. } | Remedy::Rules { .. } | Remedy::Tool { .. } => true,
    }
}

pub async fn unlearn(session: &mut Session, io: &Io, undone: &[(u64, Remedy)]) -> Result<()> {
    if let Some(stored) = &mut session.stored {
        let copies = in_force(stored.log.state()).filter(|(_, copy)| undone.iter().any(|(_, own)| own == copy));
        let seqs = copies.map(|(seq, _)| *seq).collect();
        append_unlearn(stored, io, seqs).await?;
    }
    append_unlearn(session, io, undone.iter().map(|(seq, _)| *seq).collect()).await
}

async fn append_unlearn(session: &mut Session, io: &Io, seqs: Vec<u64>) -> Result<()> {
    if !seqs.is_empty() {
        session.commit_one(io, Kind::Remedy(Remedy::Unlearn { seqs })).await?;
    }
    Ok(())
}
