//! The bodies that the write routes accept.

use serde_json::{Map, Value};

use super::fields::*;
use crate::openagents::reference::plane::{Intent, Terms, Verdict};
use crate::openagents::reference::records::{
    Bytes, Concurrency, Decision, Environment, Kind, Protection, Role, Source,
};
use crate::openagents::reference::refusal::{Refusal, Result};

pub type Body = Map<String, Value>;

const MAX_ITEMS: usize = 20;
const MAX_SECONDS: i64 = i32::MAX as i64;

/// Merges a PUT into the stored environment, or into the defaults.
pub fn environment(
    body: &Body,
    repository: &str,
    name: &str,
    stored: Option<Environment>,
) -> Result<Environment> {
    if body.get("provider").and_then(Value::as_str) != Some("fake") {
        return Err(Refusal::UnknownProvider);
    }
    let mut fields = Fields::new(body);
    if !is_identifier(name, 60, u8::is_ascii_lowercase, b'-') {
        fields.reject(
            "name",
            "must be up to 60 lower-case letters, digits and dashes, starting with a letter",
        );
    }
    if stored.is_none() && !body.contains_key("kind") {
        fields.reject("kind", "is required");
    }
    let mut it = stored.unwrap_or_else(|| Environment {
        repository: repository.into(),
        name: name.into(),
        kind: Kind::Staging,
        provider: "fake".into(),
        provider_config: Map::new(),
        secret_references: Vec::new(),
        retention_days: 90,
        protection: Protection::default(),
    });
    let secret_name = string_that("a name such as CDN_KEY", |name| {
        is_identifier(name, 80, u8::is_ascii_uppercase, b'_')
    });
    fields.merge(
        "kind",
        &mut it.kind,
        choice("preview, staging or production"),
    );
    fields.merge("provider_config", &mut it.provider_config, provider_config);
    fields.merge(
        "secret_references",
        &mut it.secret_references,
        list(0..=MAX_ITEMS, secret_name),
    );
    fields.merge("retention_days", &mut it.retention_days, integer(1..=3650));
    fields.nested("protection", |fields| {
        protection(fields, &mut it.protection)
    });
    if it.kind == Kind::Production && it.protection.concurrency == Concurrency::Supersede {
        fields.reject("protection", "must not make production supersede");
    }
    fields.finish(|| Some(it))
}

fn is_identifier(name: &str, longest: usize, is_letter: fn(&u8) -> bool, separator: u8) -> bool {
    let bytes = name.as_bytes();
    bytes.len() <= longest
        && bytes.first().is_some_and(is_letter)
        && bytes
            .iter()
            .all(|byte| is_letter(byte) || byte.is_ascii_digit() || *byte == separator)
}

fn provider_config(value: &Value) -> Parsed<Body> {
    let is_setting = |(key, value): (&String, &Value)| {
        key.len() <= 60
            && (value.is_boolean()
                || value.is_i64()
                || value.as_str().is_some_and(|text| text.len() <= 500))
    };
    let config = value
        .as_object()
        .filter(|config| config.len() <= MAX_ITEMS && config.iter().all(is_setting));
    config.cloned().ok_or_else(|| {
        "up to 20 keys of 60 bytes, each an integer, a boolean or 500 bytes of text".into()
    })
}

fn protection(fields: &mut Fields<'_>, it: &mut Protection) {
    let is_label = |text: &str| (1..=120).contains(&text.len()) && !text.contains(char::is_control);
    let labels = list(
        0..=MAX_ITEMS,
        string_that("1 to 120 bytes of printable text", is_label),
    );
    let seconds = nullable(integer(1..=MAX_SECONDS));
    fields.merge("required_checks", &mut it.required_checks, &labels);
    fields.merge(
        "required_approvals",
        &mut it.required_approvals,
        integer(0..=10),
    );
    fields.merge(
        "separation_of_duties",
        &mut it.separation_of_duties,
        boolean,
    );
    fields.merge(
        "approver_roles",
        &mut it.approver_roles,
        list(1..=3, choice("owner, maintainer or contributor")),
    );
    fields.merge("allowed_branches", &mut it.allowed_branches, &labels);
    fields.merge("allowed_tags", &mut it.allowed_tags, &labels);
    fields.merge("allowed_workflows", &mut it.allowed_workflows, &labels);
    fields.merge("frozen", &mut it.frozen, boolean);
    fields.merge(
        "freeze_reason",
        &mut it.freeze_reason,
        nullable(text(0..=200)),
    );
    fields.merge(
        "concurrency",
        &mut it.concurrency,
        choice("queue, cancel, reject or supersede"),
    );
    fields.merge(
        "maximum_artifact_age_seconds",
        &mut it.maximum_artifact_age_seconds,
        &seconds,
    );
    fields.merge(
        "check_validity_seconds",
        &mut it.check_validity_seconds,
        &seconds,
    );

    let window = &mut it.window;
    let mut merge_window = |fields: &mut Fields<'_>, prefix: &str| {
        let minute = nullable(integer(0..=1439));
        fields.merge(
            &format!("{prefix}weekdays"),
            &mut window.weekdays,
            list(0..=7, integer(1..=7)),
        );
        fields.merge(
            &format!("{prefix}start_minute"),
            &mut window.start_minute,
            &minute,
        );
        fields.merge(
            &format!("{prefix}end_minute"),
            &mut window.end_minute,
            &minute,
        );
    };
    // The nested form is how a window reads back, so a policy can be copied as it is.
    fields.nested("window", |fields| merge_window(fields, ""));
    merge_window(fields, "window_");

    if it.approver_roles.contains(&Role::Viewer) {
        fields.reject("approver_roles", "must not include viewer");
    }
    if window
        .weekdays
        .iter()
        .enumerate()
        .any(|(index, day)| window.weekdays[..index].contains(day))
    {
        fields.reject("window_weekdays", "must not repeat a day");
    }
    match (window.start_minute, window.end_minute) {
        (None, None) => {}
        (Some(start), Some(end)) if start != end => {}
        _ => fields.reject(
            "window_end_minute",
            "must come with window_start_minute, and differ from it",
        ),
    }
}

