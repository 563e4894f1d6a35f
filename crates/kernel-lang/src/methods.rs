//! The native meaning of arithmetic and of the numbers' methods. The device prelude has the same
//! names. A user's type can have them too, so a kernel reaches them through a trait.

#![allow(missing_docs, reason = "each is the operator or method of its name")]

use std::ops::Neg;

use aureole_memory_core::{FaultKind, Site, Value};
use num_traits::{Euclid, Float, PrimInt, Saturating};

use crate::{
    Function, Integer, Number, Real,
    fault::raise,
    ops::{Comparable, ne, shl, shr},
    source::{Probe, Source},
};

/// The operator or function that `Self` names, of the type `O`, for up to three arguments.
///
/// # Safety
///
/// The function that `write` gives does what `call` does.
#[diagnostic::on_unimplemented(
    message = "kernels have no `{Self}` for `{O}` with these arguments",
    note = "operands have one type, so convert with `as` and dereference with `*`",
    note = "for a type of your own, put `#[device]` on the `impl` block"
)]
pub unsafe trait Builtin<O, A, B, C> {
    type Output: Value;
    fn call(a: A, b: B, c: C, site: Site) -> Self::Output;
    fn write(source: &mut Source) -> Function;
}

/// `a.name(b, c)`.
#[inline(always)]
pub fn method<N: Builtin<A, A, B, C>, A, B, C>(
    _: Probe<(N, A, A, B, C)>,
    a: A,
    b: B,
    c: C,
    site: Site,
) -> N::Output {
    N::call(a, b, c, site)
}

/// Names a type in an expression, where its generic arguments may be left out.
pub trait Named: Sized {
    #[inline(always)]
    fn __probe() -> Probe<Self> {
        Probe::new()
    }
}

impl<T> Named for T {}

/// `O::name(a, b, c)`.
#[inline(always)]
pub fn associated<N: Builtin<O, A, B, C>, O, A, B, C>(
    _: Probe<O>,
    _: Probe<(N, O, A, B, C)>,
    a: A,
    b: B,
    c: C,
    site: Site,
) -> N::Output {
    N::call(a, b, c, site)
}

/// The statements of the probed call.
pub fn write_builtin<N: Builtin<O, A, B, C>, O, A, B, C>(
    _: Probe<(N, O, A, B, C)>,
    source: &mut Source,
    site: Site,
    result: &str,
    arguments: &[&str],
) -> String {
    let (function, mut arguments) = (N::write(source), arguments.to_vec());
    let receiver = format!("{}({})", function.receive(), arguments.first().unwrap_or(&""));
    if !function.receive().is_empty() {
        arguments[0] = &receiver;
    }
    function.call(source, site, result, &arguments)
}

macro_rules! or_else {
    ([$($given:tt)+] $($otherwise:tt)*) => { $($given)+ };
    ([] $($otherwise:tt)*) => { $($otherwise)* };
}

/// Each row is `name(arguments) -> result = body;`. Before the body, `[kind, name: condition]` is a
/// check, with the condition's name in the prelude. After the name, `as other` is the prelude's name for it.
macro_rules! builtins {
    ($(<T: $bound:path> {$(
        $name:ident $(as $device:ident)? ($a:ident $(, $b:ident: $B:ty $(, $c:ident: $C:ty)?)?) -> $result:ty
        $([$kind:ident, $test:literal: $holds:expr])? = $body:expr;
    )*})*) => {
        #[allow(non_camel_case_types)]
        pub mod names {
            $($(pub struct $name;)*)*
            pub struct zero;
            pub struct one;
            pub struct from;
            pub struct from_bits;
            pub struct from_f64;
        }
        $($(
            // SAFETY: the prelude's function of this name has this meaning.
            #[diagnostic::do_not_recommend]
            unsafe impl<T: $bound> Builtin<T, T, or_else!([$($B)?] ()), or_else!([$($($C)?)?] ())> for names::$name {
                type Output = $result;

                #[inline(always)]
                fn call(
                    $a: T,
                    or_else!([$($b)?] _): or_else!([$($B)?] ()),
                    or_else!([$($($c)?)?] _): or_else!([$($($C)?)?] ()),
                    _site: Site,
                ) -> $result {
                    $(let true = $holds else { raise(_site, FaultKind::$kind) };)?
                    $body
                }

                fn write(_: &mut Source) -> Function {
                    let name = or_else!([$(stringify!($device))?] stringify!($name));
                    Function::prelude(name, or_else!([$(Some([stringify!($kind), $test]))?] None), false)
                }
            }
        )*)*
    };
}

