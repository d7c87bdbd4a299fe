//! GitHub Actions: workflows, local reusable workflows and local composite actions.

use super::{Item, Provider, Reader, default_branch};
use crate::pipeline::context::holds_on_request;
use crate::pipeline::files::{Place, Script};
use crate::pipeline::job::{Action, Job, Queue, Step};

/// Actions that install tools, sign in or notify.
const HARMLESS: [&str; 13] = [
    "actions/setup-",
    "actions/cache",
    "actions/upload-artifact",
    "actions/create-github-app-token",
    "astral-sh/setup-uv",
    "aws-actions/configure-aws-credentials",
    "azure/login",
    "google-github-actions/auth",
    "hashicorp/vault-action",
    "slackapi/",
    "snok/install-poetry",
    "step-security/harden-runner",
    "webfactory/ssh-agent",
];

const MAX_VARIANTS: usize = 8;

pub fn jobs(reader: &Reader, workflow: &Item) -> Vec<Job> {
    let events = workflow.get("on");
    let mut workflow = workflow.clone();
    workflow.bind(&events.get("workflow_call").get("inputs").defaults());
    let on = |event: &&str| events.has(event) || events.texts().any(|name| name == *event);
    if !on(&"push") {
        workflow.bind(&events.get("workflow_dispatch").get("inputs").defaults());
    }
    let caller = Caller {
        triggers: events.get("push").get("branches").texts().collect(),
        conditions: Vec::new(),
        on_requests: ["pull_request", "pull_request_target"].iter().any(on),
        concurrency: None,
        nesting: 0,
    };
    called_jobs(reader, &workflow, &caller)
}

/// What a workflow's jobs inherit from whatever starts it.
#[derive(Clone)]
struct Caller<'a> {
    triggers: Vec<&'a str>,
    conditions: Vec<&'a str>,
    on_requests: bool,
    concurrency: Option<Place>,
    nesting: usize,
}

fn called_jobs<'a>(reader: &Reader, workflow: &'a Item, caller: &Caller<'a>) -> Vec<Job> {
    let mut jobs = Vec::new();
    for (name, item) in workflow.get("jobs").entries() {
        let mut caller = caller.clone();
        caller
            .conditions
            .extend(conditions(workflow.get("jobs"), item));
        let group = item.get("concurrency").or(workflow.get("concurrency"));
        let shared = group
            .get("group")
            .or(group)
            .text()
            .is_some_and(|name| !super::names_one_run(name));
        caller.concurrency = shared.then_some(group.place).or(caller.concurrency);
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
                jobs.extend(variants(item).into_iter().map(variant));
            }
        }
    }
    jobs
}

