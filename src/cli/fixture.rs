//! `shakedown fixture`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Exit, Globals, output};
use crate::fixture::{self, Fixture, reduce, scaffold};
use crate::report::style::{BAD, GOOD, WARY, paint};
use crate::runner::{cores, map_on_threads};
use crate::text::{self, count, inert, inert_line};
use crate::validate::catalogue;
use crate::workspace::Workspace;
use crate::{interrupt, suites};

#[derive(Subcommand)]
pub enum Action {
    /// Make a fixture or a scenario to edit, or reduce a real workspace to one
    New(New),
    /// Run fixtures, and show how their results differ from the expected ones
    Check(Folder),
    /// Record the present results as the expected ones, for you to review
    Bless(Folder),
}

#[derive(Args)]
pub struct Folder {
    /// One fixture, or a folder that holds some at any depth
    #[arg(value_name = "DIR", default_value = "fixtures")]
    path: PathBuf,
}

#[derive(Args)]
pub struct New {
    /// The folder to create, or the file for a scenario
    path: PathBuf,
    /// A suite's name makes a scenario for it
    #[arg(long, default_value = "validate", value_parser = ["validate", "migrate", "openwop", "opentide", "openagents"])]
    kind: String,
    /// Reduce this workspace to the smallest one that gives --code, with names, ids and queries replaced
    #[arg(long, value_name = "WORKSPACE", requires = "code")]
    from: Option<PathBuf>,
    /// The diagnostic to keep
    #[arg(long, requires = "from")]
    code: Option<String>,
}

pub(super) fn execute(action: &Action, globals: &Globals) -> Result<Exit> {
    interrupt::catch()?;
    match action {
        Action::New(new) => create(new, globals),
        Action::Check(folder) => each(&folder.path, Fixture::check, "differs", globals),
        Action::Bless(folder) => each(&folder.path, Fixture::bless, BLESSED, globals),
    }
}

const BLESSED: &str = "blessed";

fn create(new: &New, globals: &Globals) -> Result<Exit> {
    let mut kept = Vec::new();
    let path = match (
        new.kind.as_str(),
        new.from.as_deref().zip(new.code.as_deref()),
    ) {
        (kind, Some((from, id))) => {
            ensure!(
                kind == "validate",
                "--from makes a validate fixture, so --kind cannot be {kind}"
            );
            let hint = || text::did_you_mean(id, catalogue::all().map(|code| code.id));
            let code = catalogue::named(id)
                .with_context(|| format!("`{id}` is not a diagnostic code{}", hint()))?;
            let reduced = reduce::into_fixture(&Workspace::find(Some(from))?, code, &new.path)?;
            kept = reduced.kept;
            reduced.folder
        }
        ("validate", None) => scaffold::validate(&new.path)?,
        ("migrate", None) => scaffold::migration(&new.path)?,
        (suite, None) => {
            scaffold::scenario(&new.path, suites::named(suite).map_err(anyhow::Error::msg)?)?
        }
    };
    if globals.json {
        output::print_json(&json!({ "path": path.to_string_lossy(), "kept": kept }))?;
        return Ok(Exit::Clean);
    }
    let path = text::shell_words([path.to_string_lossy()]);
    let mut message =
        format!("Created {path}. Edit it, then run `shakedown fixture check {path}`.\n");
    if !kept.is_empty() {
        message += &format!(
            "These words of the original had to stay, so read them before you share it: {}.\n",
            kept.join(", ")
        );
    }
    output::print(&inert(&message))?;
    Ok(Exit::Clean)
}

/// Runs `act` on every fixture. `differing` names the outcome of one whose result is not the expected one.
fn each(
    path: &Path,
    act: fn(&Fixture) -> Result<Option<String>>,
    differing: &str,
    globals: &Globals,
) -> Result<Exit> {
    let fixtures = fixture::discover(path)?;
    let outcomes = map_on_threads(
        &fixtures,
        cores(),
        |fixture| match (!interrupt::requested()).then(|| act(fixture)) {
            Some(Ok(None)) => ("ok", String::new()),
            Some(Ok(Some(diff))) => (differing, diff),
            Some(Err(error)) => ("error", format!("{error:#}")),
            None => ("error", "interrupted".to_owned()),
        },
    );
    let tally = |wanted: &str| {
        outcomes
            .iter()
            .filter(|(outcome, _)| *outcome == wanted)
            .count()
    };
    let ok = tally("ok") + tally(BLESSED) == fixtures.len();
    let rows = fixtures
        .iter()
        .map(|fixture| fixture.path.to_string_lossy())
        .zip(&outcomes);
    if globals.json {
        let rows: Vec<_> = rows.map(|(path, (outcome, detail))| json!({ "path": path, "outcome": outcome, "detail": detail })).collect();
        output::print_json(&json!({ "ok": ok, "fixtures": rows }))?;
        return Ok(Exit::clean_if(ok));
    }
    let mut text = String::new();
    for (path, (outcome, detail)) in rows.filter(|(_, (outcome, _))| *outcome != "ok") {
        let label = paint(if *outcome == BLESSED { WARY } else { BAD }, outcome);
        text += &format!(
            "{label} {}\n    {}\n\n",
            inert_line(&path),
            inert(detail.trim_end()).replace('\n', "\n    ")
        );
    }
    let changed = if differing == BLESSED {
        "blessed"
    } else {
        "different"
    };
    let summary = format!(
        "{}: {} as expected, {} {changed}, {} in error.",
        count(fixtures.len(), "fixture"),
        tally("ok"),
        tally(differing),
        tally("error")
    );
    output::print(&format!(
        "{text}{}\n",
        paint(if ok { GOOD } else { BAD }, summary)
    ))?;
    Ok(Exit::clean_if(ok))
}
