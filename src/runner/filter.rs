//! Choosing legs by glob.

use anyhow::{Context, Result, bail};
use globset::Glob;

use super::Leg;
use crate::text;

/// No globs means every leg.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    globs: Vec<globset::GlobMatcher>,
}

impl Filter {
    pub fn new(globs: &[String]) -> Result<Self> {
        let compile = |glob: &String| {
            let parsed = Glob::new(glob).with_context(|| format!("`{glob}` is not a glob"))?;
            Ok(parsed.compile_matcher())
        };
        Ok(Self {
            globs: globs.iter().map(compile).collect::<Result<_>>()?,
        })
    }

    pub fn select(&self, legs: &[Leg]) -> Vec<Leg> {
        let wanted = |leg: &&Leg| {
            self.globs.is_empty() || self.globs.iter().any(|glob| matches(glob, &leg.id))
        };
        legs.iter().filter(wanted).cloned().collect()
    }

    /// A glob that matches nothing is a typo, and must not look like a clean run.
    pub fn check_against(&self, legs: &[Leg]) -> Result<()> {
        for glob in &self.globs {
            if !legs.iter().any(|leg| matches(glob, &leg.id)) {
                let glob = glob.glob().glob();
                let names = legs
                    .iter()
                    .flat_map(|leg| [leg.id.as_str(), short_name(&leg.id)]);
                bail!(
                    "no leg matches `{glob}` (`--list` shows them){}",
                    text::did_you_mean(glob, names)
                );
            }
        }
        Ok(())
    }
}

fn matches(glob: &globset::GlobMatcher, id: &str) -> bool {
    glob.is_match(id) || glob.is_match(short_name(id))
}

fn short_name(id: &str) -> &str {
    id.rsplit('.').next().unwrap_or(id)
}
