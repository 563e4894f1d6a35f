//! Kernels compute what the same Rust computes.

use std::fmt::Debug;

use crate::{Result, Tests, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        rustc_decides_every_type,
        logic_short_circuits,
        names_and_scopes_are_rusts,
        evaluation_is_in_rusts_order,
        control_flow_is_rusts,
        device_functions_are_generic,
        integer_operators_are_rusts,
        float_operators_give_rusts_bits,
        casts_are_rusts,
        maths_functions_are_within_four_ulps,
        captures_of_mixed_sizes_arrive,
    ]
}

/// What a kernel's expression gives at each index.
macro_rules! map {
    ($dev:ident, $n:expr, [$($captures:tt)*] |$i:ident| $value:expr) => {{
        let mut out = Array::zeros($dev, $n)?;
        $dev.for_each($n, kernel!([&mut out, $($captures)*], |$i| out[$i] = $value))?;
        out.host()?.to_vec()
    }};
}

pub(crate) use map;

/// Checks an expression of `$a` and `$b` against plain Rust, on every pair of the values.
macro_rules! agrees_with_rust {
    ($dev:ident, $values:expr, |$a:ident, $b:ident| $value:expr) => {{
        let pairs: Vec<_> = $values.iter().flat_map(|&a| $values.map(|b| [a, b])).collect();
        let x = Array::from_vec($dev, pairs.clone())?;
        let found = map!(
            $dev,
            x.len(),
            [&x] | i | {
                let [$a, $b] = x[i];
                $value
            }
        );
        for (found, [$a, $b]) in found.into_iter().zip(pairs) {
            assert_same(found, $value, ($a, $b));
        }
    }};
}

pub(crate) use agrees_with_rust;

/// Debug output tells all floats apart, the zeros too, except NaNs, whose bits Rust leaves open.
#[track_caller]
pub(crate) fn assert_same<T: Debug>(found: T, expected: T, input: impl Debug) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"), "for {input:?}");
}

fn rustc_decides_every_type<B: Backend>(dev: &B) -> Result {
    let x = Array::from_vec(dev, vec![9.0_f32])?;
    assert_ne!(9.0_f32 * 0.1, (9.0_f64 * 0.1) as f32);
    assert_eq!(map!(dev, 1, [&x] | i | x[i] * 0.1), [9.0_f32 * 0.1]);
    let wide: Vec<[u64; 4]> = map!(
        dev,
        1,
        [] | i | {
            [
                1 << 40,
                5000000000 as usize as u64,
                (200_u8 + 100) as u64,
                (i32::MAX + 1 == i32::MIN) as u64,
            ]
        }
    );
    assert_eq!(wide, [[1 << 40, 5_000_000_000, 44, 1]]);
    assert_eq!(map!(dev, 1, [] | i | [-128_i8, -7 % 3, !5, i8::from(true)]), [[-128, -1, -6, 1]]);
    Ok(())
}

fn logic_short_circuits<B: Backend>(dev: &B) -> Result {
    let a = Array::from_vec(dev, vec![4, 4, 5])?;
    assert_eq!(map!(dev, 3, [&a] | i | i == 0 || a[i - 1] != a[i]), [true, false, true]);
    assert_eq!(map!(dev, 4, [&a] | i | i < a.len() && a[i] & 1 == 0), [true, true, false, false]);
    Ok(())
}

