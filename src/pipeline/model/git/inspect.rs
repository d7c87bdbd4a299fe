//! The commands that only report.

use super::repository::hash;
use super::{FATAL, Git, Paths, changed};
use crate::pipeline::UNKNOWN;
use crate::pipeline::model::call::{Answer, Options, Reply, exit, print, print_each, succeed_if};
use crate::pipeline::model::disk::{self, Tree};
use crate::pipeline::model::outcome::Event;
use crate::pipeline::model::world::CHECKOUT;

impl Git<'_, '_> {
    /// The tracked files as they are on disk.
    fn tracked(&self) -> Tree {
        let mut files = self.files.clone();
        files.retain(|path, _| self.world.git.index.contains_key(path));
        files
    }

    /// Prints paths, each after its prefix. Without `-z` Git quotes an unusual one.
    fn names(
        &mut self,
        entries: &[(String, &String)],
        options: &Options,
        relative: bool,
    ) -> Answer {
        let (nul, rules) = (options.has("z"), self.world.layout.rule(""));
        if entries.iter().any(|(_, path)| path.starts_with(&rules)) {
            self.world.record(Event::ListedRules { nul });
        }
        let here = if relative {
            self.path(".")
        } else {
            String::new()
        };
        let line = |(prefix, path): &(String, &String)| {
            let path = disk::below(path, &here)?;
            Some(if !nul && path.contains(['\n', '\\']) {
                format!("{prefix}{path:?}")
            } else {
                format!("{prefix}{path}")
            })
        };
        print_each(
            entries.iter().filter_map(line),
            if nul { '\0' } else { '\n' },
        )
    }

    pub(super) fn diff(&mut self, command: &str) -> Answer {
        let options = self.call.options(
            "cached|staged exit-code name-only name-status z diff-filter= relative no-renames stat|shortstat|numstat|oneline \
             p|u|patch r no-color|color no-ext-diff no-commit-id format|pretty n|max-count= s|no-patch U= unified binary stdout \
             text M|find-renames no-prefix minimal graph decorate abbrev-commit date= full-index ignore-submodules",
        )?;
        if command == "format-patch" && !options.has("stdout") {
            return None;
        }
        let one_header = command == "log"
            && options.value("n") == Some("1")
            && !options.has("p")
            && !options.has("name-only")
            || command == "show" && options.has("s");
        let format = options
            .value("format")
            .filter(|_| one_header && options.operands.len() < 2 && options.paths_from.is_none());
        if let Some(format @ ("%H" | "%h")) =
            format.map(|format| format.rsplit(':').next().unwrap_or(format))
        {
            let id = self
                .world
                .git
                .resolve(options.operands.first().unwrap_or(&"HEAD"))?;
            return print_each([&hash(id)[..if format == "%h" { 7 } else { 40 }]], '\n');
        }
        if let ("show", [object]) = (command, &options.operands[..])
            && object.contains(':')
        {
            return self
                .tree_of(object)
                .map_or(exit(FATAL), |tree| print(tree.get("")?));
        }
        let (revisions, paths) = self.revisions_and_paths(&options);
        let revisions: Vec<_> = revisions
            .iter()
            .flat_map(|range| range.split(".."))
            .map(|name| name.trim_matches('.'))
            .collect();
        let git = &self.world.git;
        let tree = |index: usize| {
            self.tree_of(
                revisions
                    .get(index)
                    .filter(|name| !name.is_empty())
                    .unwrap_or(&"HEAD"),
            )
        };
        let of_commit =
            !matches!(command, "diff" | "diff-index") || revisions.concat().ends_with("^!");
        let sides = match revisions.len() {
            0 | 1 if of_commit => {
                let change =
                    git.change_of(revisions.first().unwrap_or(&"HEAD").trim_end_matches("^!"));
                change.map(|(old, new)| (old.clone(), new.clone()))
            }
            0 | 1 if options.has("cached") => tree(0).zip(Some(git.index.clone())),
            0 => Some((git.index.clone(), self.tracked())),
            1 => tree(0).zip(Some(self.tracked())),
            _ => tree(0).zip(tree(1)),
        };
        let Some((old, new)) = sides else {
            return exit(FATAL);
        };
        let filter = options.value("diff-filter").unwrap_or_default();
        let wanted = |path: &&String| {
            let letter = letter(&old, &new, path);
            let listed = filter.contains(letter) || !filter.contains(char::is_uppercase);
            paths.select(path) && listed && !filter.contains(letter.to_ascii_lowercase())
        };
        let differing: Vec<_> = changed(&old, &new).into_iter().filter(wanted).collect();
        let silent =
            options.has("s") || options.has("stat") || matches!(command, "log" | "diff-tree");
        let reply = if options.has("q") {
            exit(0)
        } else if options.has("name-only") || options.has("name-status") {
            let separator = if options.has("z") { '\0' } else { '\t' };
            let prefix = |path| {
                if options.has("name-only") {
                    String::new()
                } else {
                    format!("{}{separator}", letter(&old, &new, path))
                }
            };
            let entries: Vec<_> = differing.iter().map(|path| (prefix(path), *path)).collect();
            self.names(&entries, &options, options.has("relative"))
        } else if silent && !options.has("p") {
            print(if differing.is_empty() && !of_commit {
                String::new()
            } else {
                UNKNOWN.into()
            })
        } else {
            let side = |tree: &Tree, path| tree.get(path).cloned().unwrap_or_default();
            print_each(
                differing.iter().map(|path| {
                    format!(
                        "diff {path}\n-{}\n+{}",
                        side(&old, *path),
                        side(&new, *path)
                    )
                }),
                '\n',
            )
        };
        let signals = options.has("exit-code") || options.has("q") && command != "show";
        Some(Reply {
            status: (signals && !differing.is_empty()).into(),
            ..reply?
        })
    }

