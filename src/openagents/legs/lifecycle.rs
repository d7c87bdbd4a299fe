//! Cancelling, and the finality of a run's end.

use serde_json::json;

use super::Body::{Rig as OnRig, Wire};
use super::{Case, leg};
use crate::openagents::client::history::{self, History};
use crate::openagents::client::*;
use crate::openagents::rig::Rig;
use crate::runner::{EdgeStatus, Step};

pub const LEGS: &[Case] = &[
    leg(
        "cancel-precondition",
        Wire(precondition),
        "api.cancel",
        "A cancel with the wrong `if_state` is a 409 `precondition_failed` and does nothing; with the right one it cancels.",
    ),
    leg(
        "cancel-any-state",
        Wire(any_state),
        "api.cancel",
        "A writer can cancel anyone's run at any stage before it deploys, and that run alone.",
    ),
    leg(
        "life-terminal",
        Wire(terminal),
        "states.terminal",
        "Nothing moves a cancelled, failed or superseded run, or adds to its events.",
    ),
    leg(
        "life-races",
        Wire(races),
        "states.table",
        "Of writers that race to end a run one wins, and the history shows one legal path.",
    ),
    leg(
        "ref-transition-table",
        OnRig(table),
        "states.table states.through-deploying states.terminal",
        "Of all 81 pairs of states exactly the 22 legal ones are taken, and a stale writer loses.",
    ),
];

fn precondition(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let checking =
        owner.deploy(&owner.environment(json!({ "required_checks": [visit.fresh_name()] }))?)?;
    for run in [owner.park(&owner.parking()?)?, checking] {
        let cancel_if = |state: &str| op::cancel(&run.id).with(json!({ "if_state": state }));
        for wrong in STATES.iter().filter(|state| **state != run.state()) {
            owner.is_refused(
                &cancel_if(wrong),
                STALE,
                format_args!("cancelling a {run} run if it is `{wrong}`"),
            )?;
        }
        owner.finds_unchanged(&run, "cancels under a wrong precondition")?;
        visit.expect(
            &owner.run(&cancel_if(run.state()))?,
            &["cancelled"],
            "the answer to a cancel under the right precondition",
        )?;
        owner.finds(&run, &["cancelled"], "a cancelled run")?;
    }
    Ok(())
}

fn any_state(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let canceller = visit
        .if_lent(visit.maintainer())
        .unwrap_or_else(|| owner.clone());
    let (parking, checked) = (
        owner.parking()?,
        owner.environment(json!({ "required_checks": [visit.fresh_name()] }))?,
    );
    let bystander = owner.park(&parking)?;
    for run in [
        owner.park(&parking)?,
        owner.deploy(&checked)?,
        owner.grant_for(&parking)?.workflow.park(&parking)?,
    ] {
        let cancelled = canceller.run(&op::cancel(&run.id))?;
        visit.expect(
            &cancelled,
            &["cancelled"],
            format_args!("a run cancelled while {run}"),
        )?;
        visit.remark_unless(
            cancelled["cancel_requested"] == true,
            "`cancel_requested` stays false on a run that was cancelled by request",
        );
    }
    owner.finds_unchanged(&bystander, "other runs were cancelled")?;

    let admitted = owner.deploy(&owner.environment(json!({}))?)?;
    let answer = canceller.send(&op::cancel(&admitted.id))?;
    let history = History::audit(&owner, &owner.reread(&admitted)?)?;
    if history.entered("deploying") {
        return Ok(());
    }
    visit.expect(
        &answer.run()?,
        &["cancelled"],
        "a run cancelled while `queued`",
    )?;
    visit.expect(
        &history.run,
        &["cancelled"],
        "a run cancelled while `queued`",
    )
}

