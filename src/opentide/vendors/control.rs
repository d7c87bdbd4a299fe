//! The mocks' own host: who they are, what they hold and saw, and what trouble to make.

use serde_json::{Value, json};
use wiremock::Request;

use super::store::Store;
use super::wire::Reply;

pub const HOST: &str = "mocks.shakedown.invalid";

pub fn respond(store: &mut Store, request: &Request) -> Reply {
    match (request.method.as_str(), request.url.path()) {
        ("GET", "/identity") => Reply::new(200, json!({"service": "shakedown-vendor-mocks"})),
        ("GET", "/rules") => Reply::new(200, json!(store.rules)),
        ("GET", "/calls") => Reply::new(200, json!(store.calls)),
        ("PUT", "/trouble") => match request.body_json() {
            Ok(troubles) => {
                store.troubles = troubles;
                Reply::new(204, Value::Null)
            }
            Err(error) => Reply::new(400, json!({"error": error.to_string()})),
        },
        ("POST", "/reset") => {
            *store = Store::default();
            Reply::new(204, Value::Null)
        }
        _ => {
            let routes = "GET /identity, GET /rules, GET /calls, PUT /trouble, POST /reset";
            Reply::new(404, json!({"error": format!("the routes are {routes}")}))
        }
    }
}
