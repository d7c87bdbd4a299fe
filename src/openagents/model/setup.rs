//! The steps that shape what runs meet: policy, grants and time.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::rights::Deed;
use super::steps::{Kind, Sender, Slot, Terms};
use super::world::{Cause, Issued, World};
use crate::openagents::client::*;
use crate::openagents::fixtures::Person;
use crate::runner::Step;

const HOUR: i64 = 3600;

impl<'a> World<'a> {
    /// Creates the environment on first use.
    pub fn ensure_environment(&mut self, kind: Kind) -> Step {
        if !self.environments.contains_key(&kind) {
            let (name, policy) = match kind {
                Kind::Preview => (
                    "preview",
                    json!({ "required_checks": [self.check_name("lint")], "required_approvals": 1, "concurrency": "queue" }),
                ),
                Kind::Production => ("production", json!({ "required_approvals": 2 })),
            };
            let environment =
                Environment::new(self.visit.fresh_name(), policy).with(json!({ "kind": name }));
            self.environments
                .insert(kind, (self.owner.put(environment)?, None));
        }
        Ok(())
    }

    /// `None` if the target file lends no such token. A grant is issued on first use.
    pub fn caller(&mut self, sender: Sender) -> Step<Option<Caller<'a>>> {
        Ok(match sender {
            Sender::Anonymous => Some(self.owner.holding(None)),
            Sender::Forger => {
                let forged = self
                    .owner
                    .token
                    .as_ref()
                    .map(|token| format!("{}00", altered(token, 3)));
                Some(self.owner.holding(forged.as_deref()))
            }
            Sender::Person(person) => self.visit.if_lent(self.visit.person(person)),
            Sender::Workflow(slot) => {
                if !self.slots.contains_key(&slot) {
                    self.issue(
                        Kind::default(),
                        &Terms {
                            grant: slot,
                            ..Terms::default()
                        },
                    )?;
                }
                Some(self.grants[self.slots[&slot]].grant.workflow.clone())
            }
        })
    }

    pub fn edit_policy(
        &mut self,
        caller: &Caller<'_>,
        sender: Sender,
        kind: Kind,
        set: &Map<String, Value>,
    ) -> Step {
        let (environment, mut window) = self.environments[&kind].clone();
        let mut changes = Value::from(set.clone()).without("window");
        if let Some(names) = set.get("required_checks") {
            changes["required_checks"] = items(names)
                .iter()
                .filter_map(Value::as_str)
                .map(|name| self.check_name(name))
                .collect();
        }
        if let Some(name) = set.get("window").and_then(Value::as_str) {
            // Every window states its hours, since a host that merges would keep the old ones.
            let (hours, days): (_, &[i64]) = match name {
                "closed" => ((240, -240), &[]),
                "nearly_always" => ((300, 240), &[]),
                "today" => ((-240, 240), &[0]),
                "other_days" => ((-240, 240), &[1, 2, 3, 4, 5, 6]),
                _ => ((-240, 240), &[]),
            };
            let now = Timestamp::from_second(self.now()).unwrap_or_default();
            changes = changes.with(
                window
                    .insert(Window::around(now, Some(hours), days))
                    .policy(),
            );
        }
        let edited = environment.with_policy(changes);
        let supersedes_production =
            kind == Kind::Production && edited.body["protection"]["concurrency"] == "supersede";
        let objections = self
            .objections(sender, Deed::Administer)
            .may(supersedes_production, INVALID);
        if let Some(stored) = objections.judge(caller.send(&edited.put())?)? {
            for (key, sent) in set
                .iter()
                .filter(|(key, value)| *key != "window" && !value.is_array())
            {
                let kept = &stored["protection"][key];
                self.visit.probe.check(
                    kept == sent,
                    format_args!("`{key}` to read back as {sent}"),
                    kept,
                )?;
            }
            self.environments.insert(kind, (edited, window));
        }
        self.settle(|_, _| Cause::Nothing)
    }

    /// Acts with these rules in force, then puts back what they replaced.
    pub fn under(
        &mut self,
        kind: Kind,
        rules: &Map<String, Value>,
        act: impl FnOnce(&mut Self) -> Step,
    ) -> Step {
        if rules.is_empty() {
            return act(self);
        }
        // A host need not take null, so a limit that was unset comes back as one that is out of reach.
        let unset = json!({
            "required_approvals": 0, "required_checks": [], "separation_of_duties": true, "approver_roles": ["owner", "maintainer"],
            "allowed_branches": [], "allowed_tags": [], "allowed_workflows": [], "frozen": false, "window": "open",
            "concurrency": "queue", "maximum_artifact_age_seconds": 1000 * HOUR, "check_validity_seconds": 1000 * HOUR,
        });
        let before = unset.with(self.policy(kind).clone());
        let replaced = rules
            .keys()
            .map(|key| (key.clone(), before[key].clone()))
            .collect();
        let owner = self.owner.clone();
        self.edit_policy(&owner, Sender::default(), kind, rules)?;
        act(self)?;
        self.edit_policy(&owner, Sender::default(), kind, &replaced)
    }

    /// Has the owner put a new grant in a slot. One that lasts only seconds is waited out at once.
    pub fn issue(&mut self, kind: Kind, terms: &Terms) -> Step {
        self.ensure_environment(kind)?;
        let lifetime = terms.lifetime_seconds.map_or(HOUR, i64::from);
        let fields = [
            (
                "environment",
                json!(terms.bound.then(|| &self.environment(kind).name)),
            ),
            (
                "scopes",
                json!(terms.only_scope.as_ref().map(|scope| [scope])),
            ),
            ("source_ref", json!(terms.source_ref)),
            ("source_workflow", json!(terms.source_workflow)),
            (
                "workflow_run_id",
                json!((4711 + self.grants.len()).to_string()),
            ),
            ("lifetime_seconds", json!(lifetime)),
        ];
        let asked = self.owner.terms().with(
            fields
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .collect(),
        );
        let answer = self.owner.send(&op::issue(&asked))?;
        if lifetime > HOUR && answer.is(INVALID) {
            return Ok(());
        }
        let grant = self.owner.granted(&asked, answer.ok()?);
        let left = instant(&grant.body["expires_at"]).as_second() - self.now();
        self.visit.probe.check(
            left <= HOUR + 60,
            "a grant to last an hour at most",
            format_args!("{left} s"),
        )?;
        let is_dead = lifetime == 1;
        self.slots.insert(terms.grant, self.grants.len());
        self.grants.push(Issued {
            grant,
            bound: terms.bound.then_some(kind),
            only_scope: terms.only_scope.clone(),
            is_dead,
        });
        if is_dead {
            self.elapse()?;
        }
        self.try_grants()
    }

    pub fn revoke(&mut self, caller: &Caller<'_>, sender: Sender, slot: Slot) -> Step {
        self.caller(Sender::Workflow(slot))?;
        let number = self.slots[&slot];
        let Issued { grant, is_dead, .. } = &self.grants[number];
        let answer = caller.send(&op::revoke(&grant.id))?;
        let revoked = if *is_dead {
            answer.if_accepted()?
        } else {
            self.objections(sender, Deed::Administer).judge(answer)?
        };
        self.grants[number].is_dead |= revoked.is_some();
        self.try_grants()?;
        self.settle(|_, _| Cause::Nothing)
    }

    /// Each grant must be as alive, or as dead, as the model has it.
    fn try_grants(&self) -> Step {
        for (slot, number) in &self.slots {
            let answer = self.grants[*number]
                .grant
                .workflow
                .send(&op::runs("limit=1"))?;
            self.objections(Sender::Workflow(*slot), Deed::Read)
                .judge(answer)?;
        }
        Ok(())
    }

    pub fn elapse(&mut self) -> Step {
        self.visit.elapse(A_MOMENT)?;
        self.elapsed += A_MOMENT as i64;
        self.settle(|_, _| Cause::Nothing)
    }

    /// Lets a worker, if the host has one, finish every admitted run.
    pub fn wait(&mut self) -> Step {
        let has_worker = self.visit.if_lent(self.visit.link.fixtures.has_worker()) == Some(true);
        for run in self
            .runs
            .iter()
            .filter(|run| has_worker && run.is_admitted())
        {
            // A host may hold a run in the queue while a rule is pending again.
            if self.prospects(run).waits.is_empty() {
                self.owner.settled(&run.run)?;
            }
        }
        self.settle(|_, run| {
            if is_terminal(&run.state) {
                Cause::Nothing
            } else {
                Cause::Near
            }
        })
    }

    pub fn requester(&self, sender: Sender) -> (Option<Person>, Option<usize>) {
        match sender {
            Sender::Person(person) => (Some(person), None),
            Sender::Workflow(slot) => (None, self.slots.get(&slot).copied()),
            Sender::Anonymous | Sender::Forger => (None, None),
        }
    }
}