#[allow(non_snake_case)]
fn names_and_scopes_are_rusts<B: Backend>(dev: &B) -> Result {
    let found = map!(
        dev,
        1,
        [new = 2, result = 5] | i | {
            let (float, threadIdx, température, r#type, fault) = (1, 3, 4, 6, 7);
            let float = float + 1;
            let inner = {
                let float = float * 10;
                float + new
            };
            [float, inner, threadIdx, température, result, r#type, fault]
        }
    );
    assert_eq!(found, [[2, 22, 3, 4, 5, 6, 7]]);
    Ok(())
}

fn evaluation_is_in_rusts_order<B: Backend>(dev: &B) -> Result {
    agrees_with_rust!(dev, [0_usize, 1], |a, b| {
        let (mut k, mut table, mut pair) = (a, [[1, 2], [3, 4]], (a, [b; 2]));
        let sum = k + {
            k = b;
            k
        } * 10;
        table[k][{
            k = 1 - k;
            k
        }] += {
            k = a;
            100
        };
        let copy = table;
        table[0][0] = 9;
        pair.1[a] += 7;
        [sum, k, copy[0][0], copy[0][1], copy[1][0], copy[1][1], table[0][0], pair.0 + pair.1[0]]
    });
    Ok(())
}

#[device]
fn collatz_steps(mut n: u32) -> u32 {
    if n == 0 {
        return 0;
    }
    let mut steps = 0;
    while n != 1 {
        n = if n % 2 == 1 { 3 * n + 1 } else { n / 2 };
        steps += 1;
    }
    steps
}

#[allow(clippy::never_loop)]
fn control_flow_is_rusts<B: Backend>(dev: &B) -> Result {
    assert_eq!(map!(dev, 3, [n = [0, 1, 27]] | i | collatz_steps(n[i])), [0, 0, 111]);
    agrees_with_rust!(dev, [-2_i32, 0, 3, 7], |a, b| {
        let mut total = 0;
        'rows: for row in a..b {
            for column in 0..5 {
                let odd = if column & 1 == 1 { continue } else { column + 1 };
                if column == row {
                    continue 'rows;
                } else if row == 5 {
                    break 'rows;
                }
                total += odd * row;
            }
            total += 1000;
        }
        let mut power = 1;
        let found = 'search: loop {
            while power < 50 {
                power *= 3;
                if power > a * b {
                    break 'search power;
                }
            }
            break -1;
        };
        [
            total,
            found,
            if a < b {
                1
            } else if a > b {
                2
            } else {
                3
            },
        ]
    });
    Ok(())
}

mod shapes {
    use crate::prelude::*;

    #[device]
    pub fn square<T: Number>(v: T) -> T {
        v * v
    }

    #[device]
    pub fn window<T: Number, const N: usize>(x: &[T], start: usize) -> (T, [T; N]) {
        let (mut sum, mut items) = (T::zero(), [T::one(); N]);
        for k in 0..N.min(x.len() - start) {
            items[k] = square(x[start + k]);
            sum += items[k];
        }
        (sum, items)
    }
}

fn device_functions_are_generic<B: Backend>(dev: &B) -> Result {
    fn sums<T: Number, B: Backend>(dev: &B, x: Vec<T>) -> Result<Vec<T>> {
        let x = Array::from_vec(dev, x)?;
        Ok(map!(
            dev,
            3,
            [&x] | i | shapes::window::<T, 2>(x, i).0 + shapes::window::<_, 3>(x, i).1[2]
        ))
    }
    assert_eq!(sums(dev, vec![1, 2, 3_u8])?, [14, 14, 10]);
    assert_eq!(sums(dev, vec![1.0, 2.0, 0.5_f32])?, [5.25, 5.25, 1.25]);
    Ok(())
}

fn integer_operators_are_rusts<B: Backend>(dev: &B) -> Result {
    macro_rules! check {
        ($($T:ident)*) => {$(
            let values: [$T; 7] = [$T::MIN, $T::MIN + 1, !0, 0, 3, 77, $T::MAX];
            agrees_with_rust!(dev, values, |a, b| {
                let (divides, count) = (b != 0 && (a != $T::MIN || b != !0), b & 7);
                [
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a & b, a | b, a ^ b, !a,
                    if divides { a / b } else { 1 }, if divides { a % b } else { 1 },
                    a << count, a >> count, a.min(b), a.max(b),
                    (a < b) as $T + 2 * (a <= b) as $T + 4 * (a > b) as $T + 8 * (a >= b) as $T,
                ]
            });
        )*};
    }
    check!(i8 u8 i16 u16 i32 u32 i64 u64);
    // Where Rust's debug builds panic, kernels do what its release builds do.
    let found =
        map!(dev, 1, [a = i16::MIN, n = 17] | i | [-a, a.abs(), a - 1, a * a, 1 << n, a >> n]);
    assert_eq!(found, [[i16::MIN, i16::MIN, i16::MAX, 0, 2, i16::MIN / 2]]);
    Ok(())
}

