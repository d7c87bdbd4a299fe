//! `shakedown explain`

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::{Exit, Globals, output};
use crate::explain::{self, Topic};
use crate::report::style::{STRONG, paint};
use crate::text;

#[derive(Args)]
pub struct Arguments {
    /// A diagnostic code, a leg id, a fault or a variant [default: list the codes]
    id: Option<String>,
}

pub(super) fn execute(arguments: &Arguments, globals: &Globals) -> Result<Exit> {
    let Some(id) = &arguments.id else {
        return list(globals);
    };
    let topics = explain::topics()?;
    let found: Vec<_> = topics.iter().filter(|topic| topic.answers_to(id)).collect();
    if found.is_empty() {
        let hint = text::did_you_mean(id, topics.iter().flat_map(Topic::names));
        bail!("`{id}` is not a diagnostic code, a leg or a fault{hint}");
    }
    if globals.json {
        output::print_json(&json!({ "topics": found }))?;
    } else {
        output::print(&found.into_iter().map(page).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(Exit::Clean)
}

fn page(topic: &Topic) -> String {
    let mut page = format!(
        "{} ({})\n\n{}\n",
        paint(STRONG, &topic.id),
        topic.kind,
        topic.summary
    );
    for section in &topic.sections {
        page += &format!(
            "\n{}\n    {}\n",
            paint(STRONG, section.title),
            section.text.replace('\n', "\n    ")
        );
    }
    page
}

fn list(globals: &Globals) -> Result<Exit> {
    let topics = explain::codes();
    if globals.json {
        output::print_json(&json!({ "topics": topics }))?;
    } else {
        let width = topics.iter().map(|topic| topic.id.len()).max().unwrap_or(0);
        let line =
            |topic: &Topic| format!("{:width$}  {:7}  {}\n", topic.id, topic.kind, topic.summary);
        output::print(&topics.iter().map(line).collect::<String>())?;
    }
    Ok(Exit::Clean)
}
