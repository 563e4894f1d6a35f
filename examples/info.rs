//! Prints what a bug report needs: `cargo run --example info --features cuda,mpi`.

use std::env;

use aureole::Node;

fn main() {
    let (os, architecture) = (env::consts::OS, env::consts::ARCH);
    let build = if cfg!(debug_assertions) { "debug" } else { "release" };
    println!("Aureole {}, a {build} build for {architecture} {os}", env!("CARGO_PKG_VERSION"));
    match Node::from_env() {
        Ok(Node { rank, size }) => println!("place on the node: rank {rank} of {size}"),
        Err(error) => println!("place on the node: {error}"),
    }
    let picks_devices =
        |name: &str| name.starts_with("AUREOLE_") || name.ends_with("_VISIBLE_DEVICES");
    for (name, value) in env::vars_os().filter(|(name, _)| picks_devices(&name.to_string_lossy())) {
        println!("{}={value:?}", name.display());
    }

    let absent = |name| println!("{name}: not in this build; it needs `--features {name}`");
    cfg_select! {
        feature = "host" => println!("host: {} threads", aureole::Host::available_threads()),
        _ => absent("host"),
    }
    cfg_select! {
        feature = "cuda" => gpus("cuda", aureole::Cuda::open),
        _ => absent("cuda"),
    }
    cfg_select! {
        feature = "hip" => gpus("hip", aureole::Hip::open),
        _ => absent("hip"),
    }
    cfg_select! {
        feature = "sim" => gpus("sim", aureole::Sim::<32>::open),
        _ => absent("sim"),
    }
    cfg_select! {
        feature = "mpi" => mpi(),
        _ => absent("mpi"),
    }
    if !cfg!(feature = "nvtx") {
        absent("nvtx");
    }
}

#[cfg(any(feature = "cuda", feature = "hip", feature = "sim"))]
fn gpus<D: aureole_gpu_runtime::Driver>(
    backend: &str,
    open: fn(usize) -> Result<aureole::Gpu<D>, aureole::DeviceError>,
) {
    let devices = match aureole::Gpu::<D>::devices() {
        Ok(devices) => devices,
        Err(error) => return println!("{backend}: {error}"),
    };
    println!("{backend}: {} device(s)", devices.len());
    for (ordinal, aureole::Device { name, memory }) in devices.iter().enumerate() {
        print!("  {ordinal}: {name}, {:.1} GiB", *memory as f64 / f64::from(1 << 30));
        match open(ordinal).map(|gpu| gpu.info().clone()) {
            Ok(aureole::DeviceInfo { shape, driver, compiler, .. }) => {
                println!(", {} processors of {} lanes", shape.processors, shape.lanes);
                println!("     driver: {driver}\n     compiler: {compiler}");
            }
            Err(error) => println!("\n     {error}"),
        }
    }
}

#[cfg(feature = "mpi")]
fn mpi() {
    use aureole::GpuVendor::{Amd, Nvidia};

    let mpi = match aureole::Mpi::init() {
        Ok(mpi) => mpi,
        Err(error) => return println!("mpi: {error}"),
    };
    let [cuda, rocm] =
        [Nvidia, Amd].map(|vendor| if mpi.is_gpu_aware(vendor) { "yes" } else { "no" });
    println!("mpi: {}", mpi.library());
    println!("  rank {} of {}", mpi.world().rank(), mpi.world().size());
    println!("  GPU-aware: CUDA {cuda}, ROCm {rocm}");
}
