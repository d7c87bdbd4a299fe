//! The tree of a shell script.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::pipeline::files::Place;

#[derive(Debug, Default)]
pub struct Program {
    pub body: List,
    /// Every simple command as it was written, whether or not a run would reach it.
    pub commands: Vec<(Place, String)>,
}

pub type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub struct Chain {
    pub links: Vec<(Join, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    First,
    And,
    Or,
}

#[derive(Debug)]
pub struct Pipeline {
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub struct Command {
    pub form: Form,
    pub redirects: Vec<Redirect>,
    pub place: Place,
}

#[derive(Debug)]
pub enum Form {
    /// After `local`, `export` and the like, the assignments are the command's arguments.
    Simple(Vec<Assignment>, Vec<Word>),
    Group(List),
    Subshell(List),
    /// Each test with its body, then the `else` part.
    If(Vec<(List, List)>, List),
    While {
        until: bool,
        test: List,
        body: List,
    },
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: List,
    },
    /// `for ((start; test; step))`.
    Count(Word, List),
    Case(Word, Vec<(Vec<Word>, List)>),
    Function(String, Rc<Command>),
    /// `[[ ... ]]`.
    Test(Vec<Word>),
    /// `(( ... ))`.
    Arithmetic(Word),
}

pub const DECLARATIONS: [&str; 5] = ["local", "export", "declare", "readonly", "typeset"];

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub append: bool,
    pub value: Assigned,
}

#[derive(Debug)]
pub enum Assigned {
    One(Word),
    Array(Vec<Word>),
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: u32,
    pub target: Target,
}

#[derive(Debug)]
pub enum Target {
    Read(Word),
    Write {
        path: Word,
        append: bool,
    },
    /// `>&2`.
    Duplicate(Word),
    /// A here-document, whose body follows the command's line, or a here-string.
    Text(Rc<OnceCell<Word>>),
}

pub type Word = Vec<Part>;

#[derive(Debug)]
pub struct Part {
    pub piece: Piece,
    pub quoted: bool,
}

#[derive(Debug)]
pub enum Piece {
    Text(String),
    Parameter(Parameter),
    /// `$(...)`.
    Output(List),
    /// `<(...)`.
    Process(List),
    /// `>(...)`.
    Consumer(Rc<List>),
    /// `$((...))`.
    Arithmetic(Word),
}

/// `${name[index]<operator><argument>}`, or `${#name}`.
#[derive(Debug, Default)]
pub struct Parameter {
    pub name: String,
    pub index: Option<Word>,
    pub length: bool,
    pub operator: &'static str,
    pub argument: Word,
}

/// The text of a word that has no quote and no expansion.
pub fn bare(word: &[Part]) -> Option<&str> {
    match word {
        [
            Part {
                piece: Piece::Text(text),
                quoted: false,
            },
        ] => Some(text),
        _ => None,
    }
}
