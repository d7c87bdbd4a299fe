//! Deleting the lines of legacy keys, and proving that nothing else changed.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::source::{Lines, Span};
use crate::workspace::legacy;
use crate::yaml::{self, Entry, Node, Value};

/// `text` without its legacy keys. `None` if deleting whole lines cannot give exactly that.
pub fn strip(text: &str, root: &Node) -> Option<String> {
    let lines = Lines::new(text);
    let (mut doomed, mut written) = (BTreeSet::new(), BTreeSet::new());
    let lines_of = |entry: &Entry| lines_between(text, &lines, entry.key_span, entry.value.span);
    for key in legacy::keys(root) {
        doomed.extend(lines_of(key.entry));
        let is_map = key.entry.value.is_map();
        let pairs = if is_map {
            key.entry.value.entries()
        } else {
            std::slice::from_ref(key.entry)
        };
        written.extend(pairs.iter().flat_map(lines_of));
    }
    let is_comment = |line: &usize| {
        !written.contains(line)
            && lines
                .line(*line)
                .is_some_and(|text| text.trim_start().starts_with('#'))
    };
    let sparing: BTreeSet<_> = doomed
        .iter()
        .copied()
        .filter(|line| !is_comment(line))
        .collect();
    // A comment inside a mapping stays, unless it would become part of a block scalar above it.
    [sparing, doomed]
        .iter()
        .map(|doomed| without(text, &lines, doomed))
        .find(|edited| {
            yaml::parse(edited).is_ok_and(|after| equal_without_keys(root, &after, Level::Root))
        })
}

/// What to do about a rule that [`strip`] gave up on.
pub fn obstacle(text: &str, root: &Node) -> &'static str {
    let lines = Lines::new(text);
    let lines_of = |entry: &Entry| lines_between(text, &lines, entry.key_span, entry.value.span);
    for legacy::Key { block, entry, .. } in legacy::keys(root) {
        let (own, siblings) = (lines_of(entry), block.value.entries());
        let mut others = siblings
            .iter()
            .filter(|other| !legacy::is_key(other.name()));
        let shares_line = |other: &Entry| own.contains(lines_of(other).start());
        if others.clone().next().is_none() {
            return "the block would be left empty; give it its other keys first";
        } else if shares_line(block) || others.any(shares_line) {
            return "put each of these keys on a line of its own";
        }
    }
    "move these keys to the top of their block, and out of any anchor that other fields use"
}

fn lines_between(text: &str, lines: &Lines, key: Span, value: Span) -> RangeInclusive<usize> {
    // The span of a block scalar runs on over the white space that follows it.
    let end = text[..value.range().end.max(key.range().end)]
        .trim_end_matches([' ', '\t', '\r', '\n'])
        .len();
    lines.position(key.range().start).line..=lines.position(end).line
}

fn without(text: &str, lines: &Lines, doomed: &BTreeSet<usize>) -> String {
    let start_of = |line| lines.range(line).map_or(text.len(), |range| range.start);
    let (mut edited, mut kept_from) = (String::with_capacity(text.len()), 0);
    for &line in doomed {
        edited.push_str(&text[kept_from..start_of(line)]);
        kept_from = start_of(line + 1);
    }
    edited + &text[kept_from..]
}

/// How far down the way to a platform block a node is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Root,
    Blocks,
    Block,
    Elsewhere,
}

fn equal_without_keys(before: &Node, after: &Node, level: Level) -> bool {
    match (&before.value, &after.value) {
        (Value::Scalar(before), Value::Scalar(after)) => {
            (&before.text, before.kind) == (&after.text, after.kind)
        }
        (Value::List(before), Value::List(after)) => {
            before.len() == after.len()
                && before
                    .iter()
                    .zip(after)
                    .all(|(before, after)| equal_without_keys(before, after, Level::Elsewhere))
        }
        (Value::Map(before), Value::Map(after)) => {
            let kept = before
                .iter()
                .filter(|entry| level != Level::Block || !legacy::is_key(entry.name()));
            let same = |(before, after): (&Entry, &Entry)| {
                let below = match level {
                    Level::Root if legacy::BLOCK_MAPS.contains(&before.name()) => Level::Blocks,
                    Level::Blocks => Level::Block,
                    _ => Level::Elsewhere,
                };
                before.name() == after.name()
                    && equal_without_keys(&before.value, &after.value, below)
            };
            kept.clone().count() == after.len() && kept.zip(after).all(same)
        }
        _ => false,
    }
}
