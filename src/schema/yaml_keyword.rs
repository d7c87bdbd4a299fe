//! The `x-yaml` keyword.

use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};
use serde_json::{Map, Value};

use crate::text::clip;
use crate::yaml::{Kind, Node, Tree};

enum Rule {
    TextKeys,
    NoFloat,
}

pub fn compile<'a>(
    _: &'a Map<String, Value>,
    value: &'a Value,
    _: Location,
) -> Result<Box<dyn for<'i> Keyword<'i, Tree>>, ValidationError<'a>> {
    match value.as_str() {
        Some("text-keys") => Ok(Box::new(Rule::TextKeys)),
        Some("no-float") => Ok(Box::new(Rule::NoFloat)),
        _ => Err(ValidationError::schema(
            "`x-yaml` is `text-keys` or `no-float`",
        )),
    }
}

impl Rule {
    fn complaint(&self, node: &Node) -> Option<String> {
        match self {
            Self::TextKeys => {
                let entry = node.entries().iter().find(|entry| !entry.key.is_text())?;
                Some(format!(
                    "has the key `{}`, which is not text; put it in quotes",
                    clip(entry.name(), 60)
                ))
            }
            Self::NoFloat => (node.scalar()?.kind == Kind::Float)
                .then(|| "must be a whole number, written without a point".into()),
        }
    }
}

impl<'i> Keyword<'i, Tree> for Rule {
    fn validate(&self, node: &'i Node<'i>) -> Result<(), ValidationError<'i>> {
        self.complaint(node)
            .map_or(Ok(()), |complaint| Err(ValidationError::custom(complaint)))
    }

    fn is_valid(&self, node: &'i Node<'i>) -> bool {
        self.complaint(node).is_none()
    }
}
