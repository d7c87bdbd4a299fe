//! `run` and `explore` against a host that outlives them.

use serde_json::Value;

use crate::support::*;

#[test]
fn a_host_can_be_tested_again_and_again() {
    for variant in [
        "base-path",
        "long-history",
        "paused-predecessor",
        "displaced-is-deprecated",
        "restores-only-active",
        "no-rollback",
    ] {
        let host = Host::start(&["--variant", variant]);
        let incumbent = host.serving(FIXTURE);
        for (verb, options) in [
            ("run", &["--gated-agent", GATED_AGENT][..]),
            ("explore", &["--steps", "150"]),
            ("run", &["--gated-agent", GATED_AGENT]),
        ] {
            Report::of(verb, &host.url, options).assert_conforms(variant);
            assert_eq!(
                host.serving(FIXTURE),
                incumbent,
                "after {verb} on {variant}"
            );
        }
    }
}

#[test]
fn every_subset_of_states_conforms() {
    let optional = ["test", "staged", "paused", "deprecated", "rolled-back"];
    for subset in 0..1u32 << optional.len() {
        let chosen = optional
            .iter()
            .enumerate()
            .filter(|(bit, _)| subset >> bit & 1 == 1);
        let states = chosen.fold("draft,active".to_owned(), |states, (_, state)| {
            format!("{states},{state}")
        });
        let mut options = vec!["--states", &states];
        options.extend(
            subset
                .count_ones()
                .is_multiple_of(2)
                .then_some("--no-canary"),
        );
        options.extend(subset.is_multiple_of(3).then_some("--no-rollback"));
        let host = Host::start(&options);
        Report::of("run", &host.url, &[]).assert_conforms(&options.join(" "));
        assert_eq!(host.records(AGENT)[0]["state"], "active");
    }
}

#[test]
fn the_upstream_legs_score_as_they_do_upstream() {
    let host = Host::start(&[]);
    let report = Report::of("run", &host.url, &["--leg", "openwop.requirement.0082.*"]);
    assert_eq!(report.legs("executed-pass").len(), 14);
    assert_eq!(
        report.names("inapplicable"),
        ["state-unadvertised-refused", "canary-unsupported-refused"]
    );
}

#[test]
fn one_draft_is_enough_and_none_is_no_verdict() {
    let host = Host::start(&["--drafts", "1"]);
    let first = Report::of("run", &host.url, &[]);
    first.assert_conforms("one draft");
    assert!(first.names("skipped").contains(&"deprecate-is-final"));
    assert!(first.names("skipped").contains(&"approval-suspends"));
    Report::of("run", &host.url, &[]).assert_no_verdict("has no draft");
    Report::of("explore", &host.url, &[]).assert_no_verdict("has no draft");
}

#[test]
fn a_filtered_run_spends_only_the_drafts_that_it_needs() {
    let host = Host::start(&[]);
    Report::of("run", &host.url, &["--leg", "promote-skip-refused"]).assert_conforms("filtered");
    assert_eq!(host.records(AGENT).len(), 2);
    Report::of("run", &host.url, &["--leg", "rollback-pointer"]).assert_conforms("filtered");
    assert_eq!(host.records(AGENT).len(), 3);
}

#[test]
fn exploring_spends_six_drafts_at_most_and_never_names_the_incumbent() {
    let host = Host::start(&["--variant", "restores-only-active"]);
    let incumbent = host.records(AGENT).swap_remove(0);
    Report::of("explore", &host.url, &["--steps", "1000"]).assert_conforms("a long walk");
    let records = host.records(AGENT);
    assert_eq!(
        records
            .iter()
            .filter(|record| record["state"] != "draft")
            .count(),
        1 + 6
    );
    assert_eq!(records[0], incumbent);
}

