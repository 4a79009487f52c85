//! How each family of models counts: its tokenizer, its framing, its images, and what it does with old reasoning.

pub mod image;
mod text;
mod weights;

use self::image::Pricing;
use self::text::Weights;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::provider;
use crate::provider::catalog::name;
use crate::provider::profile::Family;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Counting {
    weights: &'static Weights,
    /// Of what the weights give, for a tokenizer that is not public.
    pub text_percent: u64,
    pub framing: Framing,
    pub images: Pricing,
    pub page_tokens: u64,
    /// Reasoning stays in the context after the user's next message.
    pub keeps_reasoning: bool,
}

/// Tokens that the provider puts around the text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Framing {
    pub request: u64,
    pub message: u64,
    pub call: u64,
    pub argument: u64,
    pub result: u64,
    /// The instructions that come with any tools at all.
    pub tools: u64,
    pub tool: u64,
    /// Of a declaration's JSON. Providers rewrite it, some more tersely than others.
    pub schema_percent: u64,
    /// One of the provider's own tools, whose description we never see.
    pub native_tool: u64,
}

const CLAUDE: Counting = Counting {
    weights: &weights::CLAUDE,
    text_percent: 110,
    framing: Framing {
        request: 4,
        message: 4,
        call: 22,
        argument: 12,
        result: 22,
        tools: 500,
        tool: 20,
        schema_percent: 100,
        native_tool: 2000,
    },
    images: Pricing::Patches { side: 28, long_side_max: 1568, count_max: 1568, percent: 100 },
    page_tokens: 3000,
    keeps_reasoning: false,
};

const GPT: Counting = Counting {
    weights: &weights::GPT,
    text_percent: 100,
    framing: Framing {
        request: 3,
        message: 4,
        call: 10,
        argument: 0,
        result: 8,
        tools: 80,
        tool: 4,
        schema_percent: 80,
        native_tool: 2000,
    },
    images: Pricing::Tiles { base: 85, tile: 170 },
    page_tokens: 1800,
    keeps_reasoning: false,
};

const GEMINI: Counting = Counting {
    weights: &weights::GEMINI,
    text_percent: 100,
    framing: Framing {
        request: 1,
        message: 1,
        call: 8,
        argument: 1,
        result: 10,
        tools: 10,
        tool: 10,
        schema_percent: 110,
        native_tool: 100,
    },
    images: Pricing::Tiles { base: 1120, tile: 0 },
    page_tokens: 560,
    keeps_reasoning: false,
};

/// Open models have smaller vocabularies than GPT's, and chat templates that spell their tools out.
pub const UNKNOWN: Counting = Counting {
    weights: &weights::CLAUDE,
    text_percent: 110,
    framing: Framing {
        request: 8,
        message: 5,
        call: 24,
        argument: 4,
        result: 16,
        tools: 250,
        tool: 20,
        schema_percent: 120,
        native_tool: 500,
    },
    images: Pricing::Patches { side: 28, long_side_max: 2576, count_max: 4784, percent: 100 },
    page_tokens: 3000,
    keeps_reasoning: true,
};

impl Counting {
    /// What the catalog's rules start from. The family decides, since gateways serve any model in any dialect.
    pub fn of(dialect: Dialect, family: Family) -> Self {
        let of_family = |family| match family {
            Family::Claude => Some(CLAUDE),
            Family::Gpt => Some(GPT),
            Family::Gemini => Some(GEMINI),
            _ => None,
        };
        of_family(family).or_else(|| of_family(provider::rules(dialect).only_family?)).unwrap_or(UNKNOWN)
    }

    pub fn text_tokens(&self, text: &str) -> u64 {
        (text::tokens(text, self.weights) * self.text_percent).div_ceil(100)
    }

    /// `tool` is as in the settings.
    pub fn declaration_tokens(&self, tool: &Json) -> u64 {
        let framing = &self.framing;
        let [name, description, parameters, native] = tool.fields(["name", "description", "parameters", "native"]);
        let schema = |json: &Json| framing.tool + self.text_tokens(json.raw()) * framing.schema_percent / 100;
        if native.is_null() {
            return self.text_tokens(&name.text()) + self.text_tokens(&description.text()) + schema(&parameters);
        }
        // A native declaration may be an ordinary function with options of the provider's, and then shows all it has.
        let keys = [
            "input_schema",
            "inputSchema",
            "parameters",
            "function",
            "functionDeclarations",
            "format",
            "custom",
            "toolSpec",
            "cachePoint",
        ];
        schema(&native) + if native.first_of(&keys).is_null() { framing.native_tool } else { 0 }
    }
}

/// Whether a block's field tells the provider how to handle it, and so never reaches the model.
pub fn is_unread_field(key: &str) -> bool {
    key == "cache_control"
}

/// Whether two names are one model: a response often names the dated snapshot behind an alias, or adds its host.
pub fn is_same_model(one: &str, other: &str) -> bool {
    one == other || bare(one) == bare(other)
}

fn bare(model: &str) -> String {
    let is_snapshot = |word: &str| {
        matches!(word, "latest" | "preview" | "1m]")
            || word.len() >= 3 && word.bytes().all(|byte| byte.is_ascii_digit())
    };
    name::canonical(model).split(['-', '[']).take_while(|word| !is_snapshot(word)).collect::<Vec<_>>().join("-")
}
