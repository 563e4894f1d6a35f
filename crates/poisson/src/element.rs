//! The P1 element on a triangle or a tetrahedron.

use aureole::device;

pub(crate) type Point = [f64; 3];

#[device]
pub(crate) fn sub(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[device]
pub(crate) fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[device]
fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The edges from a cell's first corner. A triangle's third is its normal, so it may lie in any
/// plane.
#[device]
fn frame<const N: usize>(cell: [u32; N], points: &[Point]) -> [Point; 3] {
    let origin = points[cell[0] as usize];
    let a = sub(points[cell[1] as usize], origin);
    let b = sub(points[cell[2] as usize], origin);
    [a, b, if N == 4 { sub(points[cell[N - 1] as usize], origin) } else { cross(a, b) }]
}

#[device]
fn measure_from<const N: usize>(determinant: f64) -> f64 {
    if N == 4 { determinant / 6.0 } else { determinant.sqrt() / 2.0 }
}

/// A cell's area, or its volume with the sign of its orientation.
#[device]
pub(crate) fn signed_measure<const N: usize>(cell: [u32; N], points: &[Point]) -> f64 {
    let [a, b, c] = frame(cell, points);
    measure_from::<N>(dot(c, cross(a, b)))
}

/// For each corner, the integral over a cell of grad(phi_node) . grad(phi_corner); and the cell's area or volume.
#[device]
pub(crate) fn stiffness<const N: usize>(
    cell: [u32; N],
    points: &[Point],
    node: u32,
) -> ([f64; N], f64) {
    let [a, b, c] = frame(cell, points);
    // Each gradient times the determinant. The gradients add up to zero.
    let mut normals = [[0.0; 3], cross(b, c), cross(c, a), cross(a, b)];
    let mut own = 0;
    for corner in 1..N {
        normals[0] = sub(normals[0], normals[corner]);
        own += corner * (cell[corner] == node) as usize;
    }
    let determinant = dot(c, normals[3]);
    let measure = measure_from::<N>(determinant).abs();
    let (factor, mut row) = (measure / determinant / determinant, [0.0; N]);
    for corner in 0..N {
        row[corner] = dot(normals[own], normals[corner]) * factor;
    }
    (row, measure)
}