    pub(super) fn status(&mut self) -> Answer {
        let options = self
            .call
            .options("porcelain|s|short z untracked-files u= b|branch")?;
        let paths = self.paths(&options.operands);
        let (head, index, files) = (
            self.world.git.head_tree().clone(),
            self.world.git.index.clone(),
            self.files.clone(),
        );
        let untracked = options.value("untracked-files").or(options.value("u")) != Some("no");
        let mut differing = [changed(&head, &index), changed(&index, &files)].concat();
        differing.sort_unstable();
        differing.dedup();
        let entry = |path| match [letter(&head, &index, path), letter(&index, &files, path)] {
            [' ', 'A'] => untracked.then(|| ("?? ".to_owned(), path)),
            [staged, unstaged] => Some((format!("{staged}{unstaged} "), path)),
        };
        let entries: Vec<_> = differing
            .into_iter()
            .filter(|path| paths.select(path))
            .filter_map(entry)
            .collect();
        self.names(&entries, &options, false)
    }

    pub(super) fn list_files(&mut self) -> Answer {
        let options = self.call.options(
            "z m|modified o|others d|deleted c|cached exclude-standard error-unmatch full-name",
        )?;
        let paths = self.paths(&options.operands);
        let (index, files) = (self.world.git.index.clone(), self.files.clone());
        if options.has("error-unmatch") && !paths.all_match(&[&index]) {
            return exit(1);
        }
        let wanted = |path: &&String| match letter(&index, &files, path) {
            'A' => options.has("o"),
            'D' => options.has("d") || options.has("m"),
            _ => options.has("m"),
        };
        let mut listed: Vec<_> = changed(&index, &files).into_iter().filter(wanted).collect();
        if options.has("c") || !["m", "o", "d"].iter().any(|name| options.has(name)) {
            listed.extend(index.keys());
        }
        self.selected_names(listed, &paths, &options)
    }

    fn selected_names(&mut self, listed: Vec<&String>, paths: &Paths, options: &Options) -> Answer {
        let entries: Vec<_> = listed
            .into_iter()
            .filter(|path| paths.select(path))
            .map(|path| (String::new(), path))
            .collect();
        self.names(&entries, options, !options.has("full-name"))
    }

    pub(super) fn list_tree(&mut self) -> Answer {
        let options = self.call.options("r d z name-only full-name|full-tree")?;
        let (revision, paths) = options.operands.split_first()?;
        let Some(tree) = self.tree_of(revision) else {
            return exit(FATAL);
        };
        let paths = self.paths(paths);
        if options.has("r") {
            return self.selected_names(tree.keys().collect(), &paths, &options);
        }
        let present = |spec: &&String| !disk::subtree(&tree, spec).is_empty();
        if paths.included.is_empty() {
            print_each(tree.keys(), '\n')
        } else {
            print_each(paths.included.iter().filter(present), '\n')
        }
    }

