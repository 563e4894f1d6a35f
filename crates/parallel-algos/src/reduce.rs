//! Reduction, natively and on a device.

use std::{marker::PhantomData, ops::Range, sync::OnceLock};

use aureole_kernel_lang::{
    Kernel,
    skeleton::{
        Arguments, Body, Grid, Skeleton, SkeletonSource, Source, launch_device, launch_native,
    },
};
use aureole_memory_core::{Backend, DeviceTask, Form, Result, Value};
use smallvec::{SmallVec, smallvec};

use crate::{
    Reducer,
    reducer::batch,
    tuning::{self, NATIVE_BATCH, REDUCE_BATCH, REDUCE_THREADS, native_chunk},
};

pub(crate) fn reduce<B: Backend, T: Value, R: Reducer<T>>(
    backend: &B,
    indices: Range<usize>,
    kernel: impl Kernel<B, T>,
) -> Result<R::State> {
    if indices.is_empty() {
        return Ok(R::IDENTITY);
    }
    let body = kernel.bind(backend, &indices)?;
    // SAFETY: the kernel is bound for these indices, on a backend of the form that each arm needs.
    unsafe {
        if const { matches!(B::FORM, Form::Native) } {
            natively::<T, R>(backend, indices, body)
        } else {
            on_device::<T, R>(backend, indices, body)
        }
    }
}

/// # Safety
///
/// `body` is bound for `indices` on `backend`.
unsafe fn natively<T: Value, R: Reducer<T>>(
    backend: &impl Backend,
    indices: Range<usize>,
    body: impl Body<usize, T>,
) -> Result<R::State> {
    let (Range { start, end }, len) = (indices.clone(), indices.len());
    let chunk = native_chunk(len);
    let mut partials: SmallVec<[R::State; 32]> = smallvec![R::IDENTITY; len.div_ceil(chunk)];
    let slots = crate::Disjoint(partials.as_mut_ptr());

    // SAFETY: the chunks are disjoint and cover the indices, and each has a slot of its own.
    unsafe {
        launch_native(
            backend,
            len.div_ceil(chunk),
            len,
            #[inline(always)]
            move |units| {
                for unit in units {
                    let mut next = start + unit * chunk;
                    let (last, mut state) = (next + chunk.min(end - next), R::IDENTITY);
                    while last - next >= NATIVE_BATCH {
                        let values = batch(
                            #[inline(always)]
                            |k| body.call(next + k),
                        );
                        state = R::absorb::<NATIVE_BATCH>(state, values);
                        next += NATIVE_BATCH;
                    }
                    if next < last {
                        let mut values = [R::neutral(); NATIVE_BATCH];
                        for (value, index) in values.iter_mut().zip(next..last) {
                            *value = body.call(index);
                        }
                        state = R::absorb(state, values);
                    }
                    slots.at(unit).write(state);
                }
            },
        )?;
    }
    Ok(partials.into_iter().fold(R::IDENTITY, R::merge))
}

/// # Safety
///
/// `body` is bound for `indices` on `backend`.
unsafe fn on_device<T: Value, R: Reducer<T>>(
    backend: &impl Backend,
    indices: Range<usize>,
    body: impl Body<usize, T>,
) -> Result<R::State> {
    static TUNE: OnceLock<[usize; 5]> = OnceLock::new();
    let [per_thread, per_sm, host_words, threads, batch] = *TUNE.get_or_init(|| {
        [
            tuning::env("T_ITEMS", 8),
            tuning::env("T_SM", 4),
            tuning::env("T_HOST", 1024),
            tuning::env("T_THREADS", 512),
            tuning::env("T_BATCH", 8),
        ]
    });
    let (start, len) = (indices.start, indices.len());
    let blocks = len.div_ceil(threads * per_thread).min(backend.shape().processors * per_sm);
    let folds = blocks > 1 && blocks * R::WORDS > host_words.min(DeviceTask::MAX_REPLY);
    let (states, scratch) = if folds { (1, 4 + 4 * blocks * R::WORDS) } else { (blocks, 0) };

    let mut reply: SmallVec<[u32; 1024]> = smallvec![0; states * R::WORDS];
    let grid = Grid { blocks: blocks as u32, scratch, reply: &mut reply };
    macro_rules! go { ($($t:literal $k:literal),*) => { match (threads, batch) { $(($t, $k) => launch_device(backend, body, Reduce::<T, R, $t, $k> { start, len, folds, reducer: PhantomData }, grid)?,)* _ => panic!() } } }
    // SAFETY: `au::reduce` calls the body once for each index, and posts this many states.
    unsafe { go!(256 8, 512 8, 1024 8, 256 16, 512 16, 512 4, 1024 4) };
    Ok(reply.chunks_exact(R::WORDS).map(R::load).fold(R::IDENTITY, R::merge))
}

struct Reduce<T, R, const REDUCE_T: u32, const K: usize> {
    start: usize,
    len: usize,
    folds: bool,
    reducer: PhantomData<(T, R)>,
}

impl<T: Value, R: Reducer<T>, const REDUCE_T: u32, const K: usize> Skeleton
    for Reduce<T, R, REDUCE_T, K>
{
    const THREADS: u32 = REDUCE_T;

    fn write(source: &mut Source) -> SkeletonSource {
        let mut definitions = include_str!("reduce.cuh").to_owned();
        let reducer = R::device_type::<K>(source, &mut definitions);
        SkeletonSource {
            name: "reduce",
            definitions,
            parameters: "const au::usize start, const au::usize len, const bool folds".into(),
            statements: format!(
                "au::reduce<{reducer}, {REDUCE_T}, {K}>(launch, start, len, folds, body);"
            ),
        }
    }

    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.start);
        arguments.push(self.len);
        arguments.push(self.folds);
    }
}
