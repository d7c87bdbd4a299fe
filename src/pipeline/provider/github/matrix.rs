//! The jobs that a matrix stands for.

use super::Item;

const MAX_VARIANTS: usize = 8;

/// Copies of a job, enough for each value of its matrix to be in one.
pub fn variants(job: &Item) -> Vec<Item> {
    let matrix = job.get("strategy").get("matrix");
    let axes = matrix
        .entries()
        .iter()
        .filter(|(name, _)| name != "include" && name != "exclude");
    let row = |index: usize| {
        let value = |(name, values): &(String, Item)| {
            let values = values.items();
            let value = values.get(index).or(values.last())?.text()?;
            Some((name.clone(), value.to_owned()))
        };
        axes.clone().filter_map(value).collect::<Vec<_>>()
    };
    let longest = axes.clone().map(|(_, values)| values.items().len()).max();
    let included = matrix
        .get("include")
        .items()
        .iter()
        .map(|row| row.pairs(""));
    let bound = |row: Vec<(String, String)>| {
        let mut job = job.clone();
        let named = row
            .into_iter()
            .map(|(name, value)| (format!("matrix.{name}"), value));
        job.bind(&named.collect::<Vec<_>>());
        job
    };
    let rows = (0..longest.unwrap_or(0)).map(row).chain(included);
    let variants: Vec<_> = rows.take(MAX_VARIANTS).map(bound).collect();
    if variants.is_empty() {
        vec![job.clone()]
    } else {
        variants
    }
}
