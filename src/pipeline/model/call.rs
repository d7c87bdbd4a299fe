//! A call of a program in the model: its options, its input and its reply.

use std::cell::RefCell;
use std::rc::Rc;

use super::disk;
use crate::pipeline::context::Variables;

pub type Pipe = Rc<RefCell<String>>;

#[derive(Clone)]
pub struct Call<'a> {
    pub arguments: &'a [String],
    pub directory: &'a str,
    pub variables: &'a Variables,
    pub input: Pipe,
}

impl Call<'_> {
    pub fn path(&self, relative: &str) -> String {
        disk::resolve(self.directory, relative)
    }

    /// Reads the arguments by a list such as `A|all m|message=`: the spellings of each option, with
    /// `=` if it takes a value. Any other option is not understood.
    pub fn options(&self, known: &'static str) -> Option<Options<'_>> {
        let mut options = Options::default();
        let mut words = self.arguments.iter().map(String::as_str);
        let find = |name: &str| {
            let mut all = known.split(' ').chain(["q|quiet", "v|verbose"]);
            let spellings = all.find(|option| {
                option
                    .trim_end_matches('=')
                    .split('|')
                    .any(|known| known == name)
            })?;
            Some((
                spellings.split(['|', '=']).next()?,
                spellings.ends_with('='),
            ))
        };
        while let Some(word) = words.next() {
            if word == "--" {
                options.paths_from = Some(options.operands.len());
                options.operands.extend(&mut words);
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) = long
                    .split_once('=')
                    .map_or((long, None), |(name, value)| (name, Some(value)));
                let (name, takes_value) = find(name)?;
                let value = value.or_else(|| if takes_value { words.next() } else { Some("") })?;
                options.given.push((name, value));
            } else if let Some(mut letters) =
                word.strip_prefix('-').filter(|letters| !letters.is_empty())
            {
                if letters.parse::<usize>().is_ok() && find(letters).is_none() {
                    options
                        .given
                        .push((find("n")?.0, std::mem::take(&mut letters)));
                }
                while let Some((letter, rest)) = letters.split_at_checked(1) {
                    let (name, takes_value) = find(letter)?;
                    let value = if takes_value && rest.is_empty() {
                        words.next()?
                    } else {
                        rest
                    };
                    options
                        .given
                        .push((name, if takes_value { value } else { "" }));
                    letters = if takes_value { "" } else { rest };
                }
            } else {
                options.operands.push(word);
            }
        }
        Some(options)
    }
}

/// Options go by their first spelling.
#[derive(Default)]
pub struct Options<'a> {
    given: Vec<(&'static str, &'a str)>,
    pub operands: Vec<&'a str>,
    /// How many operands came before `--`.
    pub paths_from: Option<usize>,
}

impl<'a> Options<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.values(name).pop()
    }

    pub fn values(&self, name: &str) -> Vec<&'a str> {
        self.given
            .iter()
            .filter(|(given, _)| *given == name)
            .map(|(_, value)| *value)
            .collect()
    }
}

#[derive(Default)]
pub struct Reply {
    pub status: i32,
    pub output: String,
    pub errors: String,
    /// The job was cancelled while it ran.
    pub cancelled: bool,
}

/// `None` when the model does not understand the call.
pub type Answer = Option<Reply>;

pub fn exit(status: i32) -> Answer {
    Some(Reply {
        status,
        ..Reply::default()
    })
}

pub fn succeed_if(success: bool) -> Answer {
    exit((!success).into())
}

pub fn print(output: impl Into<String>) -> Answer {
    Some(Reply {
        output: output.into(),
        ..Reply::default()
    })
}

pub fn print_each(items: impl IntoIterator<Item = impl AsRef<str>>, end: char) -> Answer {
    print(
        items
            .into_iter()
            .map(|item| format!("{}{end}", item.as_ref()))
            .collect::<String>(),
    )
}
