//! Hosts that are reached, shared or guarded in another way.

use std::sync::atomic::{AtomicUsize, Ordering};

use http::{Method, StatusCode};
use serde_json::json;

use super::{Variant, variant};
use crate::openwop::faults::refusals::stray_run;
use crate::openwop::faults::rig::{body_of, is_transition, present, presents};
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::versioned;

pub const VARIANTS: &[Variant] = &[
    variant(
        "discreet",
        "Another tenant's run is 404, no challenge is sent, and codes and details are the host's choice.",
        |rig| {
            rig.on_answer(|answer| {
                answer.headers.remove("www-authenticate");
                match answer.body["error"].as_str() {
                    Some("id_tenant_mismatch") => answer.recode(404, "not_found"),
                    Some("unauthenticated") => answer.recode(401, "identity_unverified"),
                    Some("interrupt_already_resolved") => answer.recode(404, "not_found"),
                    Some("deployment_state_conflict") => {
                        answer.body["details"]["allowed"] = json!([])
                    }
                    Some("not_found")
                        if body_of(answer.request)["version"].is_string()
                            && answer.body["message"] == "no such version" =>
                    {
                        answer.recode(400, "validation_error");
                    }
                    _ => {}
                }
            });
        },
    ),
    variant(
        "oauth-lane",
        "An OAuth lane is advertised, so challenges are owed.",
        |rig| {
            rig.on_discovery(|document| document["auth"]["lanes"][0]["lane"] = json!("oauth2"));
        },
    ),
    variant(
        "foreign-low-scope-key",
        "The key without `deploy:*` belongs to the second tenant.",
        |rig| {
            rig.on_request(|config, request| {
                if !is_transition(request) && presents(request, &config.keys.reader) {
                    present(request, &config.keys.neighbour);
                }
            });
        },
    ),
    variant(
        "busy-tenant",
        "Someone else starts management runs in the tenant all the time.",
        |rig| {
            let requests = AtomicUsize::new(0);
            rig.around(move |next, request| {
                if requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(3) {
                    stray_run(next);
                }
                next.call(request)
            });
        },
    ),
    variant(
        "throttled",
        "Every seventh request is 429 with `Retry-After`.",
        |rig| {
            let requests = AtomicUsize::new(1);
            rig.around(
                move |next, request| match requests.fetch_add(1, Ordering::Relaxed) % 7 {
                    0 => versioned(
                        Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "slow down")
                            .with_retry_after(0)
                            .into_response(),
                    ),
                    _ => next.call(request),
                },
            );
        },
    ),
    variant("base-path", "The base URL has a path of its own.", |rig| {
        rig.base_path = "/api/wop";
        rig.around(|next, mut request| {
            match request
                .uri()
                .to_string()
                .strip_prefix("/api/wop")
                .and_then(|rest| rest.parse().ok())
            {
                Some(uri) => *request.uri_mut() = uri,
                None => return Refusal::not_found("page").into_response(),
            }
            next.call(request)
        });
    }),
    variant(
        "scopeless-key",
        "The key without `deploy:*` has no other scope either.",
        |rig| {
            rig.around(|next, request| {
                if request.method() != Method::GET
                    || !presents(&request, &next.host.config.keys.reader)
                {
                    return next.call(request);
                }
                let refusal =
                    Refusal::new(StatusCode::FORBIDDEN, "forbidden", "this needs runs:read")
                        .with_challenge(r#"Bearer error="insufficient_scope", scope="runs:read""#);
                versioned(refusal.into_response())
            });
        },
    ),
];
