//! Finds the punctuation in 64 bytes, with the widest instructions that the processor has.

pub const BLOCK: usize = 64;

pub type Block = [u8; BLOCK];

/// One way to compare a block with a byte.
pub trait Matcher: Copy {
    /// A mask of the positions that hold `byte`, with the first position in the lowest bit.
    fn equal_mask(self, block: &Block, byte: u8) -> u64;

    /// Writes the positions of the set bits, followed by garbage: writing in batches avoids a branch for each bit.
    #[inline(always)]
    fn flatten(self, mut bits: u64, base: u32, places: &mut [u32; BLOCK]) {
        for batch in places.as_chunks_mut::<8>().0 {
            for place in batch {
                *place = base + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            if bits == 0 {
                return;
            }
        }
    }
}

/// An operation that is compiled once for each instruction set. `run` must be inlined, to inherit the caller's
/// features.
pub trait SimdOperation {
    type Output;

    fn run(self, matcher: impl Matcher) -> Self::Output;
}

/// An instruction set that this processor has: only `available` makes one.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Sse2,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Simd {
    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Simd> {
        #[cfg(target_arch = "x86_64")]
        let vectors = {
            use std::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt");
            [(Level::Sse2, true), (Level::Avx2, avx2), (Level::Avx512, avx2 && has!("avx512bw") && has!("avx512vbmi2"))]
        };
        #[cfg(target_arch = "aarch64")]
        let vectors = [(Level::Neon, true)];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let vectors = [];
        [(Level::Portable, true)]
            .into_iter()
            .chain(vectors)
            .filter_map(|(level, is_here)| is_here.then_some(Simd(level)))
    }

    pub fn best() -> Simd {
        Self::available().last().unwrap_or(Simd(Level::Portable))
    }

    pub fn run<W: SimdOperation>(self, work: W) -> W::Output {
        match self.0 {
            Level::Portable => work.run(Swar),
            #[cfg(target_arch = "x86_64")]
            Level::Sse2 => x86::with_sse2(work),
            // SAFETY: `available` found the features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::with_avx2(work) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::with_avx512(work) },
            #[cfg(target_arch = "aarch64")]
            Level::Neon => work.run(arm::Neon),
        }
    }
}

/// Eight bytes at a time, on any processor.
#[derive(Clone, Copy)]
struct Swar;

impl Matcher for Swar {
    #[inline(always)]
    fn equal_mask(self, block: &Block, byte: u8) -> u64 {
        const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
        // Moves the top bit of each byte to the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        block.as_chunks().0.iter().rev().fold(0, |mask, &word| {
            let other = u64::from_le_bytes(word) ^ u64::from_ne_bytes([byte; 8]);
            let same = !(((other & LOW_BITS) + LOW_BITS) | other | LOW_BITS);
            mask << 8 | same.wrapping_mul(GATHER) >> 56
        })
    }
}

