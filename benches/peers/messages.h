// An update of single values in plain MPI, with persistent requests, which receives in place.

#pragma once

#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

#include <vector>

#include "mesh.h"
#include "peer.h"

struct Messages {
  // What is to be packed.
  std::vector<int> items;
  // By rank, the ghosts and the packed items.
  std::vector<int> counts, starts, sent, firsts;
  std::vector<MPI_Request> receives, sends;

  explicit Messages(const Mesh& mesh) {
    int size = 0;
    check(MPI_Comm_size(MPI_COMM_WORLD, &size));
    counts = starts = sent = firsts = std::vector<int>(size);
    std::vector<int> wanted;
    for (size_t k = 0; k < mesh.ghosts; ++k) {
      if (counts[mesh.sources[2 * k]]++ == 0) starts[mesh.sources[2 * k]] = int(k);
      wanted.push_back(int(mesh.sources[2 * k + 1]));
    }
    check(MPI_Alltoall(counts.data(), 1, MPI_INT, sent.data(), 1, MPI_INT, MPI_COMM_WORLD));
    for (int rank = 1; rank < size; ++rank) firsts[rank] = firsts[rank - 1] + sent[rank - 1];
    items.resize(firsts.back() + sent.back());
    check(MPI_Alltoallv(wanted.data(), counts.data(), starts.data(), MPI_INT, items.data(),
                        sent.data(), firsts.data(), MPI_INT, MPI_COMM_WORLD));
  }
  ~Messages() {
    for (auto* requests : {&receives, &sends}) {
      for (MPI_Request& request : *requests) MPI_Request_free(&request);
    }
  }
  void connect(const double* packed, double* ghosts) {
    for (int rank = 0; rank < int(counts.size()); ++rank) {
      if (counts[rank] > 0) {
        check(MPI_Recv_init(ghosts + starts[rank], counts[rank], MPI_DOUBLE, rank, 0,
                            MPI_COMM_WORLD, &receives.emplace_back()));
      }
      if (sent[rank] > 0) {
        check(MPI_Send_init(packed + firsts[rank], sent[rank], MPI_DOUBLE, rank, 0, MPI_COMM_WORLD,
                            &sends.emplace_back()));
      }
    }
  }
  template <class Pack> void exchange(Pack pack) {
    check(MPI_Startall(int(receives.size()), receives.data()));
    pack();
    check(MPI_Startall(int(sends.size()), sends.data()));
    check(MPI_Waitall(int(receives.size()), receives.data(), MPI_STATUSES_IGNORE));
    check(MPI_Waitall(int(sends.size()), sends.data(), MPI_STATUSES_IGNORE));
  }
};
