//! Word expansion: parameters, substitutions, splitting and globs.

use super::streams::{Consumer, Stream};
use super::{Jump, Ran, Shell, Values};
use crate::pipeline::UNKNOWN;
use crate::pipeline::context::from_settings;
use crate::pipeline::model::call::Pipe;
use crate::pipeline::model::disk;
use crate::pipeline::model::world::World;
use crate::pipeline::shell::{self, List, Parameter, Part, Piece, Word};

const MAX_VALUE_BYTES: usize = 256 * 1024;
const MAX_RANGE: usize = 10_000;
const MAX_CHOICES: usize = 100;

#[derive(Clone)]
enum Segment {
    /// Written without quotes: a pattern, but never split.
    Bare(String),
    Quoted(String),
    /// The result of an unquoted expansion.
    Loose(String),
    /// Between the items of an array.
    Break,
}

#[derive(Default)]
struct Field {
    text: String,
    pattern: String,
    globs: bool,
}

impl Field {
    fn push(&mut self, text: &str, quoted: bool) {
        self.text += text;
        self.globs |= !quoted && text.contains(['*', '?']);
        for c in text.chars() {
            self.pattern.extend(
                (quoted && "*?[\\".contains(c))
                    .then_some('\\')
                    .into_iter()
                    .chain([c]),
            );
        }
    }
}

/// Gives up on a script whose values grow without end.
pub fn bound(world: &mut World, bytes: usize) -> Ran<()> {
    if bytes > MAX_VALUE_BYTES {
        world.doubt(format!(
            "a value of more than {} KiB",
            MAX_VALUE_BYTES / 1024
        ));
        return Err(Jump::Abandoned);
    }
    Ok(())
}

impl Shell {
    /// The arguments that words stand for.
    pub(super) fn fields(&mut self, world: &mut World, words: &[Word]) -> Ran<Vec<String>> {
        let mut arguments = Vec::new();
        for word in words {
            if let Some(range) = shell::bare(word).and_then(range) {
                arguments.extend(range.take(MAX_RANGE).map(|number| number.to_string()));
                continue;
            }
            let segments = self.segments(world, word)?;
            let fields = alternatives(segments)
                .into_iter()
                .flat_map(|segments| self.split(segments));
            for field in fields {
                let found = self.glob(world, &field);
                if !found.is_empty() {
                    arguments.extend(found);
                } else if !(field.globs && self.has("nullglob")) {
                    arguments.push(field.text);
                }
            }
        }
        bound(
            world,
            arguments.iter().map(|argument| argument.len() + 1).sum(),
        )?;
        Ok(arguments)
    }

    /// One word, neither split nor matched against files.
    pub(super) fn text(&mut self, world: &mut World, word: &[Part]) -> Ran<String> {
        Ok(self.joined(world, word)?.text)
    }

    pub(super) fn pattern(&mut self, world: &mut World, word: &[Part]) -> Ran<String> {
        Ok(self.joined(world, word)?.pattern)
    }

    fn joined(&mut self, world: &mut World, word: &[Part]) -> Ran<Field> {
        let mut field = Field::default();
        for segment in self.segments(world, word)? {
            match segment {
                Segment::Bare(text) | Segment::Loose(text) => field.push(&text, false),
                Segment::Quoted(text) => field.push(&text, true),
                Segment::Break => field.push(" ", true),
            }
        }
        Ok(field)
    }

    pub(super) fn separators(&self) -> &str {
        self.get("IFS").unwrap_or(" \t\n")
    }

    fn split(&self, segments: Vec<Segment>) -> Vec<Field> {
        let (mut fields, mut open) = (Vec::new(), None::<Field>);
        for segment in segments {
            match segment {
                Segment::Bare(text) => open.get_or_insert_default().push(&text, false),
                Segment::Quoted(text) => open.get_or_insert_default().push(&text, true),
                Segment::Break => fields.extend(open.take()),
                Segment::Loose(text) => {
                    for (index, piece) in text.split(|c| self.separators().contains(c)).enumerate()
                    {
                        fields.extend(open.take_if(|_| index > 0));
                        if !piece.is_empty() {
                            open.get_or_insert_default().push(piece, false);
                        }
                    }
                }
            }
        }
        fields.into_iter().chain(open).collect()
    }

    fn glob(&self, world: &World, field: &Field) -> Vec<String> {
        if !field.globs || self.has("noglob") {
            return Vec::new();
        }
        let pattern = disk::resolve(&self.directory, &field.pattern);
        let depth = |path: &str| path.matches('/').count();
        let visible = |path: &str| {
            !disk::file_name(path).starts_with('.') || disk::file_name(&pattern).starts_with('.')
        };
        let found = world.disk.paths().filter(|path| {
            depth(path) == depth(&pattern) && visible(path) && disk::matches(&pattern, path)
        });
        let start = if field.text.starts_with('/') {
            ""
        } else {
            &self.directory
        };
        found
            .map(|path| disk::below(path, start).unwrap_or(path).to_owned())
            .collect()
    }

