// As much of CUDA as Aureole's device source uses, in plain C++. Each thread of a block is a fiber
// that runs until it waits at a barrier. Each queue loads its own copy of a program and runs one
// launch at a time, so the state can be static.

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

// <math.h> would take longer to compile than the kernel.
#define AU_DECLARE(name, ...) \
  extern "C" double name(AU_PARAMETERS_##__VA_ARGS__(double)) noexcept; \
  extern "C" float name##f(AU_PARAMETERS_##__VA_ARGS__(float)) noexcept;
#define AU_PARAMETERS_1(T) T
#define AU_PARAMETERS_2(T) T, T
#define AU_PARAMETERS_3(T) T, T, T
AU_DECLARE(acos, 1)
AU_DECLARE(asin, 1)
AU_DECLARE(atan, 1)
AU_DECLARE(cbrt, 1)
AU_DECLARE(ceil, 1)
AU_DECLARE(cos, 1)
AU_DECLARE(cosh, 1)
AU_DECLARE(exp, 1)
AU_DECLARE(fabs, 1)
AU_DECLARE(floor, 1)
AU_DECLARE(log, 1)
AU_DECLARE(log10, 1)
AU_DECLARE(log2, 1)
AU_DECLARE(round, 1)
AU_DECLARE(sin, 1)
AU_DECLARE(sinh, 1)
AU_DECLARE(sqrt, 1)
AU_DECLARE(tan, 1)
AU_DECLARE(tanh, 1)
AU_DECLARE(trunc, 1)
AU_DECLARE(atan2, 2)
AU_DECLARE(copysign, 2)
AU_DECLARE(fmod, 2)
AU_DECLARE(hypot, 2)
AU_DECLARE(pow, 2)
AU_DECLARE(fma, 3)
AU_DECLARE(acosh, 1)
AU_DECLARE(asinh, 1)
AU_DECLARE(atanh, 1)
AU_DECLARE(exp2, 1)
AU_DECLARE(expm1, 1)
AU_DECLARE(log1p, 1)
AU_DECLARE(rint, 1)

struct Dim {
  unsigned x;
};
static Dim threadIdx, blockIdx, blockDim, gridDim;

namespace sim {

// The caller gives room for this many stacks of this size.
constexpr unsigned MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = size_t{256} << 10;

struct Barrier {
  unsigned arrived;
  unsigned round;
};

struct Fiber {
  jmp_buf resume;
  const Barrier* waits_at;
  unsigned round;
};

static Fiber fibers[MAX_THREADS];
static Barrier block_barrier, block_end, warp_barriers[MAX_THREADS / AU_LANES];
static jmp_buf scheduler;
static void (*kernel)(const void*);
static const void* kernel_data;

static void wait(Barrier& barrier, unsigned threads) {
  Fiber& self = fibers[threadIdx.x];
  self.waits_at = &barrier;
  self.round = barrier.round;
  if (++barrier.arrived == threads) barrier = {0, barrier.round + 1};
  if (_setjmp(self.resume) == 0) _longjmp(scheduler, 1);
}

// The words that all the lanes of this warp gave. Rounds alternate between two buffers, so that
// one barrier is enough.
static const unsigned* exchange(unsigned word) {
  static unsigned words[2][MAX_THREADS];
  const size_t warp = threadIdx.x / AU_LANES;
  unsigned* const buffer = words[warp_barriers[warp].round % 2];
  buffer[threadIdx.x] = word;
  wait(warp_barriers[warp], AU_LANES);
  return buffer + warp * AU_LANES;
}

static inline unsigned long long ballot(bool condition) {
  const unsigned* const words = exchange(condition ? 1 : 0);
  unsigned long long lanes = 0;
  for (unsigned lane = AU_LANES; lane-- > 0;) lanes = lanes << 1 | words[lane];
  return lanes;
}

// Blocks run last to first, since a program may not rely on their order.
static void run_thread() {
  for (;;) {
    blockIdx.x = gridDim.x - 1 - block_end.round;
    kernel(kernel_data);
    wait(block_end, blockDim.x);
  }
}

// Runs the current thread until it waits. Its first turn is on a new stack.
static __attribute__((noinline)) void take_turn(char* new_stack) {
  if (_setjmp(scheduler) != 0) return;
  if (new_stack == nullptr) _longjmp(fibers[threadIdx.x].resume, 1);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = new_stack;
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, run_thread, 0);
  setcontext(&context);
}

static inline bool run_grid(unsigned blocks, unsigned threads, char* stacks) {
  gridDim.x = blocks;
  blockDim.x = threads;
  block_end = {};
  for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) {
    take_turn(stacks + threadIdx.x * STACK_BYTES);
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (threadIdx.x = 0; threadIdx.x < threads && block_end.round < blocks; ++threadIdx.x) {
      const Fiber& fiber = fibers[threadIdx.x];
      if (fiber.waits_at->round == fiber.round) continue;
      take_turn(nullptr);
      moved = true;
    }
  }
  return block_end.round == blocks;
}

// Reads arguments that are packed at their C alignments.
struct Arguments {
  const char* bytes;
  size_t offset;

  template <class T> void skip() {
    offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
  }
  template <class T> T next() {
    skip<T>();
    T value;
    memcpy(&value, bytes + offset - sizeof(T), sizeof(T));
    return value;
  }
};

// A constructor's braces evaluate its arguments in order, which a plain call does not.
struct Call {
  template <class... T> Call(void (*entry)(T...), T... arguments) { entry(arguments...); }
};

template <class... T>
static bool launch(void (*entry)(T...), unsigned blocks, unsigned threads, const char* bytes,
                   size_t len, char* stacks) {
  Arguments measure{bytes, 0};
  (measure.skip<T>(), ...);
  if (measure.offset != len || threads > MAX_THREADS) return false;
  const auto call = [=] {
    Arguments arguments{bytes, 0};
    Call{entry, arguments.next<T>()...};
  };
  kernel = [](const void* data) { (*static_cast<decltype(&call)>(data))(); };
  kernel_data = &call;
  const bool finished = run_grid(blocks, threads, stacks);
  kernel_data = nullptr;
  return finished;
}

}  // namespace sim

static inline void __syncthreads() { sim::wait(sim::block_barrier, blockDim.x); }
static inline void __threadfence() {}
static inline void __threadfence_system() {}
static inline unsigned __popc(unsigned bits) { return __builtin_popcount(bits); }
static inline unsigned __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
static inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int k = 0; k < 64; ++k) reversed = reversed << 1 | (bits >> k & 1);
  return reversed;
}
static inline unsigned __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
// Only one fiber runs at a time, so plain accesses are atomic.
template <class T> static T atomicExch(T* word, T value) {
  const T old = *word;
  *word = value;
  return old;
}
template <class T> static T atomicAdd(T* word, T value) { return atomicExch(word, *word + value); }
template <class T> static T atomicCAS(T* word, T current, T value) {
  return atomicExch(word, *word == current ? value : *word);
}

#define AU_SHUFFLE(word, lane) sim::exchange(word)[(lane) % AU_LANES]
#define AU_BALLOT(condition) sim::ballot(condition)
#define AU_SYNC_LANES() sim::exchange(0)
#define AU_PREFETCH(address) void(address)
#define AU_LOAD_ONCE(address) (*(address))
#define AU_ASSUME(condition) ((condition) ? void() : abort())

#define AU_SIMULATE(entry) \
  extern "C" __attribute__((visibility("default"))) bool simulate( \
      unsigned blocks, unsigned threads, const char* arguments, size_t len, char* stacks) { \
    return sim::launch(entry, blocks, threads, arguments, len, stacks); \
  }
