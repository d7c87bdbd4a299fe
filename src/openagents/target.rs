//! A host under test: someone's, or the reference in this process.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::client::history::History;
use super::client::{Link, Visit, op};
use super::fixtures::{Fixtures, Person, Place};
use super::host::{Host, Parts};
use super::legs::{self, Body, Case};
use super::model;
use super::reference::plane::Plane;
use super::reference::store::Store;
use super::rig::Rig;
use crate::net::{Client, Server};
use crate::runner::{Build, Probe, Session, Step, Stop, Target};

/// The leg that also answers for the history of every other leg's runs.
const HISTORY_LEG: &str = "openagents.evt-history";

/// A walk makes its own environments and bytes, so on any host each one starts afresh.
const WALK_LENGTH: usize = 50;

pub struct ControlPlane {
    client: Client,
    fixtures: Fixtures,
    arguments: Vec<String>,
    local: Option<Local>,
}

struct Local {
    host: Host,
    variant: Option<String>,
    fault: Option<String>,
}

impl ControlPlane {
    pub fn remote(url: &str, target_file: &Path, ca_file: Option<&Path>) -> Result<Self> {
        let client = Client::remote(url, ca_file)?;
        let mut arguments = vec![
            "--url".into(),
            client.base().into(),
            "--target".into(),
            target_file.display().to_string(),
        ];
        let needed_ca = ca_file.filter(|_| client.base().starts_with("https"));
        arguments.extend(
            needed_ca
                .into_iter()
                .flat_map(|file| ["--ca-cert".into(), file.display().to_string()]),
        );
        Ok(Self {
            client,
            fixtures: Fixtures::read(target_file)?,
            arguments,
            local: None,
        })
    }

    pub fn reference(build: Build) -> Result<Self> {
        let host = Parts::new(Plane::new(Store::in_memory()?), build)?.serve(Server::LOOPBACK)?;
        Ok(Self {
            client: Client::local(host.url()),
            fixtures: Fixtures::parse(&host.target_file)?,
            arguments: Vec::new(),
            local: Some(Local {
                host,
                variant: build.variant.map(Into::into),
                fault: build.fault.map(Into::into),
            }),
        })
    }

    fn linked<T>(&self, fixtures: &Fixtures, body: impl FnOnce(Link<'_>) -> T) -> T {
        let advance = self
            .local
            .as_ref()
            .map(|local| |seconds: u64| local.host.plane.clock.advance(seconds as i64));
        let clock = advance
            .as_ref()
            .map(|advance| advance as &(dyn Fn(u64) + Sync));
        body(Link {
            client: &self.client,
            fixtures,
            clock,
        })
    }

    /// The fixtures that the host recognises. A mistake in the target file is not the host's failure.
    fn usable_fixtures(&self, probe: &Probe) -> Step<Fixtures> {
        self.fixtures
            .tokens()
            .for_each(|(_, token)| probe.conceal(token));
        self.linked(&self.fixtures, |link| {
            let visit = Visit::new(probe, link);
            let first = visit.owner()?.send(&op::runs("limit=1"))?;
            if matches!(first.status, 401 | 403 | 404)
                || !first.body.is_object() && first.status < 500
            {
                let advice = "check --url, `repos.private.name` and `tokens.owner`";
                let form = if first.body.is_object() {
                    ""
                } else {
                    ", not in JSON"
                };
                return Err(Stop::Blocked(format!(
                    "the owner's first read was answered {first}{form}: {advice}"
                )));
            }
            let mut usable = self.fixtures.clone();
            for (person, _) in self
                .fixtures
                .tokens()
                .filter(|(person, _)| *person != Person::ForgeOnly)
            {
                let home = if person == Person::Stranger {
                    Place::Foreign
                } else {
                    Place::Private
                };
                let Ok(caller) = visit.person_at(person, home) else {
                    continue;
                };
                if caller.send(&op::runs("limit=1"))?.status == 401 {
                    usable.withdraw(
                        person,
                        format!("the host does not accept `tokens.{}`", person.key()),
                    );
                }
            }
            Ok(usable)
        })
    }

    fn run_leg(&self, case: &Case, session: &Session, probe: &Probe, link: Link<'_>) -> Step {
        let body = match (case.body, &self.local) {
            (Body::Rig(body), Some(Local { variant, fault, .. })) => {
                let rig = Rig::start(Build {
                    variant: variant.as_deref(),
                    fault: fault.as_deref(),
                })?;
                return rig.visit(probe, |visit| body(&rig, visit));
            }
            (Body::Rig(_), None) => {
                return Err(Stop::skipped(
                    "not observable over HTTP: it needs the host's clock, worker or provider in hand",
                ));
            }
            (Body::Worker(_), _) if !link.fixtures.has_worker()? => {
                return Err(Stop::inapplicable(
                    "the host executes no runs (`worker = false`)",
                ));
            }
            (Body::Wire(body) | Body::Worker(body), _) => body,
        };
        let visit = Visit::new(probe, link);
        let result = body(&visit);
        if result.is_ok() {
            session.leg(HISTORY_LEG, |probe| audit_around_clean_up(&visit, probe));
        }
        result
    }
}

/// Reads every run's history before and after its leg is cleaned up.
fn audit_around_clean_up(leg: &Visit<'_>, probe: &Probe) -> Step {
    let auditor = Visit::new(probe, leg.link);
    let runs = leg.footprint().runs.clone();
    let mut in_flight = Vec::new();
    for ((place, _), run) in &runs {
        let reader = auditor.owner_of(*place)?;
        let history = History::audit(&reader, run)?;
        if !history.run.is_terminal() {
            in_flight.push((reader, history));
        }
    }
    leg.clean_up();
    in_flight.iter().try_for_each(|(reader, earlier)| {
        History::audit(reader, &reader.reread(&earlier.run)?)?.extends(probe, &earlier.events)
    })
}

impl Target for ControlPlane {
    fn describe(&self) -> String {
        self.local
            .as_ref()
            .map_or(self.client.base(), |_| "the built-in reference")
            .to_owned()
    }

    fn arguments(&self) -> Vec<String> {
        self.arguments.clone()
    }

    fn run(&self, session: &Session) {
        let fixtures = session.aside(|probe| self.usable_fixtures(probe));
        let cases: Vec<_> = legs::all().map(|case| (case.id(), case)).collect();
        session.in_parallel(
            &cases,
            |(id, _)| id,
            |(_, case), probe| {
                // What rules a leg out on any such host comes before what kept us from this one.
                let is_ruled_out = match case.body {
                    Body::Wire(_) => false,
                    Body::Worker(_) => self.fixtures.has_worker().is_ok_and(|worker| !worker),
                    Body::Rig(_) => true,
                };
                let fixtures = if is_ruled_out {
                    &self.fixtures
                } else {
                    fixtures.as_ref().map_err(Stop::clone)?
                };
                self.linked(fixtures, |link| self.run_leg(case, session, probe, link))
            },
        );
    }

    fn play(&self, probe: &Probe, scenario: &Value) -> Step {
        let fixtures = self.usable_fixtures(probe)?;
        self.linked(&fixtures, |link| {
            model::play(&Visit::new(probe, link), scenario)
        })
    }

    fn walk_length(&self) -> Option<usize> {
        Some(WALK_LENGTH)
    }
}
