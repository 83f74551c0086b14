//! The bench of the network interface.

mod cluster;
mod host;
mod memory;
pub(crate) mod node;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::nic::{COMPLETIONS, OPERATIONS, Operation, REPLIES, Register, Troubles};
use nearbank_netlist::Pack;

use crate::benches::{Bench, BenchOptions, Figures};
use crate::rig::{FIRST_RESET, Rig, Throttle};
use crate::wave::view;
use cluster::{Beat, Cluster, Transfer};
use memory::PATCHY;

pub(crate) const BENCH: Bench = Bench {
    name: "nic",
    view: view!("nic"),
    about: "puts and gets among three nodes, with refusals, failing memory, time-outs and a flood of gets",
    body: run,
};

const NODES: usize = 3;
const ABSENT: usize = 77;

/// Leaves work in flight.
fn load(cluster: &mut Cluster<'_>, cycles: u64) -> Result<()> {
    for cycle in 0..cycles {
        let (nodes, depth) = (cluster.hosts.len(), [24, 4][(cycle / 2000 % 2) as usize]);
        for here in 0..nodes {
            let transfer = Transfer::random(&mut cluster.rigs[0].random, nodes);
            if cluster.hosts[here].outstanding() < depth && cluster.hosts[here].has_room(transfer.is_short) {
                cluster.submit(here, transfer);
            }
        }
        cluster.step()?;
    }
    Ok(())
}

fn random_traffic(rigs: &mut [Rig], cycles: u64) -> Result<()> {
    let mut cluster = Cluster::new(rigs, Throttle::RANDOM)?;
    for operation in [Operation::PutInline, Operation::Put, Operation::Get] {
        cluster.submit(0, Transfer::new(operation, 0, 64));
    }
    load(&mut cluster, FIRST_RESET)?;
    let mut cluster = cluster.reset()?;
    load(&mut cluster, cycles)?;
    cluster.drain()?;
    cluster.run_for(300)?;
    for node in 0..cluster.hosts.len() {
        let refusals = cluster.read(node, Register::Refusals)?;
        let (rig, host) = (&cluster.rigs[node], &cluster.hosts[node]);
        rig.expect("accesses with SLVERR", 0, host.refused_accesses)?;
        rig.expect("REFUSALS", cluster.refusals[node], refusals)?;
        rig.expect("interrupts", [host.interrupts_due, usize::from(refusals > 0)], host.interrupts)?;
    }
    Ok(())
}

/// A node that puts to and gets from itself.
pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    random_traffic(std::slice::from_mut(rig), 3000)
}

fn expect_troubles(cluster: &mut Cluster<'_>, expected: Troubles) -> Result<()> {
    let found = cluster.read(0, Register::Troubles)?;
    cluster.hosts[0].write(Register::Troubles, found);
    cluster.rigs[0].expect("TROUBLES", expected, Troubles::from_words(&[found]))
}

/// Far more gets than it can answer come while it cannot send. It must take them all, and say that it dropped some.
fn check_flood(cluster: &mut Cluster<'_>) -> Result<()> {
    const TIMEOUT: u64 = 300;
    cluster.hosts[0].write(Register::Timeout, TIMEOUT as u32);
    cluster.submit(0, Transfer::new(Operation::Get, ABSENT, 8));
    let asked = cluster.rigs[0].cycle();
    cluster.drain()?;
    cluster.rigs[0].expect(
        "it timed out on time",
        true,
        (TIMEOUT..TIMEOUT + 80).contains(&(cluster.rigs[0].cycle() - asked)),
    )?;

    let get = std::mem::take(&mut cluster.dropped);
    cluster.is_blocked = true;
    cluster.deliveries[0].waiting.extend(get.repeat(REPLIES + 50));
    cluster.drain()?;
    cluster.run_for(300)?;
    expect_troubles(cluster, Troubles { reply_dropped: true, ..Troubles::default() })?;
    cluster.is_blocked = false;
    cluster.run_for(10 * REPLIES as u64)?;
    let replies = cluster.dropped.iter().filter(|beat| beat.last).count();
    cluster.rigs[0].expect("it kept its share of replies", true, replies >= REPLIES)?;

    // A reply to no operation, and a get that is far too long to be one.
    let stale = cluster.dropped[..2].to_vec();
    let overlong = [vec![Beat { last: false, ..get[0] }; 100], vec![get[1]]];
    cluster.deliveries[0].waiting.extend(stale.into_iter().chain(overlong.concat()));
    cluster.run_for(200)?;
    expect_troubles(cluster, Troubles { bad_frame: true, ..Troubles::default() })
}

