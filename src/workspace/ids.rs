//! The spellings of a uuid, and of names that must not be padded.

use uuid::{Uuid, Variant, Version};

/// Any spelling that opentide reads as a uuid: either case, braces, `urn:uuid:`, hyphens anywhere.
pub fn lenient(text: &str) -> Option<Uuid> {
    Uuid::try_parse(text).ok().or_else(|| {
        let digits = text
            .trim_start_matches("urn:")
            .trim_start_matches("uuid:")
            .trim_matches(['{', '}']);
        Uuid::try_parse(&digits.replace('-', "")).ok()
    })
}

/// The 8-4-4-4-12 spelling, in either case.
pub fn hyphenated(text: &str) -> Option<Uuid> {
    Uuid::try_parse(text)
        .ok()
        .filter(|_| text.len() == uuid::fmt::Hyphenated::LENGTH)
}

/// The 8-4-4-4-12 spelling in lower case, as shards are named.
pub fn canonical(text: &str) -> Option<Uuid> {
    hyphenated(text).filter(|_| !text.bytes().any(|byte| byte.is_ascii_uppercase()))
}

pub fn is_version_4(uuid: Uuid) -> bool {
    uuid.get_version() == Some(Version::Random) && uuid.get_variant() == Variant::RFC4122
}

/// Python's `str.strip`, by which opentide looks tenants up.
pub fn strip(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c))
}
