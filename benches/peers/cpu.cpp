// The CPU peers in C++: the parallel STL on TBB, and OpenMP.

#include <algorithm>
#include <cstring>
#include <execution>
#include <functional>
#include <numeric>
#include <type_traits>
#include <vector>

#include "item.h"

#ifndef _PSTL_PAR_BACKEND_TBB
#error "without TBB the parallel STL is serial"
#endif

constexpr auto PARALLEL = std::execution::par_unseq;

template <class T> struct Arrays { std::vector<T> in, out, second, third, spare; };

// Runs `work` on an input and this many arrays of its length, of which the first is the output.
template <class T, class Work> Case* host_case(const void* input, size_t n, int arrays, Work work) {
  struct OnHost : Case {
    Arrays<T> all;
    Work work;
    explicit OnHost(Work work) : work(work) {}
    double run() override { return static_cast<double>(key(work(all))); }
    void output(void* to, size_t bytes) override { std::memcpy(to, all.out.data(), bytes); }
  };
  auto* const made = new OnHost(work);
  Arrays<T>& all = made->all;
  all.in.assign(static_cast<const T*>(input), static_cast<const T*>(input) + n);
  for (auto* each : {&all.out, &all.second, &all.third, &all.spare}) {
    each->resize(arrays-- > 0 ? n : 0);
  }
  return made;
}

template <class T> Wide<T> openmp_sum(Arrays<T>& all) {
  const T* const in = all.in.data();
  const size_t n = all.in.size();
  Wide<T> sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (size_t i = 0; i < n; ++i) sum += in[i];
  return sum;
}

template <class T> T openmp_min(Arrays<T>& all) {
  const T* const in = all.in.data();
  const size_t n = all.in.size();
  T least = in[0];
#pragma omp parallel for simd reduction(min : least)
  for (size_t i = 0; i < n; ++i) least = in[i] < least ? in[i] : least;
  return least;
}

template <class T> T openmp_max(Arrays<T>& all) {
  const T* const in = all.in.data();
  const size_t n = all.in.size();
  T most = in[0];
#pragma omp parallel for simd reduction(max : most)
  for (size_t i = 0; i < n; ++i) most = in[i] > most ? in[i] : most;
  return most;
}

template <class T> T openmp_scan(Arrays<T>& all) {
  const T* const in = all.in.data();
  T* const out = all.out.data();
  const size_t n = all.in.size();
  T sum = 0;
#pragma omp parallel for simd reduction(inscan, + : sum)
  for (size_t i = 0; i < n; ++i) {
    sum += in[i];
#pragma omp scan inclusive(sum)
    out[i] = sum;
  }
  return sum;
}

template <class T> Case* of_numbers(const std::string& name, const void* input, size_t n) {
  if (name == "sum openmp") return host_case<T>(input, n, 0, openmp_sum<T>);
  if (name == "min openmp") return host_case<T>(input, n, 0, openmp_min<T>);
  if (name == "max openmp") return host_case<T>(input, n, 0, openmp_max<T>);
  if (name == "scan openmp") return host_case<T>(input, n, 1, openmp_scan<T>);
  if (name == "min tbb") {
    return host_case<T>(input, n, 0, [](auto& all) {
      return *std::min_element(PARALLEL, all.in.begin(), all.in.end());
    });
  }
  if (name == "max tbb") {
    return host_case<T>(input, n, 0, [](auto& all) {
      return *std::max_element(PARALLEL, all.in.begin(), all.in.end());
    });
  }
  if (name == "argmax tbb") {
    return host_case<T>(input, n, 0, [](auto& all) {
      return std::max_element(PARALLEL, all.in.begin(), all.in.end()) - all.in.begin();
    });
  }
  return nullptr;
}

template <class T> Case* of_items(const std::string& name, const void* input, size_t n) {
  if (name == "sum tbb") {
    return host_case<T>(input, n, 0, [](auto& all) {
      return std::reduce(PARALLEL, all.in.begin(), all.in.end(), Wide<T>{}, std::plus<Wide<T>>{});
    });
  }
  if (name == "scan tbb") {
    return host_case<T>(input, n, 1, [](auto& all) {
      return std::inclusive_scan(PARALLEL, all.in.begin(), all.in.end(), all.out.begin(),
                                 std::plus<T>{}, T{})[-1];
    });
  }
  if (name == "select tbb") {
    return host_case<T>(input, n, 1, [](auto& all) {
      return std::copy_if(PARALLEL, all.in.begin(), all.in.end(), all.out.begin(), IsHigh{}) -
             all.out.begin();
    });
  }
  // The standard has no three-way partition, so that one is two of these.
  const auto in_two = [](auto first, auto last, auto& selected, auto& rejected, auto test) {
    return std::partition_copy(PARALLEL, first, last, selected.begin(), rejected.begin(), test);
  };
  if (name == "partition2 tbb") {
    return host_case<T>(input, n, 2, [=](auto& all) {
      return in_two(all.in.begin(), all.in.end(), all.out, all.second, IsHigh{}).first -
             all.out.begin();
    });
  }
  if (name == "partition3 tbb") {
    return host_case<T>(input, n, 4, [=](auto& all) {
      const auto ends = in_two(all.in.begin(), all.in.end(), all.out, all.spare, IsHigh{});
      in_two(all.spare.begin(), ends.second, all.second, all.third, IsLow{});
      return ends.first - all.out.begin();
    });
  }
  if constexpr (std::is_arithmetic_v<T>) return of_numbers<T>(name, input, n);
  return nullptr;
}

Case* make_case(const std::string& name, const void* input, size_t n) {
  return by_type(name, [=](auto item, const std::string& rest) {
    return of_items<decltype(item)>(rest, input, n);
  });
}
