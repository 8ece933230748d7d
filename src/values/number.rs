//! Numbers in any style.

use crate::abi::*;

/// The number of decimal digits that always fit in 64 bits.
pub(super) const MANTISSA_DIGITS: u32 = 19;
const PHONE_DIGITS: u32 = 7;
/// Larger exponents are read as this one, which is past any that digits could make up for.
const MAX_EXPONENT: i64 = 1 << 40;
pub(super) const EXACT_POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
    1e21, 1e22,
];

/// A parsed number. Its magnitude is its digits, read as an integer, times ten to the power of `exponent`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Number<'a> {
    /// Its digits, with the marks between them.
    pub(super) digits: &'a [u8],
    /// The first significant digits.
    pub(super) mantissa: u64,
    /// Digits from the first that is not zero.
    pub(super) significant: u32,
    pub(super) exponent: i64,
    pub negative: bool,
    /// NaN or infinity.
    pub(super) special: Option<f64>,
    pub whole_digits: u32,
    pub fraction_digits: u32,
    pub traits: u32,
}

/// The syntax that a scan accepts. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NumberSyntax {
    Usual,
    /// India's groups, as in `1,23,456`.
    Lakhs,
    /// Apostrophes between thousands in any style, `D` for an exponent's `E`, and a space for its plus.
    Declared,
}

/// The text after its hyphen or U+2212, if it starts with one.
#[inline(always)]
pub(super) fn strip_minus(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'-', rest @ ..] | [0xe2, 0x88, 0x92, rest @ ..] => Some(rest),
        _ => None,
    }
}

/// Whether the text starts with a minus, and what follows its sign.
#[inline(always)]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match strip_minus(text) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix(b"+").unwrap_or(text)),
    }
}

/// The length of the thousands separator at the start of `rest`, or 0.
#[inline]
fn separator_length(rest: &[u8], style: NumberStyle, syntax: NumberSyntax) -> usize {
    let takes_apostrophes = style.group == b'\'' || syntax == NumberSyntax::Declared;
    match rest {
        [byte, ..] if (*byte == style.group && style.group != 0) || *byte == b' ' => 1,
        [0xc2, 0xa0, ..] => 2,
        [0xe2, 0x80, 0xaf, ..] => 3,
        [b'\'', ..] if takes_apostrophes => 1,
        [0xe2, 0x80, 0x99, ..] if takes_apostrophes => 3,
        _ => 0,
    }
}

/// Each argument has a bit for each number of decimal places: of some numbers, and of those of them that end in zero.
#[inline(always)]
pub(super) fn place_traits(places: u32, zero_ended: u32) -> u32 {
    ((places & VERSION_PLACES) * NUMBER_PLACES) | ((zero_ended & VERSION_PLACES) * NUMBER_LAST_ZERO)
}

impl<'a> Number<'a> {
    #[inline(always)]
    pub fn scan(text: &'a [u8], style: NumberStyle) -> Option<Self> {
        Number::scan_syntax(text, style, NumberSyntax::Usual)
    }

    #[inline(always)]
    pub(super) fn scan_syntax(text: &'a [u8], style: NumberStyle, syntax: NumberSyntax) -> Option<Self> {
        let (negative, body) = split_sign(text);
        let mut number = Number { negative, ..Number::default() };
        let leading = number.take_digits(body);
        let mut at = leading;
        if leading > 1 && body[0] == b'0' {
            number.traits |= NUMBER_CODE;
        }
        if at < body.len() && body[at] != style.mark {
            match leading {
                0 => return number.into_special(body),
                1..=3 if body[0] != b'0' => at = number.take_groups(body, at, style, syntax)?,
                _ => {}
            }
        }
        number.whole_digits = number.significant;
        if body.get(at) == Some(&style.mark) {
            let count = number.take_digits(&body[at + 1..]);
            if count == 0 && (leading == 0 || style.mark != b'.') {
                return None;
            }
            number.traits |= NUMBER_FRACTION;
            number.fraction_digits = count as u32;
            number.exponent = -(count as i64);
            at += 1 + count;
        } else if leading == 0 {
            return None;
        }
        number.digits = &body[..at];
        if at < body.len() {
            number.take_exponent(&body[at..], syntax)?;
            if at == leading && text[0].is_ascii_digit() && body[at + 1].is_ascii_digit() {
                number.traits |= NUMBER_BARE_EXPONENT;
            }
        } else if number.significant >= PHONE_DIGITS && number.traits & NUMBER_FRACTION == 0 {
            number.note_size(text[0] == b'+');
        }
        Some(number)
    }

