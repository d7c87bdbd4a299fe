//! The codes for objects, configuration and shards.

use super::Level::{Advice, Error, Warning};
use super::catalogue::Check::{IdUniqueness, Schema, UuidFormat};
use super::catalogue::Code;

pub const ALL: &[&Code] = &[
    &YAML_PARSE,
    &CONFIG_INVALID,
    &FOLDER_UNREADABLE,
    &SCOPE_NO_MATCH,
    &MISSING_UUID,
    &INVALID_UUID,
    &DUPLICATE_ID,
    &SCHEMA_MISSING,
    &SCHEMA_VALIDATION,
    &VOCAB_UNKNOWN,
    &CONFIG_ENUM_UNKNOWN,
    &INVALID_REF,
    &CHAINING_RELATION_UNKNOWN,
    &EXTERNAL_ID_IN_RULE,
    &STATE_UUID_MISMATCH,
    &STATE_PLATFORM,
    &STATE_SHAPE,
    &STATE_IGNORED,
    &EXTERNAL_ID_SHARED,
    &NESTED_OBJECT_FILE,
    &BASELINE_STALE,
    &PLATFORM_NOT_ENABLED,
    &STATE_ORPHAN,
    &STATE_NONCANONICAL,
];

pub static YAML_PARSE: Code = Code {
    id: "yaml_parse",
    level: Error,
    check: Some(Schema),
    summary: "An object file cannot be loaded as one YAML 1.1 mapping.",
    explanation: "The file is unreadable, empty, not UTF-8 or past a limit, or it has a syntax error, \
        a repeated key or anchor, an unknown tag, a date that does not exist or a second document. \
        Nothing else in that file is checked until it loads. Every other file still is.",
    wrong: "name: Task from shell\nname: Task from a shell",
    right: "name: Task from a shell",
};

pub static CONFIG_INVALID: Code = Code {
    id: "config_invalid",
    level: Error,
    check: None,
    summary: "A file under `.opentide/configurations/` cannot be used.",
    explanation: "It is not valid TOML, or a setting has the wrong type. Its settings stay at their \
        defaults for this run. The line is never printed, because these files hold credentials.",
    wrong: "[platform]\nenabled = yes",
    right: "[platform]\nenabled = true",
};

pub static FOLDER_UNREADABLE: Code = Code {
    id: "folder_unreadable",
    level: Error,
    check: None,
    summary: "A folder of objects or shards cannot be listed.",
    explanation: "Whatever is in it goes unchecked, so the run cannot be called clean. Look at its \
        permissions, and at whether a file or a broken link has taken its place.",
    wrong: "objects/rules    (a file)",
    right: "objects/rules/   (a folder)",
};

pub static SCOPE_NO_MATCH: Code = Code {
    id: "scope_no_match",
    level: Error,
    check: None,
    summary: "A `--file`, a path or the whole selection matches no object.",
    explanation: "A pipeline that validates only changed files would otherwise pass a file that was \
        never read. Each `--file` must match: a bare name in any object folder, or a path from the \
        working directory or the workspace root.",
    wrong: "shakedown validate --file objects/rules/gone.yaml",
    right: "shakedown validate --file objects/rules/task-from-shell.yaml",
};

pub static MISSING_UUID: Code = Code {
    id: "missing_uuid",
    level: Error,
    check: Some(Schema),
    summary: "An object has no `metadata.uuid`.",
    explanation: "References and shards find an object by its uuid, and opentide drops an object that \
        has none. If the rule was ever deployed, restore its old uuid instead of making a new one.",
    wrong: "metadata:\n  schema: rule::1.0",
    right: "metadata:\n  uuid: c3f8b9a4-6d21-4c7e-9e5b-a2d04f7c1e04\n  schema: rule::1.0",
};

pub static INVALID_UUID: Code = Code {
    id: "invalid_uuid",
    level: Error,
    check: Some(UuidFormat),
    summary: "The uuid of an object or a signal is not a hyphenated version 4 uuid.",
    explanation: "References compare uuids as text, so braces, a `urn:` prefix or missing hyphens make \
        one id look like two. If you change the uuid of a deployed rule, rename its shard and the \
        shard's `object_uuid` with it.",
    wrong: "uuid: c3f8b9a46d214c7e9e5ba2d04f7c1e04",
    right: "uuid: c3f8b9a4-6d21-4c7e-9e5b-a2d04f7c1e04",
};

pub static DUPLICATE_ID: Code = Code {
    id: "duplicate_id",
    level: Error,
    check: Some(IdUniqueness),
    summary: "Two objects or signals have the same uuid, in any letter case.",
    explanation: "Two rules with one uuid share one shard, so each deploy overwrites the other's remote \
        rule or loses its id. It usually follows from copying a file: give the copy a new uuid.",
    wrong: "# a.yaml and b.yaml\nuuid: c3f8b9a4-6d21-4c7e-9e5b-a2d04f7c1e04",
    right: "# b.yaml\nuuid: e81d5c70-4f2a-4b96-8d13-7c9a0b6e3f05",
};

