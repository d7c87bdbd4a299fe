//! Which refusals a call may get, and whether it must get one.

use serde_json::Value;

use super::oracle;
use super::steps::{Kind, Sender};
use super::world::World;
use crate::openagents::client::{Answer, DENIED, FORBIDDEN, Refusals, UNAUTHENTICATED, UNWELCOME};
use crate::openagents::fixtures::Person;
use crate::runner::Step;

#[derive(Clone, Copy)]
pub enum Deed {
    Read,
    Administer,
    Request(Kind),
    Publish,
    /// The index of the run.
    Cancel(usize),
    Decide(usize),
}

/// When several refusals apply, any of them may be the one given.
#[derive(Default)]
pub struct Objections {
    refusals: Vec<(u16, &'static str)>,
    /// Why the call must be refused, if it must.
    pub decisive: Option<&'static str>,
}

impl Objections {
    pub fn may(mut self, applies: bool, refusals: Refusals) -> Self {
        let new: Vec<_> = refusals
            .iter()
            .filter(|refusal| applies && !self.refusals.contains(refusal))
            .collect();
        self.refusals.extend(new);
        self
    }

    pub fn must(mut self, applies: bool, refusals: Refusals, why: &'static str) -> Self {
        self.decisive = self.decisive.or(applies.then_some(why));
        self.may(applies, refusals)
    }

    /// The body of a success, or `None` for a refusal that was in order.
    pub fn judge(&self, answer: Answer<'_>) -> Step<Option<Value>> {
        match self.decisive {
            Some(why) => answer
                .refused(&self.refusals, format_args!("{}, since {why}", answer.op))
                .map(|()| None),
            None if answer.is(&self.refusals) => answer.enveloped().map(|()| None),
            None => answer.ok().map(Some),
        }
    }
}

impl World<'_> {
    pub fn objections(&self, sender: Sender, deed: Deed) -> Objections {
        let none = Objections::default();
        let reads = matches!(deed, Deed::Read);
        match sender {
            Sender::Anonymous => none
                .must(true, UNAUTHENTICATED, "it has no token")
                .may(reads, &[(404, "not_found")]),
            Sender::Forger => none.must(true, UNAUTHENTICATED, "its token is forged"),
            Sender::Person(Person::ForgeOnly) => {
                none.must(true, UNWELCOME, "its token has only `forge:write`")
            }
            Sender::Person(Person::Stranger) => none.must(true, DENIED, "its sender is no member"),
            Sender::Person(Person::Viewer) => {
                none.must(!reads, FORBIDDEN, "its sender is a viewer")
            }
            Sender::Person(person) => match deed {
                Deed::Administer => none.may(person == Person::Contributor, FORBIDDEN),
                Deed::Publish => none.may(true, FORBIDDEN),
                Deed::Decide(index) => {
                    let run = &self.runs[index];
                    let policy = self.policy(run.kind);
                    let is_own = oracle::separates_duties(policy)
                        && run.requester.unwrap_or(Person::Owner) == person;
                    none.must(
                        !oracle::may_decide(policy, person),
                        FORBIDDEN,
                        "the policy does not name its sender's role",
                    )
                    .must(
                        is_own && run.requester.is_some(),
                        FORBIDDEN,
                        "its sender requested the run",
                    )
                    .may(is_own, FORBIDDEN)
                }
                Deed::Read | Deed::Request(_) | Deed::Cancel(_) => none,
            },
            Sender::Workflow(slot) => {
                let number = self.slots[&slot];
                let grant = &self.grants[number];
                let lacks = |scope| grant.only_scope.as_ref().is_some_and(|only| only != scope);
                let (is_barred, why) = match deed {
                    Deed::Read => (false, ""),
                    Deed::Administer | Deed::Decide(_) => (true, "no grant may do that"),
                    Deed::Publish => (lacks("deployments:checks"), "the grant lacks the scope"),
                    Deed::Request(_) | Deed::Cancel(_) if lacks("deployments:request") => {
                        (true, "the grant lacks the scope")
                    }
                    Deed::Request(kind) => (
                        grant.bound.is_some_and(|bound| bound != kind),
                        "the grant is for another environment",
                    ),
                    Deed::Cancel(index) => (
                        self.runs[index].grant != Some(number),
                        "the grant did not request the run",
                    ),
                };
                none.must(
                    grant.is_dead,
                    UNWELCOME,
                    "the grant has expired or been revoked",
                )
                .must(is_barred, FORBIDDEN, why)
            }
        }
    }
}
