//! Who is turned away: callers without a key, without the scope, or from another tenant.

use serde::{Deserialize, Serialize};

use super::agent::{Agent, body_of};
use super::api::{Api, Call, Caller};
use super::audit::check_snapshot;
use super::traffic::{Pinned, fixture_run};
use super::wire::{deployments_path, items, run_path, segment};
use crate::net::Request;
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::{
    CREDENTIAL_REQUIRED, READER_LISTS, RUN_PRIVATE, RUN_READABLE,
};
use crate::openwop::target::{LOW_SCOPE_KEY, TENANT_B_KEY};
use crate::runner::{Probe, Step, Stop};

/// The ways to read a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum View {
    Snapshot,
    /// The snapshot again, with `%2F` in the id.
    PercentEncoded,
    Poll,
    Stream,
    List,
}

impl View {
    pub const ALL: [Self; 5] = [
        Self::Snapshot,
        Self::PercentEncoded,
        Self::Poll,
        Self::Stream,
        Self::List,
    ];

    fn request(self, api: &Api, run_id: &str) -> Option<Request> {
        let path = run_path(run_id);
        Some(match self {
            Self::Snapshot => Request::get(path),
            Self::PercentEncoded => Request::get(format!("/runs/{}", segment(run_id))),
            Self::Poll => Request::get(format!("{path}/events/poll?timeout=1")),
            Self::Stream => Request::get(format!("{path}/events"))
                .header("Accept", "text/event-stream, application/json"),
            Self::List => Request::get(api.offer.run_page()?),
        })
    }
}

impl Agent<'_> {
    /// Sends a legal transition as a caller who may not make it. Gives none if there is no such key.
    pub fn unauthorized(
        &mut self,
        leg: &Leg,
        caller: Caller,
        request: Request,
    ) -> Step<Option<Call>> {
        let (api, id) = (self.api, self.id);
        if let Err(stop) = api.endpoint.key_of(caller) {
            return api.judge.give_up(leg, stop).map(|()| None);
        }
        let expect = |probe: &Probe, call: &Call| match caller {
            Caller::LowScope => check_forbidden(probe, api, call, id),
            _ => check_unauthenticated(probe, api, call),
        };
        self.refuse(leg, caller, request, expect).map(Some)
    }

    /// Reads the list without a valid key.
    pub fn list_as_stranger(&self, caller: Caller) -> Step {
        let call = self
            .api
            .send(caller, Request::get(deployments_path(self.id)))?;
        self.api.judge.rule(CREDENTIAL_REQUIRED, &[&call], |probe| {
            check_unauthenticated(probe, self.api, &call)
        })
    }

    /// Reads the list with the key that lacks `deploy:*`. A run shows whether it has `runs:read`.
    pub fn list_as_reader(&self) -> Step {
        let (api, reader) = (self.api, Caller::LowScope);
        if !api.judge.wants(READER_LISTS) {
            return Ok(());
        }
        let Some(read) = self.read_ordinary_run(reader)? else {
            return api.judge.give_up(
                READER_LISTS,
                Stop::blocked("there is no run of the fixture to try the key on"),
            );
        };
        let list = api.send(reader, Request::get(deployments_path(self.id)))?;
        api.judge.rule(READER_LISTS, &[&read, &list], |probe| {
            if read.succeeded() {
                probe.check(
                    list.succeeded(),
                    "the list, for a key that can read runs",
                    &list,
                )
            } else if lacks_read_scope(&read) {
                probe.check(
                    !list.succeeded(),
                    "a refusal of a key that lacks runs:read",
                    &list,
                )
            } else {
                Err(Stop::Skipped(format!(
                    "it is not known whether {LOW_SCOPE_KEY} has runs:read ({read})"
                )))
            }
        })
    }

    /// Reads one of the tenant's management runs, which only its own readers may.
    pub fn read_as(&self, caller: Caller, run_id: &str, view: View) -> Step {
        let (api, judge) = (self.api, &self.api.judge);
        let leg = match caller {
            Caller::Neighbour => RUN_PRIVATE,
            Caller::Nobody | Caller::WrongKey => CREDENTIAL_REQUIRED,
            _ => RUN_READABLE,
        };
        let is_reader = leg.id == RUN_READABLE.id;
        let Some(request) = view.request(api, run_id).filter(|_| judge.cares_for(leg)) else {
            return Ok(());
        };
        match api.endpoint.key_of(caller) {
            Err(stop) if !is_reader => return judge.give_up(leg, stop),
            Err(_) => return Ok(()),
            // A host need not end the stream of a management run, nor list an old one.
            Ok(_) if is_reader && matches!(view, View::Stream | View::List) => return Ok(()),
            Ok(_) => {}
        }
        let call = api.send(caller, request)?;
        if caller == Caller::LowScope {
            match self.read_ordinary_run(caller)? {
                Some(read) if read.succeeded() => {}
                Some(read) if lacks_read_scope(&read) || read.is(403, "id_tenant_mismatch") => {
                    return judge.rule(leg, &[&read, &call], |probe| {
                        probe.check(!call.succeeded(), "a refusal, as for any other run", &call)
                    });
                }
                _ => return Ok(()),
            }
        }
        judge.rule(leg, &[&call], |probe| match (caller, view) {
            (Caller::Neighbour, _) => self.check_private(probe, &call, run_id, view),
            // A host without streams has no such route to guard.
            (Caller::Nobody | Caller::WrongKey, View::Stream) if call.status() == 404 => Ok(()),
            (Caller::Nobody | Caller::WrongKey, _) => check_unauthenticated(probe, api, &call),
            (_, View::Poll) => call.expect_ok(probe),
            _ => check_snapshot(probe, &call, run_id),
        })
    }

    /// Only a caller with `runs:read` in our tenant can read a run of the fixture.
    fn read_ordinary_run(&self, caller: Caller) -> Step<Option<Call>> {
        let read = |run: &Pinned| self.api.send(caller, Request::get(run_path(&run.run_id)));
        self.traffic.runs.first().map(read).transpose()
    }

    fn check_private(&self, probe: &Probe, call: &Call, run_id: &str, view: View) -> Step {
        let expected = "403 id_tenant_mismatch or 404 not_found";
        let turned_away = call.is(403, "id_tenant_mismatch") || call.is(404, "not_found");
        if view == View::List && call.succeeded() {
            let tenant = |id: &str| id.split('/').next().map(str::to_owned);
            let ours = items(&call.body["runs"])
                .iter()
                .filter_map(|run| run["runId"].as_str())
                .find(|id| tenant(id) == tenant(run_id));
            return self.unless_misconfigured(
                run_id,
                probe.check(
                    ours.is_none(),
                    "only the caller's own runs",
                    ours.unwrap_or_default(),
                ),
            );
        }
        if matches!(view, View::Stream | View::List) && !call.succeeded() {
            return probe.check(call.status() != 500, expected, call);
        }
        self.unless_misconfigured(run_id, probe.check(turned_away, expected, call))
    }

    /// Passes on a verdict about the second tenant, unless its key is not what it is said to be.
    pub fn unless_misconfigured(&self, our_run_id: &str, verdict: Step) -> Step {
        if verdict.is_ok() {
            return verdict;
        }
        let list = self
            .api
            .send(Caller::Neighbour, Request::get(deployments_path(self.id)))?;
        if matches!(list.status(), 401 | 403) {
            return Err(Stop::Blocked(format!(
                "{TENANT_B_KEY} cannot read in its own tenant ({list})"
            )));
        }
        let theirs = self.api.send(Caller::Neighbour, fixture_run())?;
        let tenant =
            |run_id: Option<&str>| run_id?.split_once('/').map(|(tenant, _)| tenant.to_owned());
        let ours = tenant(Some(our_run_id));
        if ours.is_some() && ours == tenant(theirs.body["runId"].as_str()) {
            return Err(Stop::Blocked(format!(
                "{TENANT_B_KEY} belongs to the same tenant as the main key"
            )));
        }
        verdict
    }
}

