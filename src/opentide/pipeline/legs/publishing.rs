//! What the job does when its push is rejected.

use super::{Bench, Change, Forge, Run, TENANT, add, bind, rule, unbind};
use crate::opentide::harness::shard;
use crate::runner::Step;

const RECOVERY_PREFIX: &str = "refs/opentide/deployment-state/";
const OTHER_TENANT: &str = "globex";
const RIVAL_ID: &str = "770077007700";

/// The push adds `alpha`. Another run's commit is ready: it binds `beta`, deletes the shard of
/// `gamma`, and makes the `more` changes.
fn race<'a>(bench: &'a Bench, more: &[Change]) -> Step<Forge<'a>> {
    let ([alpha, beta, gamma], mut forge) =
        (["alpha", "beta", "gamma"].map(rule), Forge::new(bench)?);
    let theirs = [&[bind(&beta, TENANT, "2"), unbind(&gamma)], more].concat();
    forge.history(&[&[bind(&gamma, TENANT, "3")], &[add(&alpha)], &theirs], 1)?;
    Ok(forge)
}

/// Runs the race, which must leave the work of both runs on the default branch.
fn merge(
    bench @ Bench { probe, .. }: &Bench,
    more: &[Change],
    other_id: Option<&str>,
) -> Step<Run> {
    let ([alpha, beta, gamma], forge) = (["alpha", "beta", "gamma"].map(rule), race(bench, more)?);
    forge.push_during_deploy(2);
    let (run, tip) = (forge.run(1)?, forge.tip()?);
    tip.binds(probe, &alpha, TENANT, Some(run.created(&alpha)?))?;
    tip.binds(probe, &alpha, OTHER_TENANT, other_id)?;
    tip.binds(probe, &beta, TENANT, Some("2"))?;
    tip.binds(probe, &gamma, TENANT, None)?;
    Ok(run)
}

pub fn rejected_push(bench: &Bench) -> Step {
    merge(bench, &[], None).map(drop)
}

pub fn other_binding(bench: &Bench) -> Step {
    merge(
        bench,
        &[bind(&rule("alpha"), OTHER_TENANT, RIVAL_ID)],
        Some(RIVAL_ID),
    )
    .map(drop)
}

pub fn same_binding(bench @ Bench { probe, .. }: &Bench) -> Step {
    let alpha = rule("alpha");
    let run = merge(bench, &[bind(&alpha, TENANT, RIVAL_ID)], None)?;
    for id in [run.created(&alpha)?, RIVAL_ID] {
        let reported = run.log.mentions_with("deployment_state_conflict", id);
        probe.check(
            reported,
            format_args!("`deployment_state_conflict` with the id {id} in the log"),
            "none",
        )?;
    }
    run.fails(probe)
}

pub fn retries_exhausted(bench: &Bench) -> Step {
    let forge = race(bench, &[])?;
    forge.origin.lock_branch()?;
    recover(bench, &forge)
}

pub fn fetch_fails(bench: &Bench) -> Step {
    let forge = race(bench, &[])?;
    let (origin, theirs) = (forge.origin.clone(), forge.commits[2].clone());
    forge.during_deploy(move || {
        origin
            .move_tip(&theirs)
            .and_then(|()| origin.break_fetches())
    });
    recover(bench, &forge)
}

pub fn replay_fails(bench: &Bench) -> Step {
    let forge = race(
        bench,
        &[(shard::path(&rule("alpha").id()), Some("{\n".into()))],
    )?;
    forge.push_during_deploy(2);
    recover(bench, &forge)
}

fn recover(Bench { probe, .. }: &Bench, forge: &Forge) -> Step {
    let (alpha, run) = (rule("alpha"), forge.run(1)?);
    let id = run.created(&alpha)?;
    let references = forge.origin.other_references()?;
    let named_after = |name: &str, commit: &str| {
        name.strip_prefix(RECOVERY_PREFIX)
            .is_some_and(|id| id.len() >= 7 && commit.starts_with(id))
    };
    let Some((_, commit)) = references
        .iter()
        .find(|(name, commit)| named_after(name, commit))
    else {
        // A job that found a way to publish has had no terminal failure.
        let published = forge.tip()?.binding(&alpha, TENANT).as_deref() == Some(id);
        let seen = references.first().map_or("no such ref", |(name, _)| name);
        return probe.check(
            published,
            format_args!("the state commit at `{RECOVERY_PREFIX}` followed by its id"),
            seen,
        );
    };
    probe.equal(
        "the id in the recovery ref",
        forge.contents(commit)?.binding(&alpha, TENANT).as_deref(),
        Some(id),
    )?;
    probe.check(
        run.log.mentions(&format!("\"{TENANT}\": \"{id}\"")),
        "the diff of the shard in the log",
        "none",
    )?;
    run.fails(probe)
}
