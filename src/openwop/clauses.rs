//! The normative statements that the legs answer to, in our words.

use crate::runner::Clause;

const fn clause(id: &'static str, statement: &'static str) -> Clause {
    Clause {
        id,
        statement,
        unobservable: None,
    }
}

const fn unobservable(id: &'static str, statement: &'static str, why: &'static str) -> Clause {
    Clause {
        id,
        statement,
        unobservable: Some(why),
    }
}

/// Ids that start with a capital name a section of RFC 0254. The rest come from RFC 0082 (`channel`,
/// `eval`) and from the core protocol (`core`).
#[rustfmt::skip]
pub const ALL: &[Clause] = &[
    clause("A.edges", "A version moves along eight edges and no others."),
    clause("A.adjust", "`adjust-canary` sets an active version's share and leaves its state alone."),
    clause("A.events", "Pause, resume and deprecate record a state change; only a forward step records a promotion."),
    clause("A.one-step", "`promote` takes one step: the next one by default, and no other on request."),
    clause("A.conflict", "What the record's state forbids is 409 `deployment_state_conflict`, naming that state and the verb."),
    clause("A.unchanged", "A refusal leaves the record as it was."),
    clause("A.unadvertised", "A target state or a share that the host does not advertise is 400 `validation_error`."),
    clause("A.order", "That 400 is decided before the state machine is asked."),
    clause("B.default", "With no `states` advertised, all seven apply."),
    clause("B.required", "An advertised subset holds `draft` and `active`."),
    clause("B.subset", "Over a subset the edges of missing states are gone, and `promote` goes to the next advertised one."),
    clause("C.version", "A rollback names the active version that is to be withdrawn."),
    clause("C.predecessor", "It restores the latest other version that was active on that channel earlier and is not rolled back."),
    clause("C.pointer", "`rollbackPointer` names the restored version, which is then active."),
    clause("C.nothing", "With nothing to restore, a rollback is a state conflict."),
    clause("D.run", "Each accepted transition has a management run."),
    clause("D.link", "`transitionRunId` names that run on every record that the transition changed."),
    clause("D.contents", "The run holds the authorization decision, any approval interrupt and the deployment event."),
    clause("D.readable", "Anyone in the tenant with `runs:read` can read the run like any other."),
    clause("D.private", "No other tenant can read it."),
    clause("D.content-free", "Deployment events carry no content."),
    clause("D.no-run", "A refused transition starts no run, and is recorded on none."),
    unobservable("D.audit", "The authorization decision of a refused transition goes to the audit log.",
        "The deployment contract gives no way to read the audit log's entries."),
    clause("D.gated", "A gated transition answers 202 with the record unchanged but for `transitionRunId`, and its run waits for approval."),
    clause("E.scope", "`deploy:*` is the one scope for every transition, and a 403 for it names it."),
    clause("E.no-verb-scopes", "The per-verb scopes of v1 do not appear on the v2 wire."),
    unobservable("E.roles", "A host may map its own roles to per-verb scopes internally.",
        "It is a permission, and concerns the inside of the host."),
    clause("channel.resolve", "A new run takes an active version of its channel, split by the newest one's share."),
    clause("channel.pin", "A run records the version that it resolved, and its forks reuse it."),
    clause("eval.gate", "Where policy needs an eval, a promote without a passed one is 422 `eval_gate_unmet`."),
    clause("core.discovery", "The facet is advertised in discovery, and without it the routes are 404."),
    clause("core.version", "The protocol version is negotiated by header and named on every answer."),
    clause("core.shapes", "Requests, records, runs, events and errors have their published shapes."),
    clause("core.credentials", "Every operation but discovery needs a valid credential, and no body repeats one."),
    clause("core.scopes", "Listing deployments takes `runs:read` and no other scope."),
    clause("core.idempotency", "A mutating operation honours `Idempotency-Key`."),
    clause("core.approval", "An approval is answered once: accepting applies the transition, and rejecting fails its run."),
];
