//! Gathers the items of one class, with no branch on any item's class.

use std::ops::Range;

use aureole_memory_core::{ALIGNMENT, Instructions};

use super::stream::write_ahead;

/// Items whose classes make one mask.
pub(crate) const GROUP: usize = 64;

/// A bit for each of these classes that is the `wanted` one.
///
/// # Safety
///
/// Each class is below 128. The processor has the instructions.
#[inline(always)]
pub(crate) unsafe fn mask_of(classes: &[u8; GROUP], wanted: u8, instructions: Instructions) -> u64 {
    match instructions {
        // SAFETY: the caller's.
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx512 => unsafe { x86::mask_512(classes, wanted) },
        // SAFETY: the caller's.
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx2 => unsafe { x86::mask_256(classes, wanted) },
        _ => mask(classes, wanted),
    }
}

/// Copies the items of a group that its mask picks to `to`, in order, and returns the place after them.
///
/// # Safety
///
/// The places from `to` up to `end` are for these items, and for those of later groups. Only the last group may
/// have fewer than [`GROUP`] items. The processor has the instructions.
#[inline(always)]
pub(crate) unsafe fn compress<T>(
    items: *const T,
    mask: u64,
    Range { start: to, end }: Range<*mut T>,
    instructions: Instructions,
) -> *mut T {
    let count = mask.count_ones() as usize;
    // SAFETY: the caller's. A vector is stored whole, but only where later items will overwrite its excess.
    unsafe {
        let has_slack = end.addr() - to.add(count).addr() >= ALIGNMENT;
        // Moving few items one by one is quicker than going over all their words.
        let is_dense = size_of::<T>() == 4 || count > size_of::<T>() / 2;
        if is_dense {
            write_ahead(to, GROUP);
        }
        match (instructions, size_of::<T>(), has_slack && is_dense) {
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx512, 4 | 8 | 12 | 16 | 20 | 24, true) => {
                x86::gather_512(items, mask, to)
            }
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx2, 4 | 8 | 12 | 16, true) => x86::gather_256(items, mask, to),
            _ => gather(items, mask, to),
        }
        to.add(count)
    }
}

#[inline(always)]
fn mask(classes: &[u8; GROUP], wanted: u8) -> u64 {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    // The product moves the top bit of each byte to its own place in the top byte.
    const COLLECT: u64 = 0x0002_0408_1020_4081;
    let mut mask = 0;
    for (k, &eight) in classes.as_chunks().0.iter().enumerate() {
        let differences = u64::from_le_bytes(eight) ^ (ONES * u64::from(wanted));
        let equal = (0x80 * ONES - differences) & (0x80 * ONES);
        mask |= (equal.wrapping_mul(COLLECT) >> 56) << (8 * k);
    }
    mask
}

