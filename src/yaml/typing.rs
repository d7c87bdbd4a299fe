//! From the parser's scalar, with its style and tag, to ours.

use std::borrow::Cow;

use granit_parser::{ScalarStyle, Tag};

use super::{Error, Kind, Scalar, error, scalar};
use crate::source::Span;
use crate::text::clip;

pub const SCALAR_TAGS: &[&str] = &["str", "int", "float", "bool", "null", "timestamp", "binary"];

pub fn standard_name(tag: &Tag) -> Option<Cow<'_, str>> {
    tag.suffix_in_namespace("tag:yaml.org,2002:")
}

#[inline(always)]
pub fn typed<'a>(
    text: Cow<'a, str>,
    style: ScalarStyle,
    tag: Option<&Tag>,
    span: Span,
) -> Result<Scalar<'a>, Error> {
    let unquoted = matches!(style, ScalarStyle::Plain { .. });
    // The parser spells an absent value `~`.
    let text = if matches!(style, ScalarStyle::Plain { implicit: true, .. }) {
        Cow::Borrowed("")
    } else {
        text
    };
    let implied = || {
        scalar::resolve(&text).or_else(|why| error(span, format!("`{}` {why}", clip(&text, 60))))
    };
    let kind = match tag.and_then(standard_name).as_deref() {
        None if unquoted => implied()?,
        None | Some("str" | "binary") => Kind::Text,
        Some("null") => Kind::Null,
        Some(name) => match (name, implied()?) {
            ("float", Kind::Int | Kind::Float) => Kind::Float,
            ("int", kind @ Kind::Int)
            | ("bool", kind @ Kind::Bool(_))
            | ("timestamp", kind @ Kind::Timestamp) => kind,
            _ => {
                return error(
                    span,
                    format!("`{}` does not fit its tag `!!{name}`", clip(&text, 60)),
                );
            }
        },
    };
    Ok(Scalar {
        text,
        kind,
        plain: unquoted && tag.is_none(),
    })
}
