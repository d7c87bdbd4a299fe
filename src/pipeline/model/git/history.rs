//! The commands that make commits.

use super::repository::{Id, Stopped, hash};
use super::{FATAL, Git, Paths, changed};
use crate::pipeline::model::call::{Answer, Options, exit, print_each};
use crate::pipeline::model::disk::Tree;
use crate::pipeline::model::outcome::Event;

const CONFLICT_MARKER: &str = "<<<<<<<\n";

impl Git<'_, '_> {
    pub(super) fn commit(&mut self) -> Answer {
        let options = self.call.options(
            "m|message= a|all amend allow-empty no-edit n|no-verify s|signoff no-gpg-sign author= o|only C|reuse-message= \
             F|file= S|gpg-sign date= trailer= cleanup=",
        )?;
        let written = match options.value("F") {
            None => options.values("m").join("\n"),
            Some("-") => self.call.input.take(),
            Some(file) => self.world.read(&self.call.path(file))?.text,
        };
        let paths = self.paths(&options.operands);
        if options.has("a") || !paths.included.is_empty() {
            self.stage(&paths, true, false);
        }
        let git = &mut self.world.git;
        let mut tree = git.head_tree().clone();
        paths.copy(&git.index, &mut tree, false);
        let parents = if options.has("amend") {
            git.commits[git.head].parents.clone()
        } else {
            vec![git.head]
        };
        if parents
            .first()
            .is_some_and(|parent| git.commits[*parent].tree == tree)
            && !options.has("allow-empty")
        {
            return exit(1);
        }
        let reused = git
            .resolve(options.value("C").unwrap_or("HEAD"))
            .filter(|_| written.is_empty());
        let message = reused.map_or(written, |id| git.commits[id].message.clone());
        let id = git.add(parents, tree, &message);
        git.move_head(id);
        self.world.record(Event::Commit);
        exit(0)
    }

    /// A tree is kept as a commit without parents.
    pub(super) fn write_tree(&mut self) -> Answer {
        let git = &mut self.world.git;
        print_each([hash(git.add(Vec::new(), git.index.clone(), ""))], '\n')
    }

    pub(super) fn commit_tree(&mut self) -> Answer {
        let options = self.call.options("p= m=")?;
        let parents: Option<_> = options
            .values("p")
            .iter()
            .map(|parent| self.world.git.resolve(parent))
            .collect();
        let Some((tree, parents)) = self.tree_of(options.operands.first()?).zip(parents) else {
            return exit(FATAL);
        };
        print_each(
            [hash(self.world.git.add(
                parents,
                tree,
                &options.values("m").join("\n"),
            ))],
            '\n',
        )
    }

    pub(super) fn name_commit(&mut self, command: &str) -> Answer {
        let (options, git) = (
            self.call.options("f|force d|D|delete")?,
            &mut self.world.git,
        );
        let name = match (command, options.operands.first()?) {
            ("branch", name) => format!("refs/heads/{name}"),
            ("tag", name) => format!("refs/tags/{name}"),
            (_, name) => (*name).to_owned(),
        };
        match git.resolve(options.operands.get(1).unwrap_or(&"HEAD")) {
            _ if options.has("d") => drop(git.references.remove(&name)),
            Some(id) if name == "HEAD" => git.move_head(id),
            Some(id) => drop(git.references.insert(name, id)),
            None => return exit(FATAL),
        }
        exit(0)
    }

    pub(super) fn rebase(&mut self) -> Answer {
        let options = self
            .call
            .options("onto= abort continue skip quit X|strategy-option= autostash no-autostash no-verify empty= keep-empty no-gpg-sign")?;
        if options.has("quit") {
            return exit(self.world.git.stopped.take().map_or(FATAL, |_| 0));
        }
        if options.has("skip") {
            let Some(stopped) = self.world.git.stopped.take() else {
                return exit(FATAL);
            };
            return self.finish(stopped, self.world.git.head);
        }
        if options.has("abort") || options.has("continue") {
            return self.resume(options.has("abort"));
        }
        let git = &self.world.git;
        let resolve = |index: usize| git.resolve(options.operands.get(index).unwrap_or(&"HEAD"));
        let onto = git.resolve(
            options
                .value("onto")
                .or(options.operands.first().copied())?,
        );
        let (Some(onto), Some(upstream), Some(last)) = (onto, resolve(0), resolve(1)) else {
            return exit(FATAL);
        };
        self.rebase_onto(onto, upstream, last, &options)
    }

