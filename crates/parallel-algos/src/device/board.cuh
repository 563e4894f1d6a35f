// How the blocks of one launch pass values to each other, whatever order they run in.
//
// Each block takes a ticket, and waits only for lower tickets, whose holders have started. The
// counter also numbers the launches, and each published word carries that number. So the board
// needs no clearing and no fences, and the same arguments can be launched again, as a graph does.

namespace au {

// The counter has a cache line to itself. `tuning.rs` has the same number.
constexpr u32 COUNTER_WORDS = 16;

struct Board {
  volatile u64* words;
  u32 ticket;
  u32 tag;

  // One thread of every block calls this, or of none.
  static AU_FN u64 take_ticket(const Launch& launch) {
    const u64 taken = atomicAdd(launch.board, u64(1));
    if (u32(taken) == gridDim.x - 1) atomicAdd(launch.board, (u64(1) << 32) - gridDim.x);
    return taken;
  }

  AU_FN Board(const Launch& launch, u64 taken)
      : words(launch.board + COUNTER_WORDS), ticket(u32(taken)), tag(u32(taken >> 32) + 1) {}

  // With a number of SLOTS, their first words are together, and then their second. A warp then
  // reads many large values in few transactions.
  template <u32 SLOTS, class T> AU_FN volatile u64& word_of(usize slot, u32 k) const {
    return (words + (SLOTS == 0 ? slot * WORDS<T> : slot))[SLOTS == 0 ? k : k * SLOTS];
  }

  // One thread calls this, once for each slot.
  template <class T, u32 SLOTS = 0> AU_FN void publish(usize slot, T value) const {
    map_words(value, [&](u32 k, u32 word) {
      word_of<SLOTS, T>(slot, k) = u64(tag) << 32 | word;
      return word;
    });
  }

  // Returns whether the slot has been published. Until then, `value` is given no meaning.
  template <class T, u32 SLOTS = 0> AU_FN bool try_read(usize slot, T& value) const {
    u32 read[WORDS<T>];
    bool is_whole = true;
#pragma unroll
    for (u32 k = 0; k < WORDS<T>; ++k) {
      const u64 word = word_of<SLOTS, T>(slot, k);
      is_whole &= u32(word >> 32) == tag;
      read[k] = u32(word);
    }
    value = from_words<T>(read);
    return is_whole;
  }

  template <class T, u32 SLOTS = 0> AU_FN T await(usize slot) const {
    T value;
    while (!try_read<T, SLOTS>(slot, value)) {
    }
    return value;
  }
};

}  // namespace au
