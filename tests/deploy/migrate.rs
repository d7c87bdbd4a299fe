//! `deploy migrate-state`

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use serde_json::json;

use crate::served::{SHAKEDOWN, interrupt};
use crate::{SHARDS, Workspace, finish, rule, run, wait_until};

const MIGRATE: &str = "deploy migrate-state";
const RULES: usize = 100;

fn legacy(number: usize, tenant: &str, id: usize) -> String {
    rule(
        number,
        "PRODUCTION",
        &format!("    rule_id::{tenant}: {id}\n"),
    )
}

fn catalogue() -> Workspace {
    let workspace = Workspace::new();
    for number in 0..RULES {
        workspace.write(
            &format!("objects/rules/{number:03}.yaml"),
            &legacy(number, "acme", number),
        );
    }
    workspace
}

fn migrated_catalogue() -> Workspace {
    let workspace = catalogue();
    run(&mut workspace.shakedown(MIGRATE)).expect(0, "");
    assert_eq!(workspace.ids(RULES - 1), json!({"acme": "99"}));
    workspace
}

#[test]
fn modes_and_symbolic_links_stay() {
    let workspace = Workspace::new();
    workspace.write("common/a.yaml", &legacy(1, "acme", 7));
    workspace.write("objects/rules/notes.txt", "");
    fs::set_permissions(
        workspace.path("common/a.yaml"),
        Permissions::from_mode(0o440),
    )
    .unwrap();
    let links = ["a.yaml", "again.yaml"].map(|name| workspace.path("objects/rules").join(name));
    links
        .iter()
        .for_each(|link| symlink("../../common/a.yaml", link).unwrap());
    symlink("..", workspace.path("objects/rules/loop")).unwrap();

    run(&mut workspace.shakedown(MIGRATE)).expect(0, "");
    assert!(links.iter().all(|link| link.is_symlink()));
    assert_eq!(workspace.read("common/a.yaml"), rule(1, "PRODUCTION", ""));
    assert_eq!(
        links[0].metadata().unwrap().permissions().mode() & 0o777,
        0o440
    );
    assert_eq!(workspace.ids(1), json!({"acme": "7"}));
}

#[test]
fn a_dry_run_changes_nothing_and_prints_the_patch_of_a_real_one() {
    let [previewed, migrated] = [(); 2].map(|()| {
        let workspace = Workspace::new();
        workspace.write(
            "objects/rules/a b.yaml",
            &legacy(1, "acme", 7).replace('\n', "\r\n"),
        );
        workspace.write(
            "objects/rules/é.yaml",
            &format!("\u{feff}{}", legacy(2, "acme", 8).trim_end()),
        );
        workspace
    });
    let before = previewed.files();
    let preview = run(&mut previewed.shakedown("deploy migrate-state --dry-run"));
    preview.expect(0, "");
    run(&mut previewed.shakedown("deploy --dry-run migrate-state")).expect(2, "go after its name");
    assert_eq!(previewed.files(), before);

    previewed.write(".git/preview", &preview.stdout);
    previewed.git(&["apply", ".git/preview"]);
    run(&mut migrated.shakedown("deploy --json migrate-state")).expect(0, "");
    assert_ne!(migrated.files(), before);
    assert_eq!(previewed.files(), migrated.files());
}

#[test]
fn files_that_share_a_uuid_lose_no_id() {
    let workspace = Workspace::new();
    workspace.write("objects/rules/a.yaml", &legacy(1, "acme", 7));
    workspace.write("objects/rules/b.yaml", &legacy(1, "acme", 8));
    workspace.write("objects/rules/c.yaml", &legacy(1, "globex", 9));
    run(&mut workspace.shakedown(MIGRATE))
        .expect(1, "error[external_id_conflict]: objects/rules/b.yaml:6");
    assert_eq!(workspace.ids(1), json!({"acme": "7", "globex": "9"}));
    assert_eq!(workspace.read("objects/rules/b.yaml"), legacy(1, "acme", 8));
}

#[test]
fn writers_at_once_give_the_result_of_one() {
    let workspace = catalogue();
    let writers = [(); 3].map(|()| workspace.shakedown(MIGRATE).spawn().unwrap());
    writers
        .into_iter()
        .for_each(|writer| finish(writer).expect(0, ""));
    assert_eq!(workspace.files(), migrated_catalogue().files());
}

