// What the lanes of one warp do together.

namespace au {

template <class T> AU_FN T from_lane(T value, u32 from) {
  map_words(value, [=](u32 /*position*/, u32 word) { return shuffle(word, from); });
  return value;
}

// Combines each group of WIDTH lanes, as a tree of neighbouring pairs. All its lanes get the
// result.
template <u32 WIDTH, bool COMMUTES = true, class T, class Merge>
AU_FN T across(T value, Merge merge) {
#pragma unroll
  for (u32 distance = 1; distance < WIDTH; distance *= 2) {
    const T other = from_lane(value, lane() ^ distance);
    const bool is_first = COMMUTES || (lane() & distance) == 0;
    value = merge(is_first ? value : other, is_first ? other : value);
  }
  return value;
}

// The same for a reducer's states.
template <u32 WIDTH = LANES, class R>
AU_FN typename R::State merge_lanes(const R& reducer, typename R::State state) {
  using State = typename R::State;
  if constexpr (!HAS_BINS<R>) {
    return across<WIDTH, R::COMMUTES>(state, [&](State a, State b) { return reducer.merge(a, b); });
  } else if constexpr (!IS_BINNED<R>) {
    return {merge_lanes<WIDTH>(reducer.head, state.head),
            merge_lanes<WIDTH>(reducer.tail, state.tail)};
  } else {
    constexpr usize KEPT = State::LEN / 2;
    const auto add = [&](usize first) {
#pragma unroll
      for (usize k = first; k < first + KEPT; ++k)
        state[k] = across<WIDTH>(state[k], [](i64 a, i64 b) { return a + b; });
    };
    state = R::aligned(
        state, across<WIDTH>(u32(state[2 * KEPT]), [](u32 a, u32 b) { return R::joined(a, b); }));
    i64 carries = 0;
#pragma unroll
    for (usize k = KEPT; k < 2 * KEPT; ++k) carries |= state[k];
    add(0);
    if (ballot(carries != 0) != 0) add(KEPT);
    return R::carried(state);
  }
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
