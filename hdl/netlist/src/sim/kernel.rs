//! Compiled blocks, and the choice of instruction set at run time.

use std::fmt;

use crate::simd::{self, Instances, Lanes};

/// A compiled block type. Only the output of [`crate::compile`] builds these.
pub struct Kernel {
    #[doc(hidden)]
    pub rust_type: &'static str,
    #[doc(hidden)]
    pub fingerprint: u64,
    #[doc(hidden)]
    pub is_compact: bool,
    /// One function for each [`Simd`] that the architecture has, in that order.
    #[doc(hidden)]
    pub paths: &'static [unsafe fn(Instances<'_>, bool) -> bool],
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
            is_x86_feature_detected!("avx512f").then_some(Simd::Avx512),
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

impl Detected {
    pub fn new(simd: Simd) -> Option<Self> {
        Simd::available().contains(&simd).then_some(Self(simd))
    }

    pub fn select(self, kernel: &Kernel) -> Runnable {
        Runnable(kernel.paths[self.0 as usize])
    }

    /// See [`simd::portable::shuffle`].
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn shuffle(self, slot: &mut Lanes, source: &Lanes, order: &Lanes) {
        // SAFETY: each is safe code that needs a processor feature, which `new` detected.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Simd::Avx2 => unsafe { simd::avx2::shuffle(slot, source, order) },
            #[cfg(target_arch = "x86_64")]
            Simd::Avx512 => unsafe { simd::avx512::shuffle(slot, source, order) },
            _ => simd::portable::shuffle(slot, source, order),
        }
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
            #[target_feature(enable = "avx512f")]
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
pub(super) struct Runnable(unsafe fn(Instances<'_>, bool) -> bool);

impl Runnable {
    /// Applies a clock edge, or only computes the outputs. Tells whether any state changed.
    #[allow(unsafe_code)]
    pub fn call(self, instances: Instances<'_>, edge: bool) -> bool {
        // SAFETY: the function is safe code that needs the processor feature that was `Detected`.
        unsafe { self.0(instances, edge) }
    }
}