/// Whether the host itself says so. A bare 403 may have another cause, such as who owns the run.
fn lacks_read_scope(read: &Call) -> bool {
    let challenge = read.reply.header("www-authenticate").unwrap_or_default();
    read.status() == 403 && parameter(challenge, "scope") == Some("runs:read")
}

fn check_forbidden(probe: &Probe, api: &Api, call: &Call, agent_id: &str) -> Step {
    if matches!(call.status(), 401 | 404) {
        let own = api.send(Caller::LowScope, Request::get(deployments_path(agent_id)))?;
        if own.status() == 401 {
            return Err(Stop::Blocked(format!(
                "the host does not accept {LOW_SCOPE_KEY} ({own})"
            )));
        }
        // The key may be of another tenant, and a host may look the version up before the scope.
        let lacks_version = own.succeeded()
            && !items(&own.body)
                .iter()
                .any(|record| record["version"] == body_of(&call.request)["version"]);
        if lacks_version {
            return call.expect(probe, 404, "not_found");
        }
    }
    call.expect(probe, 403, "forbidden")?;
    let challenge = call.reply.header("www-authenticate");
    if challenge.is_none() && !api.offer.owes_challenges() {
        return Ok(());
    }
    let scopes: Vec<_> = challenge
        .and_then(|text| parameter(text, "scope"))
        .unwrap_or_default()
        .split(' ')
        .collect();
    let is_per_verb = |scope: &&str| scope.starts_with("deploy:") && *scope != "deploy:*";
    let holds = scopes.contains(&"deploy:*") && !scopes.iter().any(is_per_verb);
    probe.check(
        holds,
        r#"a challenge with scope="deploy:*""#,
        challenge.unwrap_or("no challenge"),
    )
}

fn check_unauthenticated(probe: &Probe, api: &Api, call: &Call) -> Step {
    probe.check(call.status() == 401, 401, call)?;
    if !api.offer.owes_challenges() {
        return Ok(());
    }
    let challenge = call
        .reply
        .header("www-authenticate")
        .unwrap_or("no challenge");
    let (error, expected) = match call.caller {
        Caller::Nobody => (None, "a Bearer challenge without an error"),
        _ => (
            Some("invalid_token"),
            r#"a Bearer challenge with error="invalid_token""#,
        ),
    };
    let is_bearer = challenge.to_ascii_lowercase().contains("bearer");
    probe.check(
        is_bearer && parameter(challenge, "error") == error,
        expected,
        challenge,
    )
}

/// The value of `name=value` or `name="value"` in a challenge.
fn parameter<'t>(challenge: &'t str, name: &str) -> Option<&'t str> {
    let assignment = format!("{name}=");
    let (start, _) = challenge
        .match_indices(&assignment)
        .find(|(start, _)| challenge[..*start].ends_with([' ', ',']))?;
    let value = &challenge[start + assignment.len()..];
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([' ', ',']).next(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_parameter_is_found_by_its_whole_name() {
        let challenge =
            r#"Bearer x_scope="a",scope="runs:read deploy:*", error=insufficient_scope"#;
        assert_eq!(parameter(challenge, "scope"), Some("runs:read deploy:*"));
        assert_eq!(parameter(challenge, "error"), Some("insufficient_scope"));
        assert_eq!(parameter("Bearer", "error"), None);
    }
}
