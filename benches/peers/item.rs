//! The items of the algorithms' cases. Their keys are small whole numbers, so every sum is exact, and the
//! two sides agree in whatever order they add. `item.h` has the same types and tests.

use std::{fmt::Debug, ops::Add};

use aureole::{Operation, PureKernel, Reducer, ValueKernel, prelude::*};

use crate::{cases::Bench, peer::Case};

/// A struct of an awkward size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
pub struct Triple {
    key: i32,
    second: i32,
    third: i32,
}

#[device]
impl Add for Triple {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            key: self.key + other.key,
            second: self.second + other.second,
            third: self.third + other.third,
        }
    }
}

pub fn triple_sum() -> Operator<Triple, impl PureKernel<(Triple, Triple), Triple>> {
    Operator::new(Triple::default(), kernel!([], |a: Triple, b: Triple| a + b))
}

pub trait Item: Element + Add<Output = Self> + Default + PartialEq + Debug {
    /// The type's part of a case's name.
    const NAME: &'static str;
    type Wide: Item + From<Self>;

    fn new(key: i32) -> Self;
    fn key(self) -> f64;
    fn is_high(self) -> bool;
    fn is_low(self) -> bool;
    fn high<B: Backend>() -> impl ValueKernel<B, Self, bool>;
    fn low<B: Backend>() -> impl ValueKernel<B, Self, bool>;
    fn sum() -> impl Reducer<Self, Output = Self::Wide> + Operation<Self>;
}

macro_rules! items {
    ($($item:ident $name:literal $wide:ident: |$key:ident| $new:expr, |$v:ident| $of:expr, $zero:literal $low:literal, $sum:expr;)*) => {$(
        impl Item for $item {
            const NAME: &'static str = $name;
            type Wide = $wide;

            fn new($key: i32) -> Self {
                $new
            }

            fn key(self) -> f64 {
                let $v = self;
                num_traits::AsPrimitive::as_($of)
            }

            fn is_high(self) -> bool {
                let $v = self;
                $of > $zero
            }

            fn is_low(self) -> bool {
                let $v = self;
                $of < -$low
            }

            fn high<B: Backend>() -> impl ValueKernel<B, Self, bool> {
                kernel!([], |$v: $item| $of > $zero)
            }

            fn low<B: Backend>() -> impl ValueKernel<B, Self, bool> {
                kernel!([], |$v: $item| $of < -$low)
            }

            fn sum() -> impl Reducer<Self, Output = $wide> + Operation<Self> {
                $sum
            }
        }
    )*};
}
items! {
    i32 "i32" i64: |key| key, |v| v, 0 250, Sum;
    i64 "i64" i64: |key| key.into(), |v| v, 0 250, Sum;
    f64 "f64" f64: |key| key.into(), |v| v, 0.0 250.0, Sum;
    Triple "struct" Triple: |key| Triple { key, second: 1, third: -key }, |v| v.key, 0 250, triple_sum().commutative();
}

impl<B: Backend> Bench<'_, B> {
    /// Items of which this many in a hundred are high.
    pub fn items<T: Item>(&self, percent: i32) -> (Vec<T>, Array<T, B>) {
        self.random(|random| T::new(random.i32(-999..=0) + 10 * percent))
    }

    /// The C++ peers that have this algorithm for these items.
    pub fn peers_of<T: Item>(&self, algorithm: &str, items: &[T]) -> Vec<(&'static str, Case)> {
        let case = format!("{algorithm}/{}", T::NAME);
        self.open(&case, &["tbb", "openmp"], &["cub", "cub-mapped", "cub-polled"], items)
    }
}
