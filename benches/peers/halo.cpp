// The halo peers: PetscSF, and plain MPI with persistent requests. Each process is one rank.

#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <petscsf.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "peer.h"

// The input of every case.
struct Mesh {
  size_t owned, ghosts, width;
  // For each ghost, its owner and its index there. The ghosts of one owner are together.
  const size_t* sources;
  const double* values;
};

static void check(int code) {
  if (code != 0) std::abort();
}

struct Halo : Case {
  Mesh mesh;
  std::vector<double> values;
  explicit Halo(const Mesh& mesh)
      : mesh(mesh), values(mesh.values, mesh.values + (mesh.owned + mesh.ghosts) * mesh.width) {}
  double* ghosts() { return values.data() + mesh.owned * mesh.width; }
  void output(void* to, size_t bytes) override { std::memcpy(to, values.data(), bytes); }
};

struct Forest : Halo {
  PetscSF forest = nullptr;
  MPI_Datatype row = MPI_DOUBLE;
  std::vector<PetscSFNode> roots;
  explicit Forest(const Mesh& mesh) : Halo(mesh) {
    check(PetscInitializeNoArguments());
    for (size_t k = 0; k < mesh.ghosts; ++k) {
      roots.push_back({PetscInt(mesh.sources[2 * k]), PetscInt(mesh.sources[2 * k + 1])});
    }
    if (mesh.width > 1) {
      check(MPI_Type_contiguous(int(mesh.width), MPI_DOUBLE, &row));
      check(MPI_Type_commit(&row));
    }
    set_up();
  }
  ~Forest() override { PetscSFDestroy(&forest); }
  void set_up() {
    check(PetscSFDestroy(&forest));
    check(PetscSFCreate(PETSC_COMM_WORLD, &forest));
    check(PetscSFSetGraph(forest, PetscInt(mesh.owned), PetscInt(mesh.ghosts), nullptr,
                          PETSC_USE_POINTER, roots.data(), PETSC_USE_POINTER));
    check(PetscSFSetUp(forest));
  }
  double run() override {
    check(PetscSFBcastBegin(forest, row, values.data(), ghosts(), MPI_REPLACE));
    check(PetscSFBcastEnd(forest, row, values.data(), ghosts(), MPI_REPLACE));
    return 0;
  }
};

struct ForestSum : Forest {
  using Forest::Forest;
  double run() override {
    check(PetscSFReduceBegin(forest, row, ghosts(), values.data(), MPI_SUM));
    check(PetscSFReduceEnd(forest, row, ghosts(), values.data(), MPI_SUM));
    return 0;
  }
};

// Both sides finish their set-up in the first exchange.
struct NewForest : Forest {
  using Forest::Forest;
  double run() override {
    set_up();
    return Forest::run();
  }
};

// An update of single values, which are received in place.
struct Plain : Halo {
  std::vector<int> items;
  std::vector<double> packed;
  std::vector<MPI_Request> receives, sends;
  explicit Plain(const Mesh& mesh) : Halo(mesh) {
    int size = 0;
    check(MPI_Comm_size(MPI_COMM_WORLD, &size));
    std::vector<int> wanted, counts(size), starts(size), sent(size), firsts(size);
    for (size_t k = 0; k < mesh.ghosts; ++k) {
      if (counts[mesh.sources[2 * k]]++ == 0) starts[mesh.sources[2 * k]] = int(k);
      wanted.push_back(int(mesh.sources[2 * k + 1]));
    }
    check(MPI_Alltoall(counts.data(), 1, MPI_INT, sent.data(), 1, MPI_INT, MPI_COMM_WORLD));
    for (int rank = 1; rank < size; ++rank) firsts[rank] = firsts[rank - 1] + sent[rank - 1];
    items.resize(firsts.back() + sent.back());
    packed.resize(items.size());
    check(MPI_Alltoallv(wanted.data(), counts.data(), starts.data(), MPI_INT, items.data(),
                        sent.data(), firsts.data(), MPI_INT, MPI_COMM_WORLD));
    for (int rank = 0; rank < size; ++rank) {
      if (counts[rank] > 0) {
        check(MPI_Recv_init(ghosts() + starts[rank], counts[rank], MPI_DOUBLE, rank, 0,
                            MPI_COMM_WORLD, &receives.emplace_back()));
      }
      if (sent[rank] > 0) {
        check(MPI_Send_init(&packed[firsts[rank]], sent[rank], MPI_DOUBLE, rank, 0, MPI_COMM_WORLD,
                            &sends.emplace_back()));
      }
    }
  }
  ~Plain() override {
    for (auto* requests : {&receives, &sends}) {
      for (MPI_Request& request : *requests) MPI_Request_free(&request);
    }
  }
  double run() override {
    check(MPI_Startall(int(receives.size()), receives.data()));
    for (size_t k = 0; k < items.size(); ++k) packed[k] = values[items[k]];
    check(MPI_Startall(int(sends.size()), sends.data()));
    check(MPI_Waitall(int(receives.size()), receives.data(), MPI_STATUSES_IGNORE));
    check(MPI_Waitall(int(sends.size()), sends.data(), MPI_STATUSES_IGNORE));
    return 0;
  }
};

Case* make_case(const std::string& name, const void* input, size_t /*n*/) {
  const Mesh& mesh = *static_cast<const Mesh*>(input);
  if (name == "update petscsf") return new Forest(mesh);
  if (name == "accumulate petscsf") return new ForestSum(mesh);
  if (name == "set-up petscsf") return new NewForest(mesh);
  if (name == "update mpi" && mesh.width == 1) return new Plain(mesh);
  return nullptr;
}
