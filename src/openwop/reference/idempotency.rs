//! `Idempotency-Key`: each keyed request is carried out once, and its answer kept.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use http::StatusCode;
use ring::digest::{Context, SHA256};
use serde_json::Value;

use super::auth::Caller;
use super::error::Refusal;
use super::wire::{self, Request, Response};
use super::{ids, lock};

const RETENTION: Duration = Duration::from_secs(24 * 60 * 60);
/// An answer may not be forgotten early, so beyond this many new keys are turned away.
const MAX_KEYS: usize = 100_000;

type Fingerprint = [u8; 32];

struct Entry {
    body: Fingerprint,
    /// `None` while the first request is being carried out.
    answer: Option<(StatusCode, Vec<u8>)>,
}

#[derive(Default)]
struct Entries {
    by_key: HashMap<Fingerprint, Entry>,
    expiries: VecDeque<(Instant, Fingerprint)>,
}

#[derive(Default)]
pub struct Answers(Mutex<Entries>);

impl Answers {
    /// Runs `operation`, unless the request's key says that it already ran.
    pub fn once(
        &self,
        caller: Caller,
        endpoint: &[&str],
        request: &Request,
        operation: impl FnOnce() -> Result<Response, Refusal>,
    ) -> Result<Response, Refusal> {
        let Some(key) = wire::header(request, "idempotency-key") else {
            return operation();
        };
        if !ids::is_token(key, 22) {
            let message = "a key is 22 to 128 letters, digits or any of . _ ~ -";
            return Err(Refusal::new(
                StatusCode::BAD_REQUEST,
                "idempotency_key_invalid",
                message,
            ));
        }
        let key = fingerprint(&[&[caller.tenant, key], endpoint].concat());
        let body = fingerprint(&[&canonical(request.body())]);
        if let Some(replay) = lock(&self.0).claim(key, body, Instant::now())? {
            return Ok(replay);
        }
        let response = operation().unwrap_or_else(Refusal::into_response);
        lock(&self.0).settle(key, &response, Instant::now());
        Ok(response)
    }
}

impl Entries {
    /// The stored answer, or `None` once the key is reserved for this request.
    fn claim(
        &mut self,
        key: Fingerprint,
        body: Fingerprint,
        now: Instant,
    ) -> Result<Option<Response>, Refusal> {
        while let Some((_, expired)) = self.expiries.pop_front_if(|(expiry, _)| *expiry < now) {
            self.by_key.remove(&expired);
        }
        let conflict = |code, message| Refusal::new(StatusCode::CONFLICT, code, message);
        match self.by_key.get(&key) {
            Some(entry) if entry.body != body => Err(conflict(
                "idempotency_key_mismatch",
                "the key was used with another body",
            )),
            Some(Entry { answer: None, .. }) => Err(conflict(
                "idempotency_in_flight",
                "the key's first request is still running",
            )),
            Some(Entry {
                answer: Some((status, body)),
                ..
            }) => {
                let mut replay = wire::json(*status, &());
                replay.body_mut().clone_from(body);
                wire::set_header(&mut replay, "openwop-idempotent-replay", "true");
                Ok(Some(replay))
            }
            None if self.by_key.len() >= MAX_KEYS => {
                let message = "this host holds as many idempotency keys as it can";
                Err(Refusal::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "service_unavailable",
                    message,
                )
                .with_retry_after(3600))
            }
            None => {
                self.by_key.insert(key, Entry { body, answer: None });
                Ok(None)
            }
        }
    }

    /// Keeps a final answer. One that the caller can put right frees the key again.
    fn settle(&mut self, key: Fingerprint, response: &Response, now: Instant) {
        if matches!(response.status().as_u16(), 400 | 401 | 403 | 429 | 500..) {
            self.by_key.remove(&key);
        } else if let Some(entry) = self.by_key.get_mut(&key) {
            entry.answer = Some((response.status(), response.body().clone()));
            self.expiries.push_back((now + RETENTION, key));
        }
    }
}

/// Spacing and the order of keys do not make a body another body.
fn canonical(body: &[u8]) -> String {
    match serde_json::from_slice::<Value>(body) {
        Ok(mut value) => {
            value.sort_all_objects();
            value.to_string()
        }
        Err(_) => String::from_utf8_lossy(body).into_owned(),
    }
}

fn fingerprint(parts: &[&str]) -> Fingerprint {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&part.len().to_le_bytes());
        context.update(part.as_bytes());
    }
    context
        .finish()
        .as_ref()
        .try_into()
        .expect("SHA-256 gives 32 bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_turns_new_keys_away_until_old_ones_expire() {
        let (mut entries, start) = (Entries::default(), Instant::now());
        let key = |number: usize| fingerprint(&[&number.to_string()]);
        for number in 0..MAX_KEYS {
            assert!(entries.claim(key(number), key(0), start).unwrap().is_none());
            entries.settle(key(number), &Response::default(), start);
        }
        let last_moment = start + RETENTION;
        assert!(
            entries
                .claim(key(0), key(0), last_moment)
                .unwrap()
                .is_some()
        );
        let refusal = entries
            .claim(key(MAX_KEYS), key(0), last_moment)
            .unwrap_err();
        assert_eq!(refusal.code, "service_unavailable");
        assert!(
            entries
                .claim(key(MAX_KEYS), key(0), last_moment + RETENTION)
                .unwrap()
                .is_none()
        );
        assert_eq!(entries.by_key.len(), 1);
    }
}
