//! Dumps as wellen reads them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use nearbank_circuits::Circuit;
use nearbank_engine::{KERNELS, Observer};
use nearbank_netlist::{Options, Simulator};
use wellen::simple::Waveform;

use crate::benches::{self, BenchOptions};
use crate::wave::{Dump, Tap, WaveOptions, lies_in, view};

/// Each variable's full name, with its changes as picoseconds and bits.
fn read(path: &Path) -> BTreeMap<String, Vec<(u64, String)>> {
    let mut wave: Waveform = wellen::simple::read(path).unwrap();
    let scale = wave.hierarchy().timescale().unwrap();
    assert_eq!((scale.factor, scale.unit), (1, wellen::TimescaleUnit::PicoSeconds));
    let hierarchy = wave.hierarchy();
    let named = |variable: wellen::VarRef| (hierarchy[variable].full_name(hierarchy), hierarchy[variable].signal_ref());
    let variables: Vec<_> = hierarchy.all_vars().map(named).collect();
    wave.load_signals(&variables.iter().map(|variable| variable.1).collect::<Vec<_>>());
    let changes = |signal| {
        let changes = wave.get_signal(signal).unwrap().iter_changes();
        changes.map(|(index, value)| (wave.time_table()[index as usize], value.to_bit_string().unwrap())).collect()
    };
    variables.into_iter().map(|(name, signal)| (name, changes(signal))).collect()
}

fn number_at(changes: &[(u64, String)], picoseconds: u64) -> Option<u32> {
    let bits = &changes.iter().rfind(|change| change.0 <= picoseconds)?.1;
    u32::from_str_radix(&bits[bits.len().saturating_sub(16)..], 2).ok()
}

#[test]
fn every_signal_and_filter_of_every_view_exists() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = BenchOptions::default();
    options.wave_options.cycles = Some(0..40);
    let mut absent = vec![];
    for bench in benches::all() {
        let path = folder.path().join(format!("{}.fst", bench.name()));
        options.wave = Some(path.clone());
        let dump = bench.dump(&options, 0, 0..0).unwrap().unwrap();
        let (names, top): (HashSet<_>, _) = (read(&path).into_keys().collect(), bench.view().top());
        let is_dumped = |pattern: &&str| names.iter().any(|name| lies_in(name, &format!("{top}.{pattern}")));
        absent.extend(
            bench.view().patterns().filter(|pattern| !is_dumped(pattern)).map(|pattern| (bench.name(), pattern)),
        );

        for line in std::fs::read_to_string(dump.view.unwrap()).unwrap().lines() {
            match line.split_once(' ').unwrap_or_default() {
                (filter, path) if filter.starts_with('^') => {
                    assert!(Path::new(path).is_relative() && folder.path().join(path).is_file(), "{path}")
                }
                _ if line.starts_with(['[', '*', '@', '-']) => {}
                _ => {
                    let bits = line.split_once("} ").unwrap().1.split(' ');
                    let mut signals = bits.filter_map(|bit| bit.rsplit(')').next()?.split('[').next());
                    assert!(signals.all(|signal| names.contains(signal)), "{}: {line}", bench.name());
                }
            }
        }
    }
    assert_eq!(absent, []);
}

/// Dumps an exponent unit at 300 MHz, whose lanes get the cycle's number, with every tenth hundred out of focus.
fn dump_counting(path: &Path, options: &WaveOptions, cycles: u32) -> Result<Dump> {
    let (tap, mut simulator_options) = (Tap::new(path, view!("exponent"), 300.0, options), Options::default());
    tap.probe(&mut simulator_options);
    let mut simulator = Simulator::new(&Circuit::Exponent.design()?, &KERNELS, &simulator_options)?;
    let (mut observer, word) = (tap.attach(&simulator)?, simulator.port("word")?);
    for cycle in 0..cycles {
        simulator.io().set_words(&word, &[cycle * 0x1_0001; 8]);
        observer.set_focus(cycle / 100 % 10 != 9);
        observer.observe(&mut simulator)?;
        simulator.tick();
    }
    Ok(tap.finish()?.expect("it was attached"))
}

