//! The worker: it takes queued runs to the provider and watches over them.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use uuid::Uuid;

use super::plane::Plane;
use super::provider::{Execution, Report};
use super::records::Actor;
use super::refusal::{Refusal, Result};

/// How often a worker looks up from a deployment under way.
const HEARTBEAT: Duration = Duration::from_millis(50);
/// How often an idle worker looks for expired leases.
const PATROL: Duration = Duration::from_secs(1);
const CREW_SIZE: usize = 4;

pub struct Worker {
    plane: Arc<Plane>,
    name: String,
}

/// A provider call under way.
pub struct Flight {
    pub execution: Arc<Execution>,
    report: Receiver<Report>,
    told_to_stop: bool,
}

impl Worker {
    pub fn new(plane: Arc<Plane>) -> Self {
        Self {
            plane,
            name: format!("worker-{}", Uuid::new_v4()),
        }
    }

    /// Recovers what crashed workers left, then leases the next run.
    pub fn claim(&self) -> Result<Option<String>> {
        self.plane.transact(|txn| {
            txn.reconcile(Actor::System)?;
            txn.claim(&self.name)
        })
    }

    /// Hands a claimed run to the provider, unless the last recheck stops it.
    ///
    /// `deploying` is committed first, so after a crash the run is never handed over again.
    pub fn launch(&self, id: &str) -> Result<Option<Flight>> {
        let Some(execution) = self
            .plane
            .transact(|txn| txn.start(&self.plane, id, &self.name))?
        else {
            return Ok(None);
        };
        let execution = Arc::new(execution);
        let (sender, report) = mpsc::channel();
        let (provider, given) = (Arc::clone(&self.plane.provider), Arc::clone(&execution));
        // A thread that cannot start drops its sender, like one that panics.
        drop(thread::Builder::new().spawn(move || sender.send(provider.deploy(&given)).is_ok()));
        Ok(Some(Flight {
            execution,
            report,
            told_to_stop: false,
        }))
    }

    /// Waits up to `patience` for the provider. Settles the run and returns true once it has
    /// answered or its time is up; until then renews the lease and passes on a cancellation.
    pub fn attend(&self, flight: &mut Flight, patience: Duration) -> Result<bool> {
        let report = match flight.report.recv_timeout(patience) {
            Ok(report) => report,
            Err(RecvTimeoutError::Disconnected) => Report::uncertain("provider_crashed"),
            Err(RecvTimeoutError::Timeout) => {
                let run = self
                    .plane
                    .transact(|txn| txn.renew(&flight.execution.run_id, &self.name))?;
                let overdue = self.plane.clock.now() >= flight.execution.deadline;
                if overdue || run.cancel_requested {
                    self.stop(flight);
                }
                if !overdue {
                    return Ok(false);
                }
                Report::uncertain("deadline_exceeded")
            }
        };
        self.plane
            .transact(|txn| txn.settle(&flight.execution, &self.name, report))?;
        Ok(true)
    }

    fn stop(&self, flight: &mut Flight) {
        if !std::mem::replace(&mut flight.told_to_stop, true) {
            self.plane.provider.cancel(&flight.execution);
        }
    }

    /// Sees one run through, and says whether there was one.
    pub fn pass(&self, stopping: &AtomicBool) -> Result<bool> {
        let Some(id) = self.claim()? else {
            return Ok(false);
        };
        let Some(mut flight) = self.launch(&id)? else {
            return Ok(true);
        };
        loop {
            if stopping.load(Ordering::SeqCst) {
                self.stop(&mut flight);
            }
            if self
                .attend(&mut flight, HEARTBEAT)
                .inspect_err(|_| self.stop(&mut flight))?
            {
                return Ok(true);
            }
        }
    }
}

/// Workers on their own threads, until dropped.
pub struct Crew {
    plane: Arc<Plane>,
    stopping: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
}

impl Crew {
    /// `pause` is how long an idle worker takes to react to new work.
    pub fn start(plane: &Arc<Plane>, pause: Duration) -> Self {
        let stopping = Arc::new(AtomicBool::new(false));
        let threads = (0..CREW_SIZE).map(|_| {
            let (worker, stopping) = (Worker::new(Arc::clone(plane)), Arc::clone(&stopping));
            thread::spawn(move || work(&worker, &stopping, pause))
        });
        Self {
            plane: Arc::clone(plane),
            threads: threads.collect(),
            stopping,
        }
    }
}

fn work(worker: &Worker, stopping: &AtomicBool, pause: Duration) {
    let mut heard = 0;
    while !stopping.load(Ordering::SeqCst) {
        match worker.pass(stopping) {
            // A lost lease means that the run was cancelled, displaced or recovered meanwhile.
            Ok(true) | Err(Refusal::PreconditionFailed(_)) => continue,
            Ok(false) => {}
            Err(error) => drop(writeln!(std::io::stderr(), "{}: {error}", worker.name)),
        }
        heard = worker.plane.bell.wait(heard, PATROL);
        thread::sleep(pause);
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.plane.bell.ring();
        for thread in self.threads.drain(..) {
            // A worker's panic has already been printed.
            drop(thread.join());
        }
    }
}
