//! Structs, references, slices and generic functions.

use std::ops::{Add, Div, Mul, MulAssign, Neg, Rem, Sub};

use aureole::prelude::*;

use crate::case::{Case, cases};

#[derive(Clone, Copy, Element)]
struct Vec2<T> {
    x: T,
    y: T,
}

#[device]
impl<T: Number> Vec2<T> {
    fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn dot(&self, other: &Self) -> T {
        self.x * other.x + self.y * other.y
    }

    fn max(self, other: Self) -> Self {
        Self::new(self.x.max(other.x), self.y.max(other.y))
    }

    fn pick(&mut self, choices: &[bool]) -> &mut T {
        if choices[0] { &mut self.x } else { &mut self.y }
    }
}

macro_rules! operators {
    ($($Trait:ident $name:ident $op:tt)*) => {$(
        #[device]
        impl<T: Number> $Trait for Vec2<T> {
            type Output = Self;

            fn $name(self, other: Self) -> Self {
                Self::new(self.x $op other.x, self.y $op other.y)
            }
        }
    )*};
}
operators!(Add add + Sub sub - Mul mul * Div div / Rem rem %);

#[device]
impl Neg for Vec2<f64> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { x: -self.x, y: -self.y }
    }
}

#[device]
impl<T: Number> MulAssign<T> for Vec2<T> {
    fn mul_assign(&mut self, by: T) {
        *self = *self * Self::new(by, by);
    }
}

/// Rust reorders these fields.
#[derive(Clone, Copy, Element)]
struct Record {
    flag: bool,
    wide: i64,
    pair: Pair,
    bytes: [u8; 7],
}

#[derive(Clone, Copy, Element)]
struct Pair(i32, i32);

const BLANK: Record = Record { flag: true, wide: -1, pair: Pair(2, 3), bytes: [4; 7] };

type Bytes<'a> = &'a [u8];

#[device]
fn digits(items: &[u8]) -> u32 {
    let mut total = 0;
    for &item in items {
        total = total * 7 + item as u32;
    }
    total
}

#[device]
fn longer<'a>(a: &'a [u8], b: &'a [u8]) -> &'a [u8] {
    if a.len() < b.len() { b } else { a }
}

#[device]
fn whole(items: &[u8; 3]) -> &[u8] {
    items
}

#[device]
fn sort<T: Number, const N: usize>(items: &mut [T; N]) {
    for end in 1..N {
        for k in (0..end).rev() {
            if items[k + 1] < items[k] {
                (items[k], items[k + 1]) = (items[k + 1], items[k]);
            }
        }
    }
}

#[device]
fn horner<T: Real, const N: usize>(coefficients: [T; N], x: T) -> T {
    let mut value = T::zero();
    for coefficient in coefficients {
        value = value * x + coefficient;
    }
    value + T::one() * T::from_f64(0.1)
}

#[device]
fn mix<T: Integer>(a: T, b: T) -> (T, usize) {
    ((a ^ b).rotate_left(3), a.as_())
}

#[device]
fn times<const N: u32>(a: u32) -> u32 {
    a.wrapping_mul(N)
}

