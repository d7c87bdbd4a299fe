//! Builds the tree from parser events, enforcing what the parser leaves to us.

use std::borrow::Cow;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScanError, StructureStyle, Tag};
use rustc_hash::{FxHashMap, FxHashSet};

use super::mapping::{last_wins, merge, refuse_duplicates};
use super::typing::{SCALAR_TAGS, standard_name, typed};
use super::{Entry, Error, Kind, Node, Scalar, Value, error, strictness};
use crate::source::Span;
use crate::text::clip;

pub const MAX_DEPTH: usize = 128;
/// Counted after aliases are expanded, so that a small file cannot fill the memory.
pub const MAX_VALUES: usize = 250_000;
/// Copied text counts against [`MAX_VALUES`] at this rate.
const BYTES_PER_VALUE: usize = 64;

/// Whose reading of YAML to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Object,
    /// Providers define their own tags, and allow an anchor's reuse.
    Pipeline,
    /// A pipeline in which a key may repeat too.
    Gitlab,
}

/// Parses one document.
pub fn parse(text: &str) -> Result<Node<'_>, Error> {
    parse_with(text, Dialect::Object)
}

pub fn parse_with(text: &str, dialect: Dialect) -> Result<Node<'_>, Error> {
    let doubtful_bytes = strictness::has_doubtful_bytes(text);
    if doubtful_bytes {
        strictness::check_characters(text)?;
    }
    let mut builder = Builder::new(text, dialect);
    let root = builder.document()?;
    if dialect == Dialect::Object && (doubtful_bytes || builder.doubtful) {
        strictness::check_syntax(text)?;
    }
    Ok(root)
}

