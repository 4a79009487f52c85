use super::*;
use crate::json;

#[test]
fn settings_are_written_with_only_what_was_said() {
    let summarizer = Summarizer::default().model("small").extra(Json::parse(r#"{"b":1.0,"a":2}"#).unwrap());
    let compaction = CompactionSettings::default().background(false).summarizer(summarizer);
    let cases = [
        (Settings::default(), "{}"),
        (Settings::new(Dialect::Gemini, "g").window(8000), r#"{"dialect":"gemini","model":"g","window":8000}"#),
        (Settings::default().system("Be brief.").compaction(false), r#"{"system":"Be brief.","compaction":false}"#),
        (
            Settings::default().compaction(compaction),
            r#"{"compaction":{"background":false,"summarizer":{"model":"small","extra":{"b":1.0,"a":2}}}}"#,
        ),
        (
            Settings::default().tools([Tool::new("rm").needs_approval(true)]).parent("main"),
            r#"{"tools":[{"name":"rm","needsApproval":true}],"parent":{"thread":"main"}}"#,
        ),
    ];
    for (settings, text) in cases {
        assert_eq!(json::encode(&settings).unwrap(), text);
        assert_eq!(Json::parse(text).unwrap().decode::<Settings>().unwrap(), settings);
    }
    assert_eq!(json::encode(&Settings::default().window(Setting::Unset)).unwrap(), r#"{"window":null}"#);
}

#[test]
fn the_list_of_names_is_that_of_the_fields() {
    let (_, unknown) = json::read::<Settings>(&Json::parse(r#"{"nothing":1}"#).unwrap());
    assert_eq!(unknown[0].fields, NAMES);
}
