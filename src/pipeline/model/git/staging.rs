//! The commands that move files between commits, the index and the working tree.

use super::repository::Id;
use super::{FATAL, Git, Paths, changed, selects};
use crate::pipeline::model::call::{Answer, Options, exit};
use crate::pipeline::model::disk::{self, Tree};
use crate::pipeline::model::outcome::Event;
use crate::pipeline::model::world::CHECKOUT;

impl Git<'_, '_> {
    /// The operands, and the paths of `--pathspec-from-file`.
    fn listed(&mut self, options: &Options) -> Option<Paths> {
        let text = match options.value("pathspec-from-file") {
            None => String::new(),
            Some("-") => self.call.input.take(),
            Some(file) => self.world.read(&self.call.path(file))?.text,
        };
        let listed = text.split_terminator(if options.has("pathspec-file-nul") {
            '\0'
        } else {
            '\n'
        });
        Some(
            self.paths(
                &options
                    .operands
                    .iter()
                    .copied()
                    .chain(listed)
                    .collect::<Vec<_>>(),
            ),
        )
    }

    pub(super) fn add(&mut self) -> Answer {
        let options = self.call.options("A|all|no-ignore-removal u|update f|force no-all|ignore-removal ignore-errors n|dry-run pathspec-from-file= pathspec-file-nul")?;
        let paths = self.listed(&options)?;
        let state = self.world.layout.state();
        self.world.record(Event::Staged {
            names_state: paths
                .included
                .iter()
                .any(|path| disk::below(path, &state).is_some()),
        });
        let known = |spec: &String| {
            let path = disk::resolve(CHECKOUT, spec);
            self.world.is_folder(&path)
                || self.world.read(&path).is_some()
                || self
                    .files
                    .keys()
                    .chain(self.world.git.index.keys())
                    .any(|path| selects(spec, path))
        };
        if !paths.included.iter().all(known) {
            return exit(FATAL);
        }
        if !options.has("n") && (!paths.included.is_empty() || options.has("A") || options.has("u"))
        {
            self.stage(&paths, options.has("u"), options.has("no-all"));
        }
        exit(0)
    }

    pub(super) fn stage(&mut self, paths: &Paths, tracked_only: bool, keep_deleted: bool) {
        let (mut files, index) = (self.files.clone(), &mut self.world.git.index);
        files.retain(|path, _| !tracked_only || index.contains_key(path));
        paths.copy(&files, index, keep_deleted);
    }

    pub(super) fn remove(&mut self) -> Answer {
        let options = self.call.options("r f|force cached ignore-unmatch")?;
        let paths = self.paths(&options.operands);
        if paths.included.is_empty()
            || !options.has("ignore-unmatch") && !paths.all_match(&[&self.world.git.index])
        {
            return exit(FATAL);
        }
        if !options.has("cached") {
            self.files
                .retain(|path, _| !(paths.select(path) && self.world.git.index.contains_key(path)));
            if self.covers_state(&paths) {
                self.world.record(Event::RemovedState);
            }
        }
        self.world.git.index.retain(|path, _| !paths.select(path));
        exit(0)
    }

    pub(super) fn checkout(&mut self) -> Answer {
        let options = self.call.options(
            "f|force|discard-changes detach|d B|b|C|c= no-overlay ours theirs track no-track",
        )?;
        let git = &mut self.world.git;
        if let [name] = options.operands[..]
            && let Some(&id) = git
                .references
                .get(&format!("refs/remotes/origin/{name}"))
                .filter(|_| name != "HEAD")
        {
            git.references
                .entry(format!("refs/heads/{name}"))
                .or_insert(id);
        }
        let (revisions, paths) = self.revisions_and_paths(&options);
        let git = &self.world.git;
        if !paths.included.is_empty() {
            let source = match (revisions.first(), &git.stopped) {
                (Some(revision), _) => self.tree_of(revision),
                (None, Some(stopped)) if options.has("theirs") => {
                    Some(git.commits[stopped.incoming].tree.clone())
                }
                (None, Some(_)) if options.has("ours") => Some(git.head_tree().clone()),
                (None, _) => Some(git.index.clone()),
            };
            return self.put_back(source, &paths, [true, true], !options.has("no-overlay"));
        }
        let revision = revisions.first().unwrap_or(&"HEAD");
        let Some(id) = git.resolve(revision) else {
            return exit(FATAL);
        };
        let existing =
            Some(format!("refs/heads/{revision}")).filter(|name| git.references.contains_key(name));
        let branch = options
            .value("B")
            .map(|name| format!("refs/heads/{name}"))
            .or(existing);
        let (current, target) = (git.head_tree().clone(), git.commits[id].tree.clone());
        if options.has("f") {
            self.reset_files(id);
        } else if !self.carry(&current, &target) {
            return exit(1);
        }
        self.world.git.branch = branch.filter(|_| !options.has("detach"));
        self.world.git.move_head(id);
        exit(0)
    }

