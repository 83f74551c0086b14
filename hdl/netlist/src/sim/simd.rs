//! The vector operations that generated kernels call, with the same names on every path.
//!
//! Comparisons give 0 or 1 in each lane, and a shift by 32 or more gives 0. `pick` is `lookup` in a
//! table of 32 entries.
//!
//! `note` makes a lane of `diff` non-zero if `old` and `new` differ there. It avoids a plain OR, which
//! LLVM would move to the end of the kernel, spilling every register on the way.

/// How many instances of a block share a kernel call.
pub const LANES: usize = 16;

/// One 32-bit word of each of sixteen instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; LANES]);

/// Asks the processor to bring vectors closer, so that a later use need not wait for memory.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch(vectors: &[Lanes]) {
    #[cfg(target_arch = "x86_64")]
    vectors.iter().for_each(safe_arch::prefetch_t1);
}

/// Makes the caller align its stack for vectors. Left to itself, LLVM spills them across cache lines.
#[inline(always)]
pub fn align_stack() {
    std::hint::black_box(&mut std::mem::MaybeUninit::<Lanes>::uninit());
}

/// `flags` if there are any lanes.
#[inline(always)]
pub fn flags_if(lanes: u16, flags: u64) -> u64 {
    std::hint::select_unpredictable(lanes != 0, flags, 0)
}

/// Marks a branch as seldom taken.
#[cold]
#[inline(always)]
pub fn seldom() {}

#[inline]
fn piece<const WIDTH: usize>(cells: &mut [u32], first: usize) -> &mut [u32; WIDTH] {
    (&mut cells[first..first + WIDTH]).try_into().expect("a vector's worth")
}

