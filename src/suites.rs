//! The list of conformance suites.

use crate::runner::Suite;
use crate::text;

pub const ALL: &[&dyn Suite] = &[
    &crate::openwop::OpenWop,
    &crate::opentide::OpenTide,
    &crate::openagents::OpenAgents,
];

pub fn named(name: &str) -> Result<&'static dyn Suite, String> {
    let found = ALL.iter().copied().find(|suite| suite.name() == name);
    found.ok_or_else(|| {
        let names: Vec<_> = ALL.iter().map(|suite| suite.name()).collect();
        format!("the suites are {}", text::list(&names, "and"))
    })
}
