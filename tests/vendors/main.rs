//! `serve vendors` as another project's tests would use it, and `run opentide` on hostile CLIs.

mod mocks;
mod served;
mod subjects;

use served::{SHAKEDOWN, interrupt};
