//! Spells a view as a GTKWave save file, with the translate filters that it names.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use half::bf16;
use nearbank_netlist::WaveSignal;

use super::view::{Group, Style};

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

/// A file that gives values their names.
pub(super) struct Filter {
    /// Other contents must get another name, since dumps share a folder and no filter is replaced.
    pub name: String,
    pub text: String,
}

pub(super) struct SaveFile<'a> {
    pub text: String,
    top: &'a str,
    /// GTKWave numbers them from 1.
    pub filters: Vec<Filter>,
}

pub(super) fn filter_folder(view: &Path) -> PathBuf {
    view.with_file_name(FILTER_FOLDER)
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
        let index = self.filters.iter().position(|filter| filter.name == file).unwrap_or_else(|| {
            self.filters.push(Filter { name: file.clone(), text: contents() });
            self.filters.len() - 1
        });
        self.line(format_args!("@{:x}\n^{} ./{FILTER_FOLDER}/{file}", radix | TRANSLATED, index + 1));
    }

    /// The same for an enum, of which two may share a name.
    fn enumerate(&mut self, radix: u32, name: &str, names: String) {
        let checksum = crc::Crc::<u16>::new(&crc::CRC_16_ARC).checksum(names.as_bytes());
        self.translate(radix, &format!("{name}-{checksum:04x}"), || names);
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
                self.enumerate(BINARY, "flit", FLIT_NAMES.into());
                let link = format!("{}.{}", self.top, signal.scope.join("."));
                return self.line(format_args!("#{{{link}}} {link}.adaptive {link}.head {link}.valid"));
            }
            Style::Bf16 => self.translate(HEXADECIMAL, "bf16", bf16_names),
            Style::Count | Style::OneHot => {
                let (name, none) = if style == Style::Count { ("count", "0") } else { ("one-hot", "-") };
                let line = |place: usize| match style {
                    Style::Count => format!("{} {}\n", u64::MAX >> (63 - place), place + 1),
                    _ => format!("{} {place}\n", 1u64 << place),
                };
                let names: String = (0..signal.width.min(64)).map(line).collect();
                self.enumerate(DECIMAL, name, format!("0 {none}\n{names}"));
            }
            Style::Plain if !signal.variants.is_empty() => {
                let variants = signal.variants.iter().map(|variant| variant.rsplit(':').next().unwrap_or(variant));
                let names: String = variants.enumerate().map(|(code, name)| format!("{code} {name}\n")).collect();
                let enumeration = signal.variants[0].split(':').next().unwrap_or_default();
                self.enumerate(DECIMAL, enumeration, names);
            }
            Style::Plain if signal.width == 1 => self.line(format_args!("@{BINARY:x}")),
            Style::Plain => self.line(format_args!("@{:x}", if signal.width < 16 { DECIMAL } else { HEXADECIMAL })),
        }
        // GTKWave draws a lone bit as a line, with no room for a variant's name, unless it is made a vector.
        let mark = if signal.width == 1 && !signal.variants.is_empty() { '#' } else { '+' };
        self.line(format_args!("{mark}{{{}}} {name}", caption(signal)));
    }
}

/// The view of `dump`, opened at `start_ps`.
pub(super) fn save_file<'a>(
    dump: &Path,
    view: &Path,
    top: &'a str,
    groups: &[Group<'_>],
    start_ps: u64,
    period_ps: f64,
) -> SaveFile<'a> {
    let mut file = SaveFile { text: String::new(), top, filters: vec![] };
    // With `savefile`, GTKWave looks for the dump and the filters from the view's folder.
    let [dump, view] = [dump, view].map(|path| path.file_name().unwrap_or_default().display());
    file.line(format_args!("[dumpfile] \"./{dump}\"\n[savefile] \"./{view}\""));
    // A frame is 200 pixels of 2^-zoom ps each.
    let zoom = -(period_ps * 200.0 / PIXELS_A_CYCLE).log2();
    file.line(format_args!(
        "[timestart] {start_ps}\n[size] 1500 900\n[sst_expanded] 0\n[signals_width] 340\n*{zoom:.6} -1"
    ));
    for Group { title, folded, signals } in groups {
        file.group(title, *folded, |file| signals.iter().for_each(|&(signal, style)| file.trace(signal, style)));
    }
    file
}
