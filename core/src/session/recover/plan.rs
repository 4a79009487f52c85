//! Chooses up to three trials from the suspects of a refusal.

use std::rc::Rc;

use super::arrange::arrange;
use super::evidence::{Case, Evidence, is_common};
use super::size;
use super::suspects::{self, Loss, Suspect};
use super::trials::{TRIALS_MAX, Trials, subject_of, under_way};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object};
use crate::log::entry::{Kind, Remedy};
use crate::model::item::SetAside;
use crate::model::refusal::RefusalKind;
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
    let job = Job::repeating(refused);
    let (_, settings) = job.settings(&session.settings(io).await?)?;
    if !settings.allows_trials() || !settings.get("model").is(&refused.model) {
        return Ok(None);
    }
    let inputs = inputs::gather(&mut session, io, &job).await?;
    let Some(mut case) = Case::new(refused, Clues::of(error), inputs, settings.get("profile")) else { return Ok(None) };
    if case.accepted > 0 {
        case.accepted_tools = answered_tools(&mut session, io).await?;
    }
    let mut suspects = suspects::find(&case, session.log.state());
    // A body that is too large is most often so by its media.
    let has_new_media = suspects.iter().any(|suspect| suspect.loss == Loss::Media && suspect.evidence <= Evidence::New);
    let is_told = classified.kind == RefusalKind::TooManyTokens
        || (classified.kind == RefusalKind::TooManyBytes && !has_new_media);
    suspects.extend(size::suspects(&case, classified, is_told));
    if case.clues.speaks_of_size {
        let output = lower_output(&case).filter(|remedy| case.weigh(remedy, None).is_some());
        suspects.extend(output.map(|remedy| Suspect {
            remedies: vec![remedy],
            loss: Loss::Nothing,
            evidence: Evidence::Hinted,
        }));
    }
    let is_quoted = suspects.iter().any(|suspect| suspect.evidence <= Evidence::Placed);
    let is_blind = suspects.iter().all(|suspect| suspect.loss != Loss::History || suspect.evidence >= Evidence::New);
    let is_listed = settings.get("window").is_null();
    if (classified.suspicion == Suspicion::IfRepeated && !is_quoted) || (is_blind && is_listed) {
        let remedies = suspects.iter_mut().flat_map(|suspect| &mut suspect.remedies);
        remedies.for_each(|remedy| size::doubt(remedy, session.log.state()));
    }
    let used = under_way(&mut session, io, &subject_of(refused)).await.map_or(0, |earlier| earlier.used);
    drop(session);

    let parts = SetAside { media: true, ..SetAside::default() };
    let new_media =
        Remedy::SetAside { from: case.accepted + 1, to: refused.basis.seq, parts, model: Some(refused.model.clone()) };
    let arrange = |suspects, room| arrange(suspects, room, &new_media);
    let mut planned = Vec::new();
    let groups = match classified.suspicion {
        _ if !is_quoted && names_parameter(&case) => lower_output(&case)
            .filter(|_| case.clues.blames_output_limit)
            .map(|remedy| vec![remedy])
            .into_iter()
            .collect(),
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

    let mut requests = vec![(case.rendered.head(), refused.basis.prefix, case.rendered.body_bytes())];
    let mut used = if used < groups.len() { used } else { 0 };
    while planned.len() < TRIALS_MAX
        && let Some(group) = groups.get(used)
    {
        used += 1;
        if let Some((trial, fitted)) = size::feasible(handle, io, refused, group.clone(), true).await? {
            let rendered = fitted.rendered;
            let request = (rendered.head(), rendered.prefix, rendered.body_bytes());
            if !requests.contains(&request) {
                requests.push(request);
                planned.push(trial);
            }
        }
    }
    let session = handle.lock(io).await;
    Ok((requests.len() > 1).then(|| Trials::new(&session, &subject_of(refused), classified.suspicion, &planned, used)))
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
fn lower_output(case: &Case) -> Option<Remedy> {
    const OUTPUT_MIN: u64 = 256;
    let reserve = case.candidate.inputs.target.output_reserve();
    let limit = case.clues.numbers.iter().filter(|limit| (OUTPUT_MIN..reserve).contains(limit)).max()?;
    Some(Remedy::Rules { model: case.refused.model.clone(), rules: Object::new().field("outputMax", limit).json() })
}
