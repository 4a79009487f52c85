//! The tokens of an image, from its pixels, by the providers' published formulas.

use crate::model::profile::{ImageFormula, ImageTokens};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pricing {
    /// Square patches of `side` pixels, after scaling down to both limits.
    Patches { side: u64, long_side_max: u64, count_max: u64, percent: u64 },
    /// Tiles of 512 pixels, after scaling down to 2,048 on the long side and 768 on the short one.
    Tiles { base: u64, tile: u64 },
    /// Gemini 2: crops of 258 tokens each.
    Crops,
}

impl From<ImageTokens> for Pricing {
    fn from(stated: ImageTokens) -> Self {
        let or = |value: Option<u16>, default: u64| value.map_or(default, u64::from);
        match stated.formula {
            ImageFormula::Patches => Self::Patches {
                side: or(stated.patch_side, 32).max(1),
                long_side_max: or(stated.side_max, u64::MAX),
                count_max: or(stated.patches_max, u64::MAX),
                percent: or(stated.percent, 100),
            },
            ImageFormula::Tiles => Self::Tiles { base: or(stated.base, 0), tile: or(stated.tile, 0) },
            ImageFormula::Crops => Self::Crops,
        }
    }
}

/// Stands for an image whose pixels we cannot see, such as one behind a URL: a large screenshot.
const UNSEEN: (u32, u32) = (1920, 1200);
/// No provider takes more, so a header that claims more changes nothing.
const SIDE_MAX: u32 = 16_384;

pub fn tokens(pricing: Pricing, pixels: Option<(u32, u32)>) -> u64 {
    let (width, height) = pixels.unwrap_or(UNSEEN);
    let sides = (width.max(height).clamp(1, SIDE_MAX).into(), width.min(height).clamp(1, SIDE_MAX).into());
    let squares = |(long, short): (u64, u64), side: u64| long.div_ceil(side) * short.div_ceil(side);
    match pricing {
        Pricing::Patches { side, long_side_max, count_max, percent } => {
            (squares(shrink(sides, sides.0, long_side_max), side).min(count_max) * percent).div_ceil(100)
        }
        Pricing::Tiles { base, tile } => {
            let sides = shrink(sides, sides.0, 2048);
            base + tile * squares(shrink(sides, sides.1, 768), 512)
        }
        Pricing::Crops if sides.0 <= 384 => 258,
        Pricing::Crops => {
            let sides = shrink(sides, sides.0, 3072);
            258 * squares(sides, (sides.1 * 2 / 3).clamp(256, 768))
        }
    }
}

/// Scales both sides so that `side` becomes `limit`, if it is above it.
fn shrink((long, short): (u64, u64), side: u64, limit: u64) -> (u64, u64) {
    if side <= limit { (long, short) } else { ((long * limit).div_ceil(side), (short * limit).div_ceil(side)) }
}
