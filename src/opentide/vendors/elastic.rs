//! Just enough of Elastic to accept a rule, so that a deploy can succeed on a platform without state.

use serde_json::json;
use wiremock::Request;

use super::wire::{self, Reply};

pub const HOST: &str = "elastic.mock.test";

pub fn respond(request: &Request) -> Reply {
    let is_rule = request.url.path().ends_with("/api/detection_engine/rules");
    match (request.method.as_str(), is_rule) {
        ("GET", true) => Reply::new(404, json!({"message": "rule not found"})),
        (_, true) => {
            let rule_id = &wire::json(request)["rule_id"];
            let id = "5b1f0c52-7d3e-4a86-9c41-e2a8d6f07b93";
            Reply::new(200, json!({"id": id, "rule_id": rule_id}))
        }
        (_, false) => Reply::new(200, json!({"indices": [{"name": "logs"}], "fields": {}})),
    }
}