#[test]
fn stopped_at_any_stage_it_loses_no_id_and_a_second_run_finishes() {
    let expected = migrated_catalogue().files();
    let entries = |workspace: &Workspace, folder| {
        fs::read_dir(workspace.path(folder)).map_or(0, Iterator::count)
    };
    let stages: [&dyn Fn(&Workspace) -> bool; 4] = [
        &|workspace| entries(workspace, SHARDS) > 0,
        &|workspace| !workspace.ids(0).is_null(),
        &|workspace| entries(workspace, "objects/rules") > RULES,
        &|workspace| !workspace.read("objects/rules/000.yaml").contains("rule_id"),
    ];
    for (reached, killed) in stages
        .into_iter()
        .flat_map(|stage| [(stage, true), (stage, false)])
    {
        let workspace = catalogue();
        let mut child = workspace
            .shakedown(MIGRATE)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(&mut child, || reached(&workspace));
        if killed {
            child.kill().unwrap();
        } else if child.try_wait().unwrap().is_none() {
            interrupt(&child);
        }
        child.wait().unwrap();

        for number in 0..RULES {
            let kept = workspace.read(&format!("objects/rules/{number:03}.yaml"))
                == legacy(number, "acme", number);
            assert!(kept || workspace.ids(number) == json!({"acme": number.to_string()}));
        }
        assert!(
            killed
                || workspace
                    .files()
                    .keys()
                    .all(|path| expected.contains_key(path))
        );
        run(&mut workspace.shakedown(MIGRATE)).expect(0, "");
        assert_eq!(workspace.files(), expected);
    }
}

#[test]
fn when_no_byte_can_be_written_every_file_stays_as_it_was() {
    let workspace = Workspace::new();
    workspace.write("objects/rules/a.yaml", &legacy(1, "acme", 7));
    workspace.write(
        "objects/rules/b.yaml",
        &legacy(2, "acme", 8).replace("sentinel_one", "splunk"),
    );
    let before = workspace.files();
    // A size limit fails writes as a full disk does, and for root too.
    let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {MIGRATE}");
    let ended = run(workspace.command("sh").args(["-c", &script, SHAKEDOWN]));
    ended.expect(1, "error[deployment_state_write_failed]");
    ended.expect(1, "error[rule_write_failed]: objects/rules/b.yaml");
    assert_eq!(workspace.files(), before);
}

#[test]
fn without_git_a_repository_is_refused_and_a_plain_folder_migrates() {
    let workspace = Workspace::new();
    workspace.write("objects/rules/a.yaml", &legacy(1, "acme", 7));
    let before = workspace.files();
    let migrate = || {
        run(workspace
            .shakedown(MIGRATE)
            .env("PATH", workspace.path("nowhere")))
    };
    migrate().expect(1, "cannot run `git`");
    assert_eq!(workspace.files(), before);

    fs::remove_dir_all(workspace.path(".git")).unwrap();
    migrate().expect(0, "");
    assert_eq!(workspace.ids(1), json!({"acme": "7"}));
}

#[test]
fn a_refusal_names_its_own_cause() {
    let twice = "external_id_conflict]: objects/rules/a.yaml:";
    let with = |lines| rule(1, "PRODUCTION", lines);
    let block = |text| with("").replace("\n    status: PRODUCTION", text);
    for (text, said) in [
        (with("    rule_id::é: 1\n    rule_id::é: 2\n"), twice),
        (with("    rule_id:\n      'a': 1\n      \"a\": 1\n"), twice),
        (
            with("    rule_id::a: 1\n    status: STAGING\n"),
            "yaml_parse",
        ),
        (with(&"    rule_id::a: 1\n".repeat(3)), twice),
        (with("    rule_id:\n"), "delete the line"),
        (with("    rule_id: 1\n"), "{TENANT: ID}"),
        (block("\n    rule_id::a: 1"), "left empty"),
        (block(" {rule_id::a: 1, status: A}"), "a line of its own"),
        (with("    rule_id::a: &id 1\n    b: *id\n"), "anchor"),
    ] {
        let workspace = Workspace::new();
        workspace.write("objects/rules/a.yaml", &text);
        let before = workspace.files();
        run(&mut workspace.shakedown(MIGRATE)).expect(1, said);
        assert_eq!(workspace.files(), before);
    }
}
