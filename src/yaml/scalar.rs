//! YAML 1.1 typing of scalars, as PyYAML's safe loader does it.

use std::borrow::Cow;

use serde_json::Number;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Null,
    Bool(bool),
    Int,
    Float,
    /// A date or a date and time. opentide turns these back into text.
    Timestamp,
    Text,
}

#[derive(Clone, Debug, Default)]
pub struct Scalar<'a> {
    /// As written, less quotes and escapes: `0x1F` stays `0x1F`.
    pub text: Cow<'a, str>,
    pub kind: Kind,
    /// Written without quotes, a block indicator or a tag.
    pub plain: bool,
}

impl Scalar<'_> {
    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Timestamp)
    }

    /// The value of an integer or a float. What JSON cannot hold becomes the nearest that it can.
    pub(super) fn number(&self) -> Number {
        let text = self.text.replace('_', "");
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let digits = unsigned(&text);
        let exact = integer(digits).filter(|_| self.kind == Kind::Int);
        exact
            .and_then(|value| Number::from_i128(sign * value))
            .unwrap_or_else(|| {
                let parts = digits
                    .split(':')
                    .map(|part| part.parse().unwrap_or(f64::MAX));
                let value = parts.fold(0.0, |sum, part| sum * 60.0 + part).min(f64::MAX);
                Number::from_f64(sign as f64 * value).unwrap_or_else(|| 0.into())
            })
    }
}

fn integer(digits: &str) -> Option<i128> {
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', _, ..] => (digits, 8),
        _ => (digits, 10),
    };
    digits.split(':').try_fold(0_i128, |sum, part| {
        sum.checked_mul(60)?
            .checked_add(i128::from_str_radix(part, radix).ok()?)
    })
}

/// The type of a plain scalar, or why it cannot be loaded.
pub(super) fn resolve(text: &str) -> Result<Kind, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Kind::Bool(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Kind::Bool(false)
        }
        _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'-' | b'+' | b'.') => Kind::Text,
        _ if is_integer(unsigned(text)) => Kind::Int,
        _ if is_float(text) => Kind::Float,
        _ => match timestamp(text, false) {
            Some(true) => Kind::Timestamp,
            Some(false) => return Err("is not a date or time that exists"),
            None => Kind::Text,
        },
    })
}

/// Whether `text` is a real date, with or without a time. Seconds may be left out, as in ISO 8601.
pub fn is_timestamp(text: &str) -> bool {
    timestamp(text, true) == Some(true)
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Decimal digits, perhaps followed by base 60 places such as `:30`.
fn is_whole_part(text: &str) -> bool {
    let is_place =
        |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    let mut parts = text.split(':');
    starts_with_digit(text)
        && parts.next().is_some_and(|first| is_digits(first, 10))
        && parts.all(is_place)
}

fn is_integer(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'x', _, ..] => is_digits(&text[2..], 16),
        [b'0', b'b', _, ..] => is_digits(&text[2..], 2),
        [b'0', ..] => is_digits(text, 8),
        _ => is_whole_part(text),
    }
}

fn is_float(text: &str) -> bool {
    if matches!(unsigned(text), ".inf" | ".Inf" | ".INF")
        || matches!(text, ".nan" | ".NaN" | ".NAN")
    {
        return true;
    }
    let Some((whole, rest)) = unsigned(text).split_once('.') else {
        return false;
    };
    let (fraction, exponent) = rest
        .split_once(['e', 'E'])
        .map_or((rest, None), |(left, right)| (left, Some(right)));
    let exponent_fits = exponent.is_none_or(|exponent| {
        let digits = exponent.strip_prefix(['-', '+']).unwrap_or_default();
        !whole.contains(':')
            && !digits.is_empty()
            && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    let whole_fits = is_whole_part(whole) || text.starts_with('.') && starts_with_digit(fraction);
    whole_fits && is_digits(fraction, 10) && exponent_fits
}

/// `None` unless it has the shape of a timestamp; else whether that moment exists.
fn timestamp(text: &str, seconds_optional: bool) -> Option<bool> {
    let mut rest = Cursor(text);
    let year = rest.number("", 4, 4)?;
    let (month, day) = (rest.number("-", 1, 2)?, rest.number("-", 1, 2)?);
    let date_exists = year > 0 && jiff::civil::Date::new(year, month as i8, day as i8).is_ok();
    if rest.0.is_empty() {
        return (text.len() == "YYYY-MM-DD".len()).then_some(date_exists);
    }
    let time = rest
        .0
        .strip_prefix(['T', 't'])
        .unwrap_or_else(|| rest.0.trim_start_matches([' ', '\t']));
    if time.len() == rest.0.len() {
        return None;
    }
    rest = Cursor(time);
    let (hour, minute) = (rest.number("", 1, 2)?, rest.number(":", 2, 2)?);
    let second = rest.number(":", 2, 2).or(seconds_optional.then_some(0))?;
    if let Some(fraction) = rest.0.strip_prefix('.') {
        rest.0 = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    rest.0 = rest.0.trim_start_matches([' ', '\t']);
    let offset = rest.number("+", 1, 2).or_else(|| rest.number("-", 1, 2));
    let offset_minutes = offset.and_then(|_| rest.number(":", 2, 2)).unwrap_or(0);
    let complete = rest.0.is_empty() || rest.0 == "Z" && offset.is_none();
    let offset_exists = offset.unwrap_or(0) * 60 + offset_minutes < 24 * 60;
    complete.then_some(date_exists && hour < 24 && minute < 60 && second < 60 && offset_exists)
}

struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    /// Takes `prefix` and the digits after it, or nothing.
    fn number(&mut self, prefix: &str, fewest: usize, most: usize) -> Option<i16> {
        let rest = self.0.strip_prefix(prefix)?;
        let length = rest
            .bytes()
            .take(most)
            .take_while(u8::is_ascii_digit)
            .count();
        let number = rest[..length].parse().ok().filter(|_| length >= fewest)?;
        self.0 = &rest[length..];
        Some(number)
    }
}
