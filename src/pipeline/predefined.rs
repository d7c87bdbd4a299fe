//! The variables that each provider gives every job.

use super::Provider;
use super::context::{HOST, PLACEHOLDER, PROJECT, REQUEST_BRANCH, Trigger, Variables};

/// The variables that tell one push's GitLab pipeline from another's.
pub const PER_RUN: [&str; 5] = [
    "CI_COMMIT_SHA",
    "CI_COMMIT_SHORT_SHA",
    "CI_JOB_ID",
    "CI_PIPELINE_ID",
    "CI_PIPELINE_IID",
];

pub fn variables(provider: Provider, branch: &str, trigger: &Trigger) -> Variables {
    let Trigger {
        request,
        commit,
        before,
        checkout,
        temporary,
    } = trigger;
    let (heads, server) = (format!("refs/heads/{branch}"), format!("https://{HOST}"));
    let url = format!("{server}/{PROJECT}");
    let either = |on_push, on_request| if *request { on_request } else { on_push };
    let reference = either(heads.as_str(), "refs/pull/7/merge");
    let variables: &[(&str, &str)] = match provider {
        Provider::Github => &[
            ("CI", "true"),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_ACTOR", "engineer"),
            ("GITHUB_BASE_REF", either("", branch)),
            ("GITHUB_ENV", &format!("{temporary}/env")),
            ("GITHUB_EVENT_NAME", either("push", "pull_request")),
            ("GITHUB_HEAD_REF", either("", REQUEST_BRANCH)),
            ("GITHUB_OUTPUT", &format!("{temporary}/output")),
            ("GITHUB_PATH", &format!("{temporary}/path")),
            ("GITHUB_REF", reference),
            ("GITHUB_REF_NAME", either(branch, "7/merge")),
            ("GITHUB_REF_TYPE", "branch"),
            ("GITHUB_REPOSITORY", PROJECT),
            ("GITHUB_RUN_ATTEMPT", "1"),
            ("GITHUB_RUN_ID", "41"),
            ("GITHUB_RUN_NUMBER", "41"),
            ("GITHUB_SERVER_URL", &server),
            ("GITHUB_SHA", commit),
            ("GITHUB_STEP_SUMMARY", &format!("{temporary}/summary")),
            ("GITHUB_WORKSPACE", checkout),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_TEMP", temporary),
        ],
        Provider::Gitlab => &[
            ("CI", "true"),
            ("CI_BUILDS_DIR", temporary),
            ("CI_COMMIT_BEFORE_SHA", either(before, "")),
            ("CI_COMMIT_BRANCH", either(branch, "")),
            ("CI_COMMIT_REF_NAME", either(branch, REQUEST_BRANCH)),
            (
                "CI_COMMIT_REF_SLUG",
                &either(branch, REQUEST_BRANCH).replace(['/', '_', '.'], "-"),
            ),
            ("CI_COMMIT_SHA", commit),
            ("CI_COMMIT_SHORT_SHA", commit.get(..8).unwrap_or_default()),
            ("CI_DEFAULT_BRANCH", branch),
            ("CI_JOB_ID", "41"),
            ("CI_JOB_TOKEN", PLACEHOLDER),
            ("CI_MERGE_REQUEST_DIFF_BASE_SHA", either("", before)),
            ("CI_MERGE_REQUEST_ID", either("", "7")),
            ("CI_MERGE_REQUEST_IID", either("", "7")),
            (
                "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
                either("", REQUEST_BRANCH),
            ),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", either("", branch)),
            ("CI_PIPELINE_ID", "40"),
            ("CI_PIPELINE_SOURCE", either("push", "merge_request_event")),
            ("CI_PROJECT_DIR", checkout),
            ("CI_PROJECT_PATH", PROJECT),
            ("CI_PROJECT_URL", &url),
            ("CI_REPOSITORY_URL", &format!("{url}.git")),
            ("CI_SERVER_FQDN", HOST),
            ("CI_SERVER_HOST", HOST),
            ("CI_SERVER_PROTOCOL", "https"),
            ("CI_SERVER_URL", &server),
            ("GITLAB_CI", "true"),
        ],
        Provider::Azure => &[
            ("AGENT_TEMPDIRECTORY", temporary),
            ("BUILD_ARTIFACTSTAGINGDIRECTORY", temporary),
            ("BUILD_BUILDID", "41"),
            ("BUILD_REASON", either("IndividualCI", "PullRequest")),
            ("BUILD_REPOSITORY_LOCALPATH", checkout),
            ("BUILD_REPOSITORY_URI", &url),
            ("BUILD_SOURCEBRANCH", reference),
            (
                "BUILD_SOURCEBRANCHNAME",
                reference.rsplit('/').next().unwrap_or_default(),
            ),
            ("BUILD_SOURCESDIRECTORY", checkout),
            ("BUILD_SOURCEVERSION", commit),
            ("PIPELINE_WORKSPACE", temporary),
            ("SYSTEM_DEFAULTWORKINGDIRECTORY", checkout),
            ("SYSTEM_PULLREQUEST_PULLREQUESTID", either("", "7")),
            (
                "SYSTEM_PULLREQUEST_SOURCEBRANCH",
                either("", REQUEST_BRANCH),
            ),
            ("SYSTEM_PULLREQUEST_TARGETBRANCH", either("", &heads)),
            ("SYSTEM_PULLREQUEST_TARGETBRANCHNAME", either("", branch)),
            ("TF_BUILD", "True"),
        ],
    };
    // Only GitHub defines the variables that do not apply.
    let defined = variables
        .iter()
        .filter(|(_, value)| provider == Provider::Github || !value.is_empty());
    defined
        .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
        .collect()
}
