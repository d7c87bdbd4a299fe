//! The shell reader on its own. The model's tests compare its meaning with Bash.

use super::parse;
use crate::pipeline::files::{Place, Script};

fn read(text: &str) -> Result<Vec<String>, String> {
    let program = parse(&Script::at(text, Place::default())).map_err(|error| error.message)?;
    Ok(program
        .commands
        .into_iter()
        .map(|(_, command)| command)
        .collect())
}

#[test]
fn comments_and_here_documents_hold_no_commands() {
    let script = "# rm a\ncat <<'END' # rm b\nrm c\nEND\nif x; then y \\\n  \"z\"; fi";
    assert_eq!(read(script).unwrap(), ["cat <<END", "x", "y z"]);
}

#[test]
fn an_unfinished_construct_is_named() {
    assert_eq!(read("if x; then y").unwrap_err(), "expected `fi`");
    assert_eq!(read("echo \"$(x)").unwrap_err(), "expected `\"`");
}

#[test]
fn nesting_is_limited() {
    for opener in ["( ", "$( ", "{ ", "\"${x:-", "f() "] {
        let error = read(&opener.repeat(10_000)).unwrap_err();
        assert!(error.contains("nesting"), "{opener}: {error}");
    }
}
