// The halo peers: PetscSF, and plain MPI with persistent requests. Each process is one rank.

#include <petscsf.h>

#include <cstring>

#include "messages.h"
#include "peer.h"

struct Halo : Case {
  Mesh mesh;
  std::vector<double> values;
  explicit Halo(const Mesh& mesh) : mesh(mesh), values(mesh.values, mesh.values + mesh.len()) {}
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

struct Plain : Halo {
  Messages messages;
  std::vector<double> packed;
  explicit Plain(const Mesh& mesh) : Halo(mesh), messages(mesh), packed(messages.items.size()) {
    messages.connect(packed.data(), ghosts());
  }
  double run() override {
    messages.exchange([&] {
      for (size_t k = 0; k < packed.size(); ++k) packed[k] = values[messages.items[k]];
    });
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
