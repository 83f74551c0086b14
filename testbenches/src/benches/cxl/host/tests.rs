use std::collections::VecDeque;

use nearbank_circuits::Circuit;
use nearbank_circuits::cxl::{Class, Header, MAX_DEVICES};
use nearbank_circuits::device::DeviceSize;
use nearbank_circuits::device::host_map::{Awaited, HOLD_BITS, Page, Place, Region, State};
use nearbank_circuits::isa::Fault;
use nearbank_engine::{HostPath, KERNELS, Machine, from_port_words};
use nearbank_netlist::{Options, Pack, Simulator};
use nearbank_spec::Dimension;

use super::super::system::small_devices;
use super::super::testbed::{Pieces, WORD_PIECES, soak_length};
use super::*;

type Data = [u32; WORD_PIECES];

/// The host's port, wired straight to a lone device, for requests that our own host would never make.
struct HostLink {
    port: Simulator,
    requests: VecDeque<Pieces>,
    responses: Vec<(Header, Data)>,
}

impl Observer for HostLink {
    fn observe(&mut self, device: &mut Simulator) -> Result<()> {
        let read = |from: &mut Simulator, name| from.port(name).map(|port| from.io().words(&port).collect::<Vec<_>>());
        let write = |to: &mut Simulator, name, words: &[u32]| to.port(name).map(|port| to.io().set_words(&port, words));
        let port = &mut self.port;
        write(port, "incoming", &read(device, "to_fabric")?)?;
        write(device, "from_fabric", &read(port, "outgoing")?)?;
        let request = (read(port, "l2r_requests_ready")? == [1]).then(|| self.requests.pop_front()).flatten();
        write(port, "l2r_requests_valid", &[request.is_some().into()])?;
        write(port, "l2r_requests_data", &request.unwrap_or_default())?;
        write(port, "r2l_responses_ready", &[1])?;
        if read(port, "r2l_responses_valid")? == [1] {
            let beat = read(port, "r2l_responses_data")?;
            self.responses.push((Header::from_words(&beat[WORD_PIECES..]), *beat.first_chunk().unwrap()));
        }
        port.tick();
        Ok(())
    }
}

struct Desk {
    device: Machine,
    link: HostLink,
}

impl Desk {
    /// With one channel of 16,384 rows, and an instruction buffer of 16 entries.
    fn new() -> Self {
        let mut options = small_devices(&BenchOptions::default()).unwrap();
        options.size = options.size.with(Dimension::Instructions, 16).unwrap();
        let mut device = Machine::new(&options).unwrap();
        device.prepare(&[], None).unwrap();
        let port = Simulator::new(&Circuit::CxlPort.design().unwrap(), &KERNELS, &Options::default()).unwrap();
        Self { device, link: HostLink { port, requests: VecDeque::new(), responses: vec![] } }
    }

    /// A write of the words, or with none a read of a line.
    fn ask(&mut self, region: Region, argument: u32, address: usize, words: &[Data]) {
        let mut header = Header::default();
        header.class = if words.is_empty() { Class::Req } else { Class::RwD };
        let page = Page { argument: u64::from(argument).into(), one_word: false, region };
        (header.source, header.targets) = ((MAX_DEVICES as u64).into(), u64::from(page.to_words()[0]).into());
        for beat in 0..words.len().max(1) {
            (header.address, header.more) = (((address + beat) as u64).into(), beat + 1 < words.len());
            let pieces = [&words.get(beat).copied().unwrap_or_default()[..], &header.to_words()].concat();
            self.link.requests.push_back(pieces.try_into().unwrap());
        }
    }

    fn send(&mut self, address: usize, instruction: Instruction) {
        let pieces = instruction.to_words();
        let word = std::array::from_fn(|piece| pieces.get(piece).copied().unwrap_or(0));
        self.ask(Region::Instructions, 0, address, &[word]);
    }

    fn wait(&mut self, cycles: usize) -> Vec<(Header, Data)> {
        (0..cycles).for_each(|_| self.device.wait(Some(&mut self.link)).unwrap());
        std::mem::take(&mut self.link.responses)
    }

    /// Each beat's class, and whether it refuses.
    fn answers(&mut self) -> Vec<(Class, bool)> {
        self.wait(400).iter().map(|(header, _)| (header.class, header.refused)).collect()
    }

