//! Reduces a range on one thread.

use std::ops::Range;

use aureole_kernel_lang::skeleton::{IndexBody, PREFETCH_ITEMS};
use aureole_memory_core::Value;

use crate::{
    Reducer,
    tuning::{AHEAD_ITEMS, LANES, SERIAL_ITEMS},
};

/// The state of some positions. Its bits depend on their number, and not on the instructions. If
/// `prefetches`, it asks for the positions that follow.
///
/// # Safety
///
/// That of [`IndexBody::visit`].
#[inline(always)]
pub(crate) unsafe fn fold<T: Value, R: Reducer<T>>(
    reducer: &R,
    body: &impl IndexBody<T>,
    Range { mut start, end }: Range<usize>,
    prefetches: bool,
) -> R::State {
    if end - start <= SERIAL_ITEMS {
        let mut state = reducer.identity();
        for position in start..end {
            // SAFETY: the caller's.
            state = reducer.absorb(state, unsafe { body.call(position) });
        }
        return state;
    }
    let mut lanes = reducer.open();
    macro_rules! row {
        ($len:expr) => {
            // SAFETY: the caller's. A row has no more values than lanes.
            unsafe {
                body.visit(
                    start..start + $len,
                    #[inline(always)]
                    |lane, value| {
                        std::hint::assert_unchecked(lane < LANES);
                        reducer.put(&mut lanes, lane, value);
                    },
                );
            }
            reducer.end_row(&mut lanes, $len);
        };
    }
    while end - start >= LANES {
        if prefetches {
            for lane in (0..LANES).step_by(PREFETCH_ITEMS) {
                body.prefetch(start + AHEAD_ITEMS + lane);
            }
        }
        row!(LANES);
        start += LANES;
    }
    if start < end {
        row!(end - start);
    }
    reducer.close(&mut lanes)
}

/// Merges states as a tree of neighbouring pairs, as a GPU's lanes do. There is at least one.
#[inline]
pub(crate) fn merge_all<T: Value, R: Reducer<T>>(reducer: &R, states: &mut [R::State]) -> R::State {
    let mut distance = 1;
    while distance < states.len() {
        for first in (0..states.len() - distance).step_by(2 * distance) {
            states[first] = reducer.merge(states[first], states[first + distance]);
        }
        distance *= 2;
    }
    states[0]
}
