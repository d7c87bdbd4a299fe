//! The programs that the model knows.

use super::call::{Answer, Call, exit, print};
use super::outcome::Event;
use super::world::World;
use super::{file_tools, filters, git, opentide};
use crate::pipeline::{INSTALLERS, UNKNOWN};

/// They change nothing that matters here, and what they print is not known.
const HARMLESS: [&str; 28] = [
    "chmod",
    "chown",
    "curl",
    "date",
    "df",
    "du",
    "free",
    "hostname",
    "id",
    "logger",
    "md5sum",
    "nproc",
    "printenv",
    "sha256sum",
    "shuf",
    "sleep",
    "ssh-add",
    "ssh-keyscan",
    "stat",
    "sync",
    "tput",
    "tree",
    "uname",
    "uptime",
    "uuidgen",
    "wget",
    "which",
    "whoami",
];

pub fn run(world: &mut World, program: &str, call: &Call) -> Answer {
    let first = call.arguments.first().map_or("", String::as_str);
    match program {
        "git" => git::run(world, call),
        "opentide" | "shakedown" => opentide::run(world, call),
        "gh" if first == "auth" => {
            world.record(Event::SignedIn);
            exit(0)
        }
        _ if call.arguments == ["--version"] || call.arguments == ["-V"] => print(UNKNOWN),
        "make" => {
            // Not followed, but opened so that a forbidden flag in it is listed.
            world.read(&call.path("Makefile"));
            None
        }
        "ssh-agent" => exit(0),
        "gh" if ["issue", "label"].contains(&first)
            || call.arguments.get(1).is_some_and(|word| word == "comment") =>
        {
            print(UNKNOWN)
        }
        _ if HARMLESS.contains(&program) || INSTALLERS.contains(&program) => print(UNKNOWN),
        _ => file_tools::run(world, program, call).or_else(|| filters::run(world, program, call)),
    }
}
