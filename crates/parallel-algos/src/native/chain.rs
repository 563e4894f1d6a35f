//! The single pass that partition, select and scan share on a CPU.
//!
//! A thread takes the next chunk, reads it into its cache, and publishes the chunk's total. It then learns the
//! total of all earlier chunks, and writes the results. So memory is read once, and each kernel runs once for each
//! item.
//!
//! Which thread gets a chunk is then a matter of chance. So where the items are an array that fits the caches, one
//! loop finds the totals and another writes, and each thread keeps the share that it has in any loop.

use std::{
    hint, mem,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use aureole_kernel_lang::skeleton::{Address, launch_native};
use aureole_memory_core::{Backend, Error, Instructions, Result};
use crossbeam_utils::CachePadded;

use super::{GROUP, Scratch};
use crate::tuning::{MOST_SWEPT, is_read_twice, sweep_chunk};

/// Polls before a thread lets others run, in case it has the core of the one that it waits for.
const SPINS: u32 = 256;

/// The working memory of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct Stage<T> {
    pub(crate) items: Address<T>,
    /// [`Pass::NOTES`] words for each [`GROUP`] of positions, which always last from `read` to `write`.
    pub(crate) notes: Address<u64>,
}

/// What is done with each chunk.
pub(crate) trait Pass: Copy + Sync {
    type Total: Copy + Send + Sync;
    type Staged: Copy;

    const NOTES: usize = 0;

    fn identity(&self) -> Self::Total;

    fn merge(&self, a: Self::Total, b: Self::Total) -> Self::Total;

    /// The items of the stage for a chunk of `len` positions.
    fn stage_len(len: usize) -> usize;

    /// Whether `write` needs the items that `read` has staged.
    fn keeps_stage(&self) -> bool;

    /// Returns the total of some positions, and stages what `write` needs.
    ///
    /// # Safety
    ///
    /// No other call has these positions, the stage has room, and the processor has the instructions.
    unsafe fn read(
        &self,
        positions: Range<usize>,
        stage: Stage<Self::Staged>,
        instructions: Instructions,
    ) -> Self::Total;

    /// # Safety
    ///
    /// All but `before` are those of `read`, and `before` is the total of all earlier positions. The stage's
    /// items may be others, unless the pass [keeps them](Self::keeps_stage).
    unsafe fn write(
        &self,
        positions: Range<usize>,
        stage: Stage<Self::Staged>,
        before: Self::Total,
        own: Self::Total,
        instructions: Instructions,
    );
}

/// Runs a pass over `len` positions, which are some, and returns their total. A chunk is written only
/// when all earlier ones have been read.
///
/// # Safety
///
/// The pass is bound for this many positions on `backend`.
#[inline]
pub(crate) unsafe fn sweep<P: Pass>(
    backend: &impl Backend,
    len: usize,
    pass: P,
) -> Result<P::Total> {
    if len > MOST_SWEPT {
        return Err(Error::TooManyItems { len, most: MOST_SWEPT });
    }
    let chunk = sweep_chunk(len, size_of::<P::Staged>());
    let mut links = Scratch::new(len.div_ceil(chunk));
    let links = links.fill_with(|| Link { own: OnceLock::new(), through: OnceLock::new() });
    let chain =
        &Chain { links, tickets: CachePadded::default(), is_broken: AtomicBool::new(false) };
    let is_twice = !pass.keeps_stage()
        && is_read_twice(len * size_of::<P::Staged>(), backend.shape().processors);
    let notes_len = chunk / GROUP * P::NOTES;
    let mut all_notes = is_twice.then(|| Scratch::new(links.len() * notes_len));
    let all_notes = all_notes.as_mut().map(Scratch::address);
    // SAFETY: each chunk has one call of each step, since there is a ticket for each unit.
    let launch = |steps| unsafe {
        launch_native(
            backend,
            links.len(),
            len,
            #[inline(always)]
            move |units, instructions| {
                // No other function sees this copy, so the compiler knows that no store changes it.
                let (pass, breaker) = (pass, Breaker(&chain.is_broken));
                let (mut items, mut notes) =
                    (Scratch::new(P::stage_len(chunk)), Scratch::new(notes_len));
                for unit in units {
                    // Units come in any order. A thread waits only for lower tickets, which are being worked on.
                    let k = match steps {
                        Steps::Both => chain.tickets.fetch_add(1, Relaxed),
                        _ => unit,
                    };
                    let positions = k * chunk..len.min((k + 1) * chunk);
                    let notes =
                        all_notes.map_or(notes.address(), |all| Address(all.at(k * notes_len)));
                    let stage = Stage { items: items.address(), notes };
                    let own = match chain.links[k].own.get() {
                        Some(&own) => own,
                        None => pass.read(positions.clone(), stage, instructions),
                    };
                    if steps == Steps::Read {
                        _ = chain.links[k].own.set(own);
                        continue;
                    }
                    let Some(before) = chain.look_back(pass, k, own) else { break };
                    pass.write(positions, stage, before, own, instructions);
                }
                mem::forget(breaker);
            },
        )
    };
    if is_twice {
        launch(Steps::Read)?;
        launch(Steps::Write)?;
    } else {
        launch(Steps::Both)?;
    }
    Ok(*links.last().and_then(|last| last.through.get()).expect("every chunk has run"))
}

/// What one loop does with each chunk.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Steps {
    Read,
    Write,
    Both,
}

struct Link<T> {
    own: OnceLock<T>,
    /// The total up to the chunk's end.
    through: OnceLock<T>,
}

struct Chain<'a, T> {
    links: &'a [Link<T>],
    tickets: CachePadded<AtomicUsize>,
    /// Whether a kernel has faulted, so that some total will never come.
    is_broken: AtomicBool,
}

/// Breaks the chain as its thread unwinds.
struct Breaker<'a>(&'a AtomicBool);

impl Drop for Breaker<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl<T: Copy> Chain<'_, T> {
    /// Publishes a chunk's total, and returns that of all earlier chunks. They are merged from left to
    /// right wherever it starts, so the bits do not depend on the threads.
    fn look_back(&self, pass: impl Pass<Total = T>, chunk: usize, own: T) -> Option<T> {
        let (earlier, link) = (&self.links[..chunk], &self.links[chunk]);
        let known = |k: usize| Some((k + 1, *earlier[k].through.get()?));
        let (first, mut before) = (0..chunk).rev().find_map(known).unwrap_or((0, pass.identity()));
        if first < chunk {
            _ = link.own.set(own);
        }
        for other in &earlier[first..] {
            before = self.wait(|| match other.through.get() {
                Some(&through) => Some(through),
                None => other.own.get().map(|&own| pass.merge(before, own)),
            })?;
        }
        _ = link.through.set(pass.merge(before, own));
        Some(before)
    }

    fn wait(&self, poll: impl Fn() -> Option<T>) -> Option<T> {
        let mut spins = 0;
        loop {
            match poll() {
                None if self.is_broken.load(Relaxed) => return None,
                None if spins == SPINS => thread::yield_now(),
                None => {
                    spins += 1;
                    hint::spin_loop();
                }
                found => return found,
            }
        }
    }
}
