// The single pass that partition, select and scan share.
//
// A block takes the next tile, reads it, and publishes its total. While the totals of earlier tiles
// arrive, each warp arranges its span in shared memory, from where it then writes whole lines.
//
// The totals form a tree with a branch for each lane, and the tile that completes a node publishes
// it. So no chain of waits runs through the tiles, and every merge has a fixed place, which makes a
// float scan repeat. A node comes a round trip later than its tiles, so the nearest NEAR_TILES are
// read singly.

namespace au {

struct Level {
  u32 first_slot;
  u32 nodes;
  AU_FN Level above() const { return {first_slot + nodes, nodes / LANES}; }
};

// What is known to one block of the tree.
template <class R> struct Tree {
  using State = typename R::State;
  const R& reducer;
  Board board;

  // Merges the first `count` children of a node, and then `last`. One whole warp calls it.
  AU_FN State merge(Level children, u32 parent, u32 count, State last) const {
    State state = lane() == count ? last : reducer.identity();
    if (lane() < count) state = board.await<State>(children.first_slot + parent * LANES + lane());
    return merge_lanes(reducer, state);
  }

  // Publishes the nodes that end with this tile, given the total of its group.
  AU_FN void complete(State total) const {
    Level level = Level{0, gridDim.x}.above();
    for (u32 node = board.ticket / LANES;; node /= LANES, level = level.above()) {
      if (lane() == 0) board.publish(level.first_slot + node, total);
      if (node % LANES != LANES - 1) return;
      total = merge(level, node / LANES, LANES - 1, total);
    }
  }

  // Fills `parts` with totals that cover the earlier tiles, the nearest first, and returns how many
  // there are. The warps share the work. `own()` is this tile's total.
  template <u32 WARPS, u32 NEAR_GROUPS, class Own>
  AU_FN u32 look_back(State* parts, Own own) const {
    const u32 group = board.ticket / LANES;
    const u32 near = min(group, NEAR_GROUPS);
    u32 count = 1 + near;
    for (u32 node = group - near; node != 0; node /= LANES) ++count;

    for (u32 part = warp(); part < count; part += WARPS) {
      Level level{0, gridDim.x};
      u32 parent = group - min(part, near);
      u32 children = part == 0 ? board.ticket % LANES : LANES;
      for (u32 step = near; step < part; ++step) {
        level = level.above();
        children = parent % LANES;
        parent /= LANES;
      }
      const State total = merge(level, parent, children, reducer.identity());
      if (lane() == 0) parts[part] = total;
      if (part == 0 && children == LANES - 1) complete(reducer.merge(total, own()));
    }
    return count;
  }
};

// The positions of one warp. Its lanes take turns, so that they read whole lines.
template <u32 ITEMS> struct Span {
  static constexpr u32 LEN = ITEMS * LANES;
  usize first;
  u32 present;
  AU_FN u32 offset(u32 k) const { return k * LANES + lane(); }
  AU_FN bool has(u32 k) const { return i32(k * LANES) < i32(present) - i32(lane()); }
  AU_FN usize position(u32 k) const { return first + lane() + usize(k) * LANES; }

  // Calls `visit(k)` for each of this lane's items. Only the last span needs a check for each.
  template <class Visit> AU_FN void visit(Visit visit) const {
    if (present == LEN) {
#pragma unroll
      for (u32 k = 0; k < ITEMS; ++k) visit(k);
    } else {
#pragma unroll
      for (u32 k = 0; k < ITEMS; ++k) {
        if (has(k)) visit(k);
      }
    }
  }
};

// A `Pass` has a `reducer` for its totals, and these steps, which all the lanes of a warp call:
//
//   read(span, stage)                 returns the span's total
//   arrange(stage)                    does what needs nothing from other spans
//   write(span, stage, before)        is given the total of all earlier positions
//   conclude(total)                   is called for one warp only
template <u32 THREADS, u32 ITEMS, u32 NEAR_TILES, u32 AHEAD_TILES, class Pass>
AU_FN void sweep(const Launch& launch, usize len, bool prefetches, Pass& pass) {
  using R = decltype(pass.reducer);
  using State = typename R::State;
  constexpr u32 WARPS = THREADS / LANES, SPAN = Span<ITEMS>::LEN, NEAR_GROUPS = NEAR_TILES / LANES;
  // The own group, the near ones, and the levels of 2^32 tiles above them.
  constexpr u32 MOST_PARTS = 1 + NEAR_GROUPS + 6;
  __shared__ u64 taken;
  __shared__ State warps[WARPS], parts[MOST_PARTS];
  __shared__ typename Pass::Staged stages[WARPS][SPAN];
  const R& reducer = pass.reducer;

  if (threadIdx.x == 0) taken = gridDim.x > 1 ? Board::take_ticket(launch) : 0;
  // Blocks mostly start in order. The cache then holds more loads in flight than registers could.
  if (prefetches && blockIdx.x + AHEAD_TILES + 1 < gridDim.x) {
    const usize ahead = usize(blockIdx.x + AHEAD_TILES) * THREADS * ITEMS;
    for (u32 k = threadIdx.x; k < usize(THREADS) * ITEMS / PREFETCH_ITEMS; k += THREADS) {
      pass.prefetch(ahead + k * PREFETCH_ITEMS);
    }
  }
  __syncthreads();
  const Tree<R> tree{reducer, Board(launch, taken)};
  const u32 tile = tree.board.ticket;
  const usize first = (usize(tile) * WARPS + warp()) * SPAN;
  const Span<ITEMS> span{first, first < len ? u32(min(len - first, usize(SPAN))) : 0};
  auto* const stage = stages[warp()];

  const State own = pass.read(span, stage);
  if (lane() == 0) warps[warp()] = own;
  __syncthreads();
  const auto total_of = [&](u32 count) {
    State total = reducer.identity();
#pragma unroll
    for (u32 k = 0; k < WARPS; ++k) {
      if (k < count) total = reducer.merge(total, warps[k]);
    }
    return total;
  };
  if (threadIdx.x == 0 && gridDim.x > 1) tree.board.publish(tile, total_of(WARPS));
  pass.arrange(stage);
  State before = total_of(warp());
  const u32 count =
      tree.template look_back<WARPS, NEAR_GROUPS>(parts, [&] { return total_of(WARPS); });
  __syncthreads();

#pragma unroll 1
  for (u32 part = 0; part < count; ++part) before = reducer.merge(parts[part], before);
  if (tile == gridDim.x - 1 && warp() == WARPS - 1) pass.conclude(reducer.merge(before, own));
  pass.write(span, stage, before);
}

}  // namespace au
