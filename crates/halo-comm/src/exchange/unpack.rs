//! Puts the messages that have come into the arrays: in place of the copies, or combined with the owned values.

use std::{ops::Range, panic::Location};

use aureole_kernel_lang::{Number, PureKernel, kernel, skeleton::Closure};
use aureole_memory_core::{Backend, Element};
use aureole_parallel_algos::{Max, Min, Sum};

use super::{
    Plan, Way,
    places::Places,
    rows::{Rows, Verdict, section_bytes},
    values::{Part, Visitor},
};
use crate::{
    Result,
    field::Ghosts,
    layout::{Link, Links},
};

/// How an owner takes in its copies: [`Sum`], [`Min`], [`Max`], [`LeastFirst`], or a kernel `|owner, copy|` that
/// returns the owner's new value.
///
/// The copies come in the order of their ranks, and those of one rank in the order of its list. So the result has
/// the same bits on every backend and transport.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot accumulate values of type `{T}`",
    note = "use `Sum`, `Min`, `Max` or `LeastFirst` on numbers, or `kernel!([], |owner: {T}, copy: {T}| ..)`"
)]
pub trait Combine<T: Element>: Copy {
    #[doc(hidden)]
    fn unpack<B: Backend>(self, unpacker: &mut Unpacker<'_, B>, part: Part<'_, T, B>)
    -> Result<()>;
}

/// Keeps the row whose first value is least. A tie goes to the owner, and then to the lowest rank.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeastFirst;

macro_rules! built_in {
    ($($combine:ident $by_row:literal: $kernel:expr;)*) => {$(
        impl<T: Number> Combine<T> for $combine {
            #[inline]
            fn unpack<B: Backend>(self, unpacker: &mut Unpacker<'_, B>, part: Part<'_, T, B>) -> Result<()> {
                unpacker.combine::<T, _, $by_row>(part, $kernel)
            }
        }
    )*};
}
built_in! {
    Sum false: kernel!([], |owner: T, copy: T| owner + copy);
    Min false: kernel!([], |owner: T, copy: T| owner.minimum(copy));
    Max false: kernel!([], |owner: T, copy: T| owner.maximum(copy));
    LeastFirst true: kernel!([], |owner: T, copy: T| copy < owner);
}

impl<T: Element, C, F, S> Combine<T> for Closure<C, (T, T), T, F, S>
where
    Self: PureKernel<(T, T), T>,
{
    #[inline]
    fn unpack<B: Backend>(
        self,
        unpacker: &mut Unpacker<'_, B>,
        part: Part<'_, T, B>,
    ) -> Result<()> {
        unpacker.combine::<T, T, false>(part, self)
    }
}

impl<T: Element, B: Backend> Part<'_, T, B> {
    /// Makes some items ready on one side, moving no others. With one side only, all can be written.
    #[inline(always)]
    pub(super) fn open(
        &mut self,
        backend: &B,
        items: &Range<usize>,
        on_host: bool,
        writes: bool,
    ) -> Result<Rows> {
        let rows = |first: *mut T| Rows {
            first: first.cast(),
            bytes: self.width * size_of::<T>(),
            align: align_of::<T>(),
        };
        if B::UNIFIED && on_host {
            return Ok(rows(self.view.host_mut()?.as_mut_ptr()));
        }
        let mut span = self.view.slice_mut(items.start * self.width..items.end * self.width)?;
        let first = match (on_host, writes) {
            (true, false) => span.host()?.as_ptr().cast_mut(),
            (true, true) => span.host_mut()?.as_mut_ptr(),
            (false, false) => span.view().device_ptr(backend, Location::caller())?.cast_mut(),
            (false, true) => span.into_device_ptr(backend, false, Location::caller())?,
        };
        Ok(rows(first.wrapping_sub(items.start * self.width)))
    }
}

/// The messages of one exchange, which each array takes its part of in turn.
pub struct Unpacker<'a, B: Backend> {
    pub(super) plan: &'a Plan<B>,
    pub(super) places: &'a Places<B>,
    pub(super) on_host: bool,
    /// The bytes of a row of each earlier array.
    pub(super) earlier: smallvec::SmallVec<usize, 8>,
}

impl<B: Backend> Unpacker<'_, B> {
    /// Each link, with the current array's part of its message on the host.
    #[inline]
    fn sections<'a>(&'a self, side: &'a Links) -> impl Iterator<Item = (&'a Link, *mut u8)> {
        side.links.iter().zip(&self.places.host).map(|(link, message)| {
            (
                link,
                message.wrapping_add(
                    self.earlier.iter().map(|&bytes| section_bytes(link, bytes)).sum(),
                ),
            )
        })
    }

    #[inline]
    fn combine<T: Element, R: Verdict<T, BY_ROW>, const BY_ROW: bool>(
        &mut self,
        mut part: Part<'_, T, B>,
        operator: impl PureKernel<(T, T), R>,
    ) -> Result<()> {
        let (plan, side) = (self.plan, &self.plan.graph.sent);
        let rows = part.open(&plan.backend, &side.span, self.on_host, true)?;
        // SAFETY: the rows are ready, and the messages are those of arrays of the same types.
        unsafe {
            if B::UNIFIED || self.on_host {
                self.sections(side).try_for_each(|(link, message)| {
                    rows.combine_on_host(link, message, &operator)
                })?;
            } else {
                rows.combine_on_device(
                    plan,
                    self.places.messages(self.earlier.len()),
                    operator,
                    Way::Accumulate.names()[4],
                )?;
            }
        }
        self.earlier.push(rows.bytes);
        Ok(())
    }
}

/// Overwrites the copies.
impl<B: Backend> Visitor<B> for Unpacker<'_, B> {
    #[inline]
    fn visit<T: Element>(&mut self, mut part: Part<'_, T, B>) -> Result<()> {
        let (plan, side) = (self.plan, &self.plan.graph.copies);
        let rows = part.open(&plan.backend, &side.span, self.on_host, true)?;
        // SAFETY: as in `combine`.
        unsafe {
            if B::UNIFIED || self.on_host {
                self.sections(side)
                    .filter(|(_, message)| !message.is_null())
                    .for_each(|(link, message)| rows.move_on_host::<false>(link, message));
            } else if self.places.host.iter().any(|message| !message.is_null()) {
                rows.move_on_device::<false>(
                    plan,
                    side,
                    self.places.messages(self.earlier.len()),
                    Way::Update.names()[4],
                )?;
            }
        }
        self.earlier.push(rows.bytes);
        if let Some((_, ghosts)) = part.field {
            *ghosts = Ghosts::Current;
        }
        Ok(())
    }
}
