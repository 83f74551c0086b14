//! Compiled blocks, and the choice of instruction set at run time.

use std::fmt;

use super::{Cursor, Ram};
use crate::simd::{self, Lanes};

/// A kernel reports its changed outputs in this many bundles at most.
pub(crate) const BUNDLES: usize = u64::BITS as usize;

/// The flag of the outputs that are not registers.
pub(crate) const OUTPUTS: u64 = Cursor::BUSY >> 1;

/// Applies a clock edge, or with `false` only computes the outputs. The number is [`Outcome::dirty`].
type Tick = unsafe fn(&mut Instances, &mut [Lanes], u64, bool) -> Outcome;

/// A compiled block type. Only the output of [`crate::compile`] builds these.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    #[doc(hidden)]
    pub fingerprint: u64,
    #[doc(hidden)]
    pub variant: Variant<'static>,
    /// One function for each [`Simd`] that the architecture has, in that order, or none at all.
    #[doc(hidden)]
    pub paths: &'static [Tick],
    /// The function for one instance whose slots are consecutive words.
    #[doc(hidden)]
    pub lone: Option<Tick>,
    /// For [`crate::Style::Whole`], the Rust type of the top.
    #[doc(hidden)]
    pub whole: Option<&'static str>,
}

/// Where one form of a block keeps its state.
#[derive(Clone, Copy, Debug)]
pub struct Variant<'a> {
    /// How many slots it takes.
    pub slots: usize,
    /// For each word of each port, its slot and the flags that a new input value raises.
    pub ports: &'a [(usize, u64)],
    /// For each word of each register, its slot and lowest bit, unless the compiler has done away with it.
    pub registers: &'a [Option<(usize, usize)>],
    /// The slots that do not start at zero.
    pub initial: &'a [(usize, u32)],
    /// The latency of each delay line.
    pub lines: &'a [u8],
}

/// What a group of instances has beside its slots.
pub struct Instances {
    /// The block's memories.
    pub rams: Vec<Ram>,
    /// Its delay lines.
    pub cursors: Vec<Cursor>,
    /// Lanes in use.
    pub count: usize,
    /// Gathers the lanes that changed in each bundle of outputs.
    pub changed: [u16; BUNDLES],
}

impl Instances {
    pub(crate) fn new(count: usize, rams: Vec<Ram>, cursors: Vec<Cursor>) -> Self {
        Self { rams, cursors, count, changed: [0; BUNDLES] }
    }
}

/// What a call of a kernel has led to.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// A flag for each piece of work that the next edge must do. With all set, it skips nothing.
    pub dirty: u64,
    /// A flag for each bundle of outputs that changed.
    pub published: u64,
}

/// An instruction set for the compiled simulator. All give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Simd {
    /// 128-bit vectors, on any processor.
    Portable,
    /// 256-bit vectors, on x86.
    Avx2,
    /// 512-bit vectors, on x86.
    Avx512,
}

impl Simd {
    /// The sets that this processor runs, slowest first.
    pub fn available() -> Vec<Simd> {
        let sets = [
            Some(Simd::Portable),
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx2").then_some(Simd::Avx2),
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl"))
            .then_some(Simd::Avx512),
        ];
        sets.into_iter().flatten().collect()
    }

    /// The fastest set that this processor runs.
    pub fn best() -> Simd {
        Self::available().pop().unwrap_or(Simd::Portable)
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Simd::Portable => "portable",
            Simd::Avx2 => "avx2",
            Simd::Avx512 => "avx512",
        })
    }
}

/// An instruction set that this processor is known to run.
#[derive(Clone, Copy)]
pub(super) struct Detected(Simd);

/// Defines methods that call the function of the same name in [`simd`], for the detected set.
macro_rules! dispatch {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        #[allow(unsafe_code)]
        pub fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: each is safe code that needs a processor feature, which `new` detected.
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Simd::Avx2 => unsafe { simd::avx2::$name($($argument),*) },
                #[cfg(target_arch = "x86_64")]
                Simd::Avx512 => unsafe { simd::avx512::$name($($argument),*) },
                _ => simd::portable::$name($($argument),*),
            }
        }
    )*};
}

impl Detected {
    pub fn new(simd: Simd) -> Option<Self> {
        Simd::available().contains(&simd).then_some(Self(simd))
    }

    /// The kernel's function for a lone instance, or else for this set.
    pub fn select(self, kernel: &Kernel, is_lone: bool) -> Runnable {
        Runnable(kernel.lone.filter(|_| is_lone).unwrap_or_else(|| kernel.paths[self.0 as usize]))
    }

    dispatch! {
        fn shuffle(slot: &mut Lanes, source: &Lanes, order: &Lanes) -> ();
        fn permute(source: &Lanes, order: &Lanes) -> Lanes;
        fn spread(slot: &mut Lanes, value: u32, order: &Lanes) -> ();
        fn replace(slots: &mut [Lanes], values: &[Lanes]) -> u16;
    }

    /// Calls `work` with this set as a constant. As far as it is inlined, it is compiled for the set.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn within(self, work: impl FnOnce(Self)) {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2")]
            fn avx2(work: impl FnOnce(Detected)) {
                work(Detected(Simd::Avx2));
            }
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
            fn avx512(work: impl FnOnce(Detected)) {
                work(Detected(Simd::Avx512));
            }
            // SAFETY: both are safe code that needs a processor feature, which `new` detected.
            match self.0 {
                Simd::Avx2 => return unsafe { avx2(work) },
                Simd::Avx512 => return unsafe { avx512(work) },
                Simd::Portable => {}
            }
        }
        work(Self(Simd::Portable));
    }
}

/// A kernel function that this processor is known to run.
#[derive(Clone, Copy)]
pub(super) struct Runnable(Tick);

impl Runnable {
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn call(self, instances: &mut Instances, slots: &mut [Lanes], dirty: u64, edge: bool) -> Outcome {
        // SAFETY: the function is safe code that needs at most the processor feature that was `Detected`.
        unsafe { self.0(instances, slots, dirty, edge) }
    }
}
