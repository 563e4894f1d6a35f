//! Turns device source into a shared library, and loads it.

use std::{env, ffi::OsString, fmt::Display, fs, io, process::Command, sync::LazyLock};

use aureole_memory_core::{Error, Result};
use libloading::Library;
use tempfile::TempDir;

/// Runs a grid. Returns whether it could.
pub(crate) type Entry = unsafe extern "C" fn(
    blocks: u32,
    threads: u32,
    arguments: *const u8,
    len: usize,
    stacks: *mut u8,
) -> bool;

/// `MAX_THREADS * STACK_BYTES` of `simulator.h`. Only the pages that are used take memory.
pub(crate) const STACKS_BYTES: usize = 1024 * (256 << 10);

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

const HEADER: &str = include_str!("simulator.h");

/// Fibers switch stacks with `_longjmp`, which the two protections that are turned off refuse.
const OPTIONS: &str = "-std=c++17 -O1 -shared -fPIC -fvisibility=hidden -ffp-contract=off \
                       -fno-strict-aliasing -U_FORTIFY_SOURCE -fcf-protection=none \
                       -pipe -fno-exceptions -fno-asynchronous-unwind-tables";

fn command() -> OsString {
    env::var_os("CXX").unwrap_or("c++".into())
}

/// Everything but the source and the lanes that decides what [`compile`] gives.
pub(crate) fn fingerprint() -> Result<&'static str> {
    static FINGERPRINT: LazyLock<io::Result<String>> = LazyLock::new(|| {
        let version = Command::new(command()).arg("--version").output()?.stdout;
        Ok([&String::from_utf8_lossy(&version), env::consts::ARCH, OPTIONS, HEADER].join("\n"))
    });
    FINGERPRINT.as_deref().map_err(|error| Error::Unavailable {
        backend: "the simulator",
        reason: format!("cannot run {:?}: {error}; install g++, or set CXX", command()),
    })
}

pub(crate) fn compile(source: &str, entry: &str, lanes: usize) -> io::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (file, library) = (folder.path().join("kernel.cpp"), folder.path().join("kernel.so"));
    fs::write(&file, format!("{HEADER}#line 1\n{source}\nAU_SIMULATE({entry})\n"))?;
    let mut compiler = Command::new(command());
    compiler.args(OPTIONS.split(' ')).arg(format!("-DAU_LANES={lanes}"));
    let output = compiler.arg("-o").args([&library, &file]).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    fs::read(library)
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
