//! VCD and FST behind one interface.

use std::fs::File;
use std::io::{BufWriter, Error, Result, Write};

use fst_writer::{
    FstBodyWriter, FstFileType, FstHeaderWriter, FstInfo, FstScopeType, FstSignalId, FstSignalType, FstVarDirection,
    FstVarType,
};
use vcd::{IdCode, TimescaleUnit, Value};

use super::WaveSignal;

/// FST gathers this many bytes of changes before it compresses and writes them.
const FST_BLOCK_BYTES: usize = 4 << 20;

pub(super) trait Sink {
    fn time(&mut self, picoseconds: u64) -> Result<()>;

    /// `digits` are `0`, `1` or `x`, highest first.
    fn change(&mut self, signal: usize, digits: &[u8]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

enum Declaration<'a> {
    Open(&'a str),
    Close,
    Variable(&'a str, u32),
}

fn declarations<'a>(top: &'a str, signals: &'a [WaveSignal]) -> Vec<Declaration<'a>> {
    let (mut all, mut open): (_, &[String]) = (vec![Declaration::Open(top)], &[]);
    for signal in signals {
        let shared = open.iter().zip(&signal.scope).take_while(|(open, wanted)| open == wanted).count();
        all.extend(open[shared..].iter().map(|_| Declaration::Close));
        all.extend(signal.scope[shared..].iter().map(|name| Declaration::Open(name)));
        all.push(Declaration::Variable(&signal.name, signal.width as u32));
        open = &signal.scope;
    }
    all.extend((0..=open.len()).map(|_| Declaration::Close));
    all
}

pub(super) struct Vcd {
    writer: vcd::Writer<BufWriter<File>>,
    codes: Vec<IdCode>,
}

impl Vcd {
    pub fn new(out: BufWriter<File>, top: &str, signals: &[WaveSignal]) -> Result<Self> {
        let (mut writer, mut codes) = (vcd::Writer::new(out), vec![]);
        writer.timescale(1, TimescaleUnit::PS)?;
        for declaration in declarations(top, signals) {
            match declaration {
                Declaration::Open(name) => writer.add_module(name)?,
                Declaration::Close => writer.upscope()?,
                Declaration::Variable(name, width) => codes.push(writer.add_wire(width, name)?),
            }
        }
        writer.enddefinitions()?;
        Ok(Self { writer, codes })
    }
}

impl Sink for Vcd {
    fn time(&mut self, picoseconds: u64) -> Result<()> {
        self.writer.timestamp(picoseconds)
    }

    fn change(&mut self, signal: usize, digits: &[u8]) -> Result<()> {
        let value = |&digit: &u8| if digit == b'x' { Value::X } else { Value::from(digit == b'1') };
        match digits {
            [digit] => self.writer.change_scalar(self.codes[signal], value(digit)),
            _ => self.writer.change_vector(self.codes[signal], digits.iter().map(value)),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.writer.flush()
    }
}

pub(super) struct Fst {
    writer: FstBodyWriter<BufWriter<File>>,
    ids: Vec<FstSignalId>,
}

impl Fst {
    pub fn new(out: BufWriter<File>, top: &str, signals: &[WaveSignal]) -> Result<Self> {
        let (version, date) = (concat!("nearbank ", env!("CARGO_PKG_VERSION")).into(), String::new());
        let info = FstInfo { start_time: 0, timescale_exponent: -12, version, date, file_type: FstFileType::Verilog };
        let declare = || {
            let (mut header, mut ids) = (FstHeaderWriter::new(out, &info)?, vec![]);
            for declaration in declarations(top, signals) {
                match declaration {
                    Declaration::Open(name) => header.scope(name, "", FstScopeType::Module)?,
                    Declaration::Close => header.up_scope()?,
                    Declaration::Variable(name, width) => {
                        // GTKWave adds this range to a VCD's vectors by itself. Both then have one name.
                        let name = if width > 1 { format!("{name} [{}:0]", width - 1) } else { name.into() };
                        let bits = FstSignalType::bit_vec(width);
                        ids.push(header.var(name, bits, FstVarType::Wire, FstVarDirection::Implicit, None)?);
                    }
                }
            }
            fst_writer::Result::Ok(Self { writer: header.finish()?, ids })
        };
        declare().map_err(Error::other)
    }
}

impl Sink for Fst {
    fn time(&mut self, picoseconds: u64) -> Result<()> {
        if self.writer.size() >= FST_BLOCK_BYTES {
            self.writer.flush().map_err(Error::other)?;
        }
        self.writer.time_change(picoseconds).map_err(Error::other)
    }

    fn change(&mut self, signal: usize, digits: &[u8]) -> Result<()> {
        self.writer.signal_change(self.ids[signal], digits).map_err(Error::other)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        // Readers need one time step. This fails, and does nothing, in a file that has any.
        self.writer.time_change(1).ok();
        self.writer.finish().map_err(Error::other)?.flush()
    }
}
