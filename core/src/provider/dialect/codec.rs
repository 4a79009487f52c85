//! What a dialect must know about its messages.

use crate::json::Json;
use crate::model::message::{Call, Message, Part, PartKind, Role, Route, ToolResult};

/// How sure a dialect is that a block or a tool's declaration is its own. The strongest claim wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    None,
    Possible,
    Likely,
    Certain,
}

/// A part that asks for a call to be approved, or answers such a part. The ids are JSON strings.
pub enum Approval {
    Request { id: Json, call_id: Json },
    Response { id: Json, decision: Decision },
}

pub struct Decision {
    pub is_approved: bool,
    /// A JSON string, or `null`.
    pub reason: Json,
}

/// Reads a dialect's messages into the neutral model, and writes them from it.
///
/// A method that takes an `old` value keeps the fields of it that the neutral model does not know. `null` is none.
pub trait Codec {
    /// What a message looks like, for error messages.
    fn shape(&self) -> &'static str;
    fn read(&self, message: &Json) -> Option<(Role, Vec<Part>)>;
    /// Reads one block of a result's content.
    fn read_content(&self, block: &Json) -> Option<PartKind>;
    /// Writes any part but a call or a result; `null` if the dialect has no block for it.
    fn write_content(&self, role: Role, kind: &PartKind) -> Json;
    fn write_call(&self, call: &Call, old: &Json, same_input: bool) -> Json;
    fn write_result(&self, result: &ToolResult, old: &Json, same_content: bool) -> Json;
    /// Whether a result holds its content in a form that the provider takes.
    fn has_proper_output(&self, result: &Json) -> bool;
    /// Puts parts into one message. They must be parts that can share one.
    fn write_message(&self, role: Role, parts: &[Part], old: &Json) -> Json;

    /// Whether a block of a message's `content`, whose `type` is `kind`, is of this dialect.
    fn claims_block(&self, kind: &str, block: &Json) -> Claim;

    /// Whether this field of `message` shows that it is of this dialect.
    fn claims_field(&self, _key: &str, _value: &Json, _message: &Json) -> bool {
        false
    }

    /// Whether [`Self::read`] accepts the message although it is another dialect's, in a way that no claim shows.
    fn would_misread(&self, _message: &Json) -> bool {
        false
    }

    /// Whether the part is a message of its own in this dialect.
    fn stands_alone(&self, _: &Part) -> bool {
        false
    }

    /// Writes the result of `call`. `value` is the tool's own JSON, if it returned neither text nor parts.
    fn write_new_result(&self, result: &ToolResult, _call: &Json, _value: Option<&Json>) -> Json {
        self.write_result(result, &Json::NULL, false)
    }

    /// The result with the fields that it must repeat from its call, if it has them otherwise. `call` may be `null`.
    fn echo(&self, _result: &Json, _call: &Json) -> Option<Json> {
        None
    }

    /// Whether the `native` tool of the settings is the namespace or toolset that a call names.
    fn declares_group(&self, _native: &Json, _: &Route) -> bool {
        false
    }

    /// Whether `{ type: "text", text }` can stand in a result as it is.
    fn takes_text_blocks_as_output(&self) -> bool {
        true
    }

    /// Whether a tool's own JSON may be given to [`Self::write_new_result`]. If not, it is sent as text.
    fn takes_value_as_output(&self, _value: &Json) -> bool {
        true
    }

    /// The items of a response that is stored as one list, each as a message. `None` if it is no such list.
    fn split(&self, _list: &Json) -> Option<Vec<Message>> {
        None
    }

    fn read_approval(&self, _: &Part) -> Option<Approval> {
        None
    }

    /// The part that answers a request for approval, for a call that the provider runs itself.
    fn address_to_provider(&self, response: &Json) -> Json {
        response.clone()
    }

    /// Writes the result of a call that was not approved.
    fn write_denial(&self, result: &ToolResult, _reason: &Json) -> Json {
        self.write_new_result(result, &Json::NULL, None)
    }
}
