//! The two MCP tools that RFC 0010 governs, and the JSON-RPC around them.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Job;
use super::deploy::{Run, Scope, Selection};
use super::rule::{self, Rule};
use super::store::Store;
use crate::validate::Level;
use crate::workspace::ids;
use crate::yaml::Node;

/// Newest first. The two tools work alike in all of them.
const VERSIONS: [&str; 3] = ["2025-06-18", "2025-03-26", "2024-11-05"];

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const UNKNOWN_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Tool {
    DeployRule {
        uuid: String,
        platform: String,
        dry_run: Option<bool>,
    },
    DeploymentStatus {
        uuid: String,
    },
}

fn tools() -> Value {
    let uuid = json!({"type": "string", "description": "The rule's metadata.uuid"});
    json!([
        {
            "name": "deploy_rule",
            "description": "Deploy one rule to one platform's mock tenants, as its status says.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "uuid": uuid,
                    "platform": {"type": "string"},
                    "dry_run": {"type": "boolean", "default": true},
                },
                "required": ["uuid", "platform"],
            },
        },
        {
            "name": "deployment_status",
            "description": "The vendor ids in a rule's shard, by platform and tenant.",
            "inputSchema": {"type": "object", "properties": {"uuid": uuid}, "required": ["uuid"]},
        },
    ])
}

/// The reply to one line, unless it is a notification. Each tool call gets a job of its own from
/// `open`, so that it sees the files as they are now and inherits no outcome.
pub fn answer(line: &[u8], open: impl Fn() -> Result<Job>) -> Option<Value> {
    let error = |id: &Value, code: i32, message: String| json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}});
    let request: Map<String, Value> = match serde_json::from_slice(line) {
        Ok(request) => request,
        Err(cause) if cause.is_data() => {
            return Some(error(&Value::Null, INVALID_REQUEST, cause.to_string()));
        }
        Err(cause) => return Some(error(&Value::Null, PARSE_ERROR, cause.to_string())),
    };
    let id = request.get("id")?;
    let params = request.get("params").unwrap_or(&Value::Null);
    let result = match request.get("method").and_then(Value::as_str) {
        Some("initialize") => {
            let asked = VERSIONS
                .into_iter()
                .find(|version| params["protocolVersion"] == *version);
            json!({
                "protocolVersion": asked.unwrap_or(VERSIONS[0]),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "shakedown", "version": env!("CARGO_PKG_VERSION")},
            })
        }
        Some("ping") => json!({}),
        Some("tools/list") => json!({"tools": tools()}),
        Some("tools/call") => match Tool::deserialize(params) {
            Ok(tool) => envelope(open().and_then(|job| (job.seams.tool)(&job, &tool))),
            Err(cause) => return Some(error(id, INVALID_PARAMS, cause.to_string())),
        },
        Some(method) => {
            return Some(error(
                id,
                UNKNOWN_METHOD,
                format!("there is no method `{method}`"),
            ));
        }
        None => {
            return Some(error(
                id,
                INVALID_REQUEST,
                "a request needs a `method`".into(),
            ));
        }
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn envelope(result: Result<Value>) -> Value {
    let is_error = result.is_err();
    let value =
        result.unwrap_or_else(|error| json!({"status": "failed", "message": format!("{error:#}")}));
    json!({
        "content": [{"type": "text", "text": value.to_string()}],
        "structuredContent": value,
        "isError": is_error,
    })
}

pub fn run_tool(job: &Job, tool: &Tool) -> Result<Value> {
    match tool {
        Tool::DeployRule {
            uuid,
            platform,
            dry_run,
        } => deploy_rule(job, uuid, platform, dry_run.unwrap_or(true)),
        Tool::DeploymentStatus { uuid } => deployment_status(job, uuid),
    }
}

fn deploy_rule(job: &Job, uuid: &str, platform: &str, dry_run: bool) -> Result<Value> {
    ensure!(
        job.workspace.config.platform(platform).is_some(),
        "there is no platform `{platform}`"
    );
    let selection = |uuid| Selection {
        runs: Run::BOTH.into(),
        production: false,
        scope: Scope::Rule(uuid),
        platform: Some(platform.to_owned()),
        keep_deprecated: true,
        promote: false,
        skip_unconfigured: false,
        persisted_externally: false,
        dry_run,
    };
    let named = ids::lenient(uuid).filter(|uuid| !uuid.is_nil());
    let steps = named
        .map(|uuid| (job.seams.deploy)(job, &selection(uuid)))
        .transpose()?
        .unwrap_or_default();
    let status = match (job.ok(), steps.is_empty()) {
        (false, _) => "failed",
        (true, true) => "not_found",
        (true, false) => "completed",
    };
    Ok(json!({
        "status": status,
        "uuid": uuid,
        "platform": platform,
        "dry_run": dry_run,
        "steps": steps,
        "errors": job.events(Level::Error),
        "warnings": job.events(Level::Warning),
    }))
}

fn deployment_status(job: &Job, uuid: &str) -> Result<Value> {
    job.check_configuration()?;
    let mut status = json!({"uuid": uuid, "found": false, "platforms": {}});
    let Some(uuid) = ids::lenient(uuid).filter(|uuid| !uuid.is_nil()) else {
        return Ok(status);
    };
    let rules = Rule::load_all(job, &(job.seams.rule_files)(job));
    for rule in rules.iter().filter(|rule| rule.uuid == uuid) {
        status["found"] = true.into();
        let root = rule::parse(&rule.text).unwrap_or_default();
        for block in root
            .get("configurations")
            .into_iter()
            .flat_map(Node::entries)
        {
            status["platforms"][block.name()] = json!({"external_ids": {}});
        }
    }
    // An orphan's ids are shown too: its shard is the only handle on the remote rule.
    match Store::open(job).load(uuid) {
        Ok(shard) => {
            for (platform, ids) in shard.bindings() {
                status["platforms"][platform] = json!({"external_ids": ids});
            }
        }
        Err(event) => status["state_error"] = json!(event),
    }
    Ok(status)
}
