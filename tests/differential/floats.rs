//! Operators, methods and casts, for `f32` and `f64`.

use aureole::prelude::*;

use crate::case::{Case, cases};

// Rust's own three are formulas that overflow, and that lose digits near 1 and -1.
unsafe extern "C" {
    safe fn asinh(a: f64) -> f64;
    safe fn acosh(a: f64) -> f64;
    safe fn atanh(a: f64) -> f64;
}

macro_rules! exact {
    ($($T:ident)*) => {[$(cases! { stringify!($T), 0;
        operators: $T => $T, |a, b, c| [a + b, a - b, a * b, a / b, a % b, -a, a * b + c, c - a * b];
        updates: $T => $T, |a, b, c| {
            let mut v = [a; 5];
            v[0] += b; v[1] -= b; v[2] *= b; v[3] /= b; v[4] %= c;
            v
        };
        rounded_once: $T => $T, |a, b, c| [a.mul_add(b, c), a.sqrt(), a.recip(), a.to_degrees(), a.to_radians()];
        rounding: $T => $T, |a, _, _| [a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract()];
        signs: $T => $T, |a, b, _| [
            a.abs(), a.signum(), a.copysign(b), a.div_euclid(b), a.rem_euclid(b),
            $T::from_bits(a.to_bits() >> 1),
        ];
        classes: $T => bool, |a, b, _| [
            a == b, a != b, a < b, a <= b, a > b, a >= b, a.is_nan(), a.is_finite(), a.is_infinite(),
            a.is_normal(), a.is_sign_positive(), a.is_sign_negative(),
        ];
        extremes: $T => $T, |a, b, _| [a.min(b), a.max(b), a.minimum(b), a.maximum(b)], or {
            let (low, high) = if a.total_cmp(&b).is_le() { (a, b) } else { (b, a) };
            let or_nan = |v| if a.is_nan() || b.is_nan() { $T::NAN } else { v };
            [if a == b { a } else { a.min(b) }, if a == b { a } else { a.max(b) }, or_nan(low), or_nan(high)]
        };
        clamp: $T => $T, |a, b, c| [c.clamp(a, b)];
        powi: $T => $T, |a, _, _| [a.powi(0), a.powi(2), a.powi(5), a.powi(-3), a.powi(i32::MIN)], or [
            1.0, a * a, a * ((a * a) * (a * a)), 1.0 / (a * (a * a)), 1.0 / (0..31).fold(a, |v, _| v * v),
        ];
        to_narrow: $T => i64, |a, _, _| [
            a as i8 as i64, a as u8 as i64, a as i16 as i64, a as u16 as i64, a as i32 as i64, a as u32 as i64,
        ];
        to_wide: $T => i128, |a, _, _| [
            a as i64 as i128, a as u64 as i128, a as isize as i128, a as usize as i128, a as i128, a as u128 as i128,
        ];
        literals: $T => f64, |a, _, _| [
            a as f32 as f64, f64::from(a), (a * 0.1) as f64, (a + 1e-40) as f64, (a * std::$T::consts::PI) as f64,
            match a { 0.0 => 1.0, 0.1 | -2.5 => 2.0, 1.0..1.5 => 3.0, $T::INFINITY => 4.0, ..=-128.0 => 5.0, _ => -0.0 },
        ];
    }),*]};
}

macro_rules! approximate {
    ($($T:ident)*) => {[$(cases! { stringify!($T), 4;
        powers: $T => $T, |a, b, _| [a.cbrt(), a.hypot(b), a.powf(b)];
        exponentials: $T => $T, |a, _, _| [a.exp(), a.exp2(), a.exp_m1()];
        logarithms: $T => $T, |a, b, _| [a.ln(), a.ln_1p(), a.log2(), a.log10(), a.log(b)];
        circular: $T => $T, |a, b, _| [a.sin(), a.cos(), a.tan(), b.sin_cos().0, b.sin_cos().1];
        angles: $T => $T, |a, b, _| [a.asin(), a.acos(), a.atan(), a.atan2(b)];
        hyperbolic: $T => $T, |a, _, _| [a.sinh(), a.cosh(), a.tanh()];
        areas: $T => $T, |a, _, _| [a.asinh(), a.acosh(), a.atanh()],
            or [asinh, acosh, atanh].map(|function| function(a.into()) as $T);
    }),*]};
}

pub fn cases<B: Backend>() -> Vec<Case<B>> {
    exact!(f32 f64).into_iter().chain(approximate!(f32 f64)).flatten().collect()
}
