//! Structs, methods, references, slices and patterns.

use std::ops::{Add, AddAssign, Mul, Neg};

use crate::{
    Result, Tests,
    kernels::{agrees_with_rust, assert_same, map},
    named,
    prelude::*,
};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        structs_have_methods_and_operators,
        structs_keep_rusts_layout,
        references_and_slices_are_rusts,
        patterns_are_rusts,
        loops_are_rusts,
        macros_keep_their_hygiene,
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Vec3<T> {
    x: T,
    y: T,
    z: T,
}

#[device]
impl<T: Real> Vec3<T> {
    fn new(x: T, y: T, z: T) -> Self {
        Self { x, y, z }
    }

    fn zero() -> Self {
        Self::new(T::zero(), T::zero(), T::zero())
    }

    fn dot(&self, other: &Self) -> T {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    fn len(self) -> T {
        self.dot(&self).sqrt()
    }

    fn abs(&self) -> Self {
        Self { x: self.x.abs(), ..*self }
    }

    fn turn(&mut self) -> T {
        (self.x, self.y) = (self.y, self.abs().x);
        self.x
    }
}

#[device]
impl<T: Real> Add for Vec3<T> {
    type Output = Self;

    fn add(self, Self { x, y, z }: Self) -> Self::Output {
        Self::new(self.x + x, self.y + y, self.z + z)
    }
}

#[device]
impl<T: Real> AddAssign for Vec3<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[device]
impl Mul<Vec3<f64>> for f64 {
    type Output = Vec3<f64>;

    fn mul(self, v: Vec3<f64>) -> Vec3<f64> {
        Vec3::new(self * v.x, self * v.y, self * v.z)
    }
}

#[device]
impl Neg for Vec3<f64> {
    type Output = Self;

    fn neg(self) -> Self {
        -1.0 * self
    }
}

fn structs_have_methods_and_operators<B: Backend>(dev: &B) -> Result {
    const UP: Vec3<f64> = Vec3 { x: 0.0, y: 0.5, z: 1.0 };
    agrees_with_rust!(dev, [-3.0_f64, 0.1, 4.0], |a, b| {
        let mut v = Vec3::zero() + 2.0 * Vec3::new(a, b, 1.0);
        v += -UP;
        let turned = v.len() + v.turn();
        [v, v.abs(), Vec3::new(turned, Vec3::dot(&v, &UP), v.add(UP).y)]
    });
    let (push, mut v) = (UP, Array::from_vec(dev, vec![Vec3::new(-1.0, 2.0, 3.0)])?);
    dev.for_each(
        1,
        kernel!([push, &mut v], |i| {
            v[i] += push;
            v[i].z = v[i].turn();
        }),
    )?;
    assert_eq!(v.host()?, [Vec3::new(2.5, 1.0, 2.5)]);
    Ok(())
}

/// Rust reorders these fields.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Mixed {
    small: u8,
    wide: i128,
    float: Pair,
    température: bool,
    r#type: [u16; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Pair(i32, f32);

fn structs_keep_rusts_layout<B: Backend>(dev: &B) -> Result {
    const FIRST: Mixed = Mixed {
        small: 1,
        wide: -2 << 70,
        float: Pair(3, 4.5),
        température: true,
        r#type: [6, 7, 8],
    };
    let (byte, other) = (9_u8, Mixed { small: 2, ..FIRST });
    let found = map!(
        dev,
        1,
        [byte, other] | i | {
            let Mixed { float: Pair(whole, half), r#type, .. } = FIRST;
            [
                FIRST,
                Mixed {
                    float: Pair(r#type[2] as i32 + whole, other.float.1 + half),
                    température: byte == 0,
                    ..other
                },
            ]
        }
    );
    assert_eq!(found, [[FIRST, Mixed { float: Pair(11, 9.0), température: false, ..other }]]);
    Ok(())
}

#[device]
fn total(items: &[i32]) -> i32 {
    let mut sum = 0;
    for &item in items {
        sum += item;
    }
    sum
}

#[device]
fn scale(items: &mut [i32], by: &i32) {
    for item in items {
        *item *= *by;
    }
}

#[device]
fn longer<'a>(a: &'a [i32], b: &'a [i32]) -> &'a [i32] {
    if a.len() < b.len() { b } else { a }
}

fn references_and_slices_are_rusts<B: Backend>(dev: &B) -> Result {
    agrees_with_rust!(dev, [0_usize, 1, 3], |a, b| {
        let mut items = [1, 2, 3, 4];
        scale(&mut items[a..], &10);
        scale(&mut items, &2);
        let picked = if a < b { &mut items[a] } else { &mut items[b] };
        *picked += 1;
        let all: &[i32] = &items;
        let (first, _) = &(total(&items), 0);
        [
            *first,
            total(&all[..=b]),
            total(longer(&all[a..], &all[..b])),
            all[1..][a.min(2)],
            all[a..a].is_empty() as i32,
        ]
    });
    let x = Array::from_vec(dev, vec![1, 2, 3, 4])?;
    assert_eq!(map!(dev, 3, [&x] | i | total(&x[i..i + 2]) + 100 * total(x)), [1003, 1005, 1007]);
    Ok(())
}

#[allow(clippy::needless_late_init)]
fn patterns_are_rusts<B: Backend>(dev: &B) -> Result {
    const SEVEN: i8 = 7;
    agrees_with_rust!(dev, [i8::MIN, -3, 0, 2, 7, 9], |a, b| {
        let later;
        let kind = match (a, [b, 0], a as f32 / 20.0) {
            (i8::MIN, [(..0), _], _) => 0,
            (SEVEN | -3, [whole @ (0 | 2), _], _) => 10 + whole,
            (a, [b, _], _) if a == b => 20,
            (_, _, 0.1) => 30,
            (-3..=SEVEN, [_, 0], -0.0) => 40,
            (_, [3..=9, _], _) => 50,
            _ => 60,
        };
        match Pair(b as i32, 0.0) {
            Pair(0, _) => later = 1,
            Pair { 0: other, .. } if other != 0 => later = 2,
            _ => unreachable!("every number is zero or not"),
        }
        [kind, later]
    });
    Ok(())
}

fn loops_are_rusts<B: Backend>(dev: &B) -> Result {
    agrees_with_rust!(dev, [i8::MIN, -1, 0, 5, i8::MAX], |a, b| {
        let mut seen = [0_i32; 5];
        for k in a..=b {
            seen[0] = seen[0].wrapping_mul(3).wrapping_add(k as i32);
        }
        for k in (a..b).rev().step_by(100) {
            seen[1] = seen[1] * 3 + k as i32;
        }
        for k in (a..=b).step_by(60).rev().step_by(2) {
            seen[2] = seen[2] * 3 + k as i32;
        }
        for [k, sign] in [[a, 1], [b, -1]] {
            seen[3] += k as i32 * sign as i32;
        }
        seen[4] = 'found: {
            for k in (u64::MAX - 2..=u64::MAX).step_by(usize::MAX) {
                if a < b {
                    break 'found k as i32;
                }
            }
            1
        };
        seen
    });
    Ok(())
}

fn macros_keep_their_hygiene<B: Backend>(dev: &B) -> Result {
    macro_rules! plus_ten {
        ($outer:ident) => {
            map!(
                dev,
                1,
                [$outer] | i | {
                    let t = 10;
                    t + $outer
                }
            )
        };
    }
    let t = 1;
    assert_eq!(plus_ten!(t), [11]);
    Ok(())
}
