//! Git in the model: one checkout and its remote, with files merged whole.

mod diff;
mod history;
mod inspect;
mod remote;
mod repository;
mod revisions;
mod staging;

pub use repository::Repository;

use super::call::{Answer, Call, Options, exit, print};
use super::disk::{self, Tree};
use super::outcome::Event;
use super::world::{CHECKOUT, World};
use crate::pipeline::UNKNOWN;

/// The status with which Git gives up.
const FATAL: i32 = 128;

struct Git<'a, 'w> {
    world: &'a mut World<'w>,
    call: &'a Call<'a>,
    /// The working tree, by paths from its top.
    files: Tree,
}

pub fn run(world: &mut World, call: &Call) -> Answer {
    let (mut arguments, mut directory) = (call.arguments, call.directory.to_owned());
    let command = loop {
        match arguments.split_off_first()?.as_str() {
            "-C" => directory = disk::resolve(&directory, arguments.split_off_first()?),
            "-c" => configure(world, arguments.split_off_first()?),
            "-P" | "--no-pager" | "--literal-pathspecs" | "--no-optional-locks" => {}
            "--version" => return exit(0),
            command => break command,
        }
    };
    // Another clone or worktree is not modelled.
    if disk::below(&directory, CHECKOUT).is_none() {
        let state = world.layout.state();
        if command == "add"
            && arguments
                .iter()
                .any(|path| disk::below(path, &state).is_some())
        {
            world.record(Event::Staged { names_state: true });
        }
        return None;
    }
    // Nor is the reflog.
    let asks_reflog = |word: &String| word.contains("@{") && !word.contains("@{u");
    if arguments.iter().any(asks_reflog) {
        return None;
    }
    let mut files = world.disk.tree(CHECKOUT);
    files.retain(|path, _| disk::below(path, ".git").is_none());
    let call = &Call {
        arguments,
        directory: &directory,
        ..call.clone()
    };
    let mut git = Git {
        world,
        call,
        files: files.clone(),
    };
    let answer = git.dispatch(command);
    git.save(&files);
    if answer.as_ref().is_some_and(|reply| reply.status != 0)
        && command != "push"
        && command != "commit"
    {
        world.decide_on(&arguments.concat());
    }
    answer
}

fn configure(world: &mut World, setting: &str) {
    let setting = setting.to_lowercase();
    if [
        "extraheader",
        "credential",
        "insteadof",
        "set-url",
        "sshcommand",
    ]
    .iter()
    .any(|key| setting.contains(key))
    {
        world.record(Event::SignedIn);
    }
    world.git.settings += &setting;
}

impl Git<'_, '_> {
    fn dispatch(&mut self, command: &str) -> Answer {
        match command {
            "remote" if self.call.arguments.iter().any(|word| word == "update") => {
                self.update_remotes()
            }
            "branch" if self.call.arguments == ["--show-current"] => self.current_branch(command),
            "symbolic-ref" => self.current_branch(command),
            "describe" | "gc" | "lfs" | "reflog" | "shortlog" | "submodule" | "version" => {
                print(UNKNOWN)
            }
            "ls-remote" if !self.call.arguments.contains(&"--exit-code".into()) => print(UNKNOWN),
            "read-tree" => self.read_tree(),
            "rev-list" => self.rev_list(),
            "config" | "remote" => {
                configure(self.world, &self.call.arguments.join("="));
                let operands = self
                    .call
                    .arguments
                    .iter()
                    .filter(|word| !word.starts_with('-'));
                let reads = operands.count() < 2 || self.call.arguments[0] == "get-url";
                if reads { print(UNKNOWN) } else { exit(0) }
            }
            "add" => self.add(),
            "rm" => self.remove(),
            "checkout" | "switch" => self.checkout(),
            "restore" => self.restore(),
            "reset" => self.reset(),
            "clean" => self.clean(),
            "stash" => self.stash(),
            "commit" => self.commit(),
            "write-tree" => self.write_tree(),
            "commit-tree" => self.commit_tree(),
            "update-ref" | "branch" | "tag" => self.name_commit(command),
            "rebase" => self.rebase(),
            "merge" | "cherry-pick" => self.merge(command),
            "fetch" => self.fetch(),
            "pull" => self.pull(),
            "push" => self.push(),
            "diff" | "diff-index" | "diff-tree" | "show" | "log" | "format-patch" => {
                self.diff(command)
            }
            "status" => self.status(),
            "ls-files" => self.list_files(),
            "ls-tree" => self.list_tree(),
            "archive" => self.archive(),
            "cat-file" => self.cat_file(),
            "rev-parse" => self.rev_parse(),
            "merge-base" => self.merge_base(),
            _ => None,
        }
    }

