// PETSc's conjugate gradients with Jacobi's preconditioner. Each process is one rank.

#include <petscksp.h>

#include <cstring>

#include "peer.h"
#include "rows.h"

struct Solver : Case {
  Rows rows;
  Mat matrix = nullptr;
  Vec x = nullptr;
  Vec load = nullptr;
  KSP solver = nullptr;

  Solver(const Rows& rows, bool is_sliced) : rows(rows) {
    const int len = int(rows.len);
    check(PetscInitializeNoArguments());
    int end = 0;
    check(MPI_Scan(&len, &end, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD));
    const std::vector<int> columns = rows.narrow_columns();
    std::vector<int> own(len), foreign(len);
    for (int i = 0; i < len; ++i) {
      for (size_t k = rows.starts[i]; k < rows.starts[i + 1]; ++k) {
        ++(columns[k] >= end - len && columns[k] < end ? own : foreign)[i];
      }
    }
    const auto create = is_sliced ? MatCreateSELL : MatCreateAIJ;
    check(create(PETSC_COMM_WORLD, len, len, PETSC_DETERMINE, PETSC_DETERMINE, 0, own.data(), 0,
                 foreign.data(), &matrix));
    for (int i = 0, row = end - len; i < len; ++i, ++row) {
      const size_t first = rows.starts[i];
      check(MatSetValues(matrix, 1, &row, own[i] + foreign[i], &columns[first], rows.values + first,
                         INSERT_VALUES));
    }
    check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    check(MatCreateVecs(matrix, &x, &load));
    double* values = nullptr;
    check(VecGetArray(load, &values));
    std::memcpy(values, rows.load, rows.len * sizeof(double));
    check(VecRestoreArray(load, &values));

    PC preconditioner = nullptr;
    check(KSPCreate(PETSC_COMM_WORLD, &solver));
    check(KSPSetOperators(solver, matrix, matrix));
    check(KSPSetType(solver, KSPCG));
    check(KSPGetPC(solver, &preconditioner));
    check(PCSetType(preconditioner, PCJACOBI));
    check(KSPSetUp(solver));
  }
  ~Solver() override {
    KSPDestroy(&solver);
    VecDestroy(&load);
    VecDestroy(&x);
    MatDestroy(&matrix);
  }
  double run() override {
    PetscInt iterations = 0;
    // A whole solve ends by the same test as ours. The short ones that are timed are spared its
    // dot.
    check(KSPSetNormType(solver,
                         *rows.iterations > 1000 ? KSP_NORM_UNPRECONDITIONED : KSP_NORM_NATURAL));
    check(KSPSetTolerances(solver, *rows.rtol, 0, PETSC_MAX_REAL, PetscInt(*rows.iterations)));
    check(KSPSolve(solver, load, x));
    check(KSPGetIterationNumber(solver, &iterations));
    return iterations;
  }
  void output(void* to, size_t bytes) override {
    const double* values = nullptr;
    check(VecGetArrayRead(x, &values));
    std::memcpy(to, values, bytes);
    check(VecRestoreArrayRead(x, &values));
  }
};

Case* make_case(const std::string& name, const void* input, size_t /*n*/) {
  const Rows& rows = *static_cast<const Rows*>(input);
  if (name == "cg petsc-aij") return new Solver(rows, false);
  if (name == "cg petsc-sell") return new Solver(rows, true);
  return nullptr;
}
