//! A model of a CI runner: Bash, common tools, Git and opentide, all in memory.
//!
//! The linter plays a job here in one situation after another, and judges what became of the ids.
//! So it does not matter how a script is worded. Whatever the model does not know, it records as a
//! doubt, and text that it cannot know carries [`super::UNKNOWN`].

mod bash;
mod call;
mod disk;
mod file_tools;
mod filters;
mod git;
mod opentide;
mod outcome;
mod situation;
mod tools;
mod world;

pub use disk::Tree;
pub use outcome::{Event, Outcome, Push, Record};
pub use situation::{Deploy, Layout, Outage, Situation, Tip, sample};
pub use world::play;
