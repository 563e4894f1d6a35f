// Conjugate gradients with Jacobi's preconditioner, on cuSPARSE and cuBLAS. The scalars stay on the
// device, and the host looks at the residual only after each batch of iterations.

#include <cublas_v2.h>
#include <cusparse.h>

#include <algorithm>

#include "device.cuh"
#include "rows.h"

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) std::abort();
}
static void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) std::abort();
}

struct Scalars {
  double rr, rz, last_rz, pq, alpha, minus_alpha;
};

static __global__ void find_alpha(Scalars* all) {
  all->alpha = all->rz / all->pq;
  all->minus_alpha = -all->alpha;
  all->last_rz = all->rz;
}

static __global__ void precondition(const double* __restrict__ r,
                                    const double* __restrict__ inverse_diagonal,
                                    double* __restrict__ z, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) z[i] = r[i] * inverse_diagonal[i];
}

// cuBLAS would take two passes for this.
static __global__ void turn(const Scalars* __restrict__ all, const double* __restrict__ z,
                            double* __restrict__ p, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) p[i] = z[i] + all->rz / all->last_rz * p[i];
}

// The load is in `in`, and the solution in `out`.
struct Solver : OnDevice<double, Scalars> {
  static constexpr size_t BATCH = 8;
  static constexpr double ONE = 1, ZERO = 0;
  Rows rows;
  std::vector<void*> blocks;
  double *inverse_diagonal, *r, *z, *p, *q;
  cublasHandle_t blas = nullptr;
  cusparseHandle_t sparse = nullptr;
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t from = nullptr, to = nullptr;

  template <class T> T* upload(const T* items, size_t len) {
    check(cudaMalloc(&blocks.emplace_back(), len * sizeof(T)));
    check(cudaMemcpy(blocks.back(), items, len * sizeof(T), cudaMemcpyHostToDevice));
    return static_cast<T*>(blocks.back());
  }

  explicit Solver(const Rows& rows) : OnDevice(rows.load, rows.len), rows(rows) {
    std::vector<double> inverses(n);
    for (int i = 0; i < n; ++i) {
      const size_t* const columns = rows.columns;
      const size_t* own =
          std::find(columns + rows.starts[i], columns + rows.starts[i + 1], size_t(i));
      inverses[i] = 1 / rows.values[own - columns];
    }
    for (double** vector : {&inverse_diagonal, &r, &z, &p, &q})
      *vector = upload(inverses.data(), n);

    check(cublasCreate(&blas));
    check(cublasSetStream(blas, stream));
    check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    check(cusparseCreate(&sparse));
    check(cusparseSetStream(sparse, stream));
    int* const starts = upload(rows.narrow_starts().data(), n + 1);
    int* const columns = upload(rows.narrow_columns().data(), rows.entries());
    check(cusparseCreateCsr(&matrix, n, n, int64_t(rows.entries()), starts, columns,
                            upload(rows.values, rows.entries()), CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    check(cusparseCreateDnVec(&from, n, p, CUDA_R_64F));
    check(cusparseCreateDnVec(&to, n, q, CUDA_R_64F));
    check(cudaDeviceSynchronize());
    product(cusparseSpMV_bufferSize, &scratch_bytes);
    check(cudaMalloc(&scratch, scratch_bytes));
    product(cusparseSpMV_preprocess, scratch);
  }
  ~Solver() override {
    check(cusparseDestroyDnVec(to));
    check(cusparseDestroyDnVec(from));
    check(cusparseDestroySpMat(matrix));
    check(cusparseDestroy(sparse));
    check(cublasDestroy(blas));
    for (void* block : blocks) check(cudaFree(block));
  }

  template <class Step, class Last> void product(Step step, Last last) {
    check(step(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &ONE, matrix, from, &ZERO, to, CUDA_R_64F,
               CUSPARSE_SPMV_ALG_DEFAULT, last));
  }
  void find_z() {
    precondition<<<(n + 255) / 256, 256, 0, stream>>>(r, inverse_diagonal, z, n);
    check(cublasDdot(blas, n, r, 1, z, 1, &on_device->rz));
  }
  double find_rr() {
    check(cublasDdot(blas, n, r, 1, r, 1, &on_device->rr));
    return copy_back().rr;
  }
  double run() override {
    check(cudaMemsetAsync(out, 0, n * sizeof(double), stream));
    check(cublasDcopy(blas, n, in, 1, r, 1));
    find_z();
    check(cublasDcopy(blas, n, z, 1, p, 1));
    const double goal = *rows.rtol * *rows.rtol * find_rr();
    for (size_t iteration = 1;; ++iteration) {
      product(cusparseSpMV, scratch);
      check(cublasDdot(blas, n, p, 1, q, 1, &on_device->pq));
      find_alpha<<<1, 1, 0, stream>>>(on_device);
      check(cublasDaxpy(blas, n, &on_device->alpha, p, 1, out, 1));
      check(cublasDaxpy(blas, n, &on_device->minus_alpha, q, 1, r, 1));
      const bool is_last = iteration == *rows.iterations;
      if ((is_last || iteration % BATCH == 0) && (find_rr() <= goal || is_last))
        return double(iteration);
      find_z();
      turn<<<(n + 255) / 256, 256, 0, stream>>>(on_device, z, p, n);
    }
  }
};

Case* make_case(const std::string& name, const void* input, size_t /*n*/) {
  return name == "cg cusparse" ? new Solver(*static_cast<const Rows*>(input)) : nullptr;
}