    fn segments(&mut self, world: &mut World, word: &[Part]) -> Ran<Vec<Segment>> {
        let (mut segments, mut bytes) = (Vec::new(), 0);
        for Part { piece, quoted } in word {
            let values = match piece {
                Piece::Text(text) if !quoted => {
                    segments.push(Segment::Bare(text.clone()));
                    continue;
                }
                Piece::Text(text) => vec![text.clone()],
                Piece::Parameter(parameter) => {
                    if let Some(word) = self.alternative(world, parameter)? {
                        let inner =
                            self.segments(world, word)?
                                .into_iter()
                                .map(|segment| match segment {
                                    Segment::Bare(text) | Segment::Loose(text) if *quoted => {
                                        Segment::Quoted(text)
                                    }
                                    Segment::Bare(text) => Segment::Loose(text),
                                    other => other,
                                });
                        segments
                            .extend(inner.chain(quoted.then(|| Segment::Quoted(String::new()))));
                        continue;
                    }
                    self.parameter(world, parameter)?
                }
                Piece::Output(list) => vec![
                    self.capture(world, list)?
                        .replace('\0', "")
                        .trim_end_matches('\n')
                        .to_owned(),
                ],
                Piece::Process(list) => {
                    let (path, text) = (
                        format!("/dev/fd/{}", world.commands_left),
                        self.capture(world, list)?,
                    );
                    world.disk.write(&path, text);
                    vec![path]
                }
                Piece::Consumer(list) => {
                    let path = format!("/dev/fd/{}.{}", world.commands_left, self.consumers.len());
                    self.consumers.push(Consumer {
                        path: path.clone(),
                        list: list.clone(),
                        streams: self.streams.clone(),
                    });
                    vec![path]
                }
                Piece::Arithmetic(word) => {
                    let expression = self.text(world, word)?;
                    vec![
                        self.calculate(&expression)
                            .map_or(UNKNOWN.into(), |number| number.to_string()),
                    ]
                }
            };
            for (index, value) in values.into_iter().enumerate() {
                bytes += value.len() + 1;
                segments.extend((index > 0).then_some(Segment::Break));
                segments.push(if *quoted {
                    Segment::Quoted(value)
                } else {
                    Segment::Loose(value)
                });
            }
            bound(world, bytes)?;
        }
        Ok(segments)
    }

    fn capture(&mut self, world: &mut World, list: &List) -> Ran<String> {
        let (pipe, place) = (Pipe::default(), world.place);
        self.substituted = self.subshell(world, |shell, world| {
            if !shell.has("inherit_errexit") {
                shell.options.remove("errexit");
            }
            shell.streams.insert(1, Stream::Pipe(pipe.clone()));
            match &list[..] {
                // `$(< file)`
                [chain] if matches!(&chain.links[0].1.commands[0].form, shell::Form::Simple(set, words) if set.is_empty() && words.is_empty()) => {
                    let found = shell.redirect(world, &chain.links[0].1.commands[0].redirects)?;
                    pipe.swap(&shell.input());
                    Ok((!found).into())
                }
                _ => shell.list(world, list),
            }
        })?;
        world.place = place;
        Ok(pipe.take())
    }

