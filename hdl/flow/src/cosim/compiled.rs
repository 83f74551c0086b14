//! Replays a stimulus on the compiled simulator.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use nearbank_netlist::simd::prefetch;
use nearbank_netlist::{Design, Frame, Io, Kernel, LANES, Lanes, Options, PortLanes, Simulator};

use super::Replay;
use crate::stimulus::{Frames, Stimulus};

/// How many vectors ahead a trace is fetched from memory.
const AHEAD: usize = 32;

/// The ports of one direction in a simulation, with their places in a frame.
struct Binding {
    /// Sixteen ports that move as vectors, their length in words, and where each starts.
    vectors: Vec<(PortLanes, usize, [usize; LANES])>,
    /// The other ports, and where each of their words lies.
    scalars: Frame,
    scalar_places: Vec<usize>,
}

/// Frames in the order in which a [`Binding`] moves them.
#[derive(Default)]
struct Trace {
    vectors: Vec<Lanes>,
    scalars: Vec<u32>,
}

impl Binding {
    fn new(frames: &Frames, simulator: &Simulator) -> Result<Self> {
        let (ports, places): (_, Vec<_>) = (frames.bind(simulator)?, frames.layout().map(|port| port.1).collect());
        let (mut vectors, mut scalars, mut scalar_places, mut next) = (vec![], vec![], vec![], 0);
        while next < ports.len() {
            if let Some(lanes) = ports.get(next..next + LANES).and_then(PortLanes::of) {
                let starts = std::array::from_fn(|lane| places[next + lane].start);
                vectors.push((lanes, places[next].len(), starts));
                next += LANES;
            } else {
                scalars.push(ports[next].clone());
                scalar_places.extend(places[next].clone());
                next += 1;
            }
        }
        Ok(Self {
            vectors,
            scalars: Frame::of(&scalars).context("the simulation has more than one shard")?,
            scalar_places,
        })
    }

    /// The place in a frame of each lane of each vector.
    fn vector_places(&self) -> impl Iterator<Item = [usize; LANES]> {
        self.vectors.iter().flat_map(|&(_, words, starts)| (0..words).map(move |word| starts.map(|start| start + word)))
    }

    fn split<'a>(&self, frames: impl Iterator<Item = &'a [u32]>) -> Trace {
        let mut trace = Trace::default();
        for frame in frames {
            trace.vectors.extend(self.vector_places().map(|places| Lanes(places.map(|place| frame[place]))));
            trace.scalars.extend(self.scalar_places.iter().map(|&place| frame[place]));
        }
        trace
    }

    /// A trace with room for so many frames.
    fn blank(&self, cycles: usize) -> Trace {
        let vectors = vec![Lanes::default(); cycles * self.vector_places().count()];
        Trace { vectors, scalars: vec![0; cycles * self.scalars.words()] }
    }

    /// Sets the inputs from the front of what is left of a trace.
    fn drive(&self, io: &mut Io<'_>, (vectors, scalars): &mut (&[Lanes], &[u32])) {
        for &(ref lanes, words, _) in &self.vectors {
            io.set_all_lanes(lanes, vectors.split_off(..words).expect("a frame for each cycle"));
            prefetch(vectors.get(AHEAD..AHEAD + words).unwrap_or_default());
        }
        io.set_frame(&self.scalars, scalars.split_off(..self.scalars.words()).expect("a frame for each cycle"));
    }

    /// Stores the outputs at the front of what is left of a trace.
    fn observe(&self, io: &Io<'_>, (vectors, scalars): &mut (&mut [Lanes], &mut [u32])) {
        for &(ref lanes, words, _) in &self.vectors {
            for (word, seen) in vectors.split_off_mut(..words).expect("room for each cycle").iter_mut().enumerate() {
                *seen = *io.lanes(lanes, word);
            }
            prefetch(vectors.get(AHEAD..AHEAD + words).unwrap_or_default());
        }
        io.get_frame(&self.scalars, scalars.split_off_mut(..self.scalars.words()).expect("room for each cycle"));
    }

    /// The inverse of [`Binding::split`].
    fn join(&self, trace: &Trace, frame_words: usize, cycles: usize) -> Vec<Option<u32>> {
        let mut words = vec![None; frame_words * cycles];
        let (mut vectors, mut scalars) = (trace.vectors.iter().flat_map(|lanes| lanes.0), trace.scalars.iter());
        for frame in words.chunks_exact_mut(frame_words) {
            self.vector_places().flatten().for_each(|place| frame[place] = vectors.next());
            self.scalar_places.iter().for_each(|&place| frame[place] = scalars.next().copied());
        }
        words
    }
}

/// Runs a stimulus on the compiled simulator `passes` times from power-on, and gives the time of the fastest.
pub fn replay_compiled(
    design: &Design,
    kernels: &[Kernel],
    options: &Options,
    stimulus: &Stimulus<'_>,
    passes: usize,
) -> Result<Replay> {
    let Stimulus { recording, cycles } = *stimulus;
    recording.check_ports(design)?;
    let power_on = || Simulator::new(design, kernels, options);
    let first = power_on()?;
    let (inputs, outputs) = (Binding::new(&recording.inputs, &first)?, Binding::new(&recording.outputs, &first)?);
    let driven = inputs.split(stimulus.input_frames());
    let (mut seen, mut seconds) = (outputs.blank(cycles), f64::INFINITY);
    for simulator in std::iter::once(Ok(first)).chain((1..passes).map(|_| power_on())) {
        let mut simulator = simulator?;
        let (mut to_drive, mut to_see) =
            ((&driven.vectors[..], &driven.scalars[..]), (&mut seen.vectors[..], &mut seen.scalars[..]));
        let start = Instant::now();
        for _ in 0..cycles {
            inputs.drive(&mut simulator.io(), &mut to_drive);
            outputs.observe(&simulator.io(), &mut to_see);
            simulator.tick();
        }
        black_box(&seen);
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    Ok(Replay { outputs: outputs.join(&seen, recording.outputs.frame_words(), cycles), seconds })
}
