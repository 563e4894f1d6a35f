//! Builds a C++ peer against the installed packages, and loads it into this process.

use std::{
    error::Error,
    ffi::{CString, c_char, c_void},
    fs,
    process::Command,
};

use aureole::Element;
use libloading::Library;
use rayon::prelude::*;

/// The built libraries of peers. The sources are in the executable, so it runs with no checkout.
pub struct Peers(Vec<&'static Library>);

const HEADERS: [(&str, &str); 6] = [
    ("peer.h", include_str!("peer.h")),
    ("item.h", include_str!("item.h")),
    ("mesh.h", include_str!("mesh.h")),
    ("messages.h", include_str!("messages.h")),
    ("rows.h", include_str!("rows.h")),
    ("device.cuh", include_str!("device.cuh")),
];

/// One case of one peer, with its input copied and its memory allocated.
pub struct Case {
    handle: *mut c_void,
    run: unsafe extern "C" fn(*mut c_void) -> f64,
    output: unsafe extern "C" fn(*mut c_void, *mut c_void, usize),
    close: unsafe extern "C" fn(*mut c_void),
}

impl Peers {
    pub fn on_gpu() -> Result<Self, Box<dyn Error>> {
        let command = "nvcc -O3 -arch=native -shared -Xcompiler -fPIC,-march=native FILE -lcuda";
        let cub = Self::build("cub.cu", include_str!("cub.cu"), command)?;
        Ok(Self(vec![cub, Self::build("cuda.cu", include_str!("cuda.cu"), command)?]))
    }

    pub fn on_cpu() -> Result<Self, Box<dyn Error>> {
        let command = "c++ -std=c++17 -O3 -march=native -fopenmp -shared -fPIC FILE -ltbb";
        Ok(Self(vec![Self::build("cpu.cpp", include_str!("cpu.cpp"), command)?]))
    }

    #[cfg(feature = "mpi")]
    pub fn of_halos() -> Result<Self, Box<dyn Error>> {
        Self::on_petsc("halo.cpp", include_str!("halo.cpp"))
    }

    #[cfg(feature = "mpi")]
    pub fn of_solvers() -> Result<Self, Box<dyn Error>> {
        Self::on_petsc("petsc.cpp", include_str!("petsc.cpp"))
    }

    pub fn of_solvers_on_gpu() -> Result<Self, Box<dyn Error>> {
        let command = "nvcc -O3 -arch=native -shared -Xcompiler -fPIC FILE -lcusparse -lcublas";
        Ok(Self(vec![Self::build("cusparse.cu", include_str!("cusparse.cu"), command)?]))
    }

    #[cfg(feature = "mpi")]
    fn on_petsc(name: &str, source: &str) -> Result<Self, Box<dyn Error>> {
        let found = Command::new("pkg-config").args(["--cflags", "--libs", "petsc"]).output()?;
        if !found.status.success() {
            return Err("pkg-config does not find PETSc".into());
        }
        let command = format!(
            "mpicxx -std=c++17 -O3 -march=native -shared -fPIC FILE {}",
            String::from_utf8(found.stdout)?.trim()
        );
        Ok(Self(vec![Self::build(name, source, &command)?]))
    }

    #[cfg(feature = "mpi")]
    pub fn of_halos_on_gpu() -> Result<Self, Box<dyn Error>> {
        let command = "nvcc -ccbin mpicxx -O3 -arch=native -shared -Xcompiler -fPIC FILE";
        Ok(Self(vec![Self::build("halo.cu", include_str!("halo.cu"), command)?]))
    }

    fn build(name: &str, source: &str, command: &str) -> Result<&'static Library, Box<dyn Error>> {
        let (folder, command) = (tempfile::tempdir()?, command.replace("FILE", name));
        for (header, text) in HEADERS {
            fs::write(folder.path().join(header), text)?;
        }
        fs::write(folder.path().join(name), source)?;
        let (compiler, flags) = command.split_once(' ').expect("a command has flags");
        let library = folder.path().join(name).with_extension("so");
        let mut command = Command::new(compiler);
        command.args(flags.split(' ')).arg("-o").arg(&library).current_dir(&folder);
        let output = command.output().map_err(|error| format!("cannot run {compiler}: {error}"))?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(log.lines().find(|line| line.contains("error")).unwrap_or(&log).into());
        }
        // SAFETY: this is our own library. It stays loaded, since its threads outlive its calls.
        Ok(Box::leak(Box::new(unsafe { Library::new(&library)? })))
    }

    /// A peer's form of a case, if it has one.
    pub fn open<T: Element>(&self, case: &str, peer: &str, input: &[T]) -> Option<Case> {
        type Open = unsafe extern "C" fn(*const c_char, *const c_void, usize) -> *mut c_void;
        let name = CString::new(format!("{case} {peer}")).unwrap();
        // SAFETY: the signatures are those of `peer.h`, and a case's name gives its input's type.
        self.0.iter().find_map(|library| unsafe {
            let open = library.get::<Open>("peer_open").unwrap();
            let handle = open(name.as_ptr(), input.as_ptr().cast(), input.len());
            (!handle.is_null()).then(|| Case {
                handle,
                run: *library.get("peer_run").unwrap(),
                output: *library.get("peer_output").unwrap(),
                close: *library.get("peer_close").unwrap(),
            })
        })
    }
}

impl Case {
    pub fn run(&self) -> f64 {
        // SAFETY: the case is open.
        unsafe { (self.run)(self.handle) }
    }

    /// Whether the output starts with `expected`, which is of the input's type and no longer.
    pub fn wrote<T: Element + PartialEq>(&self, expected: &[T]) -> bool {
        self.output(expected) == expected
    }

    /// As much of the output as `expected` has, with the same condition.
    pub fn output<T: Element>(&self, expected: &[T]) -> Vec<T> {
        let mut output: Vec<_> = expected.par_iter().rev().copied().collect();
        // SAFETY: the case is open, and both arrays have this many bytes.
        unsafe { (self.output)(self.handle, output.as_mut_ptr().cast(), size_of_val(expected)) };
        output
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        // SAFETY: the case is open, and is not used again.
        unsafe { (self.close)(self.handle) }
    }
}
