// HIP's spelling of what `runtime.cuh` asks of a driver. `AU_LANES` is on the command line.

#ifdef __AMDGCN_WAVEFRONT_SIZE
static_assert(AU_LANES == __AMDGCN_WAVEFRONT_SIZE, "the runtime and the compiler differ on lanes");
#endif

#define AU_SHUFFLE(word, lane) __shfl(word, lane)
#define AU_BALLOT(condition) __ballot(condition)
#define AU_SYNC_LANES() \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"), __builtin_amdgcn_wave_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront"))
#define AU_PREFETCH(address) void(address)
#define AU_LOAD_ONCE(address) __builtin_nontemporal_load(address)
#define AU_ASSUME(condition) __builtin_assume(condition)

#line 1
