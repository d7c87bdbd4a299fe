//! The variables by which each CI provider announces itself and the event that started a run.

use std::path::Path;

use serde::Deserialize;

/// The source branch of a pull or merge request. The default branch is `main`.
pub const REQUEST_BRANCH: &str = "topic";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ci {
    GithubPush,
    GithubPullRequest,
    GithubPullRequestTarget,
    GithubPullRequestReview,
    GitlabPush,
    GitlabMergeRequest,
    GitlabExternalPullRequest,
    AzurePush,
    AzurePullRequest,
}

impl Ci {
    pub fn is_request(self) -> bool {
        !matches!(self, Self::GithubPush | Self::GitlabPush | Self::AzurePush)
    }

    /// The variables of a job that has `head` checked out at `checkout`, with `base` before it.
    pub fn variables(self, checkout: &Path, base: &str, head: &str) -> Vec<(&'static str, String)> {
        let checkout = &checkout.display().to_string();
        let (branch, reference) = if self.is_request() {
            (REQUEST_BRANCH, "refs/pull/7/merge")
        } else {
            ("main", "refs/heads/main")
        };
        let github = |event| {
            vec![
                ("CI", "true"),
                ("GITHUB_ACTIONS", "true"),
                ("GITHUB_EVENT_NAME", event),
                ("GITHUB_REF", reference),
                (
                    "GITHUB_REF_NAME",
                    if self.is_request() { "7/merge" } else { branch },
                ),
                ("GITHUB_SHA", head),
                ("GITHUB_WORKSPACE", checkout),
            ]
        };
        let gitlab = |source| {
            vec![
                ("CI", "true"),
                ("GITLAB_CI", "true"),
                ("CI_PIPELINE_SOURCE", source),
                ("CI_DEFAULT_BRANCH", "main"),
                ("CI_COMMIT_REF_NAME", branch),
                ("CI_COMMIT_SHA", head),
                ("CI_PROJECT_DIR", checkout),
            ]
        };
        let azure = |reason| {
            vec![
                ("TF_BUILD", "True"),
                ("BUILD_REASON", reason),
                ("BUILD_SOURCEBRANCH", reference),
                ("BUILD_SOURCEVERSION", head),
                ("BUILD_SOURCESDIRECTORY", checkout),
            ]
        };
        let github_request = vec![("GITHUB_HEAD_REF", branch), ("GITHUB_BASE_REF", "main")];
        let (common, particular) = match self {
            Self::GithubPush => (github("push"), vec![]),
            Self::GithubPullRequest => (github("pull_request"), github_request),
            Self::GithubPullRequestTarget => (github("pull_request_target"), github_request),
            Self::GithubPullRequestReview => (github("pull_request_review"), vec![]),
            Self::GitlabPush => (
                gitlab("push"),
                vec![("CI_COMMIT_BRANCH", branch), ("CI_COMMIT_BEFORE_SHA", base)],
            ),
            Self::GitlabMergeRequest => (
                gitlab("merge_request_event"),
                vec![
                    ("CI_MERGE_REQUEST_IID", "7"),
                    ("CI_MERGE_REQUEST_DIFF_BASE_SHA", base),
                ],
            ),
            Self::GitlabExternalPullRequest => (
                gitlab("external_pull_request_event"),
                vec![("CI_EXTERNAL_PULL_REQUEST_IID", "7")],
            ),
            Self::AzurePush => (azure("IndividualCI"), vec![]),
            Self::AzurePullRequest => (
                azure("PullRequest"),
                vec![
                    ("SYSTEM_PULLREQUEST_PULLREQUESTID", "7"),
                    ("SYSTEM_PULLREQUEST_SOURCEBRANCH", branch),
                    ("SYSTEM_PULLREQUEST_TARGETBRANCH", "refs/heads/main"),
                    ("SYSTEM_PULLREQUEST_TARGETBRANCHNAME", "main"),
                ],
            ),
        };
        let all = common.into_iter().chain(particular);
        all.map(|(name, value)| (name, value.to_owned())).collect()
    }
}
