//! Bounds for generic kernels.

use std::fmt::Debug;

use aureole_memory_core::Element;
use num_traits::{
    AsPrimitive, ConstZero, Euclid, Float, NumAssign, PrimInt, SaturatingMul,
    ops::overflowing::{OverflowingAdd, OverflowingMul, OverflowingSub},
};

/// The arithmetic whose meaning the device prelude mirrors. It is out of users' reach, which seals
/// the public traits.
pub trait Arithmetic: Copy {
    const IS_REAL: bool;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn negated(self) -> Self;
    fn magnitude(self) -> Self;
    fn sign(self) -> Self;
    fn is_divisible_by(self, divisor: Self) -> bool;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;

    /// The same as `lesser`, except that a NaN may have any bits.
    #[inline(always)]
    fn quickly_lesser(self, other: Self) -> Self {
        self.lesser(other)
    }

    /// These two are `as`.
    fn to_word(self) -> i64;
    fn from_word(word: i64) -> Self;
}

/// The same, for integers alone.
pub trait Whole: OverflowingAdd + OverflowingSub + OverflowingMul + SaturatingMul {
    type Unsigned: Integer;
    fn distance(self, other: Self) -> Self::Unsigned;
    fn root(self) -> Self;
}

/// The inverse hyperbolic functions of the C library, as on a GPU. Rust's own are formulas that
/// overflow, and that lose digits near 1 and -1.
pub trait Areas {
    fn area_sine(self) -> Self;
    fn area_cosine(self) -> Self;
    fn area_tangent(self) -> Self;
}

// SAFETY: these are C99's, which `std` links, and each takes any number.
unsafe extern "C" {
    safe fn asinh(a: f64) -> f64;
    safe fn acosh(a: f64) -> f64;
    safe fn atanh(a: f64) -> f64;
}

/// Any integer or float type of the kernel language.
pub trait Number:
    Element + Arithmetic + NumAssign + Euclid + ConstZero + PartialOrd + Debug + AsPrimitive<Self::Wide>
{
    /// The type of a sum: an integer of at least 64 bits for integers, and `Self` for floats.
    type Wide: Number;
    /// The lowest value, which for floats is minus infinity.
    const LOWEST: Self;
    /// The highest value, which for floats is infinity.
    const HIGHEST: Self;
}

/// Any integer type of the kernel language.
pub trait Integer: Number + Whole + PrimInt + AsPrimitive<usize> {}

/// `f32` or `f64`.
pub trait Real: Number + Areas + Float + AsPrimitive<f64> {
    /// The unsigned integer of the same size.
    type Bits: Integer;
    /// The bit pattern of this value.
    fn to_bits(self) -> Self::Bits;
    /// The value with this bit pattern.
    fn from_bits(bits: Self::Bits) -> Self;
    /// The nearest integer, or of two the even one.
    fn round_ties_even(self) -> Self;
    /// The nearest value to `value`. This is how generic code writes a constant.
    fn from_f64(value: f64) -> Self;
}

macro_rules! integers {
    ($(($integer:ident $unsigned:ident $wide:ident))*) => {$(
        impl Arithmetic for $integer {
            const IS_REAL: bool = false;
            #[inline(always)]
            fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
            #[inline(always)]
            fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
            #[inline(always)]
            fn times(self, other: Self) -> Self { self.wrapping_mul(other) }
            #[inline(always)]
            fn negated(self) -> Self { self.wrapping_neg() }
            #[inline(always)]
            fn magnitude(self) -> Self { self.abs_diff(0) as Self }
            #[inline(always)]
            fn sign(self) -> Self { Ord::cmp(&self, &0) as Self }
            #[inline(always)]
            fn is_divisible_by(self, divisor: Self) -> bool { self.checked_div(divisor).is_some() }
            #[inline(always)]
            fn lesser(self, other: Self) -> Self { Ord::min(self, other) }
            #[inline(always)]
            fn greater(self, other: Self) -> Self { Ord::max(self, other) }
            #[inline(always)]
            fn to_word(self) -> i64 { self as i64 }
            #[inline(always)]
            fn from_word(word: i64) -> Self { word as Self }
        }

        impl Whole for $integer {
            type Unsigned = $unsigned;
            #[inline(always)]
            fn distance(self, other: Self) -> $unsigned { self.abs_diff(other) }
            #[inline(always)]
            fn root(self) -> Self { self.isqrt() }
        }

        impl Number for $integer {
            type Wide = $wide;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;
        }

        impl Integer for $integer {}
    )*};
}
integers!((u8 u8 u64) (u16 u16 u64) (u32 u32 u64) (u64 u64 u64) (u128 u128 u128) (usize usize usize));
integers!((i8 u8 i64) (i16 u16 i64) (i32 u32 i64) (i64 u64 i64) (i128 u128 i128) (isize usize isize));

macro_rules! reals {
    ($($real:ident => $bits:ident),*) => {$(
        impl Arithmetic for $real {
            const IS_REAL: bool = true;
            #[inline(always)]
            fn plus(self, other: Self) -> Self { self + other }
            #[inline(always)]
            fn minus(self, other: Self) -> Self { self - other }
            #[inline(always)]
            fn times(self, other: Self) -> Self { self * other }
            #[inline(always)]
            fn negated(self) -> Self { -self }
            #[inline(always)]
            fn magnitude(self) -> Self { self.abs() }
            #[inline(always)]
            fn sign(self) -> Self { self.signum() }
            #[inline(always)]
            fn is_divisible_by(self, _: Self) -> bool { true }
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                let least = self.quickly_lesser(other);
                if self.is_nan() | other.is_nan() { Self::NAN } else { least }
            }
            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                let greatest = -(-self).quickly_lesser(-other);
                if self.is_nan() | other.is_nan() { Self::NAN } else { greatest }
            }
            // Each choice is one vector instruction. The two differ only between the zeros, in the sign bit,
            // or where one is a NaN, which stays one whatever bits it gains.
            #[inline(always)]
            fn quickly_lesser(self, other: Self) -> Self {
                let first = if self < other { self } else { other };
                let second = if other < self { other } else { self };
                Self::from_bits(first.to_bits() | second.to_bits())
            }
            #[inline(always)]
            fn to_word(self) -> i64 { self as i64 }
            #[inline(always)]
            fn from_word(word: i64) -> Self { word as Self }
        }

        impl Number for $real {
            type Wide = Self;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;
        }

        impl Areas for $real {
            #[inline(always)]
            fn area_sine(self) -> Self { asinh(self.into()) as Self }
            #[inline(always)]
            fn area_cosine(self) -> Self { acosh(self.into()) as Self }
            #[inline(always)]
            fn area_tangent(self) -> Self { atanh(self.into()) as Self }
        }

        impl Real for $real {
            type Bits = $bits;
            #[inline(always)]
            fn to_bits(self) -> $bits { self.to_bits() }
            #[inline(always)]
            fn from_bits(bits: $bits) -> Self { Self::from_bits(bits) }
            #[inline(always)]
            fn round_ties_even(self) -> Self { self.round_ties_even() }
            #[inline(always)]
            fn from_f64(value: f64) -> Self { value as Self }
        }
    )*};
}
reals!(f32 => u32, f64 => u64);
