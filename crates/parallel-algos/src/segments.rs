//! Segmented reduction, natively and on a device.
//!
//! The work is a path with a step for each item, and one for each segment's end. Every worker takes an
//! equal share of it, so neither one huge segment nor many empty ones unbalance them. A worker writes the
//! segments that end in its share. The first of those may have begun earlier: it is that worker's head, and
//! the tail of each worker before it that it crosses.
//!
//! On a GPU, finding a share and passing on the tails take longer than a short input does. So if there are
//! few segments and none proves long, each gets a warp or several to itself.

use std::{marker::PhantomData, ops::Range};

use aureole_kernel_lang::{
    Integer,
    skeleton::{
        Address, Grid, IndexBody, Prepared, Skeleton, Span, by_value, launch_device, launch_native,
    },
};
use aureole_memory_core::{Answer, Backend, Error, Form, Result, Site, Value, View};
use num_traits::AsPrimitive;

use crate::{
    Input, Output, Reducer,
    device::{COMMON, check_size},
    ends::{Put, Sink, open_for_all},
    native::{Scratch, fold, fold_serially},
    reducer::OnDevice,
    tuning::{
        LANES, LEAST_HOST_SHARE, SEGMENT_RESIDENT_BLOCKS, SEGMENT_THREADS, SHORT_SEGMENT,
        board_bytes, dealt_segments, reduce_batch, reduce_chunk, segment_share,
    },
};

/// What a kernel sees of a reducer's result.
pub(crate) type Item<R, T> = <<R as Reducer<T>>::Output as Answer>::InKernel;

pub(crate) fn reduce_segments<B: Backend, O: Integer, T: Value, R: Reducer<T>>(
    backend: &B,
    input: impl Input<B, T>,
    offsets: View<'_, O, B>,
    output: impl Output<B, Item<R, T>>,
    reducer: R,
    site: Site,
) -> Result<()> {
    const { check_size::<R::State>() };
    const { assert!(size_of::<O>() <= size_of::<usize>(), "offsets have at most 64 bits") };
    let segments = offsets.len().saturating_sub(1);
    if segments == 0 {
        return Ok(());
    }
    let offsets = Address(offsets.device_ptr(backend, site)?.cast_mut());
    let (len, input) = input.open(backend, site)?;
    let ends = input.and(open_for_all(output, backend, segments, site)?);
    // SAFETY: the three are bound for these lengths.
    unsafe { Path { offsets, segments, len }.run(backend, ends, reducer) }
}

#[derive(Clone, Copy)]
struct Path<O> {
    offsets: Address<O>,
    segments: usize,
    len: usize,
}

/// What a worker leaves for the segments that cross its borders.
#[derive(Clone, Copy)]
struct Loose<S> {
    head: Option<(usize, S)>,
    tail: S,
    bad_offsets: Option<[usize; 2]>,
}

impl<O: Integer> Path<O> {
    /// # Safety
    ///
    /// The offsets are ready on `backend`, the input is bound for the items, and the output for the segments.
    unsafe fn run<B: Backend, T: Value, R: Reducer<T>, K: IndexBody<T>>(
        self,
        backend: &B,
        ends: Prepared<(K, Sink<impl Put<Item<R, T>>>)>,
        reducer: R,
    ) -> Result<()> {
        const {
            let message = "the input of a segmented reduction cannot capture an array with `&mut`";
            assert!(!K::WRITES, "{}", message);
        }
        let most = isize::MAX as usize - self.segments;
        if self.len > most {
            return Err(Error::TooManyItems { len: self.len, most });
        }
        // SAFETY: the caller's, on a backend of the form that each arm needs.
        ends.run(backend, |(input, output), span| unsafe {
            if const { matches!(B::FORM, Form::Native) } {
                self.natively(backend, input, output.put, reducer)
            } else {
                self.on_device(backend, input, output, reducer, span)
            }
        })
    }

    /// # Safety
    ///
    /// That of [`run`](Self::run).
    unsafe fn on_device<T: Value, R: Reducer<T>>(
        self,
        backend: &impl Backend,
        input: impl IndexBody<T>,
        output: Sink<impl Put<Item<R, T>>>,
        reducer: R,
        span: &mut Span,
    ) -> Result<()> {
        let (steps, shape) = (self.len + self.segments, backend.shape());
        let share = segment_share(steps, shape);
        let warps = SEGMENT_THREADS as usize / shape.lanes;
        let (width, longest) = dealt_segments(self.len, self.segments, shape);
        let blocks = steps.div_ceil(share).max(self.segments * width).div_ceil(warps);
        let board = board_bytes(blocks * warps, R::State::WORDS);
        let path = (self.offsets, by_value(self.segments), by_value(self.len), by_value(share));
        let plan = (path, by_value(width as u32), by_value(longest));
        let operands =
            (plan, OnDevice::new(reducer, Segments::<T, R>::CONSTANTS[0]), input, output);
        let grid = Grid { blocks: blocks as u32, board, reply: &mut [] };
        // SAFETY: `au::reduce_segments` checks each segment before it reads its items, and writes each once.
        unsafe { launch_device::<Segments<T, R>, _>(backend, operands, grid, span) }
    }

