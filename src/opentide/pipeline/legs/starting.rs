//! Which runs start, and what state they start from.

use super::{Bench, Forge, TENANT, add, bind, rule, touch, unbind, with_status};
use crate::opentide::vendors::Action;
use crate::pipeline::Provider;
use crate::pipeline::job::Queue;
use crate::runner::{Step, Stop};

/// The second and third push arrive while the first is being deployed.
pub fn queue(bench @ Bench { probe, plan, .. }: &Bench) -> Step {
    if let Some(reason) = &plan.job.incomplete {
        return Err(Stop::blocked(reason));
    }
    let ([alpha, beta], mut forge) = (["alpha", "beta"].map(rule), Forge::new(bench)?);
    let notes = ("NOTES.md".to_owned(), Some("No rule changes.\n".to_owned()));
    forge.history(
        &[&[], &[add(&alpha)], &[touch(&alpha), add(&beta)], &[notes]],
        3,
    )?;
    forge.run(1)?.created(&alpha)?;
    let next = match plan.job.queue {
        Queue::NewestOnly => {
            probe.note(
                "the provider cancelled the second run, which was waiting when the third arrived",
            );
            3
        }
        // GitHub cannot queue without cancelling, so the contract accepts an overlap there.
        Queue::Overlapping if plan.job.provider != Provider::Github => {
            probe.note("the second run started before the first had pushed");
            let (origin, pushed) = (forge.origin.clone(), forge.origin.tip()?);
            origin.move_tip(&forge.commits[3])?;
            forge.during_deploy(move || origin.move_tip(&pushed));
            2
        }
        _ => 2,
    };
    forge.run(next)?;
    let remote = forge.sandbox.vendors.rules();
    let mut names: Vec<_> = remote.iter().map(|rule| rule.name.as_str()).collect();
    names.sort_unstable();
    probe.equal("the rules on the tenant", names, ["alpha", "beta"])
}

pub fn old_commit(bench @ Bench { probe, .. }: &Bench) -> Step {
    let ([alpha, beta], mut forge) = (["alpha", "beta"].map(rule), Forge::new(bench)?);
    let id = forge.seed(&alpha);
    let newer = [bind(&alpha, TENANT, &id), unbind(&beta)];
    forge.history(
        &[
            &[bind(&beta, TENANT, "404")],
            &[add(&alpha), add(&beta)],
            &newer,
        ],
        2,
    )?;
    let run = forge.run(1)?;
    let again = run.ids(Action::Create, &alpha);
    probe.check(
        again.is_empty(),
        "no create of `alpha`, whose id is at the tip",
        "a second rule",
    )?;
    let stale = run
        .calls
        .iter()
        .any(|call| call.id.as_deref() == Some("404"));
    probe.check(
        !stale,
        "no call with the id that the tip has deleted",
        "one",
    )?;
    let (created, tip) = (run.created(&beta)?, forge.tip()?);
    tip.binds(probe, &alpha, TENANT, Some(&id))?;
    tip.binds(probe, &beta, TENANT, Some(created))
}

pub fn deleted_on_tip(bench @ Bench { probe, .. }: &Bench) -> Step {
    let (alpha, mut forge) = (rule("alpha"), Forge::new(bench)?);
    forge.history(
        &[
            &[bind(&alpha, TENANT, "404")],
            &[add(&alpha)],
            &[unbind(&alpha)],
        ],
        2,
    )?;
    let run = forge.run(1)?;
    let stale = run
        .calls
        .iter()
        .any(|call| call.id.as_deref() == Some("404"));
    probe.check(
        !stale,
        "no call with the id that the tip has deleted",
        "one",
    )?;
    let created = run.ids(Action::Create, &alpha).pop();
    if created.is_none() {
        // The deletion is to blame only if the job creates the rule without it.
        let mut control = Forge::new(bench)?;
        control.history(
            &[&[], &[add(&alpha)], &[bind(&rule("beta"), TENANT, "7")]],
            2,
        )?;
        control.run(1)?.created(&alpha)?;
    }
    probe.check(
        created.is_some(),
        "the job to create `alpha`, which has no id",
        "no create",
    )?;
    forge.tip()?.binds(probe, &alpha, TENANT, created)
}

pub fn request(bench @ Bench { probe, plan, .. }: &Bench) -> Step {
    if plan.for_requests.is_empty() {
        return Err(Stop::inapplicable("no step deploys for a request"));
    }
    let (previewed, released) = (with_status(&rule("alpha"), "STAGING"), rule("beta"));
    for job in &plan.for_requests {
        let mut forge = Forge::new(bench)?;
        forge.history(&[&[], &[add(&previewed), add(&released)]], 0)?;
        let run = forge.run_job(job, 1, true)?;
        let creates = run
            .calls
            .iter()
            .filter(|call| call.action == Action::Create)
            .count();
        probe.equal("the number of creates", creates, 0)?;
        probe.check(
            forge.origin.tip()? == forge.commits[0] || !forge.tip()?.has_shards(),
            "no state on the default branch",
            "a shard",
        )?;
        if !run.log.mentions("deployment_state_unpersisted") {
            return Err(Stop::blocked(format_args!(
                "`{}` created nothing, but did not say that it refused",
                job.name
            )));
        }
    }
    Ok(())
}
