//! The steps that run the CLI: each builds a command line, watches it and has it judged.

use std::process;

use super::interference::Interference;
use super::scenario::{Command, Deploy, Mcp, Replay, Shards, ToolCall};
use super::stage::Stage;
use super::transcript;
use crate::opentide::harness::{Dialect, McpSession, Output, Process, Selector};
use crate::opentide::judge::{self, Expect, Kind, Observation};
use crate::opentide::model;
use crate::runner::{Exchange, Step, Stop};

pub const USAGE_ERROR: Option<i32> = Some(2);

/// A command that is ready to run.
struct Invocation {
    kind: Kind,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

impl Invocation {
    fn new(kind: Kind, words: &[&str], command: &Command) -> Self {
        let json = (!command.plain && kind != Kind::Mcp).then_some(&"--json");
        let words = json.into_iter().chain(words).map(|word| (*word).to_owned());
        Self {
            kind,
            arguments: words.chain(command.args.iter().cloned()).collect(),
            variables: command.env.clone().into_iter().collect(),
        }
    }
}

impl Stage<'_> {
    pub fn deploy(&mut self, deploy: &Deploy) -> Step {
        let mut deploy = deploy.clone();
        let is_push = deploy.ci.is_some_and(|ci| !ci.is_request());
        if is_push && deploy.run == Selector::Preview && self.sandbox.dialect == Dialect::Plan {
            // In CI the plan STAGING needs a request to compare. FULL takes those rules on a push.
            deploy.run = Selector::Full;
        }
        let invocation = self.deploy_invocation(&deploy)?;
        let vendors = &self.sandbox.vendors;
        vendors.script(deploy.trouble.clone());
        let interference = Interference::arm(deploy.meanwhile.as_ref(), &self.sandbox)?;
        let mut seen = self.observe(&invocation, |process| {
            interference.aim(process.killer());
            Ok(process.finish()?)
        })?;
        vendors.script(Vec::new());
        vendors.release();
        interference.account(&mut seen.calls);
        self.conclude(&invocation, &seen, &deploy.command, |stage| {
            model::deploy(&deploy, &stage.world(&seen))
        })
    }

    fn deploy_invocation(&self, deploy: &Deploy) -> Step<Invocation> {
        let sandbox = &self.sandbox;
        let mut words = vec!["deploy"];
        words.extend(sandbox.dialect.arguments(deploy.run).ok_or_else(|| {
            Stop::inapplicable("only a CLI that speaks --plan has this kind of run")
        })?);
        let from_diff = deploy.changed || sandbox.dialect == Dialect::Plan;
        // Promotion rewrites rule files, which is another contract's business.
        let might_promote = deploy.ci.is_some() && self.catalogue.has_preview_status();
        let flags = [
            (!from_diff, "--all"),
            (
                !from_diff || deploy.run == Selector::Full,
                "--keep-deprecated",
            ),
            (might_promote, "--skip-promotion"),
            (deploy.dry_run, "--dry-run"),
            (
                deploy.persist_state_externally,
                "--persist-state-externally",
            ),
        ];
        words.extend(
            flags
                .into_iter()
                .filter_map(|(given, flag)| given.then_some(flag)),
        );
        words.extend(deploy.platform.iter().flat_map(|name| ["--platform", name]));
        let kind = if deploy.dry_run {
            Kind::Inspect
        } else {
            Kind::Deploy
        };
        let mut invocation = Invocation::new(kind, &words, &deploy.command);

        let base = &sandbox.first_commit;
        let head = if from_diff {
            &sandbox.commit_every_rule(deploy.ci.is_some_and(|ci| ci.is_request()))?
        } else {
            base
        };
        let announced = deploy
            .ci
            .iter()
            .flat_map(|ci| ci.variables(&sandbox.checkout, base, head));
        let announced = announced.map(|(name, value)| (name.to_owned(), value));
        invocation.variables.splice(0..0, announced);
        Ok(invocation)
    }

    pub fn migrate(&mut self, command: &Command) -> Step {
        let invocation = Invocation::new(Kind::Edit, &["deploy", "migrate-state"], command);
        let seen = self.run(&invocation)?;
        self.conclude(&invocation, &seen, command, |stage| {
            model::migrate(&stage.world(&seen))
        })?;
        for rule in self.catalogue.rules.values_mut() {
            if seen.after.bytes(&rule.path()) == Some(rule.migrated().yaml().as_bytes()) {
                rule.legacy.clear();
            }
        }
        Ok(())
    }

    pub fn validate(&mut self, command: &Command) -> Step {
        let invocation = Invocation::new(Kind::Inspect, &["validate"], command);
        let seen = self.run(&invocation)?;
        self.conclude(&invocation, &seen, command, |stage| {
            model::validate(&stage.world(&seen))
        })
    }

    pub fn setup(&mut self, command: &Command) -> Step {
        let invocation = Invocation::new(Kind::Setup, &["setup"], command);
        let seen = self.run(&invocation)?;
        if seen.output.code == USAGE_ERROR {
            let words = command.args.join(" ");
            return Err(Stop::inapplicable(format_args!(
                "the CLI has no `setup {words}`"
            )));
        }
        self.conclude(&invocation, &seen, command, |_| Ok(vec![Expect::success()]))
    }

