//! Spoils a file, or kills the CLI, at the one moment when a vendor has acted and not yet said so.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::scenario::Meanwhile;
use crate::opentide::harness::{Killer, Sandbox, Snapshot, overwrite};
use crate::opentide::vendors::{Action, Call};

/// A CLI that deploys in parallel gets this long to record the replies it already has.
const RECORDING_GRACE: Duration = Duration::from_secs(2);
const RECORDING_POLL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Interference {
    victim: Arc<OnceLock<Killer>>,
    /// The index of the call whose reply the CLI did not live to see.
    killed_at: Arc<OnceLock<usize>>,
}

impl Interference {
    pub fn arm(meanwhile: Option<&Meanwhile>, sandbox: &Sandbox) -> Result<Self> {
        let armed = Self::default();
        let Some(plan) = meanwhile.cloned() else {
            return Ok(armed);
        };
        let path = plan
            .write
            .as_ref()
            .map(|file| sandbox.path(&file.path))
            .transpose()?;
        let workspace = sandbox.workspace.clone();
        let (victim, killed_at) = (Arc::clone(&armed.victim), Arc::clone(&armed.killed_at));
        let mut answered: Vec<Call> = Vec::new();
        sandbox.vendors.hold(move |call| {
            let alike = answered
                .iter()
                .filter(|call| call.action == plan.during)
                .count();
            if call.action == plan.during && alike == plan.after {
                if let (Some(path), Some(file)) = (&path, &plan.write) {
                    // If this fails the CLI meets no obstacle, and the transcript shows as much.
                    drop(overwrite(path, file.content().as_bytes()));
                }
                if plan.kill {
                    await_records(&workspace, &answered);
                    killed_at.get_or_init(|| answered.len());
                    victim.wait().kill();
                }
            }
            answered.push(call.clone());
        });
        Ok(armed)
    }

    pub fn aim(&self, killer: Killer) {
        self.victim.get_or_init(|| killer);
    }

    /// Marks the replies that never arrived.
    pub fn account(&self, calls: &mut [Call]) {
        let answered = calls
            .iter_mut()
            .filter(|call| call.action != Action::Refused);
        for call in answered.skip(self.killed_at.get().copied().unwrap_or(usize::MAX)) {
            call.troubled = true;
        }
    }
}

fn await_records(workspace: &Path, answered: &[Call]) {
    let started = Instant::now();
    let creates = || answered.iter().filter(|call| call.action == Action::Create);
    let recorded = |files: Snapshot| {
        creates()
            .flat_map(|call| &call.id)
            .all(|id| files.mentions(id))
    };
    while !Snapshot::take(workspace).is_ok_and(recorded) && started.elapsed() < RECORDING_GRACE {
        std::thread::sleep(RECORDING_POLL);
    }
}
