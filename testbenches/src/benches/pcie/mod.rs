//! The bench of the PCI Express endpoint.

mod bar;
pub(crate) mod core;
mod dma;
mod driver;
pub(crate) mod host;
mod link;
mod requests;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_circuits::pcie::{BURST_BEATS, READS};
use rand::Rng;

use crate::benches::{Bench, BenchOptions, Figures};
use crate::golden::pcie::*;
use crate::rig::{Driver, FIRST_RESET, Rig, Throttle, span};
use crate::wave::view;
use dma::{Burst, SILENT_PAGE};
use driver::EndpointDriver;
use requests::random_request;

pub(crate) const BENCH: Bench = Bench {
    name: "pcie-endpoint",
    view: view!("pcie-endpoint"),
    about: "random, unsupported and malformed TLPs beside DMA, with stalls on every port; interrupts and time-outs",
    body: run,
};

/// Bus 0x2a, device 3, function 0.
pub(crate) const TARGET: u32 = 0x2a18;
const BAR: u64 = 0xc010_0000;
const MSI_ADDRESS: u64 = 0xfee0_0000;
const MSI_DATA: u32 = 0x4320;
const TRAFFIC_CYCLES: u64 = 4000;
/// Long enough for whatever an endpoint would send.
const QUIET_CYCLES: u64 = 100;
/// From a one-dword read's arrival to its completion, with a subordinate that answers in the next cycle.
const READ_LATENCY: u64 = 21;

/// The configuration writes that put the BAR in place, and enable it, DMA and both interrupts.
fn set_up() -> impl Iterator<Item = Tlp> {
    let writes = [
        (BASE_ADDRESS_0, BAR as u32),
        (COMMAND, COMMAND_MEMORY | COMMAND_MASTER),
        (MSI_ADDRESS_LO, MSI_ADDRESS as u32),
        (MSI_DATA_64, MSI_DATA),
        (MSI_FLAGS, 0x11 << 16),
    ];
    writes.into_iter().map(|(register, data)| Tlp::configuration(TARGET, register, Some(data)))
}

fn start(rig: &mut Rig, throttle: Throttle) -> Result<EndpointDriver> {
    let mut driver = EndpointDriver::new(throttle);
    driver.requests.extend(set_up());
    driver.drain(rig).map(|()| driver)
}

/// Leaves work in flight.
fn load(rig: &mut Rig, driver: &mut EndpointDriver, cycles: u64) -> Result<()> {
    let mut dma_chance = 0.0;
    for cycle in 0..cycles {
        if cycle % 500 == 0 {
            dma_chance = [0.02, 0.5, 0.0][(cycle / 500 % 3) as usize];
        }
        if driver.requests.is_empty() {
            driver.requests.push_back(random_request(&mut rig.random, &driver.model));
        }
        if driver.dma.outstanding() < 2 * READS * BURST_BEATS && rig.random.random_bool(dma_chance) {
            let burst = Burst::random(&mut rig.random);
            match driver.dma.expected_writes.len() < 8 && rig.random.random() {
                true => driver.dma.write(burst, rig.random.random_ratio(19, 20), &driver.model, &mut rig.random),
                false => driver.dma.read(burst, &driver.model),
            }
        }
        driver.step(rig)?;
    }
    Ok(())
}

fn random_traffic(rig: &mut Rig, cycles: u64) -> Result<EndpointDriver> {
    let mut driver = start(rig, Throttle::RANDOM)?;
    load(rig, &mut driver, FIRST_RESET.saturating_sub(rig.cycle()))?;
    driver.reset(rig)?;
    let mut driver = start(rig, Throttle::RANDOM)?;
    load(rig, &mut driver, cycles)?;
    driver.drain(rig)?;
    driver.get(rig, COMMAND).and(driver.get(rig, EXP_DEVCTL)).map(|_| driver)
}

pub(crate) fn traffic(rig: &mut Rig) -> Result<()> {
    random_traffic(rig, TRAFFIC_CYCLES).map(drop)
}

