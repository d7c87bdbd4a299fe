//! Asking Git which paths it ignores. Only Git knows all of its own rules.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The rule by which Git ignores a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IgnoreRule {
    /// The file that holds the rule. Absolute.
    pub source: PathBuf,
    pub line: usize,
    pub pattern: String,
}

/// The top of the work tree that `folder` is in.
pub fn top_level(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())
}

/// For each path, relative to `root`, the rule that ignores it. The paths need not exist, and being
/// tracked makes no difference. Outside a repository nothing is ignored.
pub fn ignored(root: &Path, paths: &[String]) -> Result<Vec<Option<IgnoreRule>>> {
    let top = top_level(root);
    if paths.is_empty() || top.is_none() && std::env::var_os("GIT_DIR").is_none() {
        return Ok(vec![None; paths.len()]);
    }
    let arguments = [
        "check-ignore",
        "--no-index",
        "--stdin",
        "-z",
        "--verbose",
        "--non-matching",
    ];
    let answer = run(
        root,
        &arguments,
        (paths.join("\0") + "\0").as_bytes(),
        &[0, 1],
    )?;
    let answer = String::from_utf8_lossy(&answer);
    let fields: Vec<_> = answer.split_terminator('\0').collect();
    let (records, _) = fields.as_chunks::<4>();
    ensure!(
        records.len() == paths.len(),
        "`git check-ignore` did not answer for every path"
    );
    let rule = |[source, line, pattern, _]: &[&str; 4]| {
        let line = line.parse().ok().filter(|_| !pattern.starts_with('!'))?;
        Some(IgnoreRule {
            source: top.unwrap_or(root).join(source),
            line,
            pattern: (*pattern).to_owned(),
        })
    };
    Ok(records.iter().map(rule).collect())
}

/// Runs Git in `root` and returns what it printed, if it ends with one of `statuses`.
pub fn run(root: &Path, arguments: &[&str], input: &[u8], statuses: &[i32]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    if top_level(root).is_some() {
        // A hook inherits these, and with them Git would take `root` for the top of the work tree.
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    }
    let mut git = command
        .args(arguments)
        .current_dir(root)
        .env("GIT_FLUSH", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run `git`")?;
    let mut stdin = git.stdin.take().context("`git` has no standard input")?;
    let output = std::thread::scope(|scope| {
        // If Git stops reading, its exit status says why.
        scope.spawn(move || stdin.write_all(input));
        git.wait_with_output()
    })?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output
            .status
            .code()
            .is_some_and(|code| statuses.contains(&code)),
        "`git {}` failed: {}",
        arguments.first().unwrap_or(&""),
        complaint.lines().next().unwrap_or("it gave no reason")
    );
    Ok(output.stdout)
}