fn terminal(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let check = visit.fresh_name();
    let policy =
        json!({ "required_checks": [check], "required_approvals": 1, "concurrency": "supersede" });
    let environment = owner
        .put(Environment::new(visit.fresh_name(), policy).with(json!({ "kind": "preview" })))?;
    let cancelled = owner.run(&op::cancel(&owner.deploy(&environment)?.id))?;
    let failed = owner.deploy(&environment)?;
    owner.publish(&check, &failed["request"], "failed")?;
    let superseded = owner.deploy(&environment)?;
    owner.deploy(&environment)?;

    let mut ended = Vec::new();
    for (run, state) in [
        (cancelled, "cancelled"),
        (failed, "failed"),
        (superseded, "superseded"),
    ] {
        let run = owner.finds(
            &run,
            &[state],
            "a run that had ended before a newer request came",
        )?;
        let events = history::events(&owner, &run)?;
        for (op, to) in [
            (op::cancel(&run.id), "cancelled"),
            (op::approve(&run.id), "queued"),
            (op::decide(&run.id, "rejected"), "failed"),
        ] {
            let refusal = maintainer.is_refused(&op, ILLEGAL, format_args!("{op} on a {run} run"));
            let status = if refusal.is_ok() {
                EdgeStatus::Refused
            } else {
                EdgeStatus::Broken
            };
            visit.probe.edge(state, history::action(to), None, status);
            refusal?;
        }
        let even_if = op::cancel(&run.id).with(json!({ "if_state": state }));
        owner.is_refused(
            &even_if,
            &[(409, "illegal_transition"), (409, "precondition_failed")],
            "a cancel that names the terminal state",
        )?;
        owner.publish(&check, &run["request"], "succeeded")?;
        visit.probe.equal(
            "the number of decisions on a run that had ended",
            owner.decisions(&run)?.len(),
            0,
        )?;
        ended.push((run, events));
    }
    owner.ok(&environment
        .with_policy(json!({ "required_checks": [], "required_approvals": 0 }))
        .put())?;
    for (run, events) in ended {
        owner.finds_unchanged(&run, "a cancel, decisions, its check and a looser policy")?;
        visit.probe.equal(
            format_args!("the number of events of a {run} run"),
            history::events(&owner, &run)?.len(),
            events.len(),
        )?;
    }
    Ok(())
}

fn races(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let environment = owner.parking()?;
    for _ in 0..3 {
        let run = owner.park(&environment)?;
        let cancel = (
            &owner,
            op::cancel(&run.id).with(json!({ "if_state": PARKED })),
        );
        let winners = Caller::race(&vec![cancel; 6])?
            .iter()
            .filter(|answer| answer.succeeded())
            .count();
        visit.probe.equal(
            "the number of winners among six cancels under one precondition",
            winners,
            1,
        )?;
        History::audit(&owner, &owner.reread(&run)?)?;

        let run = owner.park(&environment)?;
        let answers = Caller::race(&[
            (&owner, op::cancel(&run.id)),
            (&maintainer, op::approve(&run.id)),
        ])?;
        let history = History::audit(&owner, &owner.reread(&run)?)?;
        if answers[0].body["state"] == "cancelled" {
            visit.expect(
                &history.run,
                &["cancelled"],
                "a run that was cancelled as it was being approved",
            )?;
        }
    }
    Ok(())
}

fn table(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let run = owner.park(&owner.parking()?)?;
    let before = history::events(&owner, &run)?.len();
    for from in STATES {
        for to in STATES {
            let is_legal = EDGES.iter().any(|edge| (edge.0, edge.2) == (*from, *to));
            let moved = rig.force(&run.id, from, from, to)?;
            if moved {
                history::witness(visit.probe, from, to);
            }
            visit.probe.equal(
                format_args!("whether `{from}` can become `{to}`"),
                moved,
                is_legal,
            )?;
        }
    }
    visit.probe.equal(
        "whether a writer who missed a change of state wins",
        rig.force(&run.id, "cancelled", "queued", "deploying")?,
        false,
    )?;
    visit.probe.equal(
        "the number of events that all this added",
        history::events(&owner, &run)?.len() - before,
        EDGES.len(),
    )
}
