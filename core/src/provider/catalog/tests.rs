use super::table::BUILT_IN;
use super::*;
use crate::provider::profile::Profile;

fn listing(catalog: &Catalog, model: &str) -> Listing {
    Listing::of(catalog, Dialect::OpenAiChat, model, &ProfileOverrides::default()).unwrap()
}

#[test]
fn the_built_in_catalog_passes_the_checks_of_a_callers_and_changes_nothing_as_one() {
    let same = read(BUILT_IN).unwrap();
    assert_eq!(same.0.as_ref().unwrap().warning, None);
    for key in Table::built_in().keys("") {
        let profile = |catalog| Profile::of(catalog, Dialect::OpenAiChat, key, &Json::NULL).unwrap();
        let built_in = Catalog::default();
        assert_eq!(profile(&same), profile(&built_in), "{key}");
        assert!(profile(&same).window.is_some() && profile(&same).stand_in.is_none(), "{key}");
    }
}

#[test]
fn a_later_version_takes_the_figures_of_the_newest_of_its_line() {
    let models = r#"{
        "acme-2": {"window": 2}, "acme-2.5": {"window": 25}, "acme-9": {"outputMax": 1}, "acme-1-mini": {"window": 1},
        "acme-k2-pro-preview": {"window": 3}, "acme-large-2512": {"window": 4}, "acme-v-8b": {"window": 5},
        "bedrock/amazon-acme-1": {"window": 6}
    }"#;
    let catalog = read(&format!(r#"{{"version":1,"models":{models}}}"#)).unwrap();
    for (model, sibling) in [
        ("acme-3", Some("acme-2-5")),
        ("acme-2.10", Some("acme-2-5")),
        ("ACME-3-20270101", Some("acme-2-5")),
        ("openrouter/acme/acme-3-preview:nitro", Some("acme-2-5")),
        ("acme-2-mini-latest", Some("acme-1-mini")),
        ("acme-k3-pro", Some("acme-k2-pro-preview")),
        ("acme-large-2703", Some("acme-large-2512")),
        ("eu.amazon.acme-4-v1:0", Some("bedrock/amazon-acme-1")),
        ("acme-2.1", None),
        ("acme-1", None),
        ("acme-3-nano", None),
        ("acme-3:8b", None),
        ("acme-3-8b", None),
        ("acme-v-70b", None),
        ("acme-large-2411", None),
        ("acme-99999999999999999999", None),
    ] {
        let found = listing(&catalog, model);
        assert_eq!(found.stand_in.as_deref(), sibling, "{model}");
        assert_eq!(found.window(), sibling.and_then(|sibling| listing(&catalog, sibling).window()), "{model}");
    }
}

#[test]
fn prices_follow_the_length_of_the_request() {
    let text = r#"{"version":1,"models":{"acme-1":{"window":9,"prices":{"input":1,"cached":0.1,"output":2,
        "tiers":[{"above":200,"input":5,"output":6},{"above":100,"input":3,"cacheWrite":3.5,"output":4}]}}}}"#;
    let catalog = Catalog::parse(text).unwrap();
    let prices = |model, tokens| {
        let found = catalog.prices(Dialect::OpenAiChat, model, tokens)?;
        Some((found.input, found.cached, found.cache_write, found.output))
    };
    assert_eq!(prices("acme-1", 100), Some((1.0, Some(0.1), None, 2.0)));
    assert_eq!(prices("acme-1", 101), Some((3.0, None, Some(3.5), 4.0)));
    assert_eq!(prices("acme-2", 201), Some((5.0, None, None, 6.0)));
    assert_eq!(prices("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 0), Some((3.0, Some(0.3), Some(3.75), 15.0)));
    assert_eq!(prices("gpt-5.4", 300_000), Some((5.0, Some(0.5), None, 22.5)));
    for model in ["unheard-of", "openai/gpt-5.2:free", "mistral-small:24b"] {
        assert_eq!(prices(model, 0), None, "{model}");
    }
}

#[test]
fn a_file_is_read_as_editors_save_it() {
    let text = "\u{feff}{\r\n\"version\": 1,\r\n\"models\": {\"é\": {\"window\": 7}}\r\n}\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for content in [text.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(listing(&Catalog::parse(content).unwrap(), "é").window(), Some(7));
    }
    assert!(Catalog::parse(b"{\"\xff").unwrap_err().message.contains("UTF-8"));
}

#[test]
fn patterns_agree_with_their_definition() {
    fn defined(pattern: &[u8], text: &[u8]) -> bool {
        match (pattern, text) {
            ([], _) => text.is_empty(),
            ([b'*', rest @ ..], _) => (0..=text.len()).any(|at| defined(rest, &text[at..])),
            ([b'#', rest @ ..], [b'0'..=b'9', tail @ ..]) | ([b'^', rest @ ..], [b'A'..=b'Z', tail @ ..]) => {
                defined(rest, tail)
            }
            ([wanted, rest @ ..], [byte, tail @ ..]) => wanted == byte && defined(rest, tail),
            _ => false,
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = |letters: &str| -> String {
        (0..random.usize(..7)).map(|_| char::from(letters.as_bytes()[random.usize(..letters.len())])).collect()
    };
    for _ in 0..20_000 {
        let (pattern, text) = (word("ab**#^"), word("aab1B"));
        assert_eq!(name::matches(&pattern, &text), defined(pattern.as_bytes(), text.as_bytes()), "{pattern} {text}");
    }
}

#[test]
fn no_name_is_an_error() {
    let pieces =
        ["claude", "gpt", "us.", "ft:", "-", ".", ":", "/", "@", "[1m]", "v1", "4", "65536", "é", "\"", "\n", "\\"];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let model: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(Profile::of(&Catalog::default(), Dialect::Anthropic, &model, &Json::NULL).is_ok(), "{model}");
    }
}
