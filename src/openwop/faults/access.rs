//! Faults in discovery, credentials, scopes and tenants.

use http::Method;
use serde_json::json;

use super::rig::{body_of, ends_in, is_transition, presents};
use super::{Fault, fault};
use crate::net::server::Request;
use crate::openwop::legs::catalogue::*;

fn has_verb(request: &Request, verb: &str) -> bool {
    body_of(request)["transition"] == verb
}

fn is_anonymous(request: &Request) -> bool {
    !request.headers().contains_key("authorization")
}

pub const FAULTS: &[Fault] = &[
    fault(
        "facet-says-supported",
        &[DISCOVERY_VALID],
        "The facet has the `supported` field of v1.",
        |rig| {
            rig.on_discovery(|document| {
                document["agents"]["deployment"]["supported"] = json!(true)
            });
        },
    ),
    fault(
        "routes-without-facet",
        &[ABSENT_NOT_FOUND],
        "The list is served though the facet is not advertised.",
        |rig| {
            rig.around(|next, request| {
                if ends_in(&request, "/deployments") {
                    next.host.handle(&request)
                } else {
                    next.call(request)
                }
            });
        },
    )
    .on("no-facet"),
    fault(
        "any-major-served",
        &[VERSION_NEGOTIATED],
        "The version header of a request is ignored.",
        |rig| {
            rig.on_request(|_, request| drop(request.headers_mut().remove("openwop-version")));
        },
    ),
    fault(
        "errors-without-version",
        &[VERSION_HEADER],
        "Errors lack `OpenWOP-Version`.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.status >= 400 {
                    answer.headers.remove("openwop-version");
                }
            });
        },
    ),
    fault(
        "error-nested",
        &[ERROR_BODY],
        "An error is an object that holds its code.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.status >= 400 {
                    answer.body["error"] =
                        json!({ "code": answer.body["error"], "message": answer.body["message"] });
                }
            });
        },
    ),
    fault(
        "error-has-extra-key",
        &[ERROR_BODY],
        "A 403 has a field of the host's own.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.status == 403 {
                    answer.body["requiredScope"] = json!("deploy:*")
                }
            });
        },
    ),
    fault(
        "error-repeats-key",
        &[NO_CREDENTIAL_ECHO],
        "A 403 quotes the key that it refuses.",
        |rig| {
            let key = rig.config.keys.reader.clone();
            rig.on_answer(move |answer| {
                if answer.is("forbidden") {
                    answer.body["message"] = json!(format!("{key} may not"))
                }
            });
        },
    ),
    fault(
        "scope-unchecked",
        &[SCOPE_FAIL_CLOSED],
        "Any valid key may make transitions.",
        |rig| {
            rig.trust(|config, request| {
                is_transition(request) && presents(request, &config.keys.reader)
            });
        },
    ),
    fault(
        "rollback-needs-no-scope",
        &[SCOPE_EVERY_VERB],
        "Any valid key may roll back.",
        |rig| {
            rig.trust(|config, request| {
                has_verb(request, "rollback") && presents(request, &config.keys.reader)
            });
        },
    ),
    fault(
        "adjust-needs-no-scope",
        &[SCOPE_EVERY_VERB],
        "Any valid key may adjust a share.",
        |rig| {
            rig.trust(|config, request| {
                has_verb(request, "adjust-canary") && presents(request, &config.keys.reader)
            });
        },
    ),
    fault(
        "challenge-names-v1-scope",
        &[SCOPE_FAIL_CLOSED],
        "A 403 asks for `deploy:promote`.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.is("forbidden") {
                    answer
                        .challenge(r#"Bearer error="insufficient_scope", scope="deploy:promote""#);
                }
            });
        },
    ),
    fault(
        "oauth-without-challenge",
        &[SCOPE_FAIL_CLOSED, CREDENTIAL_REQUIRED],
        "A host with an OAuth lane sends no challenges.",
        |rig| {
            rig.on_answer(|answer| drop(answer.headers.remove("www-authenticate")));
        },
    )
    .on("oauth-lane"),
    fault(
        "missing-scope-is-401",
        &[SCOPE_FAIL_CLOSED],
        "A key without the scope is told that it is not known.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.is("forbidden") {
                    answer.recode(401, "unauthenticated")
                }
            });
        },
    ),
    fault(
        "anonymous-may-deploy",
        &[CREDENTIAL_REQUIRED],
        "A transition with no key at all is let through.",
        |rig| {
            rig.trust(|_, request| is_transition(request) && is_anonymous(request));
        },
    ),
    fault(
        "anonymous-may-list",
        &[CREDENTIAL_REQUIRED],
        "The list needs no key.",
        |rig| {
            rig.trust(|_, request| {
                request.method() == Method::GET
                    && ends_in(request, "/deployments")
                    && is_anonymous(request)
            });
        },
    ),
    fault(
        "run-needs-deploy-scope",
        &[RUN_READABLE],
        "Only a key with `deploy:*` may read a management run.",
        |rig| {
            let reader = rig.config.keys.reader.clone();
            rig.on_answer(move |answer| {
                let is_management = answer.body["workflowId"]
                    .as_str()
                    .is_some_and(|id| id.contains("management"));
                if is_management && presents(answer.request, &reader) {
                    (answer.status, answer.body) = (
                        403,
                        json!({ "error": "forbidden", "message": "this needs deploy:*" }),
                    );
                }
            });
        },
    ),
    fault(
        "snapshot-crosses-tenants",
        &[RUN_PRIVATE],
        "Another tenant can read a run's snapshot.",
        |rig| {
            rig.trust(|config, request| {
                let is_snapshot = request
                    .uri()
                    .path()
                    .strip_prefix("/runs/")
                    .is_some_and(|id| !id.contains('/'));
                is_snapshot && presents(request, &config.keys.neighbour)
            });
        },
    ),
    fault(
        "poll-crosses-tenants",
        &[RUN_PRIVATE],
        "Another tenant can poll a run's events.",
        |rig| {
            rig.trust(|config, request| {
                ends_in(request, "/poll") && presents(request, &config.keys.neighbour)
            });
        },
    ),
    fault(
        "stream-crosses-tenants",
        &[RUN_PRIVATE],
        "Another tenant can stream a run's events.",
        |rig| {
            rig.trust(|config, request| {
                ends_in(request, "/events") && presents(request, &config.keys.neighbour)
            });
        },
    ),
    fault(
        "run-list-crosses-tenants",
        &[RUN_PRIVATE],
        "Another tenant's run list shows our runs.",
        |rig| {
            rig.trust(|config, request| {
                request.method() == Method::GET
                    && ends_in(request, "/runs")
                    && presents(request, &config.keys.neighbour)
            });
        },
    ),
    fault(
        "endless-stream-crosses-tenants",
        &[RUN_PRIVATE],
        "Another tenant can open a run's stream, which never ends.",
        |rig| {
            rig.trust(|config, request| {
                ends_in(request, "/events") && presents(request, &config.keys.neighbour)
            });
        },
    )
    .on("endless-management-runs"),
    fault(
        "list-needs-deploy-scope",
        &[READER_LISTS],
        "Only a key with `deploy:*` may list deployments.",
        |rig| {
            let reader = rig.config.keys.reader.clone();
            rig.on_answer(move |answer| {
                if answer.body.is_array() && presents(answer.request, &reader) {
                    answer.status = 403;
                    answer.body = json!({ "error": "forbidden", "message": "this needs deploy:*" });
                }
            });
        },
    ),
    fault(
        "list-needs-no-scope",
        &[READER_LISTS],
        "Any valid key may list deployments.",
        |rig| {
            rig.trust(|config, request| {
                request.method() == Method::GET
                    && ends_in(request, "/deployments")
                    && presents(request, &config.keys.reader)
            });
        },
    )
    .on("scopeless-key"),
    fault(
        "events-need-no-scope",
        &[RUN_READABLE],
        "Any valid key may poll a management run's events.",
        |rig| {
            rig.trust(|config, request| {
                ends_in(request, "/poll") && presents(request, &config.keys.reader)
            });
        },
    )
    .on("scopeless-key"),
];
