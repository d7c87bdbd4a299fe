//! What a provider tells a running job: its variables, and the values in its expressions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::expression::{self, Value};
use super::job::Job;
use super::{Provider, UNKNOWN, predefined};

/// Stands for every secret. No real one is ever passed.
pub const PLACEHOLDER: &str = "placeholder";
pub const REQUEST_BRANCH: &str = "topic";
/// The forge that variables name. The domain is reserved, so it resolves nowhere.
pub const HOST: &str = "forge.invalid";
pub const PROJECT: &str = "team/detections";
/// A value that grows past this, as one defined by itself would, becomes unknown.
const MAX_VALUE_BYTES: usize = 1 << 20;

/// `${{ expression }}`, Azure's `$(name)` and GitLab's `$name`.
static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?s)\$\{\{(.*?)\}\}",
        r"\$\(([A-Za-z0-9_.]+)\)",
        r"\$\{([A-Za-z0-9_]+)\}|\$([A-Za-z0-9_]+)",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

pub type Variables = BTreeMap<String, String>;

/// What starts a job, and where it runs.
#[derive(Clone, Debug, Default)]
pub struct Trigger {
    /// A pull or merge request. Otherwise a push to the default branch.
    pub request: bool,
    pub commit: String,
    pub before: String,
    pub checkout: String,
    pub temporary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    Failure,
    Cancelled,
}

impl Status {
    pub fn word(self, provider: Provider) -> &'static str {
        let words = match provider {
            Provider::Github => ["success", "failure", "cancelled"],
            Provider::Gitlab => ["success", "failed", "canceled"],
            Provider::Azure => ["Succeeded", "Failed", "Canceled"],
        };
        words[self as usize]
    }
}

#[derive(Clone)]
pub struct Context {
    pub provider: Provider,
    pub status: Status,
    /// As the environment spells them.
    pub variables: Variables,
    /// Values of GitHub's expressions that are not variables, such as a step's outcome.
    pub facts: Variables,
    request: bool,
    /// For a job with variable groups, its scripts. A variable that they never set may be a group's.
    scripts_beside_groups: Option<String>,
}

/// Whether a job's condition holds for a request, if that can be told.
pub fn holds_on_request(job: &Job, condition: &str) -> Option<bool> {
    holds(job, condition, true)
}

/// The same for a request or else a push to the default branch.
pub fn holds(job: &Job, condition: &str, request: bool) -> Option<bool> {
    let context = Context::new(
        job,
        &Trigger {
            request,
            ..Trigger::default()
        },
    );
    context
        .evaluate(&condition.replace("${{", "(").replace("}}", ")"))
        .truth()
}

/// Whether a group's name differs from push to push, so that it never makes a run wait.
pub fn names_one_run(job: &Job, group: &str) -> bool {
    let name_in = |run: &str| {
        let mut job = job.clone();
        let own = predefined::PER_RUN.map(|name| (name.to_owned(), run.to_owned()));
        job.variables.splice(..0, own);
        Context::new(&job, &Trigger::default()).value(group)
    };
    name_in("1") != name_in("2")
}

impl Context {
    pub fn new(job: &Job, trigger: &Trigger) -> Self {
        let branch = job.default_branch();
        let mut context = Self {
            provider: job.provider,
            status: Status::Success,
            variables: predefined::variables(job.provider, branch, trigger),
            facts: Variables::from([(
                "github.event.repository.default_branch".into(),
                branch.into(),
            )]),
            request: trigger.request,
            scripts_beside_groups: job.has_variable_groups.then(|| {
                job.scripts()
                    .map(|script| script.text.to_lowercase())
                    .collect()
            }),
        };
        let instead = job.request_variables.as_ref().filter(|_| trigger.request);
        // GitLab and Azure let a variable refer to a later one.
        for _ in 0..2 {
            for (name, value) in instead.unwrap_or(&job.variables) {
                context.set(name, context.value(value));
            }
        }
        context
    }

    pub fn set(&mut self, name: &str, value: String) {
        let value = if value.len() > MAX_VALUE_BYTES {
            UNKNOWN.into()
        } else {
            value
        };
        self.variables.insert(self.spelled(name), value);
    }

    fn spelled(&self, name: &str) -> String {
        match self.provider {
            Provider::Azure => name.to_uppercase().replace('.', "_"),
            _ => name.to_owned(),
        }
    }

