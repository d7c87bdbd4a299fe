//! The list of runs.

use serde_json::{Value, json};

use super::Body::Wire;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "list-pages",
        Wire(pages),
        "api.runs",
        "Pages of runs come newest first, hold each run once, and honour `limit` and `state`.",
    ),
    leg(
        "list-bounded",
        Wire(bounded),
        "api.runs",
        "A page never holds more than 100 runs.",
    ),
];

fn pages(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let runs = (0..5)
        .map(|_| owner.park(&environment))
        .collect::<Step<Vec<_>>>()?;
    let cancelled = [&runs[0], &runs[1], &runs[3]];
    cancelled
        .iter()
        .try_for_each(|run| owner.run(&op::cancel(&run.id)).map(drop))?;

    // Other legs' runs lie between these, and a cursor must not skip them either.
    let recent = owner.runs_back_to(&runs[0], "limit=100")?;
    let since = recent
        .iter()
        .filter(|run| run.created_at() >= runs[0].created_at());
    for (query, state, due) in [
        ("limit=2", None, runs.iter().chain(since).collect()),
        (
            "limit=2&state=cancelled",
            Some("cancelled"),
            cancelled.to_vec(),
        ),
    ] {
        let listed = owner.runs_back_to(&runs[0], query)?;
        for run in due {
            let is_listed = listed.iter().any(|other| other.id == run.id);
            visit.probe.check(
                is_listed,
                format_args!("the pages of ?{query} to hold run {}", run.id),
                "pages without it",
            )?;
        }
        if let Some(state) = state {
            listed.iter().try_for_each(|run| {
                visit.expect(run, &[state], format_args!("each run of ?{query}"))
            })?;
        }
    }

    let waiting = owner.ok(&op::runs("limit=2&state=waiting_for_approval"))?;
    let states: Vec<_> = items(&waiting["deployments"])
        .iter()
        .map(|run| run["state"].as_str())
        .collect();
    visit.probe.equal(
        "the states on a page of two waiting runs",
        states,
        [Some(PARKED); 2],
    )?;

    // A cursor keeps its place when newer runs arrive.
    let first = owner.ok(&op::runs("limit=2"))?;
    visit.probe.equal(
        "the length of a page with limit=2",
        items(&first["deployments"]).len(),
        2,
    )?;
    visit.probe.check(
        !first["cursor"].is_null(),
        "a cursor on a page that is not the last",
        "none",
    )?;
    owner.park(&environment)?;
    let second = owner.ok(&op::runs(&format!(
        "limit=2&cursor={}",
        op::segment(&first["cursor"])
    )))?;
    visit.probe.equal(
        "the length of the next page",
        items(&second["deployments"]).len(),
        2,
    )?;
    let repeats = |run: &Value| {
        items(&first["deployments"])
            .iter()
            .any(|earlier| earlier["id"] == run["id"])
    };
    visit.probe.check(
        !items(&second["deployments"]).iter().any(repeats),
        "the next page to go on from the cursor",
        "a run on both pages",
    )
}

fn bounded(visit: &Visit<'_>) -> Step {
    const LIMIT: usize = 100;
    let owner = visit.owner()?;
    let length = |page: Value| items(&page["deployments"]).len();
    // Runs that fail at once are the cheapest way to outnumber a page.
    let frozen = owner.environment(json!({ "frozen": true }))?;
    for _ in length(owner.ok(&op::runs("limit=100"))?)..=LIMIT {
        owner.deploy(&frozen)?;
    }
    for query in ["", "limit=101", "limit=1000"] {
        let Some(page) = owner.send(&op::runs(query))?.if_accepted()? else {
            continue;
        };
        let length = length(page);
        visit.probe.check(
            length <= LIMIT,
            format_args!("at most {LIMIT} runs for ?{query}"),
            length,
        )?;
    }
    Ok(())
}
