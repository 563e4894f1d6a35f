// Partition and select, as a pass of `sweep.cuh`. The types mirror those of `split.rs`.

namespace au {

template <class Body> struct Values {
  using Held = decltype(copy_of(static_cast<const Body*>(nullptr)->operator()(usize{})));
  Body body;
  AU_FN Held hold(usize position, u32 /*offset*/) const { return body(position); }
  AU_FN Held release(usize /*first*/, const Held& held) const { return held; }
  AU_FN void prefetch(usize position) const { body.prefetch(position); }
};
template <class Body> AU_FN Values<Body> values(Body body) { return {body}; }

struct Indices {
  using Held = u32;
  usize start;
  static AU_FN Held hold(usize /*position*/, u32 offset) { return offset; }
  AU_FN usize release(usize first, Held held) const { return start + first + held; }
  AU_FN void prefetch(usize /*position*/) const {}
};
AU_FN Indices indices(usize start) { return {start}; }

template <class Body, bool IS_BY_POSITION> struct Test {
  Body body;
  template <class Held> AU_FN bool holds(const Held& held, usize position) const {
    if constexpr (IS_BY_POSITION) return body(position);
    else return body(held);
  }
  AU_FN void prefetch(usize position) const { body.prefetch(position); }
};
template <class Body> AU_FN Test<Body, false> of_value(Body body) { return {body}; }
template <class Body> AU_FN Test<Body, true> at_position(Body body) { return {body}; }

AU_FN Tuple<> list() { return {}; }
template <class H, class... T> AU_FN Tuple<H, T...> list(H head, T... tail) {
  return {head, list(tail...)};
}

// How many items each test has taken.
template <u32 TESTS> struct Counts {
  using State = Array<usize, TESTS>;
  static constexpr bool COMMUTES = true;
  static AU_FN State identity() { return {}; }
  static AU_FN State merge(State a, const State& b) {
    for (u32 test = 0; test < TESTS; ++test) a[test] += b[test];
    return a;
  }
  static AU_FN State finish(State counts) { return counts; }
};

// There is a part for each test, and one for the rest, which has no sink in a select.
template <u32 ITEMS, u32 TESTS, u32 SINKS, bool IS_IN_PLACE, class Items, class Tests, class Sinks>
struct Split {
  static_assert(ITEMS <= 32 && TESTS <= 2, "a lane's answers fit a word, as do a warp's counts");
  using Staged = typename Items::Held;
  using State = typename Counts<TESTS>::State;
  const Launch& launch;
  u32* destination;
  usize len;
  Items items;
  Tests tests;
  Sinks sinks;
  Counts<TESTS> reducer;
  Array<Staged, ITEMS> held;
  // For each test, a bit for each item that it has taken, and their number in the whole warp.
  Array<u32, TESTS> taken;
  Array<u32, TESTS> counts;

  AU_FN void prefetch(usize position) {
    items.prefetch(position);
    tests.head.prefetch(position);
    if constexpr (TESTS == 2) tests.tail.head.prefetch(position);
  }

  // A bit for each item that the test takes, of those that are not `gone`.
  template <class Test> AU_FN u32 apply(const Test& test, const Span<ITEMS>& span, u32 gone) const {
    u32 bits = 0;
    span.visit([&](u32 k) {
      if ((gone >> k & 1) == 0 && test.holds(held[k], span.position(k))) bits |= 1U << k;
    });
    return bits;
  }

  AU_FN State read(const Span<ITEMS>& span, Staged* stage) {
    span.visit([&](u32 k) { held[k] = items.hold(span.position(k), span.offset(k)); });
    taken[0] = apply(tests.head, span, 0);
    if constexpr (TESTS == 2) taken[1] = apply(tests.tail.head, span, taken[0]);
    u32 packed = 0;
    for (u32 test = 0; test < TESTS; ++test) packed |= u32(__popc(taken[test])) << 16 * test;
    for (u32 distance = 1; distance < LANES; distance *= 2) {
      packed += shuffle(packed, lane() ^ distance);
    }
    State total;
    for (u32 test = 0; test < TESTS; ++test)
      total[test] = counts[test] = packed >> 16 * test & 0xffff;
    // Later tiles may overwrite this one once its total is out, so every load must have landed.
    if (IS_IN_PLACE) sort(stage);
    return total;
  }