    /// Writes the working tree back. Git leaves no empty folder behind.
    fn save(self, before: &Tree) {
        let disk = &mut self.world.disk;
        for (path, text) in self
            .files
            .iter()
            .filter(|(path, text)| before.get(*path) != Some(text))
        {
            disk.write(&format!("{CHECKOUT}/{path}"), text.clone());
        }
        for path in before.keys().filter(|path| !self.files.contains_key(*path)) {
            let path = format!("{CHECKOUT}/{path}");
            disk.remove(&path);
            if disk.tree(disk::parent(&path)).is_empty() {
                disk.remove(disk::parent(&path));
            }
        }
    }

    /// A path from the top of the working tree.
    fn path(&self, given: &str) -> String {
        let from_top = given
            .strip_prefix(":/")
            .map(|path| disk::resolve(CHECKOUT, path));
        let path = from_top.unwrap_or_else(|| self.call.path(given));
        disk::below(&path, CHECKOUT).unwrap_or(&path).to_owned()
    }

    fn paths(&mut self, given: &[&str]) -> Paths {
        self.world.decide_on(&given.concat());
        let mut paths = Paths::default();
        for given in given {
            match [":!", ":^", ":(exclude)"]
                .iter()
                .find_map(|mark| given.strip_prefix(mark))
            {
                Some(excluded) => paths.excluded.push(self.path(excluded)),
                None => paths.included.push(
                    self.path(
                        given
                            .trim_start_matches(":(literal)")
                            .trim_start_matches(":(glob)"),
                    ),
                ),
            }
        }
        paths
    }

    /// Splits operands into revisions and paths, as Git does when there is no `--`.
    fn revisions_and_paths<'o>(&mut self, options: &Options<'o>) -> (Vec<&'o str>, Paths) {
        let is_revision = |word: &&&str| {
            self.tree_of(word.trim_end_matches("^!")).is_some()
                || word.contains("..") && !word.contains("../")
        };
        let count = options
            .paths_from
            .unwrap_or_else(|| options.operands.iter().take_while(is_revision).count());
        (
            options.operands[..count].to_vec(),
            self.paths(&options.operands[count..]),
        )
    }

    /// Of a commit, a written tree or `revision:folder`.
    fn tree_of(&self, revision: &str) -> Option<Tree> {
        let Some((revision, path)) = revision.split_once(':') else {
            return self.world.git.tree_of(revision).cloned();
        };
        let path = if path.starts_with("./") {
            self.path(path)
        } else {
            path.trim_end_matches('/').to_owned()
        };
        Some(disk::subtree(self.world.git.tree_of(revision)?, &path))
            .filter(|tree| !tree.is_empty())
    }

    fn covers_state(&self, paths: &Paths) -> bool {
        paths
            .included
            .iter()
            .any(|path| self.world.touches_state(&disk::resolve(CHECKOUT, path)))
    }
}

/// Pathspecs. None at all select everything.
#[derive(Default)]
struct Paths {
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Paths {
    fn select(&self, path: &str) -> bool {
        (self.included.is_empty() || self.included.iter().any(|spec| selects(spec, path)))
            && !self.excluded.iter().any(|spec| selects(spec, path))
    }

    /// Whether each one selects something in these trees.
    fn all_match(&self, trees: &[&Tree]) -> bool {
        self.included.iter().all(|spec| {
            trees
                .iter()
                .any(|tree| tree.keys().any(|path| selects(spec, path)))
        })
    }

    /// Makes the selected part of `target` like `source`. With `overlay` it deletes nothing.
    fn copy(&self, source: &Tree, target: &mut Tree, overlay: bool) {
        target.retain(|path, _| overlay || !self.select(path));
        target.extend(
            source
                .clone()
                .into_iter()
                .filter(|(path, _)| self.select(path)),
        );
    }
}

fn selects(spec: &str, path: &str) -> bool {
    disk::below(path, spec).is_some()
        || spec.contains('*') && disk::matches(&spec.replace("**/", "*"), path)
}

/// The paths at which two trees differ.
fn changed<'a>(old: &'a Tree, new: &'a Tree) -> Vec<&'a String> {
    let paths: std::collections::BTreeSet<_> = old.keys().chain(new.keys()).collect();
    paths
        .into_iter()
        .filter(|path| old.get(*path) != new.get(*path))
        .collect()
}
