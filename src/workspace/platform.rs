//! The platforms, and the form of the ids that each vendor assigns.

use super::ids;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdForm {
    Decimal,
    NotBlank,
    Hex24,
    Uuid,
    PrefixedUuid(&'static str),
}

impl IdForm {
    pub fn admits(self, id: &str) -> bool {
        match self {
            Self::Decimal => {
                matches!(id.as_bytes(), [b'0'] | [b'1'..=b'9', ..])
                    && id.bytes().all(|byte| byte.is_ascii_digit())
            }
            Self::NotBlank => !ids::strip(id).is_empty(),
            Self::Hex24 => {
                id.len() == 24
                    && id
                        .bytes()
                        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            }
            Self::Uuid => ids::canonical(id).is_some(),
            Self::PrefixedUuid(prefix) => {
                id.strip_prefix(prefix).and_then(ids::canonical).is_some()
            }
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Decimal => "ASCII digits with no sign or leading zero".into(),
            Self::NotBlank => "text that is not blank".into(),
            Self::Hex24 => "24 lower-case hex digits".into(),
            Self::Uuid => "a lower-case uuid".into(),
            Self::PrefixedUuid(prefix) => format!("`{prefix}` and a lower-case uuid"),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Platform {
    pub name: &'static str,
    /// `None` if a remote rule needs no stored id.
    pub id_form: Option<IdForm>,
    /// Added after RFC 0010. It counts only in a workspace that configures it.
    pub later: bool,
}

const fn original(name: &'static str, id_form: Option<IdForm>) -> Platform {
    Platform {
        name,
        id_form,
        later: false,
    }
}

const fn later(name: &'static str, id_form: IdForm) -> Platform {
    Platform {
        name,
        id_form: Some(id_form),
        later: true,
    }
}

pub const PLATFORMS: &[Platform] = &[
    original("crowdstrike", Some(IdForm::NotBlank)),
    original("defender_for_endpoint", Some(IdForm::Decimal)),
    original("sentinel_one", Some(IdForm::Decimal)),
    original("carbon_black_cloud", None),
    original("elastic", None),
    original("harfanglab", None),
    original("sentinel", None),
    original("splunk", None),
    later("bitdefender", IdForm::Hex24),
    later("exabeam", IdForm::Uuid),
    later("google_secops", IdForm::PrefixedUuid("ru_")),
    later("graylog", IdForm::Hex24),
    later("sysdig", IdForm::Decimal),
];

pub fn named(name: &str) -> Option<&'static Platform> {
    PLATFORMS.iter().find(|platform| platform.name == name)
}