fn restart(rig: &mut Rig, driver: &mut EndpointDriver) -> Result<()> {
    driver.reset(rig)?;
    *driver = start(rig, Throttle::default())?;
    Ok(())
}

fn pulse(rig: &mut Rig, driver: &mut EndpointDriver, vectors: u32) -> Result<()> {
    rig.set_pieces("interrupts", &[vectors]);
    driver.step(rig)?;
    rig.set_pieces("interrupts", &[0]);
    driver.run_for(rig, QUIET_CYCLES)
}

fn check_interrupts(rig: &mut Rig, driver: &mut EndpointDriver) -> Result<()> {
    let write = |address, vector| Tlp::memory(TARGET, address, 1, vec![MSI_DATA | vector]);
    driver.set(rig, MSI_MASK_64, 0b01)?;
    driver.expected_posts.push_back(write(MSI_ADDRESS, 1));
    pulse(rig, driver, 0b11)?;
    let pending = driver.get(rig, MSI_PENDING_64)?;
    rig.expect("pending vectors", 0b01, pending)?;
    driver.set(rig, MSI_ADDRESS_HI, 7)?;
    driver.requests.push_back(Tlp::configuration(TARGET, MSI_MASK_64, Some(0)));
    driver.step(rig)?;
    driver.expected_posts.push_back(write(7 << 32 | MSI_ADDRESS, 0));
    driver.drain(rig)?;

    // With one vector granted, both causes share it. With none, they are dropped.
    driver.set(rig, MSI_FLAGS, 0x01 << 16)?;
    driver.expected_posts.push_back(write(7 << 32 | MSI_ADDRESS, 0));
    pulse(rig, driver, 0b10)?;
    driver.set(rig, MSI_FLAGS, 0)?;
    pulse(rig, driver, 0b11)?;
    driver.set(rig, MSI_FLAGS, 0x11 << 16)?;
    driver.run_for(rig, QUIET_CYCLES)
}

/// In D3hot, or without Bus Master Enable, nothing may be requested.
fn check_silence(rig: &mut Rig, driver: &mut EndpointDriver) -> Result<()> {
    for (register, off, on) in [(PM_CTRL, 3, 0), (COMMAND, 0, COMMAND_MEMORY | COMMAND_MASTER)] {
        driver.set(rig, register, off)?;
        driver.dma.read(Burst::new(0, 0, 4), &driver.model);
        driver.dma.write(Burst::new(0, 0, 4), true, &driver.model, &mut rig.random);
        driver.run(rig, Tlp::memory(HOST, BAR, 1, vec![]))?;
        rig.expect("the status of a read", UNSUPPORTED, driver.last_completion.header[1] >> 13 & 7)?;
        pulse(rig, driver, 0b01)?;
        driver.requests.push_back(Tlp::configuration(TARGET, register, Some(on)));
        driver.step(rig)?;
        driver.expected_posts.push_back(Tlp::memory(TARGET, 7 << 32 | MSI_ADDRESS, 1, vec![MSI_DATA]));
        driver.drain(rig)?;
    }
    Ok(())
}

