//! The inputs of each type, and how two results are compared.

use std::fmt::Debug;

use aureole::Element;
use fastrand::Rng;

pub trait Scalar: Element + Debug {
    fn edges() -> Vec<Self>;
    fn random(rng: &mut Rng) -> Self;
    /// Whether the bits are the same, or a float is within `ulps`. All NaNs count as one.
    fn agrees(self, other: Self, ulps: u64) -> bool;
}

/// Every pair of edge values, each with two others as the third, and then random triples.
pub fn inputs<T: Scalar>() -> Vec<[T; 3]> {
    let (edges, mut rng, mut inputs) = (T::edges(), Rng::with_seed(1), Vec::new());
    for &a in &edges {
        for &b in &edges {
            inputs.extend([(); 2].map(|()| [a, b, edges[rng.usize(..edges.len())]]));
        }
    }
    inputs.extend((0..2000).map(|_| [(); 3].map(|()| T::random(&mut rng))));
    inputs
}

impl Scalar for bool {
    fn edges() -> Vec<Self> {
        vec![false, true]
    }

    fn random(rng: &mut Rng) -> Self {
        rng.bool()
    }

    fn agrees(self, other: Self, _: u64) -> bool {
        self == other
    }
}

macro_rules! integers {
    ($($T:ident)*) => {$(
        impl Scalar for $T {
            fn edges() -> Vec<Self> {
                let (width, half) = (Self::BITS as u128, 1_u128 << (Self::BITS / 2));
                // The last four are ties, or just past one, when they are rounded to a float.
                let magnitudes = [
                    0, 1, 2, 3, 7, width - 1, width, width + 1, half - 1, half,
                    (1 << 24) + 1, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1, (1 << 100) + (1 << 76) + 1,
                ];
                let signed = magnitudes.into_iter().flat_map(|m| [m as Self, m.wrapping_neg() as Self]);
                let mut edges: Vec<_> = signed.chain([Self::MIN, Self::MIN + 1, Self::MAX - 1, Self::MAX]).collect();
                edges.sort();
                edges.dedup();
                edges
            }

            fn random(rng: &mut Rng) -> Self {
                rng.$T(..) >> rng.u32(..Self::BITS)
            }

            fn agrees(self, other: Self, _: u64) -> bool {
                self == other
            }
        }
    )*};
}
integers!(i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 isize usize);

macro_rules! floats {
    ($($T:ident $Bits:ident)*) => {$(
        impl Scalar for $T {
            fn edges() -> Vec<Self> {
                let powers = [7, 8, 16, 31, 32, 63, 64, 127].map(|n| (1_u128 << n) as Self);
                let others = [
                    0.0, Self::from_bits(1), Self::MIN_POSITIVE.next_down(), Self::MIN_POSITIVE, 0.1,
                    (0.5 as Self).next_down(), 0.5, (1.0 as Self).next_down(), 1.0, 1.0 + Self::EPSILON,
                    1.5, 2.5, 3.0, 255.9, 0.5 / Self::EPSILON + 0.5, powers[3].next_down(),
                    powers[5].next_down(), Self::MAX, Self::INFINITY,
                ];
                powers.into_iter().chain(others).flat_map(|m| [m, -m]).chain([Self::NAN]).collect()
            }

            fn random(rng: &mut Rng) -> Self {
                let any = Self::from_bits(rng.$Bits(..));
                let scale = [1.0, 4.0, 100.0, 1000.0][rng.usize(..4)];
                if rng.bool() && !any.is_nan() { any } else { (2.0 * rng.$T() - 1.0) * scale }
            }

            fn agrees(self, other: Self, ulps: u64) -> bool {
                match (self.is_nan(), other.is_nan()) {
                    (false, false) => self.to_bits().abs_diff(other.to_bits()) <= ulps as $Bits,
                    (first, second) => first && second,
                }
            }
        }
    )*};
}
floats!(f32 u32 f64 u64);
