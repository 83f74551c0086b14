//! The vector operations that generated kernels call, with the same names on every path.
//!
//! Comparisons give 0 or 1 in each lane, and a shift by 32 or more gives 0. `pick` is `lookup` in a
//! table of 32 entries.
//!
//! `note` makes a lane of `diff` non-zero if `old` and `new` differ there. It avoids a plain OR, which
//! LLVM would move to the end of the kernel, spilling every register on the way.

use crate::sim::Ram;

/// How many instances of a block share a kernel call.
pub const LANES: usize = 16;

/// One 32-bit word of each of sixteen instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; LANES]);

/// The state that a kernel works on.
pub struct Instances<'a> {
    /// Inputs, registers and outputs.
    pub slots: &'a mut [Lanes],
    /// The block's memories.
    pub rams: &'a mut [Ram],
    /// Receives the lanes that changed in each output slot.
    pub changed: &'a mut [u16],
    /// Lanes in use.
    pub count: usize,
    /// A flag for each class of registers that changed at the last edge. With all set, the next skips nothing.
    pub stirred: &'a mut u64,
}

/// Defines a path from its vector type and one expression for each operation.
macro_rules! path {
    (#[$enable:meta] $vector:ty; $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        pub use super::Lanes;

        pub type V = $vector;
        pub const WIDTH: usize = size_of::<V>() / size_of::<u32>();
        pub const PARTS: usize = super::LANES / WIDTH;

        $(#[inline] #[$enable] pub fn $name($($argument: $type),*) -> $result $body)*

        /// The slots from one part of the first on, so that slot `n`'s same part is at `n * PARTS`.
        #[inline]
        pub fn window<const N: usize>(slots: &mut [Lanes], part: usize) -> &mut [V; N] {
            bytemuck::must_cast_slice_mut(slots)[part..].first_chunk_mut().expect("the kernel's slots")
        }

        /// Sets each lane of `slot` to the one that `order` names: of `source` below 16, and its own from there on.
        #[inline]
        #[$enable]
        pub fn shuffle(slot: &mut Lanes, source: &Lanes, order: &Lanes) {
            let mut parts: [V; PARTS] = bytemuck::must_cast(*order);
            for part in &mut parts {
                *part = pick(source, slot, *part);
            }
            *slot = bytemuck::must_cast(parts);
        }

        #[inline(never)]
        #[$enable]
        pub fn lookup(table: &[u32], index: V) -> V {
            let mut lanes: [u32; WIDTH] = bytemuck::must_cast(index);
            for lane in &mut lanes {
                *lane = table[*lane as usize];
            }
            bytemuck::must_cast(lanes)
        }
    };
}

/// 128-bit vectors: SSE2, NEON, or plain integers elsewhere.
#[allow(missing_docs)]
pub mod portable {
    use wide::{u8x16, u32x4};

    path! {
        #[doc(hidden)] u32x4;
        fn splat(value: u32) -> V { u32x4::splat(value) }
        fn and(a: V, b: V) -> V { a & b }
        fn or(a: V, b: V) -> V { a | b }
        fn xor(a: V, b: V) -> V { a ^ b }
        fn add(a: V, b: V) -> V { a + b }
        fn sub(a: V, b: V) -> V { a - b }
        fn mul(a: V, b: V) -> V { a * b }
        fn shl(a: V, by: V) -> V { a.unbounded_shl(by) }
        fn shr(a: V, by: V) -> V { a.unbounded_shr(by) }
        fn shl_const(a: V, by: u32) -> V { a << by }
        fn shr_const(a: V, by: u32) -> V { a >> by }
        fn eq(a: V, b: V) -> V { a.simd_eq(b) & splat(1) }
        fn lt(a: V, b: V) -> V { a.simd_lt(b) & splat(1) }
        fn select(flag: V, then: V, otherwise: V) -> V { flag.simd_eq(splat(0)).bitselect(otherwise, then) }
        fn note(diff: V, old: V, new: V) -> V {
            let [diff, change]: [u8x16; 2] = bytemuck::must_cast([diff, old ^ new]);
            bytemuck::must_cast(diff.saturating_add(change))
        }
        fn pick(low: &Lanes, high: &Lanes, index: V) -> V {
            let lane = |index: u32| (if index < 16 { low } else { high }).0[index as usize % super::LANES];
            u32x4::new(index.to_array().map(lane))
        }
        fn differing(a: V, b: V, part: usize) -> u16 { (a.simd_ne(b).to_bitmask() as u16) << (part * WIDTH) }
    }
}

/// 256-bit vectors.
#[cfg(target_arch = "x86_64")]
#[allow(missing_docs, clippy::missing_safety_doc)]
pub mod avx2 {
    use std::arch::x86_64::*;

    path! {
        #[target_feature(enable = "avx2")] __m256i;
        fn splat(value: u32) -> V { _mm256_set1_epi32(value as i32) }
        fn and(a: V, b: V) -> V { _mm256_and_si256(a, b) }
        fn or(a: V, b: V) -> V { _mm256_or_si256(a, b) }
        fn xor(a: V, b: V) -> V { _mm256_xor_si256(a, b) }
        fn add(a: V, b: V) -> V { _mm256_add_epi32(a, b) }
        fn sub(a: V, b: V) -> V { _mm256_sub_epi32(a, b) }
        fn mul(a: V, b: V) -> V { _mm256_mullo_epi32(a, b) }
        fn shl(a: V, by: V) -> V { _mm256_sllv_epi32(a, by) }
        fn shr(a: V, by: V) -> V { _mm256_srlv_epi32(a, by) }
        fn shl_const(a: V, by: u32) -> V { shl(a, splat(by)) }
        fn shr_const(a: V, by: u32) -> V { shr(a, splat(by)) }
        fn eq(a: V, b: V) -> V { and(_mm256_cmpeq_epi32(a, b), splat(1)) }
        fn lt(a: V, b: V) -> V { xor(eq(_mm256_max_epu32(a, b), a), splat(1)) }
        fn select(flag: V, then: V, otherwise: V) -> V {
            _mm256_blendv_epi8(then, otherwise, _mm256_cmpeq_epi32(flag, splat(0)))
        }
        fn note(diff: V, old: V, new: V) -> V { _mm256_adds_epu8(diff, xor(old, new)) }
        fn by_bit(index: V, bit: u32, clear: V, set: V) -> V {
            let [clear, set, sign] = bytemuck::must_cast::<_, [__m256; 3]>([clear, set, shl_const(index, 31 - bit)]);
            _mm256_castps_si256(_mm256_blendv_ps(clear, set, sign))
        }
        fn pick_of_16(table: &Lanes, index: V) -> V {
            let [low, high]: [V; 2] = bytemuck::must_cast(*table);
            by_bit(index, 3, _mm256_permutevar8x32_epi32(low, index), _mm256_permutevar8x32_epi32(high, index))
        }
        fn pick(low: &Lanes, high: &Lanes, index: V) -> V {
            by_bit(index, 4, pick_of_16(low, index), pick_of_16(high, index))
        }
        fn differing(a: V, b: V, part: usize) -> u16 {
            u16::from(!(_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b))) as u8)) << (part * WIDTH)
        }
    }
}

