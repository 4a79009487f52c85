//! Every way in which the view may differ from the log, and the provider's rule behind each.

use crate::json::{Object, ToJson};
use crate::model::dialect::Dialect;

/// One difference between a stored message and what is sent. docs/providers.md explains the rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Repair {
    /// 0 for the system prompt and the tools.
    pub seq: u64,
    pub kind: &'static str,
    /// Empty where the target's dialect has no numbered rule for it.
    pub rule: &'static str,
    pub message: &'static str,
}

impl ToJson for Repair {
    fn write_json(&self, out: &mut String) {
        let repair = Object::new().field("seq", &self.seq).field("kind", self.kind).field("rule", self.rule);
        repair.field("message", self.message).write_json(out);
    }
}

pub struct Fix {
    kind: &'static str,
    /// One for each dialect, in their order; `-` for none.
    rules: &'static str,
    message: &'static str,
}

impl Fix {
    pub fn at(&self, seq: u64, dialect: Dialect) -> Repair {
        let rule = self.rules.split(' ').nth(dialect as usize).filter(|rule| *rule != "-").unwrap_or_default();
        Repair { seq, kind: self.kind, rule, message: self.message }
    }
}

macro_rules! fixes {
    ($($name:ident $kind:literal $rules:literal $message:literal)*) => {
        $(pub const $name: &Fix = &Fix { kind: $kind, rules: $rules, message: $message };)*
    };
}

fixes! {
    UNANSWERED_CALL "unanswered-call" "A1 C1 R1 G4 V4" "A call has no result, so one that says so is sent."
    CUT_OFF_CALL "cut-off-call" "A1 C17 R1 G4 V4" "A call of a response that broke off is left out."
    MISPLACED_CALL "misplaced-call" "A1 C1 R1 G2 V3" "A call that the assistant did not make is sent as text."
    UNDECLARED_TOOL "undeclared-tool" "A8 - - - -" "A reference to a tool that is not declared is sent as text."
    ORPHAN_RESULT "orphan-result" "A2 C2 R2 G3 V4" "A result that is late or has no call is sent as text."
    REPEATED_RESULT "repeated-result" "A4 C2 R3 G4 V4" "A result that repeats the one before is left out."
    MOVED_RESULT "moved-result" "A3 C1 R1 G4 V4" "Results are moved up to their calls."
    EMPTY_RESULT "empty-result" "A8 C9 C9 C9 C9" "An empty result is sent with a placeholder."
    RESULT_MEDIA "result-media" "A8 C6 - G12 -" "Media that a result cannot hold is sent after the results."
    RESULT_SHAPE "result-shape" "A8 C6 R13 G5 V5" "A result is put in the form that the provider takes."
    REPEATED_ID "call-id" "A5 C3 R3 - -" "A call id that was used before is replaced."
    REFUSED_ID "call-id" "A6 C3 R3 - -" "A call id that the provider would refuse is replaced."
    NINE_ID "call-id" "C10 C10 C10 C10 C10" "A call id is replaced by one of nine letters and digits."
    CALL_NAME "call-name" "A7 C7 R14 G13 V5" "A tool name that the provider would refuse is respelt."
    CALL_INPUT "call-input" "A7 C17 C17 G5 V5" "Arguments that the provider would refuse are sent as a JSON object."
    UNSIGNED_CALL "unsigned-call" "- C19 - G8 -" "A call with no thought signature gets Google's stand-in for one."
    BLANK_TEXT "blank-text" "A16 C5 - G11 V7" "Blank text is left out."
    EMPTY_MESSAGE "empty-message" "A15 C5 - G11 V1" "An empty message is left out."
    EMPTY_USER "empty-message" "A15 C5 - G11 V1" "An empty message from the user is sent with a placeholder."
    SURROGATE "lone-surrogate" "A19 A19 A19 A19 A19" "Half of a surrogate pair is replaced by U+FFFD."
    FIELDS "fields" "A18 C14 R8 G1 V3" "A message's role or fields are changed to those that the provider takes."
    EMPTY_CALLS "fields" "- C4 - - -" "An empty list of calls is left out."
    REASONING_FIELD "fields" "- C15 - - -" "An empty reasoning_content is added, because the provider requires one."
    TEXT_TYPE "fields" "- - R12 - -" "A text part gets the type that its role requires."
    ITEM_ID "item-id" "- - R4 - -" "An item id that is repeated or of the wrong form is left out."
    UNLINKED_ITEM "item-id" "- - R6 - -" "An item is sent without its id, because its reasoning is left out."
    FOREIGN_REASONING "foreign-reasoning" "A21 C14 R9 G9 V8" "Reasoning that this provider cannot read is left out."
    UNSIGNED_REASONING "unsigned-reasoning" "A21 - R7 - -" "Reasoning with no signature is left out."
    STALE_REASONING "stale-reasoning" "A24 A24 R11 G9 A24" "Reasoning is left out, because what came before it has changed."
    DANGLING_REASONING "dangling-reasoning" "A22 C5 R5 G11 A22" "Reasoning that leads to nothing is left out."
    SET_ASIDE "set-aside" "A26 - R9 G9 -" "A part that the provider refused, or that the store has lost, is left out."
    FOREIGN_PART "foreign-part" "A18 C14 - G11 V3" "A part that only its own provider can read is left out."
    SERVER_TOOL "server-tool" "A9 - R6 - -" "Part of a provider-run tool's exchange is left out, because the rest is missing."
    SPENT_ITEM "spent-item" "- - R15 - -" "An item that the provider can no longer act on is left out."
    MANY_CALLS "many-calls" "- C4 - - -" "A message with more than 128 calls is sent as several."
    FALLBACK "fallback" "A28 - - - -" "What a model wrote before another took over is left out."
    COVERED "covered" "A30 - R9 - V8" "The message is left out, because the provider's own summary covers it."
    UNREADABLE_SUMMARY "unreadable-summary" "A29 - R9 - V8" "A summary that this provider cannot read is left out."
    SUMMARY_AS_TEXT "unreadable-summary" "A29 - R9 - V8" "A provider's summary is sent as text."
    MEDIA_TYPE "media-type" "A33 C8 C8 G14 V3" "Media is declared as what its bytes are."
    MEDIA_REFUSED "media" "A33 C8 C8 G14 V3" "Media that the model cannot take is replaced by a note."
    MEDIA_EXCESS "media" "A34 C8 C8 G14 A34" "Media is replaced by a note, because the request holds too much."
    SYSTEM_HOISTED "system-message" "A17 C16 - G1 V2" "A leading system message is sent as part of the system prompt."
    SYSTEM_AS_USER "system-message" "A17 C12 - G1 V2" "A system message is sent as the user's, since it cannot stand here."
    OPENER "role-order" "A12 C16 - G2 A12" "A user message is put first."
    FILLER "role-order" "A17 C12 - G2 C12" "A short message is put between two that may not be neighbours."
    PREFILL_SPACE "trailing-space" "A14 - - - -" "The white space that ends the assistant's last message is left out."
    ENDS_WITH_ASSISTANT "ends-with-assistant" "A13 C13 - G6 A13" "The request ends with the assistant, which this model refuses. Append a user message."
    CACHE_MARKER "cache-marker" "A36 - - - -" "A cache marker that is one too many or out of order is left out."
    FOREIGN_TOOL "foreign-tool" "- - - - -" "A native tool of another provider is not declared."
}
