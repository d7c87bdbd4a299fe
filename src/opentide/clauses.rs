//! What RFC 0010 demands, in our words.

use crate::runner::Clause;

#[rustfmt::skip]
const OBSERVABLE: &[(&str, &str)] = &[
    ("shard-name", "A rule's shard is named after its uuid in lowercase, and exists only while it holds an id."),
    ("shard-stateless", "Platforms other than Defender, SentinelOne and CrowdStrike get no shard and no entry in one."),
    ("shard-form", "Writers emit UTF-8 JSON with keys sorted at every level, two spaces of indent and one final newline."),
    ("shard-tenant", "Tenant names are stripped of surrounding whitespace when stored and looked up; an empty or padded key is `deployment_state_shape`."),
    ("shard-id", "Each platform and tenant has one id, a JSON string; any other value is `deployment_state_shape`."),
    ("shard-platform", "A platform key outside the three is `deployment_state_platform`."),
    ("shard-uuid", "A file name or `object_uuid` that is not the rule's lowercase uuid is `deployment_state_uuid_mismatch`."),
    ("shard-case", "A reader looks for a shard in any letter case before it calls one absent, and creates nothing if it finds one."),
    ("shard-empty", "Readers may accept empty maps; writers remove them, and remove a shard with no binding."),
    ("shard-root-keys", "Root keys that the format does not define survive a rewrite."),
    ("shard-one-entry", "A writer changes one tenant's entry and keeps all the others."),
    ("shard-orphan", "A shard whose rule is gone is kept."),
    ("legacy-refused", "A legacy key on any block fails the rule with `external_id_in_rule` before any HTTP call, shard or no shard."),
    ("legacy-paths", "That refusal holds for dry runs, `--platform`, `--skip-unconfigured`, live query checks and MCP."),
    ("deploy-unreadable", "A shard that cannot be read fails its rule with its code, and is never taken for an absent one."),
    ("deploy-create", "Without a binding deploy creates the rule, then durably records the returned id in the shard and not in the rule."),
    ("deploy-create-failed", "An id is written only once the vendor has returned it; a failed create writes nothing."),
    ("deploy-update", "With a binding deploy updates that remote rule and creates no other."),
    ("deploy-disable", "Disabling updates the bound rule to the vendor's disabled state and keeps the binding."),
    ("deploy-delete", "Deleting removes the binding once the vendor has confirmed, then an empty map, then an empty file."),
    ("deploy-missing", "Disabling or deleting without a binding calls no vendor and warns with `external_id_missing`."),
    ("deploy-no-search", "A remote rule is never looked up by uuid or title, or by listing a tenant."),
    ("deploy-selection", "The decisions are taken per rule and tenant, for those that the run has selected; a dry run changes nothing."),
    ("deploy-write-failed", "A shard that cannot be updated after a create or delete is `deployment_state_write_failed` with platform, tenant and id, and nothing is rolled back."),
    ("deploy-continues", "Independent rules still run after one has failed."),
    ("deploy-exit", "Deploy exits 1 if a selected rule had an error, and 0 on warnings alone."),
    ("ignored-create", "While Git ignores the shards, a create is refused with `deployment_state_ignored`."),
    ("ignored-bound", "While Git ignores the shards, a bound rule is still updated or deleted, with that code as a warning."),
    ("ignored-semantics", "What is ignored follows all of Git's rules; erring towards ignored is allowed."),
    ("persist-ci", "In CI only the production run may create; any other is refused with `deployment_state_unpersisted`."),
    ("persist-local", "A run outside CI may create."),
    ("persist-flag", "`--persist-state-externally` lifts that refusal, but not the one for ignored state."),
    ("persist-bound", "Rules that have a binding are updated, disabled and deleted in any run."),
    ("migrate-offline", "Migration calls no vendor."),
    ("migrate-ignored", "Migration into ignored state exits 1, edits nothing, and names the ignore source and the replacement rule."),
    ("migrate-scan", "Migration reads every `.yaml` and `.yml` file under the rule folder, at any depth."),
    ("migrate-collect", "It collects `rule_id::<tenant>`, `rule_id` and `rule_id_bundle` from the root of each block, and from nowhere else."),
    ("migrate-order", "The shard is durable before the rule changes, and a run that was cut short can be finished."),
    ("migrate-edit", "Only the legacy keys leave the rule file; comments, order and whitespace stay."),
    ("migrate-conflict", "A tenant bound twice, or differently from the shard, is `external_id_conflict`."),
    ("migrate-shape", "A value of the wrong type, an empty tenant or id, or a decimal id that is not canonical is `external_id_shape`."),
    ("migrate-failure", "A failing rule, an unparseable one or one without a valid uuid stays untouched, with its shard; the others migrate, and the exit status is 1."),
    ("migrate-values", "Integers are stored as canonical decimal strings, and CrowdStrike's strings verbatim."),
    ("migrate-unused", "Keys on other platforms are dropped, not stored, each with an `external_id_unused` warning naming platform, tenant, value and file."),
    ("migrate-exit", "Migration exits 0 when it succeeds, has nothing to do, or only warns."),
    ("setup-ignore", "Setup ignores the sharing cache and not the shards, and never rewrites an existing `.gitignore`."),
    ("ci-1", "Production jobs are serialised as far as the provider can without cancelling one."),
    ("ci-2", "Before it deploys, the job replaces the shards with those at the tip of the default branch."),
    ("ci-3", "State is written back whenever the deploy started, after a failure, a cancellation or a timeout too."),
    ("ci-4", "Shards are staged unconditionally; a changed rule file only if it validates, by a NUL-delimited list whose every entry must match."),
    ("ci-5", "After a conflict the run's changes are replayed per binding; one changed on both sides keeps this run's id, is reported with both, and fails the job."),
    ("ci-6", "Any terminal failure after the state commit prints the diff and pushes the commit to a recovery ref of its own."),
    ("ci-7", "Each created id is logged as `external_id_recorded` with platform, tenant and rule, at the default level, without changing the exit status."),
    ("ci-requests", "Staging and request jobs commit no state, and their creates are refused."),
    ("validate-legacy", "Validation reports a legacy key as `external_id_in_rule`, and not as an unknown key as well."),
    ("validate-shards", "A full validation checks every shard, orphans included; a missing shard is no error."),
    ("validate-schema-ids", "The schema ids of rules and platform blocks stay as they were."),
    ("mcp-deploy", "MCP `deploy_rule` reports `failed` for a refused rule, and starts each call with a clean outcome."),
    ("status-from-shards", "Status reads ids from shards alone, and reports an unreadable shard by its code."),
];

#[rustfmt::skip]
const UNOBSERVABLE: &[(&str, &str, &str)] = &[
    ("migrate-commit", "The stripped rules, the shards and the corrected `.gitignore` reach the default branch in one commit.", "The operator makes that commit, not the CLI."),
    ("migrate-warns-first", "The warning about an unused id comes before the edit that drops it.", "From outside, only the finished run can be seen."),
    ("later-platforms", "A later platform with vendor ids joins the shard's table, and a later subsystem says whether its state is a cache.", "It binds future specifications."),
    ("spec-edits", "The platform, workspace, deployment and validation specifications, their indexes and their fixtures change to match.", "It binds the specification repository."),
];

pub fn all() -> Vec<Clause> {
    let observable = OBSERVABLE
        .iter()
        .map(|&(id, statement)| (id, statement, None));
    let others = UNOBSERVABLE
        .iter()
        .map(|&(id, statement, why)| (id, statement, Some(why)));
    let clause = |(id, statement, unobservable)| Clause {
        id,
        statement,
        unobservable,
    };
    observable.chain(others).map(clause).collect()
}
