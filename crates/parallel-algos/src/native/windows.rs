//! Scans a chunk on one thread, with vector instructions.
//!
//! A serial scan waits for each result. Here the totals of the last 2 items at each place give those of
//! the last 4, and so on up to a vector's width. Each result is then the one a vector earlier, merged
//! with that window, so only one step in a vector waits.

use std::array;

use aureole_memory_core::Element;

use crate::Reducer;

/// Replaces each item by the total up to it. If `IS_CHEAP`, they fill whole cache lines. The bits do not
/// depend on the instructions.
#[inline(always)]
pub(crate) fn scan_in_place<T: Element, R: Reducer<T, State = T>>(
    reducer: &R,
    items: &mut [T],
    is_cheap: bool,
) {
    match size_of::<T>() {
        4 if is_cheap => in_windows::<T, R, 16>(reducer, items.as_chunks_mut().0),
        8 if is_cheap => in_windows::<T, R, 8>(reducer, items.as_chunks_mut().0),
        _ => {
            let mut total = reducer.identity();
            for item in items {
                total = reducer.merge(total, *item);
                *item = total;
            }
        }
    }
}

#[inline(always)]
fn in_windows<T: Element, R: Reducer<T, State = T>, const W: usize>(
    reducer: &R,
    vectors: &mut [[T; W]],
) {
    let nothing = [reducer.identity(); W];
    let (mut ones, mut twos, mut fours, mut eights) = (nothing, nothing, nothing, nothing);
    let mut totals = nothing;
    for vector in vectors {
        let mut windows = widen::<T, R, W, 1>(reducer, &mut ones, *vector);
        windows = widen::<T, R, W, 2>(reducer, &mut twos, windows);
        windows = widen::<T, R, W, 4>(reducer, &mut fours, windows);
        if W == 16 {
            windows = widen::<T, R, W, 8>(reducer, &mut eights, windows);
        }
        totals = array::from_fn(|k| reducer.merge(totals[k], windows[k]));
        *vector = totals;
    }
}

/// Doubles windows of `LEN` items, given those of the vector before, which it then replaces.
#[inline(always)]
fn widen<T: Element, R: Reducer<T, State = T>, const W: usize, const LEN: usize>(
    reducer: &R,
    previous: &mut [T; W],
    windows: [T; W],
) -> [T; W] {
    let earlier: [T; W] =
        array::from_fn(|k| if k < LEN { previous[W - LEN + k] } else { windows[k - LEN] });
    *previous = windows;
    array::from_fn(|k| reducer.merge(earlier[k], windows[k]))
}
