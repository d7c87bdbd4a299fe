//! Each leg, fault and legal variant of each suite as a named test.

use std::process::{Command, ExitCode};
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

const SUITES: [&str; 3] = ["openwop", "opentide", "openagents"];

fn shakedown(arguments: &[&str]) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown"));
    let output = command
        .arg("--json")
        .args(arguments)
        .env_remove("OPENWOP_BASE_URL")
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn require(holds: bool, evidence: &Value) -> Result<(), Failed> {
    if holds {
        Ok(())
    } else {
        Err(format!("{evidence:#}").into())
    }
}

/// Unless the tests are filtered, they share one run and one matrix for each suite.
fn trials(suite: &'static str, filtered: bool) -> Vec<Trial> {
    let run = Arc::new(LazyLock::new(move || shakedown(&["run", suite])));
    let matrix = Arc::new(LazyLock::new(move || shakedown(&["sabotage", suite])));
    let mut trials = Vec::new();

    for leg in list(&shakedown(&["run", suite, "--list"])["legs"]) {
        let (id, run) = (leg["id"].as_str().unwrap().to_owned(), run.clone());
        trials.push(Trial::test(format!("{suite}::leg::{id}"), move || {
            let own = filtered.then(|| shakedown(&["run", suite, "--leg", &id]));
            let results = &own.as_ref().unwrap_or_else(|| &run)["results"]["requirements"];
            let result = list(results)
                .iter()
                .find(|leg| leg["id"] == *id)
                .ok_or("not reported")?;
            // A leg for what the reference does not leave out passes on a variant, as `coverage` proves.
            require(
                result["result"] == "executed-pass" || result["result"] == "inapplicable",
                result,
            )
        }));
    }
    for build in list(&shakedown(&["sabotage", suite, "--list"])["builds"]) {
        let (kind, name, matrix) = (
            build["kind"].as_str().unwrap().to_owned(),
            build["name"].as_str().unwrap().to_owned(),
            matrix.clone(),
        );
        trials.push(Trial::test(format!("{suite}::{kind}::{name}"), move || {
            let own = filtered.then(|| shakedown(&["sabotage", suite, "--only", &name]));
            let rows = &own.as_ref().unwrap_or_else(|| &matrix)["suites"][0][format!("{kind}s")];
            let row = list(rows)
                .iter()
                .find(|row| row["name"] == *name)
                .ok_or("not reported")?;
            require(row["ok"] == true, row)
        }));
    }
    trials.push(Trial::test(format!("{suite}::coverage"), move || {
        let gaps = ["neverFailed", "neverPassed"].map(|key| matrix["suites"][0][key].clone());
        require(
            gaps.iter().all(|gap| list(gap).is_empty()),
            &Value::from(gaps.to_vec()),
        )
    }));
    trials.push(Trial::test(format!("{suite}::exploration"), move || {
        let report = shakedown(&[
            "explore",
            suite,
            "--steps",
            "200",
            "--out",
            env!("CARGO_TARGET_TMPDIR"),
        ]);
        require(report["verdict"] == "passed", &report["results"])
    }));
    trials
}

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let trials = SUITES
        .into_iter()
        .flat_map(|suite| trials(suite, arguments.filter.is_some()));
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
