//! The `format`s of the object schemas that need no workspace.

use crate::workspace::ids::strip;
use crate::yaml::is_timestamp;

type Format = (&'static str, fn(&str) -> bool);

pub const ALL: [Format; 7] = [
    ("not-blank", |text| !strip(text).is_empty()),
    ("integer", is_integer),
    ("timestamp", is_timestamp),
    ("instant", is_instant),
    ("duration-or-zero", is_duration),
    ("positive-duration", |text| {
        is_duration(text) && text.contains(|c| ('1'..='9').contains(&c))
    }),
    ("alert-level", |text| {
        ["informational", "low", "medium", "high", "critical"]
            .contains(&strip(text).to_lowercase().as_str())
    }),
];

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Text that opentide reads as an integer: `5`, ` +5 `, `1_000`, `5.0`.
fn is_integer(text: &str) -> bool {
    let text = strip(text);
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    whole.split('_').all(is_digits)
        && is_digits(fraction)
        && fraction.bytes().all(|byte| byte == b'0')
}

/// A date, or a date and time that says its zone. Blank counts as absent.
fn is_instant(text: &str) -> bool {
    let text = strip(text);
    let zoned = |time: &str| time.is_empty() || time.contains(['Z', '+', '-']);
    text.is_empty() || is_timestamp(text) && text.get("YYYY-MM-DD".len()..).is_some_and(zoned)
}

/// `1d2h30m5s` or `P1DT2H30M5S`, with any unit left out.
fn is_duration(text: &str) -> bool {
    let Some(iso) = text.strip_prefix('P') else {
        return has_units(text, "dhms");
    };
    match iso.split_once('T') {
        Some((days, time)) => (days.is_empty() || has_units(days, "D")) && has_units(time, "HMS"),
        None => has_units(iso, "D"),
    }
}

/// One or more numbers, each followed by one of `units`, in that order.
fn has_units(text: &str, units: &str) -> bool {
    let skip = |rest, unit| match str::split_once(rest, unit) {
        Some((number, rest)) if is_digits(number) => rest,
        _ => rest,
    };
    !text.is_empty() && units.chars().fold(text, skip).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_ordered_units() {
        for good in ["5m", "1d2h30m5s", "PT5M", "P1D", "P1DT2H", "0s"] {
            assert!(is_duration(good), "{good}");
        }
        for bad in [
            "", "5", "m", "5m1h", "P", "PT", "P1DT", "P1H", "5M", "1.5h", "-5m",
        ] {
            assert!(!is_duration(bad), "{bad}");
        }
    }

    #[test]
    fn a_review_time_needs_its_zone() {
        assert!(is_instant("2026-03-02") && is_instant("2026-03-02 10:00:00+01:00"));
        assert!(!is_instant("2026-03-02T10:00:00") && !is_instant("2026-02-30"));
    }
}