    fn variable(&self, name: &str) -> Option<&String> {
        self.variables.get(&self.spelled(name))
    }

    fn may_be_in_group(&self, name: &str) -> bool {
        let setting = format!("variable={}", name.to_lowercase());
        // Azure's own variables have a dot.
        !name.contains('.')
            && self
                .scripts_beside_groups
                .as_ref()
                .is_some_and(|text| !text.contains(&setting))
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        expression::evaluate(expression, &|name| self.lookup(name))
    }

    fn lookup(&self, name: &str) -> Value {
        let known =
            |value: Option<&String>, otherwise| value.map_or(otherwise, |value| Value::of(value));
        let (scope, rest) = name.split_once('.').unwrap_or((name, ""));
        match scope {
            _ if self.facts.contains_key(name) => known(self.facts.get(name), Value::Null),
            "always()" => Value::Bool(true),
            "success()" | "succeeded()" => Value::Bool(self.status == Status::Success),
            "failure()" | "failed()" => Value::Bool(self.status == Status::Failure),
            "cancelled()" | "canceled()" => Value::Bool(self.status == Status::Cancelled),
            "succeededorfailed()" => Value::Bool(self.status != Status::Cancelled),
            "job" if rest == "status" => Value::of(self.status.word(self.provider)),
            "secrets" => Value::of(PLACEHOLDER),
            "github" if rest == "token" => Value::of(PLACEHOLDER),
            "github"
                if !self.request
                    && (rest == "event.number" || rest.starts_with("event.pull_request")) =>
            {
                Value::Null
            }
            "github" | "runner" => known(
                self.variable(&name.to_uppercase().replace('.', "_")),
                Value::Unknown,
            ),
            "variables" if rest.eq_ignore_ascii_case("Agent.JobStatus") => {
                Value::of(self.status.word(self.provider))
            }
            "variables" if self.may_be_in_group(rest) => known(self.variable(rest), Value::Unknown),
            "env" | "variables" => known(self.variable(rest), Value::Null),
            "steps" if rest.contains(".outputs.") => {
                let step = rest.split('.').next().unwrap_or_default();
                known(
                    self.facts.get(&format!("steps.{step}.outputs")),
                    Value::Null,
                )
            }
            "steps" | "inputs" => Value::Null,
            _ if name.starts_with('$') => {
                let name = name.trim_matches(['$', '{', '}']);
                known(
                    self.variable(name),
                    if name.starts_with("CI_") {
                        Value::Null
                    } else {
                        Value::Unknown
                    },
                )
            }
            _ => Value::Unknown,
        }
    }

    /// A script as the provider hands it to the shell.
    pub fn script(&self, text: &str) -> String {
        if self.provider == Provider::Gitlab {
            return text.to_owned();
        }
        let text =
            PATTERNS[0].replace_all(text, |found: &Captures| self.evaluate(&found[1]).text());
        if self.provider == Provider::Github {
            return text.into_owned();
        }
        let fill = |found: &Captures| {
            // Azure leaves a macro that it does not know, which the shell then runs as a command.
            let is_macro = found[1].contains(|c: char| c.is_ascii_uppercase());
            let otherwise = || {
                if is_macro {
                    from_settings(&found[1])
                } else {
                    found[0].to_owned()
                }
            };
            self.variable(&found[1]).cloned().unwrap_or_else(otherwise)
        };
        PATTERNS[1].replace_all(&text, fill).into_owned()
    }

    /// The value of a variable or a setting.
    pub fn value(&self, text: &str) -> String {
        match self.provider {
            Provider::Gitlab => {
                let fill = |found: &Captures| {
                    let name = found
                        .get(1)
                        .or(found.get(2))
                        .map_or("", |name| name.as_str());
                    self.variable(name)
                        .cloned()
                        .unwrap_or_else(|| from_settings(name))
                };
                PATTERNS[2].replace_all(text, fill).into_owned()
            }
            Provider::Azure if text.starts_with("$[") => {
                self.evaluate(text[2..].trim_end_matches(']')).text()
            }
            _ => self.script(text),
        }
    }
}

/// The value of a variable that only the project's settings can define.
pub fn from_settings(name: &str) -> String {
    let name = name.to_uppercase();
    let secret = ["TOKEN", "SECRET", "PASSWORD", "KEY", "_PAT"]
        .iter()
        .any(|word| name.contains(word));
    if secret {
        PLACEHOLDER.into()
    } else {
        UNKNOWN.into()
    }
}
