//! The page of a `sabotage`: faults down the side, legs along the top.

use super::{escape, filter_bar, page};
use crate::report::matrix::summary;
use crate::runner::sabotage::{Matrix, Row};

pub fn render(matrices: &[Matrix]) -> String {
    let faults = |ok| {
        matrices
            .iter()
            .flat_map(|matrix| &matrix.faults)
            .filter(|row| row.ok == ok)
            .count()
    };
    let mut body = filter_bar(
        "Filter faults",
        &[
            ("missed", "bad", faults(false)),
            ("caught", "good", faults(true)),
        ],
    );
    body.extend(matrices.iter().map(section));
    let (tone, headline) = if matrices.iter().all(|matrix| matrix.ok) {
        ("good", "The proof holds")
    } else {
        ("bad", "The proof has a gap")
    };
    let detail: Vec<_> = matrices.iter().map(summary).collect();
    page("sabotage report", tone, headline, &detail.join(" "), &body)
}

fn section(matrix: &Matrix) -> String {
    let mut problems: Vec<_> = matrix
        .variants
        .iter()
        .chain(&matrix.faults)
        .flat_map(|row| {
            row.problems
                .iter()
                .map(move |problem| format!("{}: {problem}", row.name))
        })
        .collect();
    problems.extend(
        matrix
            .never_failed
            .iter()
            .map(|id| format!("No fault trips {id}.")),
    );
    problems.extend(
        matrix
            .never_passed
            .iter()
            .map(|id| format!("No legal variant passes {id}.")),
    );
    let problems: String = problems
        .iter()
        .map(|problem| format!("<p>{}</p>\n", escape(problem)))
        .collect();

    let involved = |id: &&String| {
        !matrix.partial
            || matrix
                .faults
                .iter()
                .any(|row| row.named.contains(id) || row.failed.contains(id))
    };
    let legs: Vec<_> = matrix.legs.iter().filter(involved).collect();
    let heading = |id: &&String| {
        let name = id.strip_prefix("openwop.requirement.0082.").or_else(|| {
            id.split_once(&format!("{}.", matrix.suite))
                .map(|(_, rest)| rest)
        });
        format!("<th><span>{}</span></th>", escape(name.unwrap_or(id)))
    };
    let headings: String = legs.iter().map(heading).collect();
    let rows: String = matrix
        .faults
        .iter()
        .map(|fault| row(fault, &legs))
        .collect();
    let legend = r#"<span class="good">● tripped, as the fault names it</span><span class="calm">○ tripped too</span><span class="bad">✗ named, and not tripped</span>"#;
    format!(
        "<h2>{}</h2>\n{problems}<figure><figcaption>{legend}</figcaption><table><thead><tr><th></th>{headings}</tr></thead>\n<tbody>\n{rows}</tbody></table></figure>\n",
        matrix.suite
    )
}

fn row(fault: &Row, legs: &[&String]) -> String {
    let cell = |id: &&String| {
        let (tone, mark) = match (fault.named.contains(id), fault.failed.contains(id)) {
            (true, true) => ("good", '●'),
            (false, true) => ("calm", '○'),
            (true, false) => ("bad", '✗'),
            (false, false) => return "<td></td>".to_owned(),
        };
        format!(r#"<td class="{tone}" title="{}">{mark}</td>"#, escape(id))
    };
    let (kind, tone) = if fault.ok {
        ("caught", "good")
    } else {
        ("missed", "bad")
    };
    let cells: String = legs.iter().map(cell).collect();
    format!(
        "<tr data-kind=\"{kind}\"><th class=\"{tone}\" title=\"{}\">{}</th>{cells}</tr>\n",
        escape(&fault.summary),
        escape(&fault.name)
    )
}
