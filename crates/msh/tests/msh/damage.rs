//! A damaged file gives an error or a valid mesh, never a panic.

use std::collections::HashSet;
use std::sync::LazyLock;

use aureole_msh::Mesh;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::writer::{File, NODES, QUADRANGLE, TRIANGLE, forms};

static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let written = forms().map(|form| {
        let mut file = File::new(form);
        file.nodes(NODES).elements(&[(QUADRANGLE, &[1, 2, 3, 4]), (TRIANGLE, &[1, 2, 5])]);
        file.bytes
    });
    let saved = ["cube", "plate", "cube-parametric"].map(crate::gmsh::files);
    written.chain(saved.into_iter().flatten()).collect()
});

fn assert_valid(mesh: &Mesh) {
    assert!(matches!(mesh.dim, 2 | 3) && !mesh.cells.is_empty());
    assert!(mesh.points.iter().flatten().all(|x| x.is_finite()));
    let used: HashSet<_> = mesh.cells.iter().copied().collect();
    assert_eq!(used, (0..mesh.points.len() as u32).collect());
    let mut seen = HashSet::new();
    for cell in mesh.cells.chunks(mesh.dim + 1) {
        let mut corners = cell.to_vec();
        corners.sort();
        corners.dedup();
        assert!(corners.len() == mesh.dim + 1 && seen.insert(corners));
    }
}

#[test]
fn every_truncation_of_the_mesh_data_is_an_error() {
    const END: &[u8] = b"$EndElements";
    for bytes in FILES.iter() {
        let whole = Mesh::parse(bytes).unwrap();
        let end = memchr::memmem::find(bytes, END).unwrap() + END.len();
        for len in 0..bytes.len() {
            if let Ok(mesh) = Mesh::parse(&bytes[..len]) {
                assert!(len >= end && mesh == whole, "{len} of {} bytes", bytes.len());
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 10_000,
        rng_seed: RngSeed::Fixed(41),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn edits_give_an_error_or_a_valid_mesh(
        file: Index,
        edits in prop::collection::vec((any::<Index>(), 0..3usize, replacement()), 1..4),
        cut in prop::option::weighted(0.1, any::<Index>()),
    ) {
        let mut bytes = file.get(&FILES).clone();
        for (at, removed, inserted) in edits {
            let at = at.index(bytes.len() - removed);
            bytes.splice(at..at + removed, inserted);
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        match Mesh::parse(&bytes) {
            Ok(mesh) => assert_valid(&mesh),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }
}

/// Bytes that the format gives a meaning to reach deeper than random ones.
fn replacement() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), select(&b"0123456789 \n-.e$\x00\x01\xff"[..])];
    prop_oneof![9 => prop::collection::vec(byte, 0..3), 1 => Just(u64::MAX.to_string().into())]
}
