//! Deployment windows placed around the host's present time.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::op::Edit;

const DAY_MINUTES: i64 = 1440;

#[derive(Clone)]
pub struct Window {
    minutes: Option<(i64, i64)>,
    weekdays: Vec<i64>,
}

/// The minute of the UTC day, and the weekday from 1 for Monday.
fn position(second: i64) -> (i64, i64) {
    let minute = second.div_euclid(60);
    (
        minute.rem_euclid(DAY_MINUTES),
        (minute.div_euclid(DAY_MINUTES) + 3).rem_euclid(7) + 1,
    )
}

impl Window {
    /// Its ends are in minutes from `now`, and its weekdays in days from then.
    pub fn around(now: Timestamp, minutes: Option<(i64, i64)>, days: &[i64]) -> Self {
        let (minute, weekday) = position(now.as_second());
        let on_the_dial = |offset: i64| (minute + offset).rem_euclid(DAY_MINUTES);
        Self {
            minutes: minutes.map(|(start, end)| (on_the_dial(start), on_the_dial(end))),
            weekdays: days.iter().map(|day| (weekday - 1 + day) % 7 + 1).collect(),
        }
    }

    pub fn is_open(&self, second: i64) -> bool {
        let (minute, weekday) = position(second);
        let since = |start: i64, minute: i64| (minute - start).rem_euclid(DAY_MINUTES);
        self.minutes
            .is_none_or(|(start, end)| since(start, minute) <= since(start, end))
            && (self.weekdays.is_empty() || self.weekdays.contains(&weekday))
    }

    pub fn policy(&self) -> Value {
        let hours = self
            .minutes
            .map(|(start, end)| json!({ "window_start_minute": start, "window_end_minute": end }));
        json!({ "window_weekdays": self.weekdays }).with(hours.unwrap_or_default())
    }
}