macro_rules! edge_floats {
    ($T:ident) => {
        [
            0.0,
            -0.0,
            0.1,
            -1.5,
            2.5,
            255.9,
            3e9,
            -1e30,
            $T::MIN_POSITIVE / 8.0,
            $T::MAX,
            $T::INFINITY,
            $T::NAN,
        ]
    };
}

fn float_operators_give_rusts_bits<B: Backend>(dev: &B) -> Result {
    macro_rules! check {
        ($($T:ident)*) => {$(
            let values: [$T; 12] = edge_floats!($T);
            agrees_with_rust!(dev, values, |a, b| [
                a + b, a - b, a * b, a / b, a % b, -a, a * b + 0.3, a.mul_add(b, 0.3), a.sqrt(), a.abs(),
                a.floor(), a.ceil(), a.round(), a.trunc(), a.recip(), a.copysign(b),
                a.min(b) + 0.0, a.max(b) + 0.0, $T::from_bits(a.to_bits() >> 1),
                $T::from((a < b) as u8 + 2 * (a >= b) as u8 + 4 * (a == b) as u8 + 8 * (a != b) as u8),
                $T::from(a.is_nan() as u8 + 2 * a.is_finite() as u8 + 4 * a.is_infinite() as u8),
            ]);
        )*};
    }
    check!(f32 f64);
    let found = map!(
        dev,
        1,
        [z = 0.0_f64] | i | [z.minimum(-z), (-z).maximum(z), z.maximum(f64::NAN), z.min(-z)]
    );
    assert_same(found[0], [-0.0, 0.0, f64::NAN, 0.0], ());
    Ok(())
}

fn casts_are_rusts<B: Backend>(dev: &B) -> Result {
    let floats: [f64; 12] = edge_floats!(f64);
    agrees_with_rust!(dev, floats, |a, b| {
        let b = b as f32;
        [
            a as i8 as i64,
            a as u8 as i64,
            a as i32 as i64,
            a as u32 as i64,
            a as i64,
            a as u64 as i64,
            b as i16 as i64,
            b as i32 as i64,
            b as u32 as i64,
            b as i64,
            b as usize as i64,
        ]
    });
    agrees_with_rust!(
        dev,
        [i64::MIN, -1, 300, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1],
        |a, b| {
            [
                a as f64,
                a as f32 as f64,
                b as u64 as f64,
                b as u64 as f32 as f64,
                b as i8 as f64,
                b as u16 as f64,
            ]
        }
    );
    Ok(())
}

fn maths_functions_are_within_four_ulps<B: Backend>(dev: &B) -> Result {
    macro_rules! check {
        ($T:ident, |$v:ident| $value:expr) => {
            let x = Array::from_vec(dev, (1..1000).map(|k| k as $T / 1000.0).collect())?;
            for (found, &$v) in map!(dev, x.len(), [&x] |i| { let $v = x[i]; $value }).iter().zip(x.host()?) {
                let ulps = found.iter().zip($value).map(|(a, b)| a.to_bits().abs_diff(b.to_bits()));
                assert!(ulps.max() <= Some(4), "at {}: {found:?}", $v);
            }
        };
        ($($T:ident)*) => {$(check!($T, |v| [
            v.acos(), v.asin(), v.atan(), v.atan2(0.3), v.cbrt(), v.cos(), v.cosh(), v.exp(), v.hypot(0.3),
            v.ln(), v.log10(), v.log2(), v.powf(1.7), v.sin(), v.sinh(), v.tan(), v.tanh(),
        ]);)*};
    }
    check!(f32 f64);
    Ok(())
}

fn captures_of_mixed_sizes_arrive<B: Backend>(dev: &B) -> Result {
    const TABLE: [[u16; 2]; 2] = [[1, 2], [3, 4]];
    let (a, b, c, d, e) = (1_u8, 2.5_f64, true, [4_u16, 5, 6], -7_i32);
    let found = map!(
        dev,
        1,
        [a, b, c, d, e] | i | {
            [a as f64, b, c as u8 as f64, d[2] as f64, e as f64, TABLE[1][i] as f64]
        }
    );
    assert_eq!(found, [[1.0, 2.5, 1.0, 6.0, -7.0, 3.0]]);
    Ok(())
}
