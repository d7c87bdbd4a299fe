//! The commands that act on the shell itself.

use std::collections::BTreeMap;

use super::{Jump, Ran, Shell, Values};
use crate::pipeline::files::Script;
use crate::pipeline::model::call::Call;
use crate::pipeline::model::disk;
use crate::pipeline::model::outcome::Event;
use crate::pipeline::model::world::World;
use crate::pipeline::shell::unescape;

impl Shell {
    pub(super) fn builtin(&mut self, world: &mut World, words: &[String]) -> Ran {
        let Some((name, arguments)) = words.split_first() else {
            return Ok(0);
        };
        let first = arguments.first().map(String::as_str);
        let count = || first.and_then(|word| word.parse().ok()).unwrap_or(1);
        match name.as_str() {
            ":" | "true" | "umask" | "ulimit" | "hash" | "type" => {}
            "false" => return Ok(1),
            "test" => return Ok(self.judge(world, arguments, false)),
            "[" => {
                return Ok(self.judge(
                    world,
                    &arguments[..arguments.len().saturating_sub(1)],
                    false,
                ));
            }
            "exit" | "return" => {
                world.decide_on(first.unwrap_or_default());
                let status = first.map_or(self.status, |word| word.parse().unwrap_or(2)) & 0xff;
                return Err(if name == "exit" {
                    Jump::Exit(status)
                } else {
                    Jump::Return(status)
                });
            }
            "break" => return Err(Jump::Break(count())),
            "continue" => return Err(Jump::Continue(count())),
            "shift" if count() > self.arguments.len() => return Ok(1),
            "shift" => drop(self.arguments.drain(..count())),
            "wait" => return Ok(self.background),
            "let" => return Ok((!self.holds(world, &arguments.join(" "))).into()),
            "expr" if arguments.len() == 3 => {
                let Some(value) = self
                    .calculate(&arguments.join(" "))
                    .filter(|_| arguments[0].parse::<i64>().is_ok())
                else {
                    return self.unknown(world, words);
                };
                self.write(world, 1, &format!("{value}\n"))?;
                return Ok((value == 0).into());
            }
            "set" => {
                let rest = self.set_options(arguments);
                if !rest.is_empty() {
                    self.arguments = rest
                        .strip_prefix(&["--".to_owned()])
                        .unwrap_or(rest)
                        .to_vec();
                }
            }
            "shopt" if first == Some("-s") => self.options.extend(arguments[1..].iter().cloned()),
            "shopt" => self.options.retain(|option| !arguments.contains(option)),
            "unset" => self.variables.retain(|name, _| !arguments.contains(name)),
            "trap" => self.trap(world, arguments),
            "cd" | "pushd" => {
                let target = arguments.last().map_or("/home", String::as_str);
                world.decide_on(target);
                let target = disk::resolve(&self.directory, target);
                let left = std::mem::replace(&mut self.directory, target);
                self.directories.push(left);
                if first == Some("-") {
                    self.directories.pop();
                    self.directory = self.directories.pop().unwrap_or_default();
                }
            }
            "popd" => self.directory = self.directories.pop().unwrap_or_default(),
            "pwd" => return self.write(world, 1, &format!("{}\n", self.directory)),
            "echo" => return self.write(world, 1, &echo(arguments)),
            "printf" => match arguments {
                [flag, name, rest @ ..] if flag == "-v" => self.set(name, printf(rest)),
                _ => return self.write(world, 1, &printf(arguments)),
            },
            "eval" => {
                let text = arguments.join(" ");
                world.decide_on(&text);
                return self.script(world, &Script::at(text, world.place));
            }
            "read" | "mapfile" | "readarray" => {
                let status = self.read(name != "read", arguments);
                return status.map_or_else(|| self.unknown(world, words), Ok);
            }
            _ => return self.program(world, words),
        }
        Ok(0)
    }

