//! Azure Pipelines: stages, jobs, deployment jobs and the repository's own templates.

use std::path::Path;

use super::item::Value;
use super::{Item, Provider, Reader, default_branch};
use crate::pipeline::UNKNOWN;
use crate::pipeline::context::holds_on_request;
use crate::pipeline::files::Script;
use crate::pipeline::job::{Action, Job, Queue, Step};

/// Tasks that install tools, sign in or publish results.
const HARMLESS: [&str; 6] = [
    "usepythonversion",
    "azurekeyvault",
    "cache",
    "pipauthenticate",
    "publish",
    "installsshkey",
];

pub fn jobs(reader: &Reader, mut file: Item) -> Vec<Job> {
    file.bind(&defaults(&file));
    if let Some(base) = template(reader, file.get("extends"), 0) {
        file.merge(&base);
    } else if file.has("extends") {
        return vec![unreadable_job(file.get("extends"))];
    }
    let level = |parent: &Item, key| {
        if parent.has(key) {
            expanded(reader, parent.get(key), key, 0)
        } else {
            vec![parent.clone()]
        }
    };
    let mut jobs = Vec::new();
    let mut stage_conditions = Vec::new();
    for stage in level(&file, "stages") {
        // A skipped stage may skip the later ones.
        stage_conditions.extend(conditions(&stage).map(str::to_owned));
        for item in level(&stage, "jobs") {
            jobs.push(job(reader, [&file, &stage, &item], &stage_conditions));
        }
    }
    jobs
}

fn job(
    reader: &Reader,
    scopes @ [file, stage, item]: [&Item; 3],
    stage_conditions: &[String],
) -> Job {
    let strategy = item
        .get("strategy")
        .entries()
        .first()
        .map(|(_, hooks)| hooks);
    let hooks = strategy.filter(|_| item.has("deployment"));
    let body = hooks.map_or(item, |hooks| hooks.get("deploy"));
    if !body.has("steps") {
        return unreadable_job(item);
    }
    let listed = expanded(reader, body.get("steps"), "steps", 0);
    let name = item.get("job").or(item.get("deployment"));
    let steps = listed.iter().map(step).collect();
    let mut job = Job::new(
        Provider::Azure,
        name.text().unwrap_or("job"),
        name.or(body.get("steps")).place,
        steps,
    );
    job.variables = scopes
        .iter()
        .flat_map(|scope| variables(reader, scope.get("variables")))
        .collect();
    job.has_variable_groups = scopes.iter().any(|scope| {
        let declared = expanded(reader, scope.get("variables"), "variables", 0);
        declared.iter().any(|item| item.has("group"))
    });
    job.implicit_checkout = !listed.iter().any(|step| step.has("checkout"));
    job.tolerated = item
        .get("continueOnError")
        .is("true")
        .then_some(item.get("continueOnError").place);

    let lock = stage.get("lockBehavior").or(file.get("lockBehavior"));
    job.queue = if lock.is("sequential") {
        Queue::OneAtATime
    } else {
        Queue::NewestOnly
    };
    job.queue_place = lock
        .or(stage.get("stage"))
        .or(name)
        .or(body.get("steps"))
        .place;
    if lock.text().is_some_and(|value| value.contains('$')) {
        job.incomplete = Some("`lockBehavior` is an expression".into());
    }
    if let Some(checkout) = listed.iter().find(|step| step.get("checkout").is("self")) {
        job.depth = checkout
            .get("fetchDepth")
            .text()
            .and_then(|depth| depth.parse().ok())
            .unwrap_or(0);
        let keeps = checkout.get("persistCredentials");
        job.read_only = (!keeps.is("true")).then_some(keeps.or(checkout).place);
    }

    let conditions: Vec<_> = conditions(item).chain(conditions(stage)).collect();
    let trigger = file.get("trigger");
    let triggers: Vec<_> = trigger
        .get("branches")
        .get("include")
        .or(trigger)
        .texts()
        .collect();
    job.branch = default_branch(&job, &conditions, &triggers);
    let mut gates = conditions
        .into_iter()
        .chain(stage_conditions.iter().map(String::as_str));
    job.runs_on_requests = file.get("pr").is_set()
        && !file.get("pr").is("none")
        && !item.has("dependsOn")
        && gates.all(|text| holds_on_request(&job, text) == Some(true));
    job
}

fn unreadable_job(item: &Item) -> Job {
    Job::new(
        Provider::Azure,
        "template",
        item.place,
        vec![Step::new(item.place, unreadable(item))],
    )
}

fn unreadable(item: &Item) -> Action {
    let (key, value) = item
        .entries()
        .first()
        .map_or(("", None), |(key, value)| (key.as_str(), value.text()));
    Action::Unreadable(match (key, value) {
        ("task" | "template", Some(name)) => format!("the {key} `{name}`"),
        _ => format!("the `{key}` entry"),
    })
}