/// 512-bit vectors.
#[cfg(target_arch = "x86_64")]
#[allow(missing_docs, clippy::missing_safety_doc)]
pub mod avx512 {
    use std::arch::x86_64::*;

    path! {
        #[target_feature(enable = "avx512f")] __m512i;
        fn splat(value: u32) -> V { _mm512_set1_epi32(value as i32) }
        fn and(a: V, b: V) -> V { _mm512_and_si512(a, b) }
        fn or(a: V, b: V) -> V { _mm512_or_si512(a, b) }
        fn xor(a: V, b: V) -> V { _mm512_xor_si512(a, b) }
        fn add(a: V, b: V) -> V { _mm512_add_epi32(a, b) }
        fn sub(a: V, b: V) -> V { _mm512_sub_epi32(a, b) }
        fn mul(a: V, b: V) -> V { _mm512_mullo_epi32(a, b) }
        fn shl(a: V, by: V) -> V { _mm512_sllv_epi32(a, by) }
        fn shr(a: V, by: V) -> V { _mm512_srlv_epi32(a, by) }
        fn shl_const(a: V, by: u32) -> V { shl(a, splat(by)) }
        fn shr_const(a: V, by: u32) -> V { shr(a, splat(by)) }
        fn eq(a: V, b: V) -> V { _mm512_maskz_set1_epi32(_mm512_cmpeq_epi32_mask(a, b), 1) }
        fn lt(a: V, b: V) -> V { _mm512_maskz_set1_epi32(_mm512_cmplt_epu32_mask(a, b), 1) }
        fn select(flag: V, then: V, otherwise: V) -> V {
            _mm512_mask_blend_epi32(_mm512_test_epi32_mask(flag, flag), otherwise, then)
        }
        fn note(diff: V, old: V, new: V) -> V { _mm512_ternarylogic_epi32::<0xf6>(diff, old, new) }
        fn pick(low: &Lanes, high: &Lanes, index: V) -> V {
            _mm512_permutex2var_epi32(bytemuck::must_cast(*low), index, bytemuck::must_cast(*high))
        }
        fn differing(a: V, b: V, _part: usize) -> u16 { _mm512_cmpneq_epi32_mask(a, b) }
    }
}
