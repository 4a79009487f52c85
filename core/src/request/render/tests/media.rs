use super::*;
use crate::model::dialect::Dialect::*;

/// An Anthropic block whose stored bytes have these facts.
fn block(declared: &str, facts: &str) -> String {
    let kind = if declared.starts_with("image") { "image" } else { "document" };
    let data = format!("turnlog-blob:{}:{facts}", "0".repeat(64));
    format!(r#"{{"type":"{kind}","source":{{"type":"base64","media_type":"{declared}","data":"{data}"}}}}"#)
}

fn shown(blocks: &[String]) -> Vec<Rc<Item>> {
    stored(Anthropic, blocks.iter().map(|block| json(&format!(r#"{{"role":"user","content":[{block}]}}"#))))
}

#[test]
fn media_is_judged_by_its_bytes_and_by_the_target() {
    let cases: [(Target, &str, &str, &str, &[&str]); 9] = [
        (target(Anthropic), "image/png", "2000:png:8000x10", "U[image/png]", &[]),
        (target(Anthropic), "image/png", "2000:jpeg:10x10", "U[image/jpeg]", &["media-type"]),
        (target(Anthropic), "image/png", "2000:png:8001x10", "U[An]", &["media"]),
        (target(Anthropic), "image/png", "10000004:png:10x10", "U[An]", &["media"]),
        (target(Anthropic), "image/png", "2000:bmp", "U[An]", &["media"]),
        (target(Anthropic), "application/pdf", "2000:pdf:101p", "U[A]", &["media"]),
        (target(OpenAiChat), "image/gif", "2000:gif:10x10", "U[image/gif]", &[]),
        (target(Gemini), "image/gif", "2000:gif:10x10", "U[An]", &["media"]),
        (target_for(OpenAiChat, "deepseek-chat"), "image/png", "2000:png:10x10", "U[An]", &["media"]),
    ];
    for (target, declared, facts, sent, repairs) in cases {
        check(&target, &shown(&[block(declared, facts)]), sent, repairs);
    }
}

#[test]
fn the_twenty_first_image_takes_out_a_large_older_one() {
    let mut blocks = vec![block("image/png", "2000:png:2001x10")];
    blocks.resize(21, block("image/png", "2000:png:2000x10"));
    let (claude, items, mut renderer) = (target(Anthropic), shown(&blocks), Renderer::default());
    assert_eq!(renderer.render(&claude, &items[..20]).unwrap().repairs, []);
    let repairs = renderer.render(&claude, &items).unwrap().repairs;
    assert_eq!(repairs.iter().map(|repair| (repair.seq, &*repair.rule)).collect::<Vec<_>>(), [(1, "A34")]);
}

#[test]
fn the_oldest_images_go_in_batches() {
    let items = shown(&vec![block("image/png", "2000:png:10x10"); 151]);
    let gone = |count| render(&target(Anthropic), &items[..count]).repairs.last().map(|repair| repair.seq);
    assert_eq!([100, 101, 150, 151].map(gone), [None, Some(50), Some(50), Some(100)]);
}

#[test]
fn media_that_a_result_cannot_hold_follows_the_results() {
    let history = |is_error: bool| {
        let mut items = script(Anthropic, "U[a]; A[call:c1]");
        let content = json(&format!("[{}]", block("image/png", "2000:png:10x10")));
        let result = dialect::result_message(Anthropic, &items[1].message, 0, &content, is_error).unwrap();
        items.push(Rc::new(Item::new(3, result)));
        items
    };
    check_untouched(&target(Anthropic), &history(false));
    let sent = "U[a]; A[call:c1]; T[result:c1=The]; U[Attached, image/png]";
    check(&target(Anthropic), &history(true), sent, &["result-media"]);
    check(&target(OpenAiChat), &history(false), sent, &["result-media"]);
    check(&target(Gemini), &history(false), &sent.replace("c1", ""), &["result-media"]);
}