    /// The word that takes a parameter's place in `${name:-word}` and `${name:+word}`.
    fn alternative<'a>(
        &mut self,
        world: &mut World,
        parameter: &'a Parameter,
    ) -> Ran<Option<&'a [Part]>> {
        let (mode, operator) = (
            parameter.operator.trim_start_matches(':'),
            parameter.operator,
        );
        if !["-", "+", "="].contains(&mode) {
            return Ok(None);
        }
        let values = self.lookup(world, parameter)?.unwrap_or_default();
        let present = !values.is_empty() && (mode == operator || !values.concat().is_empty());
        if mode == "=" && !present {
            let value = self.text(world, &parameter.argument)?;
            self.set(&parameter.name, value);
        }
        Ok(match (mode, present) {
            ("-", false) | ("+", true) => Some(&parameter.argument),
            ("+", false) => Some(&[]),
            _ => None,
        })
    }

    fn lookup(
        &mut self,
        world: &mut World,
        Parameter { name, index, .. }: &Parameter,
    ) -> Ran<Option<Values>> {
        let one = |value: String| Ok(Some(vec![value]));
        let (all, index) = match name.as_str() {
            "@" | "*" => (self.arguments.clone(), name.clone()),
            "#" => return one(self.arguments.len().to_string()),
            "?" => return one(self.status.to_string()),
            "$" | "!" | "LINENO" => return one("1".into()),
            "0" => return one(self.name.clone()),
            "BASH_SOURCE" => return one(self.sourcing.as_ref().unwrap_or(&self.name).clone()),
            "PWD" => return one(self.directory.clone()),
            "-" | "SECONDS" | "BASH_REMATCH" | "BASH_COMMAND" | "FUNCNAME" => {
                return one(UNKNOWN.into());
            }
            name if name.starts_with('!') => return one(UNKNOWN.into()),
            name if name.parse::<usize>().is_ok() => (self.arguments.clone(), format!("{name}-1")),
            name => {
                let index = index
                    .as_ref()
                    .map_or(Ok("0".into()), |index| self.text(world, index))?;
                (self.variables.get(name).cloned().unwrap_or_default(), index)
            }
        };
        Ok(match index.as_str() {
            "@" => Some(all),
            "*" => Some(vec![all.join(" ")]),
            index => {
                let position = self
                    .calculate(index)
                    .and_then(|number| usize::try_from(number).ok());
                position
                    .map_or(Some(UNKNOWN.into()), |position| all.get(position).cloned())
                    .map(|item| vec![item])
            }
        })
    }

    fn parameter(&mut self, world: &mut World, parameter: &Parameter) -> Ran<Values> {
        let Parameter { name, operator, .. } = parameter;
        let values = match self.lookup(world, parameter)? {
            Some(values) => values,
            None if world.may_be_configured(name) => vec![from_settings(name)],
            None if self.has("nounset") || operator.ends_with('?') => return Err(Jump::Exit(1)),
            None => vec![String::new()],
        };
        if parameter.length {
            let of_array = parameter.index.is_some() || name == "@";
            return Ok(vec![
                if of_array {
                    values.len()
                } else {
                    values.concat().chars().count()
                }
                .to_string(),
            ]);
        }
        if ["", "-", "=", "?"].contains(&operator.trim_start_matches(':')) && *operator != ":" {
            return Ok(values);
        }
        let argument = self.pattern(world, &parameter.argument)?;
        let whole = name == "@" || parameter.index.as_deref().and_then(shell::bare) == Some("@");
        if whole && *operator == ":" {
            // `$@` counts from 1.
            let first = (name == "@").then(|| self.name.clone());
            let items = slice(first.into_iter().chain(values), &argument);
            return Ok(items.unwrap_or_else(|| vec![UNKNOWN.into()]));
        }
        let edit =
            |value: String| edited(&value, operator, &argument).unwrap_or_else(|| UNKNOWN.into());
        Ok(values.into_iter().map(edit).collect())
    }
}

fn edited(value: &str, operator: &str, argument: &str) -> Option<String> {
    let mut cuts = (0..=value.len()).filter(|cut| value.is_char_boundary(*cut));
    let prefix = |cut: &usize| disk::matches(argument, &value[..*cut]);
    let suffix = |cut: &usize| disk::matches(argument, &value[*cut..]);
    Some(match operator {
        _ if value.contains(UNKNOWN) || value.len() > 4096 => return None,
        "#" => value[cuts.find(prefix).unwrap_or(0)..].to_owned(),
        "##" => value[cuts.rfind(prefix).unwrap_or(0)..].to_owned(),
        "%" => value[..cuts.rfind(suffix).unwrap_or(value.len())].to_owned(),
        "%%" => value[..cuts.find(suffix).unwrap_or(value.len())].to_owned(),
        ",," => value.to_lowercase(),
        "^^" => value.to_uppercase(),
        "/" if argument.starts_with("#/") => format!("{}{value}", &argument[2..]),
        "/" | "//" if !argument.contains(['*', '?', '[', '\\', '#', '%', '&']) => {
            let (old, new) = argument.split_once('/').unwrap_or((argument, ""));
            let count = if operator == "/" { 1 } else { usize::MAX };
            (!old.is_empty() && new.len() <= 256).then(|| value.replacen(old, new, count))?
        }
        ":" => slice(value.chars(), argument)?,
        _ => return None,
    })
}

/// `start` or `start:length`.
fn slice<T, C: FromIterator<T>>(items: impl Iterator<Item = T>, bounds: &str) -> Option<C> {
    let number = |text: &str| {
        if text.is_empty() {
            Some(0)
        } else {
            text.parse().ok()
        }
    };
    let (start, length) = match bounds.split_once(':') {
        Some((start, length)) => (number(start)?, number(length)?),
        None => (number(bounds)?, usize::MAX),
    };
    Some(items.skip(start).take(length).collect())
}

/// The words that the first `{a,b}` in a word stands for.
fn alternatives(segments: Vec<Segment>) -> Vec<Vec<Segment>> {
    let expand = |(index, segment): (usize, &Segment)| {
        let Segment::Bare(text) = segment else {
            return None;
        };
        let (before, rest) = text.split_once('{')?;
        let (choices, after) = rest
            .split_once('}')
            .filter(|(choices, _)| choices.contains(','))?;
        let with = |choice| {
            let mut word = segments.clone();
            word[index] = Segment::Bare(format!("{before}{choice}{after}"));
            word
        };
        Some(choices.split(',').take(MAX_CHOICES).map(with).collect())
    };
    let expanded = segments.iter().enumerate().find_map(expand);
    expanded.unwrap_or_else(|| vec![segments])
}

/// `{1..5}`.
fn range(word: &str) -> Option<std::ops::RangeInclusive<u32>> {
    let (first, last) = word
        .strip_prefix('{')?
        .strip_suffix('}')?
        .split_once("..")?;
    Some(first.parse().ok()?..=last.parse().ok()?)
}