pub static SCHEMA_MISSING: Code = Code {
    id: "schema_missing",
    level: Error,
    check: Some(Schema),
    summary: "An object has no `metadata.schema`.",
    explanation: "The schema id says which fields the object has, and there is no default. Fields and \
        vocabularies are not checked without it.",
    wrong: "metadata:\n  version: 1",
    right: "metadata:\n  schema: rule::1.0\n  version: 1",
};

pub static SCHEMA_VALIDATION: Code = Code {
    id: "schema_validation",
    level: Error,
    check: Some(Schema),
    summary: "A field is missing, unknown, of the wrong type or against a platform's rules.",
    explanation: "Objects are closed, so a misspelt key is an error instead of a setting that has no \
        effect. Values are typed as in YAML 1.1: an unquoted `no` is a boolean and `1:30` is a number.",
    wrong: "name: no\ndescripton: A shell created a task.",
    right: "name: \"no\"\ndescription: A shell created a task.",
};

pub static VOCAB_UNKNOWN: Code = Code {
    id: "vocab_unknown",
    level: Error,
    check: Some(Schema),
    summary: "A value is not in the vocabulary of its field.",
    explanation: "Matching is exact, letter case included, and a scoped vocabulary needs `Stage::Value`. \
        ATT&CK ids, surfaces and actors come from `--data`, `OPENTIDE_DATA_ROOT` or the workspace's \
        generated schemas. With none of those, only their form is checked.",
    wrong: "tlp: Amber",
    right: "tlp: amber",
};

pub static CONFIG_ENUM_UNKNOWN: Code = Code {
    id: "config_enum_unknown",
    level: Error,
    check: Some(Schema),
    summary: "A status or a responder is not one that the workspace declares.",
    explanation: "The status decides whether a rule deploys, so a misspelt one can keep a detection \
        offline. The statuses are opentide's eight, unless `deployment.toml` has `[[statuses]]`. \
        Responders are checked once it has `[[responders]]`.",
    wrong: "status: PRODUCTON",
    right: "status: PRODUCTION",
};

pub static INVALID_REF: Code = Code {
    id: "invalid_ref",
    level: Error,
    check: Some(Schema),
    summary: "A reference names no object of the right type.",
    explanation: "`detection_model` names an objective or one of its signals. `objective.threats` and a \
        chaining `vector` name threats. They are compared as exact text with the whole workspace, also \
        in a narrowed run.",
    wrong: "detection_model: Spot rogue tasks",
    right: "detection_model: 5be2f7c8-91da-4a63-b0d7-3c8e4f1a2b02",
};

pub static CHAINING_RELATION_UNKNOWN: Code = Code {
    id: "chaining_relation_unknown",
    level: Error,
    check: Some(Schema),
    summary: "A threat's chaining entry has a relation that does not exist.",
    explanation: "There are seven relations, each with its stage. Upstream spells one of them \
        `sequence::preceeds`.",
    wrong: "relation: succeeds",
    right: "relation: sequence::succeeds",
};

pub static EXTERNAL_ID_IN_RULE: Code = Code {
    id: "external_id_in_rule",
    level: Error,
    check: Some(Schema),
    summary: "A platform block still holds a vendor's rule id.",
    explanation: "Since RFC 0010 ids live in `.opentide/states/deployment/`, and deploy refuses a rule \
        that has `rule_id`, `rule_id_bundle` or `rule_id::TENANT`. Do not delete the key by hand: \
        without the id, the next deploy creates a second live rule. Run `shakedown deploy \
        migrate-state`, then commit the rules and the shards together.",
    wrong: "defender_for_endpoint:\n  rule_id::northwind: 31007\n  status: PRODUCTION",
    right: "defender_for_endpoint:\n  status: PRODUCTION    # and 31007 is in the shard",
};

pub static STATE_UUID_MISMATCH: Code = Code {
    id: "deployment_state_uuid_mismatch",
    level: Error,
    check: Some(Schema),
    summary: "A shard's name, place or `object_uuid` does not identify exactly one rule.",
    explanation: "Deploy looks for the rule's uuid in lower case, directly in the shard folder. A shard \
        under any other name is not found, and its rule is created a second time.",
    wrong: "C3F8B9A4-6D21-4C7E-9E5B-A2D04F7C1E04.json",
    right: "c3f8b9a4-6d21-4c7e-9e5b-a2d04f7c1e04.json",
};

