//! Reading the mesh, and writing the result so that no half-written file is ever left.

use std::{
    fs::{self, File},
    io::{self, BufWriter},
    path::Path,
};

use aureole_msh::Mesh;
use aureole_poisson::Grid;
use tempfile::NamedTempFile;

use super::Failure;

pub fn read_mesh(path: &Path) -> Result<Mesh, Failure> {
    let failed = |error: &dyn std::error::Error| format!("cannot read {}: {error}", path.display());
    let bytes = fs::read(path).map_err(|error| failed(&error))?;
    Ok(Mesh::parse(&bytes).map_err(|error| failed(&error))?)
}

/// Finds out before the solve whether its result can be saved.
pub fn check_output(path: &Path) -> Result<(), Failure> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("vtu")) {
        return Err(cannot_write(path, "the name must end in .vtu"));
    }
    if path.is_dir() {
        return Err(cannot_write(path, "it is a folder"));
    }
    draft_beside(path).map(drop).map_err(|error| cannot_write(path, error.kind()))
}

pub fn write_output(path: &Path, grid: &Grid) -> Result<(), Failure> {
    let write = || -> io::Result<()> {
        let draft = draft_beside(path)?;
        let mut writer = BufWriter::with_capacity(1 << 20, draft.as_file());
        grid.write_vtu(&mut writer)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|error| cannot_write(path, error))
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))
}

fn cannot_write(path: &Path, reason: impl std::fmt::Display) -> Failure {
    format!("cannot write {}: {reason}", path.display()).into()
}
