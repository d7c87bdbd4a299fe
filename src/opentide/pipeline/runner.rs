//! Runs a job's scripts for real, with installers skipped and `opentide` standing for the subject.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result};
use regex::Regex;
use tempfile::TempDir;

use crate::opentide::harness::{Killer, Process, Sandbox, Subject};
use crate::pipeline::context::{PLACEHOLDER, Status, from_settings};
use crate::pipeline::driver::{Launch, Machine};
use crate::pipeline::files::Place;
use crate::pipeline::{INSTALLERS, UNKNOWN};
use crate::runner::{Step, Stop};
use crate::text;

/// `forge` is the transport of every Git URL.
const STAND_INS: [&str; 7] = [
    "opentide", "forge", "python", "python3", "sleep", "sudo", "uvx",
];

/// The status of a shell that could not find a program.
const NOT_FOUND: i32 = 127;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{?([A-Z][A-Z0-9_]*)").expect("the pattern is valid"));

/// A folder that comes first on the job's `PATH`.
pub struct Shims {
    _folder: TempDir,
    path: OsString,
}

impl Shims {
    pub fn new(subject: &Subject) -> Result<Self> {
        let folder =
            TempDir::with_prefix("shakedown-").context("cannot make a temporary folder")?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let words = [subject.program.as_os_str()]
            .into_iter()
            .chain(subject.arguments.iter().map(OsString::as_os_str));
        let script = include_str!("templates/shim.sh")
            .replace("@PATH@", &text::shell_words([inherited.to_string_lossy()]))
            .replace(
                "@SUBJECT@",
                &text::shell_words(words.map(|word| word.to_string_lossy())),
            );
        let shim = folder.path().join("shim");
        fs::write(&shim, script)?;
        fs::set_permissions(&shim, fs::Permissions::from_mode(0o755))?;
        for name in STAND_INS.iter().chain(&INSTALLERS) {
            symlink(&shim, folder.path().join(name))?;
        }
        let path = std::env::join_paths(
            [folder.path().to_owned()]
                .into_iter()
                .chain(std::env::split_paths(&inherited)),
        )?;
        Ok(Self {
            _folder: folder,
            path,
        })
    }
}

/// Ends the step that is running, from any thread, with no chance to clean up.
#[derive(Clone, Default)]
pub struct Canceller(Arc<Mutex<Option<Killer>>>);

impl Canceller {
    pub fn cancel(&self) {
        if let Some(killer) = self.replace(None) {
            killer.kill();
        }
    }

    fn replace(&self, killer: Option<Killer>) -> Option<Killer> {
        std::mem::replace(
            &mut self.0.lock().unwrap_or_else(PoisonError::into_inner),
            killer,
        )
    }
}

pub struct Runner<'a> {
    pub sandbox: &'a Sandbox,
    pub shims: &'a Shims,
    pub canceller: &'a Canceller,
    /// The text of every script that the job may run.
    pub texts: &'a str,
    /// How each step ended.
    pub endings: Vec<String>,
}

impl Machine for Runner<'_> {
    type Error = Stop;

    fn shell(&mut self, launch: &Launch) -> Step<(Status, String)> {
        if only_installs(&launch.script.text) {
            return Ok((Status::Success, String::new()));
        }
        let script = self.sandbox.root().join("step.sh");
        fs::write(&script, launch.script.text.replace(UNKNOWN, PLACEHOLDER))?;
        let mut command = self.sandbox.command("bash");
        // A job must not be able to point the subject past the mocks.
        let reserved: Vec<_> = command
            .get_envs()
            .map(|(name, _)| name.to_owned())
            .collect();
        let allowed = |name: &str| {
            !reserved.iter().any(|kept| kept == name) && !name.to_lowercase().ends_with("_proxy")
        };
        let named = VARIABLE
            .captures_iter(self.texts)
            .map(|found| found[1].to_owned());
        let secrets = named
            .filter(|name| from_settings(name) == PLACEHOLDER)
            .map(|name| (name, PLACEHOLDER.to_owned()));
        let given = launch
            .variables
            .iter()
            .map(|(name, value)| (name.clone(), value.replace(UNKNOWN, PLACEHOLDER)));
        command.envs(secrets.chain(given).filter(|(name, _)| allowed(name)));
        command
            .env("PATH", &self.shims.path)
            .env("GIT_ALLOW_PROTOCOL", "file:ext");
        command
            .current_dir(launch.directory)
            .args(launch.options)
            .arg(script);

        let process = Process::start(&mut command, self.sandbox.timeout)?;
        self.canceller.replace(Some(process.killer()));
        let output = process.finish();
        let cancelled = self.canceller.replace(None).is_none();
        let output = output?;
        let complaint = output
            .stderr
            .lines()
            .find(|line| line.ends_with(": command not found"));
        if let Some(line) = complaint.or(output
            .stderr
            .lines()
            .last()
            .filter(|_| output.code == Some(NOT_FOUND)))
        {
            let line = line.split_once("step.sh: ").map_or(line, |(_, rest)| rest);
            return Err(Stop::blocked(format_args!(
                "the job needs a program that is not here: {line}"
            )));
        }
        self.endings.push(if cancelled {
            "cancelled".into()
        } else {
            output.ending()
        });
        let status = match output.code {
            _ if cancelled => Status::Cancelled,
            Some(0) => Status::Success,
            _ => Status::Failure,
        };
        Ok((status, format!("{}\n{}\n", output.stdout, output.stderr)))
    }

    fn take_file(&mut self, path: &str) -> String {
        let text = fs::read_to_string(path).unwrap_or_default();
        drop(fs::remove_file(path));
        text
    }

    fn unreadable(&mut self, _: Place, what: &str) -> Step {
        Err(Stop::blocked(format_args!("{what} cannot be emulated")))
    }
}

/// Whether a script is one plain install command, which needs no shell to be skipped.
fn only_installs(script: &str) -> bool {
    let words: Vec<_> = script.split(' ').collect();
    matches!(words[..], [program, "install", ..] if INSTALLERS.contains(&program))
        && !script.trim_end().contains(['\n', ';', '&', '|', '`', '('])
}