pub static STATE_PLATFORM: Code = Code {
    id: "deployment_state_platform",
    level: Error,
    check: Some(Schema),
    summary: "A shard names a platform that keeps no deployment state.",
    explanation: "CrowdStrike, Defender for Endpoint and SentinelOne keep ids. Bitdefender, Exabeam, \
        Google SecOps, Graylog and Sysdig do too, once the workspace has a configuration file for them.",
    wrong: "\"platforms\": {\"defender\": {\"northwind\": \"31007\"}}",
    right: "\"platforms\": {\"defender_for_endpoint\": {\"northwind\": \"31007\"}}",
};

pub static STATE_SHAPE: Code = Code {
    id: "deployment_state_shape",
    level: Error,
    check: Some(Schema),
    summary: "A shard is not well-formed deployment state.",
    explanation: "It must be UTF-8 JSON with no byte order mark and no repeated key. Tenant names have \
        no whitespace at either end. Ids are strings in the vendor's form, since a long number does \
        not survive every JSON reader. Repair a shard; deleting it loses its ids.",
    wrong: "\"defender_for_endpoint\": {\" northwind\": 31007}",
    right: "\"defender_for_endpoint\": {\"northwind\": \"31007\"}",
};

pub static STATE_IGNORED: Code = Code {
    id: "deployment_state_ignored",
    level: Warning,
    check: Some(Schema),
    summary: "Git ignores a shard, or the place where a rule's shard will be written.",
    explanation: "An id that is never committed is missing from the next checkout, which then creates \
        the rule again. Git itself is asked, so parent folders, `.git/info/exclude` and the global \
        excludes file all count. Outside a repository nothing is reported.",
    wrong: "# .gitignore\n.opentide/states/",
    right: "# .gitignore\n.opentide/states/sharing.jsonl",
};

pub static EXTERNAL_ID_SHARED: Code = Code {
    id: "external_id_shared",
    level: Warning,
    check: Some(Schema),
    summary: "Two shards bind the same id on one platform and tenant.",
    explanation: "Both rules would update one remote rule, so only the last one deployed is live, and \
        removing either deletes it for both. Keep the id in the shard of the rule that created it.",
    wrong: "# in two shards\n\"northwind\": \"31007\"",
    right: "# in one shard\n\"northwind\": \"31007\"",
};

pub static NESTED_OBJECT_FILE: Code = Code {
    id: "nested_object_file",
    level: Warning,
    check: Some(Schema),
    summary: "An object is in a subfolder, from where it never deploys.",
    explanation: "Only files directly in an object folder are objects. A nested file is still checked, \
        and migration still moves its ids.",
    wrong: "objects/rules/windows/task-from-shell.yaml",
    right: "objects/rules/task-from-shell.yaml",
};

pub static BASELINE_STALE: Code = Code {
    id: "baseline_stale",
    level: Warning,
    check: None,
    summary: "The baseline lists a finding that is gone.",
    explanation: "Left in place, the entry would excuse the same fault if it came back. Write the \
        baseline again, so that it only ever shrinks.",
    wrong: "shakedown validate --strict --baseline baseline.json    # after a fix",
    right: "shakedown validate --write-baseline baseline.json",
};

pub static PLATFORM_NOT_ENABLED: Code = Code {
    id: "platform_not_enabled",
    level: Advice,
    check: Some(Schema),
    summary: "A rule has a block for a platform that the workspace has not enabled.",
    explanation: "The block is checked, but does not deploy. That is normal for a shared catalogue.",
    wrong: "# .opentide/configurations/platforms/splunk.toml\n[platform]\nenabled = false",
    right: "# .opentide/configurations/platforms/splunk.toml\n[platform]\nenabled = true",
};

pub static STATE_ORPHAN: Code = Code {
    id: "deployment_state_orphan",
    level: Advice,
    check: Some(Schema),
    summary: "A shard belongs to no rule in the workspace.",
    explanation: "Its remote rules may still be running, and the shard is the only record of their ids, \
        so keep it. To retire them, restore the rule with the status `REMOVED` and deploy.",
    wrong: "git rm objects/rules/task-from-shell.yaml",
    right: "status: REMOVED    # deploy, then delete the file",
};

pub static STATE_NONCANONICAL: Code = Code {
    id: "deployment_state_noncanonical",
    level: Advice,
    check: Some(Schema),
    summary: "A shard is valid, but not as a writer would leave it.",
    explanation: "Writers sort keys, indent by two spaces, end lines with LF, drop empty maps and delete \
        a shard with no id. The next write will reformat this one, which makes a noisy diff.",
    wrong: "\"platforms\": {\"crowdstrike\": {\"eu\": \"c5e1\"}, \"sentinel_one\": {}}",
    right: "\"platforms\": {\n  \"crowdstrike\": {\n    \"eu\": \"c5e1\"\n  }\n}",
};
