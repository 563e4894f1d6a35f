// What every device program can rely on: Rust's scalar types, the channel to the host, and
// operations across the lanes of a warp. Before this, a driver defines:
//
//   AU_LANES                 32 or 64
//   AU_SHUFFLE(word, lane)   the 32-bit word of another lane
//   AU_BALLOT(condition)     a bit for each lane
//   AU_SYNC_LANES()          a barrier that orders the warp's accesses to shared memory
//   AU_ASSUME(condition)     a fact for the optimiser
//   AU_PREFETCH(address)     a hint that 128 bytes will soon be read, or nothing
//   AU_LOAD_ONCE(address)    a load of 32 or 64 bits from global memory, which caches need not keep
//
// All the lanes of a warp take part in a shuffle, a ballot or a barrier.

#define AU_FN __device__ __forceinline__
#define AU_LIKELY(condition) __builtin_expect(condition, 1)

namespace au {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using usize = u64;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using i128 = __int128;
using isize = i64;
using f32 = float;
using f64 = double;

// The first parameter of every entry point, which `launcher.rs` fills in.
struct Launch {
  u32* fault_claimed;
  volatile u64* fault_record;
  volatile u64* mailbox;
  u64* board;
  u64 program;
  u64 tag;
};

struct Fault {
  static constexpr u32 INDEX = 1, DIVISION = 2, RANGE = 3, ARGUMENT = 4, ASSERTION = 5;
  static constexpr u32 ROOM = 6, OFFSETS = 8, UNKNOWN = 9;
  u32 kind;  // 0 if there is none
  u32 site;
  u64 index;
  u64 end;
  u64 len;
  // Whether the kernel has changed nothing so far, and will be run again if `kind` is UNKNOWN.
  bool can_rerun = false;
};

// Tells the host of a fault, unless it has yet to read an earlier one.
AU_FN void report(const Launch& launch, const Fault& fault) {
  if (atomicExch(launch.fault_claimed, 1U) != 0) return;
  launch.fault_record[1] = launch.program;
  launch.fault_record[2] = fault.site;
  launch.fault_record[3] = fault.index;
  launch.fault_record[4] = fault.end;
  launch.fault_record[5] = fault.len;
  launch.fault_record[0] = fault.kind;
  __threadfence_system();
}

// Sends one word of the reply. It shares a store with the launch's tag, so it needs no fence.
AU_FN void post(const Launch& launch, u32 position, u32 word) {
  launch.mailbox[position] = launch.tag << 32 | word;
}

template <class To, class From> AU_FN To reinterpret(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the types differ in size");
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

constexpr u32 LANES = AU_LANES;

AU_FN u32 lane() { return threadIdx.x % LANES; }
AU_FN u32 warp() { return threadIdx.x / LANES; }
AU_FN u32 shuffle(u32 word, u32 from) { return AU_SHUFFLE(word, from); }
AU_FN u64 shuffle(u64 words, u32 from) {
  const u64 high = shuffle(u32(words >> 32), from);
  return high << 32 | shuffle(u32(words), from);
}

#if AU_LANES == 32
using Lanes = u32;
AU_FN u32 count(Lanes lanes) { return __popc(lanes); }
#else
using Lanes = u64;
AU_FN u32 count(Lanes lanes) { return __popcll(lanes); }
#endif
AU_FN Lanes ballot(bool condition) { return AU_BALLOT(condition); }
AU_FN void sync_lanes() { AU_SYNC_LANES(); }
AU_FN Lanes lanes_below() { return (Lanes(1) << lane()) - 1; }

}  // namespace au
