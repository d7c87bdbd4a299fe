//! A client for an MCP server on a child's stdio.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Output, Process};

pub struct McpSession {
    server: Process,
    last_id: u64,
}

impl McpSession {
    pub fn new(server: Process) -> Self {
        Self { server, last_id: 0 }
    }

    /// Shakes hands. False if the server ended instead.
    pub fn initialize(&mut self) -> Result<bool> {
        let client = json!({"name": "shakedown", "version": env!("CARGO_PKG_VERSION")});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        let answered = self.request("initialize", &hello)?.is_some();
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.server.send_line(&ready.to_string());
        Ok(answered)
    }

    /// What the tool returned, taken out of its envelope. `None` if the server ended instead.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<Option<Value>> {
        let reply = self.request("tools/call", &json!({"name": tool, "arguments": arguments}))?;
        Ok(reply.map(|reply| {
            let result = &reply["result"];
            let text = result["content"][0]["text"].as_str();
            text.and_then(|text| serde_json::from_str::<Value>(text).ok())
                .filter(Value::is_object)
                .or_else(|| result.get("structuredContent").cloned())
                .unwrap_or(reply)
        }))
    }

    pub fn finish(self) -> Result<Output> {
        self.server.finish()
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<Option<Value>> {
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.server.send_line(&request.to_string());
        while let Some(line) = self.server.next_line()? {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message["id"] == id && message.get("method").is_none() {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }
}
