//! From rules, configuration and shards to the steps of a run. Nothing here writes or calls.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Candidate, Decision, Intent, Run, Selection, Situation, Step, Tenant, Verb};
use crate::opentide::reference::rule::Rule;
use crate::opentide::reference::store::{Binding, Store};
use crate::opentide::reference::vendor::{self, Action, Call};
use crate::opentide::reference::{Event, Job, codes, ignore};
use crate::text::{clip, list};
use crate::validate::Level;
use crate::validate::codes::{CONFIG_INVALID, SCHEMA_VALIDATION};
use crate::workspace::ids;
use crate::workspace::shard::Shard;

pub struct Planned<'a> {
    pub step: Step,
    pub work: Option<Work<'a>>,
}

pub enum Work<'a> {
    Promote(&'a Rule, &'a str),
    Send(Call<'a>),
}

/// A block that the run acts on, and the tenants that it reaches.
struct Block<'a> {
    rule: &'a Rule,
    body: &'a Value,
    platform: &'a str,
    intent: Intent,
    tenants: Vec<&'a Tenant>,
}

/// Why a block goes nowhere.
enum Unreached {
    Skipped(String),
    Refused(Box<Event>),
}

pub struct Planner<'a> {
    job: &'a Job,
    store: &'a Store<'a>,
    selection: &'a Selection,
    committed: bool,
    /// For each enabled platform, its tenants or what is wrong with them.
    tenants: BTreeMap<&'a str, Result<Vec<Tenant>, Event>>,
}

/// Many steps can have one cause, which is reported once.
#[derive(Default)]
struct Steps<'a> {
    planned: Vec<Planned<'a>>,
    causes: BTreeSet<(Level, Option<String>, String)>,
}

impl<'a> Planner<'a> {
    pub fn new(store: &'a Store, selection: &'a Selection, committed: bool) -> Self {
        let job = store.job;
        let platforms = job
            .workspace
            .config
            .platforms
            .iter()
            .filter(|(_, platform)| platform.enabled);
        let tenants = platforms.map(|(name, platform)| {
            let problem = match (job.seams.tenants)(platform) {
                Ok(tenants) if tenants.is_empty() && !selection.skip_unconfigured => {
                    let event =
                        Event::error(codes::TENANTS_MISSING.id, format!("{name} has no tenant"))
                            .help("add a `[[tenants]]` table, or pass --skip-unconfigured");
                    if selection.dry_run {
                        event.lenient()
                    } else {
                        event
                    }
                }
                Ok(tenants) => return (name.as_str(), Ok(tenants)),
                Err(why) => Event::error(CONFIG_INVALID.id, why),
            };
            (
                name.as_str(),
                Err(problem.in_file(&job.show(&platform.path))),
            )
        });
        Self {
            job,
            store,
            selection,
            committed,
            tenants: tenants.collect(),
        }
    }

