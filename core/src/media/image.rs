//! The pixel size of an image, from its header.

use super::base64::Base64;

pub fn dimensions(mime: &str, data: &Base64) -> Option<(u32, u32)> {
    let little_16 = |offset| data.array(offset).map(u16::from_le_bytes).map(u32::from);
    let big_32 = |offset| data.array(offset).map(u32::from_be_bytes);
    // A bitmap that is stored top down has a negative height.
    let signed_32 = |offset| data.array(offset).map(i32::from_le_bytes).map(i32::unsigned_abs);
    let size = match mime {
        "image/png" if &data.array(12)? == b"IHDR" => big_32(16).zip(big_32(20)),
        "image/gif" => little_16(6).zip(little_16(8)),
        "image/bmp" => signed_32(18).zip(signed_32(22)),
        "image/jpeg" => jpeg(data),
        "image/webp" => webp(data),
        _ => None,
    };
    size.filter(|(width, height)| *width > 0 && *height > 0)
}

/// Hops from segment to segment, so that a thumbnail inside the metadata is not taken for the picture.
fn jpeg(data: &Base64) -> Option<(u32, u32)> {
    let big_16 = |offset| data.array(offset).map(u16::from_be_bytes);
    let mut offset = 2;
    loop {
        offset += match data.array(offset)? {
            [0xff, 0xff] => 1,
            [0xff, 0x01 | 0xd0..=0xd8] => 2,
            [0xff, 0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf] => {
                return Some((big_16(offset + 7)?.into(), big_16(offset + 5)?.into()));
            }
            [0xff, 0xd9 | 0xda] => return None,
            [0xff, _] => 2 + usize::from(big_16(offset + 2)?),
            _ => return None,
        };
    }
}

fn webp(data: &Base64) -> Option<(u32, u32)> {
    let little_32 = |offset| data.array(offset).map(u32::from_le_bytes);
    match &data.array(12)? {
        b"VP8 " => little_32(26).map(|bits| (bits & 0x3fff, bits >> 16 & 0x3fff)),
        b"VP8L" => little_32(21).map(|bits| ((bits & 0x3fff) + 1, (bits >> 14 & 0x3fff) + 1)),
        b"VP8X" => Some(((little_32(24)? & 0xff_ffff) + 1, (little_32(26)? >> 8) + 1)),
        _ => None,
    }
}
