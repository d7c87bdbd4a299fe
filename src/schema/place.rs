//! From a JSON pointer to a node, its name and its position.

use crate::source::Span;
use crate::text::clip;
use crate::yaml::Node;

pub struct Place<'t, 'a> {
    pub path: Vec<String>,
    pub node: &'t Node<'a>,
    /// The key that holds the node, or else the node's start.
    pub head: Span,
}

impl<'t, 'a> Place<'t, 'a> {
    pub fn of(root: &'t Node<'a>, pointer: &str) -> Self {
        let start = |node: &Node| Span::at(node.span.start as usize);
        let mut place = Self {
            path: Vec::new(),
            node: root,
            head: start(root),
        };
        for segment in pointer.split('/').skip(1) {
            let segment = segment.replace("~1", "/").replace("~0", "~");
            if let Some(entry) = place.node.entry(&segment) {
                (place.node, place.head) = (&entry.value, entry.key_span);
            } else if let Some(item) = segment
                .parse()
                .ok()
                .and_then(|index: usize| place.node.items().get(index))
            {
                (place.node, place.head) = (item, start(item));
            }
            place.path.push(segment);
        }
        place
    }

    /// The value if it is a written scalar, else its key.
    pub fn span(&self) -> Span {
        if self.node.scalar().is_some() && !self.node.is_null() {
            self.node.span
        } else {
            self.head
        }
    }

    pub fn name(&self) -> String {
        if self.path.is_empty() {
            "the file".into()
        } else {
            format!("`{}`", dotted(&self.path))
        }
    }

    pub fn child(&self, key: &str) -> Vec<String> {
        self.path.iter().cloned().chain([key.to_owned()]).collect()
    }
}

/// `objective.signals[0].name`
fn dotted(path: &[String]) -> String {
    let mut name = String::new();
    for segment in path {
        if segment.parse::<u32>().is_ok() {
            name += &format!("[{segment}]");
        } else {
            name += if name.is_empty() { "" } else { "." };
            name += &clip(segment, 60);
        }
    }
    name
}
