//! One file per check.

pub mod blocks;
pub mod duplicates;
mod elastic;
mod formats;
pub mod identity;
pub mod ignored;
pub mod references;
pub mod shards;
mod splunk;
pub mod structure;