fn bytes(fields: &mut Fields<'_>) -> Option<Bytes> {
    let is_digest = |text: &str| {
        text.strip_prefix("sha256:")
            .is_some_and(|hex| is_hex(hex, 64))
    };
    let commit = fields.required(
        "commit_sha",
        string_that("40 hex digits", |sha| is_hex(&sha.to_ascii_lowercase(), 40)),
    );
    let digest = fields.required(
        "artifact_digest",
        string_that("sha256: and 64 lower-case hex digits", is_digest),
    );
    Some(Bytes {
        commit_sha: commit?.to_ascii_lowercase(),
        artifact_digest: digest?,
    })
}

fn source(fields: &mut Fields<'_>) -> Source {
    Source {
        reference: fields.optional("source_ref", text(1..=255)),
        workflow: fields.optional("source_workflow", text(1..=120)),
        workflow_run_id: fields.optional("workflow_run_id", text(1..=64)),
    }
}

fn is_full_ref(reference: &str) -> bool {
    let name = reference
        .strip_prefix("refs/heads/")
        .or_else(|| reference.strip_prefix("refs/tags/"));
    name.is_some_and(|name| {
        (1..=240).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic())
    })
}

pub fn intent(body: &Body) -> Result<Intent> {
    let environment = body
        .get("environment")
        .and_then(Value::as_str)
        .ok_or(Refusal::NotFound("environment"))?;
    let mut fields = Fields::new(body);
    fields.required(
        "source_ref",
        string_that("refs/heads/NAME or refs/tags/NAME", is_full_ref),
    );
    let (bytes, source) = (bytes(&mut fields), source(&mut fields));
    let artifact_created_at = fields.optional("artifact_created_at", time);
    let key = fields.required("idempotency_key", text(8..=255));
    fields.finish(|| {
        Some(Intent {
            environment: environment.into(),
            bytes: bytes?,
            source,
            artifact_created_at,
            idempotency_key: key?,
        })
    })
}

/// The key of any write other than a deployment request, where it is optional.
pub fn idempotency_key(body: &Body) -> Result<Option<String>> {
    let mut fields = Fields::new(body);
    let key = fields.optional("idempotency_key", text(8..=255));
    fields.finish(|| Some(key))
}

pub fn precondition(body: &Body) -> Result<Option<String>> {
    let mut fields = Fields::new(body);
    let if_state = fields.optional("if_state", text(0..=40));
    fields.finish(|| Some(if_state))
}

pub fn decision(body: &Body) -> Result<(Decision, Option<String>)> {
    let mut fields = Fields::new(body);
    let decision = fields
        .required("decision", choice("approved or rejected"))
        .ok_or(Refusal::InvalidDecision)?;
    let comment = fields
        .optional("comment", text(0..=500))
        .or_else(|| fields.optional("reason", text(0..=500)));
    fields.finish(|| Some((decision, comment)))
}

fn is_evidence_url(text: &str) -> bool {
    let is_plain_https = |url: url::Url| {
        url.scheme() == "https" && url.username().is_empty() && url.password().is_none()
    };
    text.len() <= 500 && text.parse().is_ok_and(is_plain_https)
}

pub fn verdict(body: &Body) -> Result<Verdict> {
    let mut fields = Fields::new(body);
    let name = fields.required("name", text(1..=120));
    let (bytes, source) = (bytes(&mut fields), source(&mut fields));
    let status = fields.required("status", choice("pending, succeeded or failed"));
    let evidence_url = fields.optional(
        "evidence_url",
        string_that("an https URL without user info", is_evidence_url),
    );
    let evidence_digest = fields.optional(
        "evidence_digest",
        string_that("64 lower-case hex digits", |hex| is_hex(hex, 64)),
    );
    let valid_until = fields.optional("valid_until", time);
    fields.finish(|| {
        Some(Verdict {
            name: name?,
            bytes: bytes?,
            source,
            status: status?,
            evidence_url,
            evidence_digest,
            valid_until,
        })
    })
}

pub fn terms(body: &Body) -> Result<Terms> {
    let mut fields = Fields::new(body);
    let audience = fields.required("audience", text(1..=120));
    let scopes = fields.required(
        "scopes",
        list(1..=2, choice("deployments:request or deployments:checks")),
    );
    let source = Source {
        reference: fields.required("source_ref", text(1..=255)),
        workflow: fields.required("source_workflow", text(1..=120)),
        workflow_run_id: fields.required("workflow_run_id", text(1..=64)),
    };
    let environment = fields.optional("environment", text(1..=60));
    let lifetime_seconds = fields.optional("lifetime_seconds", integer(1..=i64::MAX));
    fields.finish(|| {
        Some(Terms {
            environment,
            audience: audience?,
            scopes: scopes?,
            source,
            lifetime_seconds,
        })
    })
}
