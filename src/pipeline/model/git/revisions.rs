//! The commands that name commits and branches.

use super::repository::hash;
use super::{FATAL, Git};
use crate::pipeline::UNKNOWN;
use crate::pipeline::model::call::{Answer, exit, print_each, succeed_if};
use crate::pipeline::model::disk;
use crate::pipeline::model::world::CHECKOUT;

impl Git<'_, '_> {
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
