// Segmented reduction in one launch. `segments.rs` describes the path that the warps share.

namespace au {

// How many segments end before each of two steps of the path, with a probe for each lane. Whatever
// the offsets, a later step gives no fewer.
template <class Offset>
AU_FN Array<usize, 2> ended_before(const Offset* offsets, usize segments, usize len,
                                   Array<usize, 2> steps) {
  Array<usize, 2> least{{0, 0}};
  Array<usize, 2> most{{segments, segments}};
  while (least[0] < most[0] || least[1] < most[1]) {
    usize gaps[2];
    bool has_ended[2];
    for (u32 k = 0; k < 2; ++k) {
      gaps[k] = (most[k] - least[k]) / LANES + 1;
      const usize probe = least[k] + (lane() + 1) * gaps[k] - 1;
      has_ended[k] = probe < most[k] && min(usize(offsets[probe + 1]), len) + probe < steps[k];
    }
    for (u32 k = 0; k < 2; ++k) {
      least[k] += count(ballot(has_ended[k])) * gaps[k];
      most[k] = min(most[k], least[k] + gaps[k] - 1);
    }
  }
  return least;
}

// The state of what the warps from `start` to `end` have published. One whole warp calls it.
template <u32 BATCH, class R>
AU_FN typename R::State gather(const R& reducer, const Board& board, usize start, usize end) {
  using State = typename R::State;
  auto total = reducer.identity();
  // Each poll is a round trip, so a lane polls a batch of neighbouring slots together.
  for (; start < end; start += usize(LANES) * BATCH) {
    const usize mine = start + usize(lane()) * BATCH;
    Array<State, BATCH> states;
    for (bool is_whole = false; !is_whole;) {
      is_whole = true;
#pragma unroll
      for (u32 k = 0; k < BATCH; ++k) {
        states[k] = reducer.identity();
        if (mine + k < end) is_whole &= board.try_read(mine + k, states[k]);
      }
    }
#pragma unroll
    for (u32 k = 1; k < BATCH; ++k) states[0] = reducer.merge(states[0], states[k]);
    total = reducer.merge(total, merge_lanes(reducer, states[0]));
  }
  return total;
}

// Gives each segment `width` warps, unless one may have more than `longest` items.
// Every block looks at the same offsets, so either all return true or none does.
template <u32 THREADS, u32 BATCH, class Offset, class R, class Body, class Sink>
AU_FN bool deal_out(const Launch& launch, const Offset* offsets, usize segments, usize len,
                    u32 width, usize longest, const R& reducer, const Body& body,
                    const Sink& sink) {
  constexpr u32 WARPS = THREADS / LANES;
  __shared__ bool are_uneven[WARPS];
  __shared__ typename R::State states[WARPS];
  const auto offset = [&](usize segment) { return usize(offsets[min(segment, segments)]); };
  const usize segment = (blockIdx.x * WARPS + warp()) / width;
  const usize start = offset(segment);
  const usize end = offset(segment + 1);
  const usize run = (segments - 1) / THREADS + 1;
  const usize items = offset((threadIdx.x + 1) * run) - offset(threadIdx.x * run);
  const bool is_uneven = ballot(items > longest) != 0;
  if (lane() == 0) are_uneven[warp()] = is_uneven;
  __syncthreads();
  if (ballot(are_uneven[lane() % WARPS]) != 0) return false;

  const bool is_bad = start > end || end > len;
  if (is_bad && segment < segments && lane() == 0)
    report(launch, {Fault::OFFSETS, 0, start, end, len});
  const u32 part = warp() % width;
  const usize each = (((end - start) / LANES >> count(width - 1)) + 1) * LANES;
  const usize first = start + part * each;
  auto state = reducer.identity();
  if (!is_bad) state = fold_range<BATCH>(reducer, body, first, min(end, first + each));
  if (width > 1) {
    if (lane() == 0) states[warp()] = state;
    __syncthreads();
    state = lane() % WARPS < width - part ? states[warp() + lane() % WARPS] : reducer.identity();
    state = merge_lanes<WARPS>(reducer, state);
  }
  if (part == 0 && lane() == 0 && segment < segments) sink.put(reducer.finish(state), segment);
  return true;
}

template <u32 THREADS, u32 BATCH, u32 STATE_BATCH, u32 SHORT, class Offset, class R, class Body,
          class Sink>
AU_FN void reduce_segments(const Launch& launch, const Offset* offsets, usize segments, usize len,
                           usize share, u32 width, usize longest, R reducer, Body body, Sink sink) {
  using State = typename R::State;
  if (width != 0 && deal_out<THREADS, BATCH>(launch, offsets, segments, len, width, longest,
                                             reducer, body, sink)) {
    return;
  }
  __shared__ u64 taken;
  if (threadIdx.x == 0) taken = Board::take_ticket(launch);
  __syncthreads();
  const Board board(launch, taken);
  const usize worker = usize(board.ticket) * (THREADS / LANES) + warp();
  const usize from = worker * share;
  const auto owned = ended_before(offsets, segments, len, {{from, from + share}});

  // A lane takes a segment. The one after those that end here has its start here, if anything.
  State head = reducer.identity();
  State tail = reducer.identity();
  usize head_step = from;
  bool has_failed = false;
  for (usize base = owned[0]; base <= owned[1] && base < segments; base += LANES) {
    const usize segment = base + lane();
    const bool is_met = segment <= owned[1] && segment < segments;
    usize start = is_met ? usize(offsets[segment]) : 0;
    usize end = is_met ? usize(offsets[segment + 1]) : 0;
    const bool is_bad = start > end || end > len;
    if (is_bad && !has_failed) report(launch, {Fault::OFFSETS, 0, start, end, len});
    has_failed |= ballot(is_bad) != 0;
    const bool is_head =
        !has_failed && segment == owned[0] && segment < owned[1] && start + segment < from;
    if (is_head) head_step = start + segment;
    start = max(start, from - min(from, segment));
    end = has_failed ? 0 : min(end, from + share - min(from + share, segment));

    State state = reducer.identity();
    const bool is_long = start + SHORT < end && end != 0;
    if (!is_long) {
#pragma unroll 4
      for (usize position = start; position < end; ++position) {
        state = reducer.absorb(state, Array<typename R::Value, 1>{{body(position)}});
      }
    }
    for (Lanes left = ballot(is_long); left != 0; left &= left - 1) {
      const u32 owner = count(~left & (left - 1));
      const State whole =
          fold_range<BATCH>(reducer, body, shuffle(start, owner), shuffle(end, owner));
      if (lane() == owner) state = whole;
    }
    if (is_head) head = state;
    else if (segment < owned[1]) sink.put(reducer.finish(state), segment);
    else if (segment == owned[1]) tail = state;
  }
  if (lane() == (owned[1] - owned[0]) % LANES) board.publish(worker, tail);

  // No warp waits for one in its own block, so they need not run side by side.
  __syncthreads();
  head_step = shuffle(head_step, 0);
  if (head_step < from) {
    const State earlier = gather<STATE_BATCH>(reducer, board, head_step / share, worker);
    if (lane() == 0) sink.put(reducer.finish(reducer.merge(earlier, head)), owned[0]);
  }
}

}  // namespace au