    pub fn plan(&'a self, candidates: &'a [Candidate]) -> Vec<Planned<'a>> {
        let sound = candidates
            .iter()
            .filter(|candidate| candidate.rule.body.is_ok());
        let uuids: Vec<_> = sound.map(|candidate| candidate.rule.uuid).collect();
        let ignored: BTreeMap<_, _> = uuids.iter().zip(ignore::check(self.job, &uuids)).collect();
        let mut steps = Steps::default();
        for Candidate { rule, promoted } in candidates {
            match &rule.body {
                Err(refusal) => self.refuse(&mut steps, Step::new(Verb::Refuse, rule, ""), refusal),
                Ok(body) => {
                    if let Some(text) = promoted {
                        let target = &self
                            .job
                            .workspace
                            .config
                            .deployment
                            .promotion
                            .promotion_target;
                        let step = Step::new(Verb::Promote, rule, format!("to {target}"));
                        steps.planned.push(Planned {
                            step,
                            work: Some(Work::Promote(rule, text)),
                        });
                    }
                    self.rule(&mut steps, rule, body, ignored[&rule.uuid].as_ref());
                }
            }
        }
        steps.planned
    }

    fn rule(
        &'a self,
        steps: &mut Steps<'a>,
        rule: &'a Rule,
        body: &'a Value,
        ignored: Option<&Event>,
    ) {
        let wanted = |name: &String| {
            self.selection
                .platform
                .as_ref()
                .is_none_or(|only| only == name)
        };
        let blocks = body["configurations"].as_object().into_iter().flatten();
        let blocks: Vec<_> = blocks
            .filter(|(name, block)| wanted(name) && !block.is_null())
            .collect();
        if blocks.is_empty() {
            let platform = self.selection.platform.as_deref().unwrap_or("platform");
            steps.note(Step::new(
                Verb::Skip,
                rule,
                format!("it has no {platform} block"),
            ));
        }
        let mut shard = None;
        for (platform, fields) in blocks {
            let step = |action, reason: &str| Step {
                platform: Some(platform.clone()),
                ..Step::new(action, rule, reason)
            };
            match self.reach(rule, platform, fields) {
                Err(Unreached::Skipped(why)) => steps.note(step(Verb::Skip, &why)),
                Err(Unreached::Refused(event)) => {
                    self.refuse(steps, step(Verb::Refuse, ""), &event)
                }
                Ok(_) if !vendor::has_client(platform) => {
                    steps.note(step(
                        Verb::Skip,
                        "shakedown has no client for this platform",
                    ));
                }
                Ok((intent, tenants)) => {
                    match shard.get_or_insert_with(|| self.store.load(rule.uuid)) {
                        Err(fault) => self.refuse(steps, step(Verb::Refuse, ""), fault),
                        Ok(shard) => {
                            let block = Block {
                                rule,
                                body,
                                platform,
                                intent,
                                tenants,
                            };
                            self.block(steps, &block, shard, ignored);
                        }
                    }
                }
            }
        }
    }

    fn reach(
        &self,
        rule: &Rule,
        platform: &str,
        block: &Value,
    ) -> Result<(Intent, Vec<&Tenant>), Unreached> {
        let skip = |why: String| Err(Unreached::Skipped(why));
        let invalid = |problem: String| {
            let message = format!("`configurations.{}` {problem}", clip(platform, 60));
            Err(Unreached::Refused(
                Event::error(SCHEMA_VALIDATION.id, message)
                    .in_file(&rule.file)
                    .into(),
            ))
        };
        let Some(tenants) = self.tenants.get(platform) else {
            return skip("the platform is not enabled".into());
        };
        let statuses = &self.job.workspace.config.deployment.statuses;
        let status = statuses
            .iter()
            .find(|status| block["status"] == status.name);
        let Some((status, strategy)) =
            status.and_then(|status| Some((&status.name, status.strategy?)))
        else {
            let written = block["status"].to_string();
            let written = clip(&written, 60);
            let names: Vec<_> = statuses.iter().map(|status| status.name.as_str()).collect();
            return invalid(match status {
                Some(_) => format!("has the status {written}, which has no strategy"),
                None if block["status"].is_null() => "has no `status`".into(),
                None => format!(
                    "has the status {written}, which is not {}",
                    list(&names, "or")
                ),
            });
        };
        let mut runs: Vec<Run> = self.selection.runs.clone();
        runs.retain(|run| run.intent(strategy).is_some());
        let Some(intent) = runs.first().and_then(|run| run.intent(strategy)) else {
            return skip(format!("this run does not deploy {status}"));
        };
        if intent != Intent::Activate && !self.selection.keep_deprecated {
            return skip(format!("{status} is acted on only with --keep-deprecated"));
        }
        let tenants = tenants
            .as_ref()
            .map_err(|event| Unreached::Refused(event.clone().into()))?;
        // A list that cannot be read must not turn into "every tenant".
        let named: Option<Vec<_>> = match &block["tenants"] {
            Value::Null => Some(Vec::new()),
            Value::Array(names) => names
                .iter()
                .map(|name| name.as_str().map(ids::strip))
                .collect(),
            _ => None,
        };
        let Some(named) = named else {
            return invalid("has a `tenants` that is not a list of names".into());
        };
        let reached: Vec<_> = tenants
            .iter()
            .filter(|tenant| tenant.takes(&runs, &named))
            .collect();
        if reached.is_empty() {
            let is_known = |name: &str| tenants.iter().any(|tenant| tenant.name == name);
            return skip(match named.iter().find(|name| !is_known(name)) {
                Some(name) => format!("the platform has no tenant `{}`", clip(name, 60)),
                None => "no tenant takes it in this run".into(),
            });
        }
        Ok((intent, reached))
    }

    fn block(
        &self,
        steps: &mut Steps<'a>,
        block: &Block<'a>,
        shard: &Shard,
        ignored: Option<&Event>,
    ) {
        let &Block {
            rule,
            body,
            platform,
            intent,
            ..
        } = block;
        let uuid = rule.uuid;
        for &tenant in &block.tenants {
            let binding = Binding {
                uuid,
                platform,
                tenant: &tenant.name,
            };
            let id = shard.get(platform, &tenant.name);
            let step = |action, reason: &str| Step {
                platform: Some(platform.to_owned()),
                tenant: Some(tenant.name.clone()),
                external_id: id.map(str::to_owned),
                ..Step::new(action, rule, reason)
            };
            let report = |event: Event| {
                self.job
                    .report(event.about(&binding, id).in_file(&rule.file))
            };
            let decision = (self.job.seams.decide)(Situation {
                intent,
                binding: id,
                ignored: ignored.is_some(),
                committed: self.committed,
                persisted_externally: self.selection.persisted_externally,
            });
            match (decision, ignored) {
                (Decision::Send(action), _) => {
                    if let Some(event) = ignored {
                        self.report_once(steps, &event.clone().lenient());
                    }
                    let status = body["configurations"][platform]["status"]
                        .as_str()
                        .unwrap_or_default();
                    let bound =
                        id.map_or_else(|| "not bound yet".into(), |id| format!("bound to {id}"));
                    let verb = match action {
                        Action::Create => Verb::Create,
                        Action::Update(_) => Verb::Update,
                        Action::Disable(_) => Verb::Disable,
                        Action::Delete(_) => Verb::Delete,
                    };
                    let step = step(verb, &format!("{status}, {bound}"));
                    let call = Call {
                        uuid,
                        platform,
                        tenant,
                        action,
                        rule: body,
                    };
                    steps.planned.push(Planned {
                        step,
                        work: Some(Work::Send(call)),
                    });
                }
                (Decision::Missing, _) => {
                    let message = format!(
                        "{binding} has no id to disable or delete; if a remote copy exists, remove it by hand"
                    );
                    report(Event::warning(codes::ID_MISSING.id, message));
                    steps.note(step(Verb::Skip, "retired, and not bound"));
                }
                (Decision::RefuseIgnored, Some(event)) => {
                    self.refuse(steps, step(Verb::Refuse, ""), event)
                }
                (Decision::RefuseIgnored | Decision::RefuseUnpersisted, _) => {
                    let why = "this CI run commits no state, and would lose the id";
                    let event = Event::error(
                        codes::STATE_UNPERSISTED.id,
                        format!("{binding} is not created: {why}"),
                    );
                    report(event.help("leave it to the production job, or pass --persist-state-externally if this job keeps the shards"));
                    steps.note(step(Verb::Refuse, why));
                }
            }
        }
    }

    fn refuse(&self, steps: &mut Steps, step: Step, cause: &Event) {
        self.report_once(steps, cause);
        steps.note(Step {
            reason: cause.message.clone(),
            ..step
        });
    }

    fn report_once(&self, steps: &mut Steps, event: &Event) {
        if steps
            .causes
            .insert((event.level, event.file.clone(), event.message.clone()))
        {
            self.job.report(event.clone());
        }
    }
}

impl Steps<'_> {
    fn note(&mut self, step: Step) {
        self.planned.push(Planned { step, work: None });
    }
}
