//! Every way in which a request may differ from the log.

use crate::model::dialect::Dialect;
use crate::model::repair::Repair;
use crate::provider;

macro_rules! fixes {
    ($($name:ident $kind:literal $message:literal)*) => {
        /// A kind of repair. Each dialect names its own rule for it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Fix { $($name,)* }

        const KINDS_AND_MESSAGES: &[(&str, &str)] = &[$(($kind, $message),)*];
    };
}

fixes! {
    UnansweredCall "unanswered-call" "A call has no result, so one that says so is sent."
    CutOffCall "cut-off-call" "A call of a response that broke off is left out."
    MisplacedCall "misplaced-call" "A call that the assistant did not make is sent as text."
    UndeclaredTool "undeclared-tool" "A reference to a tool that is not declared is sent as text."
    OrphanResult "orphan-result" "A result that is late or has no call is sent as text."
    RepeatedResult "repeated-result" "A result that repeats the one before is left out."
    MovedResult "moved-result" "Results are moved up to their calls."
    EmptyResult "empty-result" "An empty result is sent with a placeholder."
    ResultMedia "result-media" "Media that a result cannot hold is sent after the results."
    ResultShape "result-shape" "A result is put in the form that the provider takes."
    RepeatedId "call-id" "A call id that was used before is replaced."
    RefusedId "call-id" "A call id that the provider would refuse is replaced."
    NineId "call-id" "A call id is replaced by one of nine letters and digits."
    CallName "call-name" "A tool name that the provider would refuse is respelt."
    CallInput "call-input" "Arguments that the provider would refuse are sent as a JSON object."
    UnsignedCall "unsigned-call" "A call with no thought signature gets Google's stand-in for one."
    BlankText "blank-text" "Blank text is left out."
    EmptyMessage "empty-message" "An empty message is left out."
    EmptyUser "empty-message" "An empty message from the user is sent with a placeholder."
    Surrogate "lone-surrogate" "Half of a surrogate pair is replaced by U+FFFD."
    Fields "fields" "A message's role or fields are changed to those that the provider takes."
    EmptyCalls "fields" "An empty list of calls is left out."
    ReasoningField "fields" "An empty reasoning_content is added, because the provider requires one."
    TextType "fields" "A text part gets the type that its role requires."
    ItemId "item-id" "An item id that is repeated or of the wrong form is left out."
    UnlinkedItem "item-id" "An item is sent without its id, because its reasoning is left out."
    ForeignReasoning "foreign-reasoning" "Reasoning that this provider cannot read is left out."
    UnsignedReasoning "unsigned-reasoning" "Reasoning with no signature is left out."
    TransientReasoning "context-reasoning" "Reasoning is left out, because it is bound to the `context` of its request."
    TransientCitation "context-citation" "Citations are left out, because they may point into the `context` of their request."
    StaleReasoning "stale-reasoning" "Reasoning is left out, because what came before it has changed."
    DanglingReasoning "dangling-reasoning" "Reasoning that leads to nothing is left out."
    SetAside "set-aside" "A part that the provider refused, or that the store has lost, is left out."
    ForeignPart "foreign-part" "A part that only its own provider can read is left out."
    ServerTool "server-tool" "Part of a provider-run tool's exchange is left out, because the rest is missing."
    SpentItem "spent-item" "An item that the provider can no longer act on is left out."
    ManyCalls "many-calls" "A message with more than 128 calls is sent as several."
    Fallback "fallback" "What a model wrote before another took over is left out."
    Covered "covered" "The message is left out, because the provider's own summary covers it."
    UnreadableSummary "unreadable-summary" "A summary that this provider cannot read is left out."
    SummaryAsText "unreadable-summary" "A provider's summary is sent as text."
    MediaType "media-type" "Media is declared as what its bytes are."
    MediaRefused "media" "Media that the model cannot take is replaced by a note."
    MediaExcess "media" "Media is replaced by a note, because the request holds too much."
    SystemHoisted "system-message" "A leading system message is sent as part of the system prompt."
    SystemAsUser "system-message" "A system message is sent as the user's, since it cannot stand here."
    SystemSetting "foreign-part" "What a system message holds beside its text, such as an effort or a change of tools, is left out."
    Opener "role-order" "A user message is put first."
    Filler "role-order" "A short message is put between two that may not be neighbours."
    JoinedResponse "role-order" "The assistant's messages are joined, so that the results follow their calls."
    TextBeforeCalls "text-order" "The assistant's text is sent before its calls."
    PrefillSpace "trailing-space" "The white space that ends the assistant's last message is left out."
    EndsWithAssistant "ends-with-assistant" "The request ends with the assistant, which this model refuses. Append a user message."
    CacheMarker "cache-marker" "A cache marker that is one too many or out of order is left out."
    ToolSchema "tool-schema" "A tool's declaration is changed to one that the provider takes."
    StandInTool "stand-in-tool" "The history has calls and no tool is declared, so one that is not to be called stands in."
    DocumentName "document-name" "A document's name that is repeated or would be refused is replaced."
    BareDocument "bare-document" "A short text is put beside a document that has none."
    UnreadMarker "cache-marker" "A cache marker on the system prompt is left out, since this target reads none."
    ForeignTool "foreign-tool" "A native tool of another provider is not declared."
}

impl Fix {
    pub fn at(self, seq: u64, dialect: Dialect) -> Repair {
        let (kind, message) = KINDS_AND_MESSAGES[self as usize];
        let ruled = if self == Self::SystemSetting { Self::ForeignPart } else { self };
        let rule = provider::of(dialect).rule_number(ruled).unwrap_or_default();
        Repair { seq, kind: kind.into(), rule: rule.into(), message: message.into() }
    }

    /// Adds the repair to `repairs`, unless it was just reported for the same entry.
    pub fn report(self, seq: u64, dialect: Dialect, repairs: &mut Vec<Repair>) {
        let repair = self.at(seq, dialect);
        if !repairs.iter().rev().take_while(|earlier| earlier.seq == seq).any(|earlier| *earlier == repair) {
            repairs.push(repair);
        }
    }
}