struct Builder<'a> {
    parser: Parser<'a, granit_parser::StrInput<'a>>,
    dialect: Dialect,
    /// Each finished anchor, with its cost in values and its height.
    anchors: FxHashMap<usize, (Node<'a>, usize, usize)>,
    anchor_names: FxHashSet<Cow<'a, str>>,
    values: usize,
    /// It met a form that YAML 1.1 may not allow.
    doubtful: bool,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, dialect: Dialect) -> Self {
        let options = granit_parser::options! {
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
            bom_inside_document_as_content: true,
            emit_anchor_events: dialect == Dialect::Object,
            emit_comments: false,
        };
        Self {
            parser: Parser::new_from_str_with_options(text, options),
            dialect,
            anchors: FxHashMap::default(),
            anchor_names: FxHashSet::default(),
            values: 0,
            doubtful: false,
        }
    }

    fn document(&mut self) -> Result<Node<'a>, Error> {
        let mut root = None;
        loop {
            let (event, span) = self.next()?;
            match event {
                Event::StreamEnd { .. } => break,
                Event::DocumentStart { .. } if root.is_some() => {
                    return error(span, "a second YAML document starts here; a file holds one");
                }
                Event::StreamStart { .. }
                | Event::DocumentStart { .. }
                | Event::DocumentEnd { .. } => {}
                event => root = Some(self.node(event, span, 0)?),
            }
        }
        root.map_or_else(
            || error(Span::default(), "the file is empty, or holds only comments"),
            Ok,
        )
    }

    #[inline(always)]
    fn next(&mut self) -> Result<(Event<'a>, Span), Error> {
        loop {
            let Some(next) = self.parser.next_event() else {
                return error(Span::default(), "the file ends too early");
            };
            let (event, span) = next.map_err(|error| syntax_error(&error))?;
            let span = Span::from(offset(&span.start)..offset(&span.end));
            let Event::Anchor { name, .. } = event else {
                return Ok((event, span));
            };
            self.doubtful = true;
            if let Some(name) = self.anchor_names.replace(name) {
                return error(
                    span,
                    format!("the anchor `&{}` is defined twice", clip(&name, 60)),
                );
            }
        }
    }

    #[inline(always)]
    fn spend(&mut self, values: usize, depth: usize, span: Span) -> Result<(), Error> {
        self.values += values;
        if self.values > MAX_VALUES {
            return error(
                span,
                format!(
                    "with its aliases expanded, the file is over the limit of {MAX_VALUES} values"
                ),
            );
        }
        if depth > MAX_DEPTH {
            return error(span, too_deep());
        }
        Ok(())
    }

    /// Nearly every node is a bare scalar, which is quicker to build in place.
    #[inline(always)]
    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node<'a>, Error> {
        self.spend(1, depth, span)?;
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id: 0,
                tag: None,
                ..
            } => Ok(Node {
                value: Value::Scalar(typed(value, style, None, span)?),
                span,
                ..Node::default()
            }),
            event => self.elaborate_node(event, span, depth),
        }
    }

    fn elaborate_node(
        &mut self,
        event: Event<'a>,
        span: Span,
        depth: usize,
    ) -> Result<Node<'a>, Error> {
        let mut node = Node {
            span,
            ..Node::default()
        };
        let anchor = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                node.custom_tag = self.is_custom(tag.as_deref(), SCALAR_TAGS, span)?;
                node.value = Value::Scalar(typed(value, style, tag.as_deref(), span)?);
                anchor_id
            }
            Event::SequenceStart {
                style,
                anchor_id,
                tag,
                ..
            } => {
                node.custom_tag =
                    self.is_custom(tag.as_deref(), &["seq", "omap", "pairs"], span)?;
                node.flow = style == StructureStyle::Flow;
                node.value = Value::List(self.list(&mut node, depth + 1)?);
                anchor_id
            }
            Event::MappingStart {
                style,
                anchor_id,
                tag,
                ..
            } => {
                node.custom_tag = self.is_custom(tag.as_deref(), &["map", "set"], span)?;
                node.flow = style == StructureStyle::Flow;
                node.value = Value::Map(self.mapping(&mut node, depth + 1)?);
                anchor_id
            }
            Event::Alias { anchor_id, .. } => return self.expand(anchor_id, span, depth),
            _ => return error(span, "a value was expected here"),
        };
        if anchor != 0 {
            let (cost, height) = measure(&node);
            self.spend(cost, depth, span)?;
            self.anchors.insert(anchor, (node.clone(), cost, height));
        }
        Ok(node)
    }

    fn expand(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node<'a>, Error> {
        let Some(&(_, cost, height)) = self.anchors.get(&anchor) else {
            return error(span, "this alias is inside the value that it refers to");
        };
        self.spend(cost, depth + height, span)?;
        Ok(Node {
            span,
            alias: true,
            ..self.anchors[&anchor].0.clone()
        })
    }

    /// A node that is not a key. Only a key may be a bare `<<` or `=`.
    #[inline(always)]
    fn value(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node<'a>, Error> {
        let node = self.node(event, span, depth)?;
        match node.scalar() {
            Some(Scalar {
                text, plain: true, ..
            }) if matches!(text.as_ref(), "=" | "<<") && self.dialect == Dialect::Object => error(
                span,
                format!("a bare `{text}` cannot be a value in YAML 1.1; put it in quotes"),
            ),
            _ => Ok(node),
        }
    }

    fn list(&mut self, list: &mut Node<'a>, depth: usize) -> Result<Vec<Node<'a>>, Error> {
        let mut items: Vec<Node> = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                close(list, span, items.last().map(|item| item.span));
                return Ok(items);
            }
            let item = self.value(event, span, depth)?;
            self.doubtful |= list.flow && is_doubtful_in_flow(item.scalar());
            items.push(item);
        }
    }

    fn mapping(&mut self, mapping: &mut Node<'a>, depth: usize) -> Result<Vec<Entry<'a>>, Error> {
        let mut entries: Vec<Entry> = Vec::with_capacity(8);
        loop {
            let (event, key_span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                close(
                    mapping,
                    key_span,
                    entries.last().map(|entry| entry.value.span),
                );
                if self.dialect == Dialect::Gitlab {
                    return last_wins(entries);
                }
                refuse_duplicates(&entries)?;
                return merge(entries);
            }
            let Value::Scalar(key) = self.node(event, key_span, depth)?.value else {
                return error(
                    key_span,
                    "a key cannot be a list or a mapping; put it in quotes",
                );
            };
            let (event, span) = self.next()?;
            let value = self.value(event, span, depth)?;
            self.doubtful |= key.kind == Kind::Null
                || mapping.flow
                    && [Some(&key), value.scalar()]
                        .into_iter()
                        .any(is_doubtful_in_flow);
            entries.push(Entry {
                key,
                key_span,
                value,
                merged: false,
            });
        }
    }

    fn is_custom(&self, tag: Option<&Tag>, standard: &[&str], span: Span) -> Result<bool, Error> {
        let Some(tag) = tag.filter(|tag| tag.original() != "!") else {
            return Ok(false);
        };
        let custom = !standard_name(tag).is_some_and(|name| standard.contains(&name.as_ref()));
        if custom && self.dialect == Dialect::Object {
            let name = tag.original();
            return error(
                span,
                format!(
                    "`{}` is read as a tag, which is not known here; put the value in quotes",
                    clip(&name, 60)
                ),
            );
        }
        Ok(custom)
    }
}

/// Inside brackets, YAML 1.1 is stricter about `:` and `?`.
fn is_doubtful_in_flow(scalar: Option<&Scalar>) -> bool {
    scalar.is_some_and(|Scalar { text, plain, .. }| {
        *plain && (text.is_empty() || text.starts_with(':') || text.contains('?'))
    })
}

/// A block collection ends with its last value, not where the parser noticed its end.
fn close(collection: &mut Node, end_token: Span, last: Option<Span>) {
    let end = last.filter(|_| !collection.flow).unwrap_or(end_token).end;
    collection.span.end = end.max(collection.span.start);
}

/// The cost of a copy in values, and the height.
fn measure(node: &Node) -> (usize, usize) {
    let keys = node
        .entries()
        .iter()
        .map(|entry| &entry.key)
        .chain(node.scalar());
    let own = 1
        + keys
            .map(|scalar| scalar.text.len() / BYTES_PER_VALUE)
            .sum::<usize>()
        + node.entries().len();
    let children = node
        .items()
        .iter()
        .chain(node.entries().iter().map(|entry| &entry.value));
    children
        .map(measure)
        .fold((own, 0), |(cost, height), child| {
            (cost + child.0, height.max(child.1 + 1))
        })
}

fn offset(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}

fn too_deep() -> String {
    format!("the nesting is deeper than the limit of {MAX_DEPTH} levels")
}

fn syntax_error(error: &ScanError) -> Error {
    let message = match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(),
        _ => format!("invalid YAML: {}", error.info()),
    };
    Error {
        message,
        span: Span::at(offset(error.marker())),
    }
}
