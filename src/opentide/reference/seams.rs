//! Where the reference meets the outside, and its pure decisions. `sabotage` swaps them one by one.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use uuid::Uuid;

use super::ci::{self, Ci};
use super::deploy::{self, Decision, Selection, Situation, Step, Tenant};
use super::event::Checked;
use super::store::{self, Binding, Store};
use super::vendor::{Call, Failure, Vendors};
use super::{Event, Job, mcp, migrate, replay, rule};
use crate::opentide::pipeline::setup;
use crate::validate::report::Located;
use crate::workspace::config::PlatformConfig;
use crate::workspace::git::{self, IgnoreRule};
use crate::workspace::objects::ObjectFile;
use crate::workspace::shard::Shard;
use crate::yaml::Node;

type IgnoreOracle = fn(&Path, &[String]) -> Result<Vec<Option<IgnoreRule>>>;

#[derive(Clone, Copy)]
pub struct Seams {
    /// The command line, without the program's name.
    pub arguments: fn(&mut Vec<OsString>),
    pub exit: fn(u8) -> u8,
    /// What is told of an event. `None` is nothing.
    pub event: fn(Event) -> Option<Event>,
    /// What `validate` found, before it is printed.
    pub findings: fn(&mut Vec<Located>),

    pub deploy: fn(&Job, &Selection) -> Result<Vec<Step>>,
    pub migrate: fn(&Job, bool) -> Result<migrate::Migration>,
    pub tool: fn(&Job, &mcp::Tool) -> Result<Value>,

    pub rule_files: fn(&Job) -> Vec<ObjectFile>,
    pub tenants: fn(&PlatformConfig) -> Result<Vec<Tenant>, String>,
    pub ci: fn() -> Option<Ci>,
    pub ignored: IgnoreOracle,
    pub call: fn(&Vendors, &Call) -> Result<Option<String>, Failure>,

    pub load: fn(&Store, Uuid) -> Checked<Shard>,
    pub record: fn(&Store, &Binding, Option<&str>) -> Result<()>,
    pub render: fn(&Shard) -> Option<String>,
    /// Writes one of setup's files.
    pub scaffold: fn(&Path, &str) -> Result<setup::Written>,

    pub legacy_key: fn(&Node) -> Option<rule::LegacyKey>,
    pub decide: fn(Situation) -> Decision,
    pub collect: fn(&Node) -> Checked<Vec<migrate::Found>>,
    pub strip: fn(&str, &Node) -> Option<String>,
    pub replay: fn(&replay::Sides) -> replay::Replayed,
}

impl Seams {
    pub const REAL: Self = Self {
        arguments: |_| (),
        exit: |status| status,
        event: Some,
        findings: |_| (),
        deploy: deploy::run,
        migrate: migrate::run,
        tool: mcp::run_tool,
        rule_files: rule::files,
        tenants: Tenant::all,
        ci: ci::detect,
        ignored: git::ignored,
        call: Vendors::call,
        load: |store, uuid| store.read(uuid),
        record: |store, binding, id| store.rebind(binding, id),
        render: store::render,
        scaffold: setup::write_new,
        legacy_key: rule::first_legacy_key,
        decide: deploy::decide,
        collect: migrate::collect,
        strip: migrate::strip,
        replay: replay::merge,
    };
}

impl Default for Seams {
    fn default() -> Self {
        Self::REAL
    }
}
