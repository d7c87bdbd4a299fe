//! GitLab CI: local includes, `default`, `extends` and `!reference`.

use super::item::Value;
use super::{Item, Provider, Reader, default_branch, names_one_run};
use crate::pipeline::context::holds_on_request;
use crate::pipeline::files::Script;
use crate::pipeline::job::{Action, Job, Queue, Step};

const NOT_JOBS: [&str; 10] = [
    "default",
    "include",
    "stages",
    "variables",
    "workflow",
    "image",
    "services",
    "cache",
    "before_script",
    "after_script",
];
const DEFAULT_DEPTH: usize = 20;

pub fn jobs(reader: &Reader, file: &Item) -> Vec<Job> {
    let mut missing = Vec::new();
    let root = with_includes(reader, file, 0, &mut missing);
    let pipeline = Pipeline {
        reader,
        root: &root,
    };
    let listed = root.entries().iter().filter(|(name, item)| {
        !name.starts_with('.') && !NOT_JOBS.contains(&name.as_str()) && !item.entries().is_empty()
    });
    let included = |include: Item| {
        let step = Step::new(
            include.place,
            Action::Unreadable("an include from outside the repository".into()),
        );
        Job::new(Provider::Gitlab, "include", include.place, vec![step])
    };
    listed
        .map(|(name, _)| pipeline.job(name))
        .chain(missing.into_iter().map(included))
        .collect()
}

fn with_includes(reader: &Reader, file: &Item, nesting: usize, missing: &mut Vec<Item>) -> Item {
    let mut root = Item::default();
    for include in file.get("include").items() {
        let path = include.get("local").or(include).text();
        match path.and_then(|path| reader.follow(path, nesting)) {
            Some(included) => root.merge(&with_includes(reader, &included, nesting + 1, missing)),
            None => missing.push(include.clone()),
        }
    }
    root.merge(file);
    root
}

struct Pipeline<'a> {
    reader: &'a Reader<'a>,
    root: &'a Item,
}

impl Pipeline<'_> {
    fn job(&self, name: &str) -> Job {
        self.reader.expansions.set(0);
        let mut missing = Vec::new();
        let item = self.extended(name, 0, &mut missing);
        let inherit = item.get("inherit").get("default");
        let inherited = |key: &'static str| {
            let inherits =
                !inherit.is_set() || inherit.is("true") || inherit.texts().any(|name| name == key);
            if item.has(key) || !inherits {
                item.get(key)
            } else {
                self.root.get("default").get(key).or(self.root.get(key))
            }
        };
        let mut variables = self.root.get("variables").pairs("value");
        for set in self.flattened(item.get("variables"), 0, &mut missing) {
            variables.extend(set.pairs("value"));
        }
        let variable = |name: &str| {
            variables
                .iter()
                .rfind(|(known, _)| known == name)
                .map(|(_, value)| value.as_str())
        };

        let mut steps = self.steps(
            &[inherited("before_script"), item.get("script")],
            item.get("script").or(&item),
        );
        let after = inherited("after_script");
        for mut step in self.steps(&[after], after) {
            step.condition = Some(Script::at("always()", after.place));
            step.tolerated =
                (variable("AFTER_SCRIPT_IGNORE_ERRORS") != Some("false")).then_some(after.place);
            steps.push(step);
        }
        let mut job = Job::new(Provider::Gitlab, name, item.place, steps);
        job.depth = variable("GIT_DEPTH")
            .and_then(|depth| depth.parse().ok())
            .unwrap_or(DEFAULT_DEPTH);
        job.variables = variables;
        job.tolerated = item
            .get("allow_failure")
            .is("true")
            .then_some(item.get("allow_failure").place);
        if let Some(group) = self
            .flattened(item.get("resource_group"), 0, &mut missing)
            .first()
        {
            job.queue_place = item.get("resource_group").place;
            if group
                .text()
                .is_some_and(|name| !name.is_empty() && !names_one_run(name))
            {
                job.queue = Queue::OneAtATime;
            }
        }

        let rules = self.flattened(item.get("rules"), 0, &mut missing);
        let workflow = self.flattened(self.root.get("workflow").get("rules"), 0, &mut missing);
        let admitting = rules.iter().filter(|rule| !rule.get("when").is("never"));
        let conditions: Vec<_> = admitting.filter_map(|rule| rule.get("if").text()).collect();
        let only: Vec<_> = item
            .get("only")
            .get("refs")
            .or(item.get("only"))
            .texts()
            .collect();
        let is_branch = |name: &&str| {
            !name.starts_with('/')
                && !["branches", "merge_requests", "pushes", "tags"].contains(name)
        };
        job.branch = default_branch(
            &job,
            &conditions,
            &only.iter().copied().filter(is_branch).collect::<Vec<_>>(),
        );
        job.runs_on_requests = (workflow.is_empty() || admit_requests(&job, &workflow))
            && (admit_requests(&job, &rules)
                || only.contains(&"merge_requests")
                || !workflow.is_empty()
                    && ["rules", "only", "except"].iter().all(|key| !item.has(key)));
        job.incomplete = missing
            .first()
            .map(|name| format!("`{name}` is not defined in this repository"));
        job
    }

    fn extended(&self, name: &str, nesting: usize, missing: &mut Vec<String>) -> Item {
        let (own, mut item) = (self.root.get(name), Item::default());
        for parent in own.get("extends").texts() {
            if self.root.has(parent) && self.reader.may_expand(nesting) {
                item.merge(&self.extended(parent, nesting + 1, missing));
            } else {
                missing.push(parent.to_owned());
            }
        }
        item.merge(own);
        item
    }

    /// The items of nested lists, with references followed.
    fn flattened(&self, item: &Item, nesting: usize, missing: &mut Vec<String>) -> Vec<Item> {
        match &item.value {
            Value::Null => Vec::new(),
            Value::List(items) => items
                .iter()
                .flat_map(|item| self.flattened(item, nesting, missing))
                .collect(),
            Value::Reference(path) => {
                let Some((name, keys)) = path.split_first() else {
                    return Vec::new();
                };
                let owner = self.extended(name, nesting, missing);
                let found = keys.iter().fold(&owner, |item, key| item.get(key));
                if found.is_set() && self.reader.may_expand(nesting) {
                    return self.flattened(found, nesting + 1, missing);
                }
                missing.push(path.join(", "));
                Vec::new()
            }
            Value::Text(_) | Value::Map(_) => vec![item.clone()],
        }
    }

    /// Sections that share one shell.
    fn steps(&self, sections: &[&Item], at: &Item) -> Vec<Step> {
        let (mut script, mut missing) = (Script::default(), Vec::new());
        for line in sections
            .iter()
            .flat_map(|section| self.flattened(section, 0, &mut missing))
        {
            line.script().inspect(|line| script.append(line));
        }
        let unreadable = missing
            .iter()
            .map(|name| Action::Unreadable(format!("the reference `[{name}]`")));
        let shell = (!script.text.is_empty()).then(|| Action::shell(&script, "-eo pipefail"));
        let actions = unreadable.clone().chain(shell).chain(unreadable);
        actions.map(|action| Step::new(at.place, action)).collect()
    }
}

/// The first rule that holds decides.
fn admit_requests(job: &Job, rules: &[Item]) -> bool {
    for rule in rules {
        match rule
            .get("if")
            .text()
            .map_or(Some(true), |text| holds_on_request(job, text))
        {
            Some(false) => {}
            holds => return holds.is_some() && !rule.get("when").is("never"),
        }
    }
    false
}
