//! Files that Gmsh wrote; `tests/data/generate.sh` has the commands.

use aureole_msh::{Conversions, Mesh};

/// The four forms of one mesh.
pub fn files(name: &str) -> [Vec<u8>; 4] {
    ["22-ascii", "22-binary", "41-ascii", "41-binary"].map(|form| {
        let folder = env!("CARGO_MANIFEST_DIR");
        std::fs::read(format!("{folder}/tests/data/{name}-{form}.msh")).unwrap()
    })
}

fn meshes(name: &str) -> [Mesh; 4] {
    files(name).map(|bytes| Mesh::parse(&bytes).unwrap())
}

/// The total area or volume.
pub fn measure(mesh: &Mesh) -> f64 {
    let of_cell = |cell: &[u32]| {
        let point = |i: usize| mesh.points[cell[i] as usize];
        let edge = |i: usize| [0, 1, 2].map(|k| point(i)[k] - point(0)[k]);
        let (a, b) = (edge(1), edge(2));
        let normal = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]);
        let dot = |v: [f64; 3]| (0..3).map(|k| normal[k] * v[k]).sum::<f64>();
        match mesh.dim {
            2 => dot(normal).sqrt() / 2.0,
            _ => dot(edge(3)).abs() / 6.0,
        }
    };
    mesh.cells.chunks(mesh.dim + 1).map(of_cell).sum()
}

#[test]
fn every_form_of_the_cube_gives_one_mesh() {
    let [cube, ..] = meshes("cube");
    assert_eq!((cube.dim, cube.points.len(), cube.cells.len()), (3, 14, 4 * 24));
    assert!((measure(&cube) - 1.0).abs() < 1e-14);
    for (name, high_order_cells) in [("cube", 0), ("cube-order2", 24), ("cube-parametric", 24)] {
        let conversions = Conversions { high_order_cells, ..Default::default() };
        for mesh in meshes(name) {
            assert_eq!(mesh, Mesh { conversions, ..cube.clone() }, "{name}");
        }
    }
}

#[test]
fn partitions_are_joined() {
    // Partitioning renumbers and reorders, so cells are compared by their coordinates.
    let cells = |mesh: &Mesh| {
        let corner = |&index: &u32| mesh.points[index as usize].map(f64::to_bits);
        let cell = |cell: &[u32]| cell.iter().map(corner).collect::<Vec<_>>();
        let mut cells: Vec<_> = mesh.cells.chunks(4).map(cell).collect();
        cells.sort();
        (mesh.points.len(), cells)
    };
    for mesh in meshes("cube-partitioned") {
        assert_eq!(cells(&mesh), cells(&meshes("cube")[0]));
    }
}

#[test]
fn every_form_of_the_plate_is_split_alike() {
    for (name, high_order_cells) in [("plate", 0), ("plate-order3", 2)] {
        let conversions = Conversions { split_quadrangles: 2, high_order_cells, repeated_cells: 0 };
        for mesh in meshes(name) {
            assert_eq!((mesh.dim, mesh.points.len()), (2, 6));
            assert_eq!(mesh.cells, [0, 4, 5, 0, 5, 3, 4, 1, 2, 4, 2, 5]);
            assert_eq!(mesh.conversions, conversions);
            assert!((measure(&mesh) - 2.0).abs() < 1e-14);
        }
    }
}
