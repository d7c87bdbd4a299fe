//! `validate query --live`, as far as RFC 0010 governs it: the refusal that precedes any call.

use anyhow::Result;

use super::Job;
use super::rule::Rule;

/// Reports each rule that may not be sent to a vendor.
pub fn refuse(job: &Job) -> Result<()> {
    job.check_configuration()?;
    for rule in Rule::load_all(job, &(job.seams.rule_files)(job)) {
        if let Err(refusal) = rule.body {
            job.report(*refusal);
        }
    }
    Ok(())
}
