//! A leg's request and the reply to it, and how both read in a report.

use std::borrow::Cow;
use std::fmt::{self, Display};

use http::{HeaderMap, Method};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    /// Appended to the base URL as it is, query included.
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

impl Request {
    pub fn new(method: Method, path: impl Into<String>) -> Self {
        Self {
            method,
            path: path.into(),
            headers: Vec::new(),
            body: None,
        }
        .header("Accept", "application/json")
    }

    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path)
    }

    pub fn post(path: impl Into<String>, body: &Value) -> Self {
        Self::new(Method::POST, path).json(body)
    }

    /// Replaces a header of the same name.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers
            .retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    /// The client masks the token in reports.
    pub fn bearer(self, token: &str) -> Self {
        self.header("Authorization", format!("Bearer {token}"))
    }

    pub fn json(mut self, body: &Value) -> Self {
        self.body = Some(body.to_string());
        self.header("Content-Type", "application/json")
    }

    pub(super) fn credential(&self) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(name, _)| is_credential(name))?;
        value.rsplit(' ').next()
    }
}

fn is_credential(header: &str) -> bool {
    ["authorization", "set-cookie"]
        .iter()
        .any(|name| header.eq_ignore_ascii_case(name))
}

fn write_header(f: &mut fmt::Formatter<'_>, name: &str, value: &str) -> fmt::Result {
    write!(
        f,
        "\n{name}: {}",
        if is_credential(name) {
            "[redacted]"
        } else {
            value
        }
    )
}

impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        for (name, value) in &self.headers {
            if value != "application/json" {
                write_header(f, name, value)?;
            }
        }
        self.body.iter().try_for_each(|body| write!(f, "\n{body}"))
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(&self.body).ok()
    }
}

impl Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ROUTINE: [&str; 4] = ["date", "content-length", "connection", "server"];
        write!(f, "{}", self.status)?;
        for (name, value) in self
            .headers
            .iter()
            .filter(|(name, _)| !ROUTINE.contains(&name.as_str()))
        {
            write_header(f, name.as_str(), &String::from_utf8_lossy(value.as_bytes()))?;
        }
        if self.body.is_empty() {
            Ok(())
        } else {
            write!(f, "\n{}", self.text())
        }
    }
}
