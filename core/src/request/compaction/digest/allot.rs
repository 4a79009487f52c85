//! Shares a digest's room between the user's words, the state of the work, and what the assistant said.

use super::layout::{HEADING_TOKENS, Style};
use crate::model::compaction::{PayloadLine, Rank, Remarks, Topic};
use crate::request::compaction::action::only_looks;
use crate::request::compaction::collector::{FactCollector, PROSE_BYTES_MAX};
use crate::request::compaction::facts::{Facts, Section};
use crate::request::compaction::remarks::Quotes;
use crate::request::compaction::text::{self, even_share};
use crate::request::size::text_tokens;

/// The first request gets a quarter of the room, and of a small one up to this much.
const FIRST_REQUEST_TOKENS: u64 = 150;
/// The state of the work, and each topic's share of the room in percent.
const STATE: [(Topic, u64); 5] =
    [(Topic::Todos, 10), (Topic::Changed, 12), (Topic::Failures, 7), (Topic::Commands, 6), (Topic::Read, 4)];
/// A heading and a line or two. In a small room it is better to show a few sections than to name them all.
const SECTION_TOKENS_MIN: u64 = 50;
const PROSE_BYTES_MIN: usize = 150;
const CAUSE_BYTES_MIN: usize = 75;

/// The lines that fit `room`, and the user's words for the next compaction. `names` tokens are left for the index of
/// names, unless something that matters more needs them.
pub fn choose(collector: &FactCollector, summarized_to: u64, room: u64, names: u64) -> (Facts, Remarks) {
    let all = &collector.facts;
    let quotes = Quotes::new(&collector.ledger, all);
    let mut choice = Choice { all, summarized_to, chosen: all.clone(), spent: [0; Topic::ALL.len()], quotes, room };
    let percent = |percent: u64| room * percent / 100;
    Topic::ALL.iter().for_each(|topic| *choice.chosen.section_mut(*topic) = take(all, *topic, summarized_to, 0).0);

    let heading = HEADING_TOKENS.min(room);
    choice.room -= heading;
    choice.quotes.take_first_request(percent(25).max(FIRST_REQUEST_TOKENS.min(percent(75))).min(choice.room));
    let failure = failure_tokens(all).filter(|tokens| *tokens <= choice.spare());
    choice.grow(Topic::Failures, failure.unwrap_or(0));
    choice.quote(Rank::Rule, percent(percent_first(Rank::Rule)));
    choice.quotes.take_newest(choice.quotes.tokens + choice.spare() / 2);
    for rank in [Rank::Wish, Rank::Statement] {
        choice.quote(rank, percent(percent_first(rank)));
    }

    // The state shares what is left in proportion, and hands back what it does not need.
    let shares: u64 = STATE.iter().map(|(_, share)| share).sum();
    let left = choice.spare().min(percent(shares));
    STATE.iter().for_each(|(topic, share)| choice.grow(*topic, (left * share / shares).max(SECTION_TOKENS_MIN)));
    choice.grow(Topic::Todos, percent(10));
    choice.quote(Rank::Wish, room);
    choice.grow(Topic::Assistant, percent(5));
    choice.quote(Rank::Statement, room);

    choice.grow(Topic::Assistant, percent(20).min(choice.spare() / 2));
    choice.quotes.take_first_request(choice.quotes.tokens + percent(25).min(choice.spare() / 2));
    choice.quote(Rank::Aside, choice.quotes.tokens + choice.spare() / 2);
    choice.room -= names.min(choice.spare());
    // Each in turn may take a third of what is left, so that the first cannot take it all. Then each may take all.
    for divisor in [3, 1] {
        choice.quote(Rank::Detail, choice.quotes.tokens + choice.spare() / divisor);
        for topic in [Topic::Todos, Topic::Changed, Topic::Failures, Topic::Assistant, Topic::Commands, Topic::Read] {
            choice.grow(topic, choice.spare() / divisor);
        }
    }
    choice.quote(Rank::Routine, room);

    *choice.chosen.section_mut(Topic::User) = choice.quotes.section();
    (choice.chosen, choice.quotes.handed_on())
}

/// The share of the room up to which the user's words of this rank go before the state of the work.
fn percent_first(rank: Rank) -> u64 {
    match rank {
        Rank::Rule => 85,
        Rank::Wish => 78,
        _ => 68,
    }
}

/// The least room in which [`choose`] quotes the first request, and the user's words down to the rank `least`.
pub fn room_to_quote(collector: &FactCollector, least: Rank) -> u64 {
    let mut quotes = Quotes::new(&collector.ledger, &collector.facts);
    quotes.take_first_request(FIRST_REQUEST_TOKENS);
    let request = quotes.tokens;
    quotes.take_down_to(least, u64::MAX);
    let room = (request * 100).div_ceil(75).max((quotes.tokens * 100).div_ceil(percent_first(least)));
    if room == 0 { 0 } else { room + HEADING_TOKENS + failure_tokens(&collector.facts).unwrap_or(0) }
}

