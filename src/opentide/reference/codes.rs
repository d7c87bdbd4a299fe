//! The codes that only deploy, migration and replay give. The others are those of `validate`.

use crate::validate::Level::{Error, Warning};
use crate::validate::catalogue::Code;

pub const ALL: &[&Code] = &[
    &ID_MISSING,
    &ID_RECORDED,
    &ID_SHAPE,
    &ID_CONFLICT,
    &ID_UNUSED,
    &STATE_UNPERSISTED,
    &STATE_WRITE_FAILED,
    &STATE_CONFLICT,
    &RULE_WRITE_FAILED,
    &VENDOR_ERROR,
    &TENANTS_MISSING,
    &WORKSPACE_BUSY,
    &RUN_INTERRUPTED,
];

pub static ID_MISSING: Code = Code {
    id: "external_id_missing",
    level: Warning,
    check: None,
    summary: "A rule is to be disabled or deleted on a tenant where it has no binding.",
    explanation: "Without an id there is nothing to address, so deploy makes no call. That is normal \
        for a rule that was retired before it was deployed. If the tenant does hold a copy, remove \
        it by hand.",
    wrong: "\"platforms\": {}",
    right: "\"platforms\": {\"sentinel_one\": {\"acme\": \"4242\"}}",
};

pub static ID_RECORDED: Code = Code {
    id: "external_id_recorded",
    level: Warning,
    check: None,
    summary: "Deploy created a remote rule and stored its id.",
    explanation: "This is a log record and not a problem. It has the level of a warning so that a CI \
        log holds every id, even if the shard is never pushed. Commit the shard.",
    wrong: "git commit objects/rules",
    right: "git add .opentide/states/deployment && git commit",
};

pub static ID_SHAPE: Code = Code {
    id: "external_id_shape",
    level: Error,
    check: None,
    summary: "Migration cannot move a legacy key exactly as it is written.",
    explanation: "The key must map a tenant name to a string or a plain decimal integer, and Defender \
        and SentinelOne take decimal ids only. YAML reads an unquoted `0123` as 83, so such a number \
        is refused. So is a key whose lines cannot be deleted without changing something else. The \
        rule and its shard stay as they were.",
    wrong: "rule_id::acme: 0123",
    right: "rule_id::acme: 123",
};

pub static ID_CONFLICT: Code = Code {
    id: "external_id_conflict",
    level: Error,
    check: None,
    summary: "A rule binds one tenant twice, or to another id than its shard does.",
    explanation: "Migration cannot know which id is live, so the rule and its shard stay as they \
        were. Look both ids up on the tenant, delete any duplicate there, and keep one.",
    wrong: "rule_id::acme: 17\nrule_id:\n  acme: 18",
    right: "rule_id::acme: 17",
};

pub static ID_UNUSED: Code = Code {
    id: "external_id_unused",
    level: Warning,
    check: None,
    summary: "Migration dropped a legacy key from a platform that needs no stored id.",
    explanation: "Only Defender, SentinelOne and CrowdStrike ever read these keys. Elsewhere the key \
        is removed and not stored. Its value is in the warning, and in the file's Git history.",
    wrong: "splunk:\n  rule_id::acme: 17\n  status: PRODUCTION",
    right: "splunk:\n  status: PRODUCTION",
};

pub static STATE_UNPERSISTED: Code = Code {
    id: "deployment_state_unpersisted",
    level: Error,
    check: None,
    summary: "A CI run that commits no state was about to create a remote rule.",
    explanation: "Only the production job pushes shards. Any other job would lose the new id, and \
        create the rule again on each run. If your job keeps the shards some other way, pass \
        `--persist-state-externally`.",
    wrong: "deploy --strategy PREVIEW   (a new rule, in a pull request)",
    right: "deploy --strategy RELEASE   (on the default branch)",
};

pub static STATE_WRITE_FAILED: Code = Code {
    id: "deployment_state_write_failed",
    level: Error,
    check: None,
    summary: "A shard cannot be written.",
    explanation: "If the vendor has already created or deleted the rule, the message holds the \
        platform, tenant and id, and nothing is rolled back. Put the shard right by hand before the \
        next deploy, or that one will create a second rule.",
    wrong: ".opentide/states/deployment    (a file, or on a full disk)",
    right: ".opentide/states/deployment/   (a writable folder)",
};

pub static STATE_CONFLICT: Code = Code {
    id: "deployment_state_conflict",
    level: Warning,
    check: None,
    summary: "A replayed commit and the branch it lands on both changed one binding.",
    explanation: "The commit's value is kept, and both are shown. `replay-state` still exits 0, so \
        that the pipeline publishes the state before it fails the job. The tenant probably holds \
        two rules: delete the one whose id was not kept.",
    wrong: "tenant acme holds rules 17 and 18; the shard binds 18",
    right: "tenant acme holds rule 18; the shard binds 18",
};

pub static RULE_WRITE_FAILED: Code = Code {
    id: "rule_write_failed",
    level: Error,
    check: None,
    summary: "Migration or promotion cannot rewrite a rule file.",
    explanation: "The file is exactly as it was. After a migration its ids may be in the shard as \
        well, which the next run accepts. Remove the cause and run the command again.",
    wrong: "objects/rules/   (read-only)",
    right: "objects/rules/   (writable)",
};

pub static VENDOR_ERROR: Code = Code {
    id: "vendor_error",
    level: Error,
    check: None,
    summary: "A vendor did not confirm a create, an update or a delete.",
    explanation: "The shard is unchanged, the call is not repeated, and other rules go on. When a \
        create ends in a server error, a lost connection or a reply with no id, the rule may exist \
        all the same: look on the tenant before you deploy it again.",
    wrong: "503 Service Unavailable",
    right: "201 Created, {\"id\": \"17\"}",
};

pub static TENANTS_MISSING: Code = Code {
    id: "tenants_missing",
    level: Error,
    check: None,
    summary: "An enabled platform has rules to deploy and no tenant.",
    explanation: "Add a `[[tenants]]` table to the platform's configuration, or pass \
        `--skip-unconfigured`. In a dry run this is a warning.",
    wrong: "[platform]\nenabled = true",
    right: "[platform]\nenabled = true\n[[tenants]]\nname = \"acme\"",
};

pub static WORKSPACE_BUSY: Code = Code {
    id: "workspace_busy",
    level: Warning,
    check: None,
    summary: "Another deploy, migration or replay is writing to this workspace.",
    explanation: "Writers take turns, so that two of them never create the same rule or overwrite \
        each other's ids. This one starts when the other ends.",
    wrong: "deploy --strategy RELEASE & deploy --strategy RELEASE",
    right: "deploy --strategy RELEASE",
};

pub static RUN_INTERRUPTED: Code = Code {
    id: "run_interrupted",
    level: Error,
    check: None,
    summary: "Ctrl-C or SIGTERM stopped a deploy or a migration early.",
    explanation: "The step in flight was finished and recorded first, so running the command again \
        is safe. A second signal ends the process at once, and can lose the id of a create.",
    wrong: "Ctrl-C twice",
    right: "Ctrl-C once",
};
