//! The commands that list and print files.

use super::{FATAL, Git, Paths, changed};
use crate::pipeline::model::call::{Answer, Options, exit, print, print_each};
use crate::pipeline::model::disk::{self, Tree};
use crate::pipeline::model::outcome::Event;

impl Git<'_, '_> {
    /// Prints paths, each after its prefix. Without `-z` Git quotes an unusual one.
    pub(super) fn names(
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
}

/// As in `git status --short`.
pub(super) fn letter(old: &Tree, new: &Tree, path: &String) -> char {
    match (old.get(path), new.get(path)) {
        (old, new) if old == new => ' ',
        (None, _) => 'A',
        (_, None) => 'D',
        _ => 'M',
    }
}
