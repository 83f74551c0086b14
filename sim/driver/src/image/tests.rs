use anyhow::Result;
use nearbank_circuits::pim::Timing;
use nearbank_engine::{Cells, MachineOptions, ScriptedHost, Word};
use nearbank_spec::isa::{Cell, Channels, Instruction, Words};
use nearbank_spec::{BANKS, COLUMNS, LANES, REGISTERS};

use super::*;
use crate::Runner;
use crate::model::{Architecture, Experts, SlidingWindow};

const NANS: Word = [0xffff; LANES];

fn small(architecture: Architecture) -> Result<Model> {
    let mut config = Config::tiny();
    config.architecture = architecture;
    [config.hidden, config.ffn, config.vocabulary, config.layers] = [40, 50, 20, 1];
    [config.heads, config.kv_heads, config.head_dim] = [2, 2, 20];
    Model::seeded(config, 1)
}

/// Fills all that a reset keeps with NaNs, as a real device might be found, and then loads the image.
fn spoil_and_load(runner: &mut Runner, image: &Image) -> Result<()> {
    let (system, size) = (runner.system_mut(), image.size);
    let (all, from_word_0) = (Channels::range(0..size.channels()), Words::shared(0, 0));
    let program = [
        Instruction::wr_host(size.buffer_words(), 0),
        Instruction::wr_gb(all, size.global_buffer_words(), 0, from_word_0),
        Instruction::wr_bias(all, REGISTERS, 0, from_word_0),
    ];
    let host = ScriptedHost { outgoing: vec![NANS; size.buffer_words()].into(), received: vec![] };
    system.run(&[program], &mut [host], None)?;
    for (channel, bytes) in image.memory.iter().enumerate() {
        let cells = system.cells(0, channel);
        *cells = Cells::patterned(1, || NANS);
        for (index, word) in bytes.chunks(WORD_BYTES).enumerate() {
            let cell = Cell { bank: index % BANKS, column: index / BANKS % COLUMNS, row: index / BANKS / COLUMNS };
            cells.write(cell, &std::array::from_fn(|lane| u16::from_le_bytes([word[2 * lane], word[2 * lane + 1]])));
        }
    }
    Ok(())
}

#[test]
fn a_run_counts_on_nothing_but_its_image() -> Result<()> {
    for (architecture, channels) in [(Architecture::LLAMA, 1), (Architecture::GPT2, 1), (Architecture::LLAMA, 3)] {
        let size = DeviceSize::new(channels, 1).and_then(|size| size.with_cores(1)).unwrap();
        let (model, options) = (small(architecture)?, MachineOptions::new(size, Timing::gddr6(100.0).unwrap()));
        let logits = |mut runner: Runner| [3, 19].map(|token| runner.decode(token, None).unwrap());
        let mut spoilt = Runner::new(&model, &options, &Plan::new(40))?;
        spoil_and_load(&mut spoilt, &Image::new("small", &model, size, 40, |_| ())?)?;
        assert_eq!(logits(spoilt), logits(Runner::new(&model, &options, &Plan::new(2))?));
    }
    Ok(())
}

#[test]
fn a_mixture_with_a_window_counts_on_nothing_else_either() -> Result<()> {
    let mut config = small(Architecture { head_norms: true, ..Architecture::LLAMA })?.config().clone();
    (config.experts, config.window) = (Some(Experts::new(3, 2, 20)), Some(SlidingWindow::new(1)));
    let size = DeviceSize::new(1, 1).and_then(|size| size.with_cores(1)).unwrap();
    let (model, options) = (Model::seeded(config, 1)?, MachineOptions::new(size, Timing::gddr6(100.0).unwrap()));
    let logits = |mut runner: Runner| [3, 19].map(|token| runner.decode(token, None).unwrap());
    let mut spoilt = Runner::new(&model, &options, &Plan::new(40))?;
    spoil_and_load(&mut spoilt, &Image::new("small", &model, size, 40, |_| ())?)?;
    assert_eq!(logits(spoilt), logits(Runner::new(&model, &options, &Plan::new(2))?));
    Ok(())
}

#[test]
fn it_is_read_as_it_was_saved_and_serves_only_its_own_shapes() -> Result<()> {
    let (model, size, folder) = (small(Architecture::LLAMA)?, DeviceSize::new(2, 1).unwrap(), tempfile::tempdir()?);
    let image = Image::new("small", &model, size, 20, |_| ())?;
    image.save(folder.path())?;
    assert!(Image::read(folder.path())? == image);
    image.check(model.config(), size)?;

    let error = image.check(model.config(), size.with_cores(1).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "the image is for another geometry: --cores 8, not 1");
    let mut deeper = model.config().clone();
    deeper.layers += 1;
    assert!(image.check(&deeper, size).unwrap_err().to_string().contains("laid out for \"small\""));
    Ok(())
}

#[test]
fn short_runs_share_one_image() {
    let rounded = |needed| Image::round_positions(&Config::tiny(), DeviceSize::CENT, needed);
    assert_eq!([1, 512, 513, 2048].map(rounded), [512, 512, 1024, 2048]);
}

/// Users keep images, so this text changes only with the format's number.
const FORMAT_1: &str = r#"{
  "format": 1,
  "model": "pinned",
  "geometry": {
    "channels": 2,
    "cores": 3,
    "dram_rows": 100,
    "global_buffer_kb": 4,
    "instructions": 512,
    "link_lanes": 1,
    "pnm_lanes": 8,
    "pnm_units": 5,
    "pus": 16,
    "shared_buffer_kb": 32
  },
  "positions": 7,
  "end_tokens": [
    9
  ],
  "layout": "any",
  "files": {
    "memory-0.bin": {
      "bytes": 3,
      "xxh3_128": "06b05ab6733a618578af5f94892f3950"
    },
    "memory-1.bin": {
      "bytes": 0,
      "xxh3_128": "99aa06d3014798d86001c324468d497f"
    },
    "routines.bin": {
      "bytes": 4,
      "xxh3_128": "8d6b60383dfa90c21be79eecd1b1353d"
    }
  }
}
"#;

#[test]
fn format_1_is_read_and_written_as_it_always_was() -> Result<()> {
    let files = [("manifest.json", FORMAT_1), ("memory-0.bin", "abc"), ("memory-1.bin", ""), ("routines.bin", "abcd")];
    let (old, new) = (tempfile::tempdir()?, tempfile::tempdir()?);
    files.iter().try_for_each(|(name, text)| std::fs::write(old.path().join(name), text))?;
    let image = Image::read(old.path())?;
    assert_eq!((image.model(), image.positions(), image.end_tokens()), ("pinned", 7, &[9][..]));
    assert_eq!((image.size.channels(), image.size.rows()), (2, 100));
    image.save(new.path())?;
    for (name, text) in files {
        assert_eq!(std::fs::read_to_string(new.path().join(name))?, text, "{name}");
    }
    Ok(())
}

/// An old image is taken whenever its `layout` matches. So the memory may change only if that does, or else `FORMAT`.
#[test]
fn an_image_with_this_layout_has_this_memory() -> Result<()> {
    let image = Image::new("small", &small(Architecture::LLAMA)?, DeviceSize::ECPIX5, 20, |_| ())?;
    let memory = nearbank_files::checksum(&image.memory[0]);
    assert_eq!(
        image.layout, "684d8b518366ccb4d31de69c2c582bee",
        "old images are now refused: pin this and the memory's {memory}"
    );
    assert_eq!(memory, "1b4a86e01e9e595ed32804c3558def2f", "old images would be misread: raise the format's number");
    Ok(())
}
