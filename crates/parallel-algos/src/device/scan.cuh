// Scan, as a pass of `sweep.cuh`.

namespace au {

template <u32 ITEMS, bool IS_INCLUSIVE, class R, class Body, class Sink> struct Scan {
  static_assert(ITEMS % 2 == 1, "the lanes' rows start in different banks");
  using T = typename R::State;
  using Staged = T;
  const Launch& launch;
  u32* destination;
  R reducer;
  Body body;
  Sink sink;
  // The scan of this lane's row of neighbouring items, and the total of the rows before it.
  Array<T, ITEMS> row;
  T earlier;

  AU_FN void prefetch(usize position) const { body.prefetch(position); }

  AU_FN T read(const Span<ITEMS>& span, T* stage) {
    row = repeat<Array<T, ITEMS>>(reducer.identity());
    span.visit([&](u32 k) { row[k] = body(span.position(k)); });
#pragma unroll
    for (u32 k = 0; k < ITEMS; ++k) stage[span.offset(k)] = row[k];
    sync_lanes();
    const T* const mine = stage + usize(lane()) * ITEMS;
    row[0] = mine[0];
#pragma unroll
    for (u32 k = 1; k < ITEMS; ++k) row[k] = reducer.merge(row[k - 1], mine[k]);

    T through = row[ITEMS - 1];
#pragma unroll
    for (u32 distance = 1; distance < LANES; distance *= 2) {
      const T other = from_lane(through, (lane() - distance) % LANES);
      if (lane() >= distance) through = reducer.merge(other, through);
    }
    earlier = from_lane(through, (lane() - 1) % LANES);
    if (lane() == 0) earlier = reducer.identity();
    return from_lane(through, LANES - 1);
  }

  AU_FN void arrange(T* stage) const {
    T* const mine = stage + usize(lane()) * ITEMS;
    constexpr u32 SHIFT = IS_INCLUSIVE ? 0 : 1;
    if (!IS_INCLUSIVE) mine[0] = earlier;
#pragma unroll
    for (u32 k = SHIFT; k < ITEMS; ++k) mine[k] = reducer.merge(earlier, row[k - SHIFT]);
  }

  AU_FN void write(const Span<ITEMS>& span, const T* stage, T before) const {
    // This brings in the starting value.
    before = reducer.finish(before);
    span.visit(
        [&](u32 k) { sink.put(reducer.merge(before, stage[span.offset(k)]), span.position(k)); });
  }

  AU_FN void conclude(T total) const { deliver(launch, destination, reducer, total); }
};

template <u32 THREADS, u32 ITEMS, u32 NEAR_TILES, u32 AHEAD_TILES, u32 IS_INCLUSIVE, class R,
          class Body, class Sink>
AU_FN void scan(const Launch& launch, u32* destination, usize len, bool prefetches, R reducer,
                Body body, Sink sink) {
  Scan<ITEMS, IS_INCLUSIVE != 0, R, Body, Sink> pass{launch, destination, reducer, body,
                                                     sink,   {},          {}};
  sweep<THREADS, ITEMS, NEAR_TILES, AHEAD_TILES>(launch, len, prefetches, pass);
}

}  // namespace au
