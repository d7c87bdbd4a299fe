//! The suite for OpenWOP v2 agent deployments (RFC 0254).

mod clauses;
pub mod faults;
mod legs;
mod model;
pub mod reference;
pub mod target;
mod walk;

use proptest::strategy::{BoxedStrategy, Just, Strategy};
use serde_json::json;

use crate::runner::{Build, Clause, Episode, Fault, Leg, Lifecycle, Suite, Target, Variant};

pub struct OpenWop;

impl Suite for OpenWop {
    fn name(&self) -> &'static str {
        "openwop"
    }

    fn contract(&self) -> &'static str {
        "OpenWOP v2 agent deployments"
    }

    fn clauses(&self) -> Vec<Clause> {
        clauses::ALL.to_vec()
    }

    fn legs(&self) -> Vec<Leg> {
        let describe = |leg: &&legs::Leg| Leg {
            id: leg.id.to_owned(),
            requirement: leg.requirement.to_owned(),
            clauses: leg
                .clauses
                .iter()
                .map(|&clause| clause.to_owned())
                .collect(),
        };
        legs::catalogue::ALL.iter().map(describe).collect()
    }

    fn faults(&self) -> Vec<Fault> {
        faults::faults()
    }

    fn variants(&self) -> Vec<Variant> {
        faults::variants()
    }

    fn lifecycle(&self) -> Lifecycle {
        Lifecycle {
            states: &[
                "draft",
                "test",
                "staged",
                "active",
                "paused",
                "deprecated",
                "rolled-back",
            ],
            edges: &[
                ("draft", "promote", "test"),
                ("test", "promote", "staged"),
                ("staged", "promote", "active"),
                ("active", "adjust-canary", "active"),
                ("active", "pause", "paused"),
                ("paused", "promote", "active"),
                ("active", "deprecate", "deprecated"),
                ("active", "rollback", "rolled-back"),
            ],
        }
    }

    fn reference(&self, build: Build) -> anyhow::Result<Box<dyn Target>> {
        Ok(Box::new(target::Reference::new(build)?))
    }

    fn scenario_schema(&self) -> &'static str {
        include_str!("../../schemas/openwop/scenario.schema.json")
    }

    fn scenario_template(&self) -> &'static str {
        include_str!("walk/template.yaml")
    }

    fn episode(&self) -> BoxedStrategy<Episode> {
        let step = walk::steps::strategy().prop_map(|step| json!(step));
        Just(vec![step.boxed()]).boxed()
    }
}