pub trait Signed: Number + Neg<Output = Self> {}
impl<T: Number + Neg<Output = T>> Signed for T {}

builtins! {
    <T: Signed> {
        neg(a) -> T = a.negated();
    }
    <T: Number> {
        add(a, b: T) -> T = a.plus(b);
        sub(a, b: T) -> T = a.minus(b);
        mul(a, b: T) -> T = a.times(b);
        div(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = a / b;
        rem(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = a % b;
        add_assign as add(a, b: T) -> T = a.plus(b);
        sub_assign as sub(a, b: T) -> T = a.minus(b);
        mul_assign as mul(a, b: T) -> T = a.times(b);
        div_assign as div(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = a / b;
        rem_assign as rem(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = a % b;
        div_euclid(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = Euclid::div_euclid(&a, &b);
        rem_euclid(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = Euclid::rem_euclid(&a, &b);
        abs(a) -> T = a.magnitude();
        signum(a) -> T = a.sign();
        minimum(a, b: T) -> T = a.lesser(b);
        maximum(a, b: T) -> T = a.greater(b);
        // Rust leaves the choice between 0.0 and -0.0 open. Here it is the receiver, everywhere.
        min(a, b: T) -> T = if b < a || ne(a, a) { b } else { a };
        max(a, b: T) -> T = if b > a || ne(a, a) { b } else { a };
        clamp(a, low: T, high: T) -> T [Argument, "can_clamp": low <= high] = num_traits::clamp(a, low, high);
    }
    <T: Integer> {
        wrapping_add(a, b: T) -> T = a.plus(b);
        wrapping_sub(a, b: T) -> T = a.minus(b);
        wrapping_mul(a, b: T) -> T = a.times(b);
        wrapping_neg(a) -> T = a.negated();
        wrapping_abs(a) -> T = a.magnitude();
        wrapping_shl(a, count: u32) -> T = shl(a, count);
        wrapping_shr(a, count: u32) -> T = shr(a, count);
        wrapping_pow(a, exponent: u32) -> T = power(a, exponent);
        pow(a, exponent: u32) -> T = power(a, exponent);
        overflowing_add(a, b: T) -> (T, bool) = a.overflowing_add(&b);
        overflowing_sub(a, b: T) -> (T, bool) = a.overflowing_sub(&b);
        overflowing_mul(a, b: T) -> (T, bool) = a.overflowing_mul(&b);
        saturating_add(a, b: T) -> T = Saturating::saturating_add(a, b);
        saturating_sub(a, b: T) -> T = Saturating::saturating_sub(a, b);
        saturating_mul(a, b: T) -> T = a.saturating_mul(&b);
        abs_diff(a, b: T) -> T::Unsigned = a.distance(b);
        unsigned_abs(a) -> T::Unsigned = a.distance(T::ZERO);
        is_negative(a) -> bool = a < T::ZERO;
        is_positive(a) -> bool = a > T::ZERO;
        count_ones(a) -> u32 = a.count_ones();
        count_zeros(a) -> u32 = a.count_zeros();
        leading_zeros(a) -> u32 = a.leading_zeros();
        leading_ones(a) -> u32 = a.leading_ones();
        trailing_zeros(a) -> u32 = a.trailing_zeros();
        trailing_ones(a) -> u32 = a.trailing_ones();
        rotate_left(a, count: u32) -> T = a.rotate_left(count);
        rotate_right(a, count: u32) -> T = a.rotate_right(count);
        reverse_bits(a) -> T = PrimInt::reverse_bits(a);
        swap_bytes(a) -> T = a.swap_bytes();
        div_ceil(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = ceiling(a, b);
        next_multiple_of(a, b: T) -> T [Division, "can_divide": a.is_divisible_by(b)] = ceiling(a, b).times(b);
        is_multiple_of(a, b: T) -> bool = if a.is_divisible_by(b) { a % b == T::ZERO } else { a == T::ZERO || b != T::ZERO };
        is_power_of_two(a) -> bool = a > T::ZERO && a.count_ones() == 1;
        next_power_of_two(a) -> T = if a <= T::one() { T::one() } else { shl(T::one() + T::one(), highest_bit(a - T::one())) };
        ilog2(a) -> u32 [Argument, "is_positive": a > T::ZERO] = highest_bit(a);
        isqrt(a) -> T [Argument, "is_not_negative": a >= T::ZERO] = a.root();
    }
    <T: Real> {
        to_bits(a) -> T::Bits = a.to_bits();
        is_nan(a) -> bool = a.is_nan();
        is_finite(a) -> bool = a.is_finite();
        is_infinite(a) -> bool = a.is_infinite();
        is_normal(a) -> bool = a.is_normal();
        is_sign_negative(a) -> bool = a.is_sign_negative();
        is_sign_positive(a) -> bool = a.is_sign_positive();
        copysign(a, b: T) -> T = a.copysign(b);
        ceil(a) -> T = a.ceil();
        floor(a) -> T = a.floor();
        round(a) -> T = a.round();
        round_ties_even(a) -> T = a.round_ties_even();
        trunc(a) -> T = a.trunc();
        fract(a) -> T = a.fract();
        mul_add(a, b: T, c: T) -> T = a.mul_add(b, c);
        recip(a) -> T = a.recip();
        sqrt(a) -> T = a.sqrt();
        // Rust leaves its rounding open. Here it is that of repeated squaring, everywhere.
        powi(a, n: i32) -> T = if n < 0 { power(a, n.unsigned_abs()).recip() } else { power(a, n as u32) };
        to_degrees(a) -> T = Float::to_degrees(a);
        to_radians(a) -> T = Float::to_radians(a);
        cbrt(a) -> T = a.cbrt();
        hypot(a, b: T) -> T = a.hypot(b);
        powf(a, b: T) -> T = a.powf(b);
        exp(a) -> T = a.exp();
        exp2(a) -> T = a.exp2();
        exp_m1(a) -> T = a.exp_m1();
        ln(a) -> T = a.ln();
        ln_1p(a) -> T = a.ln_1p();
        log(a, base: T) -> T = a.log(base);
        log10(a) -> T = a.log10();
        log2(a) -> T = a.log2();
        sin(a) -> T = a.sin();
        cos(a) -> T = a.cos();
        sin_cos(a) -> (T, T) = a.sin_cos();
        tan(a) -> T = a.tan();
        asin(a) -> T = a.asin();
        acos(a) -> T = a.acos();
        atan(a) -> T = a.atan();
        atan2(a, b: T) -> T = a.atan2(b);
        sinh(a) -> T = a.sinh();
        cosh(a) -> T = a.cosh();
        tanh(a) -> T = a.tanh();
        asinh(a) -> T = a.area_sine();
        acosh(a) -> T = a.area_cosine();
        atanh(a) -> T = a.area_tangent();
    }
}

/// Functions that are called as `T::name(..)`, and return a `T`.
macro_rules! constructors {
    ($($name:ident<T: $bound:path $(, $A:ident: $($more:path)|*)?>($a:tt: $argument:ty) = $body:expr;)*) => {$(
        // SAFETY: the prelude's function of this name has this meaning.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: $bound $(, $A: $($more +)*)?> Builtin<T, $argument, (), ()> for names::$name {
            type Output = T;

            #[inline(always)]
            fn call($a: $argument, _: (), _: (), _: Site) -> T {
                $body
            }

            fn write(source: &mut Source) -> Function {
                let name = format!("{}<{}>", stringify!($name), source.type_name(T::TYPE));
                Function::prelude(&name, None, false)
            }
        }
    )*};
}
constructors! {
    zero<T: Number>(_: ()) = T::zero();
    one<T: Number>(_: ()) = T::one();
    from<T: Number, A: Comparable | Into<T> >(a: A) = a.into();
    from_bits<T: Real>(bits: T::Bits) = T::from_bits(bits);
    from_f64<T: Real>(value: f64) = T::from_f64(value);
}

#[inline(always)]
fn power<T: Number>(mut base: T, mut exponent: u32) -> T {
    let mut power = T::one();
    loop {
        if exponent % 2 == 1 {
            power = power.times(base);
        }
        exponent /= 2;
        if exponent == 0 {
            return power;
        }
        base = base.times(base);
    }
}

#[inline(always)]
fn ceiling<T: Integer>(a: T, b: T) -> T {
    if a % b != T::ZERO && (a < T::ZERO) == (b < T::ZERO) { (a / b).plus(T::one()) } else { a / b }
}

#[inline(always)]
fn highest_bit<T: Integer>(a: T) -> u32 {
    8 * size_of::<T>() as u32 - 1 - a.leading_zeros()
}
