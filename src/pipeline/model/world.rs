//! Everything outside the shell while one job is played, and the record of what happened.

use std::convert::Infallible;

use super::disk::{self, Disk, Tree};
use super::git::Repository;
use super::{Event, Layout, Outcome, Record, Situation, bash};
use crate::pipeline::context::{Status, Trigger};
use crate::pipeline::driver::{self, Launch, Machine};
use crate::pipeline::files::{Files, Place, Script};
use crate::pipeline::job::Job;
use crate::pipeline::{Provider, UNKNOWN};

pub const CHECKOUT: &str = "/checkout";
pub const TEMPORARY: &str = "/tmp";

/// How many commands one job may run. A real write-back with all its retries runs about 200.
const MAX_COMMANDS: usize = 5_000;

pub fn play(files: &Files, job: &Job, layout: &Layout, situation: Situation) -> Outcome {
    let mut world = World {
        files,
        job,
        layout,
        situation,
        disk: Disk::default(),
        git: Repository::new(job, layout, situation),
        deployed: false,
        log: String::new(),
        commands_left: MAX_COMMANDS,
        step: job.place,
        place: job.place,
        records: Vec::new(),
    };
    world.disk.make_folder(&format!("{CHECKOUT}/.git"));
    world.disk.make_folder(TEMPORARY);
    for (path, text) in layout.tree() {
        world.disk.write(&format!("{CHECKOUT}/{path}"), text);
    }
    let (before, commit) = world.git.start();
    let trigger = Trigger {
        request: situation.request,
        commit,
        before,
        checkout: CHECKOUT.into(),
        temporary: TEMPORARY.into(),
    };
    let state = |tree: &Tree| disk::subtree(tree, &layout.state());
    let state_before = state(world.git.tip());
    let Ok(ending) = driver::run(job, &trigger, &mut world);
    Outcome {
        records: world.records,
        ending,
        tip: world.git.tip().clone(),
        state_before,
        state_after: state(world.git.tip()),
        references: world
            .git
            .published()
            .map(|(name, tree)| (name.clone(), state(tree)))
            .collect(),
        commits: world.git.made(),
    }
}

pub struct World<'a> {
    files: &'a Files,
    pub job: &'a Job,
    pub layout: &'a Layout,
    pub situation: Situation,
    pub disk: Disk,
    pub git: Repository,
    /// A real deploy has started.
    pub deployed: bool,
    /// What the current step has printed.
    pub log: String,
    pub commands_left: usize,
    step: Place,
    /// Of the command that is running.
    pub place: Place,
    records: Vec<Record>,
}

impl World<'_> {
    pub fn record(&mut self, event: Event) {
        self.records.push(Record {
            event,
            place: self.place,
            step: self.step,
        });
    }

    pub fn doubt(&mut self, what: impl Into<String>) {
        self.record(Event::Doubt(what.into()));
    }

    /// Records a doubt if a decision rests on text that the model cannot know.
    pub fn decide_on(&mut self, text: &str) {
        if text.contains(UNKNOWN) {
            self.doubt("a value that only the real job knows");
        }
    }

    pub fn state_folder(&self) -> String {
        format!("{CHECKOUT}/{}", self.layout.state())
    }

    /// Whether an absolute path is the state folder, is in it or holds it.
    pub fn touches_state(&self, path: &str) -> bool {
        let state = self.state_folder();
        disk::below(path, &state)
            .or(disk::below(&state, path))
            .is_some()
    }

    /// Writes a file for anything but opentide.
    pub fn write(&mut self, path: &str, text: String) {
        if self.touches_state(path) {
            self.record(Event::CopiedState);
        }
        self.disk.write(path, text);
    }

    /// The model's file, or else the real repository's.
    pub fn read(&self, path: &str) -> Option<Script> {
        match self.disk.files.get(path) {
            Some(text) => Some(Script::at(text, self.place)),
            None => Some(Script::whole(
                self.files.follow(self.unmodelled(path)?)?.as_ref(),
            )),
        }
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.disk.is_folder(path)
            || self
                .unmodelled(path)
                .is_some_and(|path| self.files.root.join(path).is_dir())
    }

    fn unmodelled<'p>(&self, path: &'p str) -> Option<&'p str> {
        let inside = disk::below(path, CHECKOUT)?;
        (!self.touches_state(path) && disk::below(inside, ".git").is_none()).then_some(inside)
    }

    /// Whether a variable that the job never sets may come from the project's settings.
    pub fn may_be_configured(&self, name: &str) -> bool {
        let assignment = format!("{name}=");
        let provided = ["GITHUB_", "RUNNER_"]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        (self.job.provider != Provider::Github || provided)
            && name.starts_with(|c: char| c.is_ascii_uppercase())
            && name == name.to_uppercase()
            && !name.starts_with("CI_MERGE_REQUEST_")
            && !self.job.scripts().any(|script| {
                script.text.contains(&assignment)
                    || script.text.contains(&format!("variable={name}"))
            })
    }
}

impl Machine for World<'_> {
    type Error = Infallible;

    fn shell(&mut self, launch: &Launch) -> Result<(Status, String), Infallible> {
        (self.step, self.place) = (launch.step, launch.step);
        self.decide_on(launch.directory);
        let status = bash::launch(self, launch);
        Ok((status, std::mem::take(&mut self.log)))
    }

    fn take_file(&mut self, path: &str) -> String {
        self.disk.files.remove(path).unwrap_or_default()
    }

    fn unreadable(&mut self, step: Place, what: &str) -> Result<(), Infallible> {
        (self.step, self.place) = (step, step);
        self.doubt(what);
        Ok(())
    }
}
