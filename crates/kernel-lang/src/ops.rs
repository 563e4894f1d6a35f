//! The native meaning of each operator and method. `prelude.cuh` gives the device's, by the same
//! names.

#![allow(missing_docs, reason = "each function is the operator or method of its name")]

use std::ops::{BitAnd, BitOr, BitXor, Index, IndexMut, Neg, Not, Range};

use aureole_memory_core::{Element, FaultKind, Site};
use num_traits::AsPrimitive;

use crate::{
    Integer, Number, Real,
    fault::{raise, raise_index},
};

#[diagnostic::on_unimplemented(message = "a kernel compares numbers and `bool`, not `{Self}`")]
pub trait Comparable: PartialOrd + Copy {}
impl<T: Number> Comparable for T {}
impl Comparable for bool {}

#[diagnostic::on_unimplemented(
    message = "bitwise operators take integers and `bool`, not `{Self}`"
)]
pub trait Bitwise:
    Copy + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
}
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
    }
    <T: Bitwise> {
        bit_not(a) -> T = !a;
        bit_and(a, b) -> T = a & b;
        bit_or(a, b) -> T = a | b;
        bit_xor(a, b) -> T = a ^ b;
    }
    <T: Number> {
        zero() -> T = T::zero();
        one() -> T = T::one();
        add(a, b) -> T = a.plus(b);
        sub(a, b) -> T = a.minus(b);
        mul(a, b) -> T = a.times(b);
        abs(a) -> T = a.magnitude();
        minimum(a, b) -> T = a.lesser(b);
        maximum(a, b) -> T = a.greater(b);
        // Rust leaves the choice between 0.0 and -0.0 open. Here it is the receiver, everywhere.
        min(a, b) -> T = if b < a || ne(a, a) { b } else { a };
        max(a, b) -> T = if b > a || ne(a, a) { b } else { a };
    }
    <T: Integer> {
        wrapping_add(a, b) -> T = a.plus(b);
        wrapping_sub(a, b) -> T = a.minus(b);
        wrapping_mul(a, b) -> T = a.times(b);
        range(start, end) -> Range<T> = start..end;
    }
    <T: Real> {
        to_bits(a) -> T::Bits = a.to_bits();
        is_nan(a) -> bool = a.is_nan();
        is_finite(a) -> bool = a.is_finite();
        is_infinite(a) -> bool = a.is_infinite();
    }
}

macro_rules! real_methods {
    ($($name:ident($($argument:ident),*))*) => {
        functions!(<T: Real> { $($name(a $(, $argument)*) -> T = a.$name($($argument),*);)* });
    };
}
real_methods! {
    acos() asin() atan() atan2(b) cbrt() ceil() copysign(b) cos() cosh() exp() floor() hypot(b) ln()
    log10() log2() mul_add(b, c) powf(b) recip() round() sin() sinh() sqrt() tan() tanh() trunc()
}

#[inline(always)]
pub fn neg<T: Number + Neg<Output = T>>(a: T) -> T {
    a.negated()
}

#[inline(always)]
fn divisor<T: Number>(a: T, b: T, site: Site) -> T {
    if a.is_divisible_by(b) { b } else { raise(site, FaultKind::Division) }
}

#[inline(always)]
pub fn div<T: Number>(a: T, b: T, site: Site) -> T {
    a / divisor(a, b, site)
}

#[inline(always)]
pub fn rem<T: Number>(a: T, b: T, site: Site) -> T {
    a % divisor(a, b, site)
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
pub fn from<T: Number>(a: impl Comparable + Into<T>) -> T {
    a.into()
}

#[inline(always)]
pub fn from_bits<T: Real>(bits: T::Bits) -> T {
    T::from_bits(bits)
}

#[inline(always)]
pub fn len<T: Element>(elements: impl AsRef<[T]>) -> usize {
    elements.as_ref().len()
}

#[inline(always)]
pub fn assert(condition: bool, site: Site) {
    if !condition {
        raise(site, FaultKind::Assertion)
    }
}

/// `y[i]` for a `&mut` capture, which is already the element at the loop's index.
#[inline(always)]
pub fn own<T>(element: &mut T, _index: usize) -> &mut T {
    element
}

/// An index that faults where a plain one would panic.
pub struct At(pub usize, pub Site);

impl<T> Index<At> for [T] {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(index, site): At) -> &T {
        if index < self.len() { &self[index] } else { raise_index(site, index, self.len()) }
    }
}

impl<T> IndexMut<At> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, At(index, site): At) -> &mut T {
        if index < self.len() { &mut self[index] } else { raise_index(site, index, self.len()) }
    }
}
