//! A model as a host loads it into one device. docs/images.md has the format of its files.

mod files;
#[cfg(test)]
mod tests;

use anyhow::{Result, anyhow, bail, ensure};
use nearbank_engine::Routines;
use nearbank_netlist::Pack;
use nearbank_remote::{Contents, RemoteDevice};
use nearbank_spec::{AXI_ROW_BYTES, DeviceSize, Dimension, WORD_BYTES};

use crate::Plan;
use crate::model::{Config, Model};
use crate::operators::program::{Microbatch, Token};
use crate::transformer::Mapping;

/// The contents of a device's DRAM and of its cores' memories, and what they were laid out for.
///
/// It gives every cell that a run can read, the empty KV cache included. A run counts on nothing else: the buffers and the
/// accumulators may hold anything.
#[derive(Debug, PartialEq)]
pub struct Image {
    model: String,
    size: DeviceSize,
    positions: usize,
    end_tokens: Vec<u32>,
    /// Tells apart the placements of other shapes, and of other releases.
    layout: String,
    /// Each channel's bytes, from AXI address 0 to the end of the last row in use.
    memory: Vec<Vec<u8>>,
    /// From address 0.
    routines: Vec<u8>,
}

fn place(config: &Config, size: DeviceSize, positions: usize) -> Result<Mapping> {
    let plan = Plan::new(positions);
    plan.check_context(config)?;
    plan.check(config, size)?;
    Mapping::new(config, size, &plan).map_err(|shortage| anyhow!("{shortage}; one device must hold it all"))
}

/// A checksum of the instructions of the last token at the last position, which reach every matrix and table.
fn layout(config: &Config, mapping: &Mapping) -> String {
    let token = Token { id: config.vocabulary - 1, position: mapping.plan.positions - 1, ..Token::default() };
    let last_experts = config.experts.iter().map(|experts| (experts.count - experts.chosen..experts.count).collect());
    let microbatch = Microbatch { experts: last_experts.collect(), ..Microbatch::new(vec![token], true) };
    let legs = mapping.whole_step(0..1, &[Some(&microbatch)]);
    let pieces =
        legs.iter().flat_map(|programs| &programs[0].instructions).flat_map(|instruction| instruction.to_words());
    nearbank_files::checksum(Vec::from_iter(pieces.flat_map(u32::to_le_bytes)))
}

fn memory_bytes(mapping: &Mapping) -> usize {
    let regions = mapping.shares().into_iter().flat_map(|share| share.regions);
    regions.map(|region| region.rows.end).max().unwrap_or(0) * AXI_ROW_BYTES
}

fn routine_bytes(routines: &Routines) -> Vec<u8> {
    let mut bytes = vec![];
    for (address, piece) in routines.words() {
        bytes.resize(address as usize, 0);
        bytes.extend(piece.to_le_bytes());
    }
    bytes
}

impl Image {
    /// The KV cache that an image has by default, in tokens.
    pub const USUAL_POSITIONS: usize = 512;

    /// Says whether a model with a KV cache of so many tokens fits a device, from its shapes alone.
    pub fn check_fit(config: &Config, size: DeviceSize, positions: usize) -> Result<()> {
        place(config, size, positions).map(drop)
    }

    /// A KV cache of at least `needed` tokens that changes seldom with them, if one fits. The cache's size moves the weights,
    /// so runs that share it share their image.
    pub fn round_positions(config: &Config, size: DeviceSize, needed: usize) -> usize {
        let rounded = needed.next_power_of_two().max(Self::USUAL_POSITIONS).min(config.context).max(needed);
        if Self::check_fit(config, size, rounded).is_ok() { rounded } else { needed }
    }

    /// Lays out the model called `name`, telling `progress` now and then roughly what share is done.
    pub fn new(name: &str, model: &Model, size: DeviceSize, positions: usize, progress: impl Fn(f64)) -> Result<Self> {
        let (config, total, mut stored) = (model.config(), model.values() as f64, 0usize);
        let mapping = place(config, size, positions)?;
        let mut memory = Vec::from_iter((0..size.channels()).map(|_| vec![0; memory_bytes(&mapping)]));
        mapping.placements[0].load(model, &mut |channel, cell, word| {
            let bytes = &mut memory[channel.0][cell.axi_address() as usize..][..WORD_BYTES];
            bytes.copy_from_slice(word.map(u16::to_le_bytes).as_flattened());
            stored += word.len();
            if stored.is_multiple_of(1 << 20) {
                progress((stored as f64 / total).min(1.0));
            }
        });
        let (layout, routines) = (layout(config, &mapping), routine_bytes(&Routines::default()));
        Ok(Self {
            model: name.into(),
            size,
            positions,
            end_tokens: config.end_tokens.clone(),
            layout,
            memory,
            routines,
        })
    }

    /// The name of its model.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The tokens that its KV cache holds.
    pub fn positions(&self) -> usize {
        self.positions
    }

    /// The bytes of DRAM that it fills.
    pub fn memory_bytes(&self) -> usize {
        self.memory.iter().map(Vec::len).sum()
    }

    /// Refuses a device of another geometry, and a model of other shapes.
    pub fn check(&self, config: &Config, size: DeviceSize) -> Result<()> {
        self.mapping(config, size).map(drop)
    }

    fn check_size(&self, size: DeviceSize) -> Result<()> {
        let differing = Dimension::ALL.iter().filter(|&&dimension| self.size.get(dimension) != size.get(dimension));
        let describe = |&dimension: &Dimension| {
            format!("--{} {}, not {}", dimension.flag(), self.size.get(dimension), size.get(dimension))
        };
        let differences = Vec::from_iter(differing.map(describe));
        ensure!(differences.is_empty(), "the image is for another geometry: {}", differences.join("; "));
        Ok(())
    }

    pub(crate) fn mapping(&self, config: &Config, size: DeviceSize) -> Result<Mapping> {
        self.check_size(size)?;
        let is_this = |mapping: &Mapping| {
            layout(config, mapping) == self.layout
                && self.memory.iter().all(|bytes| bytes.len() == memory_bytes(mapping))
        };
        place(config, size, self.positions).ok().filter(is_this).ok_or_else(|| {
            anyhow!(
                "the image is laid out for {:?}, or by another release; name that model, or write it again",
                self.model
            )
        })
    }

    /// Brings a device's DRAM to the image, with a read-back check, and loads its routines. Returns the bytes that were not
    /// there already: those that a run has changed, if the device held it before.
    pub fn load(&self, device: &mut RemoteDevice, before: Contents, progress: impl Fn(f64)) -> Result<usize> {
        self.check_size(device.size())?;
        let [memory] = &self.memory[..] else { bail!("a board has one channel") };
        let sent = device.load_memory(memory, before, progress)?;
        let pieces = self.routines.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
        device.load_code(&Vec::from_iter(pieces)).map(|()| sent)
    }

    pub(crate) fn end_tokens(&self) -> &[u32] {
        &self.end_tokens
    }
}
