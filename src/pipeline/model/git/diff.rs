//! The commands that show a change: `diff`, `show`, `log` and their kin.

use super::inspect::letter;
use super::repository::hash;
use super::{FATAL, Git, changed};
use crate::pipeline::UNKNOWN;
use crate::pipeline::model::call::{Answer, Reply, exit, print, print_each};
use crate::pipeline::model::disk::Tree;

impl Git<'_, '_> {
    /// The tracked files as they are on disk.
    fn tracked(&self) -> Tree {
        let mut files = self.files.clone();
        files.retain(|path, _| self.world.git.index.contains_key(path));
        files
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
}