    fn state(&mut self) -> State {
        self.ask(Region::State, 0, 0, &[]);
        State::from_words(&self.wait(200)[0].1)
    }
}

fn place(channel: u64, column: u64) -> usize {
    Place { column: column.into(), bank: 0.into(), channel: channel.into() }.to_words()[0] as usize
}

#[test]
fn the_host_can_write_to_an_inbox_but_neither_overwrite_nor_read_it() {
    let (mut desk, line) = (Desk::new(), [[7; WORD_PIECES], [8; WORD_PIECES]]);
    [&line[..], &[[9; WORD_PIECES]; 2], &[]].iter().for_each(|words| desk.ask(Region::Inbox, 0, 5, words));
    assert_eq!(desk.answers(), [(Class::Ndr, false), (Class::Ndr, true), (Class::Drs, true)]);
    let (mut host, program) = (ScriptedHost::default(), [Instruction::recv_cxl(2, 5), Instruction::rd_host(2, 5)]);
    desk.device.run(&program, &mut host, Some(&mut desk.link)).unwrap();
    assert_eq!(host.received, line.map(from_port_words));
}

#[test]
fn a_request_for_what_is_not_there_is_refused_and_harms_nothing() {
    let (mut desk, word) = (Desk::new(), [[5; WORD_PIECES]]);
    let wrong: [(_, _, _, &[Data]); 12] = [
        (Region::Memory, 0, place(1, 0), &word),
        (Region::Memory, 0, place(32, 0), &word),
        (Region::Memory, 16_384, 0, &word),
        (Region::Memory, 1 << 16, 0, &[]),
        (Region::Memory, 0, place(0, 1), &[]),
        (Region::InstructionPairs, 0, 1, &word),
        (Region::Instructions, 0, 0, &[]),
        (Region::Words, 0, 1, &word),
        (Region::Words, 0, 0, &[]),
        (Region::Code, 0, 2048, &word),
        (Region::State, 0, 0, &word),
        (Region::Event, 0, 0, &word),
    ];
    wrong.iter().for_each(|&(region, argument, address, words)| desk.ask(region, argument, address, words));
    assert_eq!(desk.answers(), wrong.map(|(.., words)| (if words.is_empty() { Class::Drs } else { Class::Ndr }, true)));
    assert_eq!(desk.state(), State::default());
    desk.ask(Region::Memory, 0, 0, &[]);
    assert_eq!(Vec::from_iter(desk.wait(300).into_iter().map(|(_, word)| word)), [Data::default(); 2]);
}

#[test]
fn a_program_that_is_stuck_holds_up_no_request_and_loses_no_instruction() {
    const SENT: usize = 60;
    let mut desk = Desk::new();
    desk.send(0, Instruction::recv_cxl(1, 0));
    (1..SENT).for_each(|address| desk.send(address, Instruction::exp(1, 1, 1)));
    let refused = Vec::from_iter(desk.answers().into_iter().map(|(_, refused)| refused));
    let taken = desk.state().instruction_position.index();
    assert!((16..SENT).contains(&taken), "{taken}");
    assert_eq!(refused, Vec::from_iter((0..SENT).map(|address| address >= taken)));

    desk.ask(Region::Memory, 9, 0, &[[3; WORD_PIECES]; 2]);
    desk.ask(Region::Memory, 9, 0, &[]);
    assert_eq!(desk.wait(400).last().unwrap().1, [3; WORD_PIECES]);
    desk.ask(Region::Inbox, 0, 0, &[Data::default()]);
    for address in taken..SENT {
        desk.wait(if address == taken { 1500 } else { 30 });
        desk.send(address, Instruction::exp(1, 1, 1));
    }
    desk.wait(500);
    assert_eq!(desk.state().started.index(), SENT);
}

