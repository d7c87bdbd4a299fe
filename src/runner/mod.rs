//! Runs legs against a target and collects their outcomes. Knows no contract.

pub mod baseline;
pub mod explore;
mod filter;
mod probe;
pub mod results;
pub mod sabotage;
pub mod scenario;
mod secrets;
mod session;
mod suite;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use filter::Filter;
pub use probe::{Exchange, Probe, Step, Stop};
pub use results::EdgeStatus;
pub use session::{Session, Settings};
pub use suite::{Build, Clause, Episode, Fault, Leg, Lifecycle, Suite, Target, Variant};

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Maps on plain threads, in order. Legs block, which a work-stealing pool handles badly.
pub fn map_on_threads<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .map_while(|index| Some((index, work(items.get(index)?))))
            .collect::<Vec<_>>()
    };
    let mut done: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads.max(1).min(items.len()))
            .map(|_| scope.spawn(worker))
            .collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
