//! Meshes from other projects, compared with what another reader found in them.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use aureole_msh::Mesh;
use serde_json::{Map, Value};

use crate::gmsh::measure;

#[test]
fn public_meshes_match_their_reference() {
    let Some(folder) = std::env::var_os("AUREOLE_TEST_MESHES").map(PathBuf::from) else {
        // Unlike `eprintln!`, this is shown even though the test passes.
        writeln!(io::stderr(), "skipped: AUREOLE_TEST_MESHES is not set").unwrap();
        return;
    };
    let read = |name: &str| {
        let path = folder.join(name);
        fs::read(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    };
    let references: Map<String, Value> = serde_json::from_slice(&read("reference.json")).unwrap();
    assert!(!references.is_empty());

    for (name, reference) in references {
        let mesh = Mesh::parse(&read(&name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        // The reference counts the file's cells, so a quadrangle counts once.
        let cells = mesh.cells.len() / (mesh.dim + 1) - mesh.conversions.split_quadrangles;
        assert_eq!(reference["dim"], mesh.dim, "{name}");
        assert_eq!(reference["cells"], cells, "{name}");
        if reference.get("skipped").is_none() {
            assert_eq!(reference["nodes"], mesh.points.len(), "{name}");
            let expected = reference["measure"].as_f64().unwrap();
            assert!((measure(&mesh) / expected - 1.0).abs() < 1e-10, "{name}");
        }
    }
}
