//! The readers of text and of ELF files, on damaged input.

use nearbank_engine::text::{decode, lines};
use nearbank_engine::{Listing, Routines};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

/// An RV32IM executable whose one function, `f`, returns.
fn executable() -> Vec<u8> {
    let start = Routines::FIRST_FREE;
    let parts: [&[u32]; 9] = [
        // The file's header, and its one segment.
        &[0x464c_457f, 0x01_0101, 0, 0, 0xf3_0002, 1, start, 52, 124, 0, 0x20_0034, 0x28_0001, 4],
        &[1, 84, start, start, 4, 4, 5, 4],
        // The code, two symbols, and their names.
        &[0x8067],
        &[0, 0, 0, 0, 1, start, 4, 0x1_0012],
        &[0x6600],
        // The sections: none, code, symbols and names.
        &[0; 10],
        &[0, 1, 6, start, 84, 4, 0, 0, 4, 0],
        &[0, 2, 0, 0, 88, 32, 3, 1, 4, 16],
        &[0, 3, 0, 0, 120, 4, 0, 0, 1, 0],
    ];
    parts.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn the_undamaged_executable_is_read() {
    let mut routines = Routines::default();
    routines.add_elf(&executable()).unwrap();
    assert_eq!(routines.symbols().last(), Some(&("f".into(), Routines::FIRST_FREE)));
    assert_eq!(routines.words().last(), Some((Routines::FIRST_FREE, 0x8067)));
}

#[test]
fn a_short_text_cannot_ask_for_unbounded_data() {
    let error = ".input 32768*0\n".repeat(100_000).parse::<Listing>().unwrap_err();
    assert_eq!(format!("{error:#}"), "line 8193: a program has at most 16777216 words");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_damaged_executable_is_read_or_changes_nothing(damage in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let (mut bytes, mut routines) = (executable(), Routines::default());
        damage.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        prop_assert!(routines.add_elf(&bytes).is_ok() || routines == Routines::default());
    }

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
