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

/// The integral over a cell of grad(phi_row) . grad(phi_column), for two of its nodes.
#[device]
pub(crate) fn stiffness<const N: usize>(
    cell: [u32; N],
    points: &[Point],
    row: u32,
    column: u32,
) -> f64 {
    let [a, b, c] = frame(cell, points);
    // Each gradient times the determinant. The gradients add up to zero.
    let mut normals = [[0.0; 3], cross(b, c), cross(c, a), cross(a, b)];
    for corner in 1..N {
        normals[0] = sub(normals[0], normals[corner]);
    }
    let (mut of_row, mut of_column) = (normals[0], normals[0]);
    for corner in 1..N {
        if cell[corner] == row {
            of_row = normals[corner];
        }
        if cell[corner] == column {
            of_column = normals[corner];
        }
    }
    let determinant = dot(c, normals[3]);
    dot(of_row, of_column) / determinant * (measure_from::<N>(determinant).abs() / determinant)
}

/// Whether a node is one of a cell's corners.
#[device]
pub(crate) fn contains<const N: usize>(cell: [u32; N], node: u32) -> bool {
    let mut found = false;
    for corner in 0..N {
        found |= cell[corner] == node;
    }
    found
}