    pub fn replay(&mut self, replay: &Replay) -> Step {
        let commit = |shards: &Shards| {
            for name in replay.names() {
                let uuid = self.catalogue.rule(name).id();
                let content = shards.get(name).cloned().unwrap_or_default();
                self.sandbox.write_shard(&uuid, &content.shard(&uuid))?;
            }
            self.sandbox.commit(&[".opentide"])
        };
        let base = commit(&replay.base)?;
        let ours = commit(&replay.ours)?;
        self.sandbox.git(&["reset", "--quiet", "--soft", &base])?;
        commit(&replay.tip)?;
        self.arranged.extend(transcript::history(replay));

        let words = ["deploy", "replay-state", &ours];
        let invocation = Invocation::new(Kind::Edit, &words, &replay.command);
        let seen = self.run(&invocation)?;
        self.conclude(&invocation, &seen, &replay.command, |stage| {
            Ok(model::replay(replay, &stage.world(&seen)))
        })
    }

    pub fn mcp(&mut self, mcp: &Mcp) -> Step {
        let invocation = Invocation::new(Kind::Mcp, &["mcp", "start"], &mcp.command);
        let mut answers = Vec::new();
        let seen = self.observe(&invocation, |process| {
            let mut session = McpSession::new(process);
            if !session.initialize()? {
                return Err(no_server(&session.finish()?));
            }
            for call in &mcp.tools {
                answers.push(session.call(&call.tool, &call.arguments)?);
            }
            Ok(session.finish()?)
        })?;
        self.conclude(&invocation, &seen, &mcp.command, |_| {
            Ok(vec![Expect::default()])
        })?;
        let mut answered = mcp.tools.iter().zip(answers);
        answered.try_for_each(|(call, answer)| self.check_answer(call, answer))
    }

    fn check_answer(&self, call: &ToolCall, answer: Option<serde_json::Value>) -> Step {
        let (probe, tool) = (self.probe, &call.tool);
        let answer =
            answer.ok_or_else(|| probe.fail(format_args!("an answer from {tool}"), "none"))?;
        let text = answer.to_string();
        probe.record(Exchange {
            request: format!("tools/call {tool} {}", call.arguments),
            response: transcript::portable(&text, &self.sandbox),
        });
        if let Some(failed) = call.failed {
            let status = &answer["status"];
            let wanted = if failed { "" } else { "other than " };
            let expected = format_args!("a status {wanted}\"failed\" from {tool}");
            let holds = status.is_string() && (status == "failed") == failed;
            probe.check(holds, expected, status)?;
        }
        for word in &call.mentions {
            let expected = format_args!("{word} in the answer of {tool}");
            probe.check(text.contains(word), expected, "an answer without it")?;
        }
        for word in &call.omits {
            let expected = format_args!("no {word} in the answer of {tool}");
            probe.check(!text.contains(word), expected, "it there")?;
        }
        Ok(())
    }

    fn run(&self, invocation: &Invocation) -> Step<Observation> {
        self.observe(invocation, |process| Ok(process.finish()?))
    }

    fn observe(
        &self,
        invocation: &Invocation,
        drive: impl FnOnce(Process) -> Step<Output>,
    ) -> Step<Observation> {
        let (sandbox, vendors) = (&self.sandbox, &self.sandbox.vendors);
        let (before, remote_before) = (sandbox.snapshot()?, vendors.rules());
        let mut command: process::Command = sandbox.subject(self.subject);
        command
            .args(&invocation.arguments)
            .envs(invocation.variables.clone());
        let output = drive(Process::start(&mut command, sandbox.timeout)?)?;
        Ok(Observation {
            kind: invocation.kind,
            output,
            before,
            after: sandbox.snapshot()?,
            remote_before,
            remote_after: vendors.rules(),
            calls: vendors.take_calls(),
        })
    }

    fn world<'w>(&'w self, seen: &'w Observation) -> model::World<'w> {
        model::World {
            catalogue: &self.catalogue,
            sandbox: &self.sandbox,
            files: &seen.before,
            remote: &seen.remote_before,
        }
    }

    /// Judges a command by what its step expects, or else by what the model predicts.
    fn conclude(
        &mut self,
        invocation: &Invocation,
        seen: &Observation,
        command: &Command,
        predict: impl FnOnce(&Self) -> Step<Vec<Expect>>,
    ) -> Step {
        let arranged = std::mem::take(&mut self.arranged);
        let line = transcript::command_line(&invocation.variables, &invocation.arguments);
        self.probe
            .record(transcript::exchange(self, &arranged, &line, seen));
        let mut allowed = match &command.expect {
            Some(expect) => vec![expect.clone()],
            None => predict(self)?,
        };
        allowed.extend(command.or.iter().cloned());
        judge::judge(self.probe, &self.sandbox, &self.catalogue, seen, &allowed)
    }
}

fn no_server(output: &Output) -> Stop {
    if output.code == USAGE_ERROR {
        return Stop::inapplicable("the CLI has no `mcp start`");
    }
    let reason = output.stderr.lines().last().unwrap_or_default();
    let ending = output.ending();
    Stop::blocked(format_args!(
        "`mcp start` ended before its handshake ({ending}): {reason}"
    ))
}
