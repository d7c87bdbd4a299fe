//! Each fixture under `fixtures/` as a named test.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

fn shakedown() -> Command {
    Command::new(env!("CARGO_BIN_EXE_shakedown"))
}

fn folders(under: &str) -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(under)
        .read_dir()
        .unwrap();
    let mut folders: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect();
    folders.sort();
    folders
}

fn check(fixture: &Path) -> Result<(), Failed> {
    let output = shakedown()
        .args(["fixture", "check"])
        .arg(fixture)
        .output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
    }
}

fn every_code_has_a_fixture() -> Result<(), Failed> {
    let read = |folder: &PathBuf| {
        serde_json::from_slice::<Value>(&std::fs::read(folder.join("expected.json")).unwrap())
            .unwrap()
    };
    let expectations: Vec<_> = folders("validate/cases").iter().map(read).collect();
    // SARIF lists every code that `validate` can give.
    let sarif = shakedown()
        .args(["validate", "--format", "sarif", "fixtures/validate/base"])
        .output()?;
    let log: Value = serde_json::from_slice(&sarif.stdout)?;
    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array();
    for code in rules.filter(|rules| !rules.is_empty()).ok_or("no codes")? {
        let level = match code["defaultConfiguration"]["level"].as_str() {
            Some("error") => "errors",
            Some("warning") => "warnings",
            _ => "advice",
        };
        if !expectations.iter().any(|expected| {
            expected[level]
                .as_array()
                .is_some_and(|codes| codes.contains(&code["id"]))
        }) {
            return Err(format!("no fixture expects {}", code["id"]).into());
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut trials = vec![Trial::test(
        "every_code_has_a_fixture",
        every_code_has_a_fixture,
    )];
    for (kind, under) in [("validate", "validate/cases"), ("migrate", "migrate")] {
        for folder in folders(under) {
            let name = format!("{kind}::{}", folder.file_name().unwrap().display());
            trials.push(Trial::test(name, move || check(&folder)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
