//! The one algorithm behind every partition and select, natively and on a device.

use std::{marker::PhantomData, mem::MaybeUninit, ops::Range, slice};

use aureole_kernel_lang::skeleton::{Address, Prepared, Skeleton};
use aureole_memory_core::{Answer, Backend, Error, Form, Instructions, Result};

use super::parts::{Items, List, Sinks, Tests};
use crate::{
    Delivers,
    device::{self, COMMON, SWEEP, check_size},
    native::{self, Block, Pass, SLACK, compress, is_streamed},
    tuning::{AHEAD_TILES, BLOCK, NEAR_TILES, SWEEP_RESIDENT_BLOCKS, sweep_items, sweep_threads},
};

/// Sends each item to the output of its part, if that has one, and delivers the tests' counts.
///
/// # Safety
///
/// The tests and the items are bound for `len` positions on the launcher's backend, and
/// each output for its room. They are apart, unless `IS_IN_PLACE`, when the one output is the input.
#[inline]
pub(super) unsafe fn split<const IS_IN_PLACE: bool, L, I, T, S>(
    launcher: &L,
    len: usize,
    parts: Prepared<((T, I), S)>,
) -> Result<L::Reply>
where
    L: Delivers<T::Counts> + ?Sized,
    I: Items,
    T: Tests<I::Held>,
    S: Sinks<I::Item>,
{
    const { check_size::<I::Held>() };
    if len == 0 {
        return launcher.ready(T::counts([0; 2]));
    }
    let backend = launcher.queue();
    parts.run(backend, |((tests, items), sinks), span| {
        let pass = Chunks { items, tests, sinks, len };
        let finish = |taken: [usize; 2]| {
            let counts = Chunks::<I, T, S>::with_rest(taken, len);
            if let Some(part) = (0..S::LEN).find(|&part| counts[part] > sinks.room(part)) {
                let (len, needed) = (sinks.room(part), counts[part]);
                return Err(Error::OutputTooShort { output: part + 1, len, needed });
            }
            sinks.commit_first(backend, counts).map(|()| T::counts(taken))
        };
        // SAFETY: the caller's, on a backend of the form that each arm needs.
        unsafe {
            if const { matches!(<L::Backend>::FORM, Form::Native) } {
                return launcher.ready(finish(native::sweep(backend, len, pass)?)?);
            }
            let read = |words: &[u32]| {
                let mut taken = [0; 2];
                for (count, words) in taken.iter_mut().zip(words.chunks(usize::WORDS)) {
                    *count = usize::load(words);
                }
                finish(taken)
            };
            let (operands, words) = ((items, List(tests), List(sinks)), T::Counts::WORDS);
            device::sweep::<Split<I::Held, IS_IN_PLACE>, _, _>(
                launcher, len, operands, span, words, read,
            )
        }
    })
}

/// A chunk's stage has a run for each output.
#[derive(Clone, Copy)]
struct Chunks<I, T, S> {
    items: I,
    tests: T,
    sinks: S,
    len: usize,
}

/// The class of the padding in a block.
const NO_PART: u8 = 3;

impl<I: Items, T: Tests<I::Held>, S: Sinks<I::Item>> Chunks<I, T, S> {
    /// The size of each part of `len` items.
    #[inline(always)]
    fn with_rest([first, second]: [usize; 2], len: usize) -> [usize; 3] {
        if T::LEN == 1 { [first, len - first, 0] } else { [first, second, len - first - second] }
    }

    #[inline(always)]
    fn run(stage: Address<I::Held>, part: usize, len: usize) -> *mut I::Held {
        stage.at(part * (len.next_multiple_of(SLACK) + SLACK))
    }
}

impl<I: Items, T: Tests<I::Held>, S: Sinks<I::Item>> Pass for Chunks<I, T, S> {
    type Total = [usize; 2];
    type Staged = I::Held;

    #[inline(always)]
    fn identity(&self) -> [usize; 2] {
        [0; 2]
    }

    #[inline(always)]
    fn merge(&self, a: [usize; 2], b: [usize; 2]) -> [usize; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    fn stage_len(len: usize) -> usize {
        S::LEN * (len + SLACK)
    }

    #[inline(always)]
    unsafe fn read(
        &self,
        positions: Range<usize>,
        stage: Address<I::Held>,
        instructions: Instructions,
    ) -> [usize; 2] {
        let mut held = Block([const { MaybeUninit::<I::Held>::uninit() }; BLOCK]);
        let (mut parts, mut counts) = (Block([NO_PART; BLOCK]), [0; 3]);
        for start in positions.clone().step_by(BLOCK) {
            let len = BLOCK.min(positions.end - start);
            // SAFETY: the caller's. The block is padded to whole groups, and each run has its slack.
            unsafe {
                let padded = len.next_multiple_of(64);
                let array = self.items.address().filter(|_| len == padded);
                for k in 0..len {
                    let item = self.items.hold(start + k, start - positions.start + k);
                    if array.is_none() {
                        held.0[k].write(item);
                    }
                    parts.0[k] = self.tests.part(item, start + k);
                }
                held.0[len..padded].fill(MaybeUninit::zeroed());
                parts.0[len..padded].fill(NO_PART);
                for (part, count) in counts.iter_mut().enumerate().take(S::LEN) {
                    let to = Self::run(stage, part, positions.len()).add(*count);
                    let items = array.map_or(held.0.as_mut_ptr().cast(), |array| array.at(start));
                    *count += compress(items, &parts.0[..padded], part as u8, to, instructions);
                }
            }
        }
        [counts[0], counts[1]]
    }

    #[inline(always)]
    unsafe fn write(
        &self,
        positions: Range<usize>,
        stage: Address<I::Held>,
        before: [usize; 2],
        own: [usize; 2],
        _: Instructions,
    ) {
        let (firsts, counts) =
            (Self::with_rest(before, positions.start), Self::with_rest(own, positions.len()));
        let streamed = is_streamed::<I::Item>(self.len);
        for part in 0..S::LEN {
            let (first, room) = (firsts[part], self.sinks.room(part));
            let fitting = counts[part].min(room.saturating_sub(first));
            if fitting > 0 {
                // SAFETY: the counts give each chunk its own positions of each output, within the room.
                unsafe {
                    let held =
                        slice::from_raw_parts(Self::run(stage, part, positions.len()), fitting);
                    self.sinks.take(part, (&self.items, positions.start, held), first, streamed);
                }
            }
        }
    }
}

struct Split<H, const IS_IN_PLACE: bool>(PhantomData<H>);

impl<H, const IS_IN_PLACE: bool> Skeleton for Split<H, IS_IN_PLACE> {
    const NAME: &'static str = "split";
    const HEADERS: &'static [&'static str] = &[COMMON, SWEEP, include_str!("../device/split.cuh")];
    const THREADS: u32 = sweep_threads(size_of::<H>());
    const CONSTANTS: &'static [usize] =
        &[sweep_items(size_of::<H>()), NEAR_TILES, AHEAD_TILES, IS_IN_PLACE as usize];
    const RESIDENT_BLOCKS: Option<u32> = Some(SWEEP_RESIDENT_BLOCKS);
}
