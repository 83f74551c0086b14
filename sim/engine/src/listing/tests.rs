//! A listing's text: what it means, how it is refused, and that it is written as it is read.

use nearbank_circuits::float::Arithmetic;
use nearbank_circuits::isa::{Cell, Channels, Instruction, Opcode, Operand, Words};
use nearbank_circuits::pim::Format;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Listing, Routines};

fn parse(text: &str) -> Listing {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error:#}"))
}

#[test]
fn unnamed_operands_are_in_cent_s_order() {
    let (mask, third, cell) = (Channels(3), Channels(1 << 3), Cell { bank: 7, row: 5, column: 6 });
    let (shared, spread) = (Words::shared(9, 1), Words::spread(9, 1));
    let cases = [
        ("MAC_ABK 3 4 5 6 8", Instruction::mac_abk(mask, 4, cell, Operand::Buffer(0), 8, false)),
        ("MAC_SBK 3 4 7 5 6 8 slot=2 fresh", Instruction::mac_sbk(mask, 4, cell, 2, 8, true)),
        ("EW_MUL 3 4 5 6 bank=7", Instruction::ew_mul(mask, 4, cell, Operand::Neighbour)),
        ("AF 3 5 8", Instruction::af(mask, 1, 5, 8)),
        ("COPY_BKGB 3 4 5 6 bank=7", Instruction::copy_bkgb(mask, 4, cell, 0)),
        ("COPY_GBBK 3 4 5 6 bank=7 slot=1", Instruction::copy_gbbk(mask, 4, cell, 1)),
        ("WR_SBK 3 4 7 5 6 9", Instruction::wr_sbk(third, 4, cell, shared)),
        ("RD_SBK 3 4 7 5 6 9", Instruction::rd_sbk(third, 4, cell, spread)),
        ("WR_ABK 3 5 6 9 2", Instruction::wr_abk(third, cell, 2, shared)),
        ("WR_BIAS 3 9", Instruction::wr_bias(mask, 1, 0, shared)),
        ("RD_MAC 3 9 8 format=low", Instruction::rd_mac(mask, 1, 8, Format::Low, spread)),
        ("WR_GB 3 4 6 9 spread", Instruction::wr_gb(mask, 4, 6, spread)),
        ("EXP 4 9 20", Instruction::exp(4, 9, 20)),
        ("RED 4 9 20 op=max fill", Instruction::red(4, 9, 20, Arithmetic::Max, true)),
        ("ACC 4 9 20 op=subtract", Instruction::acc(4, 9, 20, Arithmetic::Subtract)),
        ("RD_HOST 4 9", Instruction::rd_host(4, 9)),
        ("WR_HOST 4 9", Instruction::wr_host(4, 9)),
        ("SEND_CXL 31 9 20 count=4", Instruction::send_cxl(31, 4, 20, 9)),
        ("BCAST_CXL 3 9 20", Instruction::bcast_cxl(3, 1, 20, 9)),
        ("RECV_CXL 4 20", Instruction::recv_cxl(4, 20)),
        ("RISCV 4 reciprocal 9 20 argument=-2", Instruction::riscv(4, Routines::RECIPROCAL, 9, 20, 0xffff_fffe)),
        ("RISCV 4 inverse_root 9 20 argument=1.5", Instruction::riscv(4, Routines::INVERSE_ROOT, 9, 20, 0x3fc0_0000)),
    ];
    for (text, instruction) in cases {
        assert_eq!(parse(text).instructions(), [instruction], "{text}");
    }
    assert!(Opcode::ALL.iter().all(|&opcode| cases.iter().any(|case| case.1.opcode == opcode)));
}

/// Worked out by hand from the table in docs/isa.md.
#[test]
fn the_encoding_is_the_documented_one() {
    let encoded = |text| parse(text).instructions()[0].encode();
    let mac = 3 | 16 << 32 | 3 << 37 | 7 << 82 | 5 << 86 | 6 << 100 | 2 << 106 | 8 << 112 | 1 << 118;
    assert_eq!(encoded("MAC_SBK 3 4 7 5 6 8 slot=2 fresh"), mac);
    let read = 3 | 10 << 32 | 9 << 59 | 5 << 70 | 1 << 78 | 2 << 119;
    assert_eq!(encoded("RD_MAC 3 9 0 stride=5 format=low"), read);
    assert_eq!(encoded("RED 1 0 20 op=max fill"), 12 << 32 | 20 << 48 | 2 << 79 | 1 << 81);
    assert_eq!(encoded("SEND_CXL 5 9 20 count=4"), 18 << 32 | 3 << 37 | 9 << 48 | 20 << 59 | 5 << 112);
    assert_eq!(encoded("RISCV 1 0x2000 0 0 argument=77"), 77 | 17 << 32 | 0x800 << 86);
}

#[test]
fn loosely_typed_text_is_the_same_listing() {
    let tidy = ".bank 1 2 3 4 16*0x3f80\n.input 16*-2\nRED 1 16 0 op=max fill\nRISCV 1 reciprocal 0 0\n";
    let loose = "\u{feff}\r\n\t.BANK 1,2,\t3, 4, 8*1 8*0X3F80 # one\r\n\r\n.Input 16*-2e0;two\r\
        red\tsource = 0, 1, 0x10, OP =Max, Fill=yes, // three\r\n ,,\n  Riscv 0b1 RECIPROCAL 0_0 +0";
    assert_eq!(parse(loose), parse(tidy));
}