#[allow(clippy::needless_borrow, clippy::needless_range_loop, reason = "coercions are the subject")]
pub fn cases<B: Backend>() -> Vec<Case<B>> {
    cases! { "data", 0;
        struct_operators: f64 => f64, |a, b, c| {
            let (p, q) = (Vec2::new(a, b), Vec2 { y: a, x: c });
            let mut r = -(p + q) * (p - q);
            r *= c;
            [r.x, r.y, (p / q).x, (p % q).y]
        }, or [-(a + c) * (a - c) * c, -(b + a) * (b - a) * c, a / c, b % a];
        struct_faults: i8 => i8, |a, b, c| [(Vec2::new(a, b) / Vec2::new(b, c)).y];
        methods: i32 => i32, |a, b, c| {
            let mut p = Vec2::new(a, b);
            *p.pick(&[a < c]) ^= c;
            let borrowed = &&p;
            [borrowed.x, borrowed.dot(&p), Vec2::dot(&p, borrowed), p.max(Vec2::<i32>::new(c, c)).y]
        };
        records: i32 => i64, |a, b, c| {
            let mut record = Record { pair: Pair(a, b), flag: a < b, ..BLANK };
            record.bytes[c as usize % 7] = c as u8;
            let copy = record;
            record.pair.1 = c;
            let Record { pair: Pair(first, second), bytes, .. } = copy;
            let kind = match record { Record { flag: true, pair: Pair(_, 0), .. } => 1, Record { wide, .. } => wide };
            [first as i64, second as i64, bytes[1] as i64, record.pair.1 as i64, kind]
        };
        tuples: i8 => i32, |a, b, c| {
            let mut t = (a, (b as f32, [c; 2]), (), (true,), 4_u64, 5_u8, 6_i128, 7_u16);
            t.1.1[1] = a;
            t.7 += t.5 as u16;
            let (x, (y, [z, w]), (), (flag,), _, _, wide, last) = t;
            [x as i32, y as i32, z as i32, w as i32, flag as i32, wide as i32, last as i32]
        };
        matrices: f32 => f32, |a, b, c| {
            let (m, mut product) = ([[a, b], [c, 0.5]], [[0.0; 2]; 2]);
            for i in 0..2 { for j in 0..2 { for k in 0..2 { product[i][j] += m[i][k] * m[k][j]; } } }
            [product[0][0], product[0][1], product[1][0], product[1][1]]
        };
        inference: f64 => f64, |a, b, c| {
            let corners = [Vec2::new(a, b), Vec2::new(b, c), Vec2::new(c, a)];
            let (mut area, mut nearest, h) = (0.0, f64::INFINITY, 1.0 / corners.len() as f64);
            for k in 0..3 {
                area += 0.5 * corners[k].x * corners[(k + 1) % 3].y;
                nearest = nearest.min(f64::sqrt((corners[2 - k].x - h * (k + 1) as f64).abs()));
            }
            [area, nearest, ((2.0 * a).floor() as usize).min(9) as f64]
        };
        references: i32 => i32, |a, b, c| {
            let (mut p, mut q) = (a, b);
            let mut chosen = if a < b { &mut p } else { &mut q };
            *chosen ^= c;
            let outer = &mut chosen;
            **outer ^= 1;
            let kept = &(a ^ b);
            [p, q, *kept]
        };
        binding_modes: i32 => i32, |a, b, c| {
            let mut nested = (a, [Pair(b, c); 2]);
            let (first, [Pair(second, _), rest]) = &mut nested;
            (*first, *second, rest.1) = (*second, *first, 9);
            let &(copy, _) = &nested;
            for Pair(left, right) in &mut nested.1 { *left ^= *right; }
            [copy, nested.1[0].0, nested.1[1].0, match &nested { (0, _) => 1, (v, _) => *v }]
        };
        sub_slices: u8 => u32, |a, b, c| {
            let (items, from, to) = ([a, b, c, 4, 5, 6], a as usize & 7, b as usize & 7);
            [
                digits(&items[from..to]), digits(&items[..=to]), digits(&items[from..][..1]), digits(&items[..]),
                items[from..to].is_empty() as u32, items[from..=to][c as usize & 1] as u32,
            ]
        };
        slice_writes: u8 => u8, |a, b, c| {
            let mut items = [a, b, c, 4];
            for item in &mut items[a as usize & 3..] { *item ^= c; }
            let tail = &mut items[1..];
            tail[tail.len() - 1] = tail[b as usize & 3];
            items
        };
        slice_patterns: u8 => u8, |a, b, c| {
            let items = [a, b, c];
            [match &items[..c as usize & 3] { [] => 0, [only] => *only, [0, second] => *second, &[p, q, _] => p ^ q, _ => 9 }]
        };
        coercions: u8 => u32, |a, b, c| {
            let (two, three) = ([a, b], [c, b, a]);
            let branch: &[u8] = if a < b { &two } else { &three };
            let arm: &[_] = match c & 3 { 0 => &two, 1 => &three, _ => &branch };
            let mut aliased: Bytes = &two;
            if b < c { aliased = &three[1..]; }
            let list: [&[u8]; 2] = [&two, &three];
            let simple: &u8 = &&a;
            [
                digits(branch), digits(&arm), digits(aliased), digits(list[c as usize & 1]),
                digits(longer(whole(&three), &two)), *simple as u32,
            ]
        };
        generic_floats: f32 => f64, |a, b, c| [horner([a, b], c) as f64, horner::<f64, 3>([1.0, a as f64, 2.0], b as f64)],
            or [((0.0 * c + a) * c + b + 0.1) as f64, ((0.0 * b as f64 + 1.0) * b as f64 + a as f64) * b as f64 + 2.0 + 0.1];
        generic_integers: i32 => i64, |a, b, c| {
            let (mut items, (mixed, wide)) = ([a, b, c], mix(a as i8, b as i8));
            sort(&mut items);
            [items[0] as i64, items[1] as i64, items[2] as i64, mixed as i64, wide as i64, times::<3>(times::<5>(c as u32)) as i64]
        }, or {
            let mut items = [a, b, c].map(i64::from);
            items.sort();
            [items[0], items[1], items[2], ((a ^ b) as i8).rotate_left(3) as i64, a as i8 as i64, (c as u32).wrapping_mul(15) as i64]
        };
    }
}
