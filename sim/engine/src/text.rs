//! What the readers of every text format share.

use anyhow::{Result, bail};
pub use nearbank_circuits::isa::{nearest, quoted, words};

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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn lines_survive_every_encoding_and_line_end(
            typed in prop::collection::vec("\\PC{1,5}", 1..5),
            end in "\n|\r\n|\r",
        ) {
            let text = format!("\u{feff}{}", typed.join(&end));
            let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
            for bytes in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
                let read = decode(&bytes).unwrap();
                prop_assert!(lines(&read).eq((1..).zip(typed.iter().map(String::as_str))));
            }
        }
    }
}
