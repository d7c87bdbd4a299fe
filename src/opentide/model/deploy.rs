//! The decision table of a deploy.

use super::{IGNORED, IN_RULE, Ignored, World, fail_with, mention};
use crate::opentide::harness::{Dialect, Rule, Selector};
use crate::opentide::judge::{Exit, Expect, Verb, Wanted};
use crate::opentide::legs::scenario::Deploy;
use crate::opentide::vendors::Platform;
use crate::runner::Step;

const MISSING: &str = "external_id_missing";
const UNPERSISTED: &str = "deployment_state_unpersisted";

/// What a status asks of a remote rule.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Intent {
    Run,
    Disable,
    Delete,
}

struct Prediction<'a> {
    deploy: &'a Deploy,
    world: &'a World<'a>,
    expect: Expect,
    /// Something may fail the run without having to.
    doubtful: bool,
}

pub fn deploy(deploy: &Deploy, world: &World) -> Step<Vec<Expect>> {
    world.require_canonical_shards()?;
    let mut prediction = Prediction {
        deploy,
        world,
        expect: Expect {
            logged: true,
            ..Expect::success()
        },
        doubtful: world.defects().next().is_some() || world.catalogue.tenants.is_empty(),
    };
    for rule in world.rules() {
        prediction.rule(rule)?;
    }
    let Prediction {
        mut expect,
        doubtful,
        ..
    } = prediction;
    if deploy.meanwhile.as_ref().is_some_and(|plan| plan.kill) {
        return Ok(vec![cut_short(expect.calls)]);
    }
    let troubled = !deploy.trouble.is_empty();
    if troubled && !expect.calls.is_empty() {
        // A rule that is given up may never reach the tenant that earns one of these.
        expect
            .codes
            .retain(|code| ![MISSING, IGNORED, UNPERSISTED].contains(&code.as_str()));
    }
    expect.exit = match expect.exit {
        Exit::Code(0) if doubtful => Exit::Any,
        Exit::Code(0) if troubled => Exit::Honest,
        _ if troubled => Exit::Failure,
        exit => exit,
    };
    Ok(vec![expect])
}

/// A killed run may have got anywhere. It owes only the ids of the creates that it saw confirmed.
fn cut_short(mut calls: Vec<Wanted>) -> Expect {
    for call in &mut calls {
        call.optional = true;
        if call.verb == Verb::Delete {
            call.verb = Verb::Any;
        }
    }
    Expect {
        calls,
        ..Expect::default()
    }
}

impl Prediction<'_> {
    fn rule(&mut self, rule: &Rule) -> Step {
        let slots = self.world.catalogue.slots(rule).into_iter();
        let selected: Vec<_> = slots
            .filter_map(|(platform, tenant)| Some((platform, tenant, self.intent(rule, platform)?)))
            .collect();
        self.doubtful |= !rule.legacy.is_empty() || rule.file.is_some();
        let defects = self.world.defects_of(rule);
        if selected.is_empty() {
            return Ok(());
        }
        if !rule.legacy.is_empty() {
            fail_with(&mut self.expect, &[IN_RULE]);
        } else if self.deploy.dry_run {
            // Whether a dry run reports the other refusals is open.
            self.doubtful |= self.deploy.ci.is_some() || self.world.ignored(rule)? != Ignored::No;
        } else if !defects.is_empty() {
            fail_with(&mut self.expect, &defects);
        } else {
            let ignored = self.world.ignored(rule)?;
            for (platform, tenant, intent) in selected {
                self.slot(rule, platform, tenant, intent, ignored);
            }
        }
        Ok(())
    }

    fn intent(&self, rule: &Rule, platform: Platform) -> Option<Intent> {
        if self
            .deploy
            .platform
            .as_ref()
            .is_some_and(|only| only != platform.key())
        {
            return None;
        }
        let releases = self.deploy.run != Selector::Preview;
        match rule.status_on(platform.key()) {
            "DESIGN" => None,
            "PRODUCTION" => releases.then_some(Intent::Run),
            "DISABLED" => releases.then_some(Intent::Disable),
            "REMOVED" => releases.then_some(Intent::Delete),
            _ => (self.deploy.run != Selector::Release).then_some(Intent::Run),
        }
    }

    fn slot(
        &mut self,
        rule: &Rule,
        platform: Platform,
        tenant: &str,
        intent: Intent,
        ignored: Ignored,
    ) {
        let shard = self.world.files.shard(&rule.id());
        let bound = shard.as_ref().and_then(|shard| shard.get(platform, tenant));
        let mut optional = false;
        let verb = if let Some(id) = bound {
            if ignored == Ignored::Yes {
                mention(&mut self.expect, IGNORED);
            }
            match intent {
                // What follows a 404 is open.
                _ if !self
                    .world
                    .remote
                    .iter()
                    .any(|remote| remote.is(platform, tenant, id)) =>
                {
                    Verb::Any
                }
                Intent::Run => Verb::Update,
                Intent::Disable => Verb::Disable,
                Intent::Delete => Verb::Delete,
            }
        } else if intent != Intent::Run {
            return mention(&mut self.expect, MISSING);
        } else {
            match (ignored, self.persists()) {
                (Ignored::Yes, _) => return fail_with(&mut self.expect, &[IGNORED]),
                (Ignored::Arguably, Some(false)) => return fail_with(&mut self.expect, &[]),
                (Ignored::No, Some(false)) => {
                    return fail_with(&mut self.expect, &[UNPERSISTED]);
                }
                (Ignored::No, Some(true)) => {}
                _ => optional = true,
            }
            Verb::Create
        };
        optional |= verb == Verb::Any;
        self.doubtful |= optional;
        self.expect.calls.push(Wanted {
            optional,
            verb,
            rule: rule.name.clone(),
            platform: Some(platform),
            tenant: Some(tenant.to_owned()),
        });
    }

    /// Whether the run can keep an id; `None` where the contract can be read both ways.
    fn persists(&self) -> Option<bool> {
        let Some(ci) = self
            .deploy
            .ci
            .filter(|_| !self.deploy.persist_state_externally)
        else {
            return Some(true);
        };
        match (self.world.sandbox.dialect, self.deploy.run) {
            (Dialect::Strategy, Selector::Release | Selector::Full) => Some(!ci.is_request()),
            (Dialect::Plan, Selector::Release) => (!ci.is_request()).then_some(true),
            _ => Some(false),
        }
    }
}
