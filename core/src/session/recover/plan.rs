//! Chooses up to three trials from the suspects of a refusal.

use std::rc::Rc;

use super::evidence::{Case, Evidence, is_common};
use super::size;
use super::suspects::{self, Loss, Suspect};
use super::trials::{TRIALS_MAX, Trials};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object};
use crate::log::entry::{Kind, Remedy};
use crate::provider::response::{Classified, Clues, ProviderError, Suspicion};
use crate::session::job::Job;
use crate::session::sent::RequestRef;
use crate::session::{Handle, Session, inputs};

/// `None` if the history is not to blame, or if nothing in it can be changed.
pub async fn plan(
    handle: &Rc<Handle>,
    io: &Io,
    error: &ProviderError,
    classified: &Classified,
    refused: &RequestRef,
) -> Result<Option<Trials>> {
    let mut session = handle.lock(io).await;
    let settings = session.settings(io).await?;
    if !settings.allows_trials() || !settings.get("model").is(&refused.model) {
        return Ok(None);
    }
    let inputs = inputs::gather(&mut session, io, &Job::dry_run()).await?;
    let Some(mut case) = Case::new(refused, Clues::of(error), inputs, settings.get("profile")) else { return Ok(None) };
    if case.accepted > 0 {
        case.accepted_tools = answered_tools(&mut session, io).await?;
    }
    let mut suspects = suspects::find(&case, session.log.state());
    suspects.extend(size::suspects(&case, classified));
    let is_quoted = suspects.iter().any(|suspect| suspect.evidence <= Evidence::Placed);
    if classified.suspicion == Suspicion::IfRepeated && !is_quoted {
        let remedies = suspects.iter_mut().flat_map(|suspect| &mut suspect.remedies);
        remedies.for_each(|remedy| size::doubt(remedy, session.log.state()));
    }
    drop(session);

    let mut planned = Vec::new();
    let groups = match classified.suspicion {
        _ if !is_quoted && names_parameter(&case) => lower_output(&case).into_iter().collect(),
        Suspicion::IfQuoted => {
            suspects.retain(|suspect| suspect.evidence <= Evidence::Placed);
            arrange(suspects, TRIALS_MAX)
        }
        Suspicion::IfRepeated if !is_quoted => {
            suspects.retain(|suspect| suspect.evidence <= Evidence::New || suspect.loss == Loss::Nothing);
            planned.push(Vec::new());
            arrange(suspects, TRIALS_MAX - 1)
        }
        _ => arrange(suspects, TRIALS_MAX),
    };

    let mut requests = vec![(case.rendered.head(), Some(refused.basis.prefix), case.rendered.body_bytes())];
    for group in groups {
        if planned.len() < TRIALS_MAX
            && let Some((trial, fitted)) = size::feasible(handle, io, refused, group, true).await?
        {
            let rendered = fitted.rendered;
            let request = (rendered.head(), rendered.messages.last().map(|last| last.prefix), rendered.body_bytes());
            if !requests.contains(&request) {
                requests.push(request);
                planned.push(trial);
            }
        }
    }
    let session = handle.lock(io).await;
    Ok((requests.len() > 1).then(|| Trials::new(&session, &refused.model, classified.suspicion, &planned)))
}

/// The tools as they were at the last response, if they have changed since.
async fn answered_tools(session: &mut Session, io: &Io) -> Result<Option<Json>> {
    let Some(seq) = session.log.state().answered_tools else { return Ok(None) };
    if seq == 0 {
        return Ok(Some(Json::NULL));
    }
    let entry = session.log.pointed(io, seq).await?;
    Ok(if let Kind::Settings { changed, .. } = &entry.kind { Some(changed.get("tools")) } else { None })
}

/// Whether the error is about a parameter, and not about the history.
fn names_parameter(case: &Case) -> bool {
    let (clues, extra) = (&case.clues, &case.candidate.inputs.target.extra);
    let is_nested = |value: Json| value.entries().any(|(key, _)| !is_common(&key) && clues.names(&key));
    let is_in_extra = extra.entries().any(|(key, value)| key != "tools" && clues.names(&key) || is_nested(value));
    is_in_extra || clues.blames_output_limit || clues.parameter.is_some() || clues.names_usual_parameter()
}

/// The output limit is the one parameter that may be Turnlog's own choice.
fn lower_output(case: &Case) -> Option<Vec<Remedy>> {
    const OUTPUT_MIN: u64 = 256;
    let is_named = case.clues.blames_output_limit;
    let reserve = case.candidate.inputs.target.output_reserve();
    let limit = case.clues.numbers.iter().filter(|limit| is_named && (OUTPUT_MIN..reserve).contains(limit)).max()?;
    Some(vec![Remedy::Rules {
        model: case.refused.model.clone(),
        rules: Object::new().field("outputMax", limit).json(),
    }])
}

