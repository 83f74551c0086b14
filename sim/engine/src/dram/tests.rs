//! What the cells hold, and the memory that they take for it.

use std::collections::HashMap;

use allocation_counter::measure;
use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::{BANKS, COLUMNS, Timing};
use nearbank_spec::DeviceSize;
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{Cells, Listing, Machine, MachineOptions, Word, from_port_words};

const WORD_BYTES: usize = size_of::<Word>();
const ROW_WORDS: usize = BANKS * COLUMNS;

/// The bytes that are still allocated after `work`.
fn kept_by(work: impl FnOnce()) -> usize {
    measure(work).bytes_current.try_into().unwrap()
}

#[test]
fn memory_follows_the_words_written() {
    const WRITTEN_ROWS: usize = 64;
    for words in [1, 2, 16, 64, 128, 129, 512, ROW_WORDS] {
        let mut cells = Cells::default();
        let cell = |row, word| Cell { bank: word / COLUMNS, row, column: word % COLUMNS };
        let fill = |row| (0..words).for_each(|word| cells.write(cell(row, word), &[1; 16]));
        let ratio = kept_by(|| (0..WRITTEN_ROWS).for_each(fill)) as f64 / (WRITTEN_ROWS * words * WORD_BYTES) as f64;
        let most = match words {
            ..=128 => 3.0,
            ROW_WORDS => 1.001,
            _ => 8.0,
        };
        assert!((1.0..=most).contains(&ratio), "{words} words in each row take {ratio} times their size");
    }
}

#[test]
fn a_word_in_each_of_many_rows_takes_little_memory_however_it_comes() {
    const WRITTEN_ROWS: usize = 1024;
    const CHANNELS: usize = 2;
    let options = MachineOptions::new(DeviceSize::new(CHANNELS, 1).unwrap(), Timing::gddr6(250.0).unwrap());
    let kept_after = |text: &str| {
        let (listing, mut machine) = (text.parse::<Listing>().unwrap(), Machine::new(&options).unwrap());
        listing.run(&mut machine, None).unwrap();
        let cells = (0..CHANNELS).map(|channel| std::mem::take(machine.cells(channel))).collect::<Vec<_>>();
        assert_eq!(cells[1].read(Cell { row: WRITTEN_ROWS - 1, ..Cell::default() }), [0x3f80; 16]);
        measure(|| drop(cells)).bytes_current.unsigned_abs() as usize
    };
    let each_row = |line: fn(usize) -> String| (0..WRITTEN_ROWS).map(line).collect::<String>();
    let by_instruction = each_row(|row| format!("WR_SBK channels=3 1 0 {row} 0 0\n"));
    let by_directive = each_row(|row| format!(".bank 0 0 {row} 0 16*1\n.bank 1 0 {row} 0 16*1\n"));
    for text in [format!(".input 16*1\nWR_HOST 1 0\n{by_instruction}"), by_directive] {
        let (kept, written) = (kept_after(&text), CHANNELS * WRITTEN_ROWS * WORD_BYTES);
        assert!((written..3 * written).contains(&kept), "{kept} bytes for {written}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn cells_read_as_last_written_in_sparse_and_dense_rows(
        writes in prop::collection::vec(
            (0..BANKS, prop::sample::select(vec![0, 0, 5, DeviceSize::WIDEST.rows() - 1]), 0..COLUMNS),
            0..600,
        ),
    ) {
        let mut count = 0;
        let background = Cells::patterned(3, || {
            count += 1;
            [count; 16]
        });
        let (mut cells, mut expected) = (background.clone(), HashMap::new());
        for (&(bank, row, column), number) in writes.iter().zip(10_000..) {
            let word: Word = std::array::from_fn(|lane| number + lane as u16);
            cells.write(Cell { bank, row, column }, &word);
            expected.insert((bank, row, column), word);
        }
        for row in [0, 1, 5, DeviceSize::WIDEST.rows() - 1] {
            for (bank, column) in (0..ROW_WORDS).map(|word| (word % BANKS, word / BANKS)) {
                let cell = Cell { bank, row, column };
                let word = expected.get(&(bank, row, column)).copied().unwrap_or_else(|| background.read(cell));
                let in_stripe = from_port_words(cells.stripe(row, column).iter().map(|piece| piece.0[bank]));
                prop_assert_eq!([cells.read(cell), in_stripe], [word; 2]);
            }
        }
        prop_assert_eq!(cells == background, writes.is_empty());
    }
}
