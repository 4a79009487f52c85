use super::finder::{self, Finder};
use super::plain::Simplifier;
use super::terms::Terms;
use super::*;
use crate::json::{Json, ToJson};

fn holds(text: &str, query: &str) -> bool {
    Query::new(query, Exactness::Inferred).unwrap().weigh(text, 0..0, Voice::Material).matches()
}

fn random_text(random: &mut fastrand::Rng, pieces: &[&str], count: std::ops::Range<usize>) -> String {
    (0..random.usize(count)).map(|_| *random.choice(pieces).unwrap()).collect()
}

/// As Python writes it.
fn in_ascii(json: &str) -> String {
    let escape = |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    json.encode_utf16().map(escape).collect()
}

const PIECES: &[&str] = &[
    "heron",
    "Heron",
    "HERONS",
    "wade",
    "wading",
    "go",
    "x",
    "7",
    "42",
    " ",
    " ",
    "\n",
    "\t",
    "_",
    "-",
    "\"",
    "/",
    "é",
    "e\u{301}",
    "É",
    "ж",
    "Ж",
    "«",
    "漢",
    "字",
    "が",
    "か\u{3099}",
    "회",
    "\u{1112}\u{116c}",
    "ไก่",
    "😀",
    "，",
    "Ａ",
];

#[test]
fn the_forms_of_a_word_find_each_other() {
    for forms in [
        "paint paints painted painting paintings",
        "hike hikes hiked hiking",
        "run runs running ran",
        "try tries tried trying",
        "study studies studied studying",
        "go goes going went gone",
        "use uses used using",
        "die dies died dying",
        "tie ties tied",
        "play plays played playing",
        "box boxes",
        "class classes",
        "movie movies",
        "adopt adopted adoption",
        "celebrate celebrating celebration",
        "organize organised organization",
        "child children",
        "allergy allergies allergic",
        "travel travelled traveling",
        "книга книгу книгой",
        "Wohnung Wohnungen",
        "gatto gatti",
        "résumé resume RÉSUMÉ re\u{301}sume\u{301}",
        "ÉCOLE école",
        "İzmir izmir",
        "Łódź lodz",
        "ＡＰＩ api APIs",
        "parseConfigFile parse_config_file parse-config-file ParseConfigFile PARSE_CONFIG_FILE",
        "isOk is_ok",
        "utf8 UTF-8",
    ] {
        for (one, other) in forms.split(' ').flat_map(|one| forms.split(' ').map(move |other| (one, other))) {
            assert!(holds(&format!("so {one}."), other), "{other} in {one}");
        }
    }
}

#[test]
fn the_words_that_frame_a_question_count_for_less() {
    let terms = Terms::of("asked discussing kinds mentioned remember said sort talked told types heron").list;
    let whole: Vec<_> = terms.iter().filter(|term| term.weight == 1.0).map(|term| &term.text).collect();
    assert_eq!(whole, [b"heron"]);
}

#[test]
fn words_that_only_look_alike_do_not() {
    for pair in ["car care", "hat hate", "plan plant", "cat concatenate", "internet interval", "バス パス"] {
        let (one, other) = pair.split_once(' ').unwrap();
        assert!(!holds(one, other) && !holds(other, one), "{pair}");
    }
}

#[test]
fn the_finder_sees_every_piece_wherever_it_lies_in_a_block() {
    let (mut random, mut simplifier) = (fastrand::Rng::with_seed(2), Simplifier::new());
    let mut finder = Finder::new(Terms::of("heron").list);
    for _ in 0..5000 {
        let text = random_text(&mut random, PIECES, 0..60);
        let plain = simplifier.plain(&text);
        let (bytes, mut at, mut expected) = (plain.as_bytes(), 0, Vec::new());
        while let Some(own) = plain[at..].chars().next() {
            let end = if finder::is_word_byte(bytes[at]) { finder::piece_end(bytes, at) } else { at + own.len_utf8() };
            expected.extend(["heron", "herons"].contains(&&*plain[at..end].to_lowercase()).then_some(at));
            at = end;
        }
        let mut found = Vec::new();
        finder.find(bytes, &mut |own| {
            found.push(own.start);
            true
        });
        assert!(expected.iter().all(|at| found.contains(at)), "{plain:?}: {found:?}, not {expected:?}");
        assert!(found.iter().all(|at| bytes[*at..][..4].eq_ignore_ascii_case(b"hero")), "{plain:?}");
    }
}