#[test]
fn a_read_that_waits_for_news_is_answered_once() {
    let mut desk = Desk::new();
    let awaiting = |started: u64| Awaited { started: started.into(), ..Awaited::default() }.to_words()[0];
    desk.ask(Region::Event, awaiting(1), 1, &[]);
    assert_eq!(desk.answers(), []);
    desk.ask(Region::Event, awaiting(1), 1, &[]);
    assert_eq!(desk.answers(), [(Class::Drs, false)], "the second displaces the first");
    desk.send(0, Instruction::exp(1, 1, 1));
    assert_eq!(desk.answers(), [(Class::Ndr, false), (Class::Drs, false)]);

    desk.ask(Region::Event, awaiting(2), 1, &[]);
    assert_eq!((desk.wait(1 << HOLD_BITS).len(), desk.wait(200).len()), (0, 1), "it is held for a bounded time");
    desk.ask(Region::Event, awaiting(2), 1, &[]);
    desk.send(1, Instruction::send_cxl(3, 1, 0, 0));
    assert_eq!(State::from_words(&desk.wait(300)[1].1).status.fault, Fault::Device);
}

/// News comes at every distance from a read of a line.
#[test]
fn news_never_parts_the_words_of_a_line() {
    let mut desk = Desk::new();
    for round in 0..8 {
        let awaited = Awaited { started: (round as u64 + 1).into(), ..Awaited::default() };
        desk.ask(Region::Event, awaited.to_words()[0], 1, &[]);
        desk.send(round, Instruction::exp(1, round, round));
        (0..round).for_each(|_| desk.ask(Region::State, 0, 0, &[]));
        (0..30).for_each(|_| desk.ask(Region::Memory, 0, 0, &[]));
        let responses = desk.wait(500);
        let seconds = Vec::from_iter(responses.windows(2).filter(|pair| pair[0].0.more).map(|pair| pair[1].1));
        assert_eq!(seconds, [Data::default(); 30], "in round {round}");
    }
}

/// The buffer's 16 entries and the queues of words are refilled many times, and most instructions are too wide to pair.
#[test]
fn long_programs_run_through_small_and_large_buffers() -> Result<()> {
    for (instructions, buffer_kb) in [(16, 64), (1 << 17, 256)] {
        let mut options = small_devices(&BenchOptions::default())?;
        let size = options.size.with(Dimension::Instructions, instructions);
        options.size = size.and_then(|size| size.with(Dimension::SharedBufferKb, buffer_kb)).unwrap();
        options.host = Some(HostPath::Switch);
        let (random, mut host, mut program) = (&mut Random::seed_from_u64(1), ScriptedHost::default(), vec![]);
        for _ in 0..60 {
            let count = pick(random, &[1, 1, 1, 2, 3, 3, 5, 700]);
            let first = random.random_range(0..=options.size.buffer_words() - count);
            program.extend([Instruction::wr_host(count, first), Instruction::rd_host(count, first)]);
            host.outgoing.extend((0..count).map(|_| -> Word { noise(random) }));
        }
        let sent = Vec::from(host.outgoing.clone());
        Machine::new(&options)?.run(&program, &mut host, None)?;
        assert!(host.received == sent, "with {instructions} instructions");
    }
    Ok(())
}

#[test]
fn an_access_outside_the_system_is_an_error() -> Result<()> {
    let options = small_devices(&BenchOptions::default())?;
    let error = |devices, location| -> Result<_> {
        Ok(System::new(&options, devices, Fabric::Switch)?.read_memory(location).unwrap_err().to_string())
    };
    assert_eq!(error(2, Location { channel: 1, ..Location::default() })?, "there is no channel 1; the last is 0");
    assert_eq!(error(1, Location::default())?, "only a host on the switch can use the DRAM as memory");
    Ok(())
}

#[test]
#[ignore = "long: the host and 32 devices at once"]
fn host_and_device_transactions_survive_bit_errors_on_32_devices() -> Result<()> {
    let mut options =
        BenchOptions { mhz: 1000.0, ..BenchOptions::default() }.machine(DeviceSize::new(2, 1).unwrap())?;
    options.size = options.size.with_cores(1).unwrap();
    let (system, random) = (&mut System::new(&options, 32, Fabric::Switch)?, &mut Random::seed_from_u64(7));
    let (mut script, mut memory, mut interference) =
        (Script::new(32), Memory::default(), Interference::new(system, 7)?);
    let (mut of_host, mut of_devices) = (0, 0);
    while of_host + of_devices < soak_length(40_000) {
        let [host, devices] = mix(system, (&mut script, &mut memory), random, Some(&mut interference))?;
        (of_host, of_devices) = (of_host + host, of_devices + devices);
    }
    println!("{of_host} transactions of the host and {of_devices} of devices in {} cycles", system.cycle());
    Ok(())
}
