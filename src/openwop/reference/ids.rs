//! Tenant-bound ids, and the form they take in a URL.

use percent_encoding::percent_decode_str;

use super::error::Refusal;

pub fn opaque() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub fn mint(tenant: &str) -> String {
    format!("{tenant}/{}", opaque())
}

/// Whether `text` has between `shortest` and 128 characters, all of them unreserved in a URL.
pub fn is_token(text: &str, shortest: usize) -> bool {
    (shortest..=128).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._~-".contains(&byte))
}

/// The tenant part of a well-formed id.
pub fn tenant_of(id: &str) -> Option<&str> {
    let (tenant, opaque) = id.split_once('/')?;
    let name = tenant.strip_prefix("anon:").unwrap_or(tenant);
    (is_token(name, 1) && is_token(opaque, 16)).then_some(tenant)
}

/// The link to a run. The slash is the only character of our own ids that needs an escape.
pub fn run_path(id: &str) -> String {
    format!("/runs/{}", id.replace('/', "~2F"))
}

/// Reads an id from a path segment, escaped with either `~` or `%`.
pub fn from_segment(segment: &str) -> Result<String, Refusal> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !segment.split('~').skip(1).all(is_escape) {
        return Err(Refusal::invalid(
            "a ~ in an id needs two hex digits after it",
        ));
    }
    let id = percent_decode_str(&segment.replace('~', "%"))
        .decode_utf8_lossy()
        .into_owned();
    match tenant_of(&id) {
        Some(_) => Ok(id),
        None => Err(Refusal::invalid("a run id has the form tenant/opaque")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_escapes_name_the_same_run() {
        for segment in ["anon~3Ak~2F0123456789abcdef", "anon%3Ak%2F0123456789abcdef"] {
            assert_eq!(from_segment(segment).unwrap(), "anon:k/0123456789abcdef");
        }
    }

    #[test]
    fn a_broken_escape_or_a_missing_tenant_is_invalid() {
        for segment in [
            "acme~2F0123456789abcdef~",
            "acme~G00123456789abcdef",
            "0123456789abcdef",
        ] {
            assert_eq!(from_segment(segment).unwrap_err().code, "validation_error");
        }
    }
}
