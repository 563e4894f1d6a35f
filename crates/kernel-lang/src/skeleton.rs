//! For writers of algorithms: runs kernels inside a loop of one's own.
//!
//! An algorithm binds its kernels, and [runs](Prepared::run) them with a launch of its own. On a native
//! backend that calls each [`Body`] from Rust, through [`launch_native`]. On a device it hands them to a
//! block-level C++ [`Skeleton`], through [`launch_device`].

use std::{ops::Range, path::Path};

pub use aureole_memory_core::{Arguments, profile::hooks::Span};
use aureole_memory_core::{
    Backend, DeviceTask, Error, Instructions, Launch, Program, Result, Site, Task,
    profile::{Activity, hooks::Name},
};

use crate::fault::{self, InKernel};
pub use crate::{
    Function,
    capture::by_value,
    closure::Closure,
    fault::catch_faults,
    indexing::prefetch,
    operand::{Address, Composite, Operand},
    source::{Probe, Source},
};

/// Kernels that have been bound, and wait for their launch.
#[must_use = "a kernel does nothing until it is run"]
pub struct Prepared<K> {
    pub(crate) body: K,
    pub(crate) label: Label,
}

pub(crate) struct Label {
    pub(crate) origin: Site,
    pub(crate) text: Option<&'static str>,
}

impl From<Label> for Name {
    fn from(label: Label) -> Self {
        label.text.map_or(label.origin.into(), Self::from)
    }
}

impl<K> Prepared<K> {
    /// A body of an algorithm's own, which the profile lists under `origin`.
    #[inline(always)]
    pub fn new(body: K, origin: Site) -> Self {
        Self { body, label: Label { origin, text: None } }
    }

    /// Wraps the body.
    #[inline(always)]
    pub fn map<L>(self, wrap: impl FnOnce(K) -> L) -> Prepared<L> {
        Prepared { body: wrap(self.body), label: self.label }
    }

    /// Both, for one launch. It takes the first label that there is, or else the place of `self`.
    #[inline(always)]
    pub fn and<L>(self, other: Prepared<L>) -> Prepared<(K, L)> {
        let label = Label { text: self.label.text.or(other.label.text), ..self.label };
        Prepared { body: (self.body, other.body), label }
    }

    /// Has `launch` call the body at every index that it was bound for, and keeps the books of the
    /// arrays and of the profile.
    #[inline(always)]
    pub fn run<T>(
        self,
        backend: &impl Backend,
        launch: impl FnOnce(K, &mut Span) -> Result<T>,
    ) -> Result<T>
    where
        K: Operand + Copy,
    {
        let mut span = Span::open(Activity::Kernel, self.label, 0);
        let value = launch(self.body, &mut span)?;
        self.body.commit(backend)?;
        span.close_launch(backend).map(|()| value)
    }
}

/// A kernel from `A` to `R` whose captures are ready for a launch. Its C++ form is called in the same
/// way, and has a method `prefetch(position)`, which asks for what `au::PREFETCH_ITEMS` positions will read.
pub trait Body<A, R>: Operand + Copy + Sync {
    /// Whether it writes an array at its own index. One that does not may be given an index twice.
    const WRITES: bool;

    /// Runs the kernel natively.
    ///
    /// # Safety
    ///
    /// The call is made by a task of [`launch_native`], on the backend that the kernel was bound
    /// for. If it was bound for a domain, `argument` is or ends with a position in it that no other
    /// call is given.
    unsafe fn call(&self, argument: A) -> R;
}

/// A [`Body`] whose argument is a position in a domain.
pub trait IndexBody<R>: Body<usize, R> {
    /// Whether [`call`](Body::call) is as quick as [`visit`](Self::visit), as it is in one dimension.
    const IS_FLAT: bool = true;

    /// Whether it has a loop of unknown length, so that each position is much work. Its C++ form then has a method
    /// `run_hopefully`, with quicker checks and twice the code.
    const LOOPS: bool = false;

    /// Runs the kernel natively at each position in turn, in a loop that vectorises. `take` is given
    /// the number of earlier results, and the result.
    ///
    /// # Safety
    ///
    /// That of [`Body::call`], for each position.
    #[inline(always)]
    unsafe fn visit(&self, positions: Range<usize>, mut take: impl FnMut(usize, R)) {
        for k in 0..positions.end - positions.start {
            // SAFETY: the caller's.
            take(k, unsafe { self.call(positions.start + k) });
        }
    }

    /// The results of all positions, if the body only reads them from there.
    #[inline(always)]
    fn address(&self) -> Option<Address<R>> {
        None
    }
}