#[test]
fn both_formats_hold_each_value_at_its_true_time() -> Result<()> {
    // Long enough for several blocks of FST.
    const CYCLES: u32 = 60_000;
    let folder = tempfile::tempdir()?;
    let mut options = WaveOptions::default();
    options.cycles = Some(50..59_000);
    let [vcd, fst] = ["a.vcd", "a.FST"].map(|name| {
        let path = folder.path().join(name);
        assert_eq!(dump_counting(&path, &options, CYCLES).unwrap().cycles, 50..58_900);
        let mut signals = read(&path);
        signals.values_mut().for_each(|changes| changes.retain(|change| change.0 > 0));
        (signals, std::fs::metadata(path).unwrap().len())
    });
    assert!(vcd.0 == fst.0 && 5 * fst.1 < vcd.1);
    // Three cycles take 10 ns exactly.
    let word = |cycle: u64| number_at(&vcd.0["exponent.word"], cycle * 10_000 / 3 + 1);
    assert_eq!([48, 51, 897, 903, 1002, 58_899].map(word), [None, Some(51), Some(897), None, Some(1002), Some(58_899)]);
    assert_eq!(vcd.0["exponent.clock"][..2], [(166_667, "1".into()), (168_333, "0".into())]);
    // e^0 is one.
    assert_eq!(number_at(&vcd.0["exponent.result"], 1_000_000), Some(0x3f80));
    Ok(())
}

#[test]
fn a_dump_keeps_to_its_scopes_and_its_size() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, scopes) = (folder.path().join("a.vcd"), vec!["Exponent.Lanes_5".into(), "wo*".into()]);
    let mut options = WaveOptions::default();
    (options.scopes, options.max_bytes) = (scopes, 100_000);
    let dump = dump_counting(&path, &options, 5000)?;
    assert!(dump.full && dump.cycles.end < 900 && (100_000..120_000).contains(&std::fs::metadata(&path)?.len()));
    let (lane, others): (Vec<_>, Vec<_>) =
        read(&path).into_keys().partition(|name| name.starts_with("exponent.lanes_5."));
    assert!(lane.len() > 10 && others == ["exponent.clock", "exponent.word"], "{others:?}");
    assert!(std::fs::read_to_string(dump.view.unwrap())?.contains(" exponent.lanes_5.looked_up[31:0]\n"));

    options.scopes = vec!["lanes_16".into()];
    assert!(dump_counting(&path, &options, 1).unwrap_err().to_string().starts_with("no port or register lies in"));
    Ok(())
}

#[test]
fn a_view_shows_bf16_as_numbers_and_spares_one_that_the_user_saved() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let dump = || dump_counting(&folder.path().join("a.vcd"), &WaveOptions::default(), 1);
    let view = dump()?.view.unwrap();
    let numbers = std::fs::read_to_string(folder.path().join("gtkwave-filters/bf16.txt"))?;
    assert!(
        ["\n3F80 1.0\n", "\nC049 -3.14\n", "\n7F80 inf\n", "\n7FC0 NaN\n"].iter().all(|line| numbers.contains(line))
    );
    let (ours, filter) = (std::fs::read_to_string(&view)?, folder.path().join("gtkwave-filters/bf16.txt"));
    std::fs::write(&filter, "3F80 ?red?one")?;
    for users in ["[*] GTKWave Analyzer".into(), ours.replace("1500 900", "800 600")] {
        std::fs::write(&view, &users)?;
        assert!(users != ours && std::fs::read_to_string(dump()?.view.unwrap())? == users);
    }
    std::fs::write(&view, ours)?;
    dump_counting(&folder.path().join("a.fst"), &WaveOptions::default(), 1)?;
    assert!(std::fs::read_to_string(&view)?.contains("a.fst"), "a view that nobody changed is replaced");
    assert_eq!(std::fs::read_to_string(filter)?, "3F80 ?red?one");
    Ok(())
}
