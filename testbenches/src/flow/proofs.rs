//! The proofs. Their harnesses are in `testbenches/formal`.

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::stream::Queue;
use nearbank_circuits::torus::{DeepRouter, Routing};
use nearbank_flow::{Bug, Proof};
use nearbank_netlist::{Design, lower};
use rust_hdl_core::prelude::Bits;

/// Every proof.
pub fn proofs() -> &'static [Proof] {
    &[QUEUE, TICKET_QUEUE, CREDITS, ARBITER_EXCLUSION, ARBITER_WAIT, RING, DEEP_RING, RESPONSE_SLOT, RESPONSE_QUEUES]
}

fn router() -> Result<Design> {
    Ok(Circuit::Router(Routing::Deterministic).design()?)
}

fn cxl_port() -> Result<Design> {
    Ok(Circuit::CxlPort.design()?)
}

const QUEUE: Proof = Proof {
    name: "queue",
    claim: "the stream queue keeps its words in order, and a writer that obeys `room` never overflows it",
    goal: "it fills, and then empties",
    design: || Ok(lower(&Queue::<Bits<4>, 4, 12>::default())?.named("stream_queue")),
    harness: include_str!("../../formal/queue.sv"),
    defines: &[],
    quiet_cycles: 0,
    bugs: &[
        Bug { about: "`room` falls one word late", module: "occupancy_4_12", sound: "< 4'hc", faulty: "< 4'hd" },
        Bug {
            about: "two words share an address",
            module: "stream_queue",
            sound: ".write(push),\n    .write_address(",
            faulty: ".write(push), .write_address(4'h7 & ",
        },
    ],
};

const TICKET_QUEUE: Proof = Proof {
    name: "ticket-queue",
    claim: "a router's queue keeps its packets in order, and has room for all that it gives credits for",
    goal: "it fills, and a marked packet comes to the front",
    design: router,
    harness: include_str!("../../formal/ticket_queue.sv"),
    defines: &[],
    quiet_cycles: 0,
    bugs: &[Bug {
        about: "the fourth packet is overwritten",
        module: "ticket_queue",
        sound: "~used[3]",
        faulty: "1'h1",
    }],
};

const CREDITS: Proof = Proof {
    name: "credits",
    claim: "an output's credits and those that are away always add up to the slots",
    goal: "all four are spent, and all return",
    design: router,
    harness: include_str!("../../formal/credits.sv"),
    defines: &[],
    quiet_cycles: 0,
    bugs: &[Bug {
        about: "a credit that returns as another is spent is lost",
        module: "credits",
        sound: "give ?",
        faulty: "give & ~take ?",
    }],
};

const ARBITER_EXCLUSION: Proof = Proof {
    name: "arbiter-exclusion",
    claim: "whenever the arbiter is free and asked, it grants exactly one of those that asked",
    goal: "all thirteen ask, and the last wins",
    design: router,
    harness: include_str!("../../formal/arbiter_exclusion.sv"),
    defines: &[],
    quiet_cycles: 0,
    bugs: &[Bug {
        about: "a requester ignores the higher ones that are ahead of it",
        module: "arbiter_13",
        sound: "~beaten_from_above",
        faulty: "13'h1fff",
    }],
};

const ARBITER_WAIT: Proof = Proof {
    name: "arbiter-wait",
    claim: "no rival beats a waiting queue twice, so it wins within thirteen grants",
    goal: "a queue loses, and later wins against all",
    design: router,
    harness: include_str!("../../formal/arbiter_wait.sv"),
    defines: &[],
    quiet_cycles: 0,
    bugs: &[Bug {
        about: "a winner keeps its place in the order",
        module: "arbiter_13",
        sound: "contenders : winner",
        faulty: "contenders : 13'h0",
    }],
};

