//! What the readers of every text format share.

use anyhow::{Result, bail};
pub use nearbank_circuits::isa::nearest;

/// The text of a file: UTF-8, or UTF-16 after a byte-order mark, as Windows PowerShell writes it.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let is_bad = |(_, line): &(usize, &str)| line.contains([char::REPLACEMENT_CHARACTER, '\0']);
        bail!("line {} is not UTF-8 text; save the file as UTF-8", lines(&text).find(is_bad).map_or(1, |line| line.0));
    }
    Ok(text.into_owned())
}

/// The lines with their numbers, from 1. They may end in LF, CRLF or CR, and start with a byte-order mark,
/// as where files were joined.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(|line| line.trim_start_matches('\u{feff}')))
}

/// What precedes `//` and each of `marks`.
pub fn without_comment<'a>(line: &'a str, marks: &[char]) -> &'a str {
    let code = line.split_once(marks).map_or(line, |(code, _)| code);
    code.split_once("//").map_or(code, |(code, _)| code)
}

/// The words of a line, between spaces and commas.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

/// The start of a user's text, quoted and escaped for a message of one line.
pub fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}
