//! The order of the walk, and what becomes of the legs when a part of it cannot go on.

use super::catalogue::{self, ABSENT_NOT_FOUND, Leg, PIN_RECORDED, TRANSITION_LEGAL};
use super::needs::Need;
use super::{approval, draft, lifecycle, spare};
use crate::openwop::model::View;
use crate::openwop::model::agent::Agent;
use crate::openwop::model::api::{Api, Caller};
use crate::openwop::model::judge::Judge;
use crate::openwop::model::offer::Offer;
use crate::openwop::model::wire::{CHANNEL_AGENT, CHANNEL_FIXTURE, State};
use crate::openwop::target::Endpoint;
use crate::runner::{Session, Step, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Protocol,
    /// The first list and the first run.
    Baseline,
    /// Refusals that leave the draft a draft.
    Draft,
    /// That draft's way into `active` on `stable`, and out again.
    Lifecycle,
    /// A second draft, off `stable`.
    SideChannel,
    /// A third and a fourth draft, on `stable`.
    Rollbacks,
    /// The management runs of all of the above. It comes last because events may come late.
    Audit,
    Eval,
    Approval,
}

impl Stage {
    pub const ALL: [Self; 9] = [
        Self::Protocol,
        Self::Baseline,
        Self::Draft,
        Self::Lifecycle,
        Self::SideChannel,
        Self::Rollbacks,
        Self::Audit,
        Self::Eval,
        Self::Approval,
    ];

    fn needs(self) -> &'static [Need] {
        match self {
            Self::Protocol | Self::Baseline | Self::Draft => &[Need::Fixture],
            Self::Lifecycle | Self::SideChannel | Self::Audit => &[Need::Walkable],
            Self::Rollbacks => &[Need::Walkable, Need::Rollback],
            Self::Eval => &[Need::EvalFixture],
            Self::Approval => &[Need::GatedAgent],
        }
    }
}

type Script = fn(&mut Agent) -> Step;

const ON_THE_FIXTURE_AGENT: [(Stage, Script); 6] = [
    (Stage::Baseline, baseline),
    (Stage::Draft, draft::run),
    (Stage::Lifecycle, lifecycle::run),
    (Stage::SideChannel, spare::on_side_channel),
    (Stage::Rollbacks, spare::stacked_on_stable),
    (Stage::Audit, audit),
];

pub fn run(endpoint: &Endpoint, session: &Session) {
    let walked = session.aside(|probe| {
        let offer = Offer::discover(endpoint, probe)?;
        let open = &[ABSENT_NOT_FOUND];
        Api::new(endpoint, &offer, Judge::Legs { session, open }, probe).require_facet()?;
        let open = open_legs(endpoint, &offer, session);
        let api = Api::new(
            endpoint,
            &offer,
            Judge::Legs {
                session,
                open: &open,
            },
            probe,
        );
        Walk {
            api: &api,
            session,
            open: &open,
        }
        .run();
        Ok(())
    });
    if let Err(stop) = walked {
        session.settle_rest(&stop);
    }
}

/// Settles the wanted legs whose needs are unmet, and gives the rest.
fn open_legs(endpoint: &Endpoint, offer: &Offer, session: &Session) -> Vec<&'static Leg> {
    if offer.lists(CHANNEL_FIXTURE) && !(offer.has(State::Draft) && offer.has(State::Active)) {
        let states = &offer.document()["agents"]["deployment"]["states"];
        session.leg(TRANSITION_LEGAL.id, |probe| {
            Err(probe.fail("states that include draft and active", states))
        });
    }
    let is_open = |leg: &&Leg| {
        let met = leg
            .needs
            .iter()
            .try_for_each(|need| need.check(offer, endpoint));
        met.map_err(|stop| session.leg(leg.id, |_| Err(stop)))
            .is_ok()
    };
    catalogue::ALL
        .iter()
        .copied()
        .filter(|leg| session.wants(leg.id))
        .filter(is_open)
        .collect()
}

struct Walk<'a> {
    api: &'a Api<'a>,
    session: &'a Session,
    open: &'a [&'static Leg],
}

impl Walk<'_> {
    fn run(&self) {
        let api = self.api;
        self.stage(Stage::Protocol, || {
            api.check_discovery()?;
            api.check_negotiation()?;
            api.check_unknown_agent()
        });
        if ON_THE_FIXTURE_AGENT
            .iter()
            .any(|(stage, _)| self.is_due(*stage))
        {
            self.walk_fixture_agent();
        }
        self.stage(Stage::Eval, || api.try_eval_gate());
        self.stage(Stage::Approval, || approval::run(api, self.session));
    }

    fn walk_fixture_agent(&self) {
        let mut agent = match Agent::open(self.api, CHANNEL_AGENT) {
            Ok(agent) => agent,
            Err(stop) => {
                return ON_THE_FIXTURE_AGENT
                    .iter()
                    .for_each(|(stage, _)| self.stage(*stage, || Err(stop.clone())));
            }
        };
        for (stage, script) in ON_THE_FIXTURE_AGENT {
            // The first run tells the later stages which incumbent is the newest.
            if stage == Stage::Baseline || self.is_due(stage) {
                self.perform(stage, || script(&mut agent));
            }
        }
        self.session.clean_up(|probe| agent.restore(probe));
    }

    fn legs_of(&self, stage: Stage) -> impl Iterator<Item = &&'static Leg> {
        self.open
            .iter()
            .filter(move |leg| leg.stages.contains(&stage))
    }

    fn is_due(&self, stage: Stage) -> bool {
        let is_met = |need: &Need| need.check(self.api.offer, self.api.endpoint).is_ok();
        self.legs_of(stage).next().is_some() && stage.needs().iter().all(is_met)
    }

    fn stage(&self, stage: Stage, script: impl FnOnce() -> Step) {
        if self.is_due(stage) {
            self.perform(stage, script);
        }
    }

    /// A stage that stops early leaves none of its legs looking fully measured.
    fn perform(&self, stage: Stage, script: impl FnOnce() -> Step) {
        if let Err(stop) = self.session.aside(|_| script()) {
            for leg in self.legs_of(stage) {
                self.session.leg(leg.id, |_| Err(stop.clone()));
            }
        }
    }
}

fn baseline(agent: &mut Agent) -> Step {
    match agent.require_incumbent() {
        Ok(()) => drop(agent.dispatch(PIN_RECORDED, 1)?),
        Err(stop) => agent.api.judge.give_up(PIN_RECORDED, stop)?,
    }
    agent.list_as_reader()
}

fn audit(agent: &mut Agent) -> Step {
    agent.audit()?;
    let run_id = agent.applied.iter().find_map(|applied| applied.run_id());
    let run_id = run_id.ok_or_else(|| Stop::blocked("no accepted transition named a run"))?;
    agent.read_as(Caller::Operator, run_id, View::PercentEncoded)?;
    agent.read_as(Caller::LowScope, run_id, View::Snapshot)?;
    agent.read_as(Caller::LowScope, run_id, View::Poll)?;
    agent.read_as(Caller::Nobody, run_id, View::Snapshot)?;
    agent.read_as(Caller::Nobody, run_id, View::Poll)?;
    View::ALL
        .into_iter()
        .try_for_each(|view| agent.read_as(Caller::Neighbour, run_id, view))
}