const RING: Proof = Proof {
    name: "bubble",
    claim: "a ring of three routers always has a free slot, and no link carries more packets than it has credits",
    goal: "every slot but one is in use",
    design: router,
    harness: include_str!("../../formal/ring.sv"),
    defines: &[("NODES", 3), ("SLOTS", 4)],
    quiet_cycles: 20,
    bugs: &[
        Bug {
            about: "a packet enters the ring on one credit",
            module: "bubble_rule",
            sound: "assign may_enter = ",
            faulty: "assign may_enter = room[0] | ",
        },
        Bug {
            about: "a queue returns a credit for each flit",
            module: "packet_queue_64_5",
            sound: "assign credit = started",
            faulty: "assign credit = leaving",
        },
    ],
};

const DEEP_RING: Proof = Proof {
    name: "bubble-deep",
    claim: "three deep routers' outputs keep a slot of their ring free, however long its links and however short its packets",
    goal: "every slot but one is in use",
    design: || Ok(lower(&DeepRouter::<32>::new(8, false, false))?.named("deep_router")),
    harness: include_str!("../../formal/deep_ring.sv"),
    defines: &[("NODES", 3), ("SLOTS", 6), ("LONGEST", 3)],
    quiet_cycles: 0,
    bugs: &[
        Bug {
            about: "a packet enters the ring on one credit",
            module: "bubble_rule",
            sound: "assign may_enter = ",
            faulty: "assign may_enter = room[0] | ",
        },
        Bug {
            about: "a credit that returns as another is spent counts twice",
            module: "flit_credits",
            sound: "give & ~take",
            faulty: "give",
        },
    ],
};

const RESPONSE_SLOT: Proof = Proof {
    name: "response-slot",
    claim: "whatever requests a link has to send, a response gets into a flit behind one write at most",
    goal: "a response lets a write go ahead, and is then taken",
    design: cxl_port,
    harness: include_str!("../../formal/response_slot.sv"),
    defines: &[],
    quiet_cycles: 0,
    bugs: &[Bug {
        about: "writes always go first",
        module: "slot_planner",
        sound: "responses_first ^ (",
        faulty: "responses_first & (",
    }],
};

const RESPONSE_QUEUES: Proof = Proof {
    name: "response-queues",
    claim: "a port's responses keep leaving, even if the host's requests are never taken",
    goal: "the queues of requests are full, and a response of two beats leaves",
    design: cxl_port,
    harness: include_str!("../../formal/response_queues.sv"),
    defines: &[],
    quiet_cycles: 0,
    bugs: &[Bug {
        about: "responses wait for the host's requests to be taken",
        module: "port_queues",
        sound: "merge_outlet_valid & spacious",
        faulty: "merge_outlet_valid & spacious & ~from_host_outlet_valid",
    }],
};

#[cfg(test)]
mod tests {
    use nearbank_flow::Verdict;

    use super::*;

    const SECONDS: u32 = 300;

    #[test]
    #[ignore = "needs Yosys"]
    fn every_proof_is_unbounded_reaches_its_cover_and_fails_on_its_bugs() {
        for proof in proofs() {
            let report = proof.run(SECONDS, None).unwrap();
            println!("{report:?}");
            assert!(report.passed && report.verdict == Verdict::Unbounded && !report.bugs.is_empty(), "{report:?}");
        }
    }

    #[test]
    #[ignore = "needs Yosys"]
    fn a_false_claim_fails_and_leaves_its_waveform() {
        let harness = CREDITS.harness.replace("away + take <= slots", "away + take < slots").leak();
        let folder = tempfile::tempdir().unwrap();
        let report = Proof { harness, bugs: &[], ..CREDITS }.run(SECONDS, Some(folder.path())).unwrap();
        assert!(!report.passed && matches!(report.verdict, Verdict::Failed { cycle: 4.. }), "{report:?}");
        assert!(std::fs::read_to_string(folder.path().join("claims.vcd")).unwrap().contains("had_one"));
    }

    #[test]
    fn every_bug_can_be_planted_in_its_own_design_only() {
        proofs().iter().for_each(|proof| proof.check().unwrap());
        let error = Proof { bugs: CREDITS.bugs, ..QUEUE }.check().unwrap_err().to_string();
        assert!(error.ends_with("the design has no module `credits`"), "{error}");
    }
}