fn defaults(file: &Item) -> Vec<(String, String)> {
    let declared = file.get("parameters");
    let default = |parameter: &Item| {
        let value = parameter
            .get("default")
            .text()
            .map_or(UNKNOWN.into(), str::to_owned);
        Some((parameter.get("name").text()?.to_owned(), value))
    };
    let listed: Vec<_> = declared.items().iter().filter_map(default).collect();
    [declared.pairs(""), listed].concat()
}

/// The file that `item` names under `template`, with its parameters filled in.
fn template(reader: &Reader, item: &Item, nesting: usize) -> Option<Item> {
    let name = item.get("template").text()?.trim_end_matches("@self");
    let beside = reader
        .files
        .of(item.place)
        .path
        .parent()
        .unwrap_or(Path::new(""))
        .join(name);
    let mut file = reader.follow(beside.to_str()?, nesting)?;
    file.bind(&[defaults(&file), item.get("parameters").pairs("")].concat());
    Some(file)
}

/// A list in which each template is replaced by its own list under `key`.
fn expanded(reader: &Reader, list: &Item, key: &str, nesting: usize) -> Vec<Item> {
    let expand = |item: &Item| match (template(reader, item, nesting), item.entries()) {
        (Some(file), _) => expanded(reader, file.get(key), key, nesting + 1),
        (None, [(directive, inner)]) if is_followed(directive, key) => {
            let mut items = expanded(reader, inner, key, nesting);
            for item in &mut items {
                item.merge(&Item {
                    place: item.place,
                    value: Value::Map(vec![(directive.clone(), Item::default())]),
                });
            }
            items
        }
        _ => vec![item.clone()],
    };
    list.items().iter().flat_map(expand).collect()
}

/// Steps of both branches would be played together, so those under `else` are left unread.
fn is_followed(directive: &str, list: &str) -> bool {
    inserted_if(directive).is_some_and(|condition| match list {
        "stages" | "jobs" => true,
        _ => list == "steps" && condition != "else",
    })
}

/// The condition in a `${{ if ... }}` key. That of another branch is not known.
fn inserted_if(key: &str) -> Option<&str> {
    let directive = key.strip_prefix("${{")?.strip_suffix("}}")?.trim();
    directive
        .strip_prefix("if ")
        .or(directive.starts_with("else").then_some("else"))
}

/// What must hold for a stage, a job or a step to run.
fn conditions(scope: &Item) -> impl Iterator<Item = &str> {
    let inserted = scope
        .entries()
        .iter()
        .filter_map(|(key, _)| inserted_if(key));
    scope.get("condition").text().into_iter().chain(inserted)
}

fn variables(reader: &Reader, declared: &Item) -> Vec<(String, String)> {
    let pairs = |item: Item| match (item.get("name").text(), item.get("value").text()) {
        (Some(name), Some(value)) => vec![(name.to_owned(), value.to_owned())],
        _ if item.has("group") || item.has("template") => Vec::new(),
        _ => item.pairs(""),
    };
    expanded(reader, declared, "variables", 0)
        .into_iter()
        .flat_map(pairs)
        .collect()
}

fn step_condition(item: &Item) -> Option<Script> {
    let own = item.get("condition").script();
    let all: Vec<_> = conditions(item).collect();
    match own {
        _ if all.len() == usize::from(own.is_some()) => own.cloned(),
        Some(own) => Some(own.rewritten(format!("and({})", all.join(", ")))),
        None => Some(Script::at(
            format!("and(succeeded(), {})", all.join(", ")),
            item.place,
        )),
    }
}

fn step(item: &Item) -> Step {
    let inputs = item.get("inputs");
    let task = item.get("task").text().unwrap_or_default().to_lowercase();
    let inline = match task.split('@').next() {
        Some("bash" | "cmdline") => inputs.get("script"),
        Some("azurecli") if inputs.get("scriptType").is("bash") => inputs.get("inlineScript"),
        _ => item.get("script").or(item.get("bash")),
    };
    let action = if let Some(script) = inline.script() {
        Action::shell(script, "")
    } else if let Some(path) = inputs
        .get("filePath")
        .text()
        .filter(|_| task.starts_with("bash@"))
    {
        let arguments = inputs.get("arguments").text().unwrap_or_default();
        Action::shell(
            &Script::at(
                format!("bash \"{path}\" {arguments}"),
                inputs.get("filePath").place,
            ),
            "",
        )
    } else if item.get("checkout").is("self") && !item.has("path")
        || item.has("publish")
        || item.get("download").is("none")
        || HARMLESS.iter().any(|name| task.starts_with(name))
    {
        Action::Harmless
    } else {
        unreadable(item)
    };
    let disabled = item
        .get("enabled")
        .is("false")
        .then(|| Script::at("false", item.get("enabled").place));
    Step {
        id: item.get("name").text().map(str::to_owned),
        condition: disabled.or_else(|| step_condition(item)),
        variables: item.get("env").pairs(""),
        directory: item
            .get("workingDirectory")
            .or(inputs.get("workingDirectory"))
            .text()
            .map(str::to_owned),
        tolerated: item
            .get("continueOnError")
            .is("true")
            .then_some(item.get("continueOnError").place),
        ..Step::new(item.place, action)
    }
}