#[test]
fn decimals_round_once_to_nearest_even() {
    let decimals = ".input 1.00390625 1.01171875 1.003906250001 -1.011718749999 -0 inf -inf nan 3.39e38 7*1e-50";
    let bits = ".input 0x3f80 0x3f82 0x3f81 0xbf81 0x8000 0x7f80 0xff80 0x7fc0 0x7f7f 7*0x0";
    assert_eq!(parse(decimals), parse(bits));
}

#[test]
fn an_error_gives_the_line_and_the_cause() {
    for (line, cause) in [
        ("MAC_AKB 1 1 0 0 0", "there is no instruction \"MAC_AKB\"; did you mean `MAC_ABK`?"),
        ("EXP 1 0 sorce=1", "EXP has no operand \"sorce\"; did you mean `source`?"),
        ("MUL 1 2 3", "there is no instruction \"MUL\""),
        ("EXP 1 2", "source is missing from `EXP count target source`"),
        ("EXP 1 2 3 4", "\"4\" is one operand too many"),
        ("EXP 1 2 3 fill=1", "EXP has no operand \"fill\""),
        ("EXP 1 2 3 count=1", "count is given twice"),
        ("EXP 0 2 3", "count must be from 1 to 2048, not 0"),
        ("EXP -1 2 3", "count cannot be \"-1\""),
        ("EXP 1 2 source=", "`=` needs a name before it and a value after it"),
        ("EXP 2 2 3", "source and target must be the same words"),
        ("EXP 2 2047 3", "Shared Buffer words 2047 to 2048 run past the last"),
        ("RED 1 0 0 op=subtract", "RED cannot subtract"),
        ("MAC_ABK 0 1 0 0 0", "the mask names no channel"),
        ("MAC_ABK 1 2 0 63 0", "columns 63 to 64 run past the last"),
        ("MAC_ABK 1 1 0 0 0 by=64", "by must be from 0 to 63"),
        ("RD_MAC 0x80000001 2017 0", "Shared Buffer words 2017 to 2048"),
        ("WR_SBK 0xff 1 0 0 0 0", "there is no channel 255"),
        ("SEND_CXL 32 0 0", "device must be from 0 to 31, not 32"),
        ("BCAST_CXL 0 0 0", "devices must be from 1 to 31, not 0"),
        ("SEND_CXL 1 0 2047 count=2", "Shared Buffer words 2047 to 2048 run past the last"),
        ("RISCV 1 sine 0 0", "routine cannot be \"sine\""),
        ("RISCV 1 2 0 0", "the routine at 0x2 is not on a multiple of 4"),
        ("RISCV 1 inverse_root 0 0 argument=576", "inverse_root takes an FP32; write argument=576.0"),
        (".word 1", "there is no directive \".word\""),
        (".input 1 2 3", "a word needs 16 values, and the line has 3"),
        (".input 16*1e39", "\"16*1e39\" is not a BF16"),
        (".input 99999999999*0", "there are more values than the 2048 words"),
        (".bank 0 16 0 0 16*0", "`.bank channel bank row column values` needs a bank from 0 to 15"),
        (".bank 0 0 0 63 32*0", "there are more values than the 1 words"),
    ] {
        let error = format!("{:#}", format!("# first\r\n\r\n{line}").parse::<Listing>().unwrap_err());
        assert!(error.starts_with(&format!("line 3: {cause}")), "{line}: {error}");
    }
}

#[test]
fn a_short_text_cannot_ask_for_unbounded_data() {
    let error = ".input 32768*0\n".repeat(100_000).parse::<Listing>().unwrap_err();
    assert_eq!(format!("{error:#}"), "line 8193: a program has at most 16777216 words");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_listing_survives_its_text(
        words in prop::collection::vec(prop::array::uniform16(prop_oneof![any::<u16>(), Just(0)]), 0..5),
        (channel, bank, row, column) in (0..32usize, 0..16usize, 0..16_384usize, 0..64usize),
        argument in prop_oneof![any::<u32>(), 0..4u32],
        comment in "(.|\r|\n){0,20}",
    ) {
        let mut listing = Listing::default();
        for word in words {
            listing.comment(&comment);
            listing.push(Instruction::riscv(1, Routines::INVERSE_ROOT, 2, 3, argument));
            listing.store(channel, Cell { bank, row, column }, word);
            listing.input(word);
        }
        prop_assert_eq!(parse(&listing.to_string()), listing);
    }

    #[test]
    fn any_line_is_assembled_or_refused_in_one_line(
        name in "RISCV|RD_MAC|WR_ABK|EW_MUL|\\.bank|\\.input",
        operands in "( (by=|=|\\*|0x|-)?([0-9]{1,2}|[0-9]{10,21}|\\PC{0,3})){0,7}",
    ) {
        let line = name + &operands;
        match line.parse::<Listing>() {
            Ok(listing) => prop_assert_eq!(parse(&listing.to_string()), listing),
            Err(error) => {
                let message = format!("{error:#}");
                prop_assert!(message.starts_with("line 1: ") && !message.contains('\n'));
            }
        }
    }
}
