//! What `setup` writes, and what it leaves alone.

use super::{PROVIDERS, Repository, assert_clean};

#[test]
fn our_pipelines_lint_clean_and_a_second_run_changes_nothing() {
    let repository = Repository::new();
    for result in ["created", "unchanged"] {
        for provider in PROVIDERS {
            let report = repository.json(&[
                "setup",
                "ci",
                provider,
                "--yes",
                "--default-branch",
                "release/1.x",
            ]);
            assert_eq!(report["files"][0]["result"], result);
        }
    }
    assert_eq!(
        repository.read(".gitignore"),
        ".opentide/states/sharing.jsonl\n"
    );
    assert!(
        repository
            .read("azure-pipelines.yml")
            .contains("release/1.x")
    );
    assert_clean(&repository.lint());
}

#[test]
fn existing_files_are_kept_and_a_harmful_ignore_is_named() {
    let repository = Repository::new();
    repository.write(".gitlab-ci.yml", "ours: {script: make}\n");
    repository.write(".gitignore", "# Ours.\n**/states/\n");
    let output = repository.run(&["setup", "ci", "gitlab"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`**/states/` at .gitignore:2"));
    assert_eq!(repository.read(".gitlab-ci.yml"), "ours: {script: make}\n");
    assert_eq!(repository.read(".gitignore"), "# Ours.\n**/states/\n");
}

#[test]
fn the_deploy_step_gets_the_secrets_that_tenants_name_and_no_value() {
    let repository = Repository::new();
    repository.write(
        ".opentide/configurations/platforms/sentinel_one.toml",
        "[platform]\nenabled = true\n[[tenants]]\nname = \"a\"\n[tenants.setup]\nurl = \"hunter2\"\napi_token = \"$S1_TOKEN\"\n",
    );
    let printed =
        String::from_utf8(repository.run(&["setup", "ci", "github", "--print"]).stdout).unwrap();
    assert!(printed.contains("S1_TOKEN: ${{ secrets.S1_TOKEN }}") && !printed.contains("hunter2"));
    assert!(!repository.path(".github").exists());
}

#[test]
fn a_branch_that_a_provider_would_expand_is_refused() {
    let output = Repository::new().run(&["setup", "ci", "azure", "--default-branch", "$(id)"]);
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn a_workspace_in_a_subfolder_gets_a_pipeline_at_the_top_that_works() {
    let repository = Repository::new();
    repository.write("my detections/.opentide/configurations/deployment.toml", "");
    for provider in PROVIDERS {
        assert!(
            repository
                .run(&["setup", "ci", provider, "--path", "my detections"])
                .status
                .success()
        );
    }
    assert_clean(&repository.json(&["validate", "my detections", "--check", "pipeline"])["report"]);
    let legs = [
        "--leg",
        "*.gitlab.{old-commit,newline-path,conflict-other-binding}",
    ];
    let report = repository.json(
        &[
            &["run", "opentide", "--pipeline", ".gitlab-ci.yml"],
            &legs[..],
        ]
        .concat(),
    );
    assert_eq!(report["results"]["totals"]["executedPass"], 3, "{report:#}");
}
