use nearbank_circuits::torus::{FlowControl, Header, LOCAL, LinkControl, RESET_CYCLES, Router};
use rust_hdl_core::prelude::*;

/// No kernel is compiled for it, so it runs on rust-hdl's simulator.
type NarrowAndDeep = Router<1, 32, 7>;

fn tick(router: &mut NarrowAndDeep) {
    for level in [false, true] {
        router.clock.next = level.into();
        assert!(simulate(router, 100), "the router does not settle");
    }
    for link in 0..2 {
        router.incoming[link].data.next = router.outgoing[1 - link].data.val();
        router.incoming[link].control.next = router.outgoing[1 - link].control.val();
    }
}

#[test]
fn a_router_built_with_other_parameters_carries_its_longest_packets() {
    let mut router = Box::<NarrowAndDeep>::default();
    nearbank_netlist::lower(&*router).unwrap();
    router.connect_all();
    router.size.iter_mut().for_each(|size| size.next = 5.into());
    router.flow.next = FlowControl { slots: 4.into(), without_bubble: false };
    for cycle in 0..=RESET_CYCLES {
        router.reset.next = cycle == 0;
        tick(&mut router);
    }

    let packet = |flits: u32| {
        let head = Header::new([2, 0, 0], flits as usize, true).to_bits();
        (0..flits).map(move |index| (index == 0, if index == 0 { head } else { flits << 26 | index }))
    };
    let (sent, mut received): (Vec<_>, _) = ([32, 1, 17, 32].into_iter().flat_map(packet).collect(), vec![]);
    for cycle in 0..300 {
        let (head, data) = sent.get(cycle).copied().unwrap_or_default();
        router.incoming[LOCAL].data.next = data.to_bits();
        router.incoming[LOCAL].control.next = LinkControl { valid: cycle < sent.len(), head, ..LinkControl::default() };
        tick(&mut router);
        let (control, data) = (router.outgoing[LOCAL].control.val(), router.outgoing[LOCAL].data.val().to_u32());
        received.extend(control.valid.then_some((control.head, data)));
    }
    let without_addresses = |flits: Vec<(bool, u32)>| -> Vec<_> {
        flits.into_iter().map(|(head, data)| (head, if head { data >> 24 } else { data })).collect()
    };
    assert_eq!(without_addresses(received), without_addresses(sent));
}
