//! What the job commits after the deploy, when nobody else pushes.

use super::{Bench, Forge, Run, TENANT, add, bind, rule, with_status};
use crate::opentide::harness::{Rule, shard};
use crate::opentide::vendors::{Action, Answer, Trouble};
use crate::runner::{Step, Stop};

pub fn partial_failure(bench @ Bench { probe, .. }: &Bench) -> Step {
    let (rules, mut forge) = (["alpha", "beta"].map(rule), Forge::new(bench)?);
    forge.history(&[&[], &rules.each_ref().map(add)], 1)?;
    // A CLI may take its rules in any order, so whichever comes second is refused.
    let refusal = Answer::Status(400.try_into().map_err(Stop::Blocked)?);
    let creates = |times, answer| Trouble {
        action: Some(Action::Create),
        times,
        answer,
        ..Trouble::default()
    };
    let script = vec![creates(Some(1), Answer::Normal), creates(None, refusal)];
    forge.sandbox.vendors.script(script);
    let run = forge.run(1)?;
    let first = &rules[usize::from(run.created(&rules[0]).is_err())];
    forge
        .tip()?
        .binds(probe, first, TENANT, Some(run.created(first)?))
}

pub fn cancelled(bench @ Bench { probe, plan, .. }: &Bench) -> Step {
    if plan.survey.excused_on_cancellation {
        return Err(Stop::inapplicable(
            "the file says that a cancelled job does not write back, as GitLab's may",
        ));
    }
    let (rules, mut forge) = (["alpha", "beta"].map(rule), Forge::new(bench)?);
    forge.history(&[&[], &rules.each_ref().map(add)], 1)?;
    let (canceller, (report, recorded)) = (forge.canceller.clone(), std::sync::mpsc::channel());
    let shards = rules
        .each_ref()
        .map(|rule| forge.sandbox.workspace.join(shard::path(&rule.id())));
    forge.sandbox.vendors.hold(move |_| {
        if let Some(first) = shards.iter().position(|shard| shard.exists()) {
            canceller.cancel();
            let _ = report.send(first);
        }
    });
    let run = forge.run(1)?;
    let first = recorded.try_recv().map_err(|_| {
        Stop::blocked(
            "the deploy recorded no id before its last call, so there was no moment to cancel it",
        )
    })?;
    forge.tip()?.binds(
        probe,
        &rules[first],
        TENANT,
        Some(run.created(&rules[first])?),
    )
}

/// Runs a job that creates a rule, while another rule's file changes as promotion would change it.
fn promote(bench: &Bench, promoted: &Rule) -> Step<(Run, Option<String>)> {
    let (alpha, mut forge) = (rule("alpha"), Forge::new(bench)?);
    let before = Rule {
        replace: Vec::new(),
        ..with_status(promoted, "STAGING")
    };
    forge.history(&[&[add(&before)], &[add(&alpha)]], 1)?;
    let (path, text) = (forge.sandbox.path(&promoted.path())?, promoted.yaml());
    forge.during_deploy(move || Ok(std::fs::write(path, text)?));
    let (run, tip) = (forge.run(1)?, forge.tip()?);
    tip.binds(bench.probe, &alpha, TENANT, Some(run.created(&alpha)?))?;
    Ok((run, tip.file(&promoted.path()).map(str::to_owned)))
}

pub fn invalid_rule(bench @ Bench { probe, plan, .. }: &Bench) -> Step {
    let invalid = Rule {
        replace: vec![("description:".into(), "descriptoin:".into())],
        ..rule("beta")
    };
    let (run, on_tip) = promote(bench, &invalid)?;
    probe.check(
        on_tip != Some(invalid.yaml()),
        "the invalid rule file to be left out",
        "it on the default branch",
    )?;
    if plan.survey.commits_rules {
        run.fails(probe)
    } else {
        Ok(())
    }
}

pub fn newline_path(bench @ Bench { probe, plan, .. }: &Bench) -> Step {
    if !plan.survey.commits_rules {
        return Err(match &plan.survey.doubt {
            Some(doubt) => Stop::blocked(format_args!(
                "whether the job commits rule files depends on {doubt}"
            )),
            None => Stop::inapplicable("the job commits no rule files"),
        });
    }
    let valid = Rule {
        file: Some("two words\nand lines.yaml".into()),
        ..rule("beta")
    };
    let (run, on_tip) = promote(bench, &valid)?;
    probe.check(
        on_tip == Some(valid.yaml()),
        "the valid rule file on the default branch",
        "it left out",
    )?;
    probe.check(!run.failed, "the job to pass", "it fail")
}

pub fn ignored_state(bench @ Bench { probe, .. }: &Bench) -> Step {
    let ([alpha, beta], mut forge) = (["alpha", "beta"].map(rule), Forge::new(bench)?);
    let ignore = (
        ".gitignore".to_owned(),
        Some(".opentide/states/\n".to_owned()),
    );
    let start = [
        ignore,
        add(&alpha),
        bind(&alpha, TENANT, &forge.seed(&alpha)),
        bind(&beta, TENANT, &forge.seed(&beta)),
    ];
    forge.history(&[&start, &[add(&with_status(&alpha, "REMOVED"))]], 1)?;
    if forge.run(1)?.ids(Action::Delete, &alpha).is_empty() {
        return Err(Stop::blocked("the job did not delete the rule `alpha`"));
    }
    forge.tip()?.binds(probe, &alpha, TENANT, None)
}

pub fn logged(bench @ Bench { probe, .. }: &Bench) -> Step {
    let (alpha, mut forge) = (rule("alpha"), Forge::new(bench)?);
    forge.history(&[&[], &[add(&alpha)]], 1)?;
    let run = forge.run(1)?;
    let id = run.created(&alpha)?;
    probe.check(
        run.log.mentions_with("external_id_recorded", id),
        format_args!("`external_id_recorded` with the id {id} in the log"),
        "none",
    )?;
    probe.check(!run.failed, "the job to pass", "it fail")
}
