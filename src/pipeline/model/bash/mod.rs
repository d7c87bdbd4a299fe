//! Bash in the model: control flow, redirections, `set -e` and traps.

mod arithmetic;
mod builtins;
mod conditions;
mod expand;
mod parameters;
mod programs;
mod simple;
mod streams;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::call::Pipe;
use super::disk;
use super::outcome::Event;
use super::world::World;
use crate::pipeline::context::{Status, Variables};
use crate::pipeline::driver::Launch;
use crate::pipeline::files::Script;
use crate::pipeline::shell::{self, Chain, Command, Form, Join, List, Pipeline, Word};
use streams::{Consumer, Stream};

const MAX_DEPTH: usize = 64;

/// Why the commands that follow are not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Jump {
    Exit(i32),
    Return(i32),
    Break(usize),
    Continue(usize),
    Cancelled,
    /// The model gave up on this script.
    Abandoned,
}

/// An exit status.
type Ran<T = i32> = Result<T, Jump>;

/// Every variable is an array; a plain one has one item.
type Values = Vec<String>;

/// A subshell is a clone.
#[derive(Clone, Default)]
struct Shell {
    variables: BTreeMap<String, Values>,
    exported: BTreeSet<String>,
    /// For each running function, the values that its locals hide.
    hidden: Vec<BTreeMap<String, Option<Values>>>,
    functions: BTreeMap<String, Rc<Command>>,
    name: String,
    /// The file that is being sourced.
    sourcing: Option<String>,
    /// Those that were declared with `-i`.
    integers: BTreeSet<String>,
    arguments: Vec<String>,
    /// By their long names.
    options: BTreeSet<String>,
    traps: BTreeMap<String, Script>,
    directory: String,
    directories: Vec<String>,
    streams: BTreeMap<u32, Stream>,
    consumers: Vec<Consumer>,
    status: i32,
    /// Of the last command substitution, and of the last background command.
    substituted: i32,
    background: i32,
    /// Inside a test, where `set -e` has no effect.
    tested: bool,
    depth: usize,
}

pub fn launch(world: &mut World, launch: &Launch) -> Status {
    let mut shell = Shell::new(launch.variables, &disk::resolve("", launch.directory));
    shell.set_options(launch.options);
    match shell.session(world, |shell, world| shell.script(world, launch.script)) {
        Ok(0) => Status::Success,
        Err(Jump::Cancelled) => Status::Cancelled,
        _ => Status::Failure,
    }
}

