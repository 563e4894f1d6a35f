// What the lanes of one warp do together.

namespace au {

template <class T> AU_FN T from_lane(T value, u32 from) {
  map_words(value, [=](u32 /*position*/, u32 word) { return shuffle(word, from); });
  return value;
}

// Merges each group of WIDTH lanes, as a tree of neighbouring pairs. All its lanes get the result.
template <u32 WIDTH = LANES, class R>
AU_FN typename R::State merge_lanes(const R& reducer, typename R::State state) {
#pragma unroll
  for (u32 distance = 1; distance < WIDTH; distance *= 2) {
    const auto other = from_lane(state, lane() ^ distance);
    const bool is_first = R::COMMUTES || (lane() & distance) == 0;
    state = reducer.merge(is_first ? state : other, is_first ? other : state);
  }
  return state;
}

// This thread's share of the positions up to `end`: batches of every WIDTH-th, from `next` and then
// from each `stride` further on. A batch's positions differ by constants, so the compiler can move
// its loads above its stores.
template <u32 WIDTH, u32 BATCH, class R, class Body>
AU_FN typename R::State fold_batches(const R& reducer, const Body& body, usize next, usize end,
                                     usize stride) {
  auto state = reducer.identity();
  Array<typename R::Value, BATCH> values;
#pragma unroll 1
  for (; next + usize(BATCH - 1) * WIDTH < end; next += stride) {
#pragma unroll
    for (usize k = 0; k < BATCH; ++k) values[k] = body(next + k * WIDTH);
    state = reducer.absorb(state, values);
  }
  if (next < end) {
#pragma unroll
    for (usize k = 0; k < BATCH; ++k) {
      values[k] = next + k * WIDTH < end ? body(next + k * WIDTH) : reducer.neutral();
    }
    state = reducer.absorb(state, values);
  }
  return state;
}

// The state of a range of positions, in all the lanes.
template <u32 BATCH, class R, class Body>
AU_FN typename R::State fold_range(const R& reducer, const Body& body, usize start, usize end) {
  constexpr usize STEP = usize(LANES) * BATCH;
  if constexpr (R::COMMUTES) {
    return merge_lanes(reducer,
                       fold_batches<LANES, BATCH>(reducer, body, start + lane(), end, STEP));
  } else {
    auto state = reducer.identity();
#pragma unroll 1
    for (; start < end; start += STEP) {
      const usize mine = start + usize(lane()) * BATCH;
      const auto own = fold_batches<1, BATCH>(reducer, body, mine, min(end, mine + BATCH), STEP);
      state = reducer.merge(state, merge_lanes(reducer, own));
    }
    return state;
  }
}

// Calls `write(position, word)` for each word of a value that all the lanes hold, a word to a lane,
// so that they leave as one transaction.
template <class T, class Write> AU_FN void write_words(T value, Write write) {
  for (u32 position = lane(); position < WORDS<T>; position += LANES) {
    u32 mine = 0;
    map_words(value, [&](u32 k, u32 word) {
      if (k == position) mine = word;
      return word;
    });
    write(position, mine);
  }
}

// Writes the result of a state to `destination`. With none, it posts the state, as the `place`-th
// of those that the host merges and finishes.
template <class R>
AU_FN void deliver(const Launch& launch, u32* destination, const R& reducer,
                   typename R::State state, u32 place = 0) {
  if (destination != nullptr) {
    write_words(reducer.finish(state), [=](u32 k, u32 word) { destination[k] = word; });
  } else {
    const u32 first = place * WORDS<typename R::State>;
    write_words(state, [&](u32 k, u32 word) { post(launch, first + k, word); });
  }
}

}  // namespace au
