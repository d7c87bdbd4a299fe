//! The ids that a rule's legacy keys hold, exactly as they are written.

use std::collections::HashSet;

use crate::opentide::reference::event::Checked;
use crate::opentide::reference::{Event, codes};
use crate::source::Span;
use crate::text::clip;
use crate::workspace::platform::{self, IdForm};
use crate::workspace::{ids, legacy};
use crate::yaml::{self, Kind, Node};

/// Each repeated key costs another parse of the file.
const MAX_REPEATS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub platform: String,
    pub tenant: String,
    pub id: String,
    /// It moves to the shard. No other platform ever read its id.
    pub stored: bool,
    pub span: Span,
}

pub fn collect(root: &Node) -> Checked<Vec<Found>> {
    let mut found = Vec::new();
    for legacy::Key { block, entry, .. } in legacy::keys(root) {
        let platform = block.name();
        if let Some(tenant) = entry.name().strip_prefix(legacy::TENANT_PREFIX) {
            found.push(read(platform, tenant, &entry.value, entry.key_span)?);
        } else if entry.value.is_map() {
            for pair in entry.value.entries() {
                let tenant = if pair.key.kind == Kind::Null {
                    ""
                } else {
                    pair.name()
                };
                found.push(read(platform, tenant, &pair.value, pair.key_span)?);
            }
        } else {
            let (key, value) = (entry.name(), entry.value.describe());
            let message = format!(
                "`{key}` of {} must map tenants to ids, and is {value}",
                clip(platform, 60)
            );
            let help = if entry.value.is_null() {
                "it holds no id, so delete the line".to_owned()
            } else {
                format!(
                    "write `{key}: {{TENANT: ID}}`, with the tenant's name from its platform file"
                )
            };
            let event = Event::error(codes::ID_SHAPE.id, message).at(entry.key_span);
            return Err(event.help(help).into());
        }
    }
    let mut seen = HashSet::new();
    if let Some(twice) = found
        .iter()
        .find(|one| !seen.insert((&one.platform, &one.tenant)))
    {
        let message = format!(
            "{} tenant `{}` is bound twice",
            twice.platform, twice.tenant
        );
        let event = Event::error(codes::ID_CONFLICT.id, message)
            .at(twice.span)
            .help("keep one; if the ids differ, the tenant may have the rule twice");
        return Err(event
            .on(&twice.platform, &twice.tenant, Some(&twice.id))
            .into());
    }
    Ok(found)
}

/// The conflict in a file that does not load because it has one tenant's key twice, as a merge of
/// two deployed branches leaves it.
pub fn repeated_tenant(text: &str) -> Option<Box<Event>> {
    let first = yaml::parse(text).err()?.span;
    let (mut text, mut repeated) = (text.to_owned(), first);
    for count in 1..=MAX_REPEATS {
        let key = text.get(repeated.range())?.trim_end_matches(['"', '\'']);
        // No-break spaces make it another key to YAML, and leave it the same tenant.
        text.insert_str(repeated.range().start + key.len(), &"\u{a0}".repeat(count));
        match yaml::parse(&text) {
            Err(error) => repeated = error.span,
            Ok(root) => {
                let refusal = collect(&root).err()?;
                return (refusal.code == codes::ID_CONFLICT.id).then(|| refusal.at(first).into());
            }
        }
    }
    None
}

fn read(platform: &str, tenant: &str, value: &Node, span: Span) -> Checked<Found> {
    let tenant = ids::strip(tenant);
    let refuse = |problem: String| {
        let message = format!(
            "the id of {} tenant `{}` {problem}",
            clip(platform, 60),
            clip(tenant, 60)
        );
        Event::error(codes::ID_SHAPE.id, message)
            .at(span)
            .on(platform, tenant, None)
    };
    if tenant.is_empty() {
        let message = format!("an id of {} has no tenant name", clip(platform, 60));
        let event = Event::error(codes::ID_SHAPE.id, message).at(span);
        return Err(event.on(platform, tenant, None).into());
    }
    let usable = |kind| matches!(kind, Kind::Text | Kind::Int);
    let Some(id) = value
        .scalar()
        .filter(|id| usable(id.kind) && IdForm::NotBlank.admits(&id.text))
    else {
        return Err(refuse(format!(
            "must be a string or an integer, and is {}",
            value.describe()
        ))
        .into());
    };
    let form = platform::named(platform)
        .filter(|platform| !platform.later)
        .and_then(|platform| platform.id_form);
    let written = clip(&id.text, 60);
    if let Some(form) = form.filter(|form| !form.admits(&id.text)) {
        return Err(refuse(format!("must be {}, and is `{written}`", form.describe())).into());
    }
    let plain_decimal =
        IdForm::Decimal.admits(id.text.strip_prefix('-').unwrap_or(&id.text)) && id.text != "-0";
    if form.is_some() && id.kind == Kind::Int && !plain_decimal {
        let event = refuse(format!(
            "is `{written}`, which YAML reads as a number that is spelled otherwise"
        ));
        return Err(event.help("put it in quotes if that is the id").into());
    }
    Ok(Found {
        platform: platform.to_owned(),
        tenant: tenant.to_owned(),
        id: id.text.to_string(),
        stored: form.is_some(),
        span,
    })
}
