//! Fractions, as far as the core needs them: shares, ratios and times. The standard library's exact conversions and
//! their tables would add 45 KB to the WebAssembly.

use super::ToJson;

/// A finite number in decimal notation. It is exact for up to 15 digits and an exponent of up to 22.
pub fn decimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?);
    let (sign, digits) = digits.strip_prefix('-').map_or((1.0, digits), |digits| (-1.0, digits));
    let (mut mantissa, mut is_fraction, mut has_digit) = (0.0, false, false);
    for byte in digits.bytes() {
        match byte {
            b'.' if !is_fraction => is_fraction = true,
            b'0'..=b'9' if mantissa >= 1e18 => exponent += i64::from(!is_fraction),
            b'0'..=b'9' => {
                (mantissa, has_digit) = (mantissa * 10.0 + f64::from(byte - b'0'), true);
                exponent -= i64::from(is_fraction);
            }
            _ => return None,
        }
    }
    // Plain multiplication gives the same bits on every machine, which `powi` does not promise.
    let scale = (0..exponent.abs().min(308)).fold(1.0, |scale, _| scale * 10.0);
    let number = sign * if exponent < 0 { mantissa / scale } else { mantissa * scale };
    (has_digit && number.is_finite()).then_some(number)
}

/// To three decimals.
impl ToJson for f64 {
    fn write_json(&self, out: &mut String) {
        let thousandths = (self.abs() * 1000.0 + 0.5) as u64;
        let sign = if *self < 0.0 { "-" } else { "" };
        out.push_str(&format!("{sign}{}.{:03}", thousandths / 1000, thousandths % 1000));
    }
}
