//! One production job, played in one situation after another.

use std::cell::RefCell;

use super::{Linter, codes, overlay, publishing, rule_files, write_back};
use crate::pipeline::Layout;
use crate::pipeline::files::Place;
use crate::pipeline::job::Job;
use crate::pipeline::model::{self, Deploy, Event, Outcome, Record, Situation};
use crate::validate::catalogue::Code;

pub struct Trial<'a, 'f> {
    pub linter: &'a mut Linter<'f>,
    pub job: &'a Job,
    pub layout: &'a Layout,
    /// The run in which nothing goes wrong.
    pub plain: &'a Outcome,
    /// How the deploy ends, unless a check says otherwise.
    deploy: Deploy,
    /// What the model did not understand, in any play.
    doubts: &'a RefCell<Vec<String>>,
}

/// A requirement that a run broke.
pub struct Breach {
    pub code: &'static Code,
    pub place: Place,
    pub message: String,
    pub help: &'static str,
}

pub fn breach(
    code: &'static Code,
    place: Place,
    message: impl Into<String>,
    help: &'static str,
) -> Breach {
    Breach {
        code,
        place,
        message: message.into(),
        help,
    }
}

/// The first record that has an event of some kind.
pub fn first(records: &[Record], wanted: impl Fn(&Event) -> bool) -> Option<&Record> {
    records.iter().find(|record| wanted(&record.event))
}

pub fn is_push(event: &Event) -> bool {
    matches!(event, Event::Push(push) if push.new_state)
}

impl<'a, 'f> Trial<'a, 'f> {
    pub fn run(linter: &'a mut Linter<'f>, job: &'a Job, layout: &'a Layout, plain: &'a Outcome) {
        let doubts = RefCell::new(plain.doubts(linter.files).collect());
        let listed = linter.found.unchecked.len();
        let mut trial = Trial {
            linter: &mut *linter,
            doubts: &doubts,
            job,
            layout,
            plain,
            deploy: Deploy::Creates,
        };
        overlay::check(&mut trial);
        write_back::logs_ids(&mut trial);
        if write_back::exists(&mut trial) {
            write_back::check(&mut trial);
            rule_files::check(&mut trial);
            publishing::check(&mut trial);
            trial.try_second_write_back();
        } else {
            let what = format!(
                "rule files, conflicts and recovery in `{}`, for want of a write-back to follow",
                job.name
            );
            trial.linter.unchecked(what);
        }
        let requirements = linter.found.unchecked.split_off(listed);
        for doubt in doubts.take() {
            linter.unchecked(format!("the effect of {doubt}"));
        }
        linter.found.unchecked.extend(requirements);
    }

    /// A cancelled job may write back with other code, as GitLab's `after_script` does.
    fn try_second_write_back(self) {
        let deploy = Deploy::CreatesThenIsCancelled;
        let cancelled = self.play(Situation {
            deploy,
            ..Situation::default()
        });
        let push =
            |outcome: &Outcome| first(outcome.after_deploy(), is_push).map(|record| record.place);
        if cancelled.has_id() && push(&cancelled) != push(self.plain) {
            let mut trial = Trial {
                plain: &cancelled,
                deploy,
                ..self
            };
            rule_files::check(&mut trial);
            publishing::check(&mut trial);
        }
    }

    /// For a job that passed although it had to fail.
    pub fn hidden(
        &self,
        outcome: &Outcome,
        place: Place,
        message: &str,
        help: &'static str,
    ) -> Breach {
        match outcome.ending.tolerated {
            Some(step) if Some(step) == self.plain.writes_back_afterwards(self.job) => breach(
                &codes::AFTER_SCRIPT_IGNORED,
                step,
                "the write-back runs only in `after_script`, whose failure does not fail the job",
                "set the variable `AFTER_SCRIPT_IGNORE_ERRORS` to `false`, or run the write-back from `script` as well",
            ),
            Some(setting) => breach(
                &codes::FAILURE_HIDDEN,
                setting,
                message,
                "remove this setting",
            ),
            None => breach(&codes::FAILURE_HIDDEN, place, message, help),
        }
    }

    pub fn play(&self, mut situation: Situation) -> Outcome {
        if situation.deploy == Deploy::Creates {
            situation.deploy = self.deploy;
        }
        situation.production = true;
        let outcome = model::play(self.linter.files, self.job, self.layout, situation);
        self.doubts
            .borrow_mut()
            .extend(outcome.doubts(self.linter.files));
        outcome
    }

    /// Where the plain run does something after the deploy began, or else where it deploys.
    pub fn place_of(&self, wanted: impl Fn(&Event) -> bool) -> Place {
        let records = self.plain.after_deploy();
        first(records, wanted)
            .or(records.first())
            .map_or(self.job.place, |record| record.place)
    }

    pub fn deploy_place(&self) -> Place {
        self.place_of(|_| true)
    }

    /// Reports what was seen to happen.
    pub fn report(
        &mut self,
        Breach {
            code,
            place,
            message,
            help,
        }: Breach,
    ) {
        self.linter.report(code, place, message, help);
    }

    /// Reports what failed to happen, unless one of `records` might have done it unseen.
    pub fn infer<'r>(&mut self, breach: Breach, records: impl IntoIterator<Item = &'r Record>) {
        match records
            .into_iter()
            .find_map(|record| record.doubt(self.linter.files))
        {
            Some(doubt) => {
                let (id, name) = (breach.code.id, &self.job.name);
                self.linter
                    .unchecked(format!("`{id}` in `{name}`, which depends on {doubt}"));
            }
            None => self.report(breach),
        }
    }

    /// The same for the write-back. A step that always comes after the push is no part of it.
    pub fn infer_after_deploy(&mut self, breach: Breach, outcome: &Outcome) {
        let plain = self.plain.after_deploy();
        let pushing = first(plain, is_push).map(|record| record.step);
        let later = plain
            .iter()
            .rev()
            .take_while(|record| pushing.is_some_and(|step| step != record.step));
        let later: Vec<_> = later.map(|record| record.step).collect();
        // What the model made of the overlay shapes all that follows.
        let records = if overlay::misled(self.plain).is_some() {
            &outcome.records
        } else {
            outcome.after_deploy()
        };
        self.infer(
            breach,
            records
                .iter()
                .filter(|record| !later.contains(&record.step)),
        );
    }
}
