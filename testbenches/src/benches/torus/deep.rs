//! Traffic for a lone deep router with tables and adders, which no block of the catalogue is. `nearbank-net` tests whole
//! tori of them.

use anyhow::Result;
use nearbank_circuits::torus::{
    DeepFlow, DeepOptions, DeepRouter, Header, LOCAL, LinkControl, RESET_CYCLES, Routing, Summands, TableWrite,
    TorusConfig, TreeLinks, Way,
};
use nearbank_flow::Recording;
use nearbank_netlist::{Design, lower_new};
use rand::Rng;

use crate::rig::{Interpreted, Pins};

const FLITS: usize = 4;
const ROUNDS: usize = 24;
/// Rounds of this length never use up the credits.
const ROUND_CYCLES: usize = 24;
const CHILD: usize = 0;

fn drive(pins: &mut dyn Pins, port: usize, flit: Option<[u32; 2]>, control: LinkControl) {
    pins.set_pieces(&format!("incoming_{port}_data"), &flit.unwrap_or_default());
    let valid = flit.is_some();
    pins.set(&format!("incoming_{port}_control"), LinkControl { valid, head: valid && control.head, ..control });
}

/// The router is the root, with one child. In each round both contribute, and the node sends a packet to itself or, in
/// every other round, to a node that has no way.
pub(crate) fn deep_stimulus(seed: u64) -> Result<(Design, Recording)> {
    let design = lower_new(|| DeepRouter::<64>::new(16, true, true))?;
    let mut block = Interpreted::new(&design, seed)?;
    let pins: &mut dyn Pins = &mut block;
    let torus = TorusConfig::new("2x2x2".parse().expect("a shape"), Routing::Adaptive);
    (0..3).for_each(|axis| pins.set_pieces(&format!("size_{axis}"), &[2]));
    pins.set("flow", DeepFlow::of(&torus, &DeepOptions::new(FLITS)));
    pins.set("tree", TreeLinks { parent: 0.into(), children: (1_u64 << CHILD).into() });
    pins.set("has_node", true);
    let way = Way { nearer: 0.into(), escape: (1_u64 << LOCAL).into() };
    pins.set("load", TableWrite { address: 0.into(), way, valid: true });
    pins.raise_reset();
    (0..=RESET_CYCLES).try_for_each(|_| pins.tick())?;
    pins.set("load", TableWrite::default());

    let (mut expected, mut sums, mut returned, mut is_sum) = (vec![], vec![], vec![], false);
    for cycle in 0..(ROUNDS + 2) * ROUND_CYCLES {
        let (round, place) = (cycle / ROUND_CYCLES, cycle % ROUND_CYCLES);
        let (arriving, flit): (LinkControl, _) = (pins.get("outgoing_6_control"), pins.pieces("outgoing_6_data"));
        if arriving.head {
            let header = Header::from_bits(flit[0]);
            is_sum = header.flits() == FLITS;
            returned.extend((!is_sum).then_some(header.is_returned()));
        } else if arriving.valid && is_sum {
            sums.extend(flit);
        }

        let mut term = || [(); 2].map(|()| pins.random().random_range(-8.0_f32..8.0).to_bits());
        let (own, childs) = match place {
            _ if round >= ROUNDS => (None, None),
            0 => [Some([Header::contribution(Summands::Floats, FLITS).to_bits(), 0]); 2].into(),
            1..FLITS => {
                let terms = [term(), term()];
                expected.extend(
                    [0, 1].map(|word| (f32::from_bits(terms[0][word]) + f32::from_bits(terms[1][word])).to_bits()),
                );
                terms.map(Some).into()
            }
            FLITS => (Some([Header::new([0, round % 2, round % 2], 1, false).to_bits(), 0]), None),
            _ => (None, None),
        };
        let framing = LinkControl { head: place % FLITS == 0, ..LinkControl::default() };
        drive(pins, LOCAL, own, LinkControl { escape_credit: arriving.head, ..framing });
        let passed_down: LinkControl = pins.get(&format!("outgoing_{CHILD}_control"));
        drive(pins, CHILD, childs, LinkControl { adaptive: true, escape_credit: passed_down.head, ..framing });
        pins.tick()?;
    }
    assert_eq!((sums, returned), (expected, (0..ROUNDS).map(|round| round % 2 == 1).collect()));
    Ok((design, block.recording))
}
