//! One command on one workspace, and everything that it reported.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{Event, Seams, codes};
use crate::interrupt;
use crate::validate::Level;
use crate::workspace::Workspace;

const LOCK_POLL: Duration = Duration::from_millis(10);
/// A shorter wait than this many polls is not worth a message.
const QUIET_POLLS: u64 = 200;

pub struct Job {
    pub workspace: Workspace,
    pub seams: Seams,
    /// Gets each event as it happens, so that a killed run has still told its ids.
    tell: fn(&Event),
    events: Mutex<Vec<Event>>,
}

impl Job {
    pub fn new(workspace: Workspace, seams: Seams, tell: fn(&Event)) -> Self {
        Self {
            workspace,
            seams,
            tell,
            events: Mutex::default(),
        }
    }

    /// On defaults instead of the real settings, a run would act on the wrong files or tenants.
    pub fn check_configuration(&self) -> Result<()> {
        match self.workspace.config.problems.first() {
            Some(problem) => bail!("{}: {}", self.show(&problem.path), problem.message),
            None => Ok(()),
        }
    }

    /// Keeps other writers out until the result is dropped. The lock is on the workspace folder
    /// itself, so it needs no file and ends with the process.
    pub fn lock(&self) -> Result<File> {
        let root = &self.workspace.root;
        let failed = || format!("cannot lock {}", root.display());
        let folder = File::open(root).with_context(failed)?;
        let mut polls = 0;
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(folder),
                Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
                Err(TryLockError::WouldBlock) => polls += 1,
            }
            if polls == QUIET_POLLS {
                let message = "waiting for another command that is writing to this workspace";
                self.report(Event::warning(codes::WORKSPACE_BUSY.id, message));
            }
            interrupt::sleep(LOCK_POLL);
            ensure!(
                !interrupt::requested(),
                "interrupted before anything was changed"
            );
        }
    }

    pub fn report(&self, event: Event) {
        if let Some(event) = (self.seams.event)(event) {
            (self.tell)(&event);
            self.events
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(event);
        }
    }

    pub fn events(&self, level: Level) -> Vec<Event> {
        let events = self.events.lock().unwrap_or_else(PoisonError::into_inner);
        events
            .iter()
            .filter(|event| event.level == level)
            .cloned()
            .collect()
    }

    pub fn ok(&self) -> bool {
        self.events(Level::Error).is_empty()
    }

    /// A path as messages show it.
    pub fn show(&self, path: &Path) -> String {
        self.workspace.relative(path).display().to_string()
    }
}