    pub(super) fn archive(&mut self) -> Answer {
        let options = self.call.options("format=")?;
        let (revision, paths) = options.operands.split_first()?;
        let paths = self.paths(paths);
        let Some(mut tree) = self
            .tree_of(revision)
            .filter(|tree| paths.all_match(&[tree]))
        else {
            return exit(FATAL);
        };
        tree.retain(|path, _| paths.select(path));
        print(serde_json::to_string(&tree).ok()?)
    }

    pub(super) fn cat_file(&mut self) -> Answer {
        let options = self.call.options("e t p")?;
        let Some(tree) = self.tree_of(options.operands.last()?) else {
            return exit(FATAL);
        };
        match tree.get("") {
            _ if options.has("e") => exit(0),
            file if options.has("t") => print(if file.is_some() { "blob\n" } else { "tree\n" }),
            file => print(file?),
        }
    }

    pub(super) fn rev_parse(&mut self) -> Answer {
        let options = self.call.options("verify short git-dir|absolute-git-dir|git-common-dir git-path= show-toplevel is-shallow-repository abbrev-ref")?;
        let git = &self.world.git;
        let lines = if options.has("git-dir") || options.has("git-path") {
            Some(vec![disk::resolve(
                &format!("{CHECKOUT}/.git"),
                options.value("git-path").unwrap_or_default(),
            )])
        } else if options.has("show-toplevel") {
            Some(vec![CHECKOUT.to_owned()])
        } else if options.has("is-shallow-repository") {
            Some(vec![(self.world.job.depth > 0).to_string()])
        } else if options.has("abbrev-ref") {
            Some(vec![
                git.branch
                    .as_deref()
                    .unwrap_or("HEAD")
                    .replace("refs/heads/", ""),
            ])
        } else {
            let name = |revision: &&str| match git
                .resolve(revision)
                .filter(|_| !revision.ends_with("^{tree}"))
            {
                Some(id) => Some(hash(id)[..if options.has("short") { 7 } else { 40 }].to_owned()),
                // Such an object's id is only good for comparing, which the model cannot follow.
                None => self.tree_of(revision).map(|_| UNKNOWN.to_string()),
            };
            options.operands.iter().map(name).collect()
        };
        lines.map_or(exit(FATAL), |lines| print_each(lines, '\n'))
    }

    pub(super) fn current_branch(&mut self, command: &str) -> Answer {
        let options = self.call.options("short show-current")?;
        let name = match (&options.operands[..], &self.world.git.branch) {
            ([] | ["HEAD"], Some(name)) => name.clone(),
            ([] | ["HEAD"], None) => return exit(if command == "branch" { 0 } else { FATAL }),
            _ => return None,
        };
        let short = command == "branch" || options.has("short");
        print_each(
            [name.trim_start_matches(if short { "refs/heads/" } else { "" })],
            '\n',
        )
    }

    /// Of a range, or of the newest commit alone: the model has no older history.
    pub(super) fn rev_list(&mut self) -> Answer {
        let (options, git) = (self.call.options("n|max-count= count")?, &self.world.git);
        let [range] = options.operands[..] else {
            return None;
        };
        let resolve = |name: &str| git.resolve(if name.is_empty() { "HEAD" } else { name });
        let limit = options
            .value("n")
            .map_or(Some(usize::MAX), |limit| limit.parse().ok())?;
        let ids: Vec<_> = match range.split_once("..") {
            Some((old, new)) => {
                let (old, new) = (git.ancestors(resolve(old)?), git.ancestors(resolve(new)?));
                new.difference(&old).map(|id| hash(*id)).collect()
            }
            None if limit == 1 => vec![hash(resolve(range)?)],
            None => return None,
        };
        let newest = ids.iter().rev().take(limit);
        if options.has("count") {
            print_each([newest.count().to_string()], '\n')
        } else {
            print_each(newest, '\n')
        }
    }

    pub(super) fn merge_base(&mut self) -> Answer {
        let (options, git) = (self.call.options("is-ancestor")?, &self.world.git);
        let [left, right] = options.operands[..] else {
            return None;
        };
        let Some((left, right)) = git.resolve(left).zip(git.resolve(right)) else {
            return exit(FATAL);
        };
        let base = git.merge_base(left, right);
        if options.has("is-ancestor") {
            succeed_if(base == left)
        } else {
            print_each([hash(base)], '\n')
        }
    }
}

/// As in `git status --short`.
fn letter(old: &Tree, new: &Tree, path: &String) -> char {
    match (old.get(path), new.get(path)) {
        (old, new) if old == new => ' ',
        (None, _) => 'A',
        (_, None) => 'D',
        _ => 'M',
    }
}
