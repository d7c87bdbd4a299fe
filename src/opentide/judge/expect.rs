//! One outcome that the contract allows for a command.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use crate::opentide::legs::scenario::Shards;
use crate::opentide::vendors::Platform;

/// Whatever it does not mention must not happen: no other vendor write, no other file change.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Expect {
    pub exit: Exit,
    /// Each confirmed create or delete must show in the rule's shard.
    pub calls: Vec<Wanted>,
    pub codes: Vec<String>,
    /// Codes that must not be reported.
    pub no_codes: Vec<String>,
    /// Text that must be somewhere in the output.
    pub prints: Vec<String>,
    /// Text that the messages with a code must hold.
    pub details: BTreeMap<String, Vec<String>>,
    /// A word that only diagnostics with one of `codes` may mention.
    pub only_about: Option<String>,
    /// Each create is logged as `external_id_recorded`.
    pub logged: bool,
    /// The rules whose files lose their legacy keys and nothing else.
    pub migrated: Vec<String>,
    pub shards: Shards,
    /// The rules whose file and shard may end up in any state, and other such paths.
    pub unchecked: Vec<String>,
    /// Whether Git must ignore each of these paths afterwards.
    pub ignored: BTreeMap<String, bool>,
    /// Why this outcome is harmful although the contract does not forbid it.
    pub note: Option<String>,
}

impl Expect {
    pub fn success() -> Self {
        Self {
            exit: Exit::Code(0),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    #[default]
    Any,
    /// Anything but 0.
    Failure,
    /// 0 exactly when the vendors confirmed every call, however many tries that took.
    Honest,
    #[serde(untagged)]
    Code(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Disable,
    Delete,
    /// The contract leaves open what happens to this binding.
    Any,
}

const VERBS: [(&str, Verb); 5] = [
    ("create", Verb::Create),
    ("update", Verb::Update),
    ("disable", Verb::Disable),
    ("delete", Verb::Delete),
    ("any", Verb::Any),
];

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = VERBS.iter().find(|(_, verb)| verb == self);
        f.write_str(word.map_or("", |(word, _)| word))
    }
}

/// Written `[maybe] VERB RULE [PLATFORM [TENANT]]`. What is left out, or `*`, means each.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Wanted {
    pub optional: bool,
    pub verb: Verb,
    pub rule: String,
    pub platform: Option<Platform>,
    pub tenant: Option<String>,
}

impl TryFrom<String> for Wanted {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let malformed = || format!("`{text}` is not `[maybe] VERB RULE [PLATFORM [TENANT]]`");
        let required = text.strip_prefix("maybe ");
        let mut words = required.unwrap_or(&text).splitn(4, ' ');
        let word = words.next();
        let verb = VERBS.iter().find(|(known, _)| word == Some(known));
        let verb = verb.ok_or_else(malformed)?.1;
        let rule = words.next().ok_or_else(malformed)?.to_owned();
        let platform = words.next().filter(|word| *word != "*");
        let platform = platform.map(|key| Platform::from_key(key).ok_or_else(malformed));
        Ok(Self {
            optional: required.is_some() || verb == Verb::Any,
            verb,
            rule,
            platform: platform.transpose()?,
            tenant: words.next().map(String::from),
        })
    }
}
