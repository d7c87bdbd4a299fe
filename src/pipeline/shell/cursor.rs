//! The reader's position in a script: tokens, blanks, comments and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::syntax::{Part, Piece, Word};
use super::word::Within;
use crate::pipeline::files::{Place, Script};

const MAX_DEPTH: usize = 40;

#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub place: Place,
}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

struct HereDocument {
    delimiter: String,
    literal: bool,
    strip_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

pub(super) struct Parser<'a> {
    script: &'a Script,
    pub rest: &'a str,
    line: usize,
    pub depth: usize,
    awaited: Vec<HereDocument>,
    pub commands: Vec<(Place, String)>,
}

impl<'a> Parser<'a> {
    pub fn new(script: &'a Script, depth: usize) -> Self {
        Self {
            script,
            rest: &script.text,
            line: 0,
            depth,
            awaited: Vec::new(),
            commands: Vec::new(),
        }
    }

    pub fn place(&self) -> Place {
        self.script.place(self.line)
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(SyntaxError {
            message: format!("expected {what}"),
            place: self.place(),
        })
    }

    pub fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn require(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            self.expected(&format!("`{token}`"))
        }
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return self.expected(&format!("at most {MAX_DEPTH} levels of nesting"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Skips blanks, continued lines and a comment.
    pub fn blanks(&mut self) {
        while !self.take_while(|c| c == ' ' || c == '\t').is_empty() || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
    }

    pub fn line_breaks(&mut self) -> Parsed<()> {
        self.blanks();
        while self.eat("\n") {
            for document in std::mem::take(&mut self.awaited) {
                self.here_document(&document)?;
            }
            self.blanks();
        }
        Ok(())
    }

    fn here_document(&mut self, document: &HereDocument) -> Parsed<()> {
        let mut script = Script::at("", self.place());
        while !self.rest.is_empty() {
            self.take_while(|c| document.strip_tabs && c == '\t');
            let line = self.take_while(|c| c != '\n');
            self.eat("\n");
            if line == document.delimiter {
                break;
            }
            script.text.extend([line, "\n"]);
        }
        let body = if document.literal {
            vec![Part {
                piece: Piece::Text(script.text),
                quoted: true,
            }]
        } else {
            Parser::new(&script, self.depth).parts(Within::Document)?
        };
        document.body.get_or_init(|| body);
        Ok(())
    }

    pub fn at_keyword(&self, keyword: &str) -> bool {
        let after = self.rest.strip_prefix(keyword);
        after.is_some_and(|after| {
            after
                .chars()
                .next()
                .is_none_or(|c| Within::Command.ends_at(c))
        })
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.blanks();
        self.at_keyword(keyword) && self.eat(keyword)
    }

    pub fn await_document(&mut self, delimiter: &Word, strip_tabs: bool) -> Rc<OnceCell<Word>> {
        let texts = delimiter.iter().filter_map(|part| match &part.piece {
            Piece::Text(text) => Some(text.as_str()),
            _ => None,
        });
        let body = Rc::<OnceCell<Word>>::default();
        self.awaited.push(HereDocument {
            delimiter: texts.collect(),
            literal: delimiter.iter().any(|part| part.quoted),
            strip_tabs,
            body: body.clone(),
        });
        body
    }

    pub fn name(&mut self) -> &'a str {
        self.take_while(in_name)
    }
}

pub fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
