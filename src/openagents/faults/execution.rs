//! Faults in the worker and in the provider.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Change::{Assembly, Rule, Sql};
use super::{Flaw, flaw, judged_as_if};
use crate::openagents::host::Parts;
use crate::openagents::reference::lifecycle::{State, is_legal};
use crate::openagents::reference::provider::{Execution, Provider, Report};
use crate::openagents::reference::records::{Concurrency, Outcome};
use crate::openagents::reference::rules::{Clash, Ending, RULES};

pub const FLAWS: &[Flaw] = &[
    flaw("success-without-receipt", "run-success", "A provider's receipt is not stored.",
        Rule(|rules| rules.redact_receipt = |_, _| Map::new())),
    flaw("provider-gets-other-bytes", "run-success ref-execution-object", "The provider is given another commit than the one admitted.",
        Assembly(|parts| wrap_provider(parts, |provider, mut execution| {
            execution.commit_sha = "0".repeat(40);
            provider.deploy(&execution)
        }))),
    flaw("deploying-leaves-no-event", "run-success", "A run's history goes from `queued` straight to `succeeded`.",
        Sql("DROP TRIGGER events_are_never_changed;
             CREATE TEMP TRIGGER fault AFTER INSERT ON events WHEN 'deploying' IN (NEW.record ->> 'from_state', NEW.record ->> 'to_state') BEGIN
             UPDATE events SET record = replace(record, '\"deploying\"', '\"queued\"') WHERE rowid = NEW.rowid; END")),
    flaw("worker-takes-parked-runs", "run-gated", "Whenever the worker claims a run, it also takes those that wait for approval.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON runs WHEN NEW.state = 'deploying' BEGIN
             UPDATE runs SET record = json_set(record, '$.state', 'queued') WHERE state = 'waiting_for_approval'; END")),
    flaw("authority-never-rechecked", "run-authority-recheck run-grant-expiry ref-membership-revoked", "Authority is checked only when a request is made.",
        Rule(|rules| { rules.admission.still_stands = |_, _| Ok(()); rules.execution.still_stands = |_, _| Ok(()); })),
    flaw("viewers-still-stand", "ref-membership-revoked", "The worker checks membership, and not that it can write.",
        Rule(|rules| rules.execution.still_stands = |requester, now| match requester.role {
            Some(_) if requester.principal.grant().is_none() => Ok(()),
            _ => (RULES.execution.still_stands)(requester, now),
        })),
    flaw("worker-ignores-freeze", "run-policy-recheck ref-freeze-after-queue", "The worker does not see a freeze declared after queueing.",
        Rule(|rules| rules.execution.evaluate = |facts| judged_as_if(facts, |facts| facts.protection.frozen = false))).on("slow-worker"),
    flaw("worker-ignores-checks", "run-check-recheck ref-clock", "The worker does not look at the checks again.",
        Rule(|rules| rules.execution.evaluate = |facts| judged_as_if(facts, |facts| facts.protection.required_checks.clear()))).on("slow-worker"),
    flaw("worker-ignores-sources", "run-policy-recheck", "The worker does not look at the branch list again.",
        Rule(|rules| rules.execution.evaluate = |facts| judged_as_if(facts, |facts| facts.protection.allowed_branches.clear()))).on("slow-worker"),
    flaw("worker-ignores-pending", "run-check-recheck", "The worker stops only for a rule that blocks, and not for one that is pending again.",
        Rule(|rules| rules.execution.evaluate = |facts| {
            (RULES.execution.evaluate)(facts).into_iter().filter(|finding| finding.outcome != Outcome::Pending).collect()
        })).on("slow-worker"),
    flaw("worker-ignores-revocation", "run-grant-recheck", "Authority is rechecked at admission, and not by the worker.",
        Rule(|rules| rules.execution.still_stands = |_, _| Ok(()))).on("slow-worker"),
    flaw("success-is-superseded", "run-next", "A newer request supersedes the runs that have succeeded.",
        Sql("CREATE TEMP TRIGGER fault AFTER INSERT ON runs WHEN EXISTS (SELECT 1 FROM environments
                 WHERE record ->> 'name' = NEW.record ->> 'environment' AND record ->> '$.protection.concurrency' = 'supersede') BEGIN
             UPDATE runs SET record = json_set(record, '$.state', 'superseded') WHERE lane = NEW.lane AND state = 'succeeded'; END")),
    flaw("missing-secret-is-empty", "run-secret-boundary", "A secret without a value resolves to an empty one.",
        Rule(|rules| rules.secret = |vault, environment, name| match (RULES.secret)(vault, environment, name) {
            Err("secret_unavailable") => Ok(String::new()),
            resolved => resolved,
        })),
    flaw("secret-from-any-environment", "ref-execution-object", "A secret is looked up by name across the repository's environments.",
        Rule(|rules| rules.secret = |vault, environment, name| {
            let mut environments = vault.get(&environment.repository).into_iter().flatten();
            environments.find_map(|(_, secrets)| secrets.get(name).cloned()).ok_or("secret_undeclared")
        })),
    flaw("provider-gets-token", "ref-execution-object", "The provider is given the requester's token.",
        Assembly(|parts| {
            let token = Value::from(parts.tokens.get("owner").cloned());
            wrap_provider(parts, move |provider, mut execution| {
                execution.provider_config.insert("token".into(), token.clone());
                provider.deploy(&execution)
            });
        })),
    flaw("cancelled-run-deploys", "run-cancel-race", "A run cancelled while `queued` is put back in the queue.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON runs WHEN OLD.state = 'queued' AND NEW.state = 'cancelled' BEGIN
             UPDATE runs SET record = OLD.record WHERE id = NEW.id; END")).on("slow-worker"),
    flaw("cancellation-unseen", "run-cancel-deploying ref-cancel-deploying", "The worker does not look for a cancellation before it settles a run.",
        Rule(|rules| rules.settle = |report, _| (RULES.settle)(report, false))).on("slow-worker"),
    flaw("deploying-is-superseded", "run-deploying-kept ref-deploying-kept", "A newer request supersedes a run that is deploying.",
        Rule(|rules| {
            rules.is_legal = |from, to| is_legal(from, to) || (from, to) == (State::Deploying, State::Superseded);
            rules.clash = |mode, older| if mode == Concurrency::Supersede { Clash::Displace(State::Superseded) } else { (RULES.clash)(mode, older) };
        })).on("slow-worker"),
    flaw("deploying-is-not-busy", "run-deploying-kept ref-deploying-kept", "Under `reject`, a deploying run does not count as in flight.",
        Rule(|rules| rules.clash = |mode, older| if older == State::Deploying { Clash::Coexist } else { (RULES.clash)(mode, older) })).on("slow-worker"),
    flaw("uncertain-is-success", "ref-provider-outcomes", "An uncertain result is taken as a success.",
        Rule(|rules| rules.settle = |report, cancel_requested| match report {
            Report::Uncertain(detail) => (RULES.settle)(Report::Deployed(detail), cancel_requested),
            report => (RULES.settle)(report, cancel_requested),
        })),
    flaw("receipt-shows-secrets", "ref-redaction", "A receipt is masked for credentials and not for the run's secrets.",
        Rule(|rules| rules.redact_receipt = |receipt, _| (RULES.redact_receipt)(receipt, &[]))),
    flaw("reason-unmasked", "ref-redaction", "A provider's error becomes the reason unmasked, as upstream has it.",
        Rule(|rules| rules.redact_text = |text, _| text.into())),
    flaw("provider-forgets-runs", "ref-provider-idempotent", "The provider does not know a run that it has already deployed.",
        Assembly(|parts| wrap_provider(parts, |provider, execution| {
            provider.deploy(&Execution { run_id: uuid::Uuid::new_v4().to_string(), ..execution })
        }))),
    flaw("lease-has-no-owner", "ref-lease ref-crash-recovery", "Any worker can act under any live lease.",
        Rule(|rules| rules.holds = |lease, _, now| now < lease.expires_at)),
    flaw("lease-never-renewed", "ref-lease", "Renewing a lease does not extend it.",
        Sql("CREATE TEMP TRIGGER fault BEFORE UPDATE ON runs
             WHEN NEW.record ->> '$.lease.expires_at' > OLD.lease_expires_at BEGIN
             UPDATE runs SET record = OLD.record WHERE id = OLD.id; SELECT RAISE(IGNORE); END")),
    flaw("abandoned-run-succeeds", "ref-crash-recovery", "A run whose worker died mid-deployment is assumed to have succeeded.",
        Rule(|rules| rules.abandoned = || Ending { state: State::Succeeded, reason: None, receipt: Map::new() })),
    flaw("queue-goes-stale", "ref-worker-off", "The worker fails any run that waited more than ten minutes for it.",
        Sql("CREATE TEMP TRIGGER fault AFTER INSERT ON events WHEN NEW.record ->> 'kind' = 'lease_acquired' BEGIN
             UPDATE runs SET record = json_set(record, '$.state', 'failed', '$.lease', NULL) WHERE id = NEW.run_id
             AND unixepoch(NEW.record ->> 'occurred_at') - unixepoch(record ->> 'created_at') > 600; END")),
];

struct Wrapped<F> {
    provider: Arc<dyn Provider>,
    deploy: F,
}

impl<F: Fn(&dyn Provider, Execution) -> Report + Send + Sync> Provider for Wrapped<F> {
    fn deploy(&self, execution: &Execution) -> Report {
        (self.deploy)(self.provider.as_ref(), execution.clone())
    }

    fn cancel(&self, execution: &Execution) {
        self.provider.cancel(execution);
    }

    fn required_secrets(&self, config: &Map<String, Value>) -> Vec<String> {
        self.provider.required_secrets(config)
    }
}

pub fn wrap_provider(
    parts: &mut Parts,
    deploy: impl Fn(&dyn Provider, Execution) -> Report + Send + Sync + 'static,
) {
    parts.plane.provider = Arc::new(Wrapped {
        provider: Arc::clone(&parts.plane.provider),
        deploy,
    });
}
