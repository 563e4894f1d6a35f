// The algorithms' peers in CUB.

#include <thrust/iterator/counting_iterator.h>

#include <cmath>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#include <memory>

#include "device.cuh"
#include "item.h"

// How the answer reaches the host. Arcane copies it.
enum class Return : std::uint8_t { COPIED, MAPPED, POLLED };

// Runs `call(arrays, answer)`, which is a call of CUB on the arrays' scratch.
template <class T, class Answer, Return HOW, class Call> struct Cub : OnDevice<T, Answer> {
  Call call;
  Cub(const void* input, size_t len, Call call) : OnDevice<T, Answer>(input, len), call(call) {
    launch();
    check(cudaMalloc(&this->scratch, this->scratch_bytes));
  }
  void launch() { check(call(*this, HOW == Return::COPIED ? this->on_device : this->pinned)); }
  double run() override {
    if constexpr (HOW == Return::POLLED) {
      volatile Answer& answer = *this->pinned;
      answer = NAN;
      launch();
      while (std::isnan(answer)) {
      }
      return answer;
    } else {
      launch();
      return static_cast<double>(key(HOW == Return::MAPPED ? this->wait() : this->copy_back()));
    }
  }
};

template <class T, class Answer, Return HOW = Return::COPIED, class Call>
Case* cub_case(const void* input, size_t n, Call call) {
  return new Cub<T, Answer, HOW, Call>(input, n, call);
}

// Device memory that a case's closure keeps.
template <class T> std::shared_ptr<T> allocate(size_t n, const T* from = nullptr) {
  T* items = nullptr;
  check(cudaMalloc(&items, n * sizeof(T)));
  if (from != nullptr) check(cudaMemcpy(items, from, n * sizeof(T), cudaMemcpyHostToDevice));
  return {items, cudaFree};
}

#define SCRATCH(arrays) (arrays).scratch, (arrays).scratch_bytes

struct Counts {
  int first, second;
};
static int key(Counts counts) { return counts.first; }

template <class T> struct IsHighAt {
  const T* items;
  __device__ bool operator()(size_t i) const { return IsHigh{}(items[i]); }
};

template <class T> Case* of_numbers(const std::string& name, const void* input, size_t n) {
  if (name == "min cub") {
    return cub_case<T, T>(input, n, [](auto& a, T* least) {
      return cub::DeviceReduce::Min(SCRATCH(a), a.in, least, a.n, a.stream);
    });
  }
  if (name == "max cub") {
    return cub_case<T, T>(input, n, [](auto& a, T* most) {
      return cub::DeviceReduce::Max(SCRATCH(a), a.in, most, a.n, a.stream);
    });
  }
  if (name == "argmax cub") {
    return cub_case<T, int64_t>(input, n, [](auto& a, int64_t* index) {
      return cub::DeviceReduce::ArgMax(SCRATCH(a), a.in, a.out, index, a.n, a.stream);
    });
  }
  if (name == "select-index cub") {
    return cub_case<T, int>(input, n, [out = allocate<size_t>(n)](auto& a, int* count) {
      const thrust::counting_iterator<size_t> indices(0);
      return cub::DeviceSelect::If(SCRATCH(a), indices, out.get(), count, a.n, IsHighAt<T>{a.in},
                                   a.stream);
    });
  }
  if (name == "select-flagged cub") {
    const auto flags = allocate<bool>(n);
    return cub_case<T, int>(input, n, [=](auto& a, int* count) {
      if (a.scratch == nullptr) {
        check(cub::DeviceTransform::Transform(a.in, flags.get(), a.n, IsHigh{}, a.stream));
      }
      return cub::DeviceSelect::Flagged(SCRATCH(a), a.in, flags.get(), a.out, count, a.n, a.stream);
    });
  }
  if (name == "select-in-place cub") {
    return cub_case<T, int>(input, n, [](auto& a, int* count) {
      return cub::DeviceSelect::If(SCRATCH(a), a.in, count, a.n, IsHigh{}, a.stream);
    });
  }
  return nullptr;
}

template <class T> Case* of_items(const std::string& name, const void* input, size_t n) {
  const auto sum = [](auto& a, Wide<T>* total) {
    return cub::DeviceReduce::Sum(SCRATCH(a), a.in, total, a.n, a.stream);
  };
  if (name == "sum cub") return cub_case<T, Wide<T>>(input, n, sum);
  if (name == "sum cub-mapped") return cub_case<T, Wide<T>, Return::MAPPED>(input, n, sum);
  if constexpr (std::is_floating_point_v<T>) {
    if (name == "sum cub-polled") return cub_case<T, T, Return::POLLED>(input, n, sum);
  }
  if (name == "scan cub") {
    return cub_case<T, int, Return::MAPPED>(input, n, [](auto& a, int* /*nothing*/) {
      return cub::DeviceScan::InclusiveSum(SCRATCH(a), a.in, a.out, a.n, a.stream);
    });
  }
  if (name == "select cub") {
    return cub_case<T, int>(input, n, [](auto& a, int* count) {
      return cub::DeviceSelect::If(SCRATCH(a), a.in, a.out, count, a.n, IsHigh{}, a.stream);
    });
  }
  if (name == "partition2 cub") {
    return cub_case<T, int>(input, n, [](auto& a, int* count) {
      return cub::DevicePartition::If(SCRATCH(a), a.in, a.out, count, a.n, IsHigh{}, a.stream);
    });
  }
  if (name == "partition3 cub") {
    const auto second = allocate<T>(n), rest = allocate<T>(n);
    return cub_case<T, Counts>(input, n, [=](auto& a, Counts* counts) {
      return cub::DevicePartition::If(SCRATCH(a), a.in, a.out, second.get(), rest.get(),
                                      &counts->first, a.n, IsHigh{}, IsLow{}, a.stream);
    });
  }
  if constexpr (std::is_arithmetic_v<T>) return of_numbers<T>(name, input, n);
  return nullptr;
}

static Case* segmented(const Segmented& input) {
  const auto offsets = allocate(input.segments + 1, input.offsets);
  const size_t segments = input.segments;
  return cub_case<double, int, Return::MAPPED>(input.items, input.len, [=](auto& a, int*) {
    return cub::DeviceSegmentedReduce::Sum(SCRATCH(a), a.in, a.out, segments, offsets.get(),
                                           offsets.get() + 1, a.stream);
  });
}

Case* make_case(const std::string& name, const void* input, size_t n) {
  if (name == "segments cub") return segmented(*static_cast<const Segmented*>(input));
  return by_type(name, [=](auto item, const std::string& rest) {
    return of_items<decltype(item)>(rest, input, n);
  });
}
