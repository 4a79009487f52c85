//! The names of the wire formats. What each one means is in `provider`.

use super::word::words;

words! {
    /// A provider's wire format.
    pub enum Dialect {
        /// The Messages API.
        Anthropic = "anthropic",
        /// The Chat Completions API, and the many hosts that imitate it.
        OpenAiChat = "openai-chat",
        /// The Responses API.
        OpenAiResponses = "openai-responses",
        /// Google's `generateContent`.
        Gemini = "gemini",
        /// The model messages of Vercel's AI SDK.
        AiSdk = "ai-sdk",
        /// Amazon Bedrock's Converse API.
        BedrockConverse = "bedrock-converse",
    }
}
