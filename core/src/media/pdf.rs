//! Counts the pages of a PDF from the `/Count` of its page tree, without parsing the document.

use memchr::memmem;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

/// All object streams of one document together. Past this the count is whatever has been found.
const INFLATED_BYTES_MAX: usize = 16 << 20;
/// Each stream counts as at least this much, so that a file of many empty streams ends the search too.
const STREAM_COST_BYTES: usize = 1024;

pub fn pages(document: &[u8]) -> Option<u32> {
    let mut pages = largest_count(document);
    let mut budget = INFLATED_BYTES_MAX;
    let mut rest = document;
    // Since PDF 1.5 the page tree usually lies in compressed object streams.
    while let Some(stream) = after(rest, b"/ObjStm").and_then(|object| after(object, b"stream")) {
        let (packed, following) = stream.split_at(memmem::find(stream, b"endstream").unwrap_or(stream.len()));
        // A damaged stream still gives what came before the damage.
        let objects =
            decompress_to_vec_zlib_with_limit(packed.trim_ascii_start(), budget).unwrap_or_else(|error| error.output);
        budget = budget.saturating_sub(objects.len().max(STREAM_COST_BYTES));
        pages = pages.max(largest_count(&objects));
        rest = if budget == 0 { &[] } else { following };
    }
    (pages > 0).then_some(pages)
}

fn after<'a>(bytes: &'a [u8], word: &[u8]) -> Option<&'a [u8]> {
    bytes.get(memmem::find(bytes, word)? + word.len()..)
}

/// The root of the page tree counts every page. Outlines have a `/Count` too, but no `/Kids`.
fn largest_count(objects: &[u8]) -> u32 {
    /// What has been seen in one dictionary.
    #[derive(Default)]
    struct Node {
        count: u32,
        has_kids: bool,
    }
    const DEPTH_MAX: usize = 32;

    let mut open: Vec<Node> = Vec::new();
    let mut largest = 0;
    let mut next = 0;
    for at in memchr::memchr3_iter(b'<', b'>', b'/', objects) {
        let rest = if at < next { &[] } else { &objects[at..] };
        if rest.starts_with(b"<<") {
            // Binary streams hold stray brackets, which must not pile up.
            if open.len() == DEPTH_MAX {
                open.remove(0);
            }
            open.push(Node::default());
            next = at + 2;
        } else if rest.starts_with(b">>") {
            largest = largest.max(open.pop().filter(|node| node.has_kids).map_or(0, |node| node.count));
            next = at + 2;
        } else if let Some(node) = open.last_mut() {
            node.has_kids |= rest.starts_with(b"/Kids");
            node.count = rest.strip_prefix(b"/Count").map_or(node.count, number);
        }
    }
    largest
}

fn number(bytes: &[u8]) -> u32 {
    let digits = bytes.trim_ascii_start().iter().take(9).take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
}
