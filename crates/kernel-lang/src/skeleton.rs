//! For writers of algorithms: runs a kernel inside a loop of one's own.
//!
//! An algorithm binds its kernel, and [runs](Prepared::run) it with a launch of its own. On a native
//! backend that calls the [`Body`] from Rust, through [`launch_native`]. On a device it wraps the body
//! in a block-level C++ [`Skeleton`], through [`launch_device`].

use std::{ops::Range, path::Path};

pub use aureole_memory_core::{Arguments, profile::hooks::Span};
use aureole_memory_core::{
    Backend, DeviceTask, Error, Launch, Program, Result, Site, Task,
    profile::{Activity, hooks::Name},
};

use crate::fault::{self, InKernel};
pub use crate::{
    Function,
    source::{Probe, Source},
};

/// A kernel that has been bound, and waits for its launch.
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
    /// Has `launch` call the body at every index that it was bound for, and keeps the books of the
    /// arrays and of the profile.
    #[inline(always)]
    pub fn run<A, R, T>(
        self,
        backend: &impl Backend,
        launch: impl FnOnce(K, &mut Span) -> Result<T>,
    ) -> Result<T>
    where
        K: Body<A, R>,
    {
        let mut span = Span::open(Activity::Kernel, self.label, 0);
        let value = launch(self.body, &mut span)?;
        self.body.commit(backend)?;
        span.close_launch(backend).map(|()| value)
    }
}

/// A kernel from `A` to `R` whose captures are ready for a launch.
pub trait Body<A, R>: Copy + Sync {
    /// Runs the kernel natively.
    ///
    /// # Safety
    ///
    /// The call is made by a task of [`launch_native`], on the backend that the kernel was bound
    /// for. If it was bound for a domain, `argument` is a position in it that no other call is given.
    unsafe fn call(&self, argument: A) -> R;

    #[doc(hidden)]
    fn pack(&self, arguments: &mut Arguments);

    #[doc(hidden)]
    fn commit(&self, backend: &impl Backend) -> Result<()>;

    #[doc(hidden)]
    fn write(&self, source: &mut Source) -> BodySource;
}

/// A [`Body`] whose argument is a position in a domain of `D` dimensions.
pub trait IndexBody<const D: usize, R>: Body<usize, R> {
    /// Runs the kernel natively, at an index rather than at its position.
    ///
    /// # Safety
    ///
    /// That of [`Body::call`], for the position of `index`.
    unsafe fn call_at(&self, index: [usize; D]) -> R;
}

#[doc(hidden)]
pub struct BodySource {
    pub(crate) origin: Site,
    pub(crate) parameters: String,
    pub(crate) lambda: String,
}

/// The C++ around a kernel, with the arguments of one launch.
pub trait Skeleton {
    /// Threads in a block.
    const THREADS: u32;

    /// Writes the C++, which may depend on the type `Self` and on nothing else.
    fn write(source: &mut Source) -> SkeletonSource;

    /// Appends the arguments for [`SkeletonSource::parameters`].
    fn pack(&self, arguments: &mut Arguments);
}

/// The text of a [`Skeleton`].
pub struct SkeletonSource {
    /// The algorithm's name, for profilers. It is part of a C++ name.
    pub name: &'static str,
    /// Definitions, which can use the prelude and the functions written so far.
    pub definitions: String,
    /// The entry point's own parameters, separated by commas.
    pub parameters: String,
    /// The entry point's statements. They can use `launch`, and call `body(argument)`.
    pub statements: String,
}

/// The size of a device launch.
pub struct Grid<'a> {
    /// Blocks, at least one.
    pub blocks: u32,
    /// Bytes of zeroed memory at `launch.scratch`.
    pub scratch: usize,
    /// Receives the words that the program posts with `au::post`.
    pub reply: &'a mut [u32],
}

/// Launches `body` inside `skeleton`, on a backend of the device form.
///
/// # Safety
///
/// The skeleton's C++ is sound on this grid with these arguments, posts every word of the reply
/// once, and calls `body` as [`Body::call`] requires of native code.
pub unsafe fn launch_device<A, R, K: Body<A, R>, S: Skeleton>(
    backend: &impl Backend,
    body: K,
    skeleton: S,
    Grid { blocks, scratch, reply }: Grid<'_>,
    span: &mut Span,
) -> Result<()> {
    let mut arguments = Arguments::default();
    skeleton.pack(&mut arguments);
    body.pack(&mut arguments);
    let program = || {
        let mut source = Source::default();
        let (body, skeleton) = (body.write(&mut source), S::write(&mut source));
        match source.recursive {
            Some(function) => Err(Error::Recursive { origin: body.origin, function }),
            None => Ok(assemble(source, body, skeleton, S::THREADS)),
        }
    };
    let task = DeviceTask {
        key: typeid::of::<(K, S)>(),
        program: &program,
        arguments: arguments.bytes(),
        blocks,
        threads: S::THREADS,
        scratch,
        reply,
        span,
    };
    // SAFETY: the caller's.
    unsafe { backend.launch(Launch::<()>::Device(task)) }
}

const PRELUDE: &str = concat!(
    include_str!("prelude/types.cuh"),
    include_str!("prelude/deferred.cuh"),
    include_str!("prelude/numbers.cuh"),
    include_str!("prelude/integers.cuh"),
    include_str!("prelude/atomics.cuh"),
);

fn assemble(source: Source, body: BodySource, skeleton: SkeletonSource, threads: u32) -> Program {
    let BodySource { origin, parameters: captures, lambda } = body;
    let SkeletonSource { name, definitions, parameters, statements } = skeleton;
    let file = Path::new(origin.file()).file_stem().unwrap_or_default().to_string_lossy();
    let file = file.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let entry = format!("{name}_{file}_{}", origin.line());
    let (prelude, functions) = (PRELUDE, source.definitions);
    let text = format!(
        "{prelude}\n{functions}{definitions}\n\
         extern \"C\" __global__ void __launch_bounds__({threads}) {entry}(\n    \
         const au::Launch launch, {parameters}{captures}) {{\n  \
         const auto body = au::reporting(launch, {lambda});\n  \
         {statements}\n}}\n"
    );
    Program { entry, source: text, origin, sites: source.sites }
}

/// Has a native backend call `run` on disjoint ranges that cover `0..units`. `items` is the number
/// of calls of the kernel in all of them. Mark `run` as `#[inline(always)]`, so that it is compiled
/// for the processor's vector instructions.
///
/// # Safety
///
/// `run` is sound when it is called in that way, from several threads at once.
#[inline]
pub unsafe fn launch_native(
    backend: &impl Backend,
    units: usize,
    items: usize,
    run: impl Fn(Range<usize>) + Sync,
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

impl<F: Fn(Range<usize>) + Sync> Task for NativeTask<F> {
    fn units(&self) -> usize {
        self.units
    }

    fn items(&self) -> usize {
        self.items
    }

    #[inline(always)]
    unsafe fn run(&self, units: Range<usize>) {
        let _marker = InKernel::enter();
        (self.run)(units);
    }
}
