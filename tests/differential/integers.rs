//! Operators, methods and casts, for each integer type and for `bool`.

use aureole::prelude::*;

use crate::case::{Case, cases};

macro_rules! any_integer {
    ($($T:ident)*) => {[$(cases! { stringify!($T), 0;
        wrapping: $T => $T, |a, b, c| [
            a + b, a - b, a * b, a.pow(c as u32), { let mut v = a; v += b; v *= c; v -= a; v },
            a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.wrapping_pow(b as u32),
        ], or [
            a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_pow(c as u32),
            a.wrapping_add(b).wrapping_mul(c).wrapping_sub(a),
            a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.wrapping_pow(b as u32),
        ];
        division: $T => $T, |a, b, c| [
            a / b, a % b, a.div_euclid(b), a.rem_euclid(b), { let mut v = a; v /= b; v %= c; v },
        ];
        bits: $T => $T, |a, b, c| [
            a & b, a | b, a ^ b, !a, { let mut v = a; v &= b; v ^= c; v |= 5; v },
            a.rotate_left(b as u32), a.rotate_right(b as u32), a.reverse_bits(), a.swap_bytes(),
            a.count_ones() as $T, a.count_zeros() as $T, a.leading_ones() as $T, a.leading_zeros() as $T,
            a.trailing_ones() as $T, a.trailing_zeros() as $T,
        ];
        shifts: $T => $T, |a, b, c| [
            a << b, a >> b, a.wrapping_shl(c as u32), a.wrapping_shr(c as u32),
            { let mut v = a; v <<= b as i8; v >>= c as u128; v },
        ], or [
            a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a.wrapping_shl(c as u32),
            a.wrapping_shr(c as u32), a.wrapping_shl(b as u32).wrapping_shr(c as u32),
        ];
        overflow: $T => $T, |a, b, _| {
            let (sum, difference, product) = (a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b));
            [
                sum.0, sum.1 as $T, difference.0, difference.1 as $T, product.0, $T::from(product.1),
                a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.abs_diff(b) as $T,
            ]
        };
        order: $T => $T, |a, b, c| [
            (a == b) as $T, (a != b) as $T, (a < b) as $T, (a <= b) as $T, (a > b) as $T, (a >= b) as $T,
            a.min(b), a.max(b), match c { $T::MIN => 1, $T::MAX => 2, 1..=7 | 64 => 3, 100.. => 4, _ => 5 },
        ];
        domains: $T => $T, |a, b, c| [match c & 3 { 0 => a.isqrt(), 1 => a.ilog2() as $T, _ => c.clamp(a, b) }];
        casts: $T => i128, |a, _, _| [
            a as i8 as i128, a as u8 as i128, a as i16 as i128, a as u16 as i128, a as i32 as i128,
            a as u32 as i128, a as i64 as i128, a as u64 as i128, a as isize as i128, a as usize as i128,
            a as u128 as i128, (a as f32).to_bits() as i128, (a as f64).to_bits() as i128,
        ];
        ranges: $T => $T, |a, b, c| {
            let mut seen: [$T; 4] = [0; 4];
            let (near, step) = (a.saturating_add(b & 7), (c as usize) >> 1);
            for k in a..near { seen[0] = seen[0].rotate_left(3) ^ k; }
            for k in (a..=near).rev() { seen[1] = seen[1].rotate_left(3) ^ k; }
            for (turn, limit) in [(2, 3), (3, 5)] {
                let mut left = limit;
                for k in (a..=b).step_by(step) {
                    seen[turn] = seen[turn].rotate_left(3) ^ k;
                    left -= 1;
                    if left == 0 { break; }
                }
            }
            seen
        };
    }),*]};
}

macro_rules! signed {
    ($($T:ident)*) => {[$(cases! { stringify!($T), 0;
        signs: $T => $T, |a, b, _| [
            -a, a.abs(), a.wrapping_abs(), a.unsigned_abs() as $T, a.signum(), a.is_positive() as $T,
            a.is_negative() as $T, a.minimum(b), a.maximum(b), a.div_ceil(b),
        ], or [
            a.wrapping_neg(), a.wrapping_abs(), a.wrapping_abs(), a.unsigned_abs() as $T, a.signum(),
            a.is_positive() as $T, a.is_negative() as $T, a.min(b), a.max(b),
            a / b + (a % b != 0 && (a ^ b) >= 0) as $T,
        ];
    }),*]};
}

macro_rules! unsigned {
    ($($T:ident)*) => {[$(cases! { stringify!($T), 0;
        multiples: $T => $T, |a, b, c| [
            a.div_ceil(b), (a >> 1).next_multiple_of(b >> 1 | 1), a.is_multiple_of(c) as $T,
            a.is_power_of_two() as $T, (a >> 1).next_power_of_two(),
        ];
    }),*]};
}

#[allow(clippy::bool_comparison, clippy::unnecessary_cast, reason = "every pair of types is tried")]
pub fn cases<B: Backend>() -> Vec<Case<B>> {
    let booleans = cases! { "bool", 0;
        logic: bool => bool, |a, b, c| [a && b, a || b, !a, a & b, a | b, a ^ b, a && !b || c];
        order: bool => bool, |a, b, _| [a == b, a != b, a < b, a <= b, a > b, a >= b];
        updates: bool => u8, |a, b, c| {
            let mut v = a;
            v &= b;
            v |= c;
            v ^= a;
            [v as u8, u8::from(a), match (a, b) { (true, false) => 1, (false, _) => 2, _ => 3 }]
        };
    };
    let any = any_integer!(i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 isize usize);
    let (signed, unsigned) =
        (signed!(i8 i16 i32 i64 i128 isize), unsigned!(u8 u16 u32 u64 u128 usize));
    any.into_iter().chain(signed).chain(unsigned).chain([booleans]).flatten().collect()
}
