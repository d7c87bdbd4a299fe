//! Carrying out a plan. One step's failure never stops another.

use super::planner::{Planned, Work};
use super::{Step, Verb};
use crate::interrupt;
use crate::opentide::reference::durable::{self, Change};
use crate::opentide::reference::event::Checked;
use crate::opentide::reference::rule::Rule;
use crate::opentide::reference::store::{Binding, Store};
use crate::opentide::reference::vendor::{Action, Call, Failure, Vendors};
use crate::opentide::reference::{Event, codes};
use crate::workspace::platform;

pub fn all(store: &Store, vendors: &Vendors, planned: Vec<Planned>) -> Vec<Step> {
    let mut steps = Vec::new();
    for Planned { mut step, work } in planned {
        if work.is_some() && interrupt::requested() {
            let message = "stopped before the end; every id so far is recorded";
            store
                .job
                .report(Event::error(codes::RUN_INTERRUPTED.id, message));
            break;
        }
        let done = match &work {
            None => Ok(()),
            Some(Work::Promote(rule, text)) => promote(rule, text),
            Some(Work::Send(call)) => send(store, vendors, call, &mut step),
        };
        if let Err(event) = done {
            (step.action, step.reason) = (Verb::Fail, event.message.clone());
            store.job.report(event.in_file(&step.file));
        }
        steps.push(step);
    }
    steps
}

fn promote(rule: &Rule, text: &str) -> Checked<()> {
    let change = Change {
        path: &rule.path,
        content: text,
        expected: Some(&rule.text),
    };
    change.apply().map_err(|error| {
        let message = format!("the promoted status cannot be written: {error}");
        Event::error(codes::RULE_WRITE_FAILED.id, message).into()
    })
}

fn send(store: &Store, vendors: &Vendors, call: &Call, step: &mut Step) -> Checked<()> {
    let seams = &store.job.seams;
    let binding = Binding {
        uuid: call.uuid,
        platform: call.platform,
        tenant: &call.tenant.name,
    };
    let unwritten = |message: String, id| {
        Event::error(codes::STATE_WRITE_FAILED.id, message).about(&binding, id)
    };
    if call.action == Action::Create {
        durable::probe(&store.folder).map_err(|error| {
            unwritten(
                format!("{binding} is not created, because no shard can be written: {error}"),
                None,
            )
        })?;
    }
    let created =
        (seams.call)(vendors, call).map_err(|failure| failed(&binding, &call.action, &failure))?;

    if let Some(id) = created {
        let form = platform::named(call.platform).and_then(|platform| platform.id_form);
        let recorded = match form.filter(|form| !form.admits(&id)) {
            Some(form) => Err(anyhow::anyhow!("an id must be {}", form.describe())),
            None => (seams.record)(store, &binding, Some(&id)),
        };
        recorded.map_err(|error| {
            unwritten(
                format!("{binding} was created as {id}, which cannot be stored: {error:#}"),
                Some(&id),
            )
            .help("put the id in the shard by hand, or the next deploy creates a second rule")
        })?;
        let event = Event::warning(codes::ID_RECORDED.id, format!("{binding} has the id {id}"));
        store.job.report(event.about(&binding, Some(&id)));
        step.reason = format!("now bound to {id}");
        step.external_id = Some(id);
    } else if let Action::Delete(id) = &call.action {
        (seams.record)(store, &binding, None).map_err(|error| {
            let message =
                format!("{binding} was deleted, and its id {id} cannot be removed: {error:#}");
            Event::error(codes::STATE_WRITE_FAILED.id, message)
                .about(&binding, Some(id))
                .help("take the id out of the shard by hand")
        })?;
    }
    Ok(())
}

fn failed(binding: &Binding, action: &Action, failure: &Failure) -> Event {
    let attempt = match action {
        Action::Create => "creating".to_owned(),
        Action::Update(id) => format!("updating {id} for"),
        Action::Disable(id) => format!("disabling {id} for"),
        Action::Delete(id) => format!("deleting {id} for"),
    };
    let event = Event::error(
        codes::VENDOR_ERROR.id,
        format!("{attempt} {binding} failed: {failure}"),
    );
    let event = event.about(binding, action.id());
    match (action, failure) {
        (Action::Create, Failure::Unconfirmed(_) | Failure::Status(500..)) => event
            .help("the rule may exist all the same: look on the tenant before you deploy it again"),
        (Action::Create, _) => event,
        (_, Failure::Status(404)) => {
            event.help("if the remote rule is gone, take its id out of the shard")
        }
        _ => event,
    }
}