    /// Applies the change between two trees, unless it would overwrite a local edit.
    pub(super) fn carry(&mut self, from: &Tree, to: &Tree) -> bool {
        let paths = Paths {
            included: changed(from, to).into_iter().cloned().collect(),
            excluded: Vec::new(),
        };
        let untouched = |path: &String| {
            [from, to]
                .iter()
                .any(|tree| tree.get(path) == self.files.get(path))
                || !self.files.contains_key(path)
        };
        let possible = paths.included.iter().all(untouched);
        if possible && !paths.included.is_empty() {
            paths.copy(to, &mut self.files, false);
            paths.copy(to, &mut self.world.git.index, false);
        }
        possible
    }

    pub(super) fn restore(&mut self) -> Answer {
        let options = self.call.options("s|source= S|staged W|worktree overlay no-overlay pathspec-from-file= pathspec-file-nul")?;
        let (paths, staged) = (self.listed(&options)?, options.has("S"));
        let source = match options.value("s").or(staged.then_some("HEAD")) {
            Some(revision) => self.tree_of(revision),
            None => Some(self.world.git.index.clone()),
        };
        self.put_back(
            source,
            &paths,
            [staged, options.has("W") || !staged],
            options.has("overlay"),
        )
    }

    fn put_back(
        &mut self,
        source: Option<Tree>,
        paths: &Paths,
        [index, files]: [bool; 2],
        overlay: bool,
    ) -> Answer {
        let Some(source) = source.filter(|_| !paths.included.is_empty()) else {
            if self.covers_state(paths) {
                self.world.record(Event::CopiedState);
            }
            return exit(FATAL);
        };
        if !paths.all_match(&[
            &source,
            if overlay {
                &source
            } else {
                &self.world.git.index
            },
        ]) {
            return exit(1);
        }
        if files {
            self.files.retain(|path, _| {
                overlay || !(paths.select(path) && self.world.git.index.contains_key(path))
            });
            paths.copy(&source, &mut self.files, true);
            if self.covers_state(paths) {
                self.world.record(Event::CopiedState);
            }
        }
        if index {
            paths.copy(&source, &mut self.world.git.index, overlay);
        }
        exit(0)
    }

    pub(super) fn reset(&mut self) -> Answer {
        let options = self.call.options("soft mixed hard|keep|merge")?;
        let (revisions, paths) = self.revisions_and_paths(&options);
        let git = &mut self.world.git;
        let Some(id) = git.resolve(revisions.first().unwrap_or(&"HEAD")) else {
            return exit(FATAL);
        };
        if !paths.included.is_empty() && (options.has("hard") || options.has("soft")) {
            return exit(FATAL);
        }
        if paths.included.is_empty() {
            git.references.insert("ORIG_HEAD".into(), git.head);
            git.move_head(id);
        }
        if options.has("hard") {
            self.reset_files(id);
        } else if !options.has("soft") {
            paths.copy(&git.commits[id].tree, &mut git.index, false);
        }
        exit(0)
    }

    /// Makes the index and the tracked files those of a commit.
    pub(super) fn reset_files(&mut self, id: Id) {
        self.replace_files(self.world.git.commits[id].tree.clone());
    }

    pub(super) fn replace_files(&mut self, tree: Tree) {
        self.files
            .retain(|path, _| !self.world.git.index.contains_key(path));
        self.files.extend(tree.clone());
        self.world.git.index = tree;
    }

    /// Only the form that grafts a folder.
    pub(super) fn read_tree(&mut self) -> Answer {
        let options = self.call.options("prefix= u")?;
        let folder = options.value("prefix")?.trim_end_matches('/');
        let Some(tree) = self.tree_of(options.operands.first()?) else {
            return exit(FATAL);
        };
        let moved = |(path, text)| (format!("{folder}/{path}"), text);
        let tree: Tree = tree.into_iter().map(moved).collect();
        if tree
            .keys()
            .any(|path| self.world.git.index.contains_key(path))
        {
            return exit(FATAL);
        }
        let paths = self.paths(&[&format!(":/{folder}")]);
        self.put_back(Some(tree), &paths, [true, options.has("u")], true)
    }

    pub(super) fn clean(&mut self) -> Answer {
        let paths = self.paths(&self.call.options("f|force d x")?.operands);
        self.files
            .retain(|path, _| !paths.select(path) || self.world.git.index.contains_key(path));
        exit(0)
    }

    pub(super) fn stash(&mut self) -> Answer {
        let options = self.call.options("u|include-untracked m|message=")?;
        match options.operands[..] {
            ["clear"] => {
                self.world.git.stashes.clear();
                exit(0)
            }
            [] | ["push" | "save"] => {
                let before = self.files.clone();
                self.reset_files(self.world.git.head);
                self.files
                    .retain(|path, _| !options.has("u") || self.world.git.index.contains_key(path));
                self.world
                    .git
                    .stashes
                    .extend((before != self.files).then(|| (before, self.files.clone())));
                exit(0)
            }
            [action @ ("pop" | "apply" | "drop")] => {
                let Some((before, after)) = self.world.git.stashes.pop() else {
                    return exit(1);
                };
                exit((action != "drop" && !self.carry(&after, &before)).into())
            }
            _ => None,
        }
    }
}
