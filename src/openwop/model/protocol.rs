//! Discovery, version negotiation, and the answer for what a host does not have.

use serde_json::json;

use super::api::{Api, Call, Caller};
use super::judge::{field_is, fits};
use super::offer::DISCOVERY;
use super::wire::{CHANNEL_AGENT, deployments_path, items};
use crate::net::Request;
use crate::openwop::legs::catalogue::{
    ABSENT_NOT_FOUND, CREDENTIAL_REQUIRED, DISCOVERY_VALID, VERSION_NEGOTIATED,
};
use crate::runner::{Step, Stop};

const UNKNOWN_AGENT: &str = "shakedown.no-such-agent";

impl Api<'_> {
    /// Without the facet only a wrong answer is entered, or such a host would read as one that conforms.
    pub fn require_facet(&self) -> Step {
        if self.offer.has_facet() {
            return Ok(());
        }
        if let Ok(call) = self.get(&deployments_path(CHANNEL_AGENT))
            && !call.is(404, "not_found")
            && call.status() != 403
        {
            self.expect_absent(&call)?;
        }
        Err(Stop::inapplicable(
            "the host does not advertise agents.deployment",
        ))
    }

    pub fn check_discovery(&self) -> Step {
        let (call, document) = (&self.offer.discovery, self.offer.document());
        self.inspect(call)?;
        self.judge.rule(DISCOVERY_VALID, &[call], |probe| {
            fits(probe, "discovery", document)?;
            let (preferred, listed) =
                (&document["preferredVersion"], &document["protocolVersions"]);
            probe.check(
                items(listed).contains(preferred),
                format_args!("a preferredVersion from {listed}"),
                preferred,
            )
        })
    }

    pub fn check_negotiation(&self) -> Step {
        let ask = |version| {
            self.send(
                Caller::Nobody,
                Request::get(DISCOVERY).header("OpenWOP-Version", version),
            )
        };
        let (bare, unknown) = (ask("2")?, ask("99.0")?);
        self.judge
            .rule(VERSION_NEGOTIATED, &[&bare], |probe| bare.expect_ok(probe))?;
        self.judge.rule(VERSION_NEGOTIATED, &[&unknown], |probe| {
            unknown.expect(probe, 406, "protocol_version_unsupported")?;
            let listed = self.offer.document()["protocolVersions"].clone();
            field_is(probe, &unknown.body["details"], "protocolVersions", listed)
        })
    }

    /// The credential is checked before anything is looked up. Only fixture agents get transitions.
    pub fn check_unknown_agent(&self) -> Step {
        let request = Request::get(deployments_path(UNKNOWN_AGENT));
        let anonymous = self.send(Caller::Nobody, request.clone())?;
        self.judge
            .rule(CREDENTIAL_REQUIRED, &[&anonymous], |probe| {
                probe.check(anonymous.status() == 401, 401, &anonymous)
            })?;
        let call = self.send(Caller::Operator, request)?;
        // An empty list is a true answer too, and a key's lack of scope is reported with the fixture agent.
        if call.body == json!([]) || call.status() == 403 {
            return Ok(());
        }
        self.expect_absent(&call)
    }

    fn expect_absent(&self, call: &Call) -> Step {
        self.judge.rule(ABSENT_NOT_FOUND, &[call], |probe| {
            call.expect(probe, 404, "not_found")
        })
    }
}
