//! Which CI provider is running this process, and for what.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Azure,
    Github,
    Gitlab,
}

#[derive(Clone, Debug)]
pub struct Ci {
    pub provider: Provider,
    /// It runs for a pull or merge request, and so commits nothing.
    pub request: bool,
    /// The revision before the change that started the run, where the provider names one.
    pub base: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// GitLab comes last, because the others set its `CI` too.
pub fn detect() -> Option<Ci> {
    let markers = [
        ("TF_BUILD", Provider::Azure, "BUILD_REASON"),
        ("GITHUB_ACTIONS", Provider::Github, "GITHUB_EVENT_NAME"),
        ("CI", Provider::Gitlab, "CI_PIPELINE_SOURCE"),
    ];
    let (_, provider, trigger) = markers
        .into_iter()
        .find(|(marker, ..)| variable(marker).is_some())?;
    let trigger = variable(trigger).unwrap_or_default();
    let request = [
        "PullRequest",
        "pull_request",
        "merge_request",
        "merge_group",
    ]
    .iter()
    .any(|word| trigger.contains(word));
    let on_origin = |name| {
        let branch = variable(name)?;
        Some(format!(
            "origin/{}",
            branch.trim_start_matches("refs/heads/")
        ))
    };
    let base = match (provider, request) {
        (Provider::Azure, true) => on_origin("SYSTEM_PULLREQUEST_TARGETBRANCH"),
        (Provider::Github, true) => on_origin("GITHUB_BASE_REF"),
        (Provider::Gitlab, true) => variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
        // All zeros stands for no previous commit.
        (Provider::Gitlab, false) => {
            variable("CI_COMMIT_BEFORE_SHA").filter(|id| id.contains(|c| c != '0'))
        }
        (Provider::Azure | Provider::Github, false) => None,
    };
    Some(Ci {
        provider,
        request,
        base,
    })
}