#[test]
fn a_skim_of_any_encoding_misses_nothing_that_the_text_holds() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1500 {
        let (text, asked) = (random_text(&mut random, PIECES, 0..30), random_text(&mut random, PIECES, 1..4));
        let Some(mut query) = Query::new(&asked, Exactness::Strict) else { continue };
        let real = query.weigh(&text, 0..0, Voice::Material);
        let (once, escaped) = (text.to_json(), in_ascii(&text.to_json()));
        assert_eq!(Json::parse(&*escaped).unwrap().text(), text);
        for json in [once.replace('/', "\\/"), once.to_json(), escaped.to_json(), once, escaped] {
            let guess = query.skim(&json, Voice::Material);
            assert!(guess.terms & real.terms == real.terms && guess.tier >= real.tier, "{asked:?} in {json}");
        }
    }
}

#[test]
fn a_phrase_finds_itself_however_either_side_is_written() {
    let spellings = [
        ["é", "e\u{301}", "E\u{301}"],
        ["ệ", "e\u{323}\u{302}", "ê\u{323}"],
        ["й", "и\u{306}", "Й"],
        ["が", "か\u{3099}", "が"],
        ["록", "\u{1105}\u{1169}\u{11a8}", "로\u{11a8}"],
        ["ো", "\u{9c7}\u{9be}", "ো"],
        ["漢", "漢", "漢"],
        ["x", "X", "x"],
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..5000 {
        let letters: Vec<_> = (0..random.usize(1..6)).map(|_| random.choice(spellings).unwrap()).collect();
        let mut spell = || letters.iter().map(|ways| ways[random.usize(..3)]).collect::<String>();
        let (asked, written) = (spell(), spell());
        let (phrase, text) = (Phrase::new(&asked), format!("a\u{30a} {written}."));
        assert!(phrase.may_match(&text) && phrase.may_match(&in_ascii(&text)), "{asked} in {text}");
        assert_eq!(phrase.find(&text).map(|found| &text[found]), Some(&*written), "{asked} in {text}");
    }
    assert_eq!(Phrase::new("resume").find("résumé re\u{301}sume\u{301}"), None);
}

#[test]
fn a_passage_is_given_in_the_bytes_of_the_text() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut query = Query::new("stork nests", Exactness::Inferred).unwrap();
    let rarity = Shortlist::<()>::new(&query, 1, false).finish().1;
    for _ in 0..2000 {
        let [before, after] = [(); 2].map(|()| random_text(&mut random, PIECES, 0..30));
        let text = format!("{before} Sto\u{308}rks nést {after}");
        let passage = query.judge(&text, 0..0, Voice::Material, &rarity, &[]).passage;
        assert_eq!(&text[passage], "Sto\u{308}rks nést", "{text:?}");
    }
}

#[test]
fn a_shortlist_holds_a_bounded_number_and_keeps_the_rare_match_wherever_it_comes() {
    let mut query = Query::new("heron pond", Exactness::Inferred).unwrap();
    let [common, rare] = ["the pond, the pond", "a heron"].map(|text| query.skim(text, Voice::Speech));
    for place in [0, 1, 700, 4999] {
        let (mut shortlist, item) = (Shortlist::new(&query, 10, true), std::rc::Rc::new(()));
        for at in 0..5000 {
            shortlist.push(if at == place { rare.clone() } else { common.clone() }, Some((at, item.clone())));
            assert!(std::rc::Rc::strong_count(&item) < 40);
        }
        let (kept, _, is_full) = shortlist.finish();
        assert!(is_full && kept.len() == 10 && kept.iter().any(|own| own.item.0 == place), "{place}");
    }
}
