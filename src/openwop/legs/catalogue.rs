//! Every leg: its id, the stages that it draws on, what it needs and what it requires.

use super::needs::Need::{self, *};
use super::stages::Stage::{self, *};

pub struct Leg {
    pub id: &'static str,
    /// The parts of the walk in which it gathers assertions.
    pub stages: &'static [Stage],
    pub needs: &'static [Need],
    pub clauses: &'static [&'static str],
    pub requirement: &'static str,
}

impl Leg {
    /// Whether it judges the requests that other legs send.
    pub fn watches_all(&self) -> bool {
        self.stages == EVERY
    }
}

const EVERY: &[Stage] = &Stage::ALL;
const RELEASES: &[Stage] = &[Lifecycle, SideChannel, Rollbacks, Audit];

macro_rules! catalogue {
    ($($prefix:literal {
        $($name:ident $slug:literal $stages:expr, $needs:expr, $clauses:expr, $requirement:literal;)*
    })*) => {
        $($(pub const $name: &Leg = &Leg {
            id: concat!($prefix, $slug),
            stages: $stages,
            needs: &$needs,
            clauses: &$clauses,
            requirement: $requirement,
        };)*)*
        pub const ALL: &[&Leg] = &[$($($name,)*)*];
    };
}

catalogue! {
    "openwop.requirement.0082." {
        LIST_VALID "list-valid" &[Baseline], [Fixture], ["core.shapes"],
            "The list of deployments is a non-empty array of valid records of that agent.";
        PIN_RECORDED "pin-recorded" &[Baseline], [Fixture], ["channel.pin"],
            "A run bound to `stable` records that channel, and a version that is active on it.";
        SCOPE_FAIL_CLOSED "scope-fail-closed" &[Draft], [Fixture, LowScopeKey], ["E.scope", "E.no-verb-scopes"],
            "A promote without `deploy:*` is 403 `forbidden`, any challenge names that scope, and nothing moves.";
        ILLEGAL_REFUSED "transition-illegal-refused" &[Draft], [Fixture], ["A.conflict", "A.unchanged"],
            "A draft cannot be paused or deprecated: the answer is a state conflict.";
        SKIP_REFUSED "promote-skip-refused" &[Draft], [Walkable, Waypoint], ["A.one-step", "A.conflict"],
            "A draft cannot be promoted straight to `active` past an advertised state.";
        STATE_UNADVERTISED "state-unadvertised-refused" &[Draft, Lifecycle], [Walkable, Subset], ["A.unadvertised", "B.subset"],
            "A transition into a state that the host does not advertise is 400 `validation_error`.";
        TRANSITION_LEGAL "transition-legal" &[Lifecycle], [Walkable], ["A.edges", "A.one-step", "B.default", "B.required", "B.subset"],
            "A draft is promoted through each advertised state, and ends active on `stable`.";
        REPLAY_PIN "replay-pin-reread" &[Lifecycle], [Walkable, Replay], ["channel.pin"],
            "A replay uses the version that its source recorded, though the channel has moved on.";
        CANARY_ADJUSTED "canary-adjusted" &[Lifecycle], [Walkable, Canary], ["A.adjust"],
            "`adjust-canary` sets the share of an active version, in the answer and in the list.";
        CANARY_UNSUPPORTED "canary-unsupported-refused" &[Lifecycle], [Walkable, NoCanary], ["A.unadvertised"],
            "On a host without canary, `adjust-canary` below 100 is 400 `validation_error`.";
        ROLLBACK_POINTER "rollback-pointer" &[Lifecycle], [Walkable, Rollback], ["C.version", "C.pointer"],
            "A rollback withdraws the named version and points at the incumbent, which is then active.";
        RESUME "resume-from-paused" &[Lifecycle], [Walkable, Pause], ["A.edges"],
            "An active version can be paused, and a bare promote resumes it.";
        RUN_LINKED "transition-run-linked" RELEASES, [Walkable], ["D.run", "D.link"],
            "The answer to every accepted transition has a `transitionRunId`.";
        EVENT_RECORDED "transition-event-recorded" RELEASES, [Walkable], ["D.contents", "D.content-free"],
            "The run of every accepted transition holds a valid deployment event that matches it.";
        EVAL_REFUSED "eval-gate-unmet-refused" &[Eval], [EvalFixture], ["eval.gate"],
            "A promote that cites a failed eval run is 422 `eval_gate_unmet`.";
        EVAL_UNCHANGED "eval-gate-unmet-unchanged" &[Eval], [EvalFixture], ["eval.gate", "A.unchanged"],
            "A promote that cites a failed eval run leaves the record as it was.";
    }
    "shakedown.openwop." {
        DISCOVERY_VALID "discovery-valid" &[Protocol], [Fixture], ["core.discovery", "B.required"],
            "Discovery lists its preferred version, and describes the facet in the published form.";
        VERSION_NEGOTIATED "version-negotiated" &[Protocol], [Fixture], ["core.version"],
            "A bare major 2 is served, and an unknown major is 406 with the host's own list.";
        VERSION_HEADER "version-header" EVERY, [Fixture], ["core.version"],
            "Every answer, errors included, carries `OpenWOP-Version`.";
        ERROR_BODY "error-body" EVERY, [Fixture], ["core.shapes"],
            "Every error has the flat, closed body.";
        NO_CREDENTIAL_ECHO "no-credential-echo" EVERY, [Fixture], ["core.credentials", "D.content-free"],
            "No credential appears in any body.";
        RECORDS_VALID "records-valid" EVERY, [Fixture], ["core.shapes", "C.pointer"],
            "In every state the list holds valid records, one a version, in version order.";
        ABSENT_NOT_FOUND "absent-is-not-found" &[Protocol, Draft], [Fixture], ["core.discovery"],
            "An unknown agent has no records and an unknown version is refused. Without the facet, the list is 404 `not_found`.";
        CREDENTIAL_REQUIRED "credential-required" &[Protocol, Draft, Lifecycle, Audit], [Fixture], ["core.credentials"],
            "A transition or a read with no key, or a wrong one, is 401.";
        SCOPE_EVERY_VERB "scope-every-verb" &[Lifecycle], [Walkable, LowScopeKey], ["E.scope", "E.no-verb-scopes"],
            "Every verb needs `deploy:*`, in every state that allows it.";
        READER_LISTS "list-takes-read-scope" &[Baseline], [Fixture, LowScopeKey], ["core.scopes"],
            "A key can list deployments if it has `runs:read`, and only then.";
        REQUEST_CLOSED "request-closed" &[Draft, Lifecycle], [Fixture], ["core.shapes"],
            "A request with an unknown, missing or mistyped field is 400 `validation_error`.";
        ILLEGAL_VERBS "illegal-verbs-conflict" &[Draft, Lifecycle], [Fixture], ["A.edges", "A.conflict"],
            "In each state, every verb that has no edge from it is a conflict naming that state and verb.";
        ONE_STEP "promote-one-step" &[Draft, Lifecycle], [Fixture], ["A.one-step", "A.conflict"],
            "In each state, a promote to any advertised state but the next is a conflict.";
        INVALID_FIRST "invalid-before-conflict" &[Draft, Lifecycle], [Fixture, Limited], ["A.order", "A.unadvertised"],
            "A request that is both unadvertised and illegal in this state is 400, not 409.";
        SHARE_NEEDS_CANARY "share-needs-canary" &[Draft, Lifecycle], [Walkable, NoCanary], ["A.unadvertised"],
            "On a host without canary, a promote into `active` below 100 is 400 `validation_error`.";
        REFUSAL_CHANGES_NOTHING "refusal-changes-nothing" EVERY, [Fixture], ["A.unchanged", "D.no-run"],
            "A refusal leaves every record as it was, `transitionRunId` included, and adds no decision to an earlier run.";
        REFUSAL_CREATES_NO_RUN "refusal-creates-no-run" EVERY, [Walkable, RunList], ["D.no-run"],
            "A refusal, or a replayed answer, starts no management run.";
        OTHERS_UNTOUCHED "other-versions-untouched" RELEASES, [Walkable], ["A.edges", "C.version"],
            "A transition leaves alone the versions that it neither displaces nor restores.";
        LATER_DRAFTS "later-drafts-released" &[SideChannel, Rollbacks], [Walkable], ["A.edges", "B.subset"],
            "Further drafts take the same steps into `active`, on `stable` or on another advertised channel.";
        RACE "race-applies-once" &[Lifecycle, SideChannel], [Walkable], ["A.one-step", "A.conflict"],
            "Of identical transitions sent at once, one is applied and the others are 409.";
        RUN_STORED "run-id-stored" RELEASES, [Walkable], ["D.run", "D.link"],
            "Each transition has a run of its own, and the listed records that it changed name it.";
        RUN_READABLE "management-run-readable" RELEASES, [Walkable], ["D.readable", "core.shapes"],
            "A management run has a valid snapshot under both `~2F` and `%2F`, for any reader in the tenant and for no key that cannot read runs.";
        RUN_PRIVATE "management-run-private" &[Lifecycle, Audit], [Walkable, NeighbourKey], ["D.private"],
            "Another tenant cannot read, poll, stream or list a management run.";
        AUTHORIZATION_DECIDED "authorization-decided" RELEASES, [Walkable], ["D.contents"],
            "The run of every accepted transition holds a valid `authorization.decided` that allows it.";
        RESUME_EVENT "resume-is-state-changed" &[Lifecycle, Audit], [Walkable, Pause], ["A.events"],
            "A resume records `deployment.state-changed`, and no promotion.";
        EVENTS_TRUE "events-content-free-and-true" RELEASES, [Walkable], ["D.content-free", "A.events", "C.pointer"],
            "Every deployment event has only its published fields, and each of them is true.";
        LOG_VALID "event-log-valid" EVERY, [Fixture], ["core.shapes"],
            "A run's log holds valid envelopes of that run, in rising sequence.";
        EVENTS_STAY "events-only-on-management-runs" EVERY, [Fixture], ["D.contents"],
            "A run that only uses the agent holds no deployment event.";
        UNRELEASED_IDLE "unreleased-takes-no-runs" &[Lifecycle, SideChannel], [Walkable], ["channel.resolve"],
            "A version that is not yet active, or is active on another channel, takes no run bound to `stable`.";
        PROMOTE_MOVES_TRAFFIC "promote-moves-traffic" &[Lifecycle], [Walkable], ["channel.resolve"],
            "Once a version is active on `stable` at 100, every new run takes it.";
        SHARE_OBEYED "share-obeyed" &[Lifecycle], [Walkable, Canary], ["channel.resolve", "A.adjust"],
            "Beside an incumbent, a version takes no run at share 0 and every run at 100.";
        SHARE_SPLITS "share-splits-runs" &[Lifecycle, Rollbacks], [Walkable, Canary], ["channel.resolve"],
            "Beside an incumbent, a version takes few runs at share 1 and most of them at 99.";
        REMAINDER "remainder-goes-to-latest" &[Rollbacks], [Walkable, Canary, Rollback], ["channel.resolve"],
            "Of several earlier versions on the channel, the most recent takes the runs that a canary leaves.";
        PROMOTE_SETS_SHARE "promote-sets-share" &[Rollbacks], [Walkable, Canary, Rollback], ["channel.resolve"],
            "A promote into `active` at share 0 records that share, and the incumbent keeps the runs.";
        PAUSE_STOPS_TRAFFIC "pause-stops-traffic" &[Lifecycle], [Walkable, Pause], ["channel.resolve"],
            "A paused version takes no run, and takes runs again once resumed.";
        ROLLBACK_MOVES_TRAFFIC "rollback-moves-traffic" &[Lifecycle, Rollbacks], [Walkable, Rollback], ["C.pointer", "channel.resolve"],
            "After a rollback, new runs take the restored version.";
        PIN_OUTLIVES "pin-outlives-changes" &[Lifecycle], [Walkable], ["channel.pin"],
            "A run's recorded version stays the same in its log and its forks, whatever happens to the deployment.";
        ROLLBACK_NEEDS_PREDECESSOR "rollback-needs-predecessor" &[SideChannel], [Walkable, Rollback], ["C.nothing", "C.predecessor"],
            "A rollback of the first version on a channel is a state conflict.";
        ROLLBACK_PASSES_OVER "rollback-passes-over-rolled-back" &[Lifecycle, SideChannel, Rollbacks], [Walkable, Rollback], ["C.predecessor"],
            "A rollback never restores a version that was rolled back itself.";
        ROLLBACK_RESTORES_LATEST "rollback-restores-latest" &[Rollbacks], [Walkable, Rollback], ["C.predecessor"],
            "Of several earlier versions on the channel, a rollback restores the most recent.";
        DEPRECATE_FINAL "deprecate-is-final" &[Lifecycle, SideChannel], [Walkable, Deprecate], ["A.edges", "A.conflict"],
            "An active version can be deprecated, and every verb is then a conflict.";
        KEY_REPLAYS "idempotency-replays" &[Draft, Lifecycle], [Fixture], ["core.idempotency"],
            "A repeated key gets the stored answer, a conflict too, marked as a replay. Nothing runs again.";
        KEY_MISMATCH "idempotency-mismatch" &[Lifecycle], [Walkable], ["core.idempotency"],
            "A key reused with another body is 409 `idempotency_key_mismatch`.";
        KEY_FORM "idempotency-key-form" &[Lifecycle], [Walkable], ["core.idempotency"],
            "A key that is too short, or holds other characters, is 400 `idempotency_key_invalid`.";
        KEY_NOT_SPENT "idempotency-forgets-invalid" &[Draft], [Fixture], ["core.idempotency"],
            "An invalid or unauthorized request does not use up its key.";
        KEY_PER_TENANT "idempotency-per-tenant" &[Lifecycle], [Walkable, NeighbourKey], ["core.idempotency", "D.private"],
            "One tenant's key means nothing in another tenant.";
        KEY_RACE "idempotency-race" &[Lifecycle], [Walkable, Canary], ["core.idempotency"],
            "Of requests sent at once with one key, exactly one is carried out.";
        EVAL_EVIDENCE "eval-evidence-required" &[Eval], [EvalFixture], ["eval.gate"],
            "Behind an eval gate, a promote that cites no run, an unknown run or a run that is no eval is refused.";
        APPROVAL_SUSPENDS "approval-suspends" &[Approval], [Fixture, GatedAgent], ["D.gated", "D.contents"],
            "A gated promote answers 202, moves nothing, and leaves its run waiting on an approval.";
        APPROVAL_REJECTED "approval-rejected" &[Approval], [Fixture, GatedAgent], ["core.approval"],
            "A rejection is recorded, fails the run with `approval_rejected`, and moves nothing.";
        APPROVAL_ACCEPTED "approval-accepted" &[Approval], [Fixture, GatedAgent], ["core.approval", "D.contents"],
            "An acceptance is recorded, and applies the transition on the same run.";
        APPROVAL_ONCE "approval-answered-once" &[Approval], [Fixture, GatedAgent], ["core.approval"],
            "An approval takes only an action that it offers, only from its own tenant, and only one answer.";
    }
}
