//! The native meaning of the operators that a user's type cannot have, and of loops. The device
//! prelude has the same names.

#![allow(missing_docs, reason = "each function is the operator or method of its name")]

use std::{
    iter::{Rev, StepBy},
    ops::{BitAnd, BitOr, BitXor, Not, Range, RangeInclusive},
};

use aureole_memory_core::{Element, FaultKind, Site};
use num_traits::AsPrimitive;

use crate::{Integer, Number, fault::raise};

#[diagnostic::on_unimplemented(
    message = "a kernel compares numbers and `bool`, not `{Self}`",
    note = "compare the parts one by one, and dereference with `*`"
)]
pub trait Comparable: PartialOrd + Element {}
#[diagnostic::do_not_recommend]
impl<T: Number> Comparable for T {}
impl Comparable for bool {}

#[diagnostic::on_unimplemented(
    message = "bitwise operators take integers and `bool`, not `{Self}`",
    note = "for the bits of a float, call `to_bits`"
)]
pub trait Bitwise:
    Copy + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
}
#[diagnostic::do_not_recommend]
impl<T: Integer> Bitwise for T {}
impl Bitwise for bool {}

macro_rules! functions {
    ($(<T: $bound:path> { $($name:ident($($argument:ident),*) -> $result:ty = $body:expr;)* })*) => {$($(
        #[inline(always)]
        pub fn $name<T: $bound>($($argument: T),*) -> $result {
            $body
        }
    )*)*};
}

functions! {
    <T: Comparable> {
        eq(a, b) -> bool = a == b;
        ne(a, b) -> bool = a != b;
        lt(a, b) -> bool = a < b;
        le(a, b) -> bool = a <= b;
        gt(a, b) -> bool = a > b;
        ge(a, b) -> bool = a >= b;
        comparable(a) -> T = a;
    }
    <T: Bitwise> {
        bit_not(a) -> T = !a;
        bit_and(a, b) -> T = a & b;
        bit_or(a, b) -> T = a | b;
        bit_xor(a, b) -> T = a ^ b;
    }
    <T: Integer> {
        range(start, end) -> Range<T> = start..end;
        range_inclusive(start, end) -> RangeInclusive<T> = start..=end;
    }
}

#[inline(always)]
fn shift_count<T>(count: impl Integer) -> usize {
    AsPrimitive::<usize>::as_(count) % (8 * size_of::<T>())
}

#[inline(always)]
pub fn shl<T: Integer>(a: T, count: impl Integer) -> T {
    a << shift_count::<T>(count)
}

#[inline(always)]
pub fn shr<T: Integer>(a: T, count: impl Integer) -> T {
    a >> shift_count::<T>(count)
}

#[inline(always)]
pub fn as_<T: Number + AsPrimitive<U>, U: Number>(a: T) -> U {
    AsPrimitive::<U>::as_(a)
}

#[inline(always)]
pub fn assert(condition: bool, site: Site) {
    if !condition {
        fail(site)
    }
}

#[inline(always)]
pub fn fail(site: Site) -> ! {
    raise(site, FaultKind::Assertion)
}

/// The end of the range `..=last`. No slice is long enough to tell that it saturates.
#[inline(always)]
pub fn after(last: usize) -> usize {
    last.saturating_add(1)
}

/// Keeps rustc from extending the life of a borrowed temporary, which C++ would not do.
#[inline(always)]
pub fn same<T>(value: T) -> T {
    value
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot loop over `{Self}`",
    note = "loop over a range, an array or a slice"
)]
pub trait Items: IntoIterator {}
impl<T, const N: usize> Items for [T; N] {}
impl<T, const N: usize> Items for &[T; N] {}
impl<T, const N: usize> Items for &mut [T; N] {}
impl<T> Items for &[T] {}
impl<T> Items for &mut [T] {}

#[inline(always)]
pub fn items<I: Items>(items: I) -> I::IntoIter {
    items.into_iter()
}

#[inline(always)]
pub fn rev<I: DoubleEndedIterator>(items: I) -> Rev<I> {
    items.rev()
}

#[inline(always)]
pub fn step_by<I: Iterator>(items: I, step: usize, site: Site) -> StepBy<I> {
    if step == 0 { raise(site, FaultKind::Argument) } else { items.step_by(step) }
}
