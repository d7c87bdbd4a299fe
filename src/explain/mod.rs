//! What a diagnostic, a leg or a fault means, drawn from the catalogues.

#[cfg(test)]
mod pages;

use anyhow::Result;
use serde::Serialize;

use crate::opentide::reference;
use crate::runner::{Fault, Leg, Suite, sabotage};
use crate::suites;
use crate::validate::catalogue::{self, Code};

#[derive(Debug, Serialize)]
pub struct Topic {
    pub id: String,
    pub kind: String,
    pub summary: String,
    pub sections: Vec<Section>,
}

#[derive(Debug, Serialize)]
pub struct Section {
    pub title: &'static str,
    pub text: String,
}

impl Topic {
    fn new(id: &str, kind: String, summary: &str, sections: Vec<(&'static str, String)>) -> Self {
        let sections = sections
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(title, text)| Section { title, text });
        Self {
            id: id.to_owned(),
            kind,
            summary: summary.to_owned(),
            sections: sections.collect(),
        }
    }

    /// Its id, and the id's last part.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.id.as_str()).chain(self.id.rsplit('.').next())
    }

    pub fn answers_to(&self, id: &str) -> bool {
        self.names().any(|name| name == id)
    }
}

pub fn codes() -> Vec<Topic> {
    let topic = |code: &Code| {
        let why = textwrap::fill(code.explanation, 92);
        let sections = vec![
            ("Why", why),
            ("Example, wrong", code.wrong.into()),
            ("Example, right", code.right.into()),
        ];
        Topic::new(code.id, code.level.name().into(), code.summary, sections)
    };
    let of_deploy = reference::codes::ALL.iter().copied();
    catalogue::all().chain(of_deploy).map(topic).collect()
}

pub fn topics() -> Result<Vec<Topic>> {
    let mut topics = codes();
    for suite in suites::ALL {
        topics.extend(of_suite(*suite)?);
    }
    Ok(topics)
}

/// Each fault of a suite, with the ids of the legs that it must trip.
fn tripped(suite: &dyn Suite, legs: &[Leg]) -> Result<Vec<(Fault, Vec<String>)>> {
    let with_legs = |fault| {
        let ids = sabotage::named_legs(&fault, legs)?
            .into_iter()
            .map(|leg| leg.id)
            .collect();
        Ok((fault, ids))
    };
    suite.faults().into_iter().map(with_legs).collect()
}

fn of_suite(suite: &dyn Suite) -> Result<Vec<Topic>> {
    let (name, legs, clauses) = (suite.name(), suite.legs(), suite.clauses());
    let faults = tripped(suite, &legs)?;
    let mut topics = Vec::new();
    for leg in &legs {
        let cited = clauses
            .iter()
            .filter(|clause| leg.clauses.iter().any(|id| id == clause.id));
        let cited: Vec<_> = cited.map(|clause| clause.statement).collect();
        let catches = faults.iter().filter(|(_, ids)| ids.contains(&leg.id));
        let catches: Vec<_> = catches
            .map(|(fault, _)| format!("{}: {}", fault.name, fault.summary))
            .collect();
        let sections = vec![
            ("The contract says", cited.join("\n")),
            ("Example faults that it catches", catches.join("\n")),
            ("Run it", format!("shakedown run {name} --leg {}", leg.id)),
        ];
        topics.push(Topic::new(
            &leg.id,
            format!("{name} leg"),
            &leg.requirement,
            sections,
        ));
    }
    for clause in &clauses {
        let citing = legs
            .iter()
            .filter(|leg| leg.clauses.iter().any(|id| id == clause.id));
        let citing: Vec<_> = citing.map(|leg| leg.id.as_str()).collect();
        let sections = vec![
            ("Witnessed by", citing.join("\n")),
            (
                "Why no leg can witness it",
                clause.unobservable.unwrap_or_default().into(),
            ),
        ];
        topics.push(Topic::new(
            &format!("{name}/{}", clause.id),
            format!("{name} requirement"),
            clause.statement,
            sections,
        ));
    }
    let example = |build: &str| {
        (
            "Example",
            format!("shakedown sabotage {name} --only {build}"),
        )
    };
    for (fault, ids) in &faults {
        let sections = vec![("Caught by", ids.join("\n")), example(&fault.name)];
        topics.push(Topic::new(
            &fault.name,
            format!("{name} fault"),
            &fault.summary,
            sections,
        ));
    }
    for variant in suite.variants() {
        topics.push(Topic::new(
            &variant.name,
            format!("legal {name} variant"),
            &variant.summary,
            vec![example(&variant.name)],
        ));
    }
    Ok(topics)
}