/// The remedies of each trial, in order. Those after the first `room` are spare, for when one turns out not to help.
///
/// What the error points to comes first, and then what is new, the least loss first. If that is too many, some share a
/// trial. A smaller request stays apart if it can, since a compaction hides other faults by taking their messages away.
fn arrange(suspects: Vec<Suspect>, room: usize) -> Vec<Vec<Remedy>> {
    let strongest = suspects.iter().map(|suspect| suspect.evidence).min().filter(|evidence| *evidence < Evidence::New);
    let (mut pointed_to, mut new, mut spare) = (Vec::new(), Vec::new(), Vec::new());
    let mut has_limit = false;
    for suspect in suspects {
        let is_lower_limit = suspect.loss == Loss::History && std::mem::replace(&mut has_limit, true);
        let list = match suspect.evidence {
            _ if is_lower_limit => &mut spare,
            Evidence::Accepted => &mut spare,
            evidence if Some(evidence) == strongest => &mut pointed_to,
            _ => &mut new,
        };
        add(list, suspect);
    }
    // When the error speaks of size, a lower limit is likelier than anything that it does not speak of.
    let is_about_size = pointed_to.iter().all(|group: &Suspect| group.loss == Loss::History) && strongest.is_some();
    if is_about_size && let Some(at) = spare.iter().position(|group| group.loss == Loss::History) {
        pointed_to.push(spare.remove(at));
    }
    pointed_to.truncate(room);
    let room_for_new = room - pointed_to.len();
    while new.len() > room_for_new.max(1) {
        let are_cheap = new[1].loss <= Loss::Detail && can_join(&new[0], &new[1]);
        let at = if are_cheap { 0 } else { new.len().saturating_sub(3) };
        let next = new.remove(at + 1);
        join(&mut new[at], next);
    }
    let (limits, others): (Vec<_>, Vec<_>) = spare.into_iter().partition(|group| group.loss == Loss::History);
    // A limit that gets only one try must not fail for being too high, so its own request obeys the next one.
    if new.len() >= room_for_new
        && let Some(Remedy::Tokens { tokens_max, .. }) = new.last_mut().and_then(|last| last.remedies.last_mut())
        && let Some([Remedy::Tokens { tokens_max: lower, .. }]) = limits.first().map(|next| &next.remedies[..])
    {
        *tokens_max = *lower.min(tokens_max);
    }
    [pointed_to, new, limits, others].into_iter().flatten().map(|group| group.remedies).collect()
}

/// Keeps `groups` in the order of their loss. Remedies that lose little are tried together.
fn add(groups: &mut Vec<Suspect>, suspect: Suspect) {
    let is_peer =
        |group: &&mut Suspect| group.loss == suspect.loss && group.loss <= Loss::Detail && can_join(group, &suspect);
    match groups.iter_mut().find(is_peer) {
        Some(group) => join(group, suspect),
        None => groups.insert(groups.partition_point(|group| group.loss <= suspect.loss), suspect),
    }
}

fn rules_of(suspect: &Suspect) -> Json {
    let rules = suspect
        .remedies
        .iter()
        .find_map(|remedy| if let Remedy::Rules { rules, .. } = remedy { Some(rules) } else { None });
    rules.cloned().unwrap_or_default()
}

/// The values of these rules exclude each other. Of two values of another rule, the later implies the earlier.
fn can_join(one: &Suspect, other: &Suspect) -> bool {
    !["reasoningContent", "messageContent"].iter().any(|name| rules_of(one).has(name) && rules_of(other).has(name))
}

/// All rules go into one remedy. A limit comes last.
fn join(group: &mut Suspect, other: Suspect) {
    group.loss = group.loss.max(other.loss);
    for remedy in other.remedies {
        let own = group
            .remedies
            .iter_mut()
            .find_map(|own| if let Remedy::Rules { rules, .. } = own { Some(rules) } else { None });
        match (own, &remedy) {
            (Some(own), Remedy::Rules { rules, .. }) => {
                for (name, value) in rules.entries() {
                    let joined = || Json::of(&own.get(&name).items().chain(value.items()).collect::<Vec<_>>());
                    *own = own.with(&name, &if value.is_array() { joined() } else { value.clone() });
                }
            }
            _ => group.remedies.push(remedy),
        }
    }
}
