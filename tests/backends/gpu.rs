//! What only a GPU backend has: graphs, foreign kernels, and memory of its own.

use std::{
    assert_matches,
    ffi::{c_int, c_void},
};

use aureole::{DeviceError, Node, prelude::*};
use aureole_gpu_runtime::{Driver, Geometry, Gpu};
use aureole_test_support::{Need, Suite, needs};

type Result<T = ()> = std::result::Result<T, DeviceError>;
type Test<D> = fn(&Gpu<D>) -> Result;

pub fn add<D: Driver>(suite: &mut Suite, backend: &str, need: &Need) {
    let tests: [(_, Test<D>); 5] = [
        ("devices_are_listed_and_dealt_out", devices_are_listed_and_dealt_out),
        ("other_devices_are_refused", other_devices_are_refused),
        ("repeated_sequences_become_graphs", repeated_sequences_become_graphs),
        ("foreign_kernels_keep_their_place", foreign_kernels_keep_their_place),
        ("bad_foreign_source_gives_its_log", bad_foreign_source_gives_its_log),
    ];
    for (name, test) in tests {
        suite.add(&format!("{backend}::gpu::{name}"), &[need], move || {
            test(&Gpu::new().unwrap()).unwrap()
        });
    }
}

fn other_devices_are_refused<D: Driver>(gpu: &Gpu<D>) -> Result {
    let (other, mut x) = (Gpu::<D>::new()?, Array::from_vec(gpu, vec![1])?);
    assert_eq!(other.for_each(1, kernel!([&mut x], |i| x[i] = 2)), Err(DeviceError::WrongBackend));
    assert_eq!(x.prefetch_to_host(&other), Err(DeviceError::WrongBackend));
    // A copy between them goes through the host.
    let mut y = Array::zeros(&other, 1)?;
    x.release_host().and_then(|()| y.copy_from(&x))?;
    assert_eq!([x.host()?, y.host()?], [[1]; 2]);
    Ok(())
}

fn devices_are_listed_and_dealt_out<D: Driver>(gpu: &Gpu<D>) -> Result {
    let devices = Gpu::<D>::devices()?;
    assert_eq!((&devices[0].name, devices[0].memory), (&gpu.info().name, gpu.info().memory));
    assert!(!devices[0].name.is_empty() && devices[0].memory >= 1 << 30);
    let last = Node { rank: 2 * devices.len() - 1, size: 2 * devices.len() };
    assert_eq!(Gpu::<D>::for_node(last)?.info().ordinal, devices.len() - 1);
    assert!(Gpu::<D>::open(devices.len()).unwrap_err().to_string().contains("there is no device"));
    Ok(())
}

/// The simulator runs a queue only as far as is waited for, so a later kernel on the copying queue can
/// tell whether it was.
pub fn prefetches_wait_for_no_later_work(gpu: &aureole_backend_sim::Sim) -> Result {
    const GATE: &str =
        r#"extern "C" __global__ void gate(unsigned* flags) { flags[1] = flags[0]; }"#;
    let (side, mut x, mut y) = (gpu.new_queue()?, Array::zeros(gpu, 100)?, Array::zeros(gpu, 100)?);
    let (gate, mut flags) = (side.compile(GATE, "gate")?, Array::<u32, _>::pinned(&side, 2)?);
    let increment = |x: &mut Array<u32, _>| gpu.for_each(100, kernel!([&mut x], |i| x[i] += 1));
    for array in [&mut x, &mut y] {
        increment(array).and_then(|()| array.host_mut().map(drop))?;
    }
    increment(&mut y)?;
    x.prefetch_to_device(&side)?;
    y.prefetch_to_host(&side)?;
    let open = side.interop(|scope| {
        let flags = scope.write(&mut flags)?;
        // SAFETY: it has two flags.
        unsafe { scope.launch(&gate, Geometry::linear(1, 1), &[&flags.addr()]).map(|()| flags) }
    })?;
    increment(&mut x)?;
    assert_eq!([x.host()?, y.host()?], [[2; 100]; 2]);
    // SAFETY: the flag is in pinned memory, and the kernel is not running.
    unsafe { open.write(1) };
    assert_eq!(flags.host()?, [1, 1]);
    Ok(())
}

fn repeated_sequences_become_graphs<D: Driver>(gpu: &Gpu<D>) -> Result {
    let mut x = Array::<usize, _>::zeros(gpu, 1)?;
    let mut step = |amount: usize| {
        gpu.record(|| {
            (0..3).try_for_each(|_| gpu.for_each(1, kernel!([amount, &mut x], |i| x[i] += amount)))
        })
    };
    (0..10).try_for_each(|round| step(round % 2))?;
    assert_eq!(gpu.replays(), 8);
    // More sequences than are kept make room for new ones in the end.
    (0..4400).try_for_each(|round| step(2 + round / 2))?;
    assert_eq!(gpu.replays(), 8 + 62 + 64);
    assert_eq!(x.host()?, [3 * (5 + 2 * (2..2202).sum::<usize>())]);
    Ok(())
}

