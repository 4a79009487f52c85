use super::*;
use crate::search::{Query, Voice};

const SHAPE: Shape = Shape { bytes: 100, voice: Voice::Speech };
const PIECES: &[&str] = &[
    "heron",
    "Herons",
    "heroic",
    "wade",
    "wading",
    "try",
    "tried",
    "go",
    "went",
    "noble",
    "nobility",
    "casa",
    "casas",
    "caso",
    "config",
    "configure",
    "e",
    "x",
    "7",
    "42",
    " ",
    " ",
    " ",
    " ",
    " ",
    "\n",
    "\\n",
    "[31m",
    "_",
    "-",
    "é",
    "über",
    "дом",
    "дома",
    "Ж",
    "«",
    "漢",
    "字",
    "が",
    "회",
    "ก",
    "า",
    "ร",
    "🙂",
];

/// What the index says of `text`, given only the rows that a database would find.
fn through_index(query: &mut Query, text: &str) -> Option<crate::search::score::Evidence> {
    let (mut vocabulary, mut keys) = (Vocabulary::new(), Keys::new(None));
    vocabulary.add(1, text);
    let wanted = keys.of_query(query);
    let mut rows = vocabulary.rows(&mut keys);
    rows.retain(|(terms, _)| terms.split(' ').any(|term| wanted.iter().any(|own| own == term)));
    Postings::new(query, &rows.into_iter().map(|(_, text)| text).collect::<Vec<_>>(), 1).evidence(1, SHAPE)
}

#[test]
fn the_index_says_what_the_text_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text =
        |most: usize| -> String { (0..random.usize(1..most)).map(|_| *random.choice(PIECES).unwrap()).collect() };
    for _ in 0..3000 {
        let (asked, text) = (text(4), text(20));
        let mut query = Query::of_any(&format!("{asked}."));
        let (indexed, read) = (through_index(&mut query, &text).unwrap(), query.count(&text, SHAPE));
        let counts = |own: &crate::search::score::Evidence| (0..64).map(|term| own.frequency(term)).collect::<Vec<_>>();
        assert_eq!(counts(&indexed), counts(&read), "{asked:?} in {text:?}");
    }
}

#[test]
fn the_index_never_rules_out_a_phrase_that_is_there() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut text =
        |most: usize| -> String { (0..random.usize(1..most)).map(|_| *random.choice(PIECES).unwrap()).collect() };
    for _ in 0..3000 {
        let phrase = format!("heron {}", text(5));
        let (mut query, text) = (Query::of_any(&format!("\"{phrase}\"")), format!("{} {phrase} {}", text(9), text(9)));
        let indexed = through_index(&mut query, &text).unwrap();
        assert!(query.may_hold_literal(&indexed) && query.count(&text, SHAPE).tier > 1, "{phrase:?} in {text:?}");
    }
    let mut query = Query::of_any("\"grey heron\"");
    let apart = through_index(&mut query, "A grey sky, a grey sea, and a heron.").unwrap();
    assert!(!query.may_hold_literal(&apart));
}

#[test]
fn an_entry_with_too_many_words_is_left_to_be_read() {
    let text: String = (0..300_000).map(|number| format!("{number} ")).collect();
    assert!(through_index(&mut Query::of_any("heron"), &text).is_none());
}
