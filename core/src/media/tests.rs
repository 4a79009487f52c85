use super::{Facts, blob, facts, marker};

const HASH: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";

fn encode(bytes: &[u8]) -> String {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let quad = |triple: &[u8]| {
        let bits = (0..3).fold(0, |bits, at| bits << 8 | usize::from(*triple.get(at).unwrap_or(&0)));
        let digits = triple.len() + 1;
        (0..4).map(move |at| if at < digits { char::from(ALPHABET[bits >> (18 - 6 * at) & 63]) } else { '=' })
    };
    bytes.chunks(3).flat_map(quad).collect()
}

/// Files, each with the end of its marker.
fn files() -> Vec<(Vec<u8>, &'static str)> {
    let thumbnail = b"\xff\xd8\xff\xc0\0\x11\x08\0\x10\0\x10";
    let tree = b"<</Type/Pages/Resources<</Font<<>>>>/Count 12/Kids[3 0 R]>>";
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(tree, 6);
    vec![
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x05\x8d\0\0\x07\xcf".into(), ":png:1421x1999"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0\0\0\0\0".into(), ":png"),
        (b"GIF89a\x40\x01\xf0\0".into(), ":gif:320x240"),
        (
            [&b"\xff\xd8\xff\xe1\0\x0d"[..], thumbnail, b"\xff\xff\xc2\0\x11\x08\x04\x38\x07\x80"].concat(),
            ":jpeg:1920x1080",
        ),
        (b"RIFF\0\0\0\0WEBPVP8 \0\0\0\0\0\0\0\x9d\x01\x2a\x26\x02\x70\x01".into(), ":webp:550x368"),
        (b"RIFF\0\0\0\0WEBPVP8L\0\0\0\0\x2f\x8f\x01\x4b\x10".into(), ":webp:400x301"),
        (b"RIFF\0\0\0\0WEBPVP8X\x0a\0\0\0\x10\0\0\0\x8f\x01\0\x2c\x01\0".into(), ":webp:400x301"),
        (b"\0\0\0\x18ftypheic\0\0\0\0".into(), ":heic"),
        (b"%PDF-1.4 <</Type/Outlines/Count 90>> <</Kids[]/Count 2>> <</Kids[] /Count\n7>>".into(), ":pdf:7p"),
        ([&b"%PDF-1.5 <</Type/ObjStm>>stream\r\n"[..], &packed, b"\nendstream"].concat(), ":pdf:12p"),
        (b"%PDF-1.7 with nothing readable".into(), ":pdf"),
        (b"plain words".into(), ""),
        (Vec::new(), ""),
    ]
}

#[test]
fn a_marker_carries_the_facts_of_its_media() {
    for (bytes, end) in files() {
        let plain = encode(&bytes);
        let wrapped: Vec<_> = plain.as_bytes().chunks(10).map(String::from_utf8_lossy).collect();
        for base64 in [plain.replace('+', "-").replace('/', "_").replace('=', ""), wrapped.join("\r\n"), plain.clone()]
        {
            let marker = marker(HASH, &base64);
            assert_eq!(marker, format!("turnlog-blob:{HASH}:{}{end}", base64.len()));
            assert_eq!(facts(&marker), facts(&base64));
            assert_eq!(blob(&marker).map(|blob| (blob.sha256, blob.bytes)), Some((HASH.into(), base64.len() as u64)));
        }
    }
}

#[test]
fn text_that_only_resembles_a_marker_is_none() {
    for end in
        ["", ":", ":012", ":+12", ":12 ", ":12:exe", ":12:png:0x4", ":12:png:4x4:more", ":12:png:4x4\"", ":12::4x4"]
    {
        let text = format!("turnlog-blob:{HASH}{end}");
        assert_eq!(blob(&text), None, "{text}");
        assert_eq!(facts(&text), Facts { base64_bytes: text.len() as u64, ..Facts::default() });
    }
    assert_eq!(blob("turnlog-blob:../../x:12"), None);
}

#[test]
fn a_damaged_file_still_gets_a_marker_that_reads_back() {
    let files = files();
    for seed in 0..5000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = files[random.usize(..files.len() - 1)].0.clone();
        let at = random.usize(..bytes.len());
        bytes[at] = [0, 0xff, random.u8(..)][random.usize(..3)];
        bytes.truncate(random.usize(..bytes.len() * 2));
        let base64 = encode(&bytes);
        assert_eq!(facts(&marker(HASH, &base64)), facts(&base64), "seed {seed}");
    }
}
