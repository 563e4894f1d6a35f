// The CPU peers in C++: the parallel STL on TBB.

#include <algorithm>
#include <cstring>
#include <execution>
#include <numeric>
#include <vector>

#include "peer.h"

#ifndef _PSTL_PAR_BACKEND_TBB
#error "without TBB the parallel STL is serial"
#endif

template <class T> struct OnHost : Case {
  std::vector<T> in;
  OnHost(const void* input, size_t n)
      : in(static_cast<const T*>(input), static_cast<const T*>(input) + n) {}
};

struct Sum : OnHost<double> {
  using OnHost::OnHost;
  double run() override { return std::reduce(std::execution::par_unseq, in.begin(), in.end()); }
};

template <class T> struct Partition : OnHost<T> {
  std::vector<T> selected, rejected;
  Partition(const void* input, size_t n) : OnHost<T>(input, n), selected(n), rejected(n) {}
  double run() override {
    const auto ends =
        std::partition_copy(std::execution::par_unseq, this->in.begin(), this->in.end(),
                            selected.begin(), rejected.begin(), [](T value) { return value > 0; });
    return static_cast<double>(ends.first - selected.begin());
  }
  void output(void* to, size_t bytes) override { std::memcpy(to, selected.data(), bytes); }
};

Case* make_case(const std::string& name, const void* input, size_t n) {
  if (name == "sum/f64 tbb") return new Sum(input, n);
  if (name == "partition2/i32 tbb") return new Partition<int32_t>(input, n);
  if (name == "partition2/f64 tbb") return new Partition<double>(input, n);
  return nullptr;
}
