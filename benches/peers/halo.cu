// The halo peers on a GPU. Each process is one rank.

#include <cstring>

#include "device.cuh"
#include "messages.h"

static __global__ void gather(const double* __restrict__ from, const int* __restrict__ items,
                              double* __restrict__ to, int n) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k < n) to[k] = from[items == nullptr ? k : items[k]];
}

// The values are in `in`, and `out` has room for the messages.
struct Halo : OnDevice<double, int> {
  Messages messages;
  OnDevice<int, int> items;
  double* ghosts;
  explicit Halo(const Mesh& mesh)
      : OnDevice(mesh.values, mesh.len()),
        messages(mesh),
        items(messages.items.data(), messages.items.size()),
        ghosts(in + mesh.owned) {}
  void move(const double* from, const int* list, double* to, int count) {
    gather<<<(count + 255) / 256, 256, 0, stream>>>(from, list, to, count);
  }
  void output(void* to, size_t bytes) override {
    check(cudaMemcpy(to, in, bytes, cudaMemcpyDeviceToHost));
  }
};

// A CUDA-aware MPI is given the device's buffers.
struct Aware : Halo {
  explicit Aware(const Mesh& mesh) : Halo(mesh) { messages.connect(out, ghosts); }
  double run() override {
    messages.exchange([&] {
      move(in, items.in, out, items.n);
      wait();
    });
    return 0;
  }
};

// TRUST's staging, for one rank that stands for 12 neighbours: a launch to pack each and one to
// unpack each, and one pageable buffer for both directions, which crosses the bus whole each way.
// The wire is a copy on the host, or else free.
struct Staged : Halo {
  static constexpr int NEIGHBOURS = 12;
  std::vector<double> stage;
  bool has_wire;
  Staged(const Mesh& mesh, bool has_wire) : Halo(mesh), stage(2 * items.n), has_wire(has_wire) {}
  double run() override {
    const int each = items.n / NEIGHBOURS, received = has_wire ? items.n : 0;
    const size_t bytes = stage.size() * sizeof(double);
    for (int k = 0; k < items.n; k += each) move(in, items.in + k, out + k, each);
    check(cudaMemcpyAsync(stage.data(), out, bytes, cudaMemcpyDeviceToHost, stream));
    wait();
    std::memcpy(stage.data() + items.n, stage.data(), received * sizeof(double));
    check(cudaMemcpyAsync(out, stage.data(), bytes, cudaMemcpyHostToDevice, stream));
    for (int k = 0; k < items.n; k += each) move(out + received + k, nullptr, ghosts + k, each);
    return wait();
  }
};

Case* make_case(const std::string& name, const void* input, size_t /*n*/) {
  const Mesh& mesh = *static_cast<const Mesh*>(input);
  if (name == "update cuda-mpi") return new Aware(mesh);
  if (name == "update trust") return new Staged(mesh, false);
  if (name == "update trust+wire") return new Staged(mesh, true);
  return nullptr;
}
