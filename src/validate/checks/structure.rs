//! Fields, types and vocabularies, by the schemas in `schemas/opentide/`.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};

use super::{formats, identity};
use crate::schema::{Cause, Documents, Schema, Violation};
use crate::text;
use crate::validate::vocabulary::{LARGE, Vocabularies};
use crate::validate::{Finding, catalogue, codes};
use crate::workspace::config::Config;
use crate::workspace::legacy;
use crate::workspace::objects::ObjectType;
use crate::yaml::Node;

macro_rules! documents {
    ($($name:literal),*) => {
        vec![$((concat!($name, ".schema.json"), include_str!(concat!("../../../schemas/opentide/", $name, ".schema.json")))),*]
    };
}

fn documents(object_type: ObjectType) -> Documents {
    match object_type {
        ObjectType::Threat => documents!("threat", "common"),
        ObjectType::Objective => documents!("objective", "common"),
        ObjectType::Rule => documents!(
            "rule",
            "common",
            "platforms/carbon_black_cloud",
            "platforms/crowdstrike",
            "platforms/defender_for_endpoint",
            "platforms/elastic",
            "platforms/harfanglab",
            "platforms/later",
            "platforms/sentinel",
            "platforms/sentinel_one",
            "platforms/splunk"
        ),
    }
}

/// The text of every object schema.
pub fn object_schemas() -> impl Iterator<Item = &'static str> {
    ObjectType::ALL
        .into_iter()
        .flat_map(documents)
        .map(|(_, text)| text)
}

const SCHEMA_PATH: [&str; 2] = ["metadata", "schema"];

/// Compiles each schema when an object first needs it.
pub struct Structure {
    schemas: [OnceLock<Result<Schema>>; 3],
    vocabularies: Arc<Vocabularies>,
    /// Each `format` whose values `deployment.toml` declares. With none declared, any value passes.
    declared: [(&'static str, Vec<String>); 2],
}

impl Structure {
    pub fn new(config: &Config, vocabularies: &Arc<Vocabularies>) -> Self {
        let statuses = config
            .deployment
            .statuses
            .iter()
            .map(|status| status.name.clone());
        let responders = config
            .deployment
            .responders
            .iter()
            .map(|responder| responder.name.clone());
        Self {
            schemas: Default::default(),
            vocabularies: vocabularies.clone(),
            declared: [
                ("status", statuses.collect()),
                ("responder", responders.collect()),
            ],
        }
    }

    fn compile(&self, object_type: ObjectType) -> Result<Schema> {
        let mut options = Schema::options();
        for (name, test) in formats::ALL {
            options = options.with_format(name, test);
        }
        for (name, values) in self.declared.clone() {
            options = options.with_format(name, move |text: &str| {
                values.is_empty() || values.iter().any(|value| value == text)
            });
        }
        for (index, large) in LARGE.iter().enumerate() {
            let vocabularies = self.vocabularies.clone();
            options = options.with_format(large.name, move |text: &str| {
                vocabularies.admits(index, text)
            });
        }
        Schema::compile(documents(object_type), options)
    }

    pub fn check(&self, root: &Node, object_type: ObjectType) -> Result<Vec<Finding>> {
        let Some(metadata) = root
            .entry("metadata")
            .filter(|_| !identity::is_missing(root))
        else {
            // That is `missing_uuid`. opentide drops such an object, and reports nothing more.
            return Ok(Vec::new());
        };
        if root
            .at(&SCHEMA_PATH)
            .is_none_or(|schema| schema.is_null() || schema.as_str() == Some(""))
        {
            let finding = Finding::new(
                &codes::SCHEMA_MISSING,
                "the object has no `metadata.schema`",
            );
            return Ok(vec![
                finding
                    .at(metadata.key_span)
                    .field(SCHEMA_PATH)
                    .help(format!("add `schema: {}::1.0`", object_type.name())),
            ]);
        }
        let schema = self.schemas[object_type as usize].get_or_init(|| self.compile(object_type));
        let mut violations = schema
            .as_ref()
            .map_err(|error| anyhow!("{error:#}"))?
            .violations(root);
        if violations
            .iter()
            .any(|violation| violation.path == SCHEMA_PATH)
        {
            // Under another schema id every other field would be a false alarm.
            violations.retain(|violation| violation.path == SCHEMA_PATH);
        }
        violations.retain(|violation| !is_legacy_key(&violation.path));
        Ok(violations
            .into_iter()
            .map(|violation| self.finding(violation))
            .collect())
    }

    fn finding(
        &self,
        Violation {
            mut path,
            span,
            message,
            mut help,
            cause,
        }: Violation,
    ) -> Finding {
        let mut code = &codes::SCHEMA_VALIDATION;
        if let Cause::NotMember {
            code: id,
            format,
            text,
        } = cause
        {
            code = catalogue::named(&id).unwrap_or(code);
            help = format.and_then(|format| self.help(&format, &text)).or(help);
            // opentide names the list, not the item.
            path.pop_if(|last| last.parse::<usize>().is_ok());
        }
        Finding::new(code, message).at(span).field(path).help(help)
    }

    fn help(&self, format: &str, value: &str) -> Option<String> {
        if let Some(index) = LARGE.iter().position(|large| large.name == format) {
            return Some(self.vocabularies.help(index, value));
        }
        let (_, values) = self.declared.iter().find(|(name, _)| *name == format)?;
        Some(
            match text::closest(value, values.iter().map(String::as_str)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("this workspace has {}", text::list(values, "and")),
            },
        )
    }
}

/// Such a key has a code of its own.
fn is_legacy_key(path: &[String]) -> bool {
    matches!(path, [map, _, key] if legacy::BLOCK_MAPS.contains(&map.as_str()) && legacy::is_key(key))
}
