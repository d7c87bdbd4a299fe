//! One step: a script, a checkout or another action.

use super::{Item, Reader};
use crate::pipeline::context::HOST;
use crate::pipeline::files::{Place, Script};
use crate::pipeline::job::{Action, Step};

/// Actions that install tools, sign in or notify.
const HARMLESS: [&str; 13] = [
    "actions/setup-",
    "actions/cache",
    "actions/upload-artifact",
    "actions/create-github-app-token",
    "astral-sh/setup-uv",
    "aws-actions/configure-aws-credentials",
    "azure/login",
    "google-github-actions/auth",
    "hashicorp/vault-action",
    "slackapi/",
    "snok/install-poetry",
    "step-security/harden-runner",
    "webfactory/ssh-agent",
];

const AUTO_COMMIT: &str = "stefanzweifel/git-auto-commit-action@";

pub fn step(reader: &Reader, item: &Item, defaults: &Item, nesting: usize) -> Step {
    let setting = |key| item.get(key).or(defaults.get(key)).text();
    let action = match item.get("run").script() {
        Some(script) => shell(script, setting("shell")),
        None => action(reader, item, nesting),
    };
    Step {
        id: item.get("id").text().map(str::to_owned),
        condition: item.get("if").script().map(with_status),
        variables: item.get("env").pairs(""),
        directory: setting("working-directory")
            .filter(|_| item.has("run"))
            .map(str::to_owned),
        tolerated: tolerated(item),
        ..Step::new(item.place, action)
    }
}

/// A condition that asks nothing about the job's status also requires success.
fn with_status(condition: &Script) -> Script {
    let text = condition.text.replace("${{", "(").replace("}}", ")");
    let asks = ["always(", "success(", "failure(", "cancelled("]
        .iter()
        .any(|call| text.to_lowercase().contains(call));
    condition.rewritten(if asks {
        text
    } else {
        format!("success() && ({text})")
    })
}

pub fn tolerated(item: &Item) -> Option<Place> {
    let setting = item.get("continue-on-error");
    setting.is("true").then_some(setting.place)
}

fn shell(script: &Script, shell: Option<&str>) -> Action {
    let words: Vec<_> = shell.unwrap_or_default().split_whitespace().collect();
    match words[..] {
        [] | ["sh"] => Action::shell(script, "-e"),
        ["bash"] => Action::shell(script, "-eo pipefail"),
        [program, ref options @ .., "{0}"]
            if matches!(program.rsplit('/').next(), Some("bash" | "sh")) =>
        {
            let options: Vec<_> = options
                .iter()
                .copied()
                .filter(|word| !word.starts_with("--") && *word != "-l")
                .collect();
            Action::shell(script, &options.join(" "))
        }
        [program, ..] => Action::Unreadable(format!("a `{program}` script")),
    }
}

pub fn is_checkout(step: &Item) -> bool {
    step.get("uses")
        .text()
        .is_some_and(|name| name.starts_with("actions/checkout@"))
        && !step.get("with").has("repository")
}

/// A second checkout discards what the job has done so far.
pub fn checkout_again(step: &Item) -> Action {
    let with = step.get("with");
    let clean = if with.get("clean").is("false") {
        ""
    } else {
        "git clean -qffdx; "
    };
    let target = match with.get("ref").text().filter(|name| !name.contains("sha")) {
        Some(name) => format!("ref='{name}'; git fetch origin \"$ref\"; commit=FETCH_HEAD"),
        None => "ref=$GITHUB_REF_NAME; commit=$GITHUB_SHA".into(),
    };
    let text = format!("{clean}{target}; git checkout -qf -B \"${{ref#refs/heads/}}\" \"$commit\"");
    Action::shell(&Script::at(text, step.get("uses").place), "-e")
}

/// What that action does, unless it is given an input that changes its Git commands.
fn auto_commit(with: &Item) -> Option<String> {
    let plain = [
        "branch",
        "file_pattern",
        "commit_message",
        "commit_author",
        "commit_user_name",
        "commit_user_email",
    ];
    if !with
        .entries()
        .iter()
        .all(|(key, _)| plain.contains(&key.as_str()))
    {
        return None;
    }
    let input = |key, default| with.get(key).text().unwrap_or(default);
    let quoted = |key, default| format!("'{}'", input(key, default).replace('\'', "'\\''"));
    Some(format!(
        "files={}; branch={}; [ -n \"$(git status -s -- $files)\" ] || exit 0; git add -- $files; \
         git -c user.name=bot -c user.email=bot@{HOST} commit -m {}; git push origin \"HEAD:$branch\"",
        quoted("file_pattern", "."),
        with.get("branch")
            .text()
            .map_or("${GITHUB_HEAD_REF:-$GITHUB_REF}".into(), |name| format!(
                "'{name}'"
            )),
        quoted("commit_message", "Commit changes"),
    ))
}

fn action(reader: &Reader, step: &Item, nesting: usize) -> Action {
    let (name, with) = (
        step.get("uses").text().unwrap_or_default(),
        step.get("with"),
    );
    if is_checkout(step) && !with.has("path") {
        return match with.get("ref").text().filter(|name| !name.contains("sha")) {
            Some(name) => {
                let text = format!(
                    "ref='{name}'; git fetch origin \"$ref\"; git checkout -B \"${{ref#refs/heads/}}\" FETCH_HEAD"
                );
                Action::shell(&Script::at(text, with.get("ref").place), "-e")
            }
            None => Action::Harmless,
        };
    }
    if HARMLESS
        .iter()
        .any(|prefix| name.to_lowercase().starts_with(prefix))
    {
        return Action::Harmless;
    }
    if name.starts_with(AUTO_COMMIT)
        && let Some(text) = auto_commit(with)
    {
        return Action::shell(&Script::at(text, step.get("uses").place), "-e");
    }
    let local = |file| reader.follow(&format!("{name}/{file}"), nesting);
    let found = name
        .starts_with("./")
        .then(|| local("action.yml").or_else(|| local("action.yaml")));
    let Some(mut composite) = found
        .flatten()
        .filter(|action| action.get("runs").get("using").is("composite"))
    else {
        return Action::Unreadable(format!("the action `{name}`"));
    };
    composite.bind(&[composite.get("inputs").defaults(), with.pairs("")].concat());
    let inner = |item| {
        let mut step = self::step(reader, item, &Item::default(), nesting + 1);
        step.variables.insert(
            0,
            (
                "GITHUB_ACTION_PATH".into(),
                format!("${{{{ github.workspace }}}}/{name}"),
            ),
        );
        step
    };
    Action::Group(
        composite
            .get("runs")
            .get("steps")
            .items()
            .iter()
            .map(inner)
            .collect(),
    )
}
