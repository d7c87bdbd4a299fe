//! Results go to stdout; progress and logs go to stderr. A closed pipe changes no verdict.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// For text that may hold colours.
pub fn print(text: &str) -> Result<()> {
    write(anstream::stdout().lock(), text)
}

pub fn wants_colour() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// For text that is printed as it is.
pub fn print_plain(text: &str) -> Result<()> {
    write(std::io::stdout().lock(), text)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_plain(&crate::report::json(value)?)
}

fn write(mut stdout: impl Write, text: &str) -> Result<()> {
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// One line on stderr.
pub fn log(line: &str) {
    // With stderr gone there is nowhere left to complain.
    drop(writeln!(anstream::stderr().lock(), "{line}"));
}

/// Drawn only on a terminal, and gone when finished.
pub fn progress() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {wide_msg}");
    ProgressBar::new(0)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

pub fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

pub fn write_file(path: &Path, content: &str) -> Result<()> {
    std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}
