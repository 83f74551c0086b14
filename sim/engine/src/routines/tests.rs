//! Adding routines, from bytes and from sound and damaged ELF files.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::Routines;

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
fn routines_must_lie_above_the_built_in_ones_and_in_memory() {
    let mut routines = Routines::default();
    assert!(routines.words().all(|(address, _)| address < Routines::FIRST_FREE));
    assert!(routines.add(Routines::FIRST_FREE - 1, &[1]).is_err() && routines.add(0xffff, &[1, 2]).is_err());
    assert!(routines.add_elf(b"\x7fELF").is_err());
    assert_eq!(routines, Routines::default());
    routines.add(0xfffd, &[1, 2, 3]).unwrap();
    assert_eq!(routines.words().last(), Some((0xfffc, 0x0302_0100)));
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
}
