// The interface through which the benchmark drives a C++ peer. `peer.rs` is the other side.

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

// For the codes of MPI and PETSc.
inline void check(int code) {
  if (code != 0) std::abort();
}

struct Case {
  virtual ~Case() = default;
  // Does the timed work, and returns when the host holds the answer.
  virtual double run() = 0;
  // Copies the start of the output array to the host.
  virtual void output(void* /*to*/, size_t /*bytes*/) {}
};

// Copies the input, and allocates all that the case needs. `name` is the case, a space, and the
// peer. It returns null if it has no such case.
Case* make_case(const std::string& name, const void* input, size_t n);

extern "C" Case* peer_open(const char* name, const void* input, size_t n) {
  return make_case(name, input, n);
}
extern "C" double peer_run(Case* each) { return each->run(); }
extern "C" void peer_output(Case* each, void* to, size_t bytes) { each->output(to, bytes); }
extern "C" void peer_close(Case* each) { delete each; }
