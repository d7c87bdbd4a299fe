//! Version negotiation, and the documents that need no credential.

use http::StatusCode;
use http::header::ETAG;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::config::Facet;
use super::error::Refusal;
use super::wire::{self, Request, Response};
use super::{auth, reads, workflows};

pub const PROTOCOL: &str = "2.0";
const NAME: &str = "shakedown-reference";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The minor of a requested version selects nothing.
pub fn negotiate(request: &Request) -> Result<(), Refusal> {
    let asked = wire::header(request, "openwop-version").unwrap_or(PROTOCOL);
    let (major, minor) = asked.split_once('.').unwrap_or((asked, "0"));
    if major != "2" || minor.parse::<u32>().is_err() {
        let message = "this host serves major 2 only";
        return Err(Refusal::new(
            StatusCode::NOT_ACCEPTABLE,
            "protocol_version_unsupported",
            message,
        )
        .with_details(json!({ "protocolVersions": [PROTOCOL] })));
    }
    if request.uri().path().starts_with("/v1/") {
        let message = "paths of major 2 have no /v1 prefix";
        return Err(Refusal::new(
            StatusCode::BAD_REQUEST,
            "protocol_version_mismatch",
            message,
        ));
    }
    Ok(())
}

pub fn answer(facet: &Facet, request: &Request) -> Response {
    let mut response = wire::json(StatusCode::OK, &document(facet));
    let tag = format!(
        "\"{}\"",
        hex::encode(&digest(&SHA256, response.body()).as_ref()[..16])
    );
    wire::set_header(&mut response, ETAG, &tag);
    let mut held = wire::header(request, "if-none-match")
        .unwrap_or_default()
        .split(',');
    if held.any(|held| [&tag, "*"].contains(&held.trim().trim_start_matches("W/"))) {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
        response.body_mut().clear();
    }
    response
}

fn document(facet: &Facet) -> Value {
    json!({
        "protocolVersions": [PROTOCOL],
        "preferredVersion": PROTOCOL,
        "eventLogSchemaVersion": 3,
        "implementation": { "name": NAME, "version": VERSION },
        "fixtures": [workflows::CHANNEL_FIXTURE, workflows::FAILING_SUITE],
        "agents": family("witnessable-gated", json!({
            "deployment": {
                "channels": facet.channels,
                "canary": facet.canary,
                "rollback": facet.rollback,
                "states": facet.states,
            },
            "evalSuite": { "modes": ["golden"] },
        })),
        "replay": family("witnessable-gated", json!({
            "modes": ["replay", "branch"],
            "effectSeamsManifest": "/host/effect-seams",
        })),
        "runList": family("witnessable-gated", json!({
            "maxPageSize": reads::MAX_PAGE,
            "filters": ["workflowId", "status"],
        })),
        "authorization": family("witnessable-gated", json!({ "failClosed": true })),
        "interrupt": family("witnessable-gated", json!({ "tokenAlgs": ["hs256"] })),
        "auth": family("seam-gated", json!({
            "lanes": [{
                "lane": "api-key",
                "issuers": [auth::ISSUER],
                "revocation": "next-request",
                "minimumAssurance": "bearer",
            }],
        })),
    })
}

fn family(witness: &str, mut facets: Value) -> Value {
    facets["status"] = json!("experimental");
    facets["since"] = json!(PROTOCOL);
    facets["until"] = json!("2.1");
    facets["witness"] = json!(witness);
    facets
}

/// No workflow of this host has an outside effect, so a replay has nothing to guard.
pub fn effect_seams() -> Response {
    let build = json!({ "kind": "commit", "id": format!("v{VERSION}") });
    let host = json!({ "name": NAME, "build": build });
    wire::json(
        StatusCode::OK,
        &json!({ "manifestVersion": "1", "host": host, "seams": [] }),
    )
}
