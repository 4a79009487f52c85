//! The two tools that the `recall` setting gives the model. Their output is bounded.

use super::readable::Searcher;
use super::{Archive, READ_CHARS, Wanted, check_query};
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::{Json, clip_chars};
use crate::model::message::Call;
use crate::search::contains;
use crate::session::Handle;
use crate::session::settings::StoredSettings;

const SEARCH: &str = "history_search";
const OUTPUT_LABEL: &str = "[history] ";
const HITS_MAX: usize = 10;
const PAGES_MAX: u64 = 10;
const HIT_CHARS: usize = 300;

/// As the `tools` setting writes them.
const DEFINITIONS: &str = concat!(
    r#"[{"name":"history_search","description":"Search this whole conversation, including what was summarised or "#,
    r#"removed to save room. Takes words, a question or "#,
    r#"an \"exact phrase\". Gives entry numbers and excerpts, best first.","#,
    r#""parameters":{"type":"object","properties":{"text":{"type":"string"},"before":{"type":"integer","#,
    r#""description":"Only entries before this number"},"page":{"type":"integer"}},"#,
    r#""required":["text"]},"repeatable":true},"#,
    r#"{"name":"history_read","description":"Read an earlier entry of this conversation in full, by its number (#N).","#,
    r#""parameters":{"type":"object","properties":{"seq":{"type":"integer"},"offset":{"type":"integer","#,
    r#""description":"The character to start at"}},"required":["seq"]},"repeatable":true}]"#,
);

/// `tools` and then these. A tool of the user's with one of their names takes its place.
pub fn added_to(tools: &Json) -> Json {
    let own = Json::trusted(DEFINITIONS.into());
    let is_free = |own: &Json| tools.items().all(|tool| tool.get("name") != own.get("name"));
    let all: Vec<Json> = tools.items().chain(own.items().filter(is_free)).collect();
    Json::of(&all)
}

pub async fn run(handle: &Handle, io: &Io, settings: &StoredSettings, call: &Call) -> Result<String> {
    let mut session = handle.synced(io).await?;
    let (archive, window) = (Archive::of(&session.log), session.target(settings)?.profile.window);
    drop(session);
    archive.run_tool(io, &call.name, &call.input, window.unwrap_or_default()).await
}

/// Whether `text` is only a call of these tools, or their output.
pub(super) fn is_own_traffic(text: &str) -> bool {
    text.starts_with(OUTPUT_LABEL) || text.contains("[call history_search]")
}

/// False if a message with this JSON is none of that.
pub fn may_be_own_traffic(json: &str) -> bool {
    [SEARCH, OUTPUT_LABEL].iter().any(|sign| contains(json.as_bytes(), sign.as_bytes()))
}

impl Archive {
    /// The output takes at most about a tenth of `window`, so that reading back never forces the next compaction.
    async fn run_tool(&self, io: &Io, name: &str, input: &Json, window: u64) -> Result<String> {
        let chars = (window / 4).clamp(2 * HIT_CHARS as u64, READ_CHARS as u64) as usize;
        // Models often quote numbers, and copy the `#`.
        let number = |key| input.get(key).raw().trim_matches(['"', '#']).parse::<u64>().ok();
        if name == SEARCH {
            return self.search_for_model(io, &input.get("text").text(), number("before"), number("page"), chars).await;
        }
        let seq = number("seq").ok_or_else(|| Error::invalid_argument("`seq` must be an entry's number."))?;
        let passage = self.read(io, seq, Searcher::Model, number("offset").unwrap_or(0), chars).await?;
        let rest =
            passage.next.map(|next| format!("\n[{} characters in all; go on with offset {next}]", passage.length));
        Ok(format!("{OUTPUT_LABEL}#{seq} {}:\n{}{}", passage.role, passage.text, rest.unwrap_or_default()))
    }

    async fn search_for_model(
        &self,
        io: &Io,
        text: &str,
        before: Option<u64>,
        page: Option<u64>,
        chars: usize,
    ) -> Result<String> {
        check_query(text)?;
        let page = page.unwrap_or(1).max(1);
        if page > PAGES_MAX {
            return Err(Error::invalid_argument(format!("`page` goes up to {PAGES_MAX}. Add words to the text.")));
        }
        let (limit, before) = ((chars / HIT_CHARS).min(HITS_MAX), before.filter(|before| *before > 0));
        let wanted = Wanted { limit: page as usize * limit + 1, before, role: None };
        let mut hits = self.best(io, text, Searcher::Model, wanted).await?;
        if hits.is_empty() {
            // Ranking knows whole words, and the text may be a part of one.
            hits = self.newest(io, text.trim(), Searcher::Model, wanted).await?.hits;
        }
        let hits = hits.get((page as usize - 1) * limit..).unwrap_or_default();
        if hits.is_empty() {
            return Ok(format!("{OUTPUT_LABEL}No entry matches. Try other words, or no quotation marks."));
        }
        let lines = hits.iter().take(limit).map(|hit| {
            let excerpt = clip_chars(&hit.excerpt, HIT_CHARS);
            format!("\n#{} {}, offset {}: {excerpt}", hit.seq, hit.role, hit.offset)
        });
        let more = (hits.len() > limit && page < PAGES_MAX).then(|| format!("\n[more on page {}]", page + 1));
        let more = more.unwrap_or_default();
        Ok(format!("{OUTPUT_LABEL}Matches, best first:{}{more}", lines.collect::<String>()))
    }
}
