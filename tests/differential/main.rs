//! Kernels give what plain Rust gives, and fault alike, on every backend.

mod case;
mod control;
mod data;
mod floats;
mod integers;
mod scalar;
mod views;

use std::process::ExitCode;

use aureole::{Backend, backend::Result};
use aureole_backend_cuda::Cuda;
use aureole_backend_host::Host;
use aureole_backend_sim::Sim;
use aureole_conformance::AnyDevice;
use aureole_test_support::{Need, Suite, needs};

fn main() -> ExitCode {
    case::hush_expected_panics();
    // Without this, CUDA would make its context anew for each test that runs alone.
    let _context = Cuda::new();
    let mut suite = Suite::default();
    add(&mut suite, "host", &[], || Host::with_threads(2));
    add(&mut suite, "sim32", &[], || Sim::<32>::new().map(AnyDevice::new));
    add(&mut suite, "cuda", &[&needs::cuda()], || Cuda::new().map(AnyDevice::new));
    #[cfg(feature = "hip")]
    add(&mut suite, "hip", &[&Need::backend("hip", aureole::Hip::new)], || {
        aureole::Hip::new().map(AnyDevice::new)
    });
    suite.run()
}

fn add<B: Backend>(suite: &mut Suite, backend: &str, needs: &[&Need], open: fn() -> Result<B>) {
    let tables = [integers::cases, floats::cases, control::cases, data::cases, views::cases];
    let cases: Vec<case::Case<B>> = tables.iter().flat_map(|table| table()).collect();
    assert!(cases.len() >= 200, "there are only {} kernels", cases.len());
    for case in cases {
        suite
            .add(&format!("{backend}::{}", case.name), needs, move || case.check(&open().unwrap()));
    }
}