#[test]
fn the_incumbent_is_put_back_on_a_broken_host() {
    for fault in [
        "test-skips-staged",
        "resume-refused",
        "share-clamped",
        "anonymous-may-deploy",
    ] {
        let host = Host::start(&["--fault", fault]);
        let report = Report::of("run", &host.url, &[]);
        assert_eq!(report.exit, 1, "{fault}");
        assert_eq!(host.serving(FIXTURE), "1.0.0", "{fault}");
    }
}

#[test]
fn hosts_that_the_contract_does_not_bind_get_no_verdict() {
    for (variant, reason) in [
        ("v1-only", "does not serve OpenWOP major 2"),
        ("no-facet", "agents.deployment"),
    ] {
        let host = Host::start(&["--variant", variant]);
        for verb in ["run", "explore"] {
            let report = Report::of(verb, &host.url, &[]);
            report.assert_no_verdict(reason);
            assert_eq!(
                [report.legs("executed-pass"), report.legs("blocked")].concat(),
                Vec::<&Value>::new()
            );
        }
    }
}

#[test]
fn the_operators_mistakes_are_not_the_hosts_failures() {
    let [(main, _), (low, _), (second, _), _] = KEYS;
    for (settings, reason) in [
        (&[(main, "")][..], "OPENWOP_API_KEY is not set"),
        (&[(main, "mistyped")], "does not accept OPENWOP_API_KEY"),
        (&[(main, APPROVER)], "lacks the scope deploy:*"),
        (&[(low, "")], "OPENWOP_TEST_LOW_SCOPE_KEY is not set"),
        (
            &[(low, "mistyped")],
            "does not accept OPENWOP_TEST_LOW_SCOPE_KEY",
        ),
        (&[(second, "")], "OPENWOP_TEST_TENANT_B_API_KEY is not set"),
        (&[(second, "mistyped")], "cannot read in its own tenant"),
    ] {
        let host = Host::start(&[]);
        let output = Report::command("run", &host.url, &[])
            .envs(settings.iter().copied())
            .output();
        Report::from(output.unwrap()).assert_no_verdict(reason);
    }
}

#[test]
fn the_base_url_may_come_from_the_environment() {
    let host = Host::start(&["--fault", "draft-can-pause"]);
    let mut command = shakedown(&[
        "run",
        "openwop",
        "--json",
        "--leg",
        "transition-illegal-refused",
    ]);
    let report = Report::from(
        command
            .env("OPENWOP_BASE_URL", format!("{}/", host.url))
            .output()
            .unwrap(),
    );
    let failure = report.legs("executed-fail")[0];
    assert_eq!(
        failure["expected"],
        "409 deployment_state_conflict for pause from draft"
    );
    assert_eq!(failure["seen"], "200");
    assert!(
        failure["rerun"]
            .as_str()
            .unwrap()
            .contains(&format!("--url {}", host.url))
    );
}

#[test]
fn the_reference_does_not_stand_in_for_a_missing_host_unnoticed() {
    let mut command = shakedown(&["run", "openwop", "--leg", "list-valid"]);
    let forgotten = command.output().unwrap();
    let empty = command.env("OPENWOP_BASE_URL", "").output().unwrap();
    for (output, status, said) in [
        (forgotten, 0, "this tests the built-in reference"),
        (empty, 2, "OPENWOP_BASE_URL is empty"),
    ] {
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status));
        assert!(stderr.contains(said), "{stderr}");
    }
}

#[test]
fn a_key_that_the_host_echoes_stays_out_of_the_report() {
    for (verb, fault) in [
        ("run", "decision-names-key"),
        ("explore", "error-repeats-key"),
    ] {
        let host = Host::start(&["--fault", fault]);
        let report = Report::of(verb, &host.url, &[]);
        let text = report.json.to_string();
        assert!(
            report.exit == 1 && text.contains("no-credential-echo"),
            "{fault}"
        );
        assert!(KEYS.iter().all(|(_, key)| !text.contains(key)), "{fault}");
    }
}
