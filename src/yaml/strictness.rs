//! What libyaml, and so opentide, refuses although YAML 1.2 allows it: stray tabs above all.
//!
//! A port of libyaml decides. It is slow, so only a file with one of these signs is put to it.

use std::io::Read;

use super::Error;
use crate::source::Span;
use crate::text::without_bom;

/// A tab in a line's indentation, a control character, or a line break that only YAML 1.1 has.
pub fn has_doubtful_bytes(text: &str) -> bool {
    let bytes = text.as_bytes();
    // Free of branches, so that it compiles to vector instructions.
    let control = |byte: u8| {
        (byte < 0x20) & (byte != b'\n') & (byte != b'\r') & (byte != b'\t') | (byte == 0x7f)
    };
    let indents = |tab: usize| {
        bytes[..tab]
            .iter()
            .rfind(|byte| !b" -?:".contains(byte))
            .is_none_or(|byte| b"\r\n\xbf".contains(byte))
    };
    let unusual = |at: usize| {
        matches!(
            bytes[at..],
            [0xc2, 0x80..=0x9f, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..] | [0xef, 0xbf, 0xbe | 0xbf, ..]
        )
    };
    bytes
        .iter()
        .fold(false, |found, &byte| found | control(byte))
        || memchr::memchr_iter(b'\t', bytes).any(indents)
        || memchr::memchr3_iter(0xc2, 0xe2, 0xef, bytes).any(unusual)
}

pub fn check_characters(text: &str) -> Result<(), Error> {
    let forbidden = |c: char| {
        c.is_control() && !"\t\n\r\u{85}".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.char_indices()
        .find(|(_, c)| forbidden(*c))
        .map_or(Ok(()), |(at, c)| {
            Err(Error {
                span: (at..at + c.len_utf8()).into(),
                message: format!("YAML does not allow the character U+{:04X}", c as u32),
            })
        })
}

/// For text that has already parsed, and so is within the limits.
pub fn check_syntax(text: &str) -> Result<(), Error> {
    let body = without_bom(text);
    let mut parser = libyaml_safer::Parser::new();
    // The port panics if the text ends inside a block scalar.
    parser.set_input(body.as_bytes().chain(&b"\n"[..]));
    let Some(error) = parser.find_map(Result::err) else {
        return Ok(());
    };
    let offset = error.problem_mark().map_or(0, |mark| mark.index as usize);
    let at = text.floor_char_boundary(text.len() - body.len() + offset);
    let message = if text[at..].starts_with('\t') {
        "opentide's YAML reader does not allow a tab here; use spaces".to_owned()
    } else if text[..at].contains(['\u{85}', '\u{2028}', '\u{2029}']) {
        "an invisible line separator above ends its line early in YAML 1.1; remove it".to_owned()
    } else {
        format!("invalid YAML 1.1: {}", error.problem())
    };
    Err(Error {
        span: Span::at(at),
        message,
    })
}
