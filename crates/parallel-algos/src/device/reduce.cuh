// A reduction in one launch.

namespace au {

// This thread's share of the positions of a kernel that loops, one at a time.
template <u32 THREADS, class R, class Body>
AU_FN typename R::State fold_loops(const R& reducer, const Body& body, usize len) {
  const usize stride = usize(gridDim.x) * THREADS;
  auto state = reducer.identity();
#pragma unroll 1
  for (usize next = usize(blockIdx.x) * THREADS + threadIdx.x; next < len; next += stride) {
    state = reducer.absorb(state, Array<typename R::Value, 1>{{body.run_hopefully(next)}});
  }
  return state;
}

// Merges one state from each warp, into all the lanes of the first.
template <u32 THREADS, class R>
AU_FN typename R::State merge_warps(const R& reducer, typename R::State state) {
  constexpr u32 WARPS = THREADS / LANES;
  __shared__ typename R::State warps[WARPS];
  if (lane() == 0) warps[warp()] = state;
  __syncthreads();
  return warp() == 0 ? merge_lanes<WARPS>(reducer, warps[lane() % WARPS]) : state;
}

// Every position has a fixed thread and every merge a fixed place, so the result repeats. Each
// block posts its state to the host; or if `folds`, the last one to start merges them all,
// in the tree that the host would use. It has a thread for each.
template <u32 THREADS, u32 BATCH, bool LOOPS, class R, class Body>
AU_FN void reduce(const Launch& launch, u32* destination, usize len, bool folds, R reducer,
                  Body body) {
  using State = typename R::State;
  __shared__ u64 taken;
  if (folds && threadIdx.x == THREADS - 1) taken = Board::take_ticket(launch);

  State state;
  if constexpr (R::COMMUTES && LOOPS) {
    state = merge_lanes(reducer, fold_loops<THREADS>(reducer, body, len));
  } else if constexpr (R::COMMUTES) {
    constexpr usize TILE = usize(THREADS) * BATCH;
    const usize first = blockIdx.x * TILE + threadIdx.x;
    state = fold_batches<THREADS, BATCH>(reducer, body, first, len, gridDim.x * TILE);
    state = merge_lanes(reducer, state);
  } else {
    const usize share = ((len - 1) / (usize(gridDim.x) * THREADS * BATCH) + 1) * LANES * BATCH;
    const usize first = (usize(blockIdx.x) * (THREADS / LANES) + warp()) * share;
    state = fold_range<BATCH>(reducer, body, first, min(len, first + share));
  }
  state = merge_warps<THREADS>(reducer, state);

  if (folds) {
    const Board board(launch, taken);
    if (threadIdx.x == 0) board.publish<State, THREADS>(blockIdx.x, state);
    if (board.ticket != gridDim.x - 1) return;
    __syncthreads();
    state = threadIdx.x < gridDim.x ? board.await<State, THREADS>(threadIdx.x) : reducer.identity();
    state = merge_warps<THREADS>(reducer, merge_lanes(reducer, state));
  }
  if (warp() == 0) deliver(launch, destination, reducer, state, folds ? 0 : blockIdx.x);
}

}  // namespace au