const AXPY: &str = r#"extern "C" __global__ void axpy(unsigned n, double a, const double* x, double* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"#;

fn foreign_kernels_keep_their_place<D: Driver>(gpu: &Gpu<D>) -> Result {
    let (axpy, x, mut y) = (
        gpu.compile(AXPY, "axpy")?,
        Array::from_vec(gpu, vec![1.0; 100])?,
        Array::zeros(gpu, 100)?,
    );
    let triple =
        |y: &mut Array<f64, _>| gpu.for_each(100, kernel!([&mut y], |i| y[i] = 3.0 * y[i] + 1.0));
    for _ in 0..3 {
        gpu.record(|| {
            triple(&mut y)?;
            gpu.interop(|scope| {
                let (x, y) = (scope.read(&x)?.addr(), scope.write(&mut y)?.addr());
                // SAFETY: the arguments have the parameters' types, and both arrays 100 elements.
                unsafe { scope.launch(&axpy, Geometry::linear(2, 64), &[&100_u32, &2.0, &x, &y]) }
            })?;
            triple(&mut y)
        })?;
    }
    assert_eq!(y.host()?, [910.0; 100]);
    y.host_mut()?[0] = 1.0;
    let (lent, report) =
        profile::measure(|| gpu.interop(|scope| scope.overwrite(&mut y).map(drop)));
    assert_eq!((lent, report.total(profile::Activity::Upload).calls), (Ok(()), 0));
    // SAFETY: it is refused.
    let elsewhere = gpu
        .new_queue()?
        .interop(|scope| unsafe { scope.launch(&axpy, Geometry::linear(1, 1), &[]) });
    assert_matches!(elsewhere, Err(DeviceError::Unsupported(_)));
    Ok(())
}

fn bad_foreign_source_gives_its_log<D: Driver>(gpu: &Gpu<D>) -> Result {
    let error = gpu.compile(&AXPY.replace("x[i]", "missing[i]"), "axpy").err().unwrap().to_string();
    assert!(error.contains("gpu.rs:") && error.contains("missing"), "{error}");
    assert!(gpu.compile(AXPY, "other").is_err() && gpu.compile(AXPY, "axpy); (").is_err());
    Ok(())
}

pub fn add_cublas(suite: &mut Suite) {
    // SAFETY: loading NVIDIA's library has no preconditions.
    let library = [13, 12].into_iter().find_map(|major| unsafe {
        libloading::Library::new(format!("libcublas.so.{major}")).ok()
    });
    let found =
        Need::new("cublas", library.as_ref().map(drop).ok_or("no libcublas was found".into()));
    suite.add("cuda::gpu::cublas_shares_the_stream", &[&needs::cuda(), &found], || {
        cublas_shares_the_stream(Box::leak(Box::new(library.unwrap()))).unwrap();
    });
}

fn cublas_shares_the_stream(cublas: &libloading::Library) -> Result {
    type Handle = *mut c_void;
    const N: usize = 1 << 24;
    let gpu = aureole_backend_cuda::Cuda::new()?;
    let mut x = Array::<f64, _>::zeros(&gpu, N)?;
    gpu.for_each(N, kernel!([&mut x], |i| x[i] = 1.0))?;
    // SAFETY: the signatures are those of `cublas_api.h`, and the array has `N` elements.
    gpu.interop(|scope| unsafe {
        let create =
            cublas.get::<unsafe extern "C" fn(*mut Handle) -> c_int>("cublasCreate_v2").unwrap();
        let set_stream = cublas
            .get::<unsafe extern "C" fn(Handle, Handle) -> c_int>("cublasSetStream_v2")
            .unwrap();
        let scale = cublas
            .get::<unsafe extern "C" fn(Handle, c_int, *const f64, *mut f64, c_int) -> c_int>(
                "cublasDscal_v2",
            )
            .unwrap();
        let destroy =
            cublas.get::<unsafe extern "C" fn(Handle) -> c_int>("cublasDestroy_v2").unwrap();
        let (mut handle, x) = (std::ptr::null_mut(), scope.write(&mut x)?);
        assert_eq!(
            [
                create(&mut handle),
                set_stream(handle, scope.stream()),
                scale(handle, N as c_int, &3.0, x, 1),
                destroy(handle)
            ],
            [0; 4]
        );
        Ok::<_, DeviceError>(())
    })?;
    assert_eq!(gpu.reduce(N, Sum, kernel!([&x], |i| x[i]))?, 3.0 * N as f64);
    Ok(())
}
