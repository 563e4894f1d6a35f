//! The uniform refinement of one simplex of `N` corners.

use std::array;

use rustc_hash::FxHashMap;

/// A set of a cell's corners, as bits. It stands for the vertex, edge, face or cell that they span.
pub(super) type Corners = u32;

/// The entities of a cell that have nodes inside them, and how many. The vertices come first, in
/// order.
pub(super) fn entities<const N: usize>(steps: u32) -> Vec<(Corners, u64)> {
    let inside = |corners: Corners| binomial(steps - 1, corners.count_ones() - 1);
    let mut entities: Vec<_> = (1..1 << N).map(|corners| (corners, inside(corners))).collect();
    entities.retain(|&(_, nodes)| nodes > 0);
    entities.sort_by_key(|&(corners, _)| corners.count_ones());
    entities
}

/// A node's place among those inside its entity, from its positive weights. The running sums of the
/// weights are a combination, and this is its rank in colexicographic order.
pub(super) fn place(weights: &[u32]) -> u64 {
    let mut sum = 0;
    let term = |(k, weight): (u32, &u32)| {
        sum += weight;
        binomial(sum - 1, k)
    };
    (1..).zip(&weights[..weights.len() - 1]).map(term).sum()
}

fn binomial(n: u32, k: u32) -> u64 {
    (0..k).fold(1, |product, i| product * u64::from(n.saturating_sub(i)) / u64::from(i + 1))
}

/// Freudenthal's subdivision, which equals repeated halving. Its cells have at most three shapes,
/// however many steps there are, and it cuts each face in the same way from both sides.
pub(super) struct Lattice<const N: usize> {
    /// Each point's weight on each corner. The weights add up to the number of steps.
    pub(super) points: Vec<[u32; N]>,
    pub(super) cells: Vec<[u32; N]>,
}

impl<const N: usize> Lattice<N> {
    pub(super) fn new(steps: u32) -> Self {
        let mut lattice = Self { points: Vec::new(), cells: Vec::new() };
        let mut numbers = FxHashMap::default();
        let mut start = [0; N];
        start[0] = steps;
        // A cell is a walk that makes each of the moves "one weight from corner k to corner k + 1"
        // once. Walks from the points reached so far reach all the others.
        lattice.number(start, &mut numbers);
        let mut next = 0;
        while let Some(&point) = lattice.points.get(next) {
            lattice.walk(&mut vec![point], 0, &mut numbers);
            next += 1;
        }
        lattice
    }

    fn walk(
        &mut self,
        path: &mut Vec<[u32; N]>,
        made: u32,
        numbers: &mut FxHashMap<[u32; N], u32>,
    ) {
        if path.len() == N {
            let cell = array::from_fn(|corner| self.number(path[corner], numbers));
            return self.cells.push(cell);
        }
        for corner in 0..N - 1 {
            let mut point = path[path.len() - 1];
            if made & 1 << corner == 0 && point[corner] > 0 {
                point[corner] -= 1;
                point[corner + 1] += 1;
                path.push(point);
                self.walk(path, made | 1 << corner, numbers);
                path.pop();
            }
        }
    }

    fn number(&mut self, point: [u32; N], numbers: &mut FxHashMap<[u32; N], u32>) -> u32 {
        *numbers.entry(point).or_insert_with(|| {
            self.points.push(point);
            self.points.len() as u32 - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn check<const N: usize>(steps: u32) {
        let lattice = Lattice::<N>::new(steps);
        assert_eq!(lattice.cells.len(), (steps as usize).pow(N as u32 - 1));

        // The places inside each entity are 0, 1, 2... with none twice.
        let entities = entities::<N>(steps);
        let mut seen = HashSet::new();
        for point in &lattice.points {
            let corners = (0..N).filter(|&k| point[k] > 0).map(|k| 1 << k).sum();
            let weights: Vec<_> = point.iter().copied().filter(|&weight| weight > 0).collect();
            let &(_, nodes) = entities.iter().find(|entity| entity.0 == corners).unwrap();
            assert!(place(&weights) < nodes && seen.insert((corners, place(&weights))));
        }
        assert_eq!(seen.len() as u64, entities.iter().map(|entity| entity.1).sum());
    }

    #[test]
    fn lattices_have_the_right_cells_and_number_each_point_once() {
        for steps in [1, 2, 4, 8, 16] {
            check::<3>(steps);
            check::<4>(steps);
        }
    }
}
