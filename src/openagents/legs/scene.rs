//! Something to aim every route at, and a way to tell that it was left alone.

use serde_json::json;

use crate::openagents::client::{Caller, Environment, Grant, Op, Run, items, op};
use crate::runner::Step;

pub struct Scene<'a> {
    owner: Caller<'a>,
    pub environment: Environment,
    pub parked: Run,
    check: String,
    checking: Run,
    pub grant: Grant<'a>,
    /// An environment that nobody is entitled to create.
    unmade: Environment,
}

impl<'a> Scene<'a> {
    pub fn set(owner: &Caller<'a>) -> Step<Self> {
        let check = owner.visit.fresh_name();
        let checking = owner.deploy(&owner.environment(json!({ "required_checks": [check] }))?)?;
        let environment = owner.parking()?;
        Ok(Self {
            parked: owner.park(&environment)?,
            grant: owner.grant_for(&environment)?,
            unmade: Environment::new(owner.visit.fresh_name(), json!({})),
            owner: owner.clone(),
            environment,
            check,
            checking,
        })
    }

    /// The reads that name the parked run.
    pub fn run_reads(&self) -> Vec<Op> {
        let id = &self.parked.id;
        vec![op::run(id), op::approvals(id), op::events(id, 0, 100)]
    }

    pub fn reads(&self) -> Vec<Op> {
        [
            vec![
                op::environments(),
                op::protection(&self.environment.name),
                op::runs("limit=5"),
            ],
            self.run_reads(),
        ]
        .concat()
    }

    pub fn decisions(&self) -> Vec<Op> {
        ["approved", "rejected"]
            .map(|decision| op::decide(&self.parked.id, decision))
            .into()
    }

    /// The writes that no grant may make.
    pub fn administration(&self) -> Vec<Op> {
        vec![
            self.environment
                .with_policy(json!({ "required_approvals": 0 }))
                .put(),
            self.unmade.put(),
            op::issue(&self.owner.terms()),
            op::revoke(&self.grant.id),
        ]
    }

    /// Every write, each valid but for who sends it.
    pub fn writes(&self, sender: &Caller<'_>) -> Step<Vec<Op>> {
        let rest = vec![
            op::request(&sender.intent(&self.environment)?),
            op::publish(&sender.check(&self.check, &self.checking["request"], "succeeded")),
            op::cancel(&self.parked.id),
        ];
        Ok([self.administration(), self.decisions(), rest].concat())
    }

    pub fn routes(&self, sender: &Caller<'_>) -> Step<Vec<Op>> {
        Ok([self.reads(), self.writes(sender)?].concat())
    }

    /// A refusal that still takes effect is no refusal.
    pub fn is_intact(&self) -> Step {
        const AFTER: &str = "refused calls";
        let (owner, probe) = (&self.owner, self.owner.visit.probe);
        owner.finds_unchanged(&self.parked, AFTER)?;
        owner.finds_unchanged(&self.checking, AFTER)?;
        owner.finds_no_run_but(&self.parked, AFTER)?;
        probe.equal(
            "the number of decisions after refused calls",
            owner.decisions(&self.parked)?.len(),
            0,
        )?;
        let protection = owner.ok(&op::protection(&self.environment.name))?;
        probe.check(
            protection["required_approvals"] == 1,
            "the policy to be unchanged by refused calls",
            protection,
        )?;
        let unmade = owner.send(&op::protection(&self.unmade.name))?;
        probe.check(
            !unmade.succeeded(),
            "a refused PUT to create nothing",
            unmade,
        )?;
        let alive = self.grant.workflow.send(&op::run(&self.parked.id))?;
        probe.check(
            alive.status != 401,
            "the grant to outlive a refused revocation",
            alive,
        )
    }
}

pub fn lists_environment(reader: &Caller<'_>, name: &str) -> Step<bool> {
    Ok(items(&reader.ok(&op::environments())?["environments"])
        .iter()
        .any(|listed| listed["name"] == name))
}