    #[inline(always)]
    pub(super) fn take_digits(&mut self, text: &[u8]) -> usize {
        let mut count = 0;
        while let Some(digit) = text.get(count).map(|byte| byte.wrapping_sub(b'0')).filter(|&digit| digit < 10) {
            if self.significant < MANTISSA_DIGITS {
                self.mantissa = self.mantissa * 10 + u64::from(digit);
            }
            self.significant += u32::from(self.mantissa != 0);
            count += 1;
        }
        count
    }

    /// Takes the pairs of digits in `1,23,45,678`, each of which has a comma on both sides.
    #[inline(always)]
    fn take_pairs(&mut self, body: &[u8], mut at: usize) -> usize {
        while let [b',', b'0'..=b'9', b'0'..=b'9', b',', ..] = body[at..] {
            at += 1 + self.take_digits(&body[at + 1..]);
        }
        at
    }

    /// Takes groups of three digits, each after the same separator; or pairs and then one such group.
    #[inline(always)]
    fn take_groups(&mut self, body: &[u8], leading: usize, style: NumberStyle, syntax: NumberSyntax) -> Option<usize> {
        let may_have_pairs = syntax != NumberSyntax::Usual && style.group == b',' && leading <= 2;
        let pairs_end = if may_have_pairs { self.take_pairs(body, leading) } else { leading };
        let mut at = pairs_end;
        let separator = &body[at..at + separator_length(&body[at..], style, syntax)];
        while !separator.is_empty() && body[at..].starts_with(separator) {
            at += separator.len();
            if self.take_digits(&body[at..]) != 3 {
                return None;
            }
            at += 3;
            self.traits |=
                if separator == b" " && style.group != b' ' { NUMBER_GROUPED | NUMBER_SPACED } else { NUMBER_GROUPED };
        }
        (pairs_end == leading || at == pairs_end + ",000".len()).then_some(at)
    }

