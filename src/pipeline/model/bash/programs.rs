//! Starting programs: scripts of the repository, commands that run other commands, and tools.

use super::streams::Stream;
use super::{Jump, Ran, Shell, spend};
use crate::pipeline::UNKNOWN;
use crate::pipeline::context::Variables;
use crate::pipeline::files::Script;
use crate::pipeline::model::call::Call;
use crate::pipeline::model::world::World;
use crate::pipeline::model::{disk, tools};
use crate::text;

/// The options of wrappers that take a value.
const WITH_VALUE: [&str; 7] = [
    "--from",
    "--with",
    "--spec",
    "--python",
    "--project",
    "--group",
    "--extra",
];

impl Shell {
    pub(super) fn program(&mut self, world: &mut World, words: &[String]) -> Ran {
        let words = self.unwrapped(words);
        let Some((path, arguments)) = words.split_first() else {
            return Ok(0);
        };
        let (name, first) = (
            // uvx takes `opentide@1.2.3`.
            disk::file_name(path).split('@').next().unwrap_or_default(),
            arguments.first().map_or("", String::as_str),
        );
        let read = |path: &str| world.read(&disk::resolve(&self.directory, path));
        match name {
            "command" if first == "-v" => return self.write(world, 1, &arguments[1..].join("\n")),
            "command" | "builtin" if !arguments.is_empty() => return self.again(world, arguments),
            "exec" => {
                return self
                    .again(world, arguments)
                    .and_then(|status| Err(Jump::Exit(status)));
            }
            "env" if arguments.is_empty() => return self.write(world, 1, &UNKNOWN.to_string()),
            "env" => return self.with_variables(world, arguments),
            "xargs" => {
                return self
                    .xargs(world, arguments)
                    .unwrap_or_else(|| self.unknown(world, words));
            }
            "bash" | "sh" => {
                return self
                    .nested_shell(world, arguments)
                    .unwrap_or_else(|| self.unknown(world, words));
            }
            "source" | "." if first.ends_with("/activate") => return Ok(0),
            "source" | "." => {
                let Some(script) = read(first) else {
                    return self.unknown(world, words);
                };
                let outer = self.sourcing.replace(first.to_owned());
                let ran = self.source(world, &script, arguments.get(1..).unwrap_or_default());
                self.sourcing = outer;
                return ran;
            }
            "venv" | "ensurepip" => return Ok(0),
            _ => {}
        }
        if let Some(script) = path.contains('/').then(|| read(path)).flatten()
            && let Some(options) = shell_options(&script.text)
        {
            let mut child = self.child(path, arguments);
            child.set_options(&options);
            return child.session(world, |child, world| child.script(world, &script));
        }
        let variables = self.environment();
        let call = Call {
            arguments,
            directory: &self.directory,
            variables: &variables,
            input: self.input(),
        };
        let Some(reply) = tools::run(world, name, &call) else {
            return self.unknown(world, words);
        };
        self.write(world, 2, &reply.errors)?;
        self.write(world, 1, &reply.output)?;
        if reply.cancelled {
            Err(Jump::Cancelled)
        } else {
            Ok(reply.status)
        }
    }

    /// Takes the command to succeed and to change nothing.
    pub(super) fn unknown(&mut self, world: &mut World, words: &[String]) -> Ran {
        // A real run of the job needs the repository's files that it names.
        for word in words {
            world.read(&disk::resolve(&self.directory, word));
        }
        let line = words.join(" ").replace(UNKNOWN, "…");
        world.doubt(format!("`{}`", text::clip(&text::inert_line(&line), 60)));
        self.write(world, 1, &UNKNOWN.to_string())
    }