impl Shell {
    fn new(environment: &Variables, directory: &str) -> Self {
        let mut shell = Self {
            name: "bash".into(),
            directory: directory.to_owned(),
            streams: [(1, Stream::Log), (2, Stream::Log)].into(),
            exported: environment.keys().cloned().collect(),
            ..Self::default()
        };
        let defaults = [
            ("HOME", "/home"),
            ("PATH", "/bin"),
            ("IFS", " \t\n"),
            ("RANDOM", "3"),
        ];
        let given = environment
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        defaults
            .into_iter()
            .chain(given)
            .for_each(|(name, value)| shell.set(name, value));
        shell
    }

    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), vec![value.into()]);
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.first().map(String::as_str)
    }

    fn has(&self, option: &str) -> bool {
        self.options.contains(option)
    }

    /// The whole life of a shell, with its `EXIT` trap.
    fn session(
        &mut self,
        world: &mut World,
        body: impl FnOnce(&mut Self, &mut World) -> Ran,
    ) -> Ran {
        let settle = |ran: Ran| match ran {
            Err(Jump::Exit(status) | Jump::Return(status)) => Ok(status),
            Err(Jump::Break(_) | Jump::Continue(_)) => Ok(0),
            other => other,
        };
        let mut ending = settle(body(self, world));
        if let (Ok(status), Some(trap)) = (ending, self.traps.remove("EXIT")) {
            (self.status, self.tested) = (status, false);
            ending = settle(self.script(world, &trap).map(|_| status));
        }
        self.feed_consumers(world, 0);
        ending
    }

    fn subshell(&self, world: &mut World, body: impl FnOnce(&mut Self, &mut World) -> Ran) -> Ran {
        let mut child = self.clone();
        child
            .traps
            .retain(|signal, _| signal == "ERR" && self.has("errtrace"));
        child.consumers.clear();
        child.session(world, body)
    }

    fn script(&mut self, world: &mut World, script: &Script) -> Ran {
        match shell::parse(script) {
            Ok(program) => self.list(world, &program.body),
            Err(error) => {
                world.place = error.place;
                world.doubt(format!("this script ({})", error.message));
                Ok(0)
            }
        }
    }

    fn list(&mut self, world: &mut World, list: &List) -> Ran {
        let mut status = 0;
        for chain in list {
            status = if chain.background {
                self.background = self.subshell(world, |shell, world| shell.chain(world, chain))?;
                0
            } else {
                self.chain(world, chain)?
            };
        }
        Ok(status)
    }

    fn test(&mut self, body: impl FnOnce(&mut Self) -> Ran) -> Ran {
        let outer = std::mem::replace(&mut self.tested, true);
        let ran = body(self);
        self.tested = outer;
        ran
    }

    fn chain(&mut self, world: &mut World, chain: &Chain) -> Ran {
        for (index, (join, pipeline)) in chain.links.iter().enumerate() {
            if *join != Join::First && (*join == Join::And) != (self.status == 0) {
                continue;
            }
            if pipeline.negated || index + 1 < chain.links.len() {
                let status = self.test(|shell| shell.pipeline(world, pipeline))?;
                self.status = if pipeline.negated {
                    (status == 0).into()
                } else {
                    status
                };
                continue;
            }
            self.status = self.pipeline(world, pipeline)?;
            // A compound command that fails has already had its chance to end the shell.
            let judged = match &pipeline.commands[..] {
                [one] => matches!(
                    one.form,
                    Form::Simple(..) | Form::Subshell(_) | Form::Test(_) | Form::Arithmetic(_)
                ),
                _ => true,
            };
            if self.status != 0 && judged && !self.tested {
                self.fail(world)?;
            }
        }
        Ok(self.status)
    }

    fn fail(&mut self, world: &mut World) -> Ran<()> {
        let status = self.status;
        if let Some(trap) = self.traps.remove("ERR") {
            self.script(world, &trap)?;
            self.traps.insert("ERR".into(), trap);
            self.status = status;
        }
        if self.has("errexit") {
            Err(Jump::Exit(status))
        } else {
            Ok(())
        }
    }

    fn pipeline(&mut self, world: &mut World, pipeline: &Pipeline) -> Ran {
        let mut endings = Vec::new();
        if let [command] = &pipeline.commands[..] {
            endings.push(self.command(world, command));
        } else {
            let mut input = self.input();
            for (index, command) in pipeline.commands.iter().enumerate() {
                let output = Pipe::default();
                endings.push(self.subshell(world, |shell, world| {
                    shell.streams.insert(0, Stream::Pipe(input));
                    if index + 1 < pipeline.commands.len() {
                        shell.streams.insert(1, Stream::Pipe(output.clone()));
                    }
                    shell.command(world, command)
                }));
                input = output;
            }
        }
        let statuses = endings.into_iter().collect::<Ran<Vec<_>>>()?;
        self.variables.insert(
            "PIPESTATUS".into(),
            statuses.iter().map(i32::to_string).collect(),
        );
        let failure = statuses
            .iter()
            .rfind(|status| **status != 0)
            .filter(|_| self.has("pipefail"));
        Ok(failure.or(statuses.last()).copied().unwrap_or(0))
    }

    fn command(&mut self, world: &mut World, command: &Command) -> Ran {
        world.place = command.place;
        spend(world)?;
        if self.depth >= MAX_DEPTH {
            world.doubt(format!("commands nested more than {MAX_DEPTH} deep"));
            return Err(Jump::Abandoned);
        }
        self.depth += 1;
        let ran = self.redirected(world, command);
        self.depth -= 1;
        ran
    }

    fn redirected(&mut self, world: &mut World, command: &Command) -> Ran {
        let (streams, consumers) = (self.streams.clone(), self.consumers.len());
        self.substituted = 0;
        let words = match &command.form {
            Form::Simple(_, words) => self.fields(world, words)?,
            _ => Vec::new(),
        };
        if !self.redirect(world, &command.redirects)? {
            self.streams = streams;
            return Ok(1);
        }
        if words == ["exec"] {
            return Ok(0);
        }
        world.place = command.place;
        let ran = self.form(world, &command.form, &words);
        self.streams = streams;
        self.feed_consumers(world, consumers);
        ran
    }

    fn form(&mut self, world: &mut World, form: &Form, words: &[String]) -> Ran {
        match form {
            Form::Simple(assignments, _) => self.simple(world, assignments, words),
            Form::Group(list) => self.list(world, list),
            Form::Subshell(list) => self.subshell(world, |shell, world| shell.list(world, list)),
            Form::If(branches, otherwise) => {
                for (test, body) in branches {
                    if self.test(|shell| shell.list(world, test))? == 0 {
                        return self.list(world, body);
                    }
                }
                self.list(world, otherwise)
            }
            Form::While { until, test, body } => self.repeat(world, body, |shell, world| {
                Ok((shell.test(|shell| shell.list(world, test))? == 0) != *until)
            }),
            Form::For { name, words, body } => {
                let items = words
                    .as_ref()
                    .map(|words| self.fields(world, words))
                    .transpose()?;
                let items = items.unwrap_or_else(|| self.arguments.clone());
                world.decide_on(&items.concat());
                let mut items = items.into_iter();
                self.repeat(world, body, |shell, _| {
                    Ok(items.next().map(|item| shell.set(name, item)).is_some())
                })
            }
            Form::Count(header, body) => self.count(world, header, body),
            Form::Case(subject, arms) => self.case(world, subject, arms),
            Form::Function(name, body) => {
                self.functions.insert(name.clone(), body.clone());
                Ok(0)
            }
            Form::Test(words) => self.extended_test(world, words),
            Form::Arithmetic(word) => {
                let expression = self.text(world, word)?;
                Ok((!self.holds(world, &expression)).into())
            }
        }
    }

    fn repeat(
        &mut self,
        world: &mut World,
        body: &List,
        mut next: impl FnMut(&mut Self, &mut World) -> Ran<bool>,
    ) -> Ran {
        let mut status = 0;
        while next(self, world)? {
            spend(world)?;
            status = match self.list(world, body) {
                Err(Jump::Break(..=1)) => return Ok(0),
                Err(Jump::Continue(..=1)) => 0,
                Err(Jump::Break(levels)) => return Err(Jump::Break(levels - 1)),
                Err(Jump::Continue(levels)) => return Err(Jump::Continue(levels - 1)),
                ran => ran?,
            };
        }
        Ok(status)
    }

    fn count(&mut self, world: &mut World, header: &Word, body: &List) -> Ran {
        let mut started = false;
        self.repeat(world, body, |shell, world| {
            let header = shell.text(world, header)?;
            let part = |index| header.split(';').nth(index).unwrap_or_default().trim();
            shell.calculate(part(if std::mem::replace(&mut started, true) {
                2
            } else {
                0
            }));
            Ok(part(1).is_empty() || shell.holds(world, part(1)))
        })
    }

    fn case(&mut self, world: &mut World, subject: &Word, arms: &[(Vec<Word>, List)]) -> Ran {
        let subject = self.text(world, subject)?;
        world.decide_on(&subject);
        for (patterns, body) in arms {
            for pattern in patterns {
                if disk::matches(&self.pattern(world, pattern)?, &subject) {
                    return self.list(world, body);
                }
            }
        }
        Ok(0)
    }
}

fn spend(world: &mut World) -> Ran<()> {
    if world.commands_left == 0 {
        world.record(Event::Endless);
        return Err(Jump::Abandoned);
    }
    world.commands_left -= 1;
    Ok(())
}