    pub(super) fn rebase_onto(
        &mut self,
        onto: Id,
        upstream: Id,
        last: Id,
        options: &Options,
    ) -> Answer {
        self.world.record(Event::Rebase);
        let git = &self.world.git;
        let edited = changed(&git.index, &self.files)
            .iter()
            .any(|path| git.index.contains_key(*path));
        let stashes = options.has("autostash") || git.settings.contains("autostash=true");
        if git.is_stopped() {
            return exit(FATAL);
        }
        if (edited || git.index != *git.head_tree()) && !stashes {
            self.world.record(Event::RebaseRefused);
            return exit(FATAL);
        }
        let picks: Vec<_> = git
            .ancestors(last)
            .difference(&git.ancestors(upstream))
            .copied()
            .collect();
        let branch = self.world.git.branch.take();
        self.reset_files(onto);
        self.world.git.head = onto;
        for incoming in picks {
            if !self.pick(incoming, options) {
                self.world.git.stopped = Some(Stopped {
                    head: last,
                    branch,
                    incoming,
                });
                return exit(1);
            }
        }
        let git = &mut self.world.git;
        git.branch = branch;
        git.move_head(git.head);
        exit(0)
    }

    pub(super) fn merge(&mut self, command: &str) -> Answer {
        let options = self
            .call
            .options("abort continue X|strategy-option= ff-only ff no-ff no-edit m= allow-empty x n|no-commit")?;
        if options.has("abort") || options.has("continue") {
            return self.resume(options.has("abort"));
        }
        let Some(incoming) = self.world.git.resolve(options.operands.first()?) else {
            return exit(FATAL);
        };
        let (head, merge) = (self.world.git.head, command == "merge");
        if merge && options.has("n") {
            return None;
        }
        let answer = self.take_in(incoming, merge, &options);
        if options.has("n") {
            self.world.git.move_head(head);
        }
        answer
    }

    /// Merges a commit, or picks it.
    pub(super) fn take_in(&mut self, incoming: Id, merge: bool, options: &Options) -> Answer {
        self.world.record(Event::Rebase);
        let git = &self.world.git;
        let (head, base) = (git.head, git.merge_base(git.head, incoming));
        if merge && base == incoming {
            return exit(0);
        }
        if merge && base == head {
            let moved = self.carry(
                &git.head_tree().clone(),
                &git.commits[incoming].tree.clone(),
            );
            self.world
                .git
                .move_head(if moved { incoming } else { head });
            return exit((!moved).into());
        }
        if options.has("ff-only") {
            return exit(FATAL);
        }
        let clean = if merge {
            self.combine(base, incoming, vec![head, incoming], options)
        } else {
            self.pick(incoming, options)
        };
        let git = &mut self.world.git;
        git.stopped = (!clean).then(|| Stopped {
            head,
            branch: git.branch.clone(),
            incoming,
        });
        exit((!clean).into())
    }

    fn pick(&mut self, incoming: Id, options: &Options) -> bool {
        let git = &self.world.git;
        match git.commits[incoming].parents[..] {
            [base] => self.combine(base, incoming, vec![git.head], options),
            _ => true,
        }
    }

    /// Commits the three-way merge of `HEAD` and `incoming`. False on a conflict.
    fn combine(&mut self, base: Id, incoming: Id, parents: Vec<Id>, options: &Options) -> bool {
        let git = &self.world.git;
        let (base, theirs) = (
            git.commits[base].tree.clone(),
            git.commits[incoming].clone(),
        );
        let (mut tree, mut clean): (Tree, _) = (git.head_tree().clone(), true);
        for path in changed(&base, &theirs.tree) {
            let conflict =
                tree.get(path) != base.get(path) && tree.get(path) != theirs.tree.get(path);
            if conflict && options.has("X") {
                self.world.record(Event::CopiedState);
            }
            if !conflict || options.value("X") == Some("theirs") {
                Paths {
                    included: vec![path.clone()],
                    excluded: Vec::new(),
                }
                .copy(&theirs.tree, &mut tree, false);
            } else if options.value("X") != Some("ours") {
                clean = false;
                tree.insert(path.clone(), CONFLICT_MARKER.into());
            }
        }
        self.replace_files(tree.clone());
        let git = &mut self.world.git;
        if clean && (parents.len() > 1 || tree != *git.head_tree()) {
            let id = git.add(parents, tree, &theirs.message);
            git.move_head(id);
        }
        clean
    }

    fn resume(&mut self, abort: bool) -> Answer {
        let git = &mut self.world.git;
        let unresolved = !abort && git.index.values().any(|text| text == CONFLICT_MARKER);
        let Some(stopped) = git.stopped.take_if(|_| !unresolved) else {
            return exit(FATAL);
        };
        let message = git.commits[stopped.incoming].message.clone();
        let id = if abort {
            stopped.head
        } else {
            git.add(vec![git.head], git.index.clone(), &message)
        };
        self.finish(stopped, id)
    }

    fn finish(&mut self, stopped: Stopped, id: Id) -> Answer {
        let git = &mut self.world.git;
        git.branch = stopped.branch;
        git.move_head(id);
        self.reset_files(id);
        exit(0)
    }
}
