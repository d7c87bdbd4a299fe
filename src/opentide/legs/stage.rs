//! Plays a scenario's steps in a sandbox.

use anyhow::Result;

use super::scenario::{Bind, Scenario, Shards, Step};
use crate::opentide::harness::{Catalogue, Dialect, Rule, Sandbox, Subject, shard};
use crate::opentide::vendors::Platform;
use crate::runner::{self, Probe};

const DEFAULT_TENANT: &str = "acme";
/// The one platform without state that the mocks serve.
const STATELESS: &str = "elastic";

pub struct Stage<'a> {
    pub probe: &'a Probe,
    pub subject: &'a Subject,
    pub sandbox: Sandbox,
    pub catalogue: Catalogue,
    /// What was arranged since the last command, for its transcript.
    pub arranged: Vec<String>,
}

pub fn play(
    scenario: &Scenario,
    subject: &Subject,
    dialect: Dialect,
    probe: &Probe,
) -> runner::Step {
    let mut stage = Stage {
        probe,
        subject,
        sandbox: Sandbox::new(dialect, scenario.layout, probe.timeout())?,
        catalogue: Catalogue::default(),
        arranged: Vec::new(),
    };
    stage.configure(&[DEFAULT_TENANT.to_owned()])?;
    for step in &scenario.steps {
        probe.begin_step()?;
        stage.step(step)?;
    }
    Ok(())
}

impl Stage<'_> {
    fn step(&mut self, step: &Step) -> runner::Step {
        match step {
            Step::Deploy(deploy) => return self.deploy(deploy),
            Step::Migrate(command) => return self.migrate(command),
            Step::Validate(command) => return self.validate(command),
            Step::Setup(command) => return self.setup(command),
            Step::Replay(replay) => return self.replay(replay),
            Step::Mcp(mcp) => return self.mcp(mcp),
            Step::Rule(rule) => self.write_rule(rule)?,
            Step::Forget(name) => {
                self.sandbox.remove(&self.catalogue.rule(name).path())?;
                self.catalogue.rules.remove(name);
            }
            Step::Tenants(tenants) => self.configure(tenants)?,
            Step::Bind(bind) => self.bind(bind)?,
            Step::Shards(shards) => self.write_shards(shards)?,
            Step::Stray(title) => {
                for (platform, tenant) in self.catalogue.slots(&Rule::named(title)) {
                    self.sandbox.vendors.seed(platform, tenant, title, None);
                }
            }
            Step::Write(file) => {
                let (path, text) = (file.path.clone(), file.content());
                self.sandbox.write(&path, &text)?;
                self.arranged.push(format!("{path} holds {text:?}"));
                self.catalogue.written.insert(path, text);
            }
            Step::Link(link) => {
                self.sandbox.link(&link.path, &link.to)?;
                self.arranged
                    .push(format!("{} links to {}", link.path, link.to));
            }
            Step::Remove(path) => {
                self.sandbox.remove(path)?;
                self.catalogue.written.remove(path);
            }
            Step::Commit(paths) => {
                let paths: Vec<_> = paths.iter().map(String::as_str).collect();
                self.sandbox.commit(&paths)?;
                self.arranged
                    .push(format!("{} is committed", paths.join(" ")));
            }
        }
        Ok(())
    }

    fn configure(&mut self, tenants: &[String]) -> Result<()> {
        self.catalogue.tenants = tenants.iter().map(|name| name.trim().to_owned()).collect();
        self.sandbox.configure(tenants)
    }

    fn write_rule(&mut self, rule: &Rule) -> Result<()> {
        if let Some(earlier) = self.catalogue.rules.insert(rule.name.clone(), rule.clone()) {
            self.sandbox.remove(&earlier.path())?;
        }
        if rule.blocks().contains(&STATELESS) {
            self.sandbox.enable(STATELESS, &self.catalogue.tenants)?;
        }
        for (key, legacy) in &rule.legacy {
            let Some(platform) = Platform::from_key(key) else {
                continue;
            };
            for (tenant, value) in legacy.entries().unwrap_or_default() {
                if let Some(id) = shard::id_from(platform, value) {
                    self.ensure_remote(platform, tenant, rule, &id);
                }
            }
        }
        self.sandbox.write_rule(rule)
    }

    fn bind(&mut self, bind: &Bind) -> Result<()> {
        let rule = self.catalogue.rule(&bind.rule);
        let platforms = bind
            .platform
            .map_or_else(|| rule.stateful_platforms(), |one| vec![one]);
        let tenants = bind
            .tenant
            .as_ref()
            .map_or(&*self.catalogue.tenants, std::slice::from_ref);
        for platform in platforms {
            for tenant in tenants {
                let vendors = &self.sandbox.vendors;
                let id = vendors.seed(platform, tenant, rule.title(), bind.id.as_deref());
                self.sandbox.bind(&rule.id(), platform, tenant, &id)?;
            }
        }
        Ok(())
    }

    fn write_shards(&mut self, shards: &Shards) -> Result<()> {
        for (name, content) in shards {
            let rule = self.catalogue.rule(name);
            for (platform, tenant, id) in content.entries() {
                self.ensure_remote(platform, tenant, &rule, id);
            }
            self.sandbox
                .write_shard(&rule.id(), &content.shard(&rule.id()))?;
        }
        Ok(())
    }

    fn ensure_remote(&self, platform: Platform, tenant: &str, rule: &Rule, id: &str) {
        let vendors = &self.sandbox.vendors;
        if !vendors
            .rules()
            .iter()
            .any(|remote| remote.is(platform, tenant, id))
        {
            vendors.seed(platform, tenant, rule.title(), Some(id));
        }
    }
}
