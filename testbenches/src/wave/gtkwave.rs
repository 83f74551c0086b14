//! Writes a view as a GTKWave save file, with the translate filters that it names.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use half::bf16;
use nearbank_netlist::WaveSignal;

use super::cannot_write;
use super::view::{Group, Style};

/// A file that starts otherwise was saved by GTKWave, and is the user's.
const FIRST_LINE: &str = "[*] Written by nearbank. Save it from GTKWave to keep your changes.\n";
const FILTER_FOLDER: &str = "gtkwave-filters";
const LANE_BITS: usize = 16;
/// The lanes of a word that are not folded away.
const OPEN_LANES: usize = 2;
/// Wide enough for a command's name.
const PIXELS_A_CYCLE: f64 = 56.0;
/// So many fit the window at that width.
pub(super) const CYCLES_SHOWN: u64 = 18;

// Trace flags, from GTKWave's analyzer.h.
const HEXADECIMAL: u32 = 0x22;
const DECIMAL: u32 = 0x24;
const BINARY: u32 = 0x28;
const TRANSLATED: u32 = 0x2000;
const COMMENT: u32 = 0x200;
const COLLAPSED: u32 = 0x1000;
const CLOSED: u32 = 0x40_0000;
const GROUP_START: u32 = 0x80_0000;
const GROUP_END: u32 = 0x100_0000;

/// By `adaptive`, `head` and `valid`.
const FLIT_NAMES: &str = "000 -\n010 -\n100 -\n110 -\n001 body\n011 head\n101 body (adaptive)\n111 head (adaptive)\n";

struct SaveFile<'a> {
    text: String,
    top: &'a str,
    /// Each filter's file name and contents. GTKWave numbers them from 1.
    filters: Vec<(String, String)>,
    filter_folder: PathBuf,
}

fn bf16_names() -> String {
    let decimal = |bits: u16| {
        let value = bf16::from_bits(bits).to_f32();
        // The shortest decimal that reads back as these bits; four digits always do.
        let rounded = (0..4).filter_map(|digits| format!("{value:.digits$e}").parse::<f32>().ok());
        rounded.into_iter().find(|&short| bf16::from_f32(short).to_bits() == bits).unwrap_or(value)
    };
    (0..=u16::MAX).map(|bits| format!("{bits:04X} {:?}\n", decimal(bits))).collect()
}

/// GTKWave shows only what follows a name's last dot, which for many would be just `valid`.
fn caption(signal: &WaveSignal) -> String {
    let names = signal.scope.iter().chain([&signal.name]).filter(|name| !name.starts_with("stages_"));
    let names: Vec<_> = names.map(String::as_str).collect();
    names[names.len().saturating_sub(2)..].join("/")
}

