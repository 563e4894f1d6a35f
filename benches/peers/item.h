// What the peers of the algorithms share. `item.rs` has the same types and tests.

#pragma once

#include <cstdint>
#include <string>

#include "peer.h"

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

struct Triple {
  int32_t key, second, third;
};
ANYWHERE inline Triple operator+(Triple a, Triple b) {
  return {a.key + b.key, a.second + b.second, a.third + b.third};
}

template <class T> ANYWHERE T key(T item) { return item; }
ANYWHERE inline int32_t key(Triple item) { return item.key; }

template <class T> struct Widened { using Type = T; };
template <> struct Widened<int32_t> { using Type = int64_t; };
template <class T> using Wide = typename Widened<T>::Type;

struct IsHigh {
  template <class T> ANYWHERE bool operator()(T item) const { return key(item) > 0; }
};
struct IsLow {
  template <class T> ANYWHERE bool operator()(T item) const { return key(item) < -250; }
};

// The input of a segmented sum.
struct Segmented {
  size_t len, segments;
  const double* items;
  const int32_t* offsets;
};

// Calls `make(T{}, rest)` for a name such as "scan/i32 cub", where `rest` is "scan cub".
template <class Make> Case* by_type(const std::string& name, Make make) {
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return nullptr;
  const size_t space = name.find(' ');
  const std::string type = name.substr(slash + 1, space - slash - 1);
  const std::string rest = name.substr(0, slash) + name.substr(space);
  if (type == "i32") return make(int32_t{}, rest);
  if (type == "f64") return make(double{}, rest);
  return make(Triple{}, rest);
}
