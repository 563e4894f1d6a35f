// Reads whose failure is acted on later. The macros' `deferred.rs` says why and when.

namespace au {

// Whether a type holds no reference, so that its zero is harmless and a store to it stays local.
template <class T> constexpr bool PLAIN = true;
template <class T> constexpr bool PLAIN<Ref<T>> = false;
template <class T> constexpr bool PLAIN<Slice<T>> = false;
template <class T, usize D> constexpr bool PLAIN<Grid<T, D>> = false;
template <class T, usize N> constexpr bool PLAIN<Array<T, N>> = PLAIN<T>;
template <class... T> constexpr bool PLAIN<Tuple<T...>> = (PLAIN<T> && ...);
template <class T> AU_FN constexpr bool is_plain(const T& /*variable*/) { return PLAIN<T>; }

// Comes before whatever may change memory, and returns whether no read has failed.
AU_FN bool may_act(Fault& fault) {
  fault.can_rerun = false;
  return fault.kind == 0;
}

// Until it is completed, such a fault's kind also holds the site, and a number for the slice
// or for the grid's dimension.
constexpr u32 DEFERRED = 7, SLICE_SHIFT = 3, SITE_SHIFT = 11;

template <class P, class I> AU_FN bool check_read(Fault& fault, u32 site, const P& from, I index) {
  return check_index(fault, site, through(from), index);
}
template <u32 NUMBER, class P, class I>
AU_FN bool defer_read(Fault& fault, u32 site, const P& from, I index) {
  return check_read(fault, site, from, index);
}
template <u32 NUMBER> AU_FN void defer(Fault& fault, u32 site, usize index, usize len) {
  if (fault.can_rerun) {
    fault.kind = index >= len ? Fault::UNKNOWN : fault.kind;
  } else if (index >= len && fault.kind == 0) {
    fault.kind = DEFERRED | NUMBER << SLICE_SHIFT | site << SITE_SHIFT;
    fault.index = index;
  }
}
template <u32 NUMBER, class T>
AU_FN bool defer_read(Fault& fault, u32 site, const Slice<T>& from, usize index) {
  defer<NUMBER>(fault, site, index, from.to.len);
  return PLAIN<T> || fault.kind == 0;
}
template <u32 NUMBER, class T, usize D, u32 AXIS = 0>
AU_FN bool defer_read(Fault& fault, u32 site, const Grid<T, D>& from, Array<usize, D> index) {
  if constexpr (AXIS < D) {
    defer<NUMBER + AXIS>(fault, site, index[AXIS], from.extents[AXIS]);
    defer_read<NUMBER, T, D, AXIS + 1>(fault, site, from, index);
  }
  return true;
}

template <class P, class I> AU_FN auto read(const P& from, I index) {
  auto&& place = through(from);
  return at(place, index);
}
template <class T> AU_FN T read(const Slice<T>& from, usize index) {
  return index < from.to.len ? from.to[index] : T{};
}
template <class T, usize D> AU_FN T read(const Grid<T, D>& from, Array<usize, D> index) {
  bool is_inside = true;
  for (usize axis = 0; axis < D; ++axis) is_inside &= index[axis] < from.extents[axis];
  return is_inside ? at(from, index) : T{};
}

// Returns whether reads at a loop's counter need no checks of their own. If some would fail, which
// the loop may never come to, it is left to the rerun.
template <class P, class S>
AU_FN bool check_ahead(Fault& /*fault*/, const P& /*from*/, const S& /*steps*/) {
  return false;
}
template <class T, class S>
AU_FN bool check_ahead(Fault& fault, const Slice<T>& from, const S& steps) {
  if (!fault.can_rerun || sizeof(steps.get()) > sizeof(usize)) return false;
  const bool is_inside = usize(steps.get()) < from.to.len && usize(steps.get_last()) < from.to.len;
  if (!steps.is_over && !is_inside) fault.kind = Fault::UNKNOWN;
  return true;
}
template <class P, class I> AU_FN auto read(const P& from, I index, bool /*is_inside*/) {
  return read(from, index);
}
template <class T> AU_FN T read(const Slice<T>& from, usize index, bool is_inside) {
  return is_inside ? from.to[index] : read(from, index);
}

template <class Word, class T> AU_FN T load_once(const T& item) {
  Array<Word, sizeof(T) / sizeof(Word)> words;
  for (usize k = 0; k < words.LEN; ++k)
    words[k] = AU_LOAD_ONCE(reinterpret_cast<const Word*>(&item) + k);
  return reinterpret<T>(words);
}

// The slice is a capture, so it is in global memory.
template <class T> AU_FN T read_once(const Slice<T>& from, usize index, bool is_inside = false) {
  if (!is_inside && index >= from.to.len) return T{};
  if constexpr (alignof(T) >= sizeof(u64)) return load_once<u64>(from.to[index]);
  else if constexpr (alignof(T) == sizeof(u32)) return load_once<u32>(from.to[index]);
  else return from.to[index];
}

template <class P> AU_FN usize extent(const P& /*from*/, usize /*axis*/) { return 0; }
template <class T> AU_FN usize extent(const Slice<T>& from, usize /*axis*/) { return from.to.len; }
template <class T, usize D> AU_FN usize extent(const Grid<T, D>& from, usize axis) {
  return from.extents[axis % D];
}

template <u32 N> struct Completion {
  Fault& fault;
  usize lengths[N];
  AU_FN ~Completion() {
    if (AU_LIKELY(fault.kind % (1 << SLICE_SHIFT) != DEFERRED)) return;
    const u32 slice = fault.kind % (1 << SITE_SHIFT) >> SLICE_SHIFT;
    fault = {Fault::INDEX, fault.kind >> SITE_SHIFT, fault.index, 0, 0};
#pragma unroll
    for (u32 k = 0; k < N; ++k) fault.len = k == slice ? lengths[k] : fault.len;
  }
};

}  // namespace au
