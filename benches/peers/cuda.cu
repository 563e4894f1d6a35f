// The GPU peers that need no library: the driver's own copies, allocation and launch, and
// hand-written kernels with no checks.

#include <cuda.h>

#include <cmath>
#include <vector>

#include "device.cuh"

struct Copy : OnDevice<double, int> {
  using OnDevice::OnDevice;
  double run() override {
    check(cudaMemcpyAsync(out, in, n * sizeof(double), cudaMemcpyDeviceToDevice, stream));
    check(cudaStreamSynchronize(stream));
    return 0;
  }
};

// A copy between the device and host memory, which is either pageable or pinned.
struct Transfer : OnDevice<double, int> {
  std::vector<double> pageable;
  double* locked = nullptr;
  bool is_upload;
  Transfer(const void* input, size_t len, bool is_upload, bool is_pinned)
      : OnDevice(input, len), pageable(is_pinned ? 0 : len, 1.0), is_upload(is_upload) {
    if (is_pinned) check(cudaHostAlloc(&locked, len * sizeof(double), cudaHostAllocDefault));
  }
  ~Transfer() override { check(cudaFreeHost(locked)); }
  double run() override {
    double* const host = locked != nullptr ? locked : pageable.data();
    const size_t bytes = n * sizeof(double);
    check(is_upload ? cudaMemcpyAsync(in, host, bytes, cudaMemcpyHostToDevice, stream)
                    : cudaMemcpyAsync(host, in, bytes, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    return 0;
  }
};

// An allocation and its release, directly or through the driver's own pool.
template <bool POOLED> struct Allocate : OnDevice<double, int> {
  using OnDevice::OnDevice;
  double run() override {
    void* block = nullptr;
    const size_t bytes = n * sizeof(double);
    check(POOLED ? cudaMallocAsync(&block, bytes, stream) : cudaMalloc(&block, bytes));
    check(POOLED ? cudaFreeAsync(block, stream) : cudaFree(block));
    return 0;
  }
};

static __global__ void axpy(const double* __restrict__ x, double* __restrict__ y, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += 0.5 * x[i];
}

struct Triad : OnDevice<double, int> {
  using OnDevice::OnDevice;
  double run() override {
    axpy<<<(n + 255) / 256, 256, 0, stream>>>(in, out, n);
    check(cudaStreamSynchronize(stream));
    return 0;
  }
};

static __global__ void nudge(double* y) { *y += 0.5; }

struct Launches : OnDevice<double, int> {
  cudaFunction_t function = nullptr;
  Launches(const void* input, size_t len) : OnDevice(input, len) {
    check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(nudge)));
  }
  double run() override {
    void* arguments[] = {&out};
    for (int k = 0; k < n; ++k) {
      if (cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr) != 0)
        std::abort();
    }
    return cuStreamSynchronize(stream);
  }
};

static __global__ void multiply(const unsigned* __restrict__ starts,
                                const unsigned* __restrict__ columns,
                                const double* __restrict__ values, const double* __restrict__ x,
                                double* __restrict__ y, unsigned n) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  const unsigned start = starts[row / 32], width = (starts[row / 32 + 1] - start) / 32;
  columns += start + row % 32;
  values += start + row % 32;
  double sum = 0;
#pragma unroll 4
  for (unsigned k = 0; k < width; ++k) sum = fma(values[32 * k], x[columns[32 * k]], sum);
  y[row] = sum;
}

// The input of the sparse product.
struct Matrix {
  size_t rows, entries;
  const unsigned *starts, *columns;
  const double *values, *x;
};

struct Product : OnDevice<double, int> {
  OnDevice<unsigned, int> starts, columns;
  OnDevice<double, int> values;
  explicit Product(const Matrix& a)
      : OnDevice(a.x, a.rows),
        starts(a.starts, (a.rows + 31) / 32 + 1),
        columns(a.columns, a.entries),
        values(a.values, a.entries) {}
  double run() override {
    multiply<<<(n + 255) / 256, 256, 0, stream>>>(starts.in, columns.in, values.in, in, out, n);
    check(cudaStreamSynchronize(stream));
    return 0;
  }
};

static __global__ void sum_neighbours(const double* __restrict__ u, double* __restrict__ v,
                                      int side) {
  const int k = 1 + blockIdx.x * blockDim.x + threadIdx.x,
            j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (k >= side - 1 || j >= side - 1) return;
  const int plane = side * side, p = (1 + blockIdx.z) * plane + j * side + k;
  v[p] = u[p - 1] + u[p] + u[p + 1] + u[p - side] + u[p + side] + u[p - plane] + u[p + plane];
}

struct Stencil : OnDevice<double, int> {
  using OnDevice::OnDevice;
  int side = std::lround(std::cbrt(n));
  double run() override {
    const unsigned inner = side - 2;
    sum_neighbours<<<dim3((inner + 63) / 64, (inner + 3) / 4, inner), dim3(64, 4), 0, stream>>>(
        in, out, side);
    check(cudaStreamSynchronize(stream));
    return 0;
  }
};

Case* make_case(const std::string& name, const void* input, size_t n) {
  if (name == "copy/f64 memcpy") return new Copy(input, n);
  if (name == "upload pageable") return new Transfer(input, n, true, false);
  if (name == "upload pinned") return new Transfer(input, n, true, true);
  if (name == "download pageable") return new Transfer(input, n, false, false);
  if (name == "download pinned") return new Transfer(input, n, false, true);
  if (name == "allocate/f64 malloc") return new Allocate<false>(input, n);
  if (name == "allocate/f64 async") return new Allocate<true>(input, n);
  if (name == "triad/f64 cuda") return new Triad(input, n);
  if (name == "launch driver") return new Launches(input, n);
  if (name == "spmv/f64 cuda") return new Product(*static_cast<const Matrix*>(input));
  if (name == "stencil/f64 cuda") return new Stencil(input, n);
  return nullptr;
}
