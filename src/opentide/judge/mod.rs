//! Compares what a command did with the outcomes that the contract allows.
//!
//! Vendor traffic, file bytes and the exit status come first, and printed codes last.

mod expect;
mod files;
mod invariant;
mod messages;
mod traffic;

use std::collections::BTreeSet;
use std::fmt::Display;

pub use expect::{Exit, Expect, Verb, Wanted};

use super::harness::{Catalogue, Output, Sandbox, Snapshot};
use super::vendors::{Call, RemoteRule};
use crate::runner::{EdgeStatus, Probe, Step};
use traffic::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Deploy,
    Mcp,
    /// Changes files and calls no vendor.
    Edit,
    /// Changes nothing.
    Inspect,
    /// May add files.
    Setup,
}

/// Everything that can be seen of one command from outside.
pub struct Observation {
    pub kind: Kind,
    pub output: Output,
    pub calls: Vec<Call>,
    pub before: Snapshot,
    pub after: Snapshot,
    pub remote_before: Vec<RemoteRule>,
    pub remote_after: Vec<RemoteRule>,
}

impl Observation {
    pub fn changed_paths(&self) -> BTreeSet<&str> {
        let paths = self.before.0.keys().chain(self.after.0.keys());
        let changed = paths.filter(|path| self.before.0.get(*path) != self.after.0.get(*path));
        changed.map(String::as_str).collect()
    }
}

/// One allowed outcome, set against what was seen.
struct Trial<'a> {
    expect: &'a Expect,
    seen: &'a Observation,
    catalogue: &'a Catalogue,
    slots: Vec<Slot<'a>>,
}

#[derive(Default)]
struct Findings {
    held: usize,
    /// What was expected, and what was seen.
    breaches: Vec<(String, String)>,
    notes: Vec<String>,
}

impl Findings {
    fn check(&mut self, holds: bool, expected: impl Display, seen: impl Display) {
        if holds {
            self.held += 1;
        } else {
            self.breaches.push((expected.to_string(), seen.to_string()));
        }
    }
}

/// Passes if the command matches any of `allowed`. Otherwise it fails against the nearest.
pub fn judge(
    probe: &Probe,
    sandbox: &Sandbox,
    catalogue: &Catalogue,
    seen: &Observation,
    allowed: &[Expect],
) -> Step {
    let mut tried = Vec::new();
    for expect in allowed {
        let trial = Trial {
            expect,
            seen,
            catalogue,
            slots: traffic::slots(expect, catalogue, seen),
        };
        let findings = trial.findings(sandbox)?;
        tried.push((trial, findings));
    }
    // A harmful outcome may excuse a command, but is never held up as what it should have done.
    let distance = |(trial, findings): &&(Trial, Findings)| match findings.breaches.len() {
        1.. if trial.expect.note.is_some() => usize::MAX,
        breaches => breaches,
    };
    let Some((trial, findings)) = tried.iter().min_by_key(distance) else {
        return Ok(());
    };

    trial.draw(probe, findings.breaches.is_empty());
    for note in trial.expect.note.iter().chain(&findings.notes) {
        probe.note(note);
    }
    (0..findings.held).try_for_each(|_| probe.check(true, "", ""))?;
    match findings.breaches.first() {
        Some((expected, seen)) => Err(probe.fail(expected, seen)),
        None => Ok(()),
    }
}

impl Trial<'_> {
    fn findings(&self, sandbox: &Sandbox) -> Step<Findings> {
        let mut findings = Findings::default();
        traffic::check(self, &mut findings);
        files::check(self, &mut findings);
        for (path, wanted) in &self.expect.ignored {
            let (verb, other) = if *wanted {
                ("ignore", "it does not")
            } else {
                ("keep", "it is ignored")
            };
            let holds = sandbox.ignores(path)? == *wanted;
            findings.check(
                holds,
                format_args!("Git to {verb} {path}"),
                format_args!("that {other}"),
            );
        }
        if self.expect.note.is_none() {
            invariant::check(self.seen, &mut findings);
        }
        self.check_exit(&mut findings);
        messages::check(self, &mut findings);
        Ok(findings)
    }

    fn check_exit(&self, findings: &mut Findings) {
        let (code, ending) = (self.seen.output.code, self.seen.output.ending());
        let complete = self
            .slots
            .iter()
            .all(|slot| slot.optional || slot.done().is_some());
        match self.expect.exit {
            Exit::Any => {}
            Exit::Code(wanted) => {
                findings.check(code == Some(wanted), format_args!("exit {wanted}"), ending);
            }
            Exit::Honest if complete => findings.check(code == Some(0), "exit 0", ending),
            Exit::Honest | Exit::Failure => {
                findings.check(code != Some(0), "an exit status other than 0", ending);
            }
        }
    }

    /// Tells the lifecycle drawing which edges this command took.
    fn draw(&self, probe: &Probe, conforms: bool) {
        let taken = if conforms {
            EdgeStatus::Witnessed
        } else {
            EdgeStatus::Broken
        };
        for slot in self
            .slots
            .iter()
            .filter(|slot| slot.done().is_some() || !conforms)
        {
            if let Some((from, to)) = slot.transition(self.seen) {
                probe.edge(from, &slot.verb.to_string(), Some(to), taken);
            }
        }
        if !self.expect.migrated.is_empty() {
            probe.edge("legacy", "migrate", Some("active"), taken);
        }
        let refused = if conforms {
            EdgeStatus::Refused
        } else {
            EdgeStatus::Broken
        };
        for code in self
            .expect
            .codes
            .iter()
            .filter(|_| self.seen.kind == Kind::Deploy)
        {
            match code.as_str() {
                "external_id_in_rule" => probe.edge("legacy", "deploy", None, refused),
                "external_id_missing" => probe.edge("unbound", "retire", None, refused),
                _ => {}
            }
        }
    }
}
