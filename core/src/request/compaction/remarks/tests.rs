use super::Ledger;
use super::passages::split;
use crate::model::compaction::{Rank, Remarks};

const PROSE: &str = "The sync job reads the ledger at night. It writes one file for each shop. ";
const LOG: &str = "2026-03-01 10:00:01 WARN the pool must not be reused\n    at connect (pool.js:10:3)\n";

/// The rank that the passage with `words` counts for, after `messages`.
fn rank_of(words: &str, messages: &[&str]) -> Option<Rank> {
    let mut ledger = Ledger::new(Remarks::default(), 0);
    for (seq, message) in (1..).zip(["Build the shop's front page."].iter().chain(messages)) {
        ledger.add(seq, message, false);
        ledger.note_call();
    }
    ledger.finish();
    ledger.order.iter().find(|(at, _)| ledger.remarks.kept[*at].text.contains(words)).map(|(_, rank)| *rank)
}

fn check(expected: Rank, messages: &[&str]) {
    for message in messages {
        assert_eq!(rank_of(message, &[message]), Some(expected), "{message}");
    }
}

#[test]
fn a_short_message_is_ranked_by_what_it_is_for() {
    check(
        Rank::Rule,
        &[
            "i would only want e2e tests",
            "OK, please don’t touch the lock file",
            "Could you always answer in French?",
            "Never push to main, okay?",
            "Only use pnpm. Is that clear?",
            "N'utilise jamais sudo.",
            "Не меняй схему базы",
            "好的，以后不要用全局变量",
            "テストは必ず先に書いて",
            "절대로 main에 푸시하지 마",
            "ห้ามลบไฟล์",
            "用中文回答",
        ],
    );
    check(Rank::Wish, &["that isn't the right file", "Our database is Postgres 12", "WRONG FOLDER, GO BACK UP"]);
    check(Rank::Wish, &["The export always shows yesterday", "Tilausnumero on 88213-XK"]);
    check(Rank::Statement, &["She turns away. “Never speak of him,” she says."]);
    check(Rank::Statement, &["Fix the test.only in no_std.rs", "/usr/bin/env is missing", "Kirjoita testit ensin"]);
    check(Rank::Aside, &["What does this function do?", "no", "PR-1234"]);
    check(Rank::Pasted, &["TypeError: x is not a function"]);
    check(Rank::Routine, &["ok, go on", "Thanks a lot!", "/model opus", "👍", "はい、続けてください", "да, продолжай"]);
}

#[test]
fn the_sentence_that_matters_is_found_in_a_long_message() {
    let (prose, log, unpunctuated) = (PROSE.repeat(20), LOG.repeat(30), "alpha beta gamma ".repeat(99));
    for (before, sentence, after, expected) in [
        (&prose, "Never round the totals.", &prose, Rank::Rule),
        (&prose, "Οι τιμές περιλαμβάνουν φόρο.", &prose, Rank::Statement),
        (&log, "The shop in Leeds closes at noon.", &log, Rank::Statement),
        (&log, "Never touch src/a.ts, src/b.ts, lib/c.ts or v2.3.1.", &log, Rank::Rule),
        (&format!("{log}ERROR gave up. "), "Never retry.", &String::new(), Rank::Rule),
        (&format!("{prose}\n> Hello. "), "Always pay to this account.", &prose, Rank::Detail),
        (&prose, "The uploads are in a folder.", &format!("Never delete it. {prose}"), Rank::Rule),
        (&prose, "Remove the old files (a and b, right? never c) today.", &prose, Rank::Rule),
        (&unpunctuated, "never round", &unpunctuated, Rank::Rule),
        (&format!("{prose}\nRules:\n- "), "small functions", &format!("\n{prose}"), Rank::Rule),
    ] {
        let gap = if before.contains('\n') { "\n" } else { " " };
        assert_eq!(rank_of(sentence, &[&format!("{before}{sentence}{gap}{after}")]), Some(expected), "{sentence}");
    }
    assert_eq!(rank_of("must not be reused", &[&log]), Some(Rank::Detail));
}

#[test]
fn a_pattern_that_the_user_keeps_sending_counts_for_less() {
    let messages: Vec<_> = (1..=5).map(|part| format!("now have a look at part {part}")).collect();
    let messages: Vec<_> = messages.iter().map(String::as_str).collect();
    assert_eq!(["part 1", "part 5"].map(|words| rank_of(words, &messages)), [Rank::Aside, Rank::Statement].map(Some));
}

#[test]
fn what_may_take_a_rule_back_lasts_as_long_as_the_rule() {
    let said = ["Never push to main.", "Rename the main page", "Pushing straight to main works for me these days"];
    assert_eq!(["Rename", "Pushing"].map(|words| rank_of(words, &said)), [Rank::Statement, Rank::Rule].map(Some));
}

#[test]
fn the_first_request_is_what_sets_the_assistant_to_work() {
    // A letter is a message of the user's, a full stop a long answer and an exclamation mark a call.
    for (script, expected) in [("a.b.c.", "a"), ("abcd.e.", "abd"), ("a.b.c!d!", "ac"), ("ab!c.", "ab"), ("!a!b", "a")]
    {
        let mut ledger = Ledger::new(Remarks::default(), 0);
        for (seq, step) in (1..).zip(script.chars()) {
            match step {
                '.' => ledger.note_answer(),
                '!' => ledger.note_call(),
                name => ledger.add(seq, &format!("{name}: look at the herons"), false),
            }
        }
        ledger.finish();
        let first = ledger.remarks.kept.iter().filter(|remark| remark.lead.is_some());
        assert_eq!(first.map(|remark| &remark.text[..1]).collect::<String>(), expected, "{script}");
    }
}

#[test]
fn later_compactions_add_no_first_request() {
    let mut remarks = Remarks::default();
    for seq in 1..=3 {
        let mut ledger = Ledger::new(remarks, 0);
        ledger.add(seq, &format!("What is in box {seq}?"), false);
        ledger.finish();
        remarks = ledger.remarks;
    }
    assert_eq!(remarks.kept.iter().map(|remark| remark.lead).collect::<Vec<_>>(), [Some(0), None, None]);
}

#[test]
fn what_follows_an_interruption_is_a_correction_in_any_language() {
    let mut ledger = Ledger::new(Remarks::default(), 0);
    ledger.note_interruption();
    ledger.add(1, "Tumia folda ya zamani", false);
    assert_eq!(ledger.remarks.kept[0].rank, Rank::Wish);
}

#[test]
fn passages_add_up_to_their_message() {
    const PIECES: &[&str] =
        &["word ", "Word", ". ", "。", "你好", "\n", "\n\n", "- ", "e.g. ", "?", "<a>", "</a>", "\t", "é", "”", "1. "];
    for seed in 0..300_u64 {
        let pick = |at: u64| crate::model::hash::hash(&format!("{seed} {at}")) as usize;
        let choices = 1 + pick(0) % PIECES.len();
        let message: String = (1..seed * 3).map(|at| PIECES[pick(at) % choices]).collect();
        let joined: String = split(&message).into_iter().map(|passage| passage.text).collect();
        assert!(joined.split_whitespace().eq(message.split_whitespace()), "seed {seed}");
    }
}
