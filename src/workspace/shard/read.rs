//! The reader's checks, in order. The first that fails is the shard's one fault.

use std::collections::HashSet;

use serde_json::value::RawValue;
use uuid::Uuid;

use super::json::{Json, Members};
use super::{Fault, FaultKind, SCHEMA, Shard};
use crate::source::{Lines, Span};
use crate::text::{self, clip};
use crate::workspace::config::Config;
use crate::workspace::ids;
use crate::workspace::platform::{self, IdForm, PLATFORMS};

#[derive(Debug)]
pub struct Parsed {
    pub shard: Shard,
    /// Platform, tenant and where the id is written, in file order.
    pub id_spans: Vec<(&'static str, String, Span)>,
}

/// Reads the text of the shard that is named after `uuid`.
pub fn parse(text: &str, uuid: Uuid, config: &Config) -> Result<Parsed, Fault> {
    let reader = Reader { text, config };
    let root = reader.root()?;
    let member = |key: &str| {
        let found = root
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, raw)| *raw);
        found.ok_or_else(|| Fault::new(FaultKind::Shape, format!("the shard has no `{key}`")))
    };

    let schema = member("schema")?;
    if reader.string(schema, || "`schema`".into())? != SCHEMA {
        return Err(reader.shape(schema, format!("`schema` must be `{SCHEMA}`")));
    }
    let named = member("object_uuid")?;
    if ids::canonical(&reader.string(named, || "`object_uuid`".into())?) != Some(uuid) {
        let fault = reader.shape(
            named,
            format!("`object_uuid` must be `{uuid}`, as in the file name"),
        );
        return Err(Fault {
            kind: FaultKind::UuidMismatch,
            ..fault
        });
    }

    let mut parsed = Parsed {
        shard: Shard::new(uuid),
        id_spans: Vec::new(),
    };
    for (name, tenants) in reader.object(member("platforms")?, "platforms")? {
        let (platform, form) = reader.platform(&name, tenants)?;
        let mut bound = std::collections::BTreeMap::new();
        for (tenant, raw) in reader.object(tenants, platform)? {
            bound.insert(tenant.clone(), reader.id(platform, form, &tenant, raw)?);
            parsed.id_spans.push((platform, tenant, reader.span(raw)));
        }
        if !bound.is_empty() {
            parsed.shard.bindings.insert(name, bound);
        }
    }
    for (key, raw) in root {
        if !matches!(key.as_str(), "schema" | "object_uuid" | "platforms") {
            let value = Json::of(raw).map_err(|why| {
                reader.shape(raw, format!("`{}` cannot be kept: {why}", clip(&key, 60)))
            })?;
            parsed.shard.unknown.insert(key, value);
        }
    }
    Ok(parsed)
}

struct Reader<'a> {
    text: &'a str,
    config: &'a Config,
}

type Object<'a> = Vec<(String, &'a RawValue)>;

impl<'a> Reader<'a> {
    fn span(&self, raw: &RawValue) -> Span {
        let start = raw.get().as_ptr() as usize - self.text.as_ptr() as usize;
        (start..start + raw.get().len()).into()
    }

    /// The quoted key in front of a member's value.
    fn key_span(&self, value: &RawValue) -> Span {
        let before = &self.text[..self.span(value).start as usize];
        let close = before.rfind('"').unwrap_or_default();
        (before[..close].rfind('"').unwrap_or_default()..close + 1).into()
    }

    fn shape(&self, raw: &RawValue, message: String) -> Fault {
        Fault {
            span: Some(self.span(raw)),
            ..Fault::new(FaultKind::Shape, message)
        }
    }

    fn at_key(&self, kind: FaultKind, value: &RawValue, message: String) -> Fault {
        Fault {
            span: Some(self.key_span(value)),
            ..Fault::new(kind, message)
        }
    }

