//! Reduction, natively and on a device.

use std::marker::PhantomData;

use aureole_kernel_lang::{
    Indices, Kernel,
    skeleton::{
        Address, Grid, IndexBody, Skeleton, Span, by_value, catch_faults, launch_device,
        launch_native,
    },
};
use aureole_memory_core::{Answer, Backend, Form, Result, Value};

use crate::{
    Delivers, Reducer,
    device::{COMMON, check_size},
    ends::Opened,
    native::{Scratch, fold, merge_all},
    reducer::OnDevice,
    tuning::{
        HOST_FOLD_WORDS, REDUCE_THREADS, board_bytes, reduce_batch, reduce_blocks, reduce_chunk,
    },
};

/// Delivers what `finish` makes of the state of all the values.
///
/// # Safety
///
/// `finish` is the reducer's own, unless the launcher waits.
#[inline]
pub(crate) unsafe fn reduce<L: Delivers<A> + ?Sized, A, T: Value, R: Reducer<T>>(
    launcher: &L,
    (len, values): Opened<impl IndexBody<T>>,
    reducer: R,
    finish: impl FnOnce(R::State) -> A,
) -> Result<L::Reply> {
    const { check_size::<R::State>() };
    if len == 0 {
        return of_nothing(launcher, reducer, finish);
    }
    let backend = launcher.queue();
    // SAFETY: the values are bound for this length, on a backend of the form that each arm needs.
    values.run(backend, |body, span| unsafe {
        if const { matches!(<L::Backend>::FORM, Form::Native) } {
            launcher.ready(natively(backend, len, body, reducer, finish)?)
        } else {
            on_device(launcher, len, body, reducer, finish, span)
        }
    })
}

pub(crate) fn of_nothing<L: Delivers<A> + ?Sized, A, T: Value, R: Reducer<T>>(
    launcher: &L,
    reducer: R,
    finish: impl FnOnce(R::State) -> A,
) -> Result<L::Reply> {
    launcher.ready(catch_faults(|| finish(reducer.identity()))?)
}

/// The same, over a kernel's indices.
///
/// # Safety
///
/// That of [`reduce`].
#[inline]
pub(crate) unsafe fn over_indices<
    L: Delivers<A> + ?Sized,
    A,
    T: Value,
    R: Reducer<T>,
    const D: usize,
>(
    launcher: &L,
    indices: impl Indices<D>,
    kernel: impl Kernel<L::Backend, T, D>,
    reducer: R,
    finish: impl FnOnce(R::State) -> A,
) -> Result<L::Reply> {
    let domain = indices.into_domain()?;
    if domain.is_empty() {
        return of_nothing(launcher, reducer, finish);
    }
    let values = (domain.len(), kernel.bind(launcher.queue(), &domain)?);
    // SAFETY: the caller's.
    unsafe { reduce(launcher, values, reducer, finish) }
}

/// # Safety
///
/// `body` is bound for `len` positions on `backend`.
#[inline]
unsafe fn natively<A, T: Value, R: Reducer<T>, K: IndexBody<T>>(
    backend: &impl Backend,
    len: usize,
    body: K,
    reducer: R,
    finish: impl FnOnce(R::State) -> A,
) -> Result<A> {
    let chunk = reduce_chunk(len, K::LOOPS);
    let mut states = Scratch::<R::State>::new(len.div_ceil(chunk));
    let slots = states.address();
    // SAFETY: the chunks are disjoint and cover the positions, and each fills a slot of its own.
    unsafe {
        launch_native(
            backend,
            len.div_ceil(chunk),
            len,
            #[inline(always)]
            move |units, _| {
                let (reducer, body) = (reducer, body);
                for unit in units {
                    let positions = unit * chunk..unit * chunk + chunk.min(len - unit * chunk);
                    slots.at(unit).write(fold(&reducer, &body, positions));
                }
            },
        )?;
        catch_faults(|| finish(merge_all(&reducer, states.items())))
    }
}

/// # Safety
///
/// `body` is bound for `len` positions on the launcher's backend, and that of [`reduce`].
#[inline]
unsafe fn on_device<L: Delivers<A> + ?Sized, A, T: Value, R: Reducer<T>, K: IndexBody<T>>(
    launcher: &L,
    len: usize,
    body: K,
    reducer: R,
    finish: impl FnOnce(R::State) -> A,
    span: &mut Span,
) -> Result<L::Reply> {
    let (backend, batch, words) =
        (launcher.queue(), Reduce::<T, R, K>::CONSTANTS[0], R::State::WORDS);
    // The calls of a kernel that loops do not overlap, so they are better spread over more threads.
    let blocks = len
        .div_ceil(REDUCE_THREADS as usize * if K::LOOPS { 1 } else { batch })
        .min(reduce_blocks(words, K::LOOPS) * backend.shape().processors)
        .min(REDUCE_THREADS as usize);
    let host_folds = L::WAITS && blocks * words <= HOST_FOLD_WORDS;
    let folds = blocks > 1 && !host_folds;
    let (posted, board) =
        if folds { (1, board_bytes(REDUCE_THREADS as usize, words)) } else { (blocks, 0) };

    let launch = |destination, reply: &mut [u32]| {
        let common = (Address(destination), by_value(len), by_value(folds));
        let operands = (common, OnDevice::new(reducer, batch), body);
        let grid = Grid { blocks: blocks as u32, board, reply };
        // SAFETY: `au::reduce` calls the body once for each position.
        unsafe { launch_device::<Reduce<T, R, K>, _>(backend, operands, grid, span) }
    };
    let read = |reply: &[u32]| {
        let mut states = Scratch::<R::State>::new(posted);
        // SAFETY: the blocks have posted this many states.
        unsafe {
            for (k, words) in reply.chunks_exact(words).enumerate() {
                states.address().at(k).write(R::State::load(words));
            }
            catch_faults(|| finish(merge_all(&reducer, states.items())))
        }
    };
    // SAFETY: `au::deliver` writes the result, or posts the states.
    unsafe { launcher.deliver(posted * words, launch, read) }
}

struct Reduce<T, R, K>(PhantomData<(T, R, K)>);

impl<T: Value, R: Reducer<T>, K: IndexBody<T>> Skeleton for Reduce<T, R, K> {
    const NAME: &'static str = "reduce";
    const HEADERS: &'static [&'static str] = &[COMMON, include_str!("device/reduce.cuh")];
    const THREADS: u32 = REDUCE_THREADS;
    const CONSTANTS: &'static [usize] =
        &[reduce_batch(size_of::<T>(), R::COMMUTES), K::LOOPS as usize];
    const RESIDENT_BLOCKS: Option<u32> =
        if K::LOOPS { Some(reduce_blocks(R::State::WORDS, true) as u32) } else { None };
}
