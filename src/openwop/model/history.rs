//! What can be known from outside about who serves a channel, and whom a rollback would restore.

use super::wire::{Record, STABLE, State, find};

pub struct History {
    /// The list as it was before our first transition.
    pub initial: Vec<Record>,
    /// The version that took runs at the start, when that tells which incumbent is the newest.
    front: Option<String>,
    /// The versions that we activated, earliest first, each with its channels.
    released: Vec<(String, Vec<String>)>,
    /// Those of them that we paused or deprecated. A host may do the same to a displaced version.
    benched: Vec<String>,
}

/// Whom a rollback may restore.
#[derive(Debug, PartialEq)]
pub struct Restorable {
    pub versions: Vec<String>,
    /// Whether hosts may differ on there being anything to restore.
    pub doubtful: bool,
}

impl History {
    pub fn new(initial: Vec<Record>) -> Self {
        Self {
            initial,
            front: None,
            released: Vec::new(),
            benched: Vec::new(),
        }
    }

    /// The records that were active on `channel` at the start.
    pub fn incumbents(&self, channel: &str) -> impl Iterator<Item = &Record> {
        self.initial
            .iter()
            .filter(move |record| record.serves(channel))
    }

    /// Learns from a run on `stable`. With every incumbent at 100, it took the newest.
    pub fn saw_run(&mut self, version: &str) {
        let undivided = self.incumbents(STABLE).all(|record| record.share() == 100);
        let is_incumbent = self
            .incumbents(STABLE)
            .any(|record| record.version == version);
        if self.released.is_empty() && undivided && is_incumbent {
            self.front.get_or_insert_with(|| version.to_owned());
        }
    }

    /// Learns from the list after a request about `version`, whether or not it deserved to succeed.
    pub fn saw_request(&mut self, version: &str, records: &[Record]) {
        let is_active = |version: &str| {
            find(records, version).is_some_and(|record| record.state == State::Active)
        };
        self.benched.retain(|benched| !is_active(benched));
        let Some(record) = find(records, version) else {
            return;
        };
        if record.state == State::Active
            && !self.was_released(version)
            && self.channels_of(version).is_none()
        {
            self.released.push((
                version.to_owned(),
                record.channels().map(str::to_owned).collect(),
            ));
        }
        if let Some(restored) = record.json["rollbackPointer"]
            .as_str()
            .filter(|restored| is_active(restored))
        {
            self.saw_restored(restored, version);
        }
        if record.state.is_benched() && !self.is_benched(version) {
            self.benched.push(version.to_owned());
        }
    }

    /// A rollback can bring back a version from before our time, which then stands above the incumbents.
    fn saw_restored(&mut self, restored: &str, withdrawn: &str) {
        let channels = self.channels_of(withdrawn).unwrap_or_default().to_vec();
        let was_serving = |channel: &String| {
            self.incumbents(channel)
                .any(|record| record.version == restored)
        };
        if self.channels_of(restored).is_none() && !channels.iter().any(was_serving) {
            self.released.insert(0, (restored.to_owned(), channels));
        }
    }

    /// Whether the host had released `version` before we began.
    pub fn was_released(&self, version: &str) -> bool {
        find(&self.initial, version).is_some_and(|record| !record.state.is_unreleased())
    }

    /// The channels on which we activated `version`.
    pub fn channels_of(&self, version: &str) -> Option<&[String]> {
        self.released
            .iter()
            .find(|(released, _)| released == version)
            .map(|(_, channels)| channels.as_slice())
    }

    pub fn is_benched(&self, version: &str) -> bool {
        self.benched.iter().any(|benched| benched == version)
    }

    /// The versions that we activated, as they are listed now, latest first.
    pub fn released<'a>(&self, records: &'a [Record]) -> impl Iterator<Item = &'a Record> {
        self.released
            .iter()
            .rev()
            .filter_map(|(version, _)| find(records, version))
    }

    /// Those of them on `channel` that are not rolled back.
    pub fn stack<'a>(
        &self,
        channel: &str,
        records: &'a [Record],
    ) -> impl Iterator<Item = &'a Record> {
        self.released(records).filter(move |record| {
            let channels = self.channels_of(&record.version).unwrap_or_default();
            record.state != State::RolledBack && channels.iter().any(|own| own == channel)
        })
    }

    /// The incumbents that may be the newest one. Their order is not on the wire.
    fn leading_incumbents(&self, channel: &str) -> impl Iterator<Item = &Record> {
        let front = self.front.as_ref().filter(|_| channel == STABLE);
        self.incumbents(channel)
            .filter(move |record| front.is_none_or(|front| *front == record.version))
    }

    /// The versions that a new run on `stable` may take, or `None` where hosts may differ: the
    /// newest is paused, or its remainder has no active version to go to.
    pub fn takers(&self, records: &[Record]) -> Option<Vec<String>> {
        let mut takers = Vec::new();
        for (depth, record) in self.stack(STABLE, records).enumerate() {
            if !record.serves(STABLE) {
                return None;
            }
            if depth > 0 || record.share() > 0 {
                takers.push(record.version.clone());
            }
            if record.share() == 100 {
                return Some(takers);
            }
        }
        let still_serves =
            |record: &&Record| find(records, &record.version).is_some_and(|now| now.serves(STABLE));
        let incumbents: Vec<_> = self
            .leading_incumbents(STABLE)
            .filter(still_serves)
            .collect();
        takers.extend(incumbents.iter().map(|record| record.version.clone()));
        (!incumbents.is_empty()).then_some(takers)
    }

    pub fn restorable(&self, version: &str, records: &[Record]) -> Restorable {
        let versions = |records: Vec<&Record>| {
            records
                .into_iter()
                .map(|record| record.version.clone())
                .collect()
        };
        let Some([channel]) = self.channels_of(version) else {
            // On several channels or none, the contract does not say whose history counts.
            let was_active =
                |record: &&Record| record.state == State::Active || record.state.is_benched();
            let others = records
                .iter()
                .filter(was_active)
                .filter(|record| record.version != version);
            return Restorable {
                versions: versions(others.collect()),
                doubtful: true,
            };
        };
        // By the wording a paused or deprecated predecessor is restored. Some hosts pass over it.
        let mut found = Vec::new();
        for earlier in self
            .stack(channel, records)
            .skip_while(|record| record.version != version)
            .skip(1)
        {
            found.push(earlier);
            if !self.is_benched(&earlier.version) {
                return Restorable {
                    doubtful: found.len() > 1,
                    versions: versions(found),
                };
            }
        }
        let incumbents: Vec<_> = self.leading_incumbents(channel).collect();
        let predates_incumbent = |record: &Record| {
            let precedes = |incumbent: &&Record| {
                record
                    .semver()
                    .zip(incumbent.semver())
                    .is_some_and(|(a, b)| a < b)
            };
            !incumbents.is_empty() && incumbents.iter().all(precedes)
        };
        let may_have_served = |record: &&Record| {
            let unbound = record.channels().next().is_none();
            let benched_here = record.state.is_benched() && (unbound || record.is_on(channel));
            (benched_here || record.state == State::Active && unbound)
                && !predates_incumbent(record)
        };
        let doubtful = !found.is_empty() || incumbents.is_empty();
        found.extend(
            self.initial
                .iter()
                .filter(may_have_served)
                .chain(incumbents.iter().copied()),
        );
        Restorable {
            doubtful,
            versions: versions(found),
        }
    }
}
