//! OpenTide RFC 0010: where a CLI keeps the ids that vendors give to detection rules.

mod clauses;
pub mod faults;
pub mod harness;
mod judge;
mod legs;
mod model;
pub mod pipeline;
pub mod reference;
mod target;
pub mod vendors;

use anyhow::Result;
use proptest::strategy::BoxedStrategy;

pub use target::Cli;

use crate::runner::{Build, Clause, Episode, Fault, Leg, Lifecycle, Suite, Target, Variant};

pub struct OpenTide;

impl Suite for OpenTide {
    fn name(&self) -> &'static str {
        "opentide"
    }

    fn contract(&self) -> &'static str {
        "OpenTide RFC 0010"
    }

    fn clauses(&self) -> Vec<Clause> {
        clauses::all()
    }

    fn legs(&self) -> Vec<Leg> {
        let leg = |scenario: &legs::Scenario| Leg {
            id: scenario.id.clone(),
            requirement: scenario.requirement.clone(),
            clauses: scenario.clauses.clone(),
        };
        legs::BUILT_IN
            .iter()
            .map(leg)
            .chain(pipeline::legs())
            .collect()
    }

    fn faults(&self) -> Vec<Fault> {
        faults::faults()
    }

    fn variants(&self) -> Vec<Variant> {
        faults::variants()
    }

    /// The life of one rule on one tenant.
    fn lifecycle(&self) -> Lifecycle {
        Lifecycle {
            states: &["legacy", "unbound", "active", "disabled"],
            edges: &[
                ("legacy", "migrate", "active"),
                ("unbound", "create", "active"),
                ("active", "update", "active"),
                ("active", "disable", "disabled"),
                ("active", "delete", "unbound"),
                ("disabled", "update", "active"),
                ("disabled", "disable", "disabled"),
                ("disabled", "delete", "unbound"),
            ],
        }
    }

    fn reference(&self, build: Build) -> Result<Box<dyn Target>> {
        Ok(Box::new(Cli::reference(
            build.fault.or(build.variant),
            None,
        )?))
    }

    fn scenario_schema(&self) -> &'static str {
        legs::SCHEMA
    }

    fn scenario_template(&self) -> &'static str {
        include_str!("legs/template.yaml")
    }

    fn episode(&self) -> BoxedStrategy<Episode> {
        model::episode()
    }
}
