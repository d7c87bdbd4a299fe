//! What deploy, migration and replay did, for a terminal and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::style::{BAD, GOOD, QUIET, WARY, paint};
use crate::opentide::reference::deploy::{Scope, Selection, Step, Verb};
use crate::opentide::reference::migrate::{Migration, Rewrite};
use crate::opentide::reference::{Event, Job, codes};
use crate::text::{self, count, inert, inert_line};
use crate::validate::Level;

pub struct Report {
    pub summary: String,
    /// The lines above the summary.
    pub details: String,
    /// The command's own keys in the JSON form.
    pub fields: Value,
}

impl Report {
    pub fn text(&self) -> String {
        format!("{}{}\n", self.details, self.summary)
    }

    pub fn json(&self, job: &Job) -> Value {
        let status = if job.ok() { "completed" } else { "failed" };
        let mut document =
            json!({"version": 1, "ok": job.ok(), "status": status, "message": self.summary});
        for (key, value) in self.fields.as_object().into_iter().flatten() {
            document[key] = value.clone();
        }
        document["errors"] = json!(job.events(Level::Error));
        document["warnings"] = json!(job.events(Level::Warning));
        document
    }
}

pub fn event(event: &Event) -> String {
    let style = if event.level == Level::Error {
        BAD
    } else {
        WARY
    };
    let head = paint(style, format!("{}[{}]", event.level.name(), event.code));
    let place = match (&event.file, event.line) {
        (Some(file), Some(line)) => format!("{file}:{line}: "),
        (Some(file), None) => format!("{file}: "),
        (None, _) => String::new(),
    };
    let mut text = format!("{head}: {}", inert_line(&(place + &event.message)));
    text.extend(
        event
            .help
            .iter()
            .map(|help| format!("\n  help: {}", inert_line(help))),
    );
    text
}

/// As a step is labelled, and as it is counted.
fn words(verb: Verb) -> (&'static str, &'static str) {
    match verb {
        Verb::Create => ("create", "created"),
        Verb::Update => ("update", "updated"),
        Verb::Disable => ("disable", "disabled"),
        Verb::Delete => ("delete", "deleted"),
        Verb::Promote => ("promote", "promoted"),
        Verb::Refuse => ("refuse", "refused"),
        Verb::Fail => ("fail", "failed"),
        Verb::Skip => ("skip", "skipped"),
    }
}

fn step_line(step: &Step) -> String {
    let style = match step.action {
        Verb::Refuse | Verb::Fail => BAD,
        Verb::Skip => QUIET,
        _ => GOOD,
    };
    let target: Vec<_> = [&step.platform, &step.tenant]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    let target = if target.is_empty() {
        String::new()
    } else {
        target.join("/") + ": "
    };
    let verb = paint(style, format!("{:7}", words(step.action).0));
    format!("  {verb} {}\n", inert_line(&(target + &step.reason)))
}

pub fn deploy(selection: &Selection, steps: &[Step]) -> Report {
    let mut details = String::new();
    for steps in steps.chunk_by(|step, next| step.file == next.file) {
        details += &format!("{}\n", inert_line(&steps[0].file));
        details.extend(steps.iter().map(step_line));
    }
    let mut totals = BTreeMap::<_, usize>::new();
    let mut plan = BTreeMap::<_, BTreeSet<_>>::new();
    for step in steps {
        *totals.entry(step.action).or_default() += 1;
        if let (Some(platform), Verb::Create | Verb::Update | Verb::Disable | Verb::Delete) =
            (&step.platform, step.action)
        {
            plan.entry(platform).or_default().insert(&step.uuid);
        }
    }
    let total = |(verb, number): (&Verb, &usize)| format!("{number} {}", words(*verb).1);
    let totals: Vec<_> = totals.iter().map(total).collect();
    let summary = match (totals.is_empty(), selection.dry_run) {
        (true, _) if selection.scope == Scope::Changed => {
            "Nothing to deploy: the commits of this run change no rule (--all reads every rule)."
                .into()
        }
        (true, _) => "Nothing was deployed.".into(),
        (false, true) => format!(
            "Dry run. A real one would end with {}.",
            text::list(&totals, "and")
        ),
        (false, false) => format!("{}.", text::list(&totals, "and")),
    };
    let fields = json!({"dry_run": selection.dry_run, "strategies": selection.runs, "plan": plan, "steps": steps});
    Report {
        summary,
        details,
        fields,
    }
}

pub fn migration(job: &Job, migration: &Migration, dry_run: bool) -> Report {
    let Migration { shards, rules } = migration;
    let counts = format!(
        "{} and {}",
        count(rules.len(), "rule"),
        count(shards.len(), "shard")
    );
    let mut summary = match (rules.is_empty() && shards.is_empty(), dry_run) {
        (true, _) if job.ok() => "Nothing to migrate: no rule has a legacy key.".into(),
        (true, _) => "Nothing was migrated.".into(),
        (false, true) => format!("Dry run. A real one would change {counts}."),
        (false, false) if rules.is_empty() => format!("Changed {counts}."),
        (false, false) => format!("Changed {counts}. Commit them together."),
    };
    if !job.ok() {
        summary += &format!(
            " Fix {} and run it again.",
            count(job.events(Level::Error).len(), "error")
        );
    }
    let mut unused = job.events(Level::Warning);
    unused.retain(|event| event.code == codes::ID_UNUSED.id);
    let mut fields = json!({
        "dry_run": dry_run,
        "rules_edited": rules.len(),
        "shards_written": shards.len(),
        "migrated": rules.iter().map(|rule| &rule.file).collect::<Vec<_>>(),
        "unused": unused,
    });
    let mut details = String::new();
    if dry_run {
        let diff: String = rules.iter().chain(shards).map(diff).collect();
        // A line's own CR stays, so that `git apply` takes the diff of a CRLF file.
        details = diff
            .split("\r\n")
            .map(inert)
            .collect::<Vec<_>>()
            .join("\r\n");
        fields["diff"] = diff.into();
    }
    Report {
        summary,
        details,
        fields,
    }
}

fn diff(
    Rewrite {
        file,
        before,
        after,
    }: &Rewrite,
) -> String {
    let file = inert_line(file);
    let old = before
        .as_ref()
        .map_or_else(|| "/dev/null".into(), |_| format!("a/{file}"));
    similar::TextDiff::from_lines(before.as_deref().unwrap_or_default(), after.as_str())
        .unified_diff()
        .header(&old, &format!("b/{file}"))
        .to_string()
}

pub fn replay(changed: &[String]) -> Report {
    Report {
        summary: format!("The replay changed {}.", count(changed.len(), "shard")),
        details: changed.iter().map(|file| format!("{file}\n")).collect(),
        fields: json!({"changed": changed}),
    }
}
