//! Partition and select. Each form picks its items and tests in one way, and its outputs in another.

mod parts;
mod pass;

use aureole_kernel_lang::{Indices, Kernel, ValueKernel, skeleton::Prepared};
use aureole_memory_core::{Element, Error, Result, Site, ViewMut};
use parts::{AtPosition, IndicesFrom, Items, OfValue, Sinks, Tests, Values};
use pass::split;

use crate::{
    Delivers, Input, Launcher, Output,
    ends::{Reach, Reversed, Sink, domain, open_for_all, open_for_some, open_in_place},
};

/// Items with their tests, which are bound for a number of positions.
pub(crate) struct Tested<T, I>(usize, Prepared<(T, I)>);

#[inline]
pub(crate) fn by_value<B, T: Element>(
    backend: &B,
    input: impl Input<B, T>,
    predicate: impl ValueKernel<B, T, bool>,
    site: Site,
) -> Result<Tested<impl Tests<T, Counts = usize>, impl Items<Item = T, Held = T>>> {
    let (len, input) = input.open(backend, site)?;
    let tests = predicate.bind_values(backend)?.map(|test| (OfValue(test),));
    Ok(Tested(len, tests.and(input.map(Values::new))))
}

#[inline]
pub(crate) fn by_two_values<B, T: Element>(
    backend: &B,
    input: impl Input<B, T>,
    (first, second): (impl ValueKernel<B, T, bool>, impl ValueKernel<B, T, bool>),
    site: Site,
) -> Result<Tested<impl Tests<T, Counts = [usize; 2]>, impl Items<Item = T, Held = T>>> {
    let (len, input) = input.open(backend, site)?;
    let tests =
        first.bind_values(backend)?.map(OfValue).and(second.bind_values(backend)?.map(OfValue));
    Ok(Tested(len, tests.and(input.map(Values::new))))
}

#[inline]
pub(crate) fn by_flags<B, T: Element>(
    backend: &B,
    input: impl Input<B, T>,
    flags: impl Input<B, bool>,
    site: Site,
) -> Result<Tested<impl Tests<T, Counts = usize>, impl Items<Item = T, Held = T>>> {
    let ((len, input), (others, flags)) = (input.open(backend, site)?, flags.open(backend, site)?);
    if len != others {
        return Err(Error::UnequalInputs { first: len, second: others });
    }
    let tests = flags.map(|flags| (AtPosition(flags),));
    Ok(Tested(len, tests.and(input.map(Values::new))))
}

#[inline]
pub(crate) fn by_index<B>(
    backend: &B,
    indices: impl Indices,
    predicate: impl Kernel<B, bool>,
) -> Result<Tested<impl Tests<u32, Counts = usize>, impl Items<Item = usize, Held = u32>>> {
    let domain = domain(indices)?;
    let (test, items) = (predicate.bind(backend, &domain)?, IndicesFrom(domain.start()[0]));
    Ok(Tested(domain.len(), test.map(|test| ((AtPosition(test),), items))))
}

#[inline]
pub(crate) fn by_two_indices<B>(
    backend: &B,
    indices: impl Indices,
    (first, second): (impl Kernel<B, bool>, impl Kernel<B, bool>),
) -> Result<Tested<impl Tests<u32, Counts = [usize; 2]>, impl Items<Item = usize, Held = u32>>> {
    let domain = domain(indices)?;
    let first = first.bind(backend, &domain)?.map(AtPosition);
    let tests = first.and(second.bind(backend, &domain.in_part())?.map(AtPosition));
    Ok(Tested(domain.len(), tests.map(|tests| (tests, IndicesFrom(domain.start()[0])))))
}

/// Without the counts, the host cannot tell which of its own values still stand.
fn reach<L: Launcher + ?Sized>() -> Reach {
    if L::WAITS { Reach::Counted } else { Reach::Unknown }
}

impl<I: Items, T: Tests<I::Held>> Tested<T, I> {
    /// Runs the split, with the outputs that `open` binds for this many items.
    #[inline]
    fn send<L: Delivers<T::Counts> + ?Sized, S: Sinks<I::Item>>(
        self,
        launcher: &L,
        open: impl FnOnce(usize) -> Result<Prepared<S>>,
    ) -> Result<L::Reply> {
        let Self(len, tested) = self;
        // SAFETY: all are bound for this length, and what is written is borrowed exclusively.
        unsafe { split::<false, _, _, _, _>(launcher, len, tested.and(open(len)?)) }
    }

    #[inline]
    pub(crate) fn select<L: Delivers<T::Counts> + ?Sized>(
        self,
        launcher: &L,
        output: impl Output<L::Backend, I::Item>,
        site: Site,
    ) -> Result<L::Reply> {
        let (backend, reach) = (launcher.queue(), reach::<L>());
        self.send(launcher, |len| {
            Ok(open_for_some(output, backend, len, reach, site)?.map(|sink| (sink,)))
        })
    }

    #[inline]
    pub(crate) fn into_one<L: Delivers<T::Counts> + ?Sized>(
        self,
        launcher: &L,
        output: impl Output<L::Backend, I::Item>,
        site: Site,
    ) -> Result<L::Reply> {
        self.send(launcher, |len| {
            let from_end =
                |put| Sink { put: Reversed { put, last: len.saturating_sub(1) }, room: len };
            Ok(open_for_all(output, launcher.queue(), len, site)?
                .map(|sink| (sink, from_end(sink.put))))
        })
    }

    #[inline]
    pub(crate) fn into_two<L: Delivers<T::Counts> + ?Sized>(
        self,
        launcher: &L,
        (first, rest): (impl Output<L::Backend, I::Item>, impl Output<L::Backend, I::Item>),
        site: Site,
    ) -> Result<L::Reply> {
        let (backend, reach) = (launcher.queue(), reach::<L>());
        self.send(launcher, |len| {
            let first = open_for_some(first, backend, len, reach, site)?;
            Ok(first.and(open_for_some(rest, backend, len, reach, site)?))
        })
    }

    #[inline]
    pub(crate) fn into_three<L: Delivers<T::Counts> + ?Sized>(
        self,
        launcher: &L,
        first: impl Output<L::Backend, I::Item>,
        second: impl Output<L::Backend, I::Item>,
        rest: impl Output<L::Backend, I::Item>,
        site: Site,
    ) -> Result<L::Reply> {
        let (backend, reach) = (launcher.queue(), reach::<L>());
        self.send(launcher, |len| {
            let first = open_for_some(first, backend, len, reach, site)?;
            let both = first.and(open_for_some(second, backend, len, reach, site)?);
            let all = both.and(open_for_some(rest, backend, len, reach, site)?);
            Ok(all.map(|((first, second), rest)| (first, second, rest)))
        })
    }
}

#[inline]
pub(crate) fn select_in_place<L: Delivers<usize> + ?Sized, T: Element>(
    launcher: &L,
    items: ViewMut<'_, T, L::Backend>,
    predicate: impl ValueKernel<L::Backend, T, bool>,
    site: Site,
) -> Result<L::Reply> {
    let (backend, len) = (launcher.queue(), items.len());
    let parts = predicate.bind_values(backend)?.and(open_in_place(items, backend, site)?);
    let parts =
        parts.map(|(test, (input, sink))| (((OfValue(test),), Values::new(input)), (sink,)));
    // SAFETY: both ends are the one array, of this length.
    unsafe { split::<true, _, _, _, _>(launcher, len, parts) }
}
