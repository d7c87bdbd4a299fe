//! What the contract requires, sentence by sentence, in our words.

use crate::runner::Clause;

const fn clause(id: &'static str, statement: &'static str) -> Clause {
    Clause {
        id,
        statement,
        unobservable: None,
    }
}

const fn unseen(id: &'static str, statement: &'static str, why: &'static str) -> Clause {
    Clause {
        id,
        statement,
        unobservable: Some(why),
    }
}

pub const CLAUSES: &[Clause] = &[
    clause(
        "scope.tenant",
        "Each repository deploys only its own code, and only to environments that it owns.",
    ),
    clause(
        "scope.promotion",
        "No tenant credential opens the operators' route for promoting the platform itself.",
    ),
    unseen(
        "scope.operators",
        "That route wants a privileged scope and current operator standing.",
        "It belongs to another contract, and trying it with such a credential would promote a release.",
    ),
    clause(
        "contract.intent",
        "A request only asks. No field in it adds to what its sender may do.",
    ),
    clause(
        "contract.records",
        "Stored membership, policy, checks and approvals decide every question of authority.",
    ),
    clause("identity.commit", "A commit is given by all 40 digits."),
    clause(
        "identity.digest",
        "An artifact is given by its whole SHA-256 digest, labelled `sha256:`.",
    ),
    clause(
        "identity.provenance",
        "A ref says where the bytes came from, and is never looked up afterwards.",
    ),
    clause(
        "admission.first",
        "A provider gets a fixed description of the work, made only once policy has let the run in.",
    ),
    clause(
        "admission.credentials",
        "A provider never sees a caller's credential.",
    ),
    clause(
        "admission.secrets",
        "A provider can get only the secrets of the environment that it is bound to.",
    ),
    clause(
        "outcome.uncertain",
        "An error, crash, timeout or unclear answer from a provider fails the run.",
    ),
    clause(
        "outcome.receipt",
        "A success receipt exists only where the provider said that it succeeded.",
    ),
    clause(
        "history.events",
        "Each change of state appends a numbered event, and none is altered later.",
    ),
    clause(
        "history.payload",
        "What an event carries is masked and limited in size.",
    ),
    clause(
        "objects.environment",
        "An environment binds a provider, names secrets and holds a policy.",
    ),
    clause(
        "objects.request",
        "A request keeps its bytes, source, author, key and input digest.",
    ),
    clause(
        "objects.run",
        "A run keeps its state, lease, attempts and receipt.",
    ),
    clause(
        "objects.check",
        "A check is a verdict on one commit and one digest.",
    ),
    clause(
        "objects.approval",
        "An approval is one principal's answer to one request, and says why.",
    ),
    clause(
        "objects.grant",
        "A grant is a workflow's credential for one context and a short time.",
    ),
    clause(
        "objects.secret-names",
        "Secrets are kept by name, so reading can reveal no value.",
    ),
    clause(
        "states.table",
        "One table of transitions is enforced, in a transaction, on the stored run.",
    ),
    clause("states.terminal", "A run that has ended stays as it ended."),
    clause(
        "states.through-deploying",
        "The only way to `succeeded` is through `deploying`.",
    ),
    clause(
        "states.deploying-kept",
        "A run that is deploying is never superseded.",
    ),
    clause(
        "principals.writer",
        "A person needs write membership to request a deployment.",
    ),
    clause(
        "principals.recheck",
        "Authority is looked at again at the steps that matter, not just at the start.",
    ),
    clause(
        "principals.context",
        "A workflow's request agrees with its grant on repository, environment, ref, workflow and run.",
    ),
    clause(
        "principals.no-widening",
        "A grant cannot be stretched beyond what it was issued for.",
    ),
    clause("principals.workflow-approval", "A workflow never approves."),
    clause(
        "principals.separation",
        "Where duties are separated, nobody approves their own request.",
    ),
    clause(
        "principals.operator",
        "Recovering leases is an operator's right, and apart from a tenant's right to deploy.",
    ),
    clause(
        "principals.cross-repository",
        "No read, approval, cancellation or provider binding crosses repositories.",
    ),
    clause(
        "principals.visibility",
        "Anyone may read a public repository, and only members a private one.",
    ),
    clause(
        "policy.explanation",
        "Each rule comes out satisfied, pending or blocked, and its explanation is kept.",
    ),
    clause(
        "policy.sources",
        "Policy can restrict branches, tags and workflows.",
    ),
    clause("policy.freeze", "Policy can freeze an environment."),
    clause(
        "policy.window",
        "Policy can confine deployments to a window of time.",
    ),
    clause("policy.age", "Policy can limit the age of an artifact."),
    clause("policy.approvals", "Policy can require approvals."),
    clause(
        "policy.exact-checks",
        "A required check counts only for the very bytes that it was published for.",
    ),
    clause(
        "policy.stale-checks",
        "A check past the environment's validity limit does not count.",
    ),
    clause(
        "policy.missing-checks",
        "While a required check is absent, the run waits.",
    ),
    clause(
        "policy.concurrency",
        "An environment queues, cancels, rejects or supersedes when requests overlap.",
    ),
    clause(
        "policy.production",
        "A preview may supersede a run in flight. Production does not unless told to.",
    ),
    clause(
        "worker.lease",
        "A worker takes a run under a lease, and keeps the lease alive while it deploys.",
    ),
    clause(
        "worker.reconcile",
        "Runs whose worker died are recovered once their lease ends.",
    ),
    clause(
        "worker.recheck",
        "Authority and policy are evaluated again just before the provider is called.",
    ),
    clause(
        "worker.cancellation",
        "A cancellation that arrives during a deployment is seen before the run ends.",
    ),
    clause(
        "worker.once",
        "A provider knows a run by its id, so a second attempt deploys nothing more.",
    ),
    clause(
        "worker.fake",
        "The `fake` provider keeps the provider contract.",
    ),
    clause(
        "worker.optional",
        "The worker is off unless enabled, and requests are stored and evaluated either way.",
    ),
    clause(
        "api.credential",
        "Every route wants `deployments:write` or a grant. `forge:write` is not enough.",
    ),
    clause(
        "api.environments",
        "Environments can be written and listed, and their protection read.",
    ),
    clause(
        "api.runs",
        "Runs can be requested, read, and listed in bounded pages.",
    ),
    clause(
        "api.cancel",
        "A run can be cancelled, if wished only from a stated state.",
    ),
    clause(
        "api.approvals",
        "A run can be approved or rejected, and its decisions listed.",
    ),
    clause("api.events", "A run's events can be polled."),
    clause("api.checks", "Check results can be published."),
    clause("api.grants", "Grants can be issued and revoked."),
    clause(
        "api.errors",
        "Every error has the same JSON shape and a typed code.",
    ),
    clause(
        "api.replay",
        "The same key with the same input gives back the first run.",
    ),
    clause(
        "api.key-conflict",
        "The same key with other bytes is a conflict.",
    ),
];