/// Copies of a job, enough for each value of its matrix to be in one.
fn variants(job: &Item) -> Vec<Item> {
    let matrix = job.get("strategy").get("matrix");
    let axes = matrix
        .entries()
        .iter()
        .filter(|(name, _)| name != "include" && name != "exclude");
    let row = |index: usize| {
        let value = |(name, values): &(String, Item)| {
            let values = values.items();
            let value = values.get(index).or(values.last())?.text()?;
            Some((name.clone(), value.to_owned()))
        };
        axes.clone().filter_map(value).collect::<Vec<_>>()
    };
    let longest = axes.clone().map(|(_, values)| values.items().len()).max();
    let included = matrix
        .get("include")
        .items()
        .iter()
        .map(|row| row.pairs(""));
    let bound = |row: Vec<(String, String)>| {
        let mut job = job.clone();
        let named = row
            .into_iter()
            .map(|(name, value)| (format!("matrix.{name}"), value));
        job.bind(&named.collect::<Vec<_>>());
        job
    };
    let rows = (0..longest.unwrap_or(0)).map(row).chain(included);
    let variants: Vec<_> = rows.take(MAX_VARIANTS).map(bound).collect();
    if variants.is_empty() {
        vec![job.clone()]
    } else {
        variants
    }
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
    if let Some(place) = caller.concurrency {
        (job.queue, job.queue_place) = (Queue::NewestOnly, place);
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

fn step(reader: &Reader, item: &Item, defaults: &Item, nesting: usize) -> Step {
    let setting = |key| item.get(key).or(defaults.get(key)).text();
    let action = match item.get("run").script() {
        Some(script) => shell(script, setting("shell")),
        None => action(reader, item, nesting),
    };
    Step {
        id: item.get("id").text().map(str::to_owned),
        condition: item.get("if").script().map(with_status),
        variables: item.get("env").pairs(""),
        directory: setting("working-directory")
            .filter(|_| item.has("run"))
            .map(str::to_owned),
        tolerated: tolerated(item),
        ..Step::new(item.place, action)
    }
}

/// A condition that asks nothing about the job's status also requires success.
fn with_status(condition: &Script) -> Script {
    let text = condition.text.replace("${{", "(").replace("}}", ")");
    let asks = ["always(", "success(", "failure(", "cancelled("]
        .iter()
        .any(|call| text.to_lowercase().contains(call));
    condition.rewritten(if asks {
        text
    } else {
        format!("success() && ({text})")
    })
}

fn tolerated(item: &Item) -> Option<Place> {
    let setting = item.get("continue-on-error");
    setting.is("true").then_some(setting.place)
}

fn shell(script: &Script, shell: Option<&str>) -> Action {
    let words: Vec<_> = shell.unwrap_or_default().split_whitespace().collect();
    match words[..] {
        [] | ["sh"] => Action::shell(script, "-e"),
        ["bash"] => Action::shell(script, "-eo pipefail"),
        [program, ref options @ .., "{0}"]
            if matches!(program.rsplit('/').next(), Some("bash" | "sh")) =>
        {
            let options: Vec<_> = options
                .iter()
                .copied()
                .filter(|word| !word.starts_with("--") && *word != "-l")
                .collect();
            Action::shell(script, &options.join(" "))
        }
        [program, ..] => Action::Unreadable(format!("a `{program}` script")),
    }
}

fn is_checkout(step: &Item) -> bool {
    step.get("uses")
        .text()
        .is_some_and(|name| name.starts_with("actions/checkout@"))
        && !step.get("with").has("repository")
}

/// A second checkout discards what the job has done so far.
fn checkout_again(step: &Item) -> Action {
    let with = step.get("with");
    let clean = if with.get("clean").is("false") {
        ""
    } else {
        "git clean -qffdx; "
    };
    let target = match with.get("ref").text().filter(|name| !name.contains("sha")) {
        Some(name) => format!("ref='{name}'; git fetch origin \"$ref\"; commit=FETCH_HEAD"),
        None => "ref=$GITHUB_REF_NAME; commit=$GITHUB_SHA".into(),
    };
    let text = format!("{clean}{target}; git checkout -qf -B \"${{ref#refs/heads/}}\" \"$commit\"");
    Action::shell(&Script::at(text, step.get("uses").place), "-e")
}

fn action(reader: &Reader, step: &Item, nesting: usize) -> Action {
    let (name, with) = (
        step.get("uses").text().unwrap_or_default(),
        step.get("with"),
    );
    if is_checkout(step) && !with.has("path") {
        return match with.get("ref").text().filter(|name| !name.contains("sha")) {
            Some(name) => {
                let text = format!(
                    "ref='{name}'; git fetch origin \"$ref\"; git checkout -B \"${{ref#refs/heads/}}\" FETCH_HEAD"
                );
                Action::shell(&Script::at(text, with.get("ref").place), "-e")
            }
            None => Action::Harmless,
        };
    }
    if HARMLESS
        .iter()
        .any(|prefix| name.to_lowercase().starts_with(prefix))
    {
        return Action::Harmless;
    }
    let local = |file| reader.follow(&format!("{name}/{file}"), nesting);
    let found = name
        .starts_with("./")
        .then(|| local("action.yml").or_else(|| local("action.yaml")));
    let Some(mut composite) = found
        .flatten()
        .filter(|action| action.get("runs").get("using").is("composite"))
    else {
        return Action::Unreadable(format!("the action `{name}`"));
    };
    composite.bind(&[composite.get("inputs").defaults(), with.pairs("")].concat());
    let inner = |item| {
        let mut step = self::step(reader, item, &Item::default(), nesting + 1);
        step.variables.insert(
            0,
            (
                "GITHUB_ACTION_PATH".into(),
                format!("${{{{ github.workspace }}}}/{name}"),
            ),
        );
        step
    };
    Action::Group(
        composite
            .get("runs")
            .get("steps")
            .items()
            .iter()
            .map(inner)
            .collect(),
    )
}
