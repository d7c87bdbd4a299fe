//! The host's time: the system's, plus whatever a test has added.

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

const MICROS_PER_SECOND: i64 = 1_000_000;

/// An instant, always written with six decimals so that its text sorts as it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Moment(Timestamp);

impl Moment {
    pub fn parse(text: &str) -> Option<Self> {
        let instant: Timestamp = text.parse().ok()?;
        (instant >= Timestamp::UNIX_EPOCH).then(|| Self::from_micros(instant.as_microsecond()))
    }

    fn from_micros(micros: i64) -> Self {
        Self(Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX))
    }

    pub fn plus(self, seconds: i64) -> Self {
        Self::from_micros(self.0.as_microsecond() + seconds * MICROS_PER_SECOND)
    }

    /// Whole seconds, negative when `earlier` is in fact later.
    pub fn seconds_since(self, earlier: Self) -> i64 {
        self.0.duration_since(earlier.0).as_secs()
    }

    pub fn minute_of_day(self) -> i64 {
        self.0.as_second().rem_euclid(86_400) / 60
    }

    /// From 1 for Monday. The epoch fell on a Thursday.
    pub fn weekday(self) -> i64 {
        (self.0.as_second().div_euclid(86_400) + 3).rem_euclid(7) + 1
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", self.0)
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Default)]
pub struct Clock {
    stopped: bool,
    ahead_micros: AtomicI64,
    latest_micros: AtomicI64,
}

impl Clock {
    /// A clock that only [`Clock::advance`] moves, bar a microsecond for each reading.
    pub fn stopped_at(start: Timestamp) -> Self {
        Self {
            stopped: true,
            latest_micros: start.as_microsecond().into(),
            ..Self::default()
        }
    }

    /// Later than every earlier reading, so creation times order the records.
    pub fn now(&self) -> Moment {
        if !self.stopped {
            let wall = Timestamp::now().as_microsecond() + self.ahead_micros.load(Ordering::SeqCst);
            self.latest_micros.fetch_max(wall, Ordering::SeqCst);
        }
        Moment::from_micros(self.latest_micros.fetch_add(1, Ordering::SeqCst))
    }

    pub fn advance(&self, seconds: i64) {
        let hand = if self.stopped {
            &self.latest_micros
        } else {
            &self.ahead_micros
        };
        hand.fetch_add(seconds * MICROS_PER_SECOND, Ordering::SeqCst);
    }
}
