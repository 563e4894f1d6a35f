//! Which nodes and cells are kept, and how they are converted.

use aureole_msh::Conversions;

use crate::writer::*;

#[test]
fn unused_nodes_are_dropped_and_the_rest_ordered_by_tag() {
    let at = |tag| (tag, [tag as f64, 0.0, 0.0]);
    let mesh = parse(&[900, 0, 41, 7, 41].map(at), &[(TRIANGLE, &[41, 900, 0])]);
    assert_eq!(mesh.points, [0, 41, 900].map(|tag| at(tag).1));
    assert_eq!(mesh.cells, [1, 2, 0]);
    assert_eq!(mesh.conversions, Conversions::default());
}

#[test]
fn tags_may_span_64_bits() {
    let tags = [u64::MAX, 0, 1 << 40];
    let nodes: Vec<_> = tags.iter().zip(NODES).map(|(&tag, node)| (tag, node.1)).collect();
    for form in forms().filter(|form| form.width == 8 || !form.binary) {
        let mesh = File::new(form).nodes(&nodes).elements(&[(TRIANGLE, &tags)]).parse();
        assert_eq!(mesh.unwrap().cells, [2, 0, 1]);
    }
}

#[test]
fn lower_dimensions_are_skipped_before_and_after() {
    let lower: [Element; 5] =
        [(15, &[99]), (66, &[1; 11]), (51, &[1; 121]), (85, &[1]), (TRIANGLE, &[1, 2, 3])];
    let mesh = parse(NODES, &[&lower[..], &[(TETRAHEDRON, &[1, 2, 4, 5])], &lower].concat());
    assert_eq!((mesh.dim, mesh.points.len()), (3, 4));
    assert_eq!(mesh.cells, [0, 1, 2, 3]);
    assert_eq!(mesh.conversions, Conversions::default());
}

#[test]
fn polygons_below_the_highest_dimension_are_skipped() {
    let text = V2.replace("3\n1 0", "4\n4 0 0 1\n1 0");
    let mesh = edited(&text, "1\n1 2 2 7 7", "2\n1 34 0 3 1 2 3\n2 4 0 4").unwrap();
    assert_eq!(mesh.cells, [3, 0, 1, 2]);
}

#[test]
fn a_repeated_cell_counts_once() {
    let tetrahedra = [[2, 3, 4, 5], [1, 2, 4, 5], [5, 3, 4, 2], [2, 3, 4, 5]];
    let mesh = parse(NODES, &tetrahedra.each_ref().map(|nodes| (TETRAHEDRON, &nodes[..])));
    assert_eq!(mesh.cells, [1, 2, 3, 4, 0, 1, 3, 4]);
    assert_eq!(mesh.conversions.repeated_cells, 2);
}

#[test]
fn a_repeated_quadrangle_counts_once() {
    let quadrangles = [[1, 2, 3, 4], [2, 3, 4, 1], [4, 3, 2, 1]];
    let mesh = parse(NODES, &quadrangles.each_ref().map(|nodes| (QUADRANGLE, &nodes[..])));
    assert_eq!(mesh.cells, [0, 1, 2, 0, 2, 3]);
    let expected = Conversions { split_quadrangles: 1, high_order_cells: 0, repeated_cells: 2 };
    assert_eq!(mesh.conversions, expected);
}

#[test]
fn half_of_a_quadrangle_is_not_kept_twice() {
    let mesh = parse(NODES, &[(TRIANGLE, &[3, 1, 2]), (QUADRANGLE, &[1, 2, 3, 4])]);
    assert_eq!(mesh.cells, [2, 0, 1, 0, 2, 3]);
    assert_eq!(mesh.conversions.repeated_cells, 1);
}

#[test]
fn a_reflex_or_straight_corner_is_on_the_diagonal() {
    for inset in [0.25, 0.5] {
        let mut nodes = NODES.to_vec();
        nodes[2].1 = [inset, inset, 0.0];
        let mut corners = [1, 2, 3, 4];
        for _ in 0..4 {
            corners.rotate_left(1);
            let mesh = parse(&nodes, &[(QUADRANGLE, &corners)]);
            let areas = mesh.cells.chunks(3).map(|cell| {
                let [a, b, c] = [0, 1, 2].map(|i| mesh.points[cell[i] as usize]);
                ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2.0
            });
            assert_eq!(areas.collect::<Vec<_>>(), [inset / 2.0; 2], "{corners:?}");
        }
    }
}

#[test]
fn a_collapsed_quadrangle_is_one_triangle() {
    for corners in [[1, 1, 2, 3], [1, 2, 2, 3], [1, 2, 3, 3], [1, 2, 3, 1]] {
        let mesh = parse(NODES, &[(QUADRANGLE, &corners)]);
        assert_eq!(mesh.cells, [0, 1, 2], "{corners:?}");
        assert_eq!(mesh.conversions.split_quadrangles, 1);
    }
}

#[test]
fn orders_and_shapes_may_be_mixed() {
    let mesh = parse(NODES, &[(9, &[1, 2, 5, 3, 3, 3]), (QUADRANGLE, &[1, 2, 3, 4])]);
    assert_eq!(mesh.cells, [0, 1, 4, 0, 1, 2, 0, 2, 3]);
    let expected = Conversions { split_quadrangles: 1, high_order_cells: 1, repeated_cells: 0 };
    assert_eq!(mesh.conversions, expected);
}
