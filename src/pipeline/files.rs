//! The files of one repository that its pipelines are made of, and places in them.

use std::cell::{Cell, RefCell};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use crate::source::{self, Lines, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: usize,
    pub span: Span,
}

pub struct File {
    pub index: usize,
    /// Relative to the repository, unless it was named from outside.
    pub path: PathBuf,
    pub text: String,
    /// A pipeline refers to it.
    pub followed: Cell<bool>,
}

/// Reads each file once, when a pipeline first refers to it.
pub struct Files {
    pub root: PathBuf,
    opened: RefCell<Vec<Rc<File>>>,
}

impl Files {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            opened: RefCell::default(),
        }
    }

    pub fn open(&self, path: &Path) -> Result<Rc<File>, source::ReadError> {
        let known = self.opened().into_iter().find(|file| file.path == path);
        known.map_or_else(
            || Ok(self.add(path, source::read(&self.root.join(path))?)),
            Ok,
        )
    }

    /// Opens a file that a pipeline names, if it is inside the repository.
    pub fn follow(&self, path: &str) -> Option<Rc<File>> {
        let mut inside = PathBuf::new();
        for component in Path::new(path).components() {
            match component {
                Component::Normal(name) => inside.push(name),
                Component::ParentDir if !inside.pop() => return None,
                _ => {}
            }
        }
        self.open(&inside)
            .ok()
            .inspect(|file| file.followed.set(true))
    }

    pub fn add(&self, path: &Path, text: String) -> Rc<File> {
        let mut opened = self.opened.borrow_mut();
        let file = Rc::new(File {
            index: opened.len(),
            path: path.to_owned(),
            text,
            followed: Cell::new(false),
        });
        opened.push(file.clone());
        file
    }

    pub fn opened(&self) -> Vec<Rc<File>> {
        self.opened.borrow().clone()
    }

    pub fn of(&self, place: Place) -> Rc<File> {
        self.opened.borrow()[place.file].clone()
    }

    /// `path:line`.
    pub fn describe(&self, place: Place) -> String {
        let file = self.of(place);
        let position = Lines::new(&file.text).position(place.span.range().start);
        format!("{}:{}", file.path.display(), position.line)
    }
}

/// Text with the place where each of its lines was written.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub text: String,
    lines: Vec<Place>,
}

impl Script {
    /// Text that was made by, or stands for, what is at `place`.
    pub fn at(text: impl Into<String>, place: Place) -> Self {
        Self {
            text: text.into(),
            lines: vec![place],
        }
    }

    pub fn whole(file: &File) -> Self {
        let text = crate::text::without_bom(&file.text).replace("\r\n", "\n");
        Self::within(text, file, (0..file.text.len()).into())
    }

    /// Looks for each line in `span`. One that YAML folded or unescaped gets the whole span.
    pub fn within(text: String, file: &File, span: Span) -> Self {
        let mut rest = span.range();
        let mut locate = |line: &str| {
            let start = rest.start + file.text.get(rest.clone())?.find(line)?;
            rest.start = start + line.len();
            Some(Span::from(start..rest.start))
        };
        let place = |line: &str| Place {
            file: file.index,
            span: locate(line.trim()).unwrap_or(span),
        };
        let lines = text.split('\n').map(place).collect();
        Self { text, lines }
    }

    /// The same lines after a substitution.
    pub fn rewritten(&self, text: String) -> Self {
        Self {
            text,
            lines: self.lines.clone(),
        }
    }

    pub fn append(&mut self, other: &Self) {
        for (index, line) in other.text.split('\n').enumerate() {
            self.text.extend([line, "\n"]);
            self.lines.push(other.place(index));
        }
    }

    /// Of a line, counted from 0.
    pub fn place(&self, line: usize) -> Place {
        let place = self.lines.get(line).or(self.lines.last());
        place.copied().unwrap_or_default()
    }
}
