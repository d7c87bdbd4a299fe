//! `deploy`

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::{Value, json};

use crate::served::{Mocks, SHAKEDOWN, interrupt};
use crate::{SHARDS, Workspace, finish, rule, run, uuid, wait_until};

const DEPLOY: &str = "deploy --strategy RELEASE --all";

pub fn with_rules(count: usize) -> Workspace {
    let workspace = Workspace::new();
    for number in 1..=count {
        workspace.write(
            &format!("objects/rules/{number}.yaml"),
            &rule(number, "PRODUCTION", ""),
        );
    }
    workspace
}

pub fn against(mocks: &Mocks, mut command: Command) -> Command {
    command
        .env("SHAKEDOWN_VENDOR_MOCKS", &mocks.url)
        .env("SHAKEDOWN_VENDOR_CA", &mocks.ca_file);
    command
}

fn remote_ids(mocks: &Mocks) -> Vec<Value> {
    let rules = mocks.get("rules");
    rules
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| rule["id"].clone())
        .collect()
}

#[test]
fn a_dry_run_says_what_would_happen_and_why() {
    let workspace = with_rules(2);
    workspace.write("objects/rules/3.yaml", &rule(3, "REMOVED", ""));
    workspace.write("objects/rules/4.yaml", &rule(4, "STAGING", ""));
    workspace.write(
        "objects/rules/5.yaml",
        &rule(5, "PRODUCTION", "    rule_id::acme: 5\n"),
    );
    for number in [2, 3] {
        let platforms = json!({"sentinel_one": {"acme": format!("{number}0")}});
        let shard = json!({"schema": "deployment.state::1.0", "object_uuid": uuid(number), "platforms": platforms});
        workspace.write(
            &format!("{SHARDS}/{}.json", uuid(number)),
            &shard.to_string(),
        );
    }
    let before = workspace.files();
    let ended = run(&mut workspace.shakedown("deploy --plan FULL --keep-deprecated --dry-run"));
    assert_eq!(workspace.files(), before);
    ended.expect(1, "");
    insta::assert_snapshot!(ended.stderr + &ended.stdout, @r"
    error[external_id_in_rule]: objects/rules/5.yaml:6: `configurations.sentinel_one` still has the key `rule_id::acme`
      help: run `deploy migrate-state`, and commit the rules with their shards
    objects/rules/1.yaml
      create  sentinel_one/acme: PRODUCTION, not bound yet
    objects/rules/2.yaml
      update  sentinel_one/acme: PRODUCTION, bound to 20
    objects/rules/3.yaml
      delete  sentinel_one/acme: REMOVED, bound to 30
    objects/rules/4.yaml
      create  sentinel_one/acme: STAGING, not bound yet
    objects/rules/5.yaml
      refuse  `configurations.sentinel_one` still has the key `rule_id::acme`
    Dry run. A real one would end with 2 created, 1 updated, 1 deleted and 1 refused.
    ");
}

#[test]
fn proxy_variables_alone_do_not_allow_a_real_run() {
    let (mocks, workspace) = (Mocks::start(), with_rules(1));
    let mut deploy = workspace.shakedown(DEPLOY);
    deploy
        .env("HTTPS_PROXY", &mocks.url)
        .env("SSL_CERT_FILE", &mocks.ca_file);
    run(&mut deploy).expect(2, "only to its own vendor mocks");
    assert_eq!(mocks.get("calls"), json!([]));
}

#[test]
fn a_proxy_that_is_not_the_mocks_is_asked_who_it_is_and_nothing_else() {
    let (mocks, workspace) = (Mocks::start(), with_rules(1));
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = stranger.local_addr().unwrap();
    let listener = std::thread::spawn(move || {
        let answer = |mut client: TcpStream| {
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let first = head.into_iter().next()?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            Some(first)
        };
        stranger
            .incoming()
            .map(Result::unwrap)
            .map_while(answer)
            .collect::<Vec<_>>()
    });
    let mut deploy = against(&mocks, workspace.shakedown(DEPLOY));
    run(deploy.env("SHAKEDOWN_VENDOR_MOCKS", format!("http://{address}")))
        .expect(2, "is not shakedown's vendor mocks");
    drop(TcpStream::connect(address));
    assert_eq!(
        listener.join().unwrap(),
        ["CONNECT mocks.shakedown.invalid:443 HTTP/1.1"]
    );
}

#[test]
fn mocks_with_another_authority_are_not_trusted() {
    let (mocks, other, workspace) = (Mocks::start(), Mocks::start(), with_rules(1));
    let mut deploy = against(&mocks, workspace.shakedown(DEPLOY));
    run(deploy.env("SHAKEDOWN_VENDOR_CA", &other.ca_file)).expect(2, "certificate");
    assert_eq!(mocks.get("calls"), json!([]));
}

#[test]
fn two_runs_at_once_create_one_rule() {
    let (mocks, workspace) = (Mocks::start(), with_rules(1));
    mocks.script(&json!({"action": "create", "hold_ms": 200}));
    let runs = [(); 2].map(|()| {
        against(&mocks, workspace.shakedown(DEPLOY))
            .spawn()
            .unwrap()
    });
    runs.into_iter()
        .for_each(|child| finish(child).expect(0, ""));
    assert_eq!(remote_ids(&mocks), [workspace.ids(1)["acme"].take()]);
}

#[test]
fn ctrl_c_during_a_create_still_records_its_id() {
    let (mocks, workspace) = (Mocks::start(), with_rules(9));
    mocks.script(&json!({"action": "create", "hold_ms": 500}));
    let mut child = against(&mocks, workspace.shakedown(DEPLOY))
        .spawn()
        .unwrap();
    wait_until(&mut child, || !remote_ids(&mocks).is_empty());
    interrupt(&child);
    finish(child).expect(1, "error[run_interrupted]");
    let recorded = (1..=9).map(|number| workspace.ids(number)["acme"].clone());
    assert_eq!(
        remote_ids(&mocks),
        recorded.filter(Value::is_string).collect::<Vec<_>>()
    );
}

#[test]
fn nothing_is_created_when_its_id_could_not_be_stored() {
    let (mocks, workspace) = (Mocks::start(), with_rules(1));
    let mut full = against(&mocks, workspace.command("sh"));
    full.args([
        "-c",
        &format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {DEPLOY}"),
        SHAKEDOWN,
    ]);
    run(&mut full).expect(1, "no shard can be written");
    let mut without_git = against(&mocks, workspace.shakedown(DEPLOY));
    run(without_git.env("PATH", workspace.path("nowhere"))).expect(1, "cannot run `git`");
    assert_eq!(mocks.get("calls"), json!([]));
}

#[test]
fn a_create_that_may_have_landed_is_sent_once_and_no_credential_is_printed() {
    let (mocks, workspace) = (Mocks::start(), with_rules(1));
    mocks.script(&json!({"action": "create", "answer": "drop", "lands": true}));
    let ended = run(&mut against(
        &mocks,
        workspace.shakedown(&format!("{DEPLOY} --json")),
    ));
    ended.expect(1, "may exist all the same");
    assert_eq!(remote_ids(&mocks).len(), 1);
    assert!(!(ended.stdout + &ended.stderr).contains("hunter2"));
}

#[test]
fn the_production_job_promotes_and_deploys_what_the_push_changed() {
    let (mocks, workspace) = (Mocks::start(), Workspace::new());
    workspace.write("objects/rules/old.yaml", &rule(1, "STAGING", ""));
    workspace.commit();
    workspace.write("objects/rules/new\nline.yaml", &rule(2, "STAGING", ""));
    workspace.commit();
    let mut deploy = against(&mocks, workspace.shakedown("deploy --strategy RELEASE"));
    run(deploy
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_EVENT_NAME", "push"))
    .expect(0, "external_id_recorded");
    assert_eq!(
        workspace.read("objects/rules/old.yaml"),
        rule(1, "STAGING", "")
    );
    assert_eq!(
        workspace.read("objects/rules/new\nline.yaml"),
        rule(2, "PRODUCTION", "")
    );
    assert_eq!(remote_ids(&mocks), [workspace.ids(2)["acme"].take()]);
}

#[test]
fn a_shallow_clone_is_an_error_and_not_an_empty_run() {
    let workspace = with_rules(1);
    workspace.commit();
    workspace.write("objects/rules/2.yaml", &rule(2, "PRODUCTION", ""));
    workspace.write(".git/shallow", &(workspace.commit() + "\n"));
    run(&mut workspace.shakedown("deploy --strategy RELEASE --dry-run"))
        .expect(2, "cannot tell which rules changed");
}

#[test]
fn tenants_that_would_share_an_id_are_refused() {
    let workspace = with_rules(1);
    let file = ".opentide/configurations/platforms/sentinel_one.toml";
    workspace.write(
        file,
        &(workspace.read(file) + "[[tenants]]\nname = \"acme \"\n"),
    );
    run(&mut workspace.shakedown(DEPLOY)).expect(1, "two tenants are named `acme`");
}

#[test]
fn a_dry_run_names_a_misspelt_status_or_tenant() {
    for (text, said) in [
        (
            rule(1, "Production", ""),
            "\"Production\", which is not DESIGN, ",
        ),
        (rule(1, "", ""), "has no `status`"),
        (
            rule(1, "PRODUCTION", "    tenants: [acne]\n"),
            "no tenant `acne`",
        ),
    ] {
        let workspace = Workspace::new();
        workspace.write("objects/rules/a.yaml", &text);
        let ended = run(&mut workspace.shakedown(&format!("{DEPLOY} --dry-run")));
        assert!(ended.stdout.contains(said), "{}", ended.stdout);
    }
}
