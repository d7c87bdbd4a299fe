//! When a job runs: `rules`, `workflow` and `only`.

use crate::pipeline::context::holds;
use crate::pipeline::job::Job;
use crate::pipeline::provider::{Item, default_branch};

/// What `only` accepts besides the names of branches.
const NOT_BRANCHES: [&str; 12] = [
    "api",
    "branches",
    "chat",
    "external",
    "external_pull_requests",
    "merge_requests",
    "pipelines",
    "pushes",
    "schedules",
    "tags",
    "triggers",
    "web",
];

/// Gives the job its branch, whether requests start it, and the variables of its rules.
pub fn apply(job: &mut Job, item: &Item, rules: &[Item], workflow: &[Item]) {
    let conditions: Vec<_> = admitting(rules)
        .filter_map(|rule| rule.get("if").text())
        .collect();
    let only: Vec<_> = item
        .get("only")
        .get("refs")
        .or(item.get("only"))
        .texts()
        .collect();
    let is_branch = |name: &&str| !name.starts_with('/') && !NOT_BRANCHES.contains(name);
    job.branch = default_branch(
        job,
        &conditions,
        &only.iter().copied().filter(is_branch).collect::<Vec<_>>(),
    );
    job.runs_on_requests = (workflow.is_empty() || admit_requests(job, workflow))
        && (admit_requests(job, rules)
            || only.contains(&"merge_requests")
            || !workflow.is_empty()
                && ["rules", "only", "except"].iter().all(|key| !item.has(key)));
    let [on_push, on_request] = [false, true].map(|request| {
        let given = |rules| rule_variables(job, rules, request);
        let own = item.get("variables");
        let mut general = given(workflow);
        general.retain(|(name, _)| !own.has(name));
        [job.variables.clone(), general, given(rules)].concat()
    });
    (job.variables, job.request_variables) = (on_push, Some(on_request));
}

fn admitting(rules: &[Item]) -> impl Iterator<Item = &Item> {
    rules.iter().filter(|rule| !rule.get("when").is("never"))
}

/// Whether a rule applies to a request, or else to a push. `None` if that is not known.
fn applies(job: &Job, rule: &Item, request: bool) -> Option<bool> {
    let condition = rule.get("if").text();
    condition.map_or(Some(true), |text| holds(job, text, request))
}

/// Those of the rule that starts the job. One that no push starts is taken to be started by hand.
fn rule_variables(job: &Job, rules: &[Item], request: bool) -> Vec<(String, String)> {
    let rule = (admitting(rules).find(|rule| applies(job, rule, request) == Some(true)))
        .or_else(|| admitting(rules).find(|rule| applies(job, rule, true) != Some(true)));
    rule.map_or(Vec::new(), |rule| rule.get("variables").pairs("value"))
}

/// The first rule that holds decides.
fn admit_requests(job: &Job, rules: &[Item]) -> bool {
    for rule in rules {
        match applies(job, rule, true) {
            Some(false) => {}
            holds => return holds.is_some() && !rule.get("when").is("never"),
        }
    }
    false
}
