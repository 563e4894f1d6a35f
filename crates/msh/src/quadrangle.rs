//! Turns a quadrangle into triangles.

type Vector = [f64; 3];

/// The triangle that is left if two neighbouring corners are one node.
pub(crate) fn collapsed([a, b, c, d]: [u64; 4]) -> Option<[u64; 3]> {
    if a == b || b == c {
        Some([a, c, d])
    } else if c == d || d == a {
        Some([a, b, c])
    } else {
        None
    }
}

/// Splits along a diagonal that lies inside, keeping the orientation. `None` if there is none.
pub(crate) fn split([a, b, c, d]: [u32; 4], points: &[Vector]) -> Option<[[u32; 3]; 2]> {
    // The first diagonal is kept unless its smaller triangle is this much smaller than that of the
    // second. Taking the better one would leave rectangles to rounding, which differs between the
    // ASCII and binary forms of a mesh.
    const SLIVER: f64 = 0.0123;

    let edge = |from: u32, to: u32| -> Vector {
        std::array::from_fn(|i| points[to as usize][i] - points[from as usize][i])
    };
    let normal = cross(edge(a, c), edge(b, d));
    // Proportional to the area, and negative for a triangle that faces the other way.
    let area = |[p, q, r]: [u32; 3]| dot(cross(edge(p, q), edge(p, r)), normal);
    let smaller = |[s, t]: [[u32; 3]; 2]| area(s).min(area(t));

    let (first, second) = ([[a, b, c], [a, c, d]], [[a, b, d], [b, c, d]]);
    if smaller(first) > SLIVER * smaller(second).max(0.0) {
        Some(first)
    } else {
        (smaller(second) > 0.0).then_some(second)
    }
}

fn cross([a, b, c]: Vector, [x, y, z]: Vector) -> Vector {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

fn dot([a, b, c]: Vector, [x, y, z]: Vector) -> f64 {
    a * x + b * y + c * z
}
