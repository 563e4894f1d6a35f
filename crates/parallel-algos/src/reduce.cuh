// A reduction in one launch. The operators come from `reducer.rs`; this is the loop around them.

#define AU_REDUCER(Name, identity_value, neutral_value, absorb_function, merge_function) \
  struct Name { \
    using State = decltype(au::make_value identity_value); \
    using Value = decltype(au::make_value neutral_value); \
    static AU_FN State identity() { return identity_value; } \
    static AU_FN Value neutral() { return neutral_value; } \
    template <class Batch> static AU_FN State absorb(State state, const Batch& values) { \
      au::Fault none{}; \
      return absorb_function(none, state, values); \
    } \
    static AU_FN State merge(State a, State b) { \
      au::Fault none{}; \
      return merge_function(none, a, b); \
    } \
  };

namespace au {

template <class T> __device__ T make_value(T);

// A tuple of reducers.
template <class... R> struct Each {
  using State = Tuple<>;
  using Value = Tuple<>;
  static AU_FN State identity() { return {}; }
  static AU_FN Value neutral() { return {}; }
  template <class Batch> static AU_FN State absorb(State /*state*/, const Batch& /*values*/) {
    return {};
  }
  static AU_FN State merge(State /*a*/, State /*b*/) { return {}; }
};

template <class H, class... R> struct Each<H, R...> {
  using Tail = Each<R...>;
  using State = Tuple<typename H::State, typename R::State...>;
  using Value = Tuple<typename H::Value, typename R::Value...>;
  static AU_FN State identity() { return {H::identity(), Tail::identity()}; }
  static AU_FN Value neutral() { return {H::neutral(), Tail::neutral()}; }
  template <usize K> static AU_FN State absorb(State state, const Array<Value, K>& values) {
    Array<typename H::Value, K> heads;
    Array<typename Tail::Value, K> tails;
#pragma unroll
    for (usize k = 0; k < K; ++k) {
      heads[k] = values[k].head;
      tails[k] = values[k].tail;
    }
    return {H::absorb(state.head, heads), Tail::absorb(state.tail, tails)};
  }
  static AU_FN State merge(State a, State b) {
    return {H::merge(a.head, b.head), Tail::merge(a.tail, b.tail)};
  }
};

// Replaces each 32-bit word of a state by `map(position, word)`, in the order of `Reducer::store`.
template <class Map> AU_FN u32 map_words(Tuple<>& /*state*/, u32 first, Map /*map*/) {
  return first;
}
template <class T, class Map> AU_FN u32 map_words(T& state, u32 first, Map map) {
  constexpr u32 WORDS = (sizeof(T) + 3) / 4;
  u32 words[WORDS] = {};
  memcpy(words, &state, sizeof(T));
#pragma unroll
  for (u32 k = 0; k < WORDS; ++k) words[k] = map(first + k, words[k]);
  memcpy(&state, words, sizeof(T));
  return first + WORDS;
}
template <class H, class... T, class Map>
AU_FN u32 map_words(Tuple<H, T...>& state, u32 first, Map map) {
  return map_words(state.tail, map_words(state.head, first, map), map);
}

// Merges each group of WIDTH lanes. The operators commute, so all its lanes get the same result.
template <class R, u32 WIDTH> AU_FN typename R::State merge_lanes(typename R::State state) {
  for (u32 distance = 1; distance < WIDTH; distance *= 2) {
    auto other = state;
    map_words(other, 0, [=](u32, u32 word) { return shuffle(word, lane() ^ distance); });
    state = R::merge(state, other);
  }
  return state;
}

// Merges the states of a block, into all the lanes of its first warp.
template <class R, u32 THREADS> AU_FN typename R::State merge_block(typename R::State state) {
  constexpr u32 WARPS = THREADS / LANES;
  __shared__ typename R::State warps[WARPS];
  state = merge_lanes<R, LANES>(state);
  if (lane() == 0) warps[warp()] = state;
  __syncthreads();
  return warp() == 0 ? merge_lanes<R, WARPS>(warps[lane() % WARPS]) : state;
}

// Has the first warp call `write(position, word)` for each word of the state, a word to a lane, so
// that they leave as one transaction.
template <class State, class Write> AU_FN void write_words(State state, Write write) {
  if (warp() != 0) return;
  const u32 words = map_words(state, 0, [](u32, u32 word) { return word; });
  for (u32 position = lane(); position < words; position += LANES) {
    u32 mine = 0;
    map_words(state, 0, [&](u32 k, u32 word) {
      if (k == position) mine = word;
      return word;
    });
    write(position, mine);
  }
}

// Every index has a fixed thread and every merge a fixed place, so the result repeats. Each block
// posts its state to the host; or if `folds`, the last one to finish merges them all and posts
// that.
template <class R, u32 THREADS, u32 BATCH, class Body>
AU_FN void reduce(const Launch& launch, usize len, bool folds, Body body) {
  auto state = R::identity();
  // A batch's indices differ by constants, so the compiler can move its loads above its stores.
  constexpr usize TILE = usize(THREADS) * BATCH;
  usize next = blockIdx.x * TILE + threadIdx.x;
  Array<typename R::Value, BATCH> values;
#pragma unroll 1
  for (; next + TILE - THREADS < len; next += gridDim.x * TILE) {
#pragma unroll
    for (usize k = 0; k < BATCH; ++k) values[k] = body(next + k * THREADS);
    state = R::absorb(state, values);
  }
  if (next < len) {
#pragma unroll
    for (usize k = 0; k < BATCH; ++k) {
      values[k] = next + k * THREADS < len ? body(next + k * THREADS) : R::neutral();
    }
    state = R::absorb(state, values);
  }
  state = merge_block<R, THREADS>(state);

  const u32 words = map_words(state, 0, [](u32, u32 word) { return word; });
  u32 first = blockIdx.x * words;
  if (folds) {
    u32* const finished = static_cast<u32*>(launch.scratch);
    volatile u32* const states = finished + 1;
    __shared__ bool is_last;
    write_words(state, [=](u32 position, u32 word) {
      states[position * gridDim.x + blockIdx.x] = word;
      __threadfence();
    });
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicAdd(finished, 1U) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    state = R::identity();
    for (u32 block = threadIdx.x; block < gridDim.x; block += THREADS) {
      auto other = state;
      map_words(other, 0, [=](u32 position, u32) { return states[position * gridDim.x + block]; });
      state = R::merge(state, other);
    }
    state = merge_block<R, THREADS>(state);
    first = 0;
  }
  write_words(state, [&](u32 position, u32 word) { post(launch, first + position, word); });
}

}  // namespace au
