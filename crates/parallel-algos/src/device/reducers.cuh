// Reducers, with the methods of the Rust trait. Their arithmetic comes from `#[device]` functions
// and from users' kernels.

#define AU_REDUCER(Name, identity_, neutral_, absorb_one, absorb_batch, merge_, finish_) \
  struct Name { \
    using State = decltype(au::copy_of identity_); \
    using Value = decltype(au::copy_of neutral_); \
    static constexpr bool COMMUTES = true; \
    static AU_FN State identity() { return identity_; } \
    static AU_FN Value neutral() { return neutral_; } \
    template <au::usize K> static AU_FN State absorb(State state, au::Array<Value, K> values) { \
      au::Fault none{}; \
      if constexpr (K == 1) return absorb_one(none, state, values); \
      else return absorb_batch(none, state, values); \
    } \
    static AU_FN State merge(State a, State b) { \
      au::Fault none{}; \
      return merge_(none, a, b); \
    } \
    static AU_FN auto finish(State state) { \
      au::Fault none{}; \
      return finish_(none, state); \
    } \
  };

namespace au {

template <class T> __device__ T copy_of(T);

// A reproducible sum, with the steps of its `merge`. A warp aligns and carries only once.
template <class R, auto JOINED, auto ALIGNED, auto CARRIED> struct Binned : R {
  static AU_FN u32 joined(u32 a, u32 b) {
    Fault none{};
    return JOINED(none, a, b);
  }
  static AU_FN typename R::State aligned(typename R::State state, u32 head) {
    Fault none{};
    return ALIGNED(none, state, head);
  }
  static AU_FN typename R::State carried(typename R::State state) {
    Fault none{};
    return CARRIED(none, state);
  }
};

template <class T, class Kernel, bool IS_COMMUTATIVE> struct Operator {
  using State = T;
  using Value = T;
  static constexpr bool COMMUTES = IS_COMMUTATIVE;
  T nothing;
  Kernel kernel;
  AU_FN T identity() const { return nothing; }
  AU_FN T neutral() const { return nothing; }
  template <usize K> AU_FN T absorb(T state, const Array<T, K>& values) const {
#pragma unroll
    for (usize k = 0; k < K; ++k) state = merge(state, values[k]);
    return state;
  }
  AU_FN T merge(T a, T b) const { return kernel(pair(a, b)); }
  AU_FN T finish(T state) const { return state; }
};
template <bool COMMUTES, class T, class Kernel>
AU_FN Operator<T, Kernel, COMMUTES> make_operator(T identity, Kernel kernel) {
  return {identity, kernel};
}

template <class R> struct Starting : R {
  typename R::State start;
  AU_FN auto finish(typename R::State state) const { return R::finish(R::merge(start, state)); }
};
template <class R, class Words> AU_FN Starting<R> starting(R reducer, const Words& start) {
  return {reducer, from_words<typename R::State>(start)};
}

template <class H, class... T> AU_FN Tuple<H, T...> prepend(H head, Tuple<T...> tail) {
  return {head, tail};
}

// A tuple of reducers.
template <class... R> struct Each {
  using State = Tuple<>;
  using Value = Tuple<>;
  static constexpr bool COMMUTES = true;
  static AU_FN State identity() { return {}; }
  static AU_FN Value neutral() { return {}; }
  template <class Batch> static AU_FN State absorb(State /*state*/, const Batch& /*values*/) {
    return {};
  }
  static AU_FN State merge(State /*a*/, State /*b*/) { return {}; }
  static AU_FN State finish(State /*state*/) { return {}; }
};

template <class H, class... R> struct Each<H, R...> {
  using State = Tuple<typename H::State, typename R::State...>;
  using Value = Tuple<typename H::Value, typename R::Value...>;
  static constexpr bool COMMUTES = H::COMMUTES && Each<R...>::COMMUTES;
  H head;
  Each<R...> tail;
  AU_FN State identity() const { return {head.identity(), tail.identity()}; }
  AU_FN Value neutral() const { return {head.neutral(), tail.neutral()}; }
  template <usize K> AU_FN State absorb(State state, const Array<Value, K>& values) const {
    Array<typename H::Value, K> heads;
    Array<typename Each<R...>::Value, K> tails;
#pragma unroll
    for (usize k = 0; k < K; ++k) {
      heads[k] = values[k].head;
      tails[k] = values[k].tail;
    }
    return {head.absorb(state.head, heads), tail.absorb(state.tail, tails)};
  }
  AU_FN State merge(State a, State b) const {
    return {head.merge(a.head, b.head), tail.merge(a.tail, b.tail)};
  }
  AU_FN auto finish(State state) const {
    return prepend(head.finish(state.head), tail.finish(state.tail));
  }
};
AU_FN Each<> each() { return {}; }
template <class H, class... R> AU_FN Each<H, R...> each(H head, R... tail) {
  return {head, each(tail...)};
}

// Whether a reducer is `Binned`; and whether it or a part of it is.
template <class R> constexpr bool IS_BINNED = false;
template <class R, auto J, auto A, auto C> constexpr bool IS_BINNED<Binned<R, J, A, C>> = true;
template <class R> constexpr bool IS_BINNED<Starting<R>> = IS_BINNED<R>;
template <class R> constexpr bool HAS_BINS = IS_BINNED<R>;
template <class... R> constexpr bool HAS_BINS<Each<R...>> = (HAS_BINS<R> || ...);

}  // namespace au