/// Completions that do not fit a read leave it waiting, and one that comes too late harms no later read.
fn check_timeout(rig: &mut Rig, driver: &mut EndpointDriver) -> Result<()> {
    const FIFTY_TO_A_HUNDRED_MICROSECONDS: u32 = 1;
    driver.set(rig, EXP_DEVCTL2, FIFTY_TO_A_HUNDRED_MICROSECONDS)?;
    driver.set(rig, EXP_DEVCTL, 0xf << 16 | 0x2)?;
    let silent = Burst::new(SILENT_PAGE, 0, 2);
    driver.dma.read(silent, &driver.model);
    let asked = rig.cycle();
    driver.run_for(rig, QUIET_CYCLES)?;
    let Some(read) = driver.ignored.pop() else { return Err(rig.failure("tx", "a read", "none")) };
    let answer = |bytes, dwords| read.completion(HOST, SUCCESS, bytes, 0, vec![1; dwords]);
    let mut strangers = answer(16, 4);
    strangers.header[2] ^= 1 << 24;
    let status = Tlp::configuration(TARGET, EXP_DEVCTL, None);
    driver.requests.extend([answer(16, 6), answer(8, 2), answer(16, 3), answer(16, 0), strangers, status]);
    driver.run_for(rig, QUIET_CYCLES)?;
    rig.expect(
        "Transactions Pending",
        Some(DEVSTA_TRPND),
        driver.last_completion.payload.first().map(|dword| dword & DEVSTA_TRPND),
    )?;
    driver.expected_posts.extend(driver.model.time_out());
    driver.run_for(rig, 12_500)?;
    rig.expect("beats that wait after 50 us", 2, driver.dma.outstanding())?;
    driver.drain(rig)?;
    rig.expect("the read failed within 100 us", true, rig.cycle() - asked <= 25_000)?;

    // The sixteenth read after it has the same slot.
    (1..READS).for_each(|_| driver.dma.read(Burst::new(0, 0, 1), &driver.model));
    driver.drain(rig)?;
    driver.dma.read(silent, &driver.model);
    driver.run_for(rig, QUIET_CYCLES)?;
    driver.requests.push_back(answer(16, 4));
    driver.run_for(rig, QUIET_CYCLES)?;
    rig.expect("beats that wait after a late completion", 2, driver.dma.outstanding())
}

/// The cycles of each full burst, in a long run of writes or of reads.
fn burst_cycles(rig: &mut Rig, driver: &mut EndpointDriver, is_write: bool) -> Result<u64> {
    const BURSTS: usize = 24;
    (driver.cut_chance, driver.reorders) = (0.0, false);
    for burst in (0..BURSTS).map(|index| Burst::new(0, (index * BURST_BEATS) as u64, BURST_BEATS)) {
        match is_write {
            true => driver.dma.write(burst, true, &driver.model, &mut rig.random),
            false => driver.dma.read(burst, &driver.model),
        }
    }
    driver.drain(rig)?;
    let beats = if is_write { &driver.link.tx.taken } else { &driver.dma.data_in.taken };
    Ok((span(&beats[beats.len() - 1 - 16 * BURST_BEATS..]) - 1) / 16)
}

fn run(options: &BenchOptions) -> Result<Figures> {
    let rig = &mut Rig::new(Circuit::PcieEndpoint, options)?;
    let driver = &mut random_traffic(rig, 5 * TRAFFIC_CYCLES)?;
    rig.expect("many TLPs were malformed", true, driver.malformed > 20)?;
    restart(rig, driver)?;
    check_interrupts(rig, driver)?;
    check_silence(rig, driver)?;
    check_timeout(rig, driver)?;

    restart(rig, driver)?;
    driver.run_for(rig, QUIET_CYCLES)?;
    driver.run(rig, Tlp::memory(HOST, BAR, 1, vec![]))?;
    let latency =
        driver.link.tx.taken.last().zip(driver.link.rx.taken.last()).map(|(answered, asked)| answered - asked);
    rig.expect("a read's latency", Some(READ_LATENCY), latency)?;
    let [write, read] = [burst_cycles(rig, driver, true)?, burst_cycles(rig, driver, false)?];
    rig.expect("the cycles of a write's and a read's burst", [19, 18], [write, read])?;
    // The longest read there is, and the longest write.
    driver.run(rig, Tlp::memory(HOST, BAR, 1024, vec![]))?;
    driver.set(rig, EXP_DEVCTL, DEVCTL_PAYLOAD_256B)?;
    driver.run(rig, Tlp::memory(HOST, BAR, 64, (0..64).collect()))?;
    let rate = |cycles| rig.giga_rate(8 * BURST_BEATS, cycles);
    Ok(Figures {
        cycles: rig.cycle(),
        latency: format!("a read of the BAR {}", rig.duration(READ_LATENCY)),
        throughput: format!("DMA writes {:.2} GB/s, and reads {:.2}", rate(write), rate(read)),
    })
}