/// Each matcher is private to the function that has its features.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{BLOCK, Block, Matcher, SimdOperation};
    use std::arch::x86_64::*;

    pub fn with_sse2<W: SimdOperation>(work: W) -> W::Output {
        #[derive(Clone, Copy)]
        struct Sse2;
        impl Matcher for Sse2 {
            #[inline(always)]
            fn equal_mask(self, block: &Block, byte: u8) -> u64 {
                let mut mask = 0;
                for part in bytemuck::cast::<_, [__m128i; 4]>(*block).into_iter().rev() {
                    // SAFETY: every x86-64 processor has SSE2.
                    mask = mask << 16
                        | unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(part, _mm_set1_epi8(byte as i8))) } as u64;
                }
                mask
            }
        }
        work.run(Sse2)
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn with_avx2<W: SimdOperation>(work: W) -> W::Output {
        #[derive(Clone, Copy)]
        struct Avx2;
        impl Matcher for Avx2 {
            #[inline(always)]
            fn equal_mask(self, block: &Block, byte: u8) -> u64 {
                let [low, high]: [__m256i; 2] = bytemuck::cast(*block);
                // SAFETY: the enclosing function runs only where there is AVX2.
                unsafe {
                    let byte = _mm256_set1_epi8(byte as i8);
                    u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, byte)) as u32)
                        | (_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, byte)) as u64) << 32
                }
            }
        }
        work.run(Avx2)
    }

    /// VBMI2 marks the processors that do not slow their clock for wide registers.
    #[target_feature(enable = "avx512bw,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub fn with_avx512<W: SimdOperation>(work: W) -> W::Output {
        #[derive(Clone, Copy)]
        struct Avx512;
        impl Matcher for Avx512 {
            #[inline(always)]
            fn equal_mask(self, block: &Block, byte: u8) -> u64 {
                // SAFETY: the enclosing function runs only where there is AVX-512 BW, and a block is one register.
                unsafe {
                    _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block.as_ptr().cast()), _mm512_set1_epi8(byte as i8))
                }
            }

            #[inline(always)]
            fn flatten(self, bits: u64, base: u32, places: &mut [u32; BLOCK]) {
                let offsets: Block = std::array::from_fn(|offset| offset as u8);
                // SAFETY: the enclosing function runs only where there is AVX-512 VBMI2.
                let mut rest = unsafe { _mm512_maskz_compress_epi8(bits, bytemuck::cast(offsets)) };
                for batch in places.as_chunks_mut::<16>().0.iter_mut().take(bits.count_ones().div_ceil(16) as usize) {
                    // SAFETY: likewise.
                    unsafe {
                        let widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(rest));
                        *batch = bytemuck::cast(_mm512_add_epi32(widened, _mm512_set1_epi32(base as i32)));
                        rest = _mm512_alignr_epi32::<4>(rest, rest);
                    }
                }
            }
        }
        work.run(Avx512)
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use super::{Block, Matcher};
    use std::arch::aarch64::*;

    #[derive(Clone, Copy)]
    pub struct Neon;

    impl Matcher for Neon {
        /// NEON cannot gather a bit from each byte. So each match keeps the bit of its place among eight bytes, and
        /// three rounds add neighbours up.
        #[inline(always)]
        fn equal_mask(self, block: &Block, byte: u8) -> u64 {
            let [a, b, c, d]: [uint8x16_t; 4] = bytemuck::cast(*block);
            let places: uint8x16_t = bytemuck::cast([0x8040_2010_0804_0201u64; 2]);
            // SAFETY: every 64-bit ARM processor that runs Linux has NEON.
            unsafe {
                let bits = |part| vandq_u8(vceqq_u8(part, vdupq_n_u8(byte)), places);
                let nibbles = vpaddq_u8(vpaddq_u8(bits(a), bits(b)), vpaddq_u8(bits(c), bits(d)));
                vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(nibbles, nibbles)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Find(Block, u8);

    impl SimdOperation for Find {
        type Output = (u64, Vec<u32>);

        fn run(self, matcher: impl Matcher) -> Self::Output {
            let (mask, mut places) = (matcher.equal_mask(&self.0, self.1), [0; BLOCK]);
            matcher.flatten(mask, 1000, &mut places);
            (mask, places[..mask.count_ones() as usize].to_vec())
        }
    }

    #[test]
    fn every_instruction_set_finds_what_a_plain_loop_does() {
        for seed in 0..4000u32 {
            let spread = [0x00, 0x01, 0x81, 0xff][seed as usize % 4];
            let block =
                std::array::from_fn(|at| ((seed * 64 + at as u32).wrapping_mul(2_654_435_761) >> 13) as u8 & spread);
            let byte = block[seed as usize % BLOCK];
            let found = (0..BLOCK as u32).filter(|&at| block[at as usize] == byte);
            let plain = (found.clone().map(|at| 1 << at).sum(), found.map(|at| 1000 + at).collect());
            Simd::available().for_each(|simd| assert_eq!(simd.run(Find(block, byte)), plain, "{simd:?}"));
        }
    }
}
