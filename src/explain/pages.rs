//! The generated pages under `docs/catalogue/`. `UPDATE_DOCS=1 cargo test --lib pages` rewrites them.

use std::collections::HashSet;
use std::path::Path;

use super::tripped;
use crate::opentide::reference;
use crate::runner::Suite;
use crate::suites;
use crate::validate::catalogue;

const NOTICE: &str =
    "<!-- Generated from the catalogues. To refresh: UPDATE_DOCS=1 cargo test --lib pages -->";

fn cell(text: &str) -> String {
    text.replace('|', "\\|")
}

fn names<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn diagnostics() -> String {
    let mut page = format!(
        "{NOTICE}\n\n# Diagnostics\n\n`shakedown explain CODE` gives the reason and an example.\n\n"
    );
    page += "| Code | Level | Check | Meaning |\n| --- | --- | --- | --- |\n";
    for code in catalogue::all() {
        let check = code.check.map_or("any", |check| check.name());
        page += &format!(
            "| `{}` | {} | {check} | {} |\n",
            code.id,
            code.level.name(),
            cell(code.summary)
        );
    }
    page += "\n## Deploy, migration and replay\n\nThese commands also give some of the codes above.\n\n";
    page += "| Code | Level | Meaning |\n| --- | --- | --- |\n";
    for code in reference::codes::ALL {
        page += &format!(
            "| `{}` | {} | {} |\n",
            code.id,
            code.level.name(),
            cell(code.summary)
        );
    }
    page
}

fn coverage(suite: &dyn Suite) -> String {
    let legs = suite.legs();
    let faults = tripped(suite, &legs).unwrap();
    let mut page = format!("{NOTICE}\n\n# Coverage: {}\n\n", suite.contract());
    page += "Each requirement of the contract, in our words, with the legs that witness it. Each leg, with the faults that must trip it.\n\n";
    page += "## Requirements\n\n| Id | Requirement | Legs |\n| --- | --- | --- |\n";
    for clause in suite.clauses() {
        let citing = names(
            legs.iter()
                .filter(|leg| leg.clauses.iter().any(|id| id == clause.id))
                .map(|leg| &leg.id),
        );
        assert!(
            !citing.is_empty() || clause.unobservable.is_some(),
            "no leg cites {}",
            clause.id
        );
        let witness = clause
            .unobservable
            .map_or(citing, |why| format!("Not observable: {}", cell(why)));
        page += &format!(
            "| {}/{} | {} | {witness} |\n",
            suite.name(),
            clause.id,
            cell(clause.statement)
        );
    }
    page += "\n## Legs\n\n| Leg | Requirement | Tripped by |\n| --- | --- | --- |\n";
    for leg in &legs {
        let tripping = names(
            faults
                .iter()
                .filter(|(_, ids)| ids.contains(&leg.id))
                .map(|(fault, _)| &fault.name),
        );
        assert!(!tripping.is_empty(), "no fault names {}", leg.id);
        page += &format!(
            "| `{}` | {} | {tripping} |\n",
            leg.id,
            cell(&leg.requirement)
        );
    }
    page += "\n## Faults\n\n| Fault | What it breaks |\n| --- | --- |\n";
    page.extend(
        faults
            .iter()
            .map(|(fault, _)| format!("| `{}` | {} |\n", fault.name, cell(&fault.summary))),
    );
    page += "\n## Legal variants\n\nNo leg may fail on these.\n\n| Variant | How it differs |\n| --- | --- |\n";
    page.extend(
        suite
            .variants()
            .iter()
            .map(|variant| format!("| `{}` | {} |\n", variant.name, cell(&variant.summary))),
    );
    page
}

#[test]
fn the_generated_pages_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/catalogue");
    let pages = suites::ALL
        .iter()
        .map(|suite| (suite.name(), coverage(*suite)));
    for (name, page) in pages.chain([("diagnostics", diagnostics())]) {
        let path = folder.join(format!("{name}.md"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).unwrap() == page,
            "{} is stale. {NOTICE}",
            path.display()
        );
    }
}

#[test]
fn every_id_is_unique_and_explained() {
    let mut seen = HashSet::new();
    for topic in super::topics().unwrap() {
        assert!(
            !topic.summary.is_empty() && !topic.sections.is_empty(),
            "{} is not explained",
            topic.id
        );
        assert!(seen.insert(topic.id.clone()), "{} is used twice", topic.id);
    }
    for code in catalogue::all() {
        assert!(
            !code.explanation.is_empty() && code.wrong != code.right,
            "{} needs an example",
            code.id
        );
    }
}

#[test]
fn legs_cite_only_clauses_that_exist() {
    for suite in suites::ALL {
        let clauses = suite.clauses();
        for leg in suite.legs() {
            assert!(!leg.clauses.is_empty(), "{} cites nothing", leg.id);
            assert!(
                leg.clauses
                    .iter()
                    .all(|id| clauses.iter().any(|clause| clause.id == id)),
                "{}",
                leg.id
            );
        }
    }
}