struct Choice<'a> {
    all: &'a Facts,
    summarized_to: u64,
    chosen: Facts,
    /// By topic. The user's words are counted by `quotes`.
    spent: [u64; Topic::ALL.len()],
    quotes: Quotes<'a>,
    room: u64,
}

impl Choice<'_> {
    fn spare(&self) -> u64 {
        self.room.saturating_sub(self.quotes.tokens + self.spent.iter().sum::<u64>())
    }

    /// Quotes the user down to the rank `least`, as far as all quotes stay within `tokens`.
    fn quote(&mut self, least: Rank, tokens: u64) {
        self.quotes.take_down_to(least, tokens.min(self.quotes.tokens + self.spare()));
    }

    /// Gives a topic up to `tokens` more.
    fn grow(&mut self, topic: Topic, tokens: u64) {
        let allowed = self.spent[topic as usize] + tokens.min(self.spare());
        let (section, cost) = take(self.all, topic, self.summarized_to, allowed);
        (*self.chosen.section_mut(topic), self.spent[topic as usize]) = (section, cost);
    }
}

/// What the newest open failure costs at its shortest.
fn failure_tokens(all: &Facts) -> Option<u64> {
    let newest = all.section(Topic::Failures).lines.iter().rev().min_by_key(|line| only_looks(&line.text))?;
    Some(HEADING_TOKENS + text_tokens(&Style::new(all, Topic::Failures).line(&shortest(newest))))
}

fn shortest(line: &PayloadLine) -> PayloadLine {
    PayloadLine { text: text::shorten(&line.text, CAUSE_BYTES_MIN), ..line.clone() }
}

/// The most important lines of a topic that fit `tokens`, and what they cost.
fn take(all: &Facts, topic: Topic, summarized_to: u64, tokens: u64) -> (Section, u64) {
    let (source, style) = (all.section(topic), Style::new(all, topic));
    // A model's summary tells what the assistant said better than excerpts do.
    let order = by_importance(topic, source, if topic == Topic::Assistant { summarized_to } else { 0 });
    let bytes = (tokens * 3).min(1 << 24) as usize;
    let sizes: Vec<_> = order.iter().map(|at| source.lines[*at].text.len() as u64).collect();
    let even_bytes = (even_share(sizes, bytes as u64).min(PROSE_BYTES_MAX as u64) as usize).max(PROSE_BYTES_MIN);
    let mut cost = HEADING_TOKENS + text_tokens(style.folder);
    let mut kept = vec![None; source.lines.len()];
    let mut shown = 0;
    for &at in &order {
        let mut line = source.lines[at].clone();
        if topic == Topic::Assistant {
            line.text = text::shorten(&line.text, even_bytes.max(if shown == 0 { bytes * 2 / 5 } else { 0 }));
        }
        if topic == Topic::Failures && shown == 0 && cost + text_tokens(&style.line(&line)) > tokens {
            line = shortest(&line);
        }
        let line_cost = text_tokens(&style.line(&line));
        if cost + line_cost > tokens {
            break;
        }
        (cost, shown, kept[at]) = (cost + line_cost, shown + 1, Some(line));
    }
    let mut section = Section { omitted: source.omitted, ..Section::default() };
    order.iter().filter(|at| kept[**at].is_none()).for_each(|at| section.omit(source.lines[*at].seq));
    section.lines = kept.into_iter().flatten().collect();
    let has_note = section.omitted.is_some() && topic != Topic::Assistant && tokens >= HEADING_TOKENS;
    (section, if shown > 0 { cost } else { u64::from(has_note) * HEADING_TOKENS })
}

/// The positions of the lines after entry `after`, the most important first.
fn by_importance(topic: Topic, Section { lines, .. }: &Section, after: u64) -> Vec<usize> {
    let is_minor = |at: &usize| matches!(topic, Topic::Commands | Topic::Failures) && only_looks(&lines[*at].text);
    let newest_first = (0..lines.len()).rev().filter(|at| lines[*at].seq > after);
    let (minor, mut order): (Vec<_>, Vec<_>) = newest_first.partition(is_minor);
    order.extend(minor);
    if topic == Topic::Todos {
        order.reverse();
    }
    order
}

#[cfg(test)]
mod tests {
    use super::super::layout::sections_text;
    use super::*;

    #[test]
    fn a_small_digest_shows_the_newest_failure_and_counts_what_found_no_room() {
        let mut all = Facts::default();
        for seq in 1..40 {
            all.section_mut(Topic::Changed).push(PayloadLine { seq, text: format!("src/f{seq}.ts"), outcome: None });
        }
        all.section_mut(Topic::Read).push(PayloadLine { seq: 40, text: "long name ".repeat(200), outcome: None });
        all.section_mut(Topic::Failures).push(PayloadLine {
            seq: 41,
            text: "npm test".into(),
            outcome: Some("red".into()),
        });
        let mut collector = FactCollector::new(None, &Default::default(), 0);
        collector.facts = all;
        let text = sections_text(&choose(&collector, 0, 80, 0).0, 40);
        assert!(text.contains("- #41 `npm test` → red"), "{text}");
        assert!(text.contains("## Files read (1 more in #40-40)"), "{text}");
    }
}