    /// The command that wrappers such as `timeout 5m` and `uv run` start.
    fn unwrapped<'a>(&self, mut words: &'a [String]) -> &'a [String] {
        loop {
            let word = |index: usize| words.get(index).map_or("", String::as_str);
            let name = disk::file_name(word(0));
            let after = match name {
                "timeout" | "nice" | "nohup" | "sudo" | "stdbuf" | "uvx" => 1,
                "uv" | "poetry" | "pipenv" | "pipx" if word(1) == "run" => 2,
                "uv" if word(1) == "tool" && word(2) == "run" => 3,
                _ if name.starts_with("python") && word(1) == "-m" => 2,
                _ => return words,
            };
            let is_option = |word: &String| {
                word.starts_with(|c: char| c == '-' || c == UNKNOWN || c.is_ascii_digit())
                    || ["INT", "TERM", "KILL"].contains(&word.trim_start_matches("SIG"))
                    || word.contains("==")
            };
            words = &words[after..];
            while let Some(option) = words.first().filter(|word| is_option(word)) {
                let with_value = WITH_VALUE.contains(&option.as_str());
                words = words.get(1 + usize::from(with_value)..).unwrap_or_default();
            }
        }
    }

    /// Runs words that another command was given.
    fn again(&mut self, world: &mut World, words: &[String]) -> Ran {
        spend(world)?;
        if self.depth >= super::MAX_DEPTH {
            return self.unknown(world, words);
        }
        self.depth += 1;
        let ran = self.builtin(world, words);
        self.depth -= 1;
        ran
    }

    fn environment(&self) -> Variables {
        let value = |name: &String| Some((name.clone(), self.get(name)?.to_owned()));
        self.exported.iter().filter_map(value).collect()
    }

    /// A new process, which sees only what was exported.
    fn child(&self, name: &str, arguments: &[String]) -> Self {
        Self {
            name: name.to_owned(),
            arguments: arguments.to_vec(),
            streams: self.streams.clone(),
            depth: self.depth,
            ..Self::new(&self.environment(), &self.directory)
        }
    }

    fn with_variables(&self, world: &mut World, mut words: &[String]) -> Ran {
        let mut child = self.child("env", &[]);
        while let [option, name, rest @ ..] = words
            && option == "-u"
        {
            child.variables.remove(name);
            words = rest;
        }
        while let Some((name, value)) = words.first().and_then(|word| word.split_once('=')) {
            child.set(name, value);
            child.exported.insert(name.to_owned());
            words = &words[1..];
        }
        child.session(world, |child, world| child.again(world, words))
    }

    fn source(&mut self, world: &mut World, script: &Script, arguments: &[String]) -> Ran {
        let outer = (!arguments.is_empty())
            .then(|| std::mem::replace(&mut self.arguments, arguments.to_vec()));
        let status = match self.script(world, script) {
            Err(Jump::Return(status)) => status,
            ran => ran?,
        };
        if let Some(outer) = outer {
            self.arguments = outer;
        }
        Ok(status)
    }

    fn nested_shell(&self, world: &mut World, arguments: &[String]) -> Option<Ran> {
        let mut child = self.child("bash", &[]);
        let rest = child.set_options(arguments);
        let mut rest = rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest);
        let script = if child.has("command") {
            Script::at(rest.split_off_first()?, world.place)
        } else {
            let from_input = || Some(Script::at(self.input().take(), world.place));
            rest.first().map_or_else(from_input, |path| {
                world.read(&disk::resolve(&self.directory, path))
            })?
        };
        if let Some((name, arguments)) = rest.split_first() {
            (child.name, child.arguments) = (name.clone(), arguments.to_vec());
        }
        Some(child.session(world, |child, world| child.script(world, &script)))
    }

    fn xargs(&self, world: &mut World, arguments: &[String]) -> Option<Ran> {
        let mut own = 0;
        while let Some(word) = arguments.get(own).filter(|word| word.starts_with('-')) {
            own += if ["-n", "-I", "-d", "-a"].contains(&word.as_str()) {
                2
            } else {
                1
            };
        }
        let (own, command) = arguments.split_at_checked(own)?;
        let call = Call {
            arguments: own,
            directory: &self.directory,
            variables: &Variables::new(),
            input: self.input(),
        };
        let options =
            call.options("0|null r|no-run-if-empty t n|max-args= I= d|delimiter= a|arg-file=")?;
        let text = options.value("a").map_or(Some(call.input.take()), |path| {
            Some(world.read(&call.path(path))?.text)
        })?;
        let items: Vec<String> = match () {
            () if options.has("0") => text.split_terminator('\0').map(str::to_owned).collect(),
            () if options.has("d") || options.has("I") => text.lines().map(str::to_owned).collect(),
            () => shlex::split(&text)?,
        };
        let size = options
            .value("n")
            .map_or(Some(usize::MAX), |size| size.parse().ok())?;
        let mut lines: Vec<Vec<String>> = match options.value("I") {
            Some(mark) => items
                .iter()
                .map(|item| {
                    command
                        .iter()
                        .map(|word| word.replace(mark, item))
                        .collect()
                })
                .collect(),
            None => items
                .chunks(size.max(1))
                .map(|items| [command, items].concat())
                .collect(),
        };
        if items.is_empty() && !options.has("r") && !options.has("I") {
            lines.push(command.to_vec());
        }
        let mut child = self.child("xargs", &[]);
        child.streams.insert(0, Stream::Null);
        let run = |worst, line: &Vec<String>| {
            Ok(if child.again(world, line)? == 0 {
                worst
            } else {
                123
            })
        };
        Some(lines.iter().try_fold(0, run))
    }
}

/// The options on a script's `#!` line, unless that names something other than a shell.
fn shell_options(text: &str) -> Option<Vec<String>> {
    let Some(line) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return Some(Vec::new());
    };
    let mut words = line.split_whitespace();
    words.find(|word| ["bash", "sh"].contains(&disk::file_name(word)))?;
    Some(words.map(str::to_owned).collect())
}
