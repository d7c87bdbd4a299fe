//! The order of a walk's steps. Drawn one by one, they seldom set up a rule and then run the command
//! that it matters to, and one ignore file silences the rest of the walk. So most come in episodes.

use proptest::collection;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::steps::{self, Mode, Step};
use crate::runner::Episode;

type Episodes = BoxedStrategy<Episode>;

pub fn episode() -> Episodes {
    let about = |rule| {
        prop_oneof![
            24 => unbound(rule),
            22 => bound(rule),
            24 => legacy(rule),
            15 => odd_shard(rule),
            15 => ignored(rule),
            6 => orphan(rule),
            14 => Just(vec![steps::replay()]),
            36 => Just(vec![steps::any()]),
        ]
    };
    steps::name().prop_flat_map(about).boxed()
}

/// Deploys of a rule that has no remote rule yet. Most CI runs refuse, so several can follow.
fn unbound(rule: &'static str) -> Episodes {
    let deploys = prop_oneof![
        5 => collection::vec(Just(steps::deploy(Mode::Ci)), 2..=3),
        4 => collection::vec(Just(steps::deploy(Mode::CreateFails)), 1..=2),
        2 => Just(vec![steps::deploy(Mode::Killed)]),
    ];
    after(vec![steps::unbind(rule), steps::live_rule(rule)], deploys)
}

fn bound(rule: &'static str) -> Episodes {
    let deploys = prop_oneof![
        Just(vec![steps::deploy(Mode::Any)]),
        Just(vec![steps::deploy(Mode::ChangeFails)]),
        Just(vec![
            steps::deploy(Mode::ChangeFails),
            steps::deploy(Mode::Any)
        ]),
    ];
    after(vec![steps::rule(rule), steps::bind(rule)], deploys)
}

fn orphan(rule: &'static str) -> Episodes {
    let commands = vec![steps::validate(), steps::deploy(Mode::Any)];
    after(vec![steps::bind(rule), steps::forget(rule)], Just(commands))
}

fn legacy(rule: &'static str) -> Episodes {
    let commands = prop_oneof![
        1 => Just(vec![steps::migrate()]),
        2 => Just(vec![steps::deploy(Mode::Any), steps::migrate()]),
        1 => Just(vec![steps::validate(), steps::migrate()]),
        2 => Just(vec![steps::migrate(), steps::deploy(Mode::Any)]),
    ];
    after(vec![steps::legacy_rule(rule)], commands)
}

fn odd_shard(rule: &'static str) -> Episodes {
    let inner = prop_oneof![
        2 => Just(vec![steps::live_rule(rule), steps::deploy(Mode::Any)]),
        2 => Just(vec![steps::live_rule(rule), steps::validate(), steps::deploy(Mode::Any)]),
        1 => legacy(rule),
    ];
    during(steps::shard_file(rule), inner)
}

fn ignored(rule: &'static str) -> Episodes {
    let inner = prop_oneof![3 => unbound(rule), 1 => bound(rule), 2 => legacy(rule)];
    during(steps::ignore_file(rule), inner)
}

fn after(first: Episode, rest: impl Strategy<Value = Episode> + 'static) -> Episodes {
    rest.prop_map(move |rest| [&first[..], &rest].concat())
        .boxed()
}

/// Writes a file, plays an episode, and removes the file.
fn during(write: Step, inner: impl Strategy<Value = Episode> + 'static) -> Episodes {
    let wrap = |(write, inner): (Value, Episode)| {
        let path = write["write"]["path"].as_str();
        let remove = path.map(|path| Just(json!({"remove": path})).boxed());
        let write = Just(write).boxed();
        [write].into_iter().chain(inner).chain(remove).collect()
    };
    (write, inner).prop_map(wrap).boxed()
}
