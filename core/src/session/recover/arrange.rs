//! Puts the suspects of a refusal into an order, and into as many trials as there is room for.

use super::evidence::Evidence;
use super::suspects::{Loss, Suspect};
use crate::json::Json;
use crate::log::entry::Remedy;

/// The remedies of each trial, in order. Those after the first `room` are spare, for when one turns out not to help.
///
/// What the error points to comes first, and then what is new, the least loss first. If that is too many, some share a
/// trial. A smaller request stays apart if it can, since a compaction hides other faults by taking their messages away.
///
/// A shared trial cannot tell which remedy worked, so in one only `new_media` is left out, and no later media.
pub fn arrange(suspects: Vec<Suspect>, room: usize, new_media: &Remedy) -> Vec<Vec<Remedy>> {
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
        // The first trial is kept free of real losses.
        let at = if are_cheap || new.len() == 2 { 0 } else { new.len().saturating_sub(3).max(1) };
        let mut next = new.remove(at + 1);
        let is_media_alone = |group: &Suspect| group.loss == Loss::Media && group.remedies.len() == 1;
        if is_media_alone(&new[at]) && is_media_alone(&next) {
            // The later leaves out all that the earlier does.
            new[at] = next;
            continue;
        }
        for shared in [&mut new[at], &mut next].into_iter().filter(|shared| is_media_alone(shared)) {
            if !matches!(shared.remedies[0], Remedy::SetAside { .. }) {
                shared.remedies = vec![new_media.clone()];
            }
        }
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
        if group.remedies.contains(&remedy) {
            continue;
        }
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