  AU_FN void arrange(Staged* stage) const {
    if (!IS_IN_PLACE) sort(stage);
  }

  // Puts the parts one after another. The positions past the end come last, and are never written.
  AU_FN void sort(Staged* stage) const {
    Array<u32, TESTS + 1> next{};
    for (u32 test = 0; test < TESTS; ++test) next[test + 1] = next[test] + counts[test];
#pragma unroll
    for (u32 k = 0; k < ITEMS; ++k) {
      Lanes fellows = ~Lanes(0);
      u32 first = next[TESTS];
      bool has_sink = SINKS > TESTS;
      next[TESTS] += LANES;
#pragma unroll
      for (u32 test = 0; test < TESTS; ++test) {
        const bool is_taken = (taken[test] >> k & 1) != 0;
        const Lanes lanes = ballot(is_taken);
        fellows = is_taken ? lanes : fellows & ~lanes;
        first = is_taken ? next[test] : first;
        has_sink |= is_taken;
        next[test] += count(lanes);
        next[TESTS] -= count(lanes);
      }
      const u32 slot = first + count(fellows & lanes_below());
      if (has_sink) stage[slot] = held[k];
    }
  }

  // Writes the parts from PART on.
  template <u32 PART = 0>
  AU_FN void write(const Span<ITEMS>& span, const Staged* stage, const State& before) {
    usize start = span.first;
    u32 count = span.present;
    if constexpr (PART < TESTS) {
      start = before[PART];
      count = counts[PART];
    } else {
      for (u32 test = 0; test < TESTS; ++test) {
        start -= before[test];
        count -= counts[test];
      }
    }
    const auto& sink = sinks.template field<PART>();
    const u32 fitting = u32(min(usize(count), sink.room - min(sink.room, start)));
    // The first step is short, so that the others start on a line of the output.
    u32 k = lane() - u32(start % LANES);
    if (k < fitting) sink.put(items.release(span.first, stage[k]), start + k);
#pragma unroll 4
    for (k += LANES; k < fitting; k += LANES)
      sink.put(items.release(span.first, stage[k]), start + k);
    if constexpr (PART + 1 < SINKS) write<PART + 1>(span, stage + count, before);
  }

  template <u32 PART = 0> AU_FN void check_room(const State& total, usize rest) {
    const usize needed = PART < TESTS ? total[PART % TESTS] : rest;
    const usize room = sinks.template field<PART>().room;
    if (needed > room) report(launch, {Fault::ROOM, PART + 1, needed, 0, room});
    if constexpr (PART + 1 < SINKS) check_room<PART + 1>(total, rest - needed);
  }

  AU_FN void conclude(const State& total) {
    if (lane() == 0) check_room(total, len);
    sync_lanes();
    deliver(launch, destination, reducer, total);
  }
};

template <u32 THREADS, u32 ITEMS, u32 NEAR_TILES, u32 AHEAD_TILES, u32 IS_IN_PLACE, class Items,
          class... Tests, class... Sinks>
AU_FN void split(const Launch& launch, u32* destination, usize len, bool prefetches, Items items,
                 Tuple<Tests...> tests, Tuple<Sinks...> sinks) {
  using Pass = Split<ITEMS, sizeof...(Tests), sizeof...(Sinks), IS_IN_PLACE != 0, Items,
                     Tuple<Tests...>, Tuple<Sinks...>>;
  Pass pass{launch, destination, len, items, tests, sinks, {}, {}, {}, {}};
  sweep<THREADS, ITEMS, NEAR_TILES, AHEAD_TILES>(launch, len, prefetches, pass);
}

}  // namespace au