/// Defines a path from its vector type and one expression for each operation.
macro_rules! path {
    (#[$enable:meta] $vector:ty; $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        pub use super::Lanes;
        use super::piece;
        use crate::sim::{Interleaved, Ram};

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

        /// The lanes of `source` that `order` names, each of which must lie in the vector that takes it.
        #[inline]
        #[$enable]
        pub fn permute(source: &Lanes, order: &Lanes) -> Lanes {
            let [mut parts, order]: [[V; PARTS]; 2] = bytemuck::must_cast([*source, *order]);
            for (index, part) in parts.iter_mut().enumerate() {
                *part = pick_within(*part, order[index]);
            }
            bytemuck::must_cast(parts)
        }

        /// Sets the lanes of `slot` that `order` takes from a source, as in [`shuffle`], to `value`.
        #[inline]
        #[$enable]
        pub fn spread(slot: &mut Lanes, value: u32, order: &Lanes) {
            let [mut parts, order]: [[V; PARTS]; 2] = bytemuck::must_cast([*slot, *order]);
            for (index, part) in parts.iter_mut().enumerate() {
                *part = select(shr_const(order[index], 4), *part, splat(value));
            }
            *slot = bytemuck::must_cast(parts);
        }

        /// Copies `values` to `slots`, and gives the lanes that changed.
        #[inline]
        #[$enable]
        pub fn replace(slots: &mut [Lanes], values: &[Lanes]) -> u16 {
            let mut diffs = [splat(0); PARTS];
            for (slot, value) in slots.iter_mut().zip(values) {
                let [old, new]: [[V; PARTS]; 2] = bytemuck::must_cast([std::mem::replace(slot, *value), *value]);
                for part in 0..PARTS {
                    diffs[part] = note(diffs[part], old[part], new[part]);
                }
            }
            (0..PARTS).fold(0, |lanes, part| lanes | differing(diffs[part], splat(0), part))
        }

        /// Reads and then writes a memory whose instances are interleaved word by word, and tells whether
        /// the read data changed. The lanes that use one address move together.
        ///
        /// `PORTS` is the slot of the read address; the write address, enable and data follow it.
        #[inline]
        #[$enable]
        pub fn access<const PORTS: usize, const READ_DATA: usize, const WORDS: usize>(
            ram: &mut Ram,
            slots: &mut [Lanes],
            parts: usize,
            in_use: u16,
        ) -> bool {
            if in_use == u16::MAX && are_alike(&slots[PORTS..PORTS + 3]) {
                return access_alike::<PORTS, READ_DATA, WORDS>(ram, slots);
            }
            let (instances, mut changed) = (ram.instances, 0);
            let Interleaved { cells, last_reads, present } = ram.interleaved();
            let (last_reads, present): (&mut [V; PARTS], &[V; PARTS]) =
                (bytemuck::must_cast_mut(last_reads), bytemuck::must_cast_ref(present));
            for part in 0..parts {
                let cell = |address: u32, word: usize| (address as usize * WORDS + word) * instances + part * WIDTH;
                let first_of = |lanes: u16| lanes.trailing_zeros() as usize % super::LANES;
                let at = |slot: usize| slot * PARTS + part;
                let ports = vectors(slots);
                let (reads, writes, enables) = (ports[at(PORTS)], ports[at(PORTS + 1)], ports[at(PORTS + 2)]);

                let mut waiting = differing(reads, last_reads[part], part) & in_use;
                while waiting != 0 {
                    let (address, mut diff) = (slots[PORTS].0[first_of(waiting)], splat(0));
                    waiting &= differing(reads, splat(address), part);
                    for word in 0..WORDS {
                        let data = &mut vectors(slots)[at(READ_DATA + word)];
                        let stored = bytemuck::must_cast(*piece::<WIDTH>(cells, cell(address, word)));
                        let new = select(eq(reads, splat(address)), stored, *data);
                        diff = note(diff, std::mem::replace(data, new), new);
                    }
                    changed |= differing(diff, splat(0), part);
                }

                let enables = and(enables, present[part]);
                last_reads[part] = select(and(enables, eq(reads, writes)), splat(Ram::STALE), reads);
                let mut waiting = differing(enables, splat(0), part);
                while waiting != 0 {
                    let address = slots[PORTS + 1].0[first_of(waiting)];
                    waiting &= differing(writes, splat(address), part);
                    let chosen = and(enables, eq(writes, splat(address)));
                    for word in 0..WORDS {
                        let stored = piece::<WIDTH>(cells, cell(address, word));
                        let new = select(chosen, vectors(slots)[at(PORTS + 3 + word)], bytemuck::must_cast(*stored));
                        *stored = bytemuck::must_cast(new);
                    }
                }
            }
            changed & in_use != 0
        }

        /// Whether each slot has one value in all its lanes.
        #[inline]
        #[$enable]
        fn are_alike(slots: &[Lanes]) -> bool {
            let mut spread = splat(0);
            for slot in slots {
                for &part in bytemuck::must_cast_ref::<_, [V; PARTS]>(slot) {
                    spread = or(spread, xor(part, splat(slot.0[0])));
                }
            }
            differing(spread, splat(0), 0) == 0
        }

        /// [`access`] for sixteen instances that are all asked the same.
        #[inline]
        #[$enable]
        fn access_alike<const PORTS: usize, const READ_DATA: usize, const WORDS: usize>(
            ram: &mut Ram,
            slots: &mut [Lanes],
        ) -> bool {
            let Interleaved { cells, last_reads, .. } = ram.interleaved();
            let [read, write, enable] = [0, 1, 2].map(|port| slots[PORTS + port].0[0]);
            let words = cells.as_chunks_mut::<{ super::LANES }>().0.as_chunks_mut::<WORDS>().0;
            let mut next_reads = slots[PORTS];
            let is_new = WORDS == 1 || *last_reads != next_reads;
            let changed = is_new && replace(&mut slots[READ_DATA..][..WORDS], &words[read as usize].map(Lanes)) != 0;
            if enable != 0 {
                words[write as usize] = std::array::from_fn(|word| slots[PORTS + 3 + word].0);
                next_reads = if read == write { Lanes([Ram::STALE; _]) } else { next_reads };
            }
            *last_reads = next_reads;
            changed
        }

        #[inline]
        fn vectors(slots: &mut [Lanes]) -> &mut [V] {
            bytemuck::must_cast_slice_mut(slots)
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

/// Plain integers, for a lone instance. Its slots are consecutive words.
#[allow(missing_docs)]
pub mod scalar {
    pub use super::Lanes;
    use crate::sim::{Interleaved, Ram};

    pub type V = u32;
    pub const WIDTH: usize = 1;
    pub const PARTS: usize = 1;

    macro_rules! inlined {
        ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
            $(#[inline(always)] pub fn $name($($argument: $type),*) -> $result $body)*
        };
    }

    inlined! {
        fn splat(value: u32) -> V { value }
        fn and(a: V, b: V) -> V { a & b }
        fn or(a: V, b: V) -> V { a | b }
        fn xor(a: V, b: V) -> V { a ^ b }
        fn add(a: V, b: V) -> V { a.wrapping_add(b) }
        fn sub(a: V, b: V) -> V { a.wrapping_sub(b) }
        fn mul(a: V, b: V) -> V { a.wrapping_mul(b) }
        fn shl(a: V, by: V) -> V { a.unbounded_shl(by) }
        fn shr(a: V, by: V) -> V { a.unbounded_shr(by) }
        fn shl_const(a: V, by: u32) -> V { a << by }
        fn shr_const(a: V, by: u32) -> V { a >> by }
        fn eq(a: V, b: V) -> V { (a == b).into() }
        fn lt(a: V, b: V) -> V { (a < b).into() }
        fn select(flag: V, then: V, otherwise: V) -> V { std::hint::select_unpredictable(flag != 0, then, otherwise) }
        fn note(diff: V, old: V, new: V) -> V { diff | (old ^ new) }
        fn lookup(table: &[u32], index: V) -> V { table[index as usize] }
        fn differing(a: V, b: V, _part: usize) -> u16 { (a != b).into() }
    }

    #[inline]
    pub fn window<const N: usize>(slots: &mut [Lanes], _part: usize) -> &mut [V; N] {
        bytemuck::must_cast_slice_mut(slots).first_chunk_mut().expect("the kernel's slots")
    }

    /// See [`super::portable::access`].
    #[inline]
    pub fn access<const PORTS: usize, const READ_DATA: usize, const WORDS: usize>(
        ram: &mut Ram,
        slots: &mut [Lanes],
        _parts: usize,
        _in_use: u16,
    ) -> bool {
        let (Interleaved { cells, last_reads: Lanes([last_read, ..]), .. }, slots): (_, &mut [V]) =
            (ram.interleaved(), bytemuck::must_cast_slice_mut(slots));
        let (cells, [read, write, enable]) = (cells.as_chunks_mut::<WORDS>().0, *super::piece(slots, PORTS));
        // A wide word is taken to be new whenever it is read anew.
        let mut changed = WORDS == 1 || std::mem::replace(last_read, read) != read;
        if changed {
            let (old, new) = (slots[READ_DATA], &cells[read as usize]);
            slots[READ_DATA..][..WORDS].copy_from_slice(new);
            changed = WORDS > 1 || old != new[0];
        }
        if enable != 0 {
            cells[write as usize].copy_from_slice(&slots[PORTS + 3..][..WORDS]);
            *last_read = select(eq(read, write), Ram::STALE, read);
        }
        changed
    }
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
        fn pick_within(table: V, index: V) -> V {
            u32x4::new(index.to_array().map(|index| table.as_array()[index as usize % WIDTH]))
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
            by_bit(_mm256_cmpeq_epi32(flag, splat(0)), 31, then, otherwise)
        }
        fn note(diff: V, old: V, new: V) -> V { _mm256_adds_epu8(diff, xor(old, new)) }
        fn by_bit(index: V, bit: u32, clear: V, set: V) -> V {
            let [clear, set, sign] = bytemuck::must_cast::<_, [__m256; 3]>([clear, set, shl_const(index, 31 - bit)]);
            _mm256_castps_si256(_mm256_blendv_ps(clear, set, sign))
        }
        fn pick_within(table: V, index: V) -> V { _mm256_permutevar8x32_epi32(table, index) }
        fn pick_of_16(table: &Lanes, index: V) -> V {
            let [low, high]: [V; 2] = bytemuck::must_cast(*table);
            by_bit(index, 3, pick_within(low, index), pick_within(high, index))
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
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")] __m512i;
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
        fn pick_within(table: V, index: V) -> V { _mm512_permutexvar_epi32(index, table) }
        fn differing(a: V, b: V, _part: usize) -> u16 { _mm512_cmpneq_epi32_mask(a, b) }
    }
}
