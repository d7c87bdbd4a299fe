//! Reports as one HTML file that works offline.

mod legs;
mod lifecycle;
mod matrix;

use base64::Engine;
use ring::digest::{SHA256, digest};

pub use legs::render as run;
pub use matrix::render as sabotage;

const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("filter.js");

/// Safe as an element's text and inside a quoted attribute.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in crate::text::inert(text).chars() {
        match c {
            '&' | '<' | '>' | '"' | '\'' => escaped += &format!("&#{};", c as u32),
            c => escaped.push(c),
        }
    }
    escaped
}

/// The policy lets only our own script run and nothing load, whatever a host's text holds.
fn page(title: &str, tone: &str, headline: &str, detail: &str, body: &str) -> String {
    let script =
        base64::engine::general_purpose::STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()));
    let (version, headline, detail) = (env!("CARGO_PKG_VERSION"), escape(headline), escape(detail));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script}'">
<title>{headline} · shakedown {title}</title>
<style>{STYLE}</style>
</head>
<body>
<header class="{tone}"><p class="quiet">shakedown {version} · {title}</p><h1>{headline}</h1><p>{detail}</p></header>
<main>
{body}</main>
<script>{SCRIPT}</script>
</body>
</html>
"#
    )
}

/// A search box, and a checkbox for each kind of row: its `data-kind`, its tone and its count.
fn filter_bar(placeholder: &str, kinds: &[(&str, &str, usize)]) -> String {
    let checkbox = |(kind, tone, count): &(&str, &str, usize)| {
        format!(
            r#"<label class="{tone}"><input type="checkbox" value="{kind}" checked> {count} {kind}</label>"#
        )
    };
    let boxes: String = kinds
        .iter()
        .filter(|(.., count)| *count > 0)
        .map(checkbox)
        .collect();
    format!(
        r#"<form id="filter"><input type="search" placeholder="{placeholder}" aria-label="{placeholder}">{boxes}<output class="quiet"></output></form>"#
    )
}
