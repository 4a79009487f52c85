//! The rules about a call's id, name, arguments and signature.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::repair;
use super::view::{Draft, IdKind, Writer};
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::model::message::{Call, Part, PartKind, Role};
use crate::provider::dialect;
use crate::provider::profile::{CallIds, Family};

const NAME_LENGTH_MAX: usize = 64;
const GEMINI_NAME_LENGTH_MAX: usize = 128;
/// What Google documents for calls that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// The nearest name that the dialect takes.
pub fn fit_name(dialect: Dialect, name: &str) -> String {
    let is_gemini = dialect == Dialect::Gemini;
    let fit =
        |character| if is_plain(character) || (is_gemini && matches!(character, '.' | ':')) { character } else { '_' };
    let start = match name.chars().next() {
        None => "unnamed",
        Some('0'..='9' | '-' | '.' | ':') if is_gemini => "_",
        Some(_) => "",
    };
    start
        .chars()
        .chain(name.chars().map(fit))
        .take(if is_gemini { GEMINI_NAME_LENGTH_MAX } else { NAME_LENGTH_MAX })
        .collect()
}

/// Nine letters and digits, which every provider takes.
fn derived_id(id: &str, seed: u64) -> String {
    const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let hash = xxh3_64_with_seed(id.as_bytes(), seed);
    (0..9).map(|place| char::from(ALPHABET[(hash / 62_u64.pow(place) % 62) as usize])).collect()
}

impl Writer<'_> {
    pub(super) fn mend_call(&mut self, seq: u64, part: &Part, old: &Call, is_native: bool) -> (Part, Call) {
        let dialect = self.target.dialect;
        let mut call = Call { id: self.map_id(seq, &old.id, is_native), ..old.clone() };
        // The AI SDK leaves names to its providers, and those of an unknown one cannot be judged.
        let any_name = dialect == Dialect::AiSdk
            && !matches!(self.target.profile.family, Family::Claude | Family::Gpt | Family::Mistral);
        if !any_name || old.name.is_empty() {
            call.name = fit_name(dialect, &old.name);
        }
        if call.name != old.name {
            self.report(seq, repair::CALL_NAME);
        }
        let is_refused = match dialect {
            Dialect::OpenAiChat | Dialect::OpenAiResponses if is_native => {
                !old.parses && dialect == Dialect::OpenAiChat
            }
            _ => !old.input.is_object(),
        };
        if is_refused {
            call.input = Object::new().field(if old.parses { "input" } else { "invalid_json" }, &old.input).json();
            call.parses = true;
        }
        // Inside a string of arguments, the check of the whole message would not see one.
        if let Some(input) = call.input.mend_surrogates() {
            self.report(seq, repair::SURROGATE);
            call.input = input;
        }
        let mut mended = if call == *old {
            part.clone()
        } else {
            dialect::edit(dialect, Role::Assistant, part, PartKind::Call(call.clone()))
        };
        let respelt = self.respell_arguments(&mended.raw, &call);
        if is_refused || respelt.is_some() {
            self.report(seq, repair::CALL_INPUT);
        }
        mended.raw = respelt.unwrap_or(mended.raw);
        (mended, call)
    }

    /// For arguments that can be read, but are not where or what the dialect says: missing, blank or not a string.
    fn respell_arguments(&self, raw: &Json, call: &Call) -> Option<Json> {
        let is_lacking = |arguments: Json| !arguments.is_string() || super::is_blank(&arguments);
        match self.target.dialect {
            _ if raw.is_null() => None,
            Dialect::Anthropic | Dialect::AiSdk if raw.get("input").is_null() => Some(raw.with("input", &call.input)),
            Dialect::OpenAiChat => {
                let function = raw.get("function").present()?;
                let is_mistrals =
                    self.target.profile.family == Family::Mistral && function.get("arguments").is_object();
                let is_refused = !is_mistrals && is_lacking(function.get("arguments"));
                is_refused.then(|| raw.with("function", &function.with("arguments", call.input.raw())))
            }
            Dialect::OpenAiResponses if raw.get("type").is("function_call") && !raw.get("arguments").is_string() => {
                Some(raw.with("arguments", call.input.raw()))
            }
            _ => None,
        }
    }

    /// The id itself if the target takes it and no earlier call has it. Earlier ids alone decide, so they never change.
    fn map_id(&mut self, seq: u64, id: &str, is_native: bool) -> String {
        let profile = &self.target.profile;
        if self.target.dialect == Dialect::Gemini {
            // Gemini pairs by name and place, and before version 3 knows no ids.
            return if is_native || profile.signed_calls { id.to_owned() } else { String::new() };
        }
        // The AI SDK's provider may be a host with a rule of its own, which its own ids obey.
        let length_max =
            if is_native && self.target.dialect == Dialect::AiSdk { u64::MAX } else { profile.call_id_length_max };
        let is_taken = (1..=length_max).contains(&(id.len() as u64))
            && match profile.call_ids {
                CallIds::Any => !id.contains(char::REPLACEMENT_CHARACTER),
                CallIds::Plain => id.chars().all(is_plain),
                CallIds::Nine => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            };
        if is_taken && self.view.claim_id(IdKind::Call, id) {
            return id.to_owned();
        }
        // A call that had no id to begin with is merely translated.
        if is_native || !id.is_empty() {
            let refused = if profile.call_ids == CallIds::Nine { repair::NINE_ID } else { repair::REFUSED_ID };
            self.report(seq, if is_taken { repair::REPEATED_ID } else { refused });
        }
        // The seed moves on with each call, so that a thousand calls with one id need no thousand attempts each.
        let mut seed = self.view.id_count();
        loop {
            let derived = derived_id(id, seed);
            if self.view.claim_id(IdKind::Call, &derived) {
                return derived;
            }
            seed += 1;
        }
    }

    /// Gives the first call of `drafts` a stand-in for the thought signature that it lacks.
    pub(super) fn sign_first_call(&mut self, drafts: &mut [Draft]) {
        let dialect = self.target.dialect;
        let first = drafts.iter_mut().find_map(|draft| {
            let part = draft.parts.iter_mut().find(|part| matches!(part.kind, PartKind::Call(_)))?;
            Some((draft.item.seq, draft.source.as_ref(), part))
        });
        let Some((seq, source, part)) = first.filter(|_| self.target.profile.signed_calls) else { return };
        let raw = dialect::block(dialect, Role::Assistant, part);
        part.raw = match dialect {
            Dialect::Gemini if raw.fields(["thoughtSignature", "thought_signature"]).iter().all(super::is_blank) => {
                raw.retain(|key| key != "thought_signature").with("thoughtSignature", NO_SIGNATURE)
            }
            // OpenRouter keeps the signature in `reasoning_details`.
            Dialect::OpenAiChat
                if raw.get("extra_content").is_null()
                    && source.is_none_or(|own| own.raw.get("reasoning_details").is_null()) =>
            {
                let google = Object::new().field("thought_signature", NO_SIGNATURE);
                raw.with("extra_content", &Object::new().field("google", &google))
            }
            _ => return,
        };
        self.report(seq, repair::UNSIGNED_CALL);
    }
}
