//! Reading a run's events, and what must hold of any history.

use serde_json::Value;

use super::{Caller, EDGES, Run, items, op};
use crate::runner::{EdgeStatus, Probe, Step, Stop};

const MAX_DETAIL_BYTES: usize = 4096;
const MAX_PAGES: usize = 50;
/// A page shorter than the default size is the last, even on a host that caps `limit` low.
const DEFAULT_PAGE: usize = 25;

pub struct History {
    pub run: Run,
    pub events: Vec<Value>,
    /// The states that it went through, in order.
    pub path: Vec<String>,
}

/// Whether two readings show one event. Keys of the host's own are free to change.
pub fn is_same(one: &Value, other: &Value) -> bool {
    let defined = |event| op::defined_keys(event, "/events/properties/events/items");
    defined(one) == defined(other)
}

pub fn starts_with(events: &[Value], first: &[Value]) -> bool {
    events.len() >= first.len() && events.iter().zip(first).all(|(a, b)| is_same(a, b))
}

pub fn events(reader: &Caller<'_>, run: &Run) -> Step<Vec<Value>> {
    let mut events: Vec<Value> = Vec::new();
    for _ in 0..MAX_PAGES {
        let after = events
            .last()
            .and_then(|event| event["sequence"].as_u64())
            .unwrap_or(0);
        let page = reader.ok(&op::events(&run.id, after, 100))?;
        events.extend_from_slice(items(&page["events"]));
        if items(&page["events"]).len() < DEFAULT_PAGE {
            return Ok(events);
        }
    }
    Err(Stop::Blocked(format!(
        "the events of run {} go on for more than {MAX_PAGES} pages",
        run.id
    )))
}

impl History {
    /// Reads a run with its events, and asserts that they are sound and agree.
    pub fn audit(reader: &Caller<'_>, run: &Run) -> Step<Self> {
        let probe = reader.visit.probe;
        let mut before = run.clone();
        // A worker may move the run between two reads, but only a few times.
        for _ in 0..EDGES.len() {
            let events = events(reader, run)?;
            let path = trace(probe, &events)?;
            let now = if before.is_terminal() {
                before.clone()
            } else {
                reader.reread(run)?
            };
            if now.state() == before.state() {
                let history = Self {
                    run: now,
                    events,
                    path,
                };
                return history.agrees(probe).map(|()| history);
            }
            before = now;
        }
        Err(probe.fail("a run to come to rest", "one whose state keeps changing"))
    }

    pub fn entered(&self, state: &str) -> bool {
        self.path.iter().any(|step| step == state)
    }

    pub fn extends(&self, probe: &Probe, earlier: &[Value]) -> Step {
        let changed = earlier.iter().enumerate().find(|(index, event)| {
            self.events
                .get(*index)
                .is_none_or(|now| !is_same(now, event))
        });
        let seen = changed.map(|(index, event)| {
            format!(
                "{event} become {}",
                self.events.get(index).unwrap_or(&Value::Null)
            )
        });
        probe.check(
            seen.is_none(),
            "events to stay as they were first read",
            seen.unwrap_or_default(),
        )
    }

    fn agrees(&self, probe: &Probe) -> Step {
        let (run, path) = (&self.run, self.path.join(" > "));
        let ends_there = self.path.last().is_some_and(|last| last == run.state());
        probe.check(
            ends_there,
            format_args!("events that lead to the run's state, `{}`", run.state()),
            format_args!("[{path}]"),
        )?;
        let deployed = self.entered("deploying");
        for (key, due) in [("started_at", deployed), ("finished_at", run.is_terminal())] {
            let expected =
                format_args!("`{key}` {} after {path}", if due { "set" } else { "null" });
            probe.check(run[key].is_null() != due, expected, &run[key])?;
        }
        probe.check(
            deployed || !run.has_receipt(),
            format_args!("no receipt after {path}"),
            &run["provider_receipt"],
        )
    }
}

/// The states that the events pass through. Events that change no state are the host's own business.
fn trace(probe: &Probe, events: &[Value]) -> Step<Vec<String>> {
    let mut path: Vec<String> = Vec::new();
    for (event, number) in events.iter().zip(1..) {
        probe.check(
            event["sequence"] == number,
            format_args!("event {number} to have that sequence"),
            &event["sequence"],
        )?;
        let size = event["detail"].to_string().len();
        probe.check(
            size <= MAX_DETAIL_BYTES,
            format_args!("at most {MAX_DETAIL_BYTES} bytes in an event's detail"),
            size,
        )?;

        let (from, current) = (
            event["from_state"].as_str(),
            path.last().map(String::as_str),
        );
        let Some(to) = event["to_state"].as_str() else {
            continue;
        };
        if current == Some(to) && from.is_none_or(|from| from == to) {
            continue;
        }
        let seen = format_args!(
            "{} to `{to}`",
            from.map_or("null".into(), |from| format!("`{from}`"))
        );
        probe.check(
            from == current,
            format_args!("event {number} to leave from {}", current.unwrap_or("null")),
            seen,
        )?;
        match from {
            Some(from) => probe.check(
                witness(probe, from, to),
                "only transitions that the lifecycle has",
                seen,
            )?,
            None => probe.check(
                matches!(to, "requested" | "checking"),
                "a run to begin `requested` or `checking`",
                seen,
            )?,
        }
        path.push(to.to_owned());
    }
    Ok(path)
}

/// Marks a transition that a host made on the lifecycle drawing, and says whether it is legal.
pub fn witness(probe: &Probe, from: &str, to: &str) -> bool {
    let is_legal = EDGES.iter().any(|edge| (edge.0, edge.2) == (from, to));
    let status = if is_legal {
        EdgeStatus::Witnessed
    } else {
        EdgeStatus::Broken
    };
    probe.edge(from, action(to), Some(to), status);
    is_legal
}

/// What the drawing calls a move into this state.
pub fn action(to: &str) -> &'static str {
    EDGES
        .iter()
        .find(|edge| edge.2 == to)
        .map_or("restart", |edge| edge.1)
}
