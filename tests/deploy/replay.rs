//! `deploy replay-state`

use serde_json::{Value, json};

use crate::{SHARDS, Workspace, run, uuid};

fn bind(workspace: &Workspace, number: usize, ids: &Value) {
    let shard = json!({"schema": "deployment.state::1.0", "object_uuid": uuid(number), "platforms": {"sentinel_one": ids}});
    workspace.write(
        &format!("{SHARDS}/{}.json", uuid(number)),
        &shard.to_string(),
    );
}

#[test]
fn a_broken_shard_on_the_tip_fails_the_replay_and_costs_no_other_shard() {
    let workspace = Workspace::new();
    let base = workspace.commit();
    bind(&workspace, 1, &json!({"acme": "10"}));
    bind(&workspace, 2, &json!({"acme": "20"}));
    let ours = workspace.commit();
    workspace.git(&["reset", "--quiet", "--hard", &base]);
    let broken = format!("{SHARDS}/{}.json", uuid(1));
    workspace.write(&broken, "{");
    bind(&workspace, 2, &json!({"globex": "21"}));

    run(&mut workspace.shakedown(&format!("deploy replay-state {ours}")))
        .expect(1, "deployment_state_shape");
    assert_eq!(workspace.read(&broken), "{");
    assert_eq!(workspace.ids(2), json!({"acme": "20", "globex": "21"}));
}

#[test]
fn an_unknown_commit_is_a_usage_error() {
    let workspace = Workspace::new();
    run(&mut workspace.shakedown("deploy replay-state nowhere"))
        .expect(2, "cannot read the commit `nowhere`");
}