/// A C++ function that the threads of a block run together.
pub trait Skeleton {
    /// The function's name in the namespace `au`. It takes `launch`, and then the operands.
    const NAME: &'static str;
    /// The C++ that defines it, which can use the prelude.
    const HEADERS: &'static [&'static str];
    /// Threads in a block, which is its first template argument.
    const THREADS: u32;
    /// Its other template arguments.
    const CONSTANTS: &'static [usize] = &[];
    /// The blocks that the compiler leaves registers for on one multiprocessor, unless it is to choose.
    const RESIDENT_BLOCKS: Option<u32> = None;
}

/// The size of a device launch.
pub struct Grid<'a> {
    /// Blocks, at least one.
    pub blocks: u32,
    /// Bytes that the program uses at `launch.board`: see [`DeviceTask::board`].
    pub board: usize,
    /// Receives the words that the program posts with `au::post`.
    pub reply: &'a mut [u32],
}

/// Launches the skeleton `S`, on a backend of the device form.
///
/// # Safety
///
/// The skeleton's C++ is sound on this grid with these operands, posts every word of the reply once,
/// uses the board only as `au::Board` of `aureole-parallel-algos` does, and calls each body as
/// [`Body::call`] requires of native code.
#[track_caller]
pub unsafe fn launch_device<S: Skeleton, O: Operand>(
    backend: &impl Backend,
    operands: O,
    Grid { blocks, board, reply }: Grid<'_>,
    span: &mut Span,
) -> Result<()> {
    let (mut arguments, caller) = (Arguments::default(), fault::site());
    operands.pack(&mut arguments);
    let program = || {
        let mut source = Source::default();
        let operands = operands.write(&mut source);
        let origin = source.origin.unwrap_or(caller);
        match source.recursive {
            Some(function) => Err(Error::Recursive { origin, function }),
            None => Ok(assemble::<S>(source, origin, &operands)),
        }
    };
    let task = DeviceTask {
        key: typeid::of::<(S, O)>(),
        program: &program,
        arguments: arguments.bytes(),
        blocks,
        threads: S::THREADS,
        board,
        reply,
        span,
    };
    // SAFETY: the caller's.
    unsafe { backend.launch(Launch::<()>::Device(task)) }
}

const PRELUDE: &str = concat!(
    include_str!("prelude/types.cuh"),
    include_str!("prelude/words.cuh"),
    include_str!("prelude/deferred.cuh"),
    include_str!("prelude/numbers.cuh"),
    include_str!("prelude/integers.cuh"),
    include_str!("prelude/atomics.cuh"),
);

fn assemble<S: Skeleton>(source: Source, origin: Site, operands: &str) -> Program {
    let Source { definitions, parameters, sites, .. } = source;
    let (name, headers, threads) = (S::NAME, S::HEADERS.concat(), S::THREADS);
    let file = Path::new(origin.file()).file_stem().unwrap_or_default().to_string_lossy();
    let file = file.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let entry = format!("{name}_{file}_{}", origin.line());
    let constants: String = S::CONSTANTS.iter().map(|constant| format!(", {constant}")).collect();
    let resident = S::RESIDENT_BLOCKS.map_or_else(String::new, |blocks| format!(", {blocks}"));
    let text = format!(
        "{PRELUDE}\n{headers}\n{definitions}\n\
         extern \"C\" __global__ void __launch_bounds__({threads}{resident}) {entry}(\n    \
         const au::Launch launch{parameters}) {{\n  \
         au::{name}<{threads}{constants}>(launch, {operands});\n}}\n"
    );
    Program { entry, source: text, origin, sites }
}

/// Has a native backend call `run` on disjoint ranges that cover `0..units`. `items` is the number
/// of calls of the kernel in all of them. Mark `run` as `#[inline(always)]`, so that it is compiled
/// for the instructions that it is given, which the processor has.
///
/// # Safety
///
/// `run` is sound when it is called in that way, from several threads at once.
#[inline]
pub unsafe fn launch_native(
    backend: &impl Backend,
    units: usize,
    items: usize,
    run: impl Fn(Range<usize>, Instructions) + Sync,
) -> Result<()> {
    let task = NativeTask { units, items, run };
    // SAFETY: the caller's.
    fault::catch(|| unsafe { backend.launch(Launch::Native(&task)) })
}

struct NativeTask<F> {
    units: usize,
    items: usize,
    run: F,
}

impl<F: Fn(Range<usize>, Instructions) + Sync> Task for NativeTask<F> {
    fn units(&self) -> usize {
        self.units
    }

    fn items(&self) -> usize {
        self.items
    }

    #[inline(always)]
    unsafe fn run(&self, units: Range<usize>) {
        // SAFETY: the caller's.
        unsafe { self.run_with(units, Instructions::Baseline) }
    }

    #[inline(always)]
    unsafe fn run_with(&self, units: Range<usize>, instructions: Instructions) {
        let _marker = InKernel::enter();
        (self.run)(units, instructions);
    }
}
