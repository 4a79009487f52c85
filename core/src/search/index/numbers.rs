//! Whole numbers as printable ASCII that JSON need not escape. A small one takes one character.

/// From here to the backslash, a character is the last of its number.
const LAST: u8 = b'#';
const LAST_VALUES: u64 = (b'\\' - LAST) as u64;
/// From here on, it has the lowest five bits of what is left.
const MORE: u8 = b']';

pub fn write(mut number: u64, out: &mut String) {
    while number >= LAST_VALUES {
        out.push(char::from(MORE + (number & 31) as u8));
        number >>= 5;
    }
    out.push(char::from(LAST + number as u8));
}

/// Any other text reads as nonsense, but never panics.
pub struct Numbers<'a>(pub &'a [u8]);

impl Iterator for Numbers<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        let (mut number, mut shift) = (0_u64, 0_u32);
        while let [byte, rest @ ..] = self.0 {
            self.0 = rest;
            if *byte < MORE {
                return Some(number | u64::from(byte.wrapping_sub(LAST)).wrapping_shl(shift));
            }
            number |= u64::from(byte - MORE).wrapping_shl(shift);
            shift = shift.wrapping_add(5);
        }
        None
    }
}
