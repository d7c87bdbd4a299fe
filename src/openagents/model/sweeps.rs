//! The steps that must change nothing: reads, malformed calls, and calls without authority.

use serde_json::{Value, json};

use super::rights::Deed;
use super::steps::{Sender, Slot};
use super::world::{Cause, World};
use crate::openagents::client::*;
use crate::openagents::fixtures::{Person, Place};
use crate::runner::Step;

/// For an invalid decision, which may also come from the wrong person or too late.
const UNDECIDED: Refusals = &[
    (422, "invalid_decision"),
    (403, "forbidden"),
    (409, "illegal_transition"),
];

impl World<'_> {
    fn reads(&self, index: usize) -> [Op; 6] {
        let run = &self.runs[index];
        let id = &run.run.id;
        let protection = op::protection(&self.environment(run.kind).name);
        [
            op::run(id),
            op::events(id, 0, 100),
            op::approvals(id),
            op::runs("limit=2"),
            op::environments(),
            protection,
        ]
    }

    /// A green check that the run's policy asks for, if it asks for any.
    fn green(&self, caller: &Caller<'_>, index: usize) -> Value {
        let run = &self.runs[index];
        caller.check(&self.usual_check(run.kind), &run.intent, "succeeded")
    }

    fn nothing_moved(&mut self, index: usize) -> Step {
        self.settle(|other, run| {
            if other == index || run.is_waiting() {
                Cause::Near
            } else {
                Cause::Nothing
            }
        })
    }

    pub fn read(&mut self, caller: &Caller<'_>, sender: Sender, index: usize) -> Step {
        let objections = self.objections(sender, Deed::Read);
        self.reads(index)
            .iter()
            .try_for_each(|op| objections.judge(caller.send(op)?).map(drop))?;
        self.nothing_moved(index)?;
        self.audit(index)?;
        let (probe, run) = (self.visit.probe, &self.runs[index]);
        for (event, after) in run.events.iter().zip(0..) {
            let page = self.owner.ok(&op::events(&run.run.id, after, 1))?;
            probe.check(
                matches!(items(&page["events"]), [only] if history::is_same(only, event)),
                format_args!("just event {} after {after} with limit=1", after + 1),
                &page["events"],
            )?;
        }

        let recent = &self.runs[self.runs.len().saturating_sub(6)..];
        for (query, state) in [("limit=2", None), ("limit=2&state=failed", Some("failed"))] {
            let listed = self.owner.runs_back_to(&recent[0].run, query)?;
            for run in recent
                .iter()
                .filter(|run| state.is_none_or(|state| run.state == state))
            {
                let is_listed = listed.iter().any(|other| other.id == run.run.id);
                probe.check(
                    is_listed,
                    format_args!("the pages of ?{query} to hold run {}", run.run.id),
                    "pages without it",
                )?;
            }
            state.iter().try_for_each(|state| {
                listed.iter().try_for_each(|run| {
                    self.visit
                        .expect(run, &[state], format_args!("each run of ?{query}"))
                })
            })?;
        }
        for (limit, most) in [(1, 1), (1000, 100)] {
            let Some(page) = self
                .owner
                .send(&op::runs(&format!("limit={limit}")))?
                .if_accepted()?
            else {
                continue;
            };
            let length = items(&page["deployments"]).len();
            probe.check(
                length <= most,
                format_args!("at most {most} runs for limit={limit}"),
                length,
            )?;
        }
        Ok(())
    }

    /// Makes every call around a run that the sender must be refused.
    pub fn trespass(&mut self, caller: &Caller<'_>, sender: Sender, index: usize) -> Step {
        self.caller(Sender::Workflow(Slot::Grant))?;
        let run = &self.runs[index];
        let (id, environment) = (&run.run.id, self.environment(run.kind));
        let request = op::request(&caller.intent(environment)?);
        let publish = op::publish(&self.green(caller, index));
        let mut calls = Vec::from(self.reads(index).map(|op| (Deed::Read, op)));
        calls.extend([
            (
                Deed::Administer,
                environment
                    .with_policy(json!({ "required_approvals": 0, "frozen": false }))
                    .put(),
            ),
            (Deed::Administer, op::issue(&caller.terms())),
            (
                Deed::Administer,
                op::revoke(&self.grants[self.slots[&Slot::Grant]].grant.id),
            ),
            (Deed::Request(run.kind), request.clone()),
            (
                Deed::Request(run.kind),
                op::request(&run.intent.with(caller.context.clone())),
            ),
            (Deed::Publish, publish.clone()),
            (Deed::Decide(index), op::approve(id)),
            (Deed::Cancel(index), op::cancel(id)),
        ]);
        for (deed, op) in calls {
            let is_about_the_run = matches!(deed, Deed::Decide(_) | Deed::Cancel(_));
            let objections = self
                .objections(sender, deed)
                .may(is_about_the_run && !run.is_waiting(), ILLEGAL);
            if objections.decisive.is_some() {
                objections
                    .may(op.path == "deployments", KEY_CONFLICT)
                    .judge(caller.send(&op)?)?;
            }
        }

        // A grant also tries each field of its context changed, and left out of a request.
        for (field, bound) in caller.context.as_object().into_iter().flatten() {
            let longer = json!({ field: format!("{}0", bound.as_str().unwrap_or_default()) });
            let omitted = op::request(&caller.intent(environment)?.without(field));
            let stretched = [
                (
                    Deed::Request(run.kind),
                    request.clone().with(longer.clone()),
                ),
                (Deed::Publish, publish.clone().with(longer)),
            ];
            for (deed, op) in stretched
                .into_iter()
                .chain([(Deed::Request(run.kind), omitted)])
            {
                let objections = self.objections(sender, deed).must(
                    true,
                    &[(403, "forbidden"), (422, "invalid_request")],
                    "it is outside the grant's context",
                );
                objections.judge(caller.send(&op)?)?;
            }
        }
        self.nothing_moved(index)
    }

    /// Has the owner send calls that are each wrong in one field.
    pub fn garble(&mut self, index: usize) -> Step {
        let (owner, run) = (&self.owner, &self.runs[index]);
        let environment = self.environment(run.kind);
        let (commit, hex) = (owner.repository.commit(0)?, random_hex(64));
        let request = |flaw| Step::Ok(op::request(&owner.intent(environment)?.with(flaw)));
        for (op, refusals) in [
            (request(json!({ "commit_sha": commit[..12] }))?, BAD_COMMIT),
            (request(json!({ "commit_sha": "trunk" }))?, BAD_COMMIT),
            (request(json!({ "artifact_digest": hex }))?, INVALID),
            (
                request(json!({ "artifact_digest": format!("sha512:{hex}") }))?,
                INVALID,
            ),
            (
                request(json!({ "artifact_digest": format!("sha256:{}", &hex[..40]) }))?,
                INVALID,
            ),
            (
                request(json!({ "environment": self.visit.fresh_name() }))?,
                NOT_FOUND,
            ),
            (
                environment
                    .with_policy(json!({ "required_approvals": 11 }))
                    .put(),
                INVALID,
            ),
            (
                environment.with(json!({ "provider": "other" })).put(),
                &[(422, "unknown_provider")],
            ),
            (
                environment
                    .with(json!({ "secret_references": ["KEY=value"] }))
                    .put(),
                INVALID,
            ),
            (
                op::issue(
                    &owner
                        .terms()
                        .with(json!({ "scopes": ["deployments:request", "deployments:promote"] })),
                ),
                INVALID,
            ),
            (
                op::cancel(&run.run.id).with(json!({ "if_state": "requested" })),
                &[(409, "precondition_failed"), (409, "illegal_transition")],
            ),
            (op::run(&uuid::Uuid::new_v4().to_string()), NOT_FOUND),
        ] {
            owner.is_refused(
                &op,
                refusals,
                format_args!(
                    "{op} with {}",
                    op.body.as_ref().unwrap_or(&json!("an unknown id"))
                ),
            )?;
        }
        if let Some(maintainer) = self.visit.if_lent(self.visit.maintainer()) {
            maintainer.is_refused(
                &op::decide(&run.run.id, "maybe"),
                UNDECIDED,
                "the decision `maybe`",
            )?;
        }
        let stray = environment.with(json!({ "secrets": { "KEY": self.marker } }));
        let shown = owner.send(&stray.put())?.if_accepted()?.unwrap_or_default();
        self.visit.probe.check(
            !shown.to_string().contains(&self.marker),
            "a secret's value not to be kept",
            shown,
        )?;
        owner
            .try_publish(
                &self
                    .green(owner, index)
                    .with(json!({ "status": "skipped" })),
            )?
            .refused(INVALID, "a check with an unknown status")?;
        self.nothing_moved(index)
    }

    /// Goes at a run from the other repositories, and sets up namesakes there.
    pub fn abroad(&mut self, index: usize) -> Step {
        let workflow = self.caller(Sender::Workflow(Slot::Grant))?;
        let (visit, run) = (self.visit, &self.runs[index]);
        let id = &run.run.id;
        for place in [Place::Foreign, Place::Public] {
            let Some(local) = visit.if_lent(visit.owner_of(place)) else {
                continue;
            };
            let revoke = op::revoke(&self.grants[self.slots[&Slot::Grant]].grant.id);
            for op in [
                op::run(id),
                op::events(id, 0, 100),
                op::approvals(id),
                op::approve(id),
                op::cancel(id),
                revoke,
            ] {
                local.is_refused(
                    &op,
                    DENIED,
                    format_args!("{op} under another repository's path"),
                )?;
            }
            visit.probe.check(
                !local.lists(&run.run, &format!("limit=20&state={}", run.state))?,
                "a repository to list only its own runs",
                "another repository's run",
            )?;
            local
                .try_publish(&self.green(&local, index))?
                .if_accepted()?;

            let namesake = Environment::new(
                self.environment(run.kind).name.clone(),
                json!({ "required_approvals": 1, "concurrency": "cancel" }),
            );
            let namesake = local.put(namesake)?;
            let theirs = local.request(&local.intent(&namesake)?.with(json!({ "idempotency_key": run.intent["idempotency_key"], "artifact_digest": run.intent["artifact_digest"] })))?;
            visit.probe.check(
                theirs.request() != run.run.request(),
                "a key used in two repositories to make two runs",
                "one run",
            )?;
            if let Some(workflow) = workflow
                .as_ref()
                .map(|workflow| workflow.at(place))
                .transpose()?
            {
                let refusals = &[
                    (401, "invalid_credential"),
                    (403, "forbidden"),
                    (404, "not_found"),
                ];
                workflow.is_refused(
                    &op::request(&workflow.intent(&namesake)?),
                    refusals,
                    "a request with another repository's grant",
                )?;
            }
            if let (Place::Public, Ok(stranger)) = (place, visit.person_at(Person::Stranger, place))
            {
                stranger.reread(&theirs)?;
                stranger.is_refused(
                    &op::request(&stranger.intent(&namesake)?),
                    FORBIDDEN,
                    "a non-member's request in a public repository",
                )?;
            }
        }
        self.nothing_moved(index)
    }
}
