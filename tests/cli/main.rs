//! The command line, as its users meet it.

mod authoring;
mod bad_input;
mod formats;
mod runner;
mod support;
mod validate;