/// The cycles of each of many operations, once they flow.
fn cycles_each(cluster: &mut Cluster<'_>, transfer: Transfer, count: usize) -> Result<f64> {
    let mut cycles = [0; 2];
    for (batches, spent) in (1..).zip(&mut cycles) {
        let start = cluster.rigs[0].cycle();
        (0..batches * count).for_each(|_| cluster.submit(0, transfer));
        cluster.drain()?;
        *spent = cluster.rigs[0].cycle() - start;
    }
    Ok((cycles[1] - cycles[0]) as f64 / count as f64)
}

/// Completions wait for a host that does not read them.
fn check_full_ring(cluster: &mut Cluster<'_>) -> Result<()> {
    cluster.run_for(20)?;
    cluster.hosts[0].reads_completions = false;
    let before = cluster.hosts[0].completed;
    for _ in 0..3 {
        (0..COMPLETIONS / 3 + 10).for_each(|_| cluster.submit(0, Transfer::new(Operation::Reserved, 0, 8)));
        cluster.run_for(3 * COMPLETIONS as u64)?;
    }
    cluster.rigs[0].expect("unread completions", COMPLETIONS as u32, cluster.hosts[0].completed - before)?;
    cluster.hosts[0].reads_completions = true;
    cluster.drain()
}

/// A host overfills the short path, and then has its completions go to memory that refuses them.
fn check_careless_host(cluster: &mut Cluster<'_>) -> Result<()> {
    const SUBMITTED: usize = 2 * OPERATIONS;
    const INVALID_AND_SHORT: u64 = 0x11 << 32;
    let (host, page) = (&mut cluster.hosts[0], PATCHY + 4096);
    host.write(Register::Limit, 0);
    host.write_address([Register::CompletionsLow, Register::CompletionsHigh], page);
    host.write(Register::ShortFirst, (Operation::Reserved as u32) << 16);
    (0..SUBMITTED).for_each(|_| host.write(Register::ShortFourth, 0));
    expect_troubles(cluster, Troubles { short_path_full: true, ..Troubles::default() })?;

    let host = &mut cluster.hosts[0];
    let taken = SUBMITTED - host.refused_accesses;
    let completion = |before: u64| (page + 8 * (before % COMPLETIONS as u64), INVALID_AND_SHORT + before + 1);
    host.permitted = (host.completed.into()..).take(taken).map(completion).collect();
    host.write(Register::Limit, 1);
    cluster.run_for(30 * SUBMITTED as u64)?;
    cluster.rigs[0].expect("the short path held its share", true, taken >= OPERATIONS)?;
    cluster.rigs[0].expect("completions that are missing", 0, cluster.hosts[0].permitted.len())?;
    expect_troubles(cluster, Troubles { completion_lost: true, ..Troubles::default() })
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let design = Circuit::Nic.design()?;
    let of_node =
        |node| Rig::of_design(&design, &BenchOptions { seed: options.seed.wrapping_add(node), ..options.clone() });
    let mut rigs = (0..NODES as u64).map(of_node).collect::<Result<Vec<_>>>()?;
    random_traffic(&mut rigs, 6000)?;

    rigs[0].raise_reset();
    rigs[0].tick()?;
    let cluster = &mut Cluster::new(&mut rigs[..1], Throttle::default())?;
    let start = cluster.rigs[0].cycle();
    cluster.submit(0, Transfer { is_short: true, ..Transfer::new(Operation::PutInline, 0, 8) });
    cluster.drain()?;
    let latency = cluster.rigs[0].cycle() - start;
    let message = cycles_each(cluster, Transfer::new(Operation::PutInline, 0, 8), 48)?;
    let page = cycles_each(cluster, Transfer::new(Operation::Get, 0, 4096), 1)?;
    check_flood(cluster)?;
    check_full_ring(cluster)?;
    check_careless_host(cluster)?;
    let rig = &cluster.rigs[0];
    rig.expect(
        &format!("a short put, a message and a page take {latency}, {message} and {page} cycles, within their limits"),
        true,
        latency <= 81 && message <= 9.5 && page <= 560.0,
    )?;
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("a short put to itself, to its completion {}", rig.duration(latency)),
        throughput: format!(
            "{:.1} M puts/s to itself, and {:.2} GB/s",
            rig.giga_rate(1000, 1) / message,
            rig.giga_rate(4096, 1) / page
        ),
    })
}
