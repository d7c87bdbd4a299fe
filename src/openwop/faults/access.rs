//! Faults in discovery, credentials, scopes, tenants and idempotency keys.

use std::collections::HashSet;
use std::sync::Mutex;

use http::{HeaderValue, Method, StatusCode};
use serde_json::json;

use super::lifecycle::stray_run;
use super::rig::{Rig, body_of, ends_in, is_transition, presents, remove};
use super::{Fault, fault};
use crate::net::server::Request;
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::{ids, lock, versioned};

const KEY: &str = "idempotency-key";
const REPLAY: &str = "openwop-idempotent-replay";

fn has_verb(request: &Request, verb: &str) -> bool {
    body_of(request)["transition"] == verb
}

fn is_anonymous(request: &Request) -> bool {
    !request.headers().contains_key("authorization")
}

/// Replaces or drops the idempotency key of each request.
fn on_key(rig: &mut Rig, rekey: fn(&str) -> Option<String>) {
    rig.on_request(move |_, request| {
        let key = request.headers_mut().remove(KEY);
        let key = key.and_then(|key| rekey(key.to_str().ok()?));
        if let Some(key) = key.and_then(|key| HeaderValue::try_from(key).ok()) {
            request.headers_mut().insert(KEY, key);
        }
    });
}

#[rustfmt::skip]
pub const FAULTS: &[Fault] = &[
    fault("facet-says-supported", &[DISCOVERY_VALID], "The facet has the `supported` field of v1.", |rig| {
        rig.on_discovery(|document| document["agents"]["deployment"]["supported"] = json!(true));
    }),
    fault("routes-without-facet", &[ABSENT_NOT_FOUND], "The list is served though the facet is not advertised.", |rig| {
        rig.around(|next, request| if ends_in(&request, "/deployments") { next.host.handle(&request) } else { next.call(request) });
    }).on("no-facet"),
    fault("any-major-served", &[VERSION_NEGOTIATED], "The version header of a request is ignored.", |rig| {
        rig.on_request(|_, request| drop(request.headers_mut().remove("openwop-version")));
    }),
    fault("errors-without-version", &[VERSION_HEADER], "Errors lack `OpenWOP-Version`.", |rig| {
        rig.on_answer(|answer| if answer.status >= 400 { answer.headers.remove("openwop-version"); });
    }),
    fault("error-nested", &[ERROR_BODY], "An error is an object that holds its code.", |rig| {
        rig.on_answer(|answer| if answer.status >= 400 {
            answer.body["error"] = json!({ "code": answer.body["error"], "message": answer.body["message"] });
        });
    }),
    fault("error-has-extra-key", &[ERROR_BODY], "A 403 has a field of the host's own.", |rig| {
        rig.on_answer(|answer| if answer.status == 403 { answer.body["requiredScope"] = json!("deploy:*") });
    }),
    fault("error-repeats-key", &[NO_CREDENTIAL_ECHO], "A 403 quotes the key that it refuses.", |rig| {
        let key = rig.config.keys.reader.clone();
        rig.on_answer(move |answer| if answer.is("forbidden") { answer.body["message"] = json!(format!("{key} may not")) });
    }),
    fault("scope-unchecked", &[SCOPE_FAIL_CLOSED], "Any valid key may make transitions.", |rig| {
        rig.trust(|config, request| is_transition(request) && presents(request, &config.keys.reader));
    }),
    fault("rollback-needs-no-scope", &[SCOPE_EVERY_VERB], "Any valid key may roll back.", |rig| {
        rig.trust(|config, request| has_verb(request, "rollback") && presents(request, &config.keys.reader));
    }),
    fault("adjust-needs-no-scope", &[SCOPE_EVERY_VERB], "Any valid key may adjust a share.", |rig| {
        rig.trust(|config, request| has_verb(request, "adjust-canary") && presents(request, &config.keys.reader));
    }),
    fault("challenge-names-v1-scope", &[SCOPE_FAIL_CLOSED], "A 403 asks for `deploy:promote`.", |rig| {
        rig.on_answer(|answer| if answer.is("forbidden") {
            answer.challenge(r#"Bearer error="insufficient_scope", scope="deploy:promote""#);
        });
    }),
    fault("oauth-without-challenge", &[SCOPE_FAIL_CLOSED, CREDENTIAL_REQUIRED], "A host with an OAuth lane sends no challenges.", |rig| {
        rig.on_answer(|answer| drop(answer.headers.remove("www-authenticate")));
    }).on("oauth-lane"),
    fault("missing-scope-is-401", &[SCOPE_FAIL_CLOSED], "A key without the scope is told that it is not known.", |rig| {
        rig.on_answer(|answer| if answer.is("forbidden") { answer.recode(401, "unauthenticated") });
    }),
    fault("anonymous-may-deploy", &[CREDENTIAL_REQUIRED], "A transition with no key at all is let through.", |rig| {
        rig.trust(|_, request| is_transition(request) && is_anonymous(request));
    }),
    fault("anonymous-may-list", &[CREDENTIAL_REQUIRED], "The list needs no key.", |rig| {
        rig.trust(|_, request| request.method() == Method::GET && ends_in(request, "/deployments") && is_anonymous(request));
    }),
    fault("run-needs-deploy-scope", &[RUN_READABLE], "Only a key with `deploy:*` may read a management run.", |rig| {
        let reader = rig.config.keys.reader.clone();
        rig.on_answer(move |answer| {
            let is_management = answer.body["workflowId"].as_str().is_some_and(|id| id.contains("management"));
            if is_management && presents(answer.request, &reader) {
                (answer.status, answer.body) = (403, json!({ "error": "forbidden", "message": "this needs deploy:*" }));
            }
        });
    }),
    fault("snapshot-crosses-tenants", &[RUN_PRIVATE], "Another tenant can read a run's snapshot.", |rig| {
        rig.trust(|config, request| {
            let is_snapshot = request.uri().path().strip_prefix("/runs/").is_some_and(|id| !id.contains('/'));
            is_snapshot && presents(request, &config.keys.neighbour)
        });
    }),
    fault("poll-crosses-tenants", &[RUN_PRIVATE], "Another tenant can poll a run's events.", |rig| {
        rig.trust(|config, request| ends_in(request, "/poll") && presents(request, &config.keys.neighbour));
    }),
    fault("stream-crosses-tenants", &[RUN_PRIVATE], "Another tenant can stream a run's events.", |rig| {
        rig.trust(|config, request| ends_in(request, "/events") && presents(request, &config.keys.neighbour));
    }),
    fault("run-list-crosses-tenants", &[RUN_PRIVATE], "Another tenant's run list shows our runs.", |rig| {
        rig.trust(|config, request| {
            request.method() == Method::GET && ends_in(request, "/runs") && presents(request, &config.keys.neighbour)
        });
    }),
    fault("key-ignored", &[KEY_REPLAYS, KEY_MISMATCH, KEY_FORM, KEY_RACE], "`Idempotency-Key` is ignored.", |rig| {
        on_key(rig, |_| None);
    }),
    fault("replay-unmarked", &[KEY_REPLAYS], "A replayed answer lacks its header.", |rig| {
        rig.on_answer(|answer| drop(answer.headers.remove(REPLAY)));
    }),
    fault("replay-runs-again", &[REFUSAL_CREATES_NO_RUN], "A replayed success leaves a second management run behind.", |rig| {
        rig.around(|next, request| {
            let response = next.call(request);
            if response.status() == 200 && response.headers().contains_key(REPLAY) {
                stray_run(next);
            }
            response
        });
    }),
    fault("conflict-not-stored", &[KEY_REPLAYS], "Only successes are replayed.", |rig| {
        rig.on_answer(|answer| if answer.status == 409 { answer.headers.remove(REPLAY); });
    }),
    fault("key-ignores-reason", &[KEY_MISMATCH], "Bodies that differ only in `reason` count as the same.", |rig| {
        rig.on_body(|body| if body["reason"].as_str().is_some_and(|reason| reason.len() <= 512) { remove(body, "reason") });
    }),
    fault("short-key-accepted", &[KEY_FORM], "A key of any length is taken.", |rig| {
        on_key(rig, |key| Some(format!("{key:-<22}")));
    }),
    fault("invalid-request-spends-key", &[KEY_NOT_SPENT], "A key is used up by a request that failed validation.", |rig| {
        let spent = Mutex::new(HashSet::new());
        rig.around(move |next, request| {
            let key = request.headers().get(KEY).filter(|key| key.to_str().is_ok_and(|key| ids::is_token(key, 22))).cloned();
            if key.as_ref().is_some_and(|key| lock(&spent).contains(key)) {
                return versioned(Refusal::new(StatusCode::CONFLICT, "idempotency_key_mismatch", "used").into_response());
            }
            let response = next.call(request);
            lock(&spent).extend(key.filter(|_| response.status() == 400));
            response
        });
    }),
    fault("keys-cross-tenants", &[KEY_PER_TENANT], "All tenants share one table of keys.", |rig| {
        rig.trust(|config, request| request.headers().contains_key(KEY) && presents(request, &config.keys.neighbour));
    }),
];