    #[inline(always)]
    pub(super) fn take_exponent(&mut self, rest: &[u8], syntax: NumberSyntax) -> Option<()> {
        let (negative, digits) = match rest {
            [b'e' | b'E' | b'd' | b'D', b' ', digits @ ..] if syntax == NumberSyntax::Declared => (false, digits),
            [b'e' | b'E', signed @ ..] => split_sign(signed),
            [b'd' | b'D', signed @ ..] if syntax == NumberSyntax::Declared => split_sign(signed),
            _ => return None,
        };
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
            return None;
        }
        let size = digits.iter().fold(0, |size, digit| MAX_EXPONENT.min(size * 10 + i64::from(digit - b'0')));
        self.exponent += if negative { -size } else { size };
        self.traits |= NUMBER_SCIENTIFIC;
        // The digits that it has when written out, as far as they matter to a decimal.
        let bounded = |count: i64| count.clamp(0, i64::from(DECIMAL_DIGITS) + 1) as u32;
        self.whole_digits = if self.significant == 0 { 0 } else { bounded(self.magnitude()) };
        self.fraction_digits = bounded(-self.exponent);
        Some(())
    }

    #[inline(always)]
    pub(super) fn into_special(self, word: &[u8]) -> Option<Self> {
        let special = match word.len() {
            3 if word.eq_ignore_ascii_case(b"nan") => f64::NAN,
            3 | 8 if word.eq_ignore_ascii_case(&b"infinity"[..word.len()]) => f64::INFINITY,
            _ => return None,
        };
        Some(Number { special: Some(special), traits: NUMBER_SCIENTIFIC | NUMBER_SPECIAL, ..self })
    }

    /// Notes which types would damage an integer.
    #[inline(always)]
    fn note_size(&mut self, has_plus: bool) {
        let flag = |condition, flag| if condition { flag } else { 0 };
        let past = |limit| self.significant > MANTISSA_DIGITS || self.mantissa > limit;
        self.traits |= flag(has_plus, NUMBER_CODE)
            | flag(past(1 << 53), NUMBER_LONG_INTEGER)
            | flag(past(i64::MAX as u64 + u64::from(self.negative)), NUMBER_PAST_INT64);
    }

    /// The traits that only tell numbers from codes. `text` is what it was read from.
    #[inline(always)]
    pub(super) fn spelling_traits(&self, text: &[u8]) -> u32 {
        if self.special.is_some() {
            return if matches!(text, b"NaN" | b"nan") { 0 } else { NUMBER_WORD };
        }
        let sign = if text[0] == b'+' { NUMBER_DIGITS } else { NUMBER_DIGITS | NUMBER_NO_PLUS };
        let places = if self.traits & NUMBER_SCIENTIFIC == 0 { 1 << self.fraction_digits.min(4) } else { 0 };
        sign | place_traits(places, if text.ends_with(b"0") { places } else { 0 })
    }

    /// Unless it is zero, its size is under ten to this power, and at least a tenth of that.
    #[inline(always)]
    pub(super) fn magnitude(&self) -> i64 {
        self.exponent + i64::from(self.significant)
    }

    /// Whether two numbers have exactly one value. NaN and infinity equal nothing.
    pub(super) fn equals(self, other: Number) -> bool {
        if self.special.is_some() || other.special.is_some() {
            return false;
        }
        if self.significant == 0 || other.significant == 0 {
            return self.significant == other.significant;
        }
        let mut ours = self.significant_digits();
        let mut theirs = other.significant_digits();
        let length = self.significant.max(other.significant);
        self.negative == other.negative
            && self.magnitude() == other.magnitude()
            && (0..length).all(|_| ours.next().unwrap_or(0) == theirs.next().unwrap_or(0))
    }

    /// A finite number as digits and an exponent, which every style reads alike.
    pub(super) fn standard_text(self) -> String {
        let sign = if self.negative { "-" } else { "" };
        let digits: String = self.each_digit().map(|digit| char::from(b'0' + digit)).collect();
        format!("{sign}{digits}e{}", self.exponent)
    }

    /// Whether a float64 holds it without becoming infinite or zero.
    #[inline(always)]
    pub fn is_in_float_range(&self) -> bool {
        let magnitude = self.magnitude();
        self.traits & NUMBER_SCIENTIFIC == 0 && magnitude > -300
            || self.significant == 0
            || (-300..300).contains(&magnitude)
            || self.to_f64().is_some_and(|value| value != 0.0)
    }

    /// The nearest float64, unless it is too large.
    #[inline(always)]
    pub fn to_f64(self) -> Option<f64> {
        let size = if let Some(special) = self.special {
            special
        } else if self.mantissa <= 1 << 53 && (-22..=0).contains(&self.exponent) {
            // Both operands are exact, so the one rounding is correct.
            self.mantissa as f64 / EXACT_POWERS[-self.exponent as usize]
        } else {
            self.parse_size().filter(|size: &f64| size.is_finite())?
        };
        Some(if self.negative { -size } else { size })
    }

    /// The nearest float32, unless it is too large.
    pub fn to_f32(self) -> Option<f32> {
        let size = match self.special {
            Some(special) if special.is_nan() => f32::NAN,
            Some(_) => f32::INFINITY,
            None => self.parse_size().filter(|size: &f32| size.is_finite())?,
        };
        Some(if self.negative { -size } else { size })
    }

    #[inline(never)]
    fn parse_size<T: std::str::FromStr>(self) -> Option<T> {
        if self.traits & (NUMBER_SCIENTIFIC | NUMBER_GROUPED) == 0
            && let Ok(size) = str::from_utf8(self.digits).ok()?.parse()
        {
            return Some(size);
        }
        Number { negative: false, ..self }.standard_text().parse().ok()
    }

    fn each_digit(self) -> impl Iterator<Item = u8> {
        self.digits.iter().filter(|byte| byte.is_ascii_digit()).map(|digit| digit - b'0')
    }

    pub(super) fn significant_digits(self) -> impl Iterator<Item = u8> {
        self.each_digit().skip_while(|&digit| digit == 0)
    }

    /// The number times ten to `scale`, if that is an integer of at most `precision` digits.
    #[inline(always)]
    pub fn to_scaled(self, precision: u8, scale: u8) -> Option<i128> {
        let shift = self.exponent + i64::from(scale);
        let size = if self.special.is_some() {
            return None;
        } else if shift == 0 && self.significant <= MANTISSA_DIGITS.min(precision.into()) {
            self.mantissa.into()
        } else {
            self.shifted_size(shift, precision)?
        };
        Some(if self.negative { -size } else { size })
    }

    #[inline(never)]
    fn shifted_size(self, shift: i64, precision: u8) -> Option<i128> {
        if self.significant == 0 {
            return Some(0);
        }
        let length = i64::from(self.significant) + shift;
        if !(0..=precision.into()).contains(&length) {
            return None;
        }
        let mut digits = self.significant_digits();
        let size = (0..length).fold(0, |size, _| size * 10 + i128::from(digits.next().unwrap_or(0)));
        digits.all(|digit| digit == 0).then_some(size)
    }
}
