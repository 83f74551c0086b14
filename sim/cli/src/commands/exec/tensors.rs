//! A program's data and results as safetensors. docs/isa.md gives the names.

use anyhow::{Context, Result, anyhow, bail, ensure};
use half::{bf16, f16};
use itertools::Itertools;
use nearbank_circuits::float::LANES;
use nearbank_circuits::isa::Cell;
use nearbank_circuits::pim::{BANKS, COLUMNS};
use nearbank_engine::{Listing, Word};
use nearbank_spec::DeviceSize;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const MAX_WORDS: usize = 1 << 24;
const NAMES: &str = "name it input, bank.CHANNEL.BANK.ROW or banks.ROW, after deviceN. for a further device";

/// Adds each tensor to its device's listing, in the order of their names.
pub fn load(contents: &[u8], listings: &mut [Listing], size: DeviceSize) -> Result<()> {
    let file = SafeTensors::deserialize(contents).map_err(|error| {
        anyhow!("it is not a whole safetensors file ({}); save it again", error.to_string().escape_debug())
    })?;
    ensure!(!file.is_empty(), "it holds no tensors; save it again");
    let mut room = MAX_WORDS;
    for (name, tensor) in file.iter().sorted_by_key(|&(name, _)| name) {
        let added = words(&tensor, &mut room).and_then(|words| add(name, tensor.shape(), &words, listings, size));
        added.with_context(|| format!("the tensor {name:?}"))?;
    }
    Ok(())
}

/// Its values as BF16, with the last dimension padded to whole words. They must fit what is left of `room`.
fn words(tensor: &TensorView<'_>, room: &mut usize) -> Result<Vec<Word>> {
    fn rounded<const N: usize>(data: &[u8], round: impl Fn([u8; N]) -> bf16) -> Vec<u16> {
        data.as_chunks().0.iter().map(|&bytes| round(bytes).to_bits()).collect()
    }
    let values = match (tensor.dtype(), tensor.data()) {
        (Dtype::BF16, data) => rounded(data, bf16::from_le_bytes),
        (Dtype::F16, data) => rounded(data, |bytes| bf16::from_f32(f16::from_le_bytes(bytes).to_f32())),
        (Dtype::F32, data) => rounded(data, |bytes| bf16::from_f32(f32::from_le_bytes(bytes))),
        (Dtype::F64, data) => rounded(data, |bytes| bf16::from_f64(f64::from_le_bytes(bytes))),
        (other, _) => bail!("it is {other}; use BF16, F16, F32 or F64"),
    };
    ensure!(!values.is_empty(), "it has no values; leave it out");
    let width = tensor.shape().last().copied().unwrap_or(1);
    *room = room
        .checked_sub(values.len() / width * width.div_ceil(LANES))
        .with_context(|| format!("the file has over {MAX_WORDS} words; use fewer"))?;
    let padded = |values: &[u16]| std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0));
    Ok(values.chunks(width).flat_map(|row| row.chunks(LANES)).map(padded).collect())
}

fn below(number: &str, what: &str, limit: usize) -> Result<usize> {
    let number = number.parse().ok().filter(|&number| number < limit);
    number.with_context(|| format!("it needs a {what} from 0 to {}; correct its name", limit - 1))
}

fn add(name: &str, shape: &[usize], words: &[Word], listings: &mut [Listing], size: DeviceSize) -> Result<()> {
    let name = name.trim().to_lowercase();
    let (device, name) = name.strip_prefix("device").and_then(|rest| rest.split_once('.')).unwrap_or(("0", &name));
    let listing = &mut listings[below(device, "device", listings.len())?];
    let mut fill = |channel: usize, bank: usize, row: &str, words: &[Word]| {
        let first = below(row, "row", size.rows())?;
        ensure!(first + words.len().div_ceil(COLUMNS) <= size.rows(), "it runs past the last row; start it sooner");
        for (index, &word) in words.iter().enumerate() {
            listing.store(channel, Cell { bank, row: first + index / COLUMNS, column: index % COLUMNS }, word);
        }
        Ok(())
    };
    match (&name.split('.').collect_vec()[..], shape) {
        (["input"], _) => words.iter().for_each(|&word| listing.input(word)),
        (["bank", channel, bank, row], _) => {
            fill(below(channel, "channel", size.channels())?, below(bank, "bank", BANKS)?, row, words)?
        }
        (["banks", row], &[channels, banks, _, ..]) if channels <= size.channels() && banks <= BANKS => {
            for (index, words) in words.chunks(words.len() / (channels * banks)).enumerate() {
                fill(index / banks, index % banks, row, words)?;
            }
        }
        (["banks", _], _) => {
            bail!(
                "its shape is {shape:?}; make it [channels, banks, values], of at most {} and {BANKS}",
                size.channels()
            )
        }
        _ => bail!("it has no place; {NAMES}"),
    }
    Ok(())
}

/// Each device's words as F32, which holds every BF16 and which NumPy reads.
pub fn save<'a>(outputs: impl Iterator<Item = &'a [[f32; LANES]]>) -> Result<Vec<u8>> {
    let bytes =
        |words: &[[f32; LANES]]| words.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect_vec();
    let outputs = outputs.map(|words| (words.len(), bytes(words))).collect_vec();
    let tensor = |device: usize| {
        let (name, (words, bytes)) =
            (if device == 0 { "output".into() } else { format!("device{device}.output") }, &outputs[device]);
        TensorView::new(Dtype::F32, vec![*words, LANES], bytes).map(|view| (name, view))
    };
    Ok(safetensors::serialize((0..outputs.len()).map(tensor).collect::<Result<Vec<_>, _>>()?, None)?)
}
