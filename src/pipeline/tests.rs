//! The model against the real Bash and Git, and the readers against damaged input.

use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::files::{Files, Place, Script};
use super::job::{Action, Job, Step};
use super::model::{self, Event, Situation};
use super::{Layout, Provider, lint};
use crate::testing::seeded;

/// Scripts, separated by empty lines, whose output and success the model must get right.
const SCRIPTS: &str = include_str!("model/conformance.sh");

macro_rules! fixture {
    ($path:literal) => {
        include_str!(concat!(
            "../../fixtures/validate/cases/pipeline-clean-",
            $path
        ))
    };
}

const PIPELINES: [(&str, &str); 6] = [
    (
        ".github/workflows/a.yml",
        fixture!("inline/.github/workflows/deploy.yml"),
    ),
    (
        ".github/workflows/a.yml",
        fixture!("composed/.github/workflows/release.yml"),
    ),
    (".gitlab-ci.yml", fixture!("inline/.gitlab-ci.yml")),
    (".gitlab-ci.yml", fixture!("composed/.gitlab-ci.yml")),
    (
        "azure-pipelines.yml",
        fixture!("inline/azure-pipelines.yml"),
    ),
    (
        "azure-pipelines.yml",
        fixture!("composed/azure-pipelines.yml"),
    ),
];

const FRAGMENTS: &str = "$( ) ${ } $(( )) \" ' ` \\ \n ; ;; & | && || < > << <<< <( >( [[ ]] [ ] = é \0 * ? # ! - -- : / ^ ~ .. @ % \
    0 -1 99999999999999999999 {1..9} $@ $x ${{ }} &a *a if fi for do done case esac eval exec trap source xargs env shift \
    break return exit git HEAD --help";

fn play(script: &str) -> model::Outcome {
    let action = Action::shell(&Script::at(script, Place::default()), "");
    let job = Job::new(
        Provider::Github,
        "job",
        Place::default(),
        vec![Step::new(Place::default(), action)],
    );
    model::play(
        &Files::new(Path::new("/nonexistent")),
        &job,
        &Layout::default(),
        Situation::default(),
    )
}

#[test]
fn the_model_agrees_with_bash_and_git() {
    for script in SCRIPTS.split("\n\n") {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in Layout::default().tree() {
            let path = folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let script = format!("exec 2>/dev/null\n{script}");
        let prepare = "git init -q -b main; git config user.name a; git config user.email a@b; git add .; git commit -qm a\n";
        let mut bash = Command::new("bash");
        bash.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(&folder);
        let prepare = if script.contains("git ") { prepare } else { "" };
        let real = bash
            .arg("-c")
            .arg(format!("{prepare}{script}"))
            .output()
            .unwrap();

        let outcome = play(&script);
        let doubt = outcome
            .records
            .iter()
            .find(|record| matches!(record.event, Event::Doubt(_)));
        assert!(doubt.is_none(), "{script}\n{doubt:?}");
        assert_eq!(
            outcome.ending.log,
            String::from_utf8_lossy(&real.stdout),
            "{script}"
        );
        assert_eq!(outcome.ending.failed, !real.status.success(), "{script}");
    }
}

#[test]
fn a_script_that_never_ends_is_given_up() {
    for script in [
        "while :; do :; done",
        "f() { f; }; f",
        "x=a; while x=$x$x; do :; done",
        "x='eval $x'; eval $x",
        "for ((;;)); do echo; done",
    ] {
        assert!(play(script).ending.failed, "{script}");
    }
}

/// Each edit puts a fragment in place of up to 12 bytes.
fn damaged(text: &str, edits: &[(Index, usize, &str)]) -> String {
    edits
        .iter()
        .fold(text.to_owned(), |mut text, (at, length, fragment)| {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), fragment);
            text
        })
}

fn edits() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    let fragments: Vec<_> = FRAGMENTS.split(' ').chain([" "]).collect();
    prop::collection::vec(
        (
            any::<Index>(),
            prop_oneof![Just(0), 0..12_usize],
            select(fragments),
        ),
        1..4,
    )
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_script_is_played_without_a_panic(script in select(Vec::from_iter(SCRIPTS.split("\n\n"))), edits in edits()) {
        let script = damaged(script, &edits);
        let doubted = play(&script).records.iter().any(|record| matches!(record.event, Event::Doubt(_)));
        let parsed = super::shell::parse(&Script::at(&script, Place::default())).is_ok();
        prop_assert!(parsed || doubted || script.contains("${{"), "a script that cannot be read must be doubted");
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn findings_in_a_damaged_pipeline_point_into_it((path, text) in select(&PIPELINES[..]), edits in edits()) {
        let (files, path, text) = (Files::new(Path::new("/nonexistent")), Path::new(path), damaged(text, &edits));
        files.add(path, text.clone());
        for finding in lint::lint(&files, &[path], &Layout::default()).findings {
            prop_assert!(finding.span.is_some_and(|span| text.get(span.range()).is_some()), "{finding:?}");
        }
    }
}
