//! Turns device source into a shared library, and loads it.

use std::{env, fmt::Display, fs, process::Command};

use aureole_memory_core::{Error, Program, Result};
use libloading::Library;
use tempfile::TempDir;

/// Runs a grid. Returns whether it could.
pub(crate) type Entry =
    unsafe extern "C" fn(blocks: u32, threads: u32, arguments: *const u8, len: usize) -> bool;

/// A loaded program.
pub struct Function {
    pub(crate) entry: Entry,
    _library: Library,
    /// The loader tells libraries apart by path and inode, so the file must outlive the library.
    _folder: TempDir,
}

fn failed<E: Display>(call: &'static str) -> impl Fn(E) -> Error {
    move |error| Error::Driver { call, message: error.to_string() }
}

pub(crate) fn compile(program: &Program, lanes: usize) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().map_err(failed("creating a temporary folder"))?;
    let (source, library) = (folder.path().join("kernel.cpp"), folder.path().join("kernel.so"));
    let Program { entry, source: text, origin, .. } = program;
    let text = format!("{}#line 1\n{text}AU_SIMULATE({entry})\n", include_str!("simulator.h"));
    fs::write(&source, text).map_err(failed("writing a kernel's source"))?;

    let compiler = env::var_os("CXX").unwrap_or("c++".into());
    let output = Command::new(&compiler)
        .args(["-std=c++17", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off"])
        // Fibers switch stacks with `_longjmp`, which these two protections refuse.
        .args(["-U_FORTIFY_SOURCE", "-fcf-protection=none", &format!("-DAU_LANES={lanes}"), "-o"])
        .args([&library, &source])
        .output()
        .map_err(|error| Error::Unavailable {
            backend: "the simulator",
            reason: format!("cannot run {compiler:?}: {error}; install g++, or set CXX"),
        })?;
    if !output.status.success() {
        return Err(Error::Compile { origin, log: String::from_utf8_lossy(&output.stderr).into() });
    }
    fs::read(library).map_err(failed("reading a compiled kernel"))
}

impl Function {
    /// # Safety
    ///
    /// The image came from [`compile`].
    pub(crate) unsafe fn load(image: &[u8]) -> Result<Self> {
        let folder = tempfile::tempdir().map_err(failed("creating a temporary folder"))?;
        let file = folder.path().join("kernel.so");
        fs::write(&file, image).map_err(failed("writing a compiled kernel"))?;
        // SAFETY: the library has no initialisers, and `AU_SIMULATE` gives it this function.
        unsafe {
            let library = Library::new(&file).map_err(failed("loading a compiled kernel"))?;
            let entry =
                *library.get("simulate").map_err(failed("finding a kernel's entry point"))?;
            Ok(Self { entry, _library: library, _folder: folder })
        }
    }
}