    fn root(&self) -> Result<Object<'a>, Fault> {
        let whole = |message: &str| Fault::new(FaultKind::Shape, message);
        if self.text.starts_with('\u{feff}') {
            return Err(whole(
                "the shard starts with a byte order mark, which JSON does not allow",
            )
            .help("save it as UTF-8 without a BOM"));
        }
        if self.text.trim().is_empty() {
            return Err(whole("the shard is empty")
                .help("restore it from Git history: it may have held ids"));
        }
        let Members(members) = serde_json::from_str(self.text).map_err(|error| {
            let line = Lines::new(self.text)
                .range(error.line())
                .unwrap_or_default();
            let at = (line.start + error.column().saturating_sub(1)).min(line.end);
            let cause = error.to_string();
            let cause = cause
                .rsplit_once(" at line ")
                .map_or(cause.as_str(), |(cause, _)| cause);
            let message = if self.text[line].starts_with("<<<<<<<") {
                "the shard holds an unresolved merge conflict".to_owned()
            } else {
                format!("the shard is not a JSON object: {}", clip(cause, 120))
            };
            Fault {
                span: Some(Span::at(at)),
                ..whole(&message)
            }
        })?;
        self.without_repeats(members)
    }

    fn object(&self, raw: &'a RawValue, name: &str) -> Result<Object<'a>, Fault> {
        let Members(members) = serde_json::from_str(raw.get())
            .map_err(|_| self.shape(raw, format!("`{name}` must be a JSON object")))?;
        self.without_repeats(members)
    }

    fn without_repeats(&self, members: Object<'a>) -> Result<Object<'a>, Fault> {
        let mut seen = HashSet::new();
        if let Some((key, raw)) = members
            .iter()
            .find(|(key, _)| members.len() > 1 && !seen.insert(key.as_str()))
        {
            let message = format!(
                "the key `{}` appears twice, so one of its values would be lost",
                clip(key, 60)
            );
            return Err(self.at_key(FaultKind::Shape, raw, message));
        }
        Ok(members)
    }

    fn string(&self, raw: &RawValue, what: impl Fn() -> String) -> Result<String, Fault> {
        serde_json::from_str(raw.get())
            .map_err(|_| self.shape(raw, format!("{} must be a JSON string", what())))
    }

    fn platform(&self, name: &str, value: &RawValue) -> Result<(&'static str, IdForm), Fault> {
        if let Some(found) = self
            .config
            .platform(name)
            .and_then(|platform| Some((platform.name, platform.id_form?)))
        {
            return Ok(found);
        }
        let counts = |name: &&str| {
            self.config
                .platform(name)
                .is_some_and(|platform| platform.id_form.is_some())
        };
        let backed: Vec<_> = PLATFORMS
            .iter()
            .map(|platform| platform.name)
            .filter(counts)
            .collect();
        let help = match (
            platform::named(name),
            text::closest(name, backed.iter().copied()),
        ) {
            (Some(platform), _) if platform.later => {
                format!("it counts once `.opentide/configurations/platforms/{name}.toml` exists")
            }
            (None, Some(near)) => format!("did you mean `{near}`?"),
            _ => format!("only {} keep ids in a shard", text::list(&backed, "and")),
        };
        let message = format!(
            "`{}` is not a platform that keeps deployment state",
            clip(name, 60)
        );
        Err(self.at_key(FaultKind::Platform, value, message).help(help))
    }

    fn id(
        &self,
        platform: &str,
        form: IdForm,
        tenant: &str,
        raw: &RawValue,
    ) -> Result<String, Fault> {
        if tenant.is_empty() || ids::strip(tenant) != tenant {
            let message = format!(
                "the tenant name {:?} is empty or has whitespace at an end",
                clip(tenant, 60)
            );
            return Err(self
                .at_key(FaultKind::Shape, raw, message)
                .help("deploy would not find this id, and would create a second rule"));
        }
        let what = || format!("the {platform} id of `{}`", clip(tenant, 60));
        let id = self.string(raw, what)?;
        if !form.admits(&id) {
            return Err(self.shape(raw, format!("{} must be {}", what(), form.describe())));
        }
        Ok(id)
    }
}
