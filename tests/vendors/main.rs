//! `serve vendors` as another project's tests would use it, and `run opentide` on hostile CLIs.

mod mocks;
mod subjects;

use std::process::{Child, Command};

const SHAKEDOWN: &str = env!("CARGO_BIN_EXE_shakedown");

/// Sends Ctrl-C to a child of this test.
fn interrupt(child: &Child) {
    let status = Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status();
    assert!(status.unwrap().success());
}
