//! Runs the OpenWOP legs against a host, each as its own `cargo test` case.
//!
//! Copy this to `tests/conformance.rs` in your host's crate, rewrite `Host::start`, and add:
//!
//! ```toml
//! [[test]]
//! name = "conformance"
//! harness = false
//! ```

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitCode, Stdio};

use libtest_mimic::{Arguments, Trial};
use shakedown::{Leg, OpenWop, Outcome};

const API_KEY: &str = "operator-key";
const LOW_SCOPE_KEY: &str = "reader-key";
const TENANT_B_KEY: &str = "neighbour-key";

/// Stands in for your host. Here it is the reference, as a child process.
struct Host(Child);

impl Host {
    fn start() -> Result<(Self, String), Box<dyn Error>> {
        let mut child = Command::new(env!("CARGO_BIN_EXE_shakedown"))
            .args(["serve", "openwop", "--port", "0"])
            .env("OPENWOP_API_KEY", API_KEY)
            .env("OPENWOP_TEST_LOW_SCOPE_KEY", LOW_SCOPE_KEY)
            .env("OPENWOP_TEST_TENANT_B_API_KEY", TENANT_B_KEY)
            .stdout(Stdio::piped())
            .spawn()?;
        let first_line = child
            .stdout
            .take()
            .and_then(|stdout| BufReader::new(stdout).lines().next());
        Ok((Self(child), first_line.ok_or("the host printed no URL")??))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

fn trial(leg: Leg) -> Trial {
    let does_not_apply = matches!(leg.outcome(), Outcome::Inapplicable | Outcome::Skipped);
    let name = leg.id().to_owned();
    let verdict = move || {
        if leg.outcome() == Outcome::ExecutedPass {
            Ok(())
        } else {
            Err(leg.into())
        }
    };
    Trial::test(name, verdict).with_ignored_flag(does_not_apply)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (_host, url) = Host::start()?;
    // The legs share one walk through the lifecycle, so they run once and the cases read the result.
    let report = OpenWop::new(url, API_KEY)
        .low_scope_key(LOW_SCOPE_KEY)
        .tenant_b_key(TENANT_B_KEY)
        .run()?;
    let mut trials: Vec<_> = report.legs().map(trial).collect();
    // Without this, a host that advertises nothing would pass with every case ignored.
    trials.push(Trial::test("conforms", move || {
        if report.conforms() {
            Ok(())
        } else {
            Err(report.into())
        }
    }));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
