//! Random TLPs: sound, unsupported and malformed.

use rand::Rng;

use super::TARGET;
use crate::golden::pcie::*;
use crate::rig::{Random, pick};

fn dwords(random: &mut Random, count: usize) -> Vec<u32> {
    (0..count).map(|_| random.random()).collect()
}

fn memory(random: &mut Random, model: &EndpointModel) -> Tlp {
    let (is_write, longest) = (random.random::<bool>(), model.longest_payload());
    let length = match random.random_range(0..24) {
        0 => longest + pick(random, &[0, 0, 1]),
        1 if !is_write => random.random_range(1..100),
        2..12 => 1,
        _ => random.random_range(2..8),
    };
    let base = model.bar ^ pick(random, &[0, 0, 0, 0, 0, 0, 0, BAR_BYTES, 1 << 40]);
    let anywhere = 4 * random.random_range(0..BAR_BYTES / 4);
    let offset = pick(random, &[anywhere, anywhere, anywhere, anywhere | 0xff0]);
    let mut tlp = Tlp::memory(HOST, base + offset, length, dwords(random, if is_write { length } else { 0 }));
    if random.random() {
        tlp.header[1] &= random.random::<u32>() | !0xff;
    }
    // Any traffic class, attributes and tag.
    tlp.header[0] |= random.random::<u32>() & 0x00fc_3000;
    tlp
}

/// Bus Master Enable and the ID stay as they are, since DMA may be under way.
fn setting(random: &mut Random) -> Tlp {
    let any: u32 = random.random();
    let (register, data) = match random.random_range(0..8) {
        0 => (BASE_ADDRESS_0, any),
        1 => (BASE_ADDRESS_1, pick(random, &[0, any])),
        2 => (PM_CTRL, pick(random, &[0, 1, 2])),
        3..6 => (EXP_DEVCTL, any & pick(random, &[!0xe, !0])),
        _ => (COMMAND, any & pick(random, &[!0x100, !0]) | COMMAND_MASTER | pick(random, &[2, 2, 2, 0])),
    };
    let mut tlp = Tlp::configuration(TARGET, register, Some(data));
    tlp.header[1] &= pick(random, &[!0, !0, any | !0xf]);
    tlp
}

/// Of any type and format, with the payload that its header announces.
fn of_any_type(random: &mut Random) -> Tlp {
    let code = pick(random, &[1, 2, 3, 4, 5, 10, 11, 12, 13, 14, 15, 16, 19, 20, 27]);
    let (format, length) = (random.random_range(0..4), pick(random, &[1, 1, 2]));
    let origin = match code {
        16.. => pick(random, &[0x00, 0x14, 0x19, 0x20, 0x41, 0x50, 0x7e, 0x7f]),
        _ if length == 1 => 0x0f,
        _ => 0xff,
    };
    let header = [format << 29 | code << 24 | length, HOST << 16 | origin, random.random(), random.random()];
    Tlp { header, payload: dwords(random, if format & 2 == 0 { 0 } else { length as usize }) }
}

fn damage(random: &mut Random, tlp: &mut Tlp) {
    match random.random_range(0..8) {
        0 => drop(tlp.payload.pop()),
        1 => {
            let extra = pick(random, &[1, 1, 2, 2, 2, 70, 300]);
            tlp.payload.extend(dwords(random, extra));
        }
        2 if tlp.type_code() < 16 => tlp.header[0] |= POISONED,
        3 => {
            tlp.header[0] |= DIGEST;
            tlp.payload.push(random.random());
        }
        4 => tlp.header[1] ^= 1 << random.random_range(0..8),
        5 => tlp.header[2] ^= 1 << random.random_range(0..32),
        _ => tlp.header[0] ^= 1 << random.random_range(0..32),
    }
}

/// A third of them are damaged.
pub(super) fn random_request(random: &mut Random, model: &EndpointModel) -> Tlp {
    let mut tlp = match random.random_range(0..16) {
        0 | 1 => return setting(random),
        2..6 => {
            let register = pick(random, &[COMMAND, COMMAND, EXP_DEVCTL, EXP_DEVCTL, BASE_ADDRESS_0, PM_CTRL, 0x100]);
            Tlp::configuration(TARGET | pick(random, &[0, 0, 0, 0, 0, 0, 3]), register, None)
        }
        6 => Tlp::configuration(TARGET, COMMAND, Some(0)),
        7..10 => of_any_type(random),
        _ => memory(random, model),
    };
    tlp.header[1] |= random.random::<u32>() & 0xff00;
    if random.random_ratio(1, 3) {
        damage(random, &mut tlp);
    }
    // What would change a setting by chance, or answer a read, is made to miss.
    if tlp.type_code() == 4 && tlp.has_data() && tlp.header[0] & POISONED == 0 && !model.is_malformed(&tlp) {
        tlp.header[2] |= 1 << 16;
    } else if tlp.type_code() == 10 {
        tlp.header[2] |= 0x80 << 8;
    }
    // A poisoned PME_Turn_Off would send two messages.
    tlp.header[0] &= if tlp.type_code() >= 16 { !POISONED } else { !0 };
    tlp
}
