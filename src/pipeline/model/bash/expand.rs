//! Word expansion: substitutions, braces, splitting and globs.

use super::streams::{Consumer, Stream};
use super::{Jump, Ran, Shell};
use crate::pipeline::UNKNOWN;
use crate::pipeline::model::call::Pipe;
use crate::pipeline::model::disk;
use crate::pipeline::model::world::World;
use crate::pipeline::shell::{self, List, Part, Piece, Word};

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
