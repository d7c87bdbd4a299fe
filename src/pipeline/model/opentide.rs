//! What opentide does to the checkout, as far as a pipeline can tell.

use std::collections::{BTreeMap, BTreeSet};

use super::call::{Answer, Call, Reply, exit, print, succeed_if};
use super::disk;
use super::outcome::Event;
use super::world::{CHECKOUT, World};
use super::{Deploy, Outage, sample};
use crate::pipeline::{EXTERNAL_FLAG, UNKNOWN, selects_production};

const WITH_VALUE: [&str; 8] = [
    "--repo",
    "--proxy",
    "--strategy",
    "--plan",
    "--platform",
    "--file",
    "--uuid",
    "--check",
];

const SWITCHES: [&str; 8] = [
    "--json",
    "--no-color",
    "--all",
    "--keep-deprecated",
    "--prune",
    "--skip-promotion",
    "--skip-unconfigured",
    EXTERNAL_FLAG,
];

/// The variables by which opentide knows that it runs in CI.
const CI_MARKERS: [&str; 3] = ["CI", "GITHUB_ACTIONS", "TF_BUILD"];

pub fn run(world: &mut World, call: &Call) -> Answer {
    let (mut options, mut words) = (Vec::new(), Vec::new());
    let mut arguments = call.arguments.iter().map(String::as_str);
    while let Some(word) = arguments.next() {
        match word.split_once('=') {
            _ if !word.starts_with('-') => words.push(word),
            Some(option) => options.push(option),
            None if WITH_VALUE.contains(&word) => {
                options.push((word, arguments.next().unwrap_or_default()))
            }
            None => options.push((word, "")),
        }
    }
    let values = |name| {
        options
            .iter()
            .filter(move |(given, _)| *given == name)
            .map(|(_, value)| *value)
    };
    let has = |name| values(name).next().is_some();
    let variable = |name| call.variables.get(name).map(String::as_str);
    if words
        .iter()
        .chain(options.iter().map(|(name, _)| name))
        .any(|word| word.contains(UNKNOWN))
    {
        world.doubt("an argument of `opentide` that only the real job knows");
    }
    match words[..] {
        _ if has("--help") => exit(0),
        ["deploy", "replay-state", commit] => replay(world, commit),
        ["deploy", "replay-state", ..] => exit(2),
        ["deploy", "migrate-state" | "metadata", ..] => exit(0),
        ["deploy", ..] => {
            let selectors: Vec<_> = values("--strategy").chain(values("--plan")).collect();
            let selectors = if selectors.is_empty() {
                Vec::from_iter(variable("DEPLOYMENT_PLAN"))
            } else {
                selectors
            };
            world.decide_on(&selectors.concat());
            let production = selectors.iter().any(|name| selects_production(name));
            let dry = has("--dry-run") || world.situation.production && !production;
            let workspace = call.path(
                values("--repo")
                    .next()
                    .or(variable("OPENTIDE_TIDE_WORKSPACE"))
                    .or(variable("OPENTIDE_REPO_ROOT"))
                    .unwrap_or("."),
            );
            let workspace = disk::below(&workspace, CHECKOUT)
                .filter(|path| !path.is_empty() && !path.contains(UNKNOWN));
            world.record(Event::Deploy {
                dry,
                production,
                external: has(EXTERNAL_FLAG),
                sees_ci: CI_MARKERS
                    .iter()
                    .any(|name| variable(name).is_some_and(|value| !value.is_empty())),
                workspace: workspace.map_or_else(String::new, |path| format!("{path}/")),
                state: world.disk.tree(&world.state_folder()),
            });
            if dry {
                exit(0)
            } else {
                let is_known = |name| WITH_VALUE.contains(name) || SWITCHES.contains(name);
                for (name, _) in options.iter().filter(|(name, _)| !is_known(name)) {
                    world.record(Event::UnknownOption((*name).to_owned()));
                }
                deploy(world, !has("--skip-promotion"))
            }
        }
        ["validate", "query", ..] => exit(0),
        ["validate", ref paths @ ..] => validate(
            world,
            call,
            has("--strict") && !has("--check"),
            values("--file").chain(paths.iter().copied()),
        ),
        _ => print(UNKNOWN),
    }
}

