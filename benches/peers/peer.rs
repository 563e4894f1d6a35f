//! Builds a C++ peer against the installed packages, and loads it into this process.

use std::{
    error::Error,
    ffi::{CString, c_char, c_void},
    fs,
    process::Command,
};

use aureole::Element;
use libloading::Library;

/// A built library of peers. The sources are in the executable, so it runs with no checkout.
pub struct Peers(&'static Library);

/// One case of one peer, with its input copied and its memory allocated.
pub struct Case {
    handle: *mut c_void,
    run: unsafe extern "C" fn(*mut c_void) -> f64,
    output: unsafe extern "C" fn(*mut c_void, *mut c_void, usize),
    close: unsafe extern "C" fn(*mut c_void),
}

impl Peers {
    pub fn cub() -> Result<Self, Box<dyn Error>> {
        let command = "nvcc -O3 -arch=native -shared -Xcompiler -fPIC,-march=native cub.cu -lcuda";
        Self::build("cub.cu", include_str!("cub.cu"), command)
    }

    pub fn tbb() -> Result<Self, Box<dyn Error>> {
        let command = "c++ -std=c++17 -O3 -march=native -fopenmp-simd -shared -fPIC tbb.cpp -ltbb";
        Self::build("tbb.cpp", include_str!("tbb.cpp"), command)
    }

    fn build(name: &str, source: &str, command: &str) -> Result<Self, Box<dyn Error>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("peer.h"), include_str!("peer.h"))?;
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
        Ok(Self(Box::leak(Box::new(unsafe { Library::new(&library)? }))))
    }

    pub fn open<T: Element>(&self, case: &str, peer: &str, input: &[T]) -> Case {
        type Open = unsafe extern "C" fn(*const c_char, *const c_void, usize) -> *mut c_void;
        let name = CString::new(format!("{case} {peer}")).unwrap();
        // SAFETY: the signatures are those of `peer.h`, and a case's name gives its input's type.
        unsafe {
            let open = self.0.get::<Open>("peer_open").unwrap();
            let handle = open(name.as_ptr(), input.as_ptr().cast(), input.len());
            assert!(!handle.is_null(), "there is no peer {name:?}");
            Case {
                handle,
                run: *self.0.get("peer_run").unwrap(),
                output: *self.0.get("peer_output").unwrap(),
                close: *self.0.get("peer_close").unwrap(),
            }
        }
    }
}

impl Case {
    pub fn run(&self) -> f64 {
        // SAFETY: the case is open.
        unsafe { (self.run)(self.handle) }
    }

    /// Whether the output starts with `expected`, which is of the input's type and no longer.
    pub fn wrote<T: Element + PartialEq>(&self, expected: &[T]) -> bool {
        let mut output = expected.to_vec();
        output.reverse();
        // SAFETY: the case is open, and both arrays have this many bytes.
        unsafe { (self.output)(self.handle, output.as_mut_ptr().cast(), size_of_val(expected)) };
        output == expected
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        // SAFETY: the case is open, and is not used again.
        unsafe { (self.close)(self.handle) }
    }
}
