//! Runs the executable, and makes small meshes for it.

use std::{
    env,
    ffi::OsString,
    fs,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempPath;

/// `AUREOLE_POISSON` says where it is on a machine with no build tree.
pub fn executable() -> OsString {
    env::var_os("AUREOLE_POISSON").unwrap_or(env!("CARGO_BIN_EXE_aureole-poisson").into())
}

pub fn poisson(flags: &str) -> Command {
    let mut command = Command::new(executable());
    command.args(flags.split_whitespace());
    command
}

/// What a successful run prints with `--json`.
pub fn summary(command: &mut Command) -> Value {
    let Output { status, stdout, stderr } = command.arg("--json").output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    serde_json::from_slice(&stdout).unwrap()
}

/// An MSH 2.2 file whose cells are all of one Gmsh type. Nodes count from 0.
pub fn mesh_file<const N: usize>(
    points: &[[f64; 3]],
    gmsh_type: u32,
    cells: &[[usize; N]],
) -> TempPath {
    let mut text = format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", points.len());
    text.extend((1..).zip(points).map(|(tag, [x, y, z])| format!("{tag} {x:e} {y:e} {z:e}\n")));
    text += &format!("$EndNodes\n$Elements\n{}\n", cells.len());
    for (tag, cell) in (1..).zip(cells) {
        text +=
            &format!("{tag} {gmsh_type} 0 {}\n", cell.map(|node| (node + 1).to_string()).join(" "));
    }
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, text + "$EndElements\n").unwrap();
    path
}

/// The unit square as one quadrangle, in a tilted plane.
pub fn square() -> TempPath {
    mesh_file(
        &[[0.0, 0.0, 0.0], [0.6, 0.0, 0.8], [0.6, 1.0, 0.8], [0.0, 1.0, 0.0]],
        3,
        &[[0, 1, 2, 3]],
    )
}

pub fn cube_corners() -> [[f64; 3]; 8] {
    std::array::from_fn(|corner| [0, 1, 2].map(|axis| (corner >> axis & 1) as f64))
}

/// The unit cube as six tetrahedra, of both orientations.
pub fn cube() -> TempPath {
    let cells = [[1, 3], [1, 5], [2, 3], [2, 6], [4, 5], [4, 6]].map(|[a, b]| [0, a, b, 7]);
    mesh_file(&cube_corners(), 4, &cells)
}
