//! The reference control plane: HTTP in `api`, effects in `plane`, pure decisions in `rules`.

pub mod api;
pub mod authority;
pub mod clock;
pub mod lifecycle;
pub mod plane;
pub mod policy;
pub mod provider;
pub mod records;
mod redact;
pub mod refusal;
pub mod rules;
pub mod seed;
pub mod store;
pub mod worker;