impl SaveFile<'_> {
    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn name(&self, signal: &WaveSignal) -> String {
        let range = if signal.width > 1 { format!("[{}:0]", signal.width - 1) } else { String::new() };
        format!("{}.{}{range}", self.top, signal.path())
    }

    /// Puts the next trace through a filter.
    fn translate(&mut self, radix: u32, name: &str, contents: impl FnOnce() -> String) {
        let file = format!("{name}.txt");
        let index = self.filters.iter().position(|filter| filter.0 == file).unwrap_or_else(|| {
            self.filters.push((file.clone(), contents()));
            self.filters.len() - 1
        });
        let path = self.filter_folder.join(file);
        self.line(format_args!("@{:x}\n^{} {}", radix | TRANSLATED, index + 1, path.display()));
    }

    fn group(&mut self, title: &str, folded: bool, body: impl FnOnce(&mut Self)) {
        let [start, end] = if folded { [CLOSED, CLOSED | COLLAPSED] } else { [0, 0] };
        self.line(format_args!("@{:x}\n-{title}", COMMENT | GROUP_START | start));
        body(self);
        self.line(format_args!("@{:x}\n-{title}", COMMENT | GROUP_END | end));
    }

    fn lane(&mut self, signal: &WaveSignal, lane: usize) {
        self.translate(HEXADECIMAL, "bf16", bf16_names);
        // GTKWave numbers a vector's bits from the highest.
        let (name, highest) = (self.name(signal), signal.width - (lane + 1) * LANE_BITS);
        let bits: String = (highest..highest + LANE_BITS).map(|bit| format!(" ({bit}){name}")).collect();
        self.line(format_args!("#{{{} lane {lane}}}{bits}", caption(signal)));
    }

    fn trace(&mut self, signal: &WaveSignal, style: Style) {
        let (name, lanes) = (self.name(signal), signal.width / LANE_BITS);
        match style {
            Style::Bf16 if lanes > OPEN_LANES => {
                (0..OPEN_LANES).for_each(|lane| self.lane(signal, lane));
                let rest = |file: &mut Self| (OPEN_LANES..lanes).for_each(|lane| file.lane(signal, lane));
                return self.group(&format!("lanes {OPEN_LANES}-{}", lanes - 1), true, rest);
            }
            Style::Flit => {
                self.translate(BINARY, "flit", || FLIT_NAMES.into());
                let link = format!("{}.{}", self.top, signal.scope.join("."));
                return self.line(format_args!("#{{{link}}} {link}.adaptive {link}.head {link}.valid"));
            }
            Style::Bf16 => self.translate(HEXADECIMAL, "bf16", bf16_names),
            Style::Plain if !signal.variants.is_empty() => {
                let variants = signal.variants.iter().map(|variant| variant.rsplit(':').next().unwrap_or(variant));
                let names: String = variants.enumerate().map(|(code, name)| format!("{code} {name}\n")).collect();
                // Two enums may share a name, and dumps a folder.
                let checksum = crc::Crc::<u16>::new(&crc::CRC_16_ARC).checksum(names.as_bytes());
                let enumeration = signal.variants[0].split(':').next().unwrap_or_default();
                self.translate(DECIMAL, &format!("{enumeration}-{checksum:04x}"), || names);
            }
            Style::Plain if signal.width == 1 => self.line(format_args!("@{BINARY:x}")),
            Style::Plain => self.line(format_args!("@{:x}", if signal.width < 16 { DECIMAL } else { HEXADECIMAL })),
        }
        // GTKWave draws a lone bit as a line, with no room for a variant's name, unless it is made a vector.
        let mark = if signal.width == 1 && !signal.variants.is_empty() { '#' } else { '+' };
        self.line(format_args!("{mark}{{{}}} {name}", caption(signal)));
    }
}

fn replace(path: &Path, contents: &str) -> Result<()> {
    std::fs::create_dir_all(path.parent().expect("the path is absolute"))
        .and_then(|()| crate::files::replace(path, contents))
        .with_context(|| cannot_write(path))
}

/// Writes the view of `dump`, opened at `start_ps`, and returns its path.
pub(super) fn save(dump: &Path, top: &str, groups: &[Group<'_>], start_ps: u64, period_ps: f64) -> Result<PathBuf> {
    let view = dump.with_extension("gtkw");
    let [dump, absolute] = [dump, &view].map(std::path::absolute);
    let (dump, absolute) = (dump?, absolute?);
    // A save file has no way to quote a line break.
    anyhow::ensure!(!dump.to_string_lossy().contains(['\n', '\r']), "a view cannot name a path with a line break");
    if dump == absolute || std::fs::read(&view).is_ok_and(|old| !old.starts_with(FIRST_LINE.as_bytes())) {
        return Ok(view);
    }

    let filter_folder = absolute.with_file_name(FILTER_FOLDER);
    let mut file = SaveFile { text: FIRST_LINE.into(), top, filters: vec![], filter_folder };
    // With `savefile`, GTKWave finds the filters after the folder has moved. A frame is 200 pixels of 2^-zoom ps each.
    let zoom = -(period_ps * 200.0 / PIXELS_A_CYCLE).log2();
    file.line(format_args!("[dumpfile] \"{}\"\n[savefile] \"{}\"", dump.display(), absolute.display()));
    file.line(format_args!(
        "[timestart] {start_ps}\n[size] 1500 900\n[sst_expanded] 0\n[signals_width] 340\n*{zoom:.6} -1"
    ));
    for Group { title, folded, signals } in groups {
        file.group(title, *folded, |file| signals.iter().for_each(|&(signal, style)| file.trace(signal, style)));
    }
    file.filters.iter().try_for_each(|(name, contents)| replace(&file.filter_folder.join(name), contents))?;
    replace(&absolute, &file.text)?;
    Ok(view)
}
