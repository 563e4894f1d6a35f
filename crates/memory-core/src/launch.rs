//! The two forms of work that a backend launches.

use std::{any::TypeId, ops::Range};

use smallvec::SmallVec;

use crate::{Element, Error, Instructions, Result, Site, bytes_of, profile::hooks::Span};

/// Work for [`Backend::launch`](crate::Backend::launch).
pub enum Launch<'a, T> {
    /// For a backend of [`Form::Native`](crate::Form::Native).
    Native(&'a T),
    /// For a backend of [`Form::Device`](crate::Form::Device).
    Device(DeviceTask<'a>),
}

impl<'a, T> Launch<'a, T> {
    /// The native form, or an error if this is the other.
    #[inline]
    pub fn native(self) -> Result<&'a T> {
        match self {
            Self::Native(task) => Ok(task),
            Self::Device(_) => Err(Error::Unsupported("device source on a native backend")),
        }
    }

    /// The device form, or an error if this is the other.
    #[inline]
    pub fn device(self) -> Result<DeviceTask<'a>> {
        match self {
            Self::Native(_) => Err(Error::Unsupported("native code on a device backend")),
            Self::Device(task) => Ok(task),
        }
    }
}

/// Native work, in units that can run in any order and at the same time.
pub trait Task: Sync {
    /// The number of units.
    fn units(&self) -> usize;

    /// The number of loop indices in all units together, as a hint of their cost.
    fn items(&self) -> usize {
        self.units()
    }

    /// Runs some units. Implementations are `#[inline(always)]`, so that [`Instructions::run`] can
    /// compile the loop and its body for each set.
    ///
    /// # Safety
    ///
    /// `units` lies in `0..self.units()`, and no unit is run twice.
    unsafe fn run(&self, units: Range<usize>);

    /// The same, for a task that can name some instructions itself.
    ///
    /// # Safety
    ///
    /// That of [`run`](Self::run), and the processor has the instructions.
    #[inline(always)]
    unsafe fn run_with(&self, units: Range<usize>, _instructions: Instructions) {
        // SAFETY: the caller's.
        unsafe { self.run(units) }
    }
}

/// The task type of a launch that has no native form.
impl Task for () {
    fn units(&self) -> usize {
        0
    }

    unsafe fn run(&self, _: Range<usize>) {}
}

/// One launch of a device program.
pub struct DeviceTask<'a> {
    /// Equal keys mean equal programs, so a backend finds a compiled one without its source.
    pub key: TypeId,
    /// Writes the program.
    pub program: &'a dyn Fn() -> Result<Program>,
    /// The entry point's arguments after the first, each at its C alignment.
    pub arguments: &'a [u8],
    /// Blocks in the grid, at least one.
    pub blocks: u32,
    /// Threads in a block.
    pub threads: u32,
    /// Bytes of the queue's board that the program uses. The board is device memory that starts as zeros,
    /// is left as each launch leaves it, and starts anew within [`BOARD_LIFE`](Self::BOARD_LIFE) uses.
    pub board: usize,
    /// Words that the program posts to the host. The launch waits for them, if there are any.
    pub reply: &'a mut [u32],
    /// For the profile. A backend may stamp it just before the launch and just after.
    pub span: &'a mut Span,
}

impl DeviceTask<'_> {
    /// The greatest length of [`reply`](Self::reply).
    pub const MAX_REPLY: usize = 4096;

    /// The most launches that one board serves, so that each can mark its words with a 32-bit number.
    pub const BOARD_LIFE: u32 = u32::MAX;
}

/// The arguments of a device launch, each at its C alignment.
#[derive(Default)]
pub struct Arguments(SmallVec<u8, 1024>);

impl Arguments {
    /// Appends an argument. An address goes as a `usize`.
    #[inline]
    pub fn push<T: Element>(&mut self, value: T) {
        self.0.resize(self.0.len().next_multiple_of(align_of::<T>()), 0);
        self.0.extend_from_slice_copy(bytes_of(&[value]));
    }

    /// Appends bytes that are packed already.
    #[inline]
    pub fn append(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice_copy(bytes);
    }

    /// The arguments so far.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Source in the C++ dialect of NVRTC and hipRTC. It follows the header of `aureole-gpu-runtime`,
/// which defines the entry point's first parameter, `au::Launch`.
#[derive(Clone, Debug)]
pub struct Program {
    /// The name of the `extern "C"` entry point.
    pub entry: String,
    /// The source text.
    pub source: String,
    /// Where the kernel was written.
    pub origin: Site,
    /// The places that can fault. The source refers to them by position.
    pub sites: Vec<Site>,
}