fn deploy(world: &mut World, promote: bool) -> Answer {
    let state = world.state_folder();
    if std::mem::replace(&mut world.deployed, true) {
        world.disk.write(
            &format!("{state}/{}", sample::LATER),
            sample::OTHER_BINDING.into(),
        );
        return exit(0);
    }
    let (situation, layout) = (world.situation, world.layout);
    for rule in situation.promotes.iter().filter(|_| promote) {
        world.disk.write(
            &format!("{CHECKOUT}/{}", layout.rule(rule)),
            sample::PROMOTED.into(),
        );
    }
    if let Some(change) = situation.meanwhile {
        world.git.move_tip(change, layout);
    }
    let retired = format!("{state}/{}", sample::RETIRED);
    if situation.deploy == Deploy::Deletes {
        world.disk.remove(&retired);
        return exit(0);
    }
    if situation.deploy == Deploy::Extends {
        let shard = world.disk.files.get(&retired).cloned().unwrap_or_default();
        world.disk.write(&retired, shard + sample::OTHER_BINDING);
        return exit(0);
    }
    world.disk.write(
        &format!("{state}/{}", sample::CREATED),
        sample::OUR_BINDING.into(),
    );
    Some(Reply {
        status: (situation.deploy == Deploy::CreatesThenFails).into(),
        output: UNKNOWN.into(),
        errors: format!("WARNING {} id={}\n", sample::RECORDED, sample::ID),
        cancelled: situation.deploy == Deploy::CreatesThenIsCancelled,
    })
}

fn validate<'a>(
    world: &mut World,
    call: &Call,
    strict: bool,
    files: impl Iterator<Item = &'a str>,
) -> Answer {
    let workspace = format!("{CHECKOUT}/{}", world.layout.workspace);
    let locate = |file: &str| {
        let candidates = [
            call.path(file),
            disk::resolve(&workspace, file),
            disk::resolve(CHECKOUT, file),
        ];
        candidates
            .into_iter()
            .find(|path| world.disk.files.contains_key(path))
    };
    let files: Vec<_> = files.map(|file| (file, locate(file))).collect();
    let broken = |text: &String| world.situation.invalid && text == sample::PROMOTED;
    let passes = if files.is_empty() {
        !world.disk.files.values().any(broken)
    } else {
        files.iter().all(|(_, path)| {
            path.as_ref()
                .is_some_and(|path| !broken(&world.disk.files[path]))
        })
    };
    let name = |(given, path): &(&str, Option<String>)| {
        path.as_deref().map_or(*given, disk::file_name).to_owned()
    };
    let files: Vec<_> = files.iter().map(name).collect();
    world.decide_on(&files.concat());
    world.record(Event::Validate { strict, files });
    succeed_if(passes)
}

/// Like opentide, it reports a conflict and still exits 0.
fn replay(world: &mut World, revision: &str) -> Answer {
    world.decide_on(revision);
    world.record(Event::Replay {
        mid_rebase: world.git.is_stopped(),
    });
    let working = world.situation.outage != Some(Outage::Replay);
    let Some((base, ours)) = world.git.change_of(revision).filter(|_| working) else {
        return exit(1);
    };
    let [base, ours] = [base, ours].map(|tree| disk::subtree(tree, &world.layout.state()));
    let mut errors = String::new();
    for name in base.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
        let path = format!("{}/{name}", world.state_folder());
        let [base, ours, mut tip] =
            [base.get(name), ours.get(name), world.disk.files.get(&path)].map(bindings);
        let tenants: BTreeSet<_> = base.keys().chain(ours.keys()).collect();
        for tenant in tenants
            .into_iter()
            .filter(|tenant| base.get(*tenant) != ours.get(*tenant))
        {
            let theirs = tip.remove(tenant);
            if theirs.as_ref() != base.get(tenant) && theirs.as_ref() != ours.get(tenant) {
                errors += "deployment_state_conflict\n";
            }
            tip.extend(ours.get(tenant).map(|id| (tenant.clone(), id.clone())));
        }
        world.disk.remove(&path);
        if !tip.is_empty() {
            world.disk.write(
                &path,
                tip.iter()
                    .map(|(tenant, id)| format!("{tenant}:{id}\n"))
                    .collect(),
            );
        }
    }
    Some(Reply {
        errors,
        ..Reply::default()
    })
}

fn bindings(shard: Option<&String>) -> BTreeMap<String, String> {
    let pairs = shard
        .into_iter()
        .flat_map(|text| text.lines())
        .filter_map(|line| line.split_once(':'));
    pairs
        .map(|(tenant, id)| (tenant.to_owned(), id.to_owned()))
        .collect()
}
