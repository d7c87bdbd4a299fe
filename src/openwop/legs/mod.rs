//! The written legs. A walk uses up a draft, so they all gather their assertions in one.

mod approval;
pub mod catalogue;
mod draft;
mod lifecycle;
mod needs;

mod spare;
mod stages;

pub use catalogue::Leg;
pub use stages::run;
