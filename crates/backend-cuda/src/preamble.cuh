// CUDA's spelling of what `runtime.cuh` asks of a driver.

#define AU_LANES 32
#define AU_SHUFFLE(word, lane) __shfl_sync(~0U, word, lane)
#define AU_BALLOT(condition) __ballot_sync(~0U, condition)
#define AU_SYNC_LANES() __syncwarp()
#define AU_PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#define AU_LOAD_ONCE(address) __ldcs(address)
#define AU_ASSUME(condition) __builtin_assume(condition)

#line 1