    /// Applies the leading options, and returns the other words.
    pub(super) fn set_options<'a>(&mut self, mut words: &'a [String]) -> &'a [String] {
        while let Some(word) = words
            .first()
            .filter(|word| word.starts_with(['-', '+']) && *word != "--")
        {
            words = &words[1..];
            for letter in word.chars().filter(|_| !word.starts_with("--")) {
                let option = match letter {
                    'e' => "errexit",
                    'u' => "nounset",
                    'E' => "errtrace",
                    'f' => "noglob",
                    'c' => "command",
                    'o' => words.split_off_first().map_or("", String::as_str),
                    _ => continue,
                };
                if word.starts_with('-') {
                    self.options.insert(option.to_owned());
                } else {
                    self.options.remove(option);
                }
            }
        }
        words
    }

    /// `assigned` holds the earlier values of the variables that the command has just set.
    pub(super) fn declare(
        &mut self,
        words: &[String],
        mut assigned: BTreeMap<String, Option<Values>>,
    ) {
        let flag = |letter| {
            words
                .iter()
                .any(|word| word.starts_with('-') && word.contains(letter))
        };
        let local = !["export", "readonly"].contains(&words[0].as_str())
            && !flag('g')
            && !self.hidden.is_empty();
        for word in words[1..].iter().filter(|word| !word.starts_with('-')) {
            let (name, value) = word
                .split_once('=')
                .map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            assigned.insert(name.to_owned(), self.variables.get(name).cloned());
            match value {
                Some(value) => self.set(name, value),
                None if local => drop(self.variables.remove(name)),
                None => {}
            }
        }
        if flag('i') {
            self.integers.extend(assigned.keys().cloned());
        }
        if words[0] == "export" || flag('x') {
            self.exported.extend(assigned.keys().cloned());
        }
        if let Some(hidden) = self.hidden.last_mut().filter(|_| local) {
            assigned.append(hidden);
            *hidden = assigned;
        }
    }

    fn trap(&mut self, world: &mut World, arguments: &[String]) {
        let arguments = arguments
            .strip_prefix(&["--".to_owned()])
            .unwrap_or(arguments);
        let (action, signals) = match arguments {
            [action, signals @ ..] if !signals.is_empty() => (action.as_str(), signals),
            signals => ("-", signals),
        };
        for signal in signals {
            let signal = if signal == "0" {
                "EXIT".into()
            } else {
                signal.to_uppercase()
            };
            if action == "-" {
                self.traps.remove(&signal);
            } else {
                world.record(Event::Trap);
                self.traps.insert(signal, Script::at(action, world.place));
            }
        }
    }

    /// `read`, or with `all` `mapfile`.
    fn read(&mut self, all: bool, arguments: &[String]) -> Option<i32> {
        let call = Call {
            arguments,
            directory: "",
            variables: &BTreeMap::new(),
            input: self.input(),
        };
        let options = call.options(if all { "d= u= t" } else { "d= u= r a=" })?;
        let end = options
            .value("d")
            .map_or('\n', |text| text.chars().next().unwrap_or('\0'));
        let input = self.pipe(
            options
                .value("u")
                .map_or(Some(0), |number| number.parse().ok())?,
        );
        let text = input.take();
        if all {
            let kept = |item: &str| {
                item.strip_suffix(end)
                    .filter(|_| options.has("t"))
                    .unwrap_or(item)
                    .replace('\0', "")
            };
            let name = options.operands.first().unwrap_or(&"MAPFILE");
            self.variables.insert(
                (*name).to_owned(),
                text.split_inclusive(end).map(kept).collect(),
            );
            return Some(0);
        }
        let (line, rest) = text.split_once(end).unwrap_or((&text, ""));
        input.replace(rest.to_owned());
        let line = line.replace(|c| c == '\0' || c == '\\' && !options.has("r"), "");
        let separators = self.separators().to_owned();
        let separator = |c: char| separators.contains(c);
        let mut rest = line.trim_matches(separator);
        if let Some(name) = options.value("a") {
            self.variables.insert(
                name.to_owned(),
                rest.split(separator).map(str::to_owned).collect(),
            );
        }
        let (last, leading) = options.operands.split_last().unwrap_or((&"REPLY", &[]));
        for name in leading {
            let (field, after) = rest.split_once(separator).unwrap_or((rest, ""));
            self.set(name, field);
            rest = after.trim_start_matches(separator);
        }
        self.set(last, rest);
        Some((!text.contains(end)).into())
    }
}

fn echo(arguments: &[String]) -> String {
    let count = arguments
        .iter()
        .take_while(|word| ["-n", "-e", "-ne", "-en"].contains(&word.as_str()))
        .count();
    let (flags, text) = (arguments[..count].concat(), arguments[count..].join(" "));
    let text = if flags.contains('e') {
        unescape(&text)
    } else {
        text
    };
    text + if flags.contains('n') { "" } else { "\n" }
}

fn printf(arguments: &[String]) -> String {
    let arguments = arguments
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(arguments);
    let Some((format, mut values)) = arguments.split_first() else {
        return String::new();
    };
    let (format, mut text) = (unescape(format), String::new());
    loop {
        let (mut rest, left) = (format.as_str(), values.len());
        while let Some((before, directive)) = rest.split_once('%') {
            let mut letters = directive
                .trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c))
                .chars();
            let mut value = || values.split_off_first().cloned().unwrap_or_default();
            text += before;
            text += &match letters.next() {
                Some('%') => "%".into(),
                Some('q') => crate::text::shell_words([value()]),
                _ => value(),
            };
            rest = letters.as_str();
        }
        text += rest;
        if values.is_empty() || values.len() == left {
            return text;
        }
    }
}
