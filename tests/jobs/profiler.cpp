// Stands for a profiler that listens to ROCTX or NVTX. It prints each range beside its depth.

#include <cstdint>
#include <cstdio>

static thread_local int depth = 0;

extern "C" int roctxRangePushA(const char* name) {
  std::fprintf(stderr, "%d %s\n", depth, name);
  return depth++;
}

extern "C" int roctxRangePop() {
  if (--depth == 0) std::fputs("balanced\n", stderr);
  return depth;
}

// NVTX has a tool put its functions in a table. These are the numbers of `nvtxTypes.h`.
constexpr int CALLBACKS = 1, CORE_MODULE = 1, RANGE_PUSH_A = 9, RANGE_POP = 11;

using Function = void (*)();
struct Callbacks {
  size_t size;
  int (*table_of)(int module, Function*** table, unsigned* len);
};

extern "C" int InitializeInjectionNvtx2(const void* (*exported)(uint32_t)) {
  Function** table = nullptr;
  unsigned len = 0;
  static_cast<const Callbacks*>(exported(CALLBACKS))->table_of(CORE_MODULE, &table, &len);
  *table[RANGE_PUSH_A] = reinterpret_cast<Function>(roctxRangePushA);
  *table[RANGE_POP] = reinterpret_cast<Function>(roctxRangePop);
  return 1;
}
