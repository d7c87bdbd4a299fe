//! A lifecycle as an arc diagram: forward edges above the states, backward ones below, and under
//! each state the actions that it refused.

use std::collections::BTreeMap;

use super::escape;
use crate::runner::EdgeStatus;
use crate::runner::results::{Drawing, Edge};
use crate::text::clip;

const COLUMN: f64 = 164.0;
const BOX_WIDTH: f64 = 152.0;
const BOX_HEIGHT: f64 = 28.0;
/// How much higher an arc rises for each state that it spans.
const RISE: f64 = 19.0;
const LINE: f64 = 15.0;

fn look(status: EdgeStatus) -> (&'static str, &'static str) {
    match status {
        EdgeStatus::Witnessed => ("good", "witnessed"),
        EdgeStatus::Refused => ("calm", "refused"),
        EdgeStatus::Broken => ("bad", "broken"),
        EdgeStatus::Untested => ("idle", "not taken"),
    }
}

fn centre(state: usize) -> f64 {
    (state as f64 + 0.5) * COLUMN
}

fn height(from: usize, to: usize) -> f64 {
    RISE * (from.abs_diff(to) as f64 + 1.0)
}

pub fn figure(drawing: &Drawing) -> String {
    let index = |name: &str| drawing.states.iter().position(|state| *state == name);
    let mut arcs: BTreeMap<(usize, usize), Vec<&Edge>> = BTreeMap::new();
    let mut stubs: BTreeMap<usize, Vec<&Edge>> = BTreeMap::new();
    for edge in &drawing.edges {
        let Some(from) = index(&edge.from) else {
            continue;
        };
        match edge
            .to
            .as_deref()
            .and_then(index)
            .filter(|_| edge.status != EdgeStatus::Refused)
        {
            Some(to) => arcs.entry((from, to)).or_default().push(edge),
            None => stubs.entry(from).or_default().push(edge),
        }
    }
    let reach = |backward| {
        arcs.keys()
            .filter(|(from, to)| (to < from) == backward)
            .map(|&(from, to)| height(from, to))
            .fold(0.0, f64::max)
    };
    let (top, stubs_top) = (
        -reach(false) - 1.5 * LINE,
        BOX_HEIGHT + reach(true) + 1.5 * LINE,
    );
    let bottom = stubs_top + stubs.values().map(Vec::len).max().unwrap_or(0) as f64 * LINE;

    // Labels go on top, so that no arc strikes one through.
    let (mut shapes, labels): (String, String) = arcs
        .iter()
        .map(|(&(from, to), edges)| arc(from, to, edges))
        .collect();
    shapes += &labels;
    for (state, name) in drawing.states.iter().enumerate() {
        let x = centre(state);
        shapes += &format!(
            r#"<rect x="{}" width="{BOX_WIDTH}" height="{BOX_HEIGHT}" rx="14"/><text x="{x}" y="18">{}</text>"#,
            x - BOX_WIDTH / 2.0,
            escape(name)
        );
        for (row, edge) in stubs.get(&state).into_iter().flatten().enumerate() {
            let ((tone, word), y) = (look(edge.status), stubs_top + row as f64 * LINE);
            let mark = if edge.status == EdgeStatus::Broken {
                "✗"
            } else {
                "⊘"
            };
            shapes += &format!(
                r#"<text class="{tone}" x="{x}" y="{y}"><title>{word}</title>{mark} {}</text>"#,
                escape(&clip(&edge.action, 22))
            );
        }
    }
    let legend = [
        (EdgeStatus::Witnessed, "→"),
        (EdgeStatus::Refused, "⊘"),
        (EdgeStatus::Broken, "✗"),
        (EdgeStatus::Untested, "⇢"),
    ];
    let legend = legend
        .map(|(status, mark)| {
            format!(
                r#"<span class="{}">{mark} {}</span>"#,
                look(status).0,
                look(status).1
            )
        })
        .concat();
    let width = drawing.states.len() as f64 * COLUMN;
    format!(
        "<figure><svg role=\"img\" aria-label=\"The lifecycle\" width=\"{width}\" viewBox=\"0 {top} {width} {}\">{shapes}</svg><figcaption>{legend}</figcaption></figure>\n",
        bottom - top
    )
}

/// The curve and the label of all the edges between two states, in the colour of the one that matters most.
fn arc(from: usize, to: usize, edges: &[&Edge]) -> (String, String) {
    let status = edges
        .iter()
        .map(|edge| edge.status)
        .max()
        .unwrap_or(EdgeStatus::Untested);
    let (tone, word) = look(status);
    let (y, up) = if to < from {
        (BOX_HEIGHT, 1.0)
    } else {
        (0.0, -1.0)
    };
    // Longer arcs land nearer the middle of a state, so that none crosses another there.
    let inset = match from.abs_diff(to) {
        0 => -9.0,
        span => (BOX_WIDTH / 2.0 - 6.0 - 6.0 * span as f64).max(12.0) * -up,
    };
    let (start, end) = (centre(from) + inset, centre(to) - inset);
    let (apex, tip) = (y + up * height(from, to), y + up * 7.0);
    let control = y + up * height(from, to) * 4.0 / 3.0;
    let actions: Vec<_> = edges
        .iter()
        .filter(|edge| edge.status == status)
        .map(|edge| edge.action.as_str())
        .collect();
    let label = format!(
        "{}{}",
        if status == EdgeStatus::Broken {
            "✗ "
        } else {
            ""
        },
        escape(&clip(&actions.join(", "), 28))
    );
    let curve = format!(
        r#"<g class="{tone}"><title>{word}</title><path d="M{start} {y}C{start} {control} {end} {control} {end} {tip}"/><polygon points="{end},{y} {},{tip} {},{tip}"/></g>"#,
        end - 4.0,
        end + 4.0,
    );
    let (x, y) = (
        (start + end) / 2.0,
        apex + if from == to { -7.0 } else { 3.0 },
    );
    (
        curve,
        format!(r#"<text class="{tone}" x="{x}" y="{y}">{label}</text>"#),
    )
}
