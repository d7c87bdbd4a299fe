//! Reading a user's file within limits, and turning byte offsets into lines and columns.

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn at(offset: usize) -> Self {
        (offset..offset).into()
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the file cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("this is not a regular file")]
    NotAFile,
    #[error("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("the file is not UTF-8 (byte {byte:#04x} at offset {offset}); save it as UTF-8")]
    NotUtf8 { offset: usize, byte: u8 },
}

impl ReadError {
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::NotUtf8 { offset, .. } => Some(Span::at(*offset)),
            _ => None,
        }
    }
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    // Opening a named pipe would otherwise wait for a writer.
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(ReadError::NotAFile);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The whole text, with its byte order mark if it has one.
pub fn read(path: &Path) -> Result<String, ReadError> {
    String::from_utf8(read_bytes(path)?).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        ReadError::NotUtf8 {
            offset,
            byte: error.as_bytes()[offset],
        }
    })
}

/// One-based. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The lines of a text. LF, CRLF and a lone CR each end one.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        let first = text.len() - crate::text::without_bom(text).len();
        Self {
            text,
            starts: std::iter::once(first)
                .chain(breaks.map(|at| at + 1))
                .collect(),
        }
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset).max(self.starts[0]);
        let line = self.starts.partition_point(|&start| start <= offset);
        Position {
            line,
            column: self.text[self.starts[line - 1]..offset].chars().count() + 1,
        }
    }

    /// Where a line is, without its line ending.
    pub fn range(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.starts.get(line.checked_sub(1)?)?;
        let end = self.starts.get(line).copied().unwrap_or(self.text.len());
        Some(start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len())
    }

    pub fn line(&self, line: usize) -> Option<&'a str> {
        Some(&self.text[self.range(line)?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_ignore_the_mark_and_count_characters() {
        let text = "\u{feff}é: x\r\nb\rc";
        let lines = Lines::new(text);
        let at = |needle| lines.position(text.find(needle).unwrap());
        assert_eq!(at("x"), Position { line: 1, column: 4 });
        assert_eq!(at("c"), Position { line: 3, column: 1 });
        assert_eq!(lines.line(1), Some("é: x"));
    }
}
