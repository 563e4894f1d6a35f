// A stable two-way partition in one pass. Each block takes a tile, counts its selected items, and
// learns how many come before it by looking back at what earlier tiles have published.

namespace au {

template <class T> struct Output {
  T* items;
  usize room;
};

// A tile's published word is 0 at first, then its own count, then the count up to its end.
constexpr u64 OWN_COUNT = u64(1) << 62;
constexpr u64 RUNNING_COUNT = u64(1) << 63;

// Publishes a tile's count, and returns the total of all earlier tiles. One whole warp calls it.
AU_FN u64 look_back(volatile u64* published, u32 tile, u32 own) {
  if (lane() == 0) published[tile] = OWN_COUNT | own;
  u64 before = 0;
  for (i64 other = i64(tile) - 1 - lane();; other -= LANES) {
    u64 word = other < 0 ? RUNNING_COUNT : 0;
    do {
      if (word == 0) word = published[other];
    } while (ballot(word == 0) != 0);
    // The nearest running count covers all the tiles behind it.
    const Lanes running = ballot(word >= RUNNING_COUNT);
    if ((running & lanes_below()) == 0) before += word % OWN_COUNT;
    if (running != 0) break;
  }
  for (u32 distance = 1; distance < LANES; distance *= 2) {
    before += shuffle(before, lane() ^ distance);
  }
  if (lane() == 0) published[tile] = RUNNING_COUNT | (before + own);
  return before;
}

template <u32 THREADS, u32 ITEMS, class T, class Predicate>
AU_FN void partition(const Launch& launch, const T* input, usize len, Output<T> selected,
                     Output<T> rejected, Predicate predicate) {
  constexpr u32 WARPS = THREADS / LANES;
  static_assert(ITEMS <= 32 && WARPS <= LANES, "answers fit a word, and warp counts fit a warp");
  __shared__ u32 shared_tile;
  __shared__ u64 warp_counts[WARPS];

  // Tiles go to blocks in the order that they start, so a block waits only for running ones.
  if (threadIdx.x == 0) shared_tile = atomicAdd(static_cast<u32*>(launch.scratch), 1U);
  __syncthreads();
  const u32 tile = shared_tile;
  const usize first = (usize(tile) * WARPS + warp()) * LANES * ITEMS;
  const u32 present = first < len ? u32(min(len - first, usize(LANES) * ITEMS)) : 0;

  T items[ITEMS];
#pragma unroll
  for (u32 k = 0; k < ITEMS; ++k) {
    if (k * LANES + lane() < present) items[k] = input[first + lane() + usize(k) * LANES];
  }
  u32 answers = 0;
  u32 warp_count = 0;
#pragma unroll
  for (u32 k = 0; k < ITEMS; ++k) {
    const bool answer = k * LANES + lane() < present && predicate(items[k]);
    answers |= u32(answer) << k;
    warp_count += count(ballot(answer));
  }
  if (lane() == 0) warp_counts[warp()] = warp_count;
  __syncthreads();

  if (warp() == 0) {
    const u32 own = lane() < WARPS ? u32(warp_counts[lane()]) : 0;
    u32 through = own;
    for (u32 distance = 1; distance < WARPS; distance *= 2) {
      const u32 earlier = shuffle(through, (lane() - distance) % LANES);
      if (lane() >= distance) through += earlier;
    }
    const u32 tile_count = shuffle(through, WARPS - 1);
    const u64 before = look_back(static_cast<u64*>(launch.scratch) + 1, tile, tile_count);
    if (lane() < WARPS) warp_counts[lane()] = before + through - own;
    if (tile == gridDim.x - 1 && lane() < 2) {
      post(launch, lane(), u32((before + tile_count) >> (32 * lane())));
    }
  }
  __syncthreads();

  // The host reports an output that is too short, from the count.
  const usize selected_before = warp_counts[warp()];
  const usize rejected_before = first - selected_before;
  if (selected_before + warp_count > selected.room ||
      rejected_before + (present - warp_count) > rejected.room) {
    return;
  }
  T* const selected_next = selected.items + selected_before;
  T* const rejected_next = rejected.items + rejected_before;
  u32 written = 0;
#pragma unroll
  for (u32 k = 0; k < ITEMS; ++k) {
    const bool answer = (answers >> k & 1) != 0;
    const Lanes chosen = ballot(answer);
    const u32 position = k * LANES + lane();
    const u32 rank = written + count(chosen & lanes_below());
    T* const target = answer ? selected_next + rank : rejected_next + (position - rank);
    if (position < present) *target = items[k];
    written += count(chosen);
  }
}

}  // namespace au
