//! The OpenAgents deployment control plane: its reference host and its conformance suite.

mod clauses;
mod client;
mod faults;
mod fixtures;
mod host;
mod legs;
mod model;
mod reference;
mod rig;
mod service;
mod target;

use proptest::strategy::{BoxedStrategy, Just, Strategy};

pub use service::Service;
pub use target::ControlPlane;

use crate::runner::{Build, Clause, Episode, Fault, Leg, Lifecycle, Suite, Target, Variant};

pub struct OpenAgents;

impl Suite for OpenAgents {
    fn name(&self) -> &'static str {
        "openagents"
    }

    fn contract(&self) -> &'static str {
        "OpenAgents deployment control plane"
    }

    fn clauses(&self) -> Vec<Clause> {
        clauses::CLAUSES.to_vec()
    }

    fn legs(&self) -> Vec<Leg> {
        legs::all().map(legs::Case::describe).collect()
    }

    fn faults(&self) -> Vec<Fault> {
        faults::catalogue()
    }

    fn variants(&self) -> Vec<Variant> {
        faults::variants()
    }

    fn lifecycle(&self) -> Lifecycle {
        Lifecycle {
            states: client::STATES,
            edges: client::EDGES,
        }
    }

    fn reference(&self, build: Build) -> anyhow::Result<Box<dyn Target>> {
        Ok(Box::new(ControlPlane::reference(build)?))
    }

    fn scenario_schema(&self) -> &'static str {
        include_str!("../../schemas/openagents/scenario.schema.json")
    }

    fn scenario_template(&self) -> &'static str {
        include_str!("model/template.yaml")
    }

    fn episode(&self) -> BoxedStrategy<Episode> {
        Just(vec![model::step()]).boxed()
    }
}
