//! The grammar of words: quotes, escapes and expansions.

use super::cursor::{Parsed, Parser};
use super::syntax::{Parameter, Part, Piece, Word};
use crate::pipeline::files::Script;

const OPERATORS: [&str; 20] = [
    ":-", ":=", ":?", ":+", "##", "%%", "//", ",,", "^^", "-", "=", "?", "+", "#", "%", "/", ":",
    ",", "^", "@",
];

/// What surrounds a word, which decides where it ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Within {
    Command,
    Quotes,
    Document,
    Braces,
    Index,
    Arithmetic,
    /// After `=~`.
    Pattern,
}

impl Within {
    pub fn ends_at(self, c: char) -> bool {
        match self {
            Self::Command => " \t\n;&|<>()".contains(c),
            Self::Quotes => c == '"',
            Self::Document => false,
            Self::Braces => c == '}',
            Self::Index => c == ']',
            Self::Arithmetic => c == ')',
            Self::Pattern => " \t\n".contains(c),
        }
    }
}

impl Parser<'_> {
    pub fn parts(&mut self, within: Within) -> Parsed<Word> {
        let quoted = matches!(within, Within::Quotes | Within::Document);
        let mut word = Word::new();
        let mut open_parentheses = 0_usize;
        while let Some(c) = self.rest.chars().next() {
            if within == Within::Command && (self.eat("<(") || self.eat(">(")) {
                let list = self.nested(Self::list)?;
                self.require(")")?;
                let piece = if c == '<' {
                    Piece::Process(list)
                } else {
                    Piece::Consumer(list.into())
                };
                word.push(Part {
                    piece,
                    quoted: true,
                });
                continue;
            }
            if within.ends_at(c) && open_parentheses == 0 {
                break;
            }
            self.advance(c.len_utf8());
            match c {
                '\\' => self.escape(&mut word, quoted),
                '\'' if !quoted => {
                    push_text(&mut word, self.take_while(|c| c != '\''), true);
                    self.require("'")?;
                }
                '"' if !quoted => {
                    let inner = self.nested(|parser| parser.parts(Within::Quotes))?;
                    self.require("\"")?;
                    if inner.is_empty() {
                        push_text(&mut word, "", true);
                    }
                    word.extend(inner);
                }
                '$' if !quoted && self.eat("'") => push_text(&mut word, &self.c_string()?, true),
                '$' => word.push(Part {
                    piece: self.nested(Self::expansion)?,
                    quoted,
                }),
                '`' => word.push(Part {
                    piece: self.nested(Self::backquoted)?,
                    quoted,
                }),
                _ => {
                    if within == Within::Arithmetic {
                        open_parentheses += usize::from(c == '(');
                        open_parentheses -= usize::from(c == ')');
                    }
                    push_text(&mut word, c.encode_utf8(&mut [0; 4]), quoted);
                }
            }
        }
        Ok(word)
    }

    /// After `((`.
    pub fn arithmetic(&mut self) -> Parsed<Word> {
        let word = self.parts(Within::Arithmetic)?;
        self.require("))")?;
        Ok(word)
    }

    fn escape(&mut self, word: &mut Word, quoted: bool) {
        match self.rest.chars().next() {
            Some('\n') => drop(self.advance(1)),
            Some(c) if !quoted || "$`\"\\".contains(c) => {
                push_text(word, self.advance(c.len_utf8()), true)
            }
            _ => push_text(word, "\\", true),
        }
    }

    /// Up to an unescaped `closer`, which is consumed.
    fn raw_until(&mut self, closer: char) -> Parsed<String> {
        let mut raw = String::new();
        loop {
            raw += self.take_while(|c| c != closer && c != '\\');
            match self
                .rest
                .strip_prefix('\\')
                .and_then(|rest| rest.chars().next())
            {
                Some(escaped) => raw += self.advance(1 + escaped.len_utf8()),
                None => return self.require(&closer.to_string()).map(|()| raw),
            }
        }
    }

    fn c_string(&mut self) -> Parsed<String> {
        let text = unescape(&self.raw_until('\'')?);
        Ok(text.split('\0').next().unwrap_or_default().to_owned())
    }

    fn backquoted(&mut self) -> Parsed<Piece> {
        let place = self.place();
        let script = Script::at(self.raw_until('`')?.replace("\\`", "`"), place);
        let program = Parser::new(&script, self.depth).program()?;
        self.commands.extend(program.commands);
        Ok(Piece::Output(program.body))
    }

    /// After `$`.
    fn expansion(&mut self) -> Parsed<Piece> {
        if self.eat("((") {
            return Ok(Piece::Arithmetic(self.arithmetic()?));
        }
        if self.eat("(") {
            let list = self.list()?;
            self.require(")")?;
            return Ok(Piece::Output(list));
        }
        if self.eat("{") {
            return self.braced().map(Piece::Parameter);
        }
        let digit = self.rest.starts_with(|c: char| c.is_ascii_digit());
        let name = if digit {
            self.advance(1).to_owned()
        } else {
            self.parameter_name()
        };
        Ok(if name.is_empty() {
            Piece::Text("$".into())
        } else {
            Piece::Parameter(Parameter {
                name,
                ..Parameter::default()
            })
        })
    }

    fn parameter_name(&mut self) -> String {
        let special = self.rest.starts_with(['@', '*', '#', '?', '$', '!', '-']);
        if special {
            self.advance(1)
        } else {
            self.name()
        }
        .to_owned()
    }

    fn braced(&mut self) -> Parsed<Parameter> {
        let length = !self.rest.starts_with("#}") && self.eat("#");
        let mut name = self.parameter_name();
        if name == "!" {
            name += self.name();
        }
        let index = self
            .eat("[")
            .then(|| self.parts(Within::Index))
            .transpose()?;
        if index.is_some() {
            self.require("]")?;
        }
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator));
        let argument = operator.map(|_| self.parts(Within::Braces)).transpose()?;
        self.require("}")?;
        Ok(Parameter {
            name,
            index,
            length,
            operator: operator.unwrap_or_default(),
            argument: argument.unwrap_or_default(),
        })
    }
}

fn push_text(word: &mut Word, more: &str, quoted: bool) {
    match word.last_mut() {
        Some(Part {
            piece: Piece::Text(text),
            quoted: same,
        }) if *same == quoted => text.push_str(more),
        _ => word.push(Part {
            piece: Piece::Text(more.to_owned()),
            quoted,
        }),
    }
}

/// Reads the backslash escapes of `$'...'`, `printf` and `tr`.
pub fn unescape(text: &str) -> String {
    let mut result = String::new();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match characters.next_if(|_| c == '\\') {
            None => result.push(c),
            Some('n') => result.push('\n'),
            Some('t') => result.push('\t'),
            Some('r') => result.push('\r'),
            Some('0') => {
                while characters.next_if_eq(&'0').is_some() {}
                result.push('\0');
            }
            Some(plain @ ('\\' | '\'' | '"')) => result.push(plain),
            Some(other) => result.extend(['\\', other]),
        }
    }
    result
}
