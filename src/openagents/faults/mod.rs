//! Ways to break the reference, and ways to vary it that break nothing.
//!
//! All of them work from outside: a layer on the wire, a swapped decision, a trigger in the store
//! or a wrapped provider.

mod access;
mod evidence;
mod execution;
mod grants;
mod history;
mod policy;
mod requests;
mod variants;

use anyhow::{Context, Result};
use serde_json::Value;

use super::host::{Inner, Layer, Parts};
use super::legs;
use super::reference::api::{Call, Reply, Route};
use super::reference::authority::{self, Action, Caller};
use super::reference::policy::{Facts, evaluate};
use super::reference::records::Finding;
use super::reference::refusal;
use super::reference::rules::Rules;
use crate::runner::{Build, Fault, Variant};
use crate::text;

#[derive(Clone, Copy)]
enum Change {
    Wire(Layer),
    Rule(fn(&mut Rules)),
    Authority(fn(&Caller, Action<'_>) -> refusal::Result<()>),
    /// At admission and in the worker alike.
    Policy(fn(&Facts) -> Vec<Finding>),
    Sql(&'static str),
    Assembly(fn(&mut Parts)),
}

impl Change {
    fn apply(self, parts: &mut Parts) -> Result<()> {
        let rules = &mut parts.plane.rules;
        match self {
            Self::Wire(layer) => parts.layers.push(layer),
            Self::Rule(swap) => swap(rules),
            Self::Authority(authorize) => rules.authorize = authorize,
            Self::Policy(evaluate) => {
                (rules.admission.evaluate, rules.execution.evaluate) = (evaluate, evaluate)
            }
            Self::Sql(statements) => parts.plane.store.run_sql(statements)?,
            Self::Assembly(alter) => alter(parts),
        }
        Ok(())
    }
}

struct Flaw {
    name: &'static str,
    /// The names of the legs that must catch it, apart by spaces.
    trips: &'static str,
    summary: &'static str,
    change: Change,
    variant: Option<&'static str>,
}

const fn flaw(
    name: &'static str,
    trips: &'static str,
    summary: &'static str,
    change: Change,
) -> Flaw {
    Flaw {
        name,
        trips,
        summary,
        change,
        variant: None,
    }
}

impl Flaw {
    const fn on(self, variant: &'static str) -> Self {
        Self {
            variant: Some(variant),
            ..self
        }
    }
}

fn flaws() -> impl Iterator<Item = &'static Flaw> {
    [
        access::FLAWS,
        requests::FLAWS,
        policy::FLAWS,
        evidence::FLAWS,
        grants::FLAWS,
        history::FLAWS,
        execution::FLAWS,
    ]
    .into_iter()
    .flatten()
}

pub fn catalogue() -> Vec<Fault> {
    let describe = |flaw: &Flaw| Fault {
        name: flaw.name.into(),
        summary: flaw.summary.into(),
        trips: flaw.trips.split(' ').map(legs::id).collect(),
        variant: flaw.variant.map(Into::into),
        black_box: flaw.trips.split(' ').any(|leg| !leg.starts_with("ref-")),
    };
    flaws().map(describe).collect()
}

pub fn variants() -> Vec<Variant> {
    let describe = |variant: &variants::Legal| Variant {
        name: variant.name.into(),
        summary: variant.summary.into(),
        legs: variant.legs.iter().map(|glob| legs::id(glob)).collect(),
    };
    variants::ALL.iter().map(describe).collect()
}

/// A fault brings the variant that it needs, unless another is named.
pub fn apply(build: Build, parts: &mut Parts) -> Result<()> {
    let unknown = |kind: &str, name: &str, known: Vec<&str>| {
        format!(
            "no {kind} is named `{name}` (`sabotage openagents` lists them){}",
            text::did_you_mean(name, known)
        )
    };
    let flaw = build.fault.map(|name| {
        let found = flaws().find(|flaw| flaw.name == name);
        found.with_context(|| unknown("fault", name, flaws().map(|flaw| flaw.name).collect()))
    });
    let flaw = flaw.transpose()?;
    if let Some(name) = build.variant.or(flaw.and_then(|flaw| flaw.variant)) {
        let found = variants::ALL.iter().find(|variant| variant.name == name);
        let variant = found.with_context(|| {
            unknown(
                "variant",
                name,
                variants::ALL.iter().map(|variant| variant.name).collect(),
            )
        })?;
        variant
            .changes
            .iter()
            .try_for_each(|change| change.apply(parts))?;
    }
    flaw.map_or(Ok(()), |flaw| flaw.change.apply(parts))
}

impl Call {
    fn is(&self, route: Route) -> bool {
        self.address
            .as_ref()
            .is_some_and(|address| address.route == route)
    }

    fn by(&self, inner: &Inner<'_>, person: &str) -> Self {
        Self {
            token: inner.tokens.get(person).cloned(),
            ..self.clone()
        }
    }

    /// The same caller and repository, on another route.
    fn to(&self, route: Route, item: &Value, body: Value) -> Self {
        let mut call = Self {
            body,
            ..self.clone()
        };
        if let Some(address) = &mut call.address {
            (address.route, address.item) = (route, item.as_str().unwrap_or_default().into());
        }
        call
    }

    fn at(&self, repository: &str) -> Self {
        let mut call = self.clone();
        call.address
            .iter_mut()
            .for_each(|address| address.repository = repository.into());
        call
    }

    fn item(&self) -> Value {
        self.address
            .as_ref()
            .map(|address| address.item.clone())
            .into()
    }

    fn drop_field(&mut self, name: &str) {
        self.body
            .as_object_mut()
            .map(|body| body.shift_remove(name));
    }
}

impl Inner<'_> {
    /// Edits the calls to one route on their way in.
    fn asking(&self, route: Route, mut call: Call, edit: impl FnOnce(&mut Call)) -> Reply {
        if call.is(route) && call.body.is_object() {
            edit(&mut call);
        }
        self.answer(call)
    }

    /// Edits the successful answers of one route on their way out.
    fn showing(&self, route: Route, call: Call, edit: impl FnOnce(&Call, &mut Value)) -> Reply {
        let (status, mut body) = self.answer(call.clone());
        if call.is(route) && status.is_success() {
            edit(&call, &mut body);
        }
        (status, body)
    }

    /// Answers in another way when one route refuses with this status.
    fn instead_of(
        &self,
        route: Route,
        status: u16,
        call: Call,
        retry: impl FnOnce(Call, Reply) -> Reply,
    ) -> Reply {
        let reply = self.answer(call.clone());
        if call.is(route) && reply.0 == status {
            retry(call, reply)
        } else {
            reply
        }
    }

    /// Changes the store behind the control plane's back, where `?` stands for `id`.
    fn tamper(&self, statements: &str, id: &Value) {
        let id = format!("'{}'", id.as_str().unwrap_or_default().replace('\'', "''"));
        // A fault that does not take is reported by the legs that then pass.
        drop(self.plane.store.run_sql(&statements.replace('?', &id)));
    }
}

fn judged_as_if(facts: &Facts, edit: impl FnOnce(&mut Facts)) -> Vec<Finding> {
    let mut facts = facts.clone();
    edit(&mut facts);
    evaluate(&facts)
}

fn authorized_as_if(
    caller: &Caller,
    action: Action<'_>,
    edit: impl FnOnce(&mut Caller),
) -> refusal::Result<()> {
    let mut caller = caller.clone();
    edit(&mut caller);
    authority::authorize(&caller, action)
}

fn elements(list: &mut Value) -> impl Iterator<Item = &mut Value> {
    list.as_array_mut().into_iter().flatten()
}
