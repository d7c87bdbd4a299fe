//! How the suite treats a CLI that is odd, broken or stuck.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::{SHAKEDOWN, interrupt};

const LEG: &str = "opentide.deploy.create.sentinel_one";

/// A folder with the script `my cli`, in which `$HERE` is that folder.
struct Bench(TempDir);

impl Bench {
    fn new(script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("my cli");
        let here = folder.path().display();
        fs::write(
            &path,
            format!("#!/bin/sh\nHERE='{here}'\nREFERENCE='{SHAKEDOWN}'\n{script}\n"),
        )
        .unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        Self(folder)
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = Command::new(SHAKEDOWN);
        command
            .args(["run", "opentide", "--json", "--leg", LEG])
            .args(options);
        command
            .current_dir(self.0.path())
            .env("TMPDIR", self.0.path().join("tmp"));
        command
    }

    /// The exit status and the one leg's result.
    fn run(&self, options: &[&str]) -> (Option<i32>, Value) {
        let output = self
            .command(options)
            .env("CI", "true")
            .env("VENDOR_KEY", "hunter2")
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        self.assert_tidy();
        (
            output.status.code(),
            report["results"]["requirements"][0].clone(),
        )
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn assert_tidy(&self) {
        assert_eq!(fs::read_dir(self.0.path().join("tmp")).unwrap().count(), 0);
    }

    /// Returns once no process has the FIFO `alive` open for writing.
    fn watch(&self) -> std::thread::JoinHandle<()> {
        let fifo = self.0.path().join("alive");
        assert!(
            Command::new("mkfifo")
                .arg(&fifo)
                .status()
                .unwrap()
                .success()
        );
        std::thread::spawn(move || drop(fs::read(fifo).unwrap()))
    }
}

const STUCK: &str = r#"exec 3>"$HERE/alive"; sleep 1000 & echo started >"$HERE/started"; wait"#;

#[test]
fn the_command_may_be_a_relative_path_or_have_arguments_and_sees_none_of_our_variables() {
    let bench = Bench::new(r#"env >"$HERE/env"; exec "$REFERENCE" "$@""#);
    for command in ["./my cli", "sh 'my cli'"] {
        let (exit, leg) = bench.run(&["--cmd", command]);
        assert_eq!(
            (exit, leg["result"].as_str()),
            (Some(0), Some("executed-pass")),
            "{leg}"
        );
    }
    let seen = bench.read("env");
    assert!(seen.contains("SHAKEDOWN_VENDOR_MOCKS=http://127.0.0.1:"));
    assert!(!seen.contains("hunter2") && !seen.lines().any(|line| line == "CI=true"));
}

#[test]
fn a_cli_that_only_claims_success_fails() {
    let (exit, leg) = Bench::new("echo external_id_recorded").run(&["--cmd", "./my cli"]);
    assert_eq!(exit, Some(1));
    assert_eq!(
        leg["expected"],
        "a call to create alpha on sentinel_one/acme"
    );
}

#[test]
fn the_dialect_is_detected_and_a_wrong_one_blocks() {
    let bench = Bench::new(r#"case "$*" in *--strategy*) exit 2;; esac; exec "$REFERENCE" "$@""#);
    assert_eq!(bench.run(&["--cmd", "./my cli"]).0, Some(0));
    let (exit, leg) = bench.run(&["--cmd", "./my cli", "--dialect", "strategy"]);
    assert_eq!(exit, Some(3));
    assert!(leg["detail"].as_str().unwrap().contains("accepts --plan"));
}

#[test]
fn a_missing_program_is_a_usage_error() {
    let output = Bench::new("")
        .command(&["--cmd", "./absent"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("`./absent` is not an executable file")
    );
}

#[test]
fn a_stuck_cli_blocks_the_leg_and_dies_with_its_children() {
    let bench = Bench::new(STUCK);
    let watcher = bench.watch();
    let (exit, leg) = bench.run(&["--cmd", "./my cli", "--timeout", "2"]);
    assert_eq!((exit, leg["result"].as_str()), (Some(3), Some("blocked")));
    if !bench.read("started").is_empty() {
        watcher.join().unwrap();
    }
}

#[test]
fn ctrl_c_leaves_no_process_and_no_folder() {
    let bench = Bench::new(STUCK);
    let watcher = bench.watch();
    let mut command = bench.command(&["--cmd", "./my cli", "--timeout", "600"]);
    let mut run = command.stdout(Stdio::null()).spawn().unwrap();
    while bench.read("started").is_empty() {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    interrupt(&run);
    assert!(!run.wait().unwrap().success());
    watcher.join().unwrap();
    bench.assert_tidy();
}
