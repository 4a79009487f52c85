//! The commands as types, used as a Rust driver uses them.

use serde_json::json;
use turnlog_core::api::{Append, Audience, Event, Json, ReadTranscript, Role, RowKind};

use crate::support::World;

/// Key order, a large number and half of a surrogate pair: what a parsed tree would not keep.
const MESSAGE: &str = r#"{"role":"user","content":"half \ud83d","z":9007199254740993,"2":1.0}"#;

#[test]
fn a_message_keeps_its_text_through_a_command_and_its_result() {
    let mut client = World::default().open(json!({}));
    let append = Append::new(Json::parse(MESSAGE).unwrap()).id("m1").audience(Audience::User).meta(json!([1]));
    let appended = client.typed(append).unwrap();
    let row = client.typed(ReadTranscript::default().limit(1)).unwrap().rows.remove(0);
    assert_eq!(
        (row.seq, row.id.as_str(), row.kind, row.role),
        (appended.seq, "m1", RowKind::Message, Some(Role::User))
    );
    assert_eq!((row.message.raw(), row.meta.raw(), row.audience), (MESSAGE, "[1]", Some(Audience::User)));
}

#[test]
fn an_event_reads_the_same_with_serde_json_and_in_place() {
    let text = format!(r#"{{"type":"entry","seq":3,"id":"a","time":1,"kind":"message","message":{MESSAGE}}}"#);
    let event: Event = serde_json::from_str(&text).unwrap();
    assert_eq!(event, Json::parse(text.as_str()).unwrap().decode().unwrap());
    assert_eq!(serde_json::to_string(&event).unwrap(), text);
}
