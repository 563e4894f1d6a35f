//! A library that knows Aureole by its facade alone, and under another name. It must build with no
//! warning, so whatever the macros write must raise none.

#![forbid(unsafe_code)]
#![warn(clippy::pedantic, unused_qualifications, unused_results, trivial_casts)]

use std::ops::{Add, AddAssign, Mul};

use gpu::{backend::Result, device, kernel, Array, Backend, Element, Loops, Real};

/// A point or a direction.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Vec2<T> {
    /// Along the first axis.
    pub x: T,
    /// Along the second.
    pub y: T,
}

#[device]
impl<T: Real> Vec2<T> {
    /// The scalar product.
    pub fn dot(&self, other: &Self) -> T {
        self.x * other.x + self.y * other.y
    }

    /// Adds to both coordinates.
    pub fn shift(&mut self, by: T) {
        *self += Self { x: by, y: by };
    }
}

#[device]
impl<T: Real> Add for Vec2<T> {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

#[device]
impl<T: Real> AddAssign for Vec2<T> {
    fn add_assign(&mut self, other: Self) {
        self.x += other.x;
        self.y += other.y;
    }
}

#[device]
impl<T: Real> Mul<T> for Vec2<T> {
    type Output = Self;

    fn mul(self, by: T) -> Self {
        Self { x: self.x * by, y: self.y * by }
    }
}

/// The point halfway between two others.
#[device]
pub fn midpoint<T: Real>(a: Vec2<T>, b: Vec2<T>) -> Vec2<T> {
    (a + b) * half()
}

#[device]
fn half<T: Real>() -> T {
    (T::one() + T::one()).recip()
}

/// Moves each point along its velocity.
///
/// # Errors
///
/// If there are too few velocities.
pub fn advance<T: Real, B: Backend>(
    points: &mut Array<Vec2<T>, B>,
    velocities: &Array<Vec2<T>, B>,
    dt: T,
) -> Result<()> {
    let (dev, n) = (velocities.backend(), points.len());
    dev.for_each(n, kernel!([dt, &velocities, &mut points], |i| points[i] += velocities[i] * dt))
}
