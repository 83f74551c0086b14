//! The values on a block's ports, to replay on another back end and to compare its outputs with.
//!
//! A [`Recording`] comes from any simulation, or from `noise`.

mod noise;
mod recording;

pub use recording::{Frames, Recording};

/// An output word; `None` if any of its bits is unknown.
pub type Observed = Option<u32>;

/// A port's words in one cycle, unless a back end stopped short of it.
type Sample<'a> = Option<&'a [Observed]>;

/// The first cycles of a recording.
pub struct Stimulus<'a> {
    /// The whole run.
    pub recording: &'a Recording,
    /// How much of it.
    pub cycles: usize,
}

impl<'a> Stimulus<'a> {
    /// At most `cycles` cycles.
    pub fn prefix(recording: &'a Recording, cycles: usize) -> Self {
        Self { recording, cycles: cycles.min(recording.cycles()) }
    }

    /// Each cycle's inputs.
    pub fn input_frames(&self) -> impl Iterator<Item = &'a [u32]> {
        self.recording.inputs.frames().take(self.cycles)
    }

    /// Describes the first output on which two named back ends differ, or which one lacks.
    pub fn first_mismatch(&self, sides: [(&str, &[Observed]); 2]) -> Option<String> {
        let (cycle, port, [a, b]) = self.first_difference(sides.map(|side| side.1))?;
        let [first, second] = sides.map(|side| side.0);
        Some(format!("cycle {cycle}, port `{port}`: {first} gives {}, {second} gives {}", hex(a), hex(b)))
    }

    /// Its cycle, its port, and what each side has there.
    pub(crate) fn first_difference<'side>(
        &self,
        sides: [&'side [Observed]; 2],
    ) -> Option<(usize, &'a str, [Sample<'side>; 2])> {
        let outputs = &self.recording.outputs;
        let (ports, frame_words): (Vec<_>, _) = (outputs.layout().collect(), outputs.frame_words());
        let mut samples = (0..self.cycles).flat_map(|cycle| ports.iter().map(move |port| (cycle, port)));
        samples.find_map(|(cycle, (port, words))| {
            let start = cycle * frame_words;
            let [a, b] = sides.map(|side| side.get(start + words.start..start + words.end));
            let agree = a == b && a.is_some_and(|words| !words.contains(&None));
            (!agree).then_some((cycle, port.name.as_str(), [a, b]))
        })
    }
}

fn hex(value: Sample<'_>) -> String {
    let Some(words) = value else { return "nothing".into() };
    let word = |word: &Observed| word.map_or("XXXXXXXX".into(), |word| format!("{word:08x}"));
    format!("0x{}", words.iter().rev().map(word).collect::<Vec<_>>().join("_"))
}
