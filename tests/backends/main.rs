//! The conformance suite on every backend, and what it cannot cover: GPUs' extras, pools, failing
//! drivers, the cache, and the solver on the simulator.

mod cache;
mod failures;
mod faulty;
mod gpu;
mod pool;
mod solver;

use std::process::ExitCode;

use aureole::Instructions;
use aureole_backend_host::Host;
use aureole_backend_sim::SimDriver;
use aureole_conformance::AnyDevice;
use aureole_gpu_runtime::{Driver, Gpu, vendor::VendorDriver};
use aureole_msh::Mesh;
use aureole_test_support::{Need, Suite};

fn main() -> ExitCode {
    if let Some(code) = cache::as_child() {
        return code;
    }
    // Without this, CUDA would make its context anew for each test that runs alone.
    let _context = aureole_backend_cuda::Cuda::new();
    let mut suite = Suite::default();
    suite.add_backend("host1", || Host::with_threads(1));
    suite.add_backend("host3", || Host::with_threads(3));
    suite.add_backend("host_avx2", || Host::new()?.with_instructions(Instructions::Avx2));
    suite.add_backend("host_baseline", || Host::new()?.with_instructions(Instructions::Baseline));
    let simulator = add_gpu::<SimDriver<32>>(&mut suite, "sim32");
    let wide_simulator = add_gpu::<SimDriver<64>>(&mut suite, "sim64");
    add_gpu::<VendorDriver<aureole_backend_cuda::Nvidia>>(&mut suite, "cuda");
    suite.add_large("cuda", || aureole_backend_cuda::Cuda::new().map(AnyDevice::new));
    gpu::add_cublas(&mut suite);
    #[cfg(feature = "hip")]
    {
        add_gpu::<VendorDriver<aureole::hip::Amd>>(&mut suite, "hip");
        suite.add_large("hip", || aureole::Hip::new().map(AnyDevice::new));
    }
    #[cfg(not(feature = "hip"))]
    suite.add(
        "hip::all",
        &[&aureole_test_support::needs::feature("hip", false)],
        || unreachable!(),
    );

    suite.add("cache::is_shared_and_disposable", &[&simulator], cache::is_shared_and_disposable);
    suite.add("sim32::gpu::prefetches_wait_for_no_later_work", &[&simulator], || {
        gpu::prefetches_wait_for_no_later_work(&Gpu::new().unwrap()).unwrap();
    });
    suite.add("sim32::solver::has_the_bits_of_the_host", &[&simulator], || {
        solver::has_the_bits_of_the_host::<32>(&aureole_poisson::built_in_mesh(), 0);
    });
    suite.add("sim64::solver::has_the_bits_of_the_host", &[&wide_simulator], || {
        let plate = include_bytes!("../../crates/msh/tests/data/plate-41-ascii.msh");
        solver::has_the_bits_of_the_host::<64>(&Mesh::parse(plate).unwrap(), 3);
    });
    suite.run()
}

fn add_gpu<D: Driver>(suite: &mut Suite, backend: &'static str) -> Need {
    let need = suite.add_backend(backend, Gpu::<D>::new);
    gpu::add::<D>(suite, backend, &need);
    pool::add::<D>(suite, backend, &need);
    failures::add::<D>(suite, backend, &need);
    need
}
