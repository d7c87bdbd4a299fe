//! Faults in how a host honours `Idempotency-Key`.

use std::collections::HashSet;
use std::sync::Mutex;

use http::{HeaderValue, StatusCode};

use super::refusals::stray_run;
use super::rig::{Rig, presents, remove};
use super::{Fault, fault};
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::{ids, lock, versioned};

const KEY: &str = "idempotency-key";

const REPLAY: &str = "openwop-idempotent-replay";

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

pub const FAULTS: &[Fault] = &[
    fault(
        "key-ignored",
        &[KEY_REPLAYS, KEY_MISMATCH, KEY_FORM, KEY_RACE],
        "`Idempotency-Key` is ignored.",
        |rig| {
            on_key(rig, |_| None);
        },
    ),
    fault(
        "replay-unmarked",
        &[KEY_REPLAYS],
        "A replayed answer lacks its header.",
        |rig| {
            rig.on_answer(|answer| drop(answer.headers.remove(REPLAY)));
        },
    ),
    fault(
        "replay-runs-again",
        &[REFUSAL_CREATES_NO_RUN],
        "A replayed success leaves a second management run behind.",
        |rig| {
            rig.around(|next, request| {
                let response = next.call(request);
                if response.status() == 200 && response.headers().contains_key(REPLAY) {
                    stray_run(next);
                }
                response
            });
        },
    ),
    fault(
        "conflict-not-stored",
        &[KEY_REPLAYS],
        "Only successes are replayed.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.status == 409 {
                    answer.headers.remove(REPLAY);
                }
            });
        },
    ),
    fault(
        "key-ignores-reason",
        &[KEY_MISMATCH],
        "Bodies that differ only in `reason` count as the same.",
        |rig| {
            rig.on_body(|body| {
                if body["reason"]
                    .as_str()
                    .is_some_and(|reason| reason.len() <= 512)
                {
                    remove(body, "reason")
                }
            });
        },
    ),
    fault(
        "short-key-accepted",
        &[KEY_FORM],
        "A key of any length is taken.",
        |rig| {
            on_key(rig, |key| Some(format!("{key:-<22}")));
        },
    ),
    fault(
        "invalid-request-spends-key",
        &[KEY_NOT_SPENT],
        "A key is used up by a request that failed validation.",
        |rig| {
            let spent = Mutex::new(HashSet::new());
            rig.around(move |next, request| {
                let key = request
                    .headers()
                    .get(KEY)
                    .filter(|key| key.to_str().is_ok_and(|key| ids::is_token(key, 22)))
                    .cloned();
                if key.as_ref().is_some_and(|key| lock(&spent).contains(key)) {
                    return versioned(
                        Refusal::new(StatusCode::CONFLICT, "idempotency_key_mismatch", "used")
                            .into_response(),
                    );
                }
                let response = next.call(request);
                lock(&spent).extend(key.filter(|_| response.status() == 400));
                response
            });
        },
    ),
    fault(
        "keys-cross-tenants",
        &[KEY_PER_TENANT],
        "All tenants share one table of keys.",
        |rig| {
            rig.trust(|config, request| {
                request.headers().contains_key(KEY) && presents(request, &config.keys.neighbour)
            });
        },
    ),
];
