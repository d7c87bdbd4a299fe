//! What the vendor APIs have in common: routing by host, credentials, operations and replies.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use wiremock::{Request, ResponseTemplate};

use super::call::{Action, Platform, RemoteRule};
use super::crowdstrike::Falcon;
use super::defender::Graph;
use super::sentinel_one::Star;
use super::{control, elastic};

const CREDENTIAL_PREFIX: &str = "mock-";
const APIS: [&dyn Api; 3] = [&Graph, &Star, &Falcon];

/// One vendor's spelling of the same few operations.
pub trait Api {
    fn platform(&self) -> Platform;
    /// Host names; `*.` stands for any one label.
    fn hosts(&self) -> &'static [&'static str];
    /// The tenant whose credentials the request carries.
    fn tenant(&self, request: &Request) -> Option<String>;
    /// What the request asks for, once per rule it names. Empty for a route that is not mocked.
    fn operations(&self, request: &Request) -> Vec<Operation>;
    /// The id that the vendor gives to its `serial`th rule.
    fn mint(&self, serial: u64) -> String;
    fn success(&self, action: Action, tenant: &str, rules: &[RemoteRule]) -> Reply;
    fn failure(&self, status: u16, message: &str) -> Reply;
}

pub struct Operation {
    pub action: Action,
    pub id: Option<String>,
    pub name: Option<String>,
    pub enabled: Option<bool>,
}

impl Operation {
    pub fn new(action: Action, id: Option<&str>) -> Self {
        Self {
            action,
            id: id.map(String::from),
            name: None,
            enabled: None,
        }
    }

    pub fn setting(self, name: &Value, enabled: Option<bool>) -> Self {
        Self {
            name: name.as_str().map(String::from),
            enabled,
            ..self
        }
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// `Null` sends no body.
    pub body: Value,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body,
        }
    }

    pub fn into_template(self) -> ResponseTemplate {
        let template = ResponseTemplate::new(self.status).append_headers(self.headers);
        match self.body {
            Value::Null => template,
            body => template.set_body_json(body),
        }
    }
}

pub fn api_of(platform: Platform) -> &'static dyn Api {
    match platform {
        Platform::Defender => &Graph,
        Platform::SentinelOne => &Star,
        Platform::Crowdstrike => &Falcon,
    }
}

pub fn api_at(host: &str) -> Option<&'static dyn Api> {
    let serves = |api: &&dyn Api| api.hosts().iter().any(|known| covers(known, host));
    APIS.into_iter()
        .find(serves)
        .filter(|_| host != elastic::HOST)
}

/// Every name on the certificate.
pub fn hosts() -> impl Iterator<Item = &'static str> {
    let vendors = APIS.into_iter().flat_map(|api| api.hosts()).copied();
    vendors.chain([elastic::HOST, control::HOST])
}

pub fn is_mocked(host: &str) -> bool {
    let host = host.to_ascii_lowercase();
    hosts().any(|known| covers(known, &host))
}

fn covers(known: &str, host: &str) -> bool {
    match known.strip_prefix("*.") {
        Some(domain) => host.split_once('.').is_some_and(|(_, rest)| rest == domain),
        None => known == host,
    }
}

pub fn host(request: &Request) -> String {
    let host = header(request, "host").unwrap_or_default();
    host.trim_end_matches(":443").to_ascii_lowercase()
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}

/// The token in an `Authorization` header of this scheme.
pub fn token<'a>(request: &'a Request, scheme: &str) -> Option<&'a str> {
    let (given, token) = header(request, "authorization")?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(token)
}

/// The tenant id, client id or token that the mocks take to mean `tenant`.
pub fn credential(tenant: &str) -> String {
    // With `_` for `%`, so that it reads the same whether or not a client encodes it for a URL.
    let encoded = utf8_percent_encode(tenant, NON_ALPHANUMERIC)
        .to_string()
        .replace('%', "_");
    format!("{CREDENTIAL_PREFIX}{encoded}")
}

/// The reverse of [`credential`].
pub fn tenant_named_by(credential: &str) -> Option<String> {
    Some(decode(
        &credential
            .strip_prefix(CREDENTIAL_PREFIX)?
            .replace('_', "%"),
    ))
}

/// The tenant behind an identifier that is no secret, so any other value can name itself.
pub fn tenant_identified_by(identifier: &str) -> String {
    tenant_named_by(identifier).unwrap_or_else(|| identifier.to_owned())
}

pub fn decode(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

pub fn form_field(request: &Request, name: &str) -> Option<String> {
    url::form_urlencoded::parse(&request.body)
        .find(|(key, value)| key == name && !value.is_empty())
        .map(|(_, value)| value.into_owned())
}

/// The values of the `ids` query parameter, repeated or separated by commas.
pub fn query_ids(request: &Request) -> Vec<String> {
    let lists = request.url.query_pairs().filter(|(key, _)| key == "ids");
    lists
        .flat_map(|(_, list)| list.split(',').map(String::from).collect::<Vec<_>>())
        .collect()
}

/// The JSON body, or `Null`.
pub fn json(request: &Request) -> Value {
    request.body_json().unwrap_or_default()
}
