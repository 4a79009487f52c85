//! The rules about a call's id, name, arguments and signature.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::pass::Pass;
use crate::json::Object;
use crate::model::item::Item;
use crate::model::message::{Call, Part, PartKind, Role};
use crate::provider::dialect;
use crate::provider::history::{Fix, IdKind, Outgoing, is_plain};
use crate::provider::profile::{CallIds, OwnIds};

/// Nine letters and digits, which every provider takes.
fn derived_id(id: &str, seed: u64) -> String {
    const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let hash = xxh3_64_with_seed(id.as_bytes(), seed);
    (0..9).map(|place| char::from(ALPHABET[(hash / 62_u64.pow(place) % 62) as usize])).collect()
}

pub fn mend_call(pass: &mut Pass, item: &Item, part: &Part, old: &Call, is_native: bool) -> (Part, Call) {
    let (dialect, seq) = (pass.target.dialect, item.seq);
    let mut call = old.clone();
    if pass.target.profile.fits_call_names || old.name.is_empty() {
        call.name = pass.target.fit_name(&old.name);
    }
    call.id = map_id(pass, item, &call, is_native);
    if call.name != old.name {
        pass.report(seq, Fix::CallName);
    }
    let is_refused = pass.provider.refuses_input(old, is_native);
    if is_refused {
        call.input = Object::new().field(if old.parses { "input" } else { "invalid_json" }, &old.input).json();
        call.parses = true;
    }
    // Arguments may be sent inside a string, where the check of the whole message would miss a lone surrogate.
    if let Some(input) = call.input.mend_surrogates() {
        pass.report(seq, Fix::Surrogate);
        call.input = input;
    }
    let mut mended = if call == *old {
        part.clone()
    } else {
        dialect::edit(dialect, Role::Assistant, part, PartKind::Call(call.clone()))
    };
    let has_bytes = !mended.raw.is_null();
    let respelt = has_bytes.then(|| pass.provider.respell_arguments(pass.target, &mended.raw, &call)).flatten();
    if is_refused || respelt.is_some() {
        pass.report(seq, Fix::CallInput);
    }
    mended.raw = respelt.unwrap_or(mended.raw);
    (mended, call)
}

/// The id itself if the target takes it and no earlier call has it. Earlier ids alone decide, so they never change.
fn map_id(pass: &mut Pass, item: &Item, call: &Call, is_native: bool) -> String {
    let (profile, id) = (&pass.target.profile, call.id.as_str());
    if pass.rules.pairs_by_name {
        // Models that sign their calls also accept call ids. Older ones refuse them.
        return if is_native || profile.signed_calls { id.to_owned() } else { String::new() };
    }
    let is_trusted = is_native && (pass.rules.calls.trusts_own_ids || profile.own_ids == OwnIds::AnyLength);
    let has_form = match profile.call_ids {
        CallIds::Any => true,
        CallIds::Plain => id.chars().all(is_plain),
        CallIds::Nine => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        CallIds::Indexed => id.rsplit_once(':').is_some_and(|(_, index)| index.parse::<u64>().is_ok()),
    };
    let is_issued =
        || is_native && profile.own_ids != OwnIds::Checked && item.origin.model.as_ref() == Some(&pass.target.model);
    let fits = |id: &str| id.len() as u64 <= profile.call_id_length_max;
    let is_accepted = !id.is_empty()
        && pass.provider.takes_id(id)
        && !id.contains(char::REPLACEMENT_CHARACTER)
        && ((has_form && (is_trusted || fits(id))) || is_issued());
    if is_accepted && pass.output.ids.claim(IdKind::Call, id) {
        return id.to_owned();
    }
    // A call that had no id to begin with is merely translated.
    if is_native || !id.is_empty() {
        let refused = if profile.call_ids == CallIds::Nine { Fix::NineId } else { Fix::RefusedId };
        pass.report(item.seq, if is_accepted { Fix::RepeatedId } else { refused });
    }
    // The seed moves on with each call, so that a thousand calls with one id need no thousand attempts each.
    let mut seed = pass.output.ids.count() as u64;
    loop {
        let indexed = (profile.call_ids == CallIds::Indexed).then(|| format!("functions.{}:{seed}", call.name));
        let derived = indexed.filter(|id| fits(id)).unwrap_or_else(|| derived_id(id, seed));
        if pass.output.ids.claim(IdKind::Call, &derived) {
            return derived;
        }
        seed += 1;
    }
}

/// Gives the first call of `messages` a stand-in for the thought signature that it lacks.
pub fn sign_first_call(pass: &mut Pass, messages: &mut [Outgoing]) {
    let dialect = pass.target.dialect;
    let first = messages.iter_mut().find_map(|message| {
        let part = message.parts.iter_mut().find(|part| part.is_call())?;
        Some((message.item.seq, message.source.as_ref(), part))
    });
    let Some((seq, source, part)) = first.filter(|_| pass.target.profile.signed_calls) else { return };
    let raw = dialect::block(dialect, Role::Assistant, part);
    if let Some(signed) = pass.provider.sign_call(&raw, source) {
        part.raw = signed;
        pass.report(seq, Fix::UnsignedCall);
    }
}
