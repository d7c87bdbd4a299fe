//! GitLab CI: local includes, `default`, `extends` and `!reference`.

mod include;
mod rules;

use super::item::Value;
use super::{Item, Provider, Reader};
use crate::pipeline::context::names_one_run;
use crate::pipeline::files::{Place, Script};
use crate::pipeline::job::{Action, Job, Queue, Step};

const NOT_JOBS: [&str; 11] = [
    "spec",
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

/// How deep GitLab lets child pipelines go.
const MAX_GENERATIONS: usize = 2;

/// Stands for jobs that cannot be read.
fn unreadable(name: &str, place: Place, what: String) -> Job {
    let step = Step::new(place, Action::Unreadable(what));
    Job::new(Provider::Gitlab, name, place, vec![step])
}

pub fn jobs(reader: &Reader, file: &Item, generation: usize) -> Vec<Job> {
    let mut missing = Vec::new();
    let root = include::with_includes(reader, file.clone(), &Item::default(), 0, &mut missing);
    let pipeline = Pipeline {
        reader,
        root: &root,
    };
    let listed = root.entries().iter().filter(|(name, item)| {
        !name.starts_with('.') && !NOT_JOBS.contains(&name.as_str()) && !item.entries().is_empty()
    });
    let included = |include: Item| {
        unreadable(
            "include",
            include.place,
            "an include that is not in the repository".into(),
        )
    };
    listed
        .flat_map(|(name, _)| pipeline.with_children(name, generation))
        .chain(missing.into_iter().map(included))
        .collect()
}

struct Pipeline<'a> {
    reader: &'a Reader<'a>,
    root: &'a Item,
}

impl Pipeline<'_> {
    /// A job, or else those of the pipeline that it triggers.
    fn with_children(&self, name: &str, generation: usize) -> Vec<Job> {
        let parent = self.job(name);
        let item = self.extended(name, 0, &mut Vec::new());
        let trigger = item.get("trigger");
        if !trigger.is_set() {
            return vec![parent];
        } else if !trigger.has("include") || generation == MAX_GENERATIONS {
            return vec![unreadable(
                name,
                trigger.place,
                "the pipeline that it triggers".into(),
            )];
        }
        let file = Item {
            place: trigger.place,
            value: Value::Map(vec![("include".into(), trigger.get("include").clone())]),
        };
        let mut children = jobs(self.reader, &file, generation + 1);
        for child in &mut children {
            let own = child.request_variables.as_ref().unwrap_or(&child.variables);
            let given = parent
                .request_variables
                .as_ref()
                .unwrap_or(&parent.variables);
            child.request_variables = Some([&own[..], given].concat());
            child.variables.extend(parent.variables.clone());
            child.runs_on_requests &= parent.runs_on_requests;
            if !parent.branch.is_empty() {
                child.branch.clone_from(&parent.branch);
            }
            // With a strategy, the parent holds its resource group until the child has ended.
            if parent.queue == Queue::OneAtATime && trigger.has("strategy") {
                child.queue = parent.queue;
            }
        }
        children
    }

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
        let allowed = item.get("allow_failure");
        job.tolerated = (allowed.is("true")
            || allowed.get("exit_codes").texts().any(|code| code == "1"))
        .then_some(allowed.place);
        if let Some(group) = self
            .flattened(item.get("resource_group"), 0, &mut missing)
            .first()
        {
            job.queue_place = item.get("resource_group").place;
            if group
                .text()
                .is_some_and(|name| !name.is_empty() && !names_one_run(&job, name))
            {
                job.queue = Queue::OneAtATime;
            }
        }

        let rules = self.flattened(item.get("rules"), 0, &mut missing);
        let workflow = self.flattened(self.root.get("workflow").get("rules"), 0, &mut missing);
        rules::apply(&mut job, &item, &rules, &workflow);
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