    /// # Safety
    ///
    /// That of [`run`](Self::run).
    unsafe fn natively<T: Value, R: Reducer<T>>(
        self,
        backend: &impl Backend,
        input: impl IndexBody<T>,
        output: impl Put<Item<R, T>>,
        reducer: R,
    ) -> Result<()> {
        let steps = self.len + self.segments;
        let share = reduce_chunk(steps, false).max(LEAST_HOST_SHARE);
        let workers = steps.div_ceil(share);
        let mut loose = Scratch::<Loose<R::State>>::new(workers);
        let slots = loose.address();
        // SAFETY: each worker fills a slot of its own, and each segment is written by one worker, or is
        // the head of one.
        unsafe {
            launch_native(
                backend,
                workers,
                steps,
                #[inline(always)]
                move |units, _| {
                    let (input, output, reducer) = (input, output, reducer);
                    let mut first = self.ended_before(units.start * share);
                    for worker in units {
                        let steps = worker * share..(worker + 1) * share;
                        let owned = first..self.ended_before(steps.end);
                        first = owned.end;
                        slots.at(worker).write(self.walk(steps, owned, &input, &output, &reducer));
                    }
                },
            )?;
            let loose = &*loose.items();
            if let Some([start, end]) = loose.iter().find_map(|worker| worker.bad_offsets) {
                return Err(Error::BadOffsets { range: start..end, len: self.len });
            }
            if workers == 1 {
                return Ok(());
            }
            launch_native(backend, 1, workers, |_, _| {
                let mut earlier = reducer.identity();
                for &Loose { head, tail, .. } in loose {
                    if let Some((segment, head)) = head {
                        output.call((finished(&reducer, reducer.merge(earlier, head)), segment));
                    }
                    earlier = if head.is_some() { tail } else { reducer.merge(earlier, tail) };
                }
            })
        }
    }

    /// Reduces the segments in some steps of the path, of which the `owned` ones end there.
    ///
    /// # Safety
    ///
    /// That of [`run`](Self::run), in a native launch in which no other call has these steps.
    #[inline(always)]
    unsafe fn walk<T: Value, R: Reducer<T>>(
        self,
        steps: Range<usize>,
        owned: Range<usize>,
        input: &impl IndexBody<T>,
        output: &impl Put<Item<R, T>>,
        reducer: &R,
    ) -> Loose<R::State> {
        let mut loose = Loose { head: None, tail: reducer.identity(), bad_offsets: None };
        // No segment comes into the first share from another.
        let head = if steps.start == 0 { owned.end } else { owned.start };
        for segment in owned.start..self.segments.min(owned.end + 1) {
            // SAFETY: there is an offset after each segment's.
            let (mut start, mut end) = unsafe { (self.offset(segment), self.offset(segment + 1)) };
            if start > end || end > self.len {
                loose.bad_offsets = Some([start, end]);
                break;
            }
            let is_inside = segment != head && segment != owned.end;
            // SAFETY: the items have been checked, and the input may be read twice. A segment inside
            // these steps is inside no others.
            unsafe {
                if is_inside && end - start < LANES {
                    // Fewer turns of the loop leave the processor more to predict its end by.
                    let mut state = reducer.identity();
                    while end - start >= 4 {
                        state = fold_serially(reducer, input, state, start..start + 4);
                        start += 4;
                    }
                    state = fold_serially(reducer, input, state, start..end);
                    output.call((finished(reducer, state), segment));
                    continue;
                }
                end = end.min(steps.end.saturating_sub(segment));
                start = start.max(steps.start.saturating_sub(segment)).min(end);
                let state = fold(reducer, input, start..end);
                if is_inside {
                    output.call((finished(reducer, state), segment));
                } else if segment == owned.end {
                    loose.tail = state;
                } else {
                    loose.head = Some((segment, state));
                }
            }
        }
        loose
    }

    /// How many segments end before a step. Whatever the offsets, a later step gives no fewer.
    ///
    /// # Safety
    ///
    /// The host can read the offsets.
    #[inline(always)]
    unsafe fn ended_before(self, step: usize) -> usize {
        let (mut least, mut most) = (0, self.segments);
        if step == 0 || step >= self.len + self.segments {
            return step.min(self.segments);
        }
        while least < most {
            let probe = least.midpoint(most);
            // SAFETY: the caller's, and there is an offset after each segment's.
            let end = unsafe { self.offset(probe + 1) }.min(self.len);
            (least, most) = if end + probe < step { (probe + 1, most) } else { (least, probe) };
        }
        least
    }

    /// # Safety
    ///
    /// The host can read the offsets, and `k` is at most the number of segments.
    #[inline(always)]
    unsafe fn offset(self, k: usize) -> usize {
        // SAFETY: the caller's.
        AsPrimitive::<usize>::as_(unsafe { *self.offsets.at(k) })
    }
}

#[inline(always)]
fn finished<T: Value, R: Reducer<T>>(reducer: &R, state: R::State) -> Item<R, T> {
    reducer.finish(state).in_kernel()
}

struct Segments<T, R>(PhantomData<(T, R)>);

impl<T: Value, R: Reducer<T>> Skeleton for Segments<T, R> {
    const NAME: &'static str = "reduce_segments";
    const HEADERS: &'static [&'static str] = &[COMMON, include_str!("device/segments.cuh")];
    const THREADS: u32 = SEGMENT_THREADS;
    const CONSTANTS: &'static [usize] = &[
        reduce_batch(size_of::<T>(), R::COMMUTES),
        reduce_batch(size_of::<R::State>(), R::COMMUTES),
        SHORT_SEGMENT,
    ];
    const RESIDENT_BLOCKS: Option<u32> = Some(SEGMENT_RESIDENT_BLOCKS);
}
