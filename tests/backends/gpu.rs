//! What only a GPU backend has: graphs, foreign kernels, and memory of its own.

use std::ffi::{c_int, c_void};

use aureole::{DeviceError, prelude::*};
use aureole_gpu_runtime::{Driver, Geometry, Gpu};
use aureole_test_support::{Need, Suite, needs};

type Result<T = ()> = std::result::Result<T, DeviceError>;
type Test<D> = fn(&Gpu<D>) -> Result;

pub fn add<D: Driver>(suite: &mut Suite, backend: &str, need: &Need) {
    let tests: [(_, Test<D>); 4] = [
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
    assert_eq!(x.host()?, [1]);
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
    // SAFETY: it is refused.
    let elsewhere = gpu
        .new_queue()?
        .interop(|scope| unsafe { scope.launch(&axpy, Geometry::linear(1, 1), &[]) });
    assert!(matches!(elsewhere, Err(DeviceError::Unsupported(_))));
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