#[inline(always)]
unsafe fn gather<T>(items: *const T, mut mask: u64, mut to: *mut T) {
    while mask != 0 {
        // SAFETY: that of `compress`.
        unsafe {
            to.copy_from_nonoverlapping(items.add(mask.trailing_zeros() as usize), 1);
            to = to.add(1);
        }
        mask &= mask - 1;
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::GROUP;

    #[inline(always)]
    pub(super) unsafe fn mask_512(classes: &[u8; GROUP], wanted: u8) -> u64 {
        // SAFETY: that of `compress`.
        unsafe {
            let classes = _mm512_loadu_si512(classes.as_ptr().cast());
            _mm512_cmpeq_epi8_mask(classes, _mm512_set1_epi8(wanted as i8))
        }
    }

    #[inline(always)]
    pub(super) unsafe fn mask_256(classes: &[u8; GROUP], wanted: u8) -> u64 {
        let mut mask = 0;
        for half in 0..2 {
            // SAFETY: that of `compress`.
            let bits = unsafe {
                let classes = _mm256_loadu_si256(classes.as_ptr().cast::<__m256i>().add(half));
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(classes, _mm256_set1_epi8(wanted as i8)))
            };
            mask |= u64::from(bits as u32) << (32 * half);
        }
        mask
    }

    /// Goes over a group in vectors of `LANES` 32-bit words, in turns of `LANES` items, which fill whole vectors.
    /// `compress` is given a vector, its turn's mask, its first word in the turn, and a place. It returns how many
    /// words it has kept.
    #[inline(always)]
    unsafe fn gather<T, const LANES: usize>(
        items: *const T,
        mask: u64,
        to: *mut T,
        compress: impl Fn(*const u32, u64, usize, *mut u32) -> u32,
    ) {
        let mut to = to.cast::<u32>();
        for item in (0..GROUP).step_by(LANES) {
            for word in (0..size_of::<T>() / 4).map(|vector| vector * LANES) {
                // SAFETY: that of `compress`.
                unsafe {
                    let vector = items.add(item).cast::<u32>().add(word);
                    to = to.add(compress(vector, mask >> item, word, to) as usize);
                }
            }
        }
    }

    /// A compressing store is slow on some processors, so this compresses in a register.
    #[inline(always)]
    pub(super) unsafe fn gather_512<T>(items: *const T, mask: u64, to: *mut T) {
        let words = size_of::<T>() / 4;
        // A bit at the first word of each item, times the bits of one item.
        let starts = ((1 << (32 / words * words)) - 1) / ((1 << words) - 1);
        // SAFETY: that of `compress`.
        unsafe {
            gather::<T, 16>(
                items,
                mask,
                to,
                #[inline(always)]
                |from, mask, word, to| {
                    let items = mask >> (word / words);
                    let spread = if words == 1 { items } else { _pdep_u64(items, starts) };
                    let kept = ((spread * ((1 << words) - 1)) >> (word % words)) as u16;
                    let vector = _mm512_loadu_si512(from.cast());
                    _mm512_storeu_si512(
                        to.cast(),
                        _mm512_mask_compress_epi32(vector, kept, vector),
                    );
                    kept.count_ones()
                },
            );
        }
    }

    /// This looks its bits up, since `pdep` takes dozens of cycles on AMD's processors before Zen 3.
    #[inline(always)]
    pub(super) unsafe fn gather_256<T>(items: *const T, mask: u64, to: *mut T) {
        let spread: &[[u8; 4]; 256] = const { &spread(size_of::<T>() / 4) };
        // SAFETY: that of `compress`.
        unsafe {
            gather::<T, 8>(
                items,
                mask,
                to,
                #[inline(always)]
                |from, mask, word, to| {
                    let kept = if size_of::<T>() == 4 {
                        mask as u8
                    } else {
                        spread[usize::from(mask as u8)][word / 8]
                    };
                    let order = _mm256_cvtepu8_epi32(_mm_loadl_epi64(
                        ORDERS[usize::from(kept)].as_ptr().cast(),
                    ));
                    _mm256_storeu_si256(
                        to.cast(),
                        _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from.cast()), order),
                    );
                    kept.count_ones()
                },
            );
        }
    }

    /// For each mask of eight items of this many words, the masks of their first four vectors.
    const fn spread(words: usize) -> [[u8; 4]; 256] {
        let (mut masks, mut k) = ([[0; 4]; 256], 0);
        while k < 256 * 32 {
            let (mask, word) = (k / 32, k % 32);
            if word < 8 * words && mask >> (word / words) & 1 != 0 {
                masks[mask][word / 8] |= 1 << (word % 8);
            }
            k += 1;
        }
        masks
    }

    /// For each mask of eight words, the places of those that it keeps.
    static ORDERS: [[u8; 8]; 256] = {
        let (mut orders, mut mask) = ([[0; 8]; 256], 0);
        while mask < orders.len() {
            let (mut left, mut kept) = (mask, 0);
            while left != 0 {
                orders[mask][kept] = left.trailing_zeros() as u8;
                (left, kept) = (left & (left - 1), kept + 1);
            }
            mask += 1;
        }
        orders
    };
}
