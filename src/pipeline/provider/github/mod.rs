//! GitHub Actions: workflows, local reusable workflows and local composite actions.

mod matrix;
mod steps;

use super::{Item, Provider, Reader, default_branch};
use crate::pipeline::context::holds_on_request;
use crate::pipeline::job::{Action, Job, Queue, Step};
use crate::pipeline::selects_production;
use steps::{checkout_again, is_checkout, step, tolerated};

pub fn jobs(reader: &Reader, workflow: &Item) -> Vec<Job> {
    let events = workflow.get("on");
    let mut workflow = workflow.clone();
    workflow.bind(&events.get("workflow_call").get("inputs").defaults());
    let on = |event: &&str| events.has(event) || events.texts().any(|name| name == *event);
    if !on(&"push") {
        workflow.bind(&production_inputs(
            events.get("workflow_dispatch").get("inputs"),
        ));
    }
    let caller = Caller {
        triggers: events.get("push").get("branches").texts().collect(),
        conditions: Vec::new(),
        on_requests: ["pull_request", "pull_request_target"].iter().any(on),
        groups: Vec::new(),
        nesting: 0,
    };
    called_jobs(reader, &workflow, &caller)
}

/// What someone who starts the workflow by hand fills in to deploy to production.
fn production_inputs(inputs: &Item) -> Vec<(String, String)> {
    let chosen = |(name, input): &(String, Item)| {
        let dry = input.get("type").is("boolean") && name.to_lowercase().contains("dry");
        let mut options = input.get("options").texts();
        let value = options
            .find(|option| selects_production(option))
            .or(dry.then_some("false"))?;
        Some((name.clone(), value.to_owned()))
    };
    let mut values = inputs.defaults();
    values.extend(inputs.entries().iter().filter_map(chosen));
    values
}

/// What a workflow's jobs inherit from whatever starts it.
#[derive(Clone)]
struct Caller<'a> {
    triggers: Vec<&'a str>,
    conditions: Vec<&'a str>,
    on_requests: bool,
    /// The `concurrency` of each workflow and job on the way.
    groups: Vec<&'a Item>,
    nesting: usize,
}

fn called_jobs<'a>(reader: &Reader, workflow: &'a Item, caller: &Caller<'a>) -> Vec<Job> {
    let mut jobs = Vec::new();
    for (name, item) in workflow.get("jobs").entries() {
        let mut caller = caller.clone();
        caller
            .conditions
            .extend(conditions(workflow.get("jobs"), item));
        caller
            .groups
            .extend([workflow, item].map(|scope| scope.get("concurrency")));
        let called = item
            .get("uses")
            .text()
            .filter(|path| path.starts_with("./"));
        match called.and_then(|path| reader.follow(path, caller.nesting)) {
            Some(mut called) => {
                let inputs = called
                    .get("on")
                    .get("workflow_call")
                    .get("inputs")
                    .defaults();
                called.bind(&[inputs, item.get("with").pairs("")].concat());
                caller.nesting += 1;
                jobs.extend(called_jobs(reader, &called, &caller));
            }
            None => {
                let variant = |item| job(reader, name, &item, workflow, &caller);
                jobs.extend(matrix::variants(item).into_iter().map(variant));
            }
        }
    }
    jobs
}

/// The job's own condition, then those of the jobs that it waits for.
fn conditions<'a>(jobs: &'a Item, job: &'a Item) -> Vec<&'a str> {
    let (mut awaited, mut next): (Vec<&str>, _) = (job.get("needs").texts().collect(), 0);
    while let Some(name) = awaited.get(next) {
        let more: Vec<_> = jobs
            .get(name)
            .get("needs")
            .texts()
            .filter(|name| !awaited.contains(name))
            .collect();
        awaited.extend(more);
        next += 1;
    }
    let all = [job]
        .into_iter()
        .chain(awaited.into_iter().map(|name| jobs.get(name)));
    all.filter_map(|job| job.get("if").text()).collect()
}

fn job(reader: &Reader, name: &str, item: &Item, workflow: &Item, caller: &Caller) -> Job {
    let mut defaults = workflow.get("defaults").get("run").clone();
    if item.get("defaults").has("run") {
        defaults.merge(item.get("defaults").get("run"));
    }
    let listed = item.get("steps").items();
    let mut steps: Vec<_> = listed
        .iter()
        .map(|item| step(reader, item, &defaults, 0))
        .collect();
    let checkouts = listed
        .iter()
        .zip(&mut steps)
        .filter(|(item, _)| is_checkout(item) && !item.get("with").has("path"));
    for (item, step) in checkouts.skip(1) {
        step.action = checkout_again(item);
    }
    if let Some(path) = item.get("uses").text() {
        steps.push(Step::new(
            item.get("uses").place,
            Action::Unreadable(format!("the workflow `{path}`")),
        ));
    }
    let mut job = Job::new(Provider::Github, name, item.place, steps);
    job.variables = [workflow.get("env").pairs(""), item.get("env").pairs("")].concat();
    job.branch = default_branch(&job, &caller.conditions, &caller.triggers);
    job.runs_on_requests = caller.on_requests
        && caller
            .conditions
            .iter()
            .all(|text| holds_on_request(&job, text) == Some(true));
    if let Some(group) = caller.groups.iter().rfind(|group| group.is_set()) {
        (job.queue, job.queue_place) = (Queue::NewestOnly, group.place);
    }
    job.tolerated = tolerated(item);
    if let Some(checkout) = listed
        .iter()
        .find(|step| is_checkout(step))
        .map(|step| step.get("with"))
    {
        job.depth = checkout
            .get("fetch-depth")
            .text()
            .map_or(1, |depth| depth.parse().unwrap_or(0));
        let permissions = item.get("permissions").or(workflow.get("permissions"));
        let writes = permissions.is("write-all") || permissions.get("contents").is("write");
        let own_key = checkout.has("token") || checkout.has("ssh-key");
        let forgets = checkout.get("persist-credentials");
        job.read_only = (forgets.is("false").then_some(forgets.place))
            .or((permissions.is_set() && !writes && !own_key).then_some(permissions.place));
    }
    job
}
