//! What a session has learnt from a provider's refusals, and its stored form.

use crate::json::{Json, Object, ToJson};
use crate::model::item::SetAside;

/// The end of a range that holds for messages still to come. JavaScript can still read it exactly.
pub const FOR_GOOD: u64 = (1 << 53) - 1;

#[derive(Debug, Clone, PartialEq)]
pub enum Remedy {
    /// Leave these parts out of the messages from `from` to `to`: for `model`, or else for every model.
    SetAside {
        from: u64,
        to: u64,
        parts: SetAside,
        model: Option<String>,
    },
    /// `window` holds for as long as the model does, `tokens_max` until its next response.
    Tokens {
        model: String,
        window: Option<u64>,
        tokens_max: u64,
    },
    Bytes {
        model: String,
        bytes_max: u64,
    },
    Images {
        model: String,
        images_max: u64,
    },
    /// Fields of the setting `profile`.
    Rules {
        model: String,
        rules: Json,
    },
    /// Leave this tool out for as long as its declaration has this hash.
    Tool {
        model: String,
        name: String,
        hash: String,
    },
    /// The remedies with these `seq`s no longer hold.
    Unlearn {
        seqs: Vec<u64>,
    },
}

impl Remedy {
    /// The one model that it holds for.
    pub fn model(&self) -> Option<&str> {
        match self {
            Self::SetAside { model, .. } => model.as_deref(),
            Self::Tokens { model, .. }
            | Self::Bytes { model, .. }
            | Self::Images { model, .. }
            | Self::Rules { model, .. }
            | Self::Tool { model, .. } => Some(model),
            Self::Unlearn { .. } => None,
        }
    }

    /// Whether it changes earlier messages by itself. A limit does so only through a mask or a compaction.
    pub fn is_rewrite(&self) -> bool {
        !matches!(self, Self::Tokens { .. } | Self::Bytes { .. } | Self::Images { .. })
    }

    /// Whether version 0.1.0 lacks its kind. To pass over one costs that release a refusal, and loses nothing.
    pub fn is_ignorable(&self) -> bool {
        matches!(self, Self::Rules { .. } | Self::Tool { .. } | Self::Unlearn { .. })
    }

    pub fn from_json(json: &Json) -> Option<Self> {
        let number = |key| json.get(key).as_u64();
        let flag = |key| json.get(key).is_true();
        let string = |key| json.get(key).as_string();
        let model = string("model");
        Some(match &*json.get("kind").text() {
            "set-aside" => Self::SetAside {
                from: number("from")?,
                to: number("to")?,
                parts: SetAside {
                    reasoning: flag("reasoning"),
                    summaries: flag("summaries"),
                    media: flag("media"),
                    extras: flag("extras"),
                },
                model,
            },
            "tokens" => Self::Tokens { model: model?, window: number("window"), tokens_max: number("tokensMax")? },
            "bytes" => Self::Bytes { model: model?, bytes_max: number("bytesMax")? },
            "images" => Self::Images { model: model?, images_max: number("imagesMax")? },
            "rules" => Self::Rules { model: model?, rules: json.get("rules").detached() },
            "tool" => Self::Tool { model: model?, name: string("name")?, hash: string("hash")? },
            "unlearn" => Self::Unlearn { seqs: json.get("seqs").numbers() },
            _ => return None,
        })
    }

    /// Those of a JSON list that can be read.
    pub fn list(json: &Json) -> Vec<Self> {
        json.items().filter_map(|remedy| Self::from_json(&remedy)).collect()
    }
}

impl ToJson for Remedy {
    fn write_json(&self, out: &mut String) {
        let kind = |name: &str| Object::new().field("kind", name).optional("model", &self.model());
        match self {
            Self::SetAside { from, to, parts, .. } => kind("set-aside")
                .field("from", from)
                .field("to", to)
                .flag("reasoning", parts.reasoning)
                .flag("summaries", parts.summaries)
                .flag("media", parts.media)
                .flag("extras", parts.extras),
            Self::Tokens { window, tokens_max, .. } => {
                kind("tokens").optional("window", window).field("tokensMax", tokens_max)
            }
            Self::Bytes { bytes_max, .. } => kind("bytes").field("bytesMax", bytes_max),
            Self::Images { images_max, .. } => kind("images").field("imagesMax", images_max),
            Self::Rules { rules, .. } => kind("rules").field("rules", rules),
            Self::Tool { name, hash, .. } => kind("tool").field("name", name).field("hash", hash),
            Self::Unlearn { seqs } => kind("unlearn").field("seqs", seqs),
        }
        .write_json(out);
    }
}
