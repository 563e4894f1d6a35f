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
template <u32 NUMBER, bool IS_NARROW, class P, class I>
AU_FN bool defer_read(Fault& fault, u32 site, const P& from, I index) {
  return check_read(fault, site, from, index);
}
template <u32 NUMBER, bool IS_NARROW>
AU_FN void defer(Fault& fault, u32 site, usize index, usize len) {
  if (fault.can_rerun) {
    const bool fails = IS_NARROW ? index >> 32 != 0 || u32(index) >= u32(len) : index >= len;
    fault.kind = fails ? Fault::UNKNOWN : fault.kind;
  } else if (index >= len && fault.kind == 0) {
    fault.kind = DEFERRED | NUMBER << SLICE_SHIFT | site << SITE_SHIFT;
    fault.index = index;
  }
}
template <u32 NUMBER, bool IS_NARROW, class T>
AU_FN bool defer_read(Fault& fault, u32 site, const Slice<T>& from, usize index) {
  defer<NUMBER, IS_NARROW>(fault, site, index, from.to.len);
  return PLAIN<T> || fault.kind == 0;
}
template <u32 NUMBER, bool IS_NARROW, class T, usize D, u32 AXIS = 0>
AU_FN bool defer_read(Fault& fault, u32 site, const Grid<T, D>& from, Array<usize, D> index) {
  if constexpr (AXIS < D) {
    defer<NUMBER + AXIS, IS_NARROW>(fault, site, index[AXIS], from.extents[AXIS]);
    defer_read<NUMBER, IS_NARROW, T, D, AXIS + 1>(fault, site, from, index);
  }
  return true;
}

template <class T, usize D> AU_FN usize cells(const Grid<T, D>& grid) {
  usize product = 1;
  for (usize axis = 0; axis < D; ++axis) product *= grid.extents[axis];
  return product;
}

// Whether there are some elements, and fewer than 2^32.
template <class P> AU_FN bool is_narrow(const P& /*from*/) { return true; }
template <class T> AU_FN bool is_narrow(const Slice<T>& from) { return from.to.len - 1 < ~0U; }
template <class T, usize D> AU_FN bool is_narrow(const Grid<T, D>& from) {
  return cells(from) - 1 < ~0U;
}

// Leaves the work to the rerun, unless what a first run assumes holds.
AU_FN bool may_hope(Fault& fault, bool holds) {
  if (AU_LIKELY(holds || !fault.can_rerun)) return true;
  fault.kind = Fault::UNKNOWN;
  return false;
}

// The index at a position of a loop, as in `domain.rs`. A first run finds it in 32 bits, which the
// kernel's arithmetic then gains from.
template <class Word, usize D>
AU_FN Array<usize, D> locate(Word position, const Array<Array<usize, D>, 3>& domain) {
  const auto& [start, shape, reciprocals] = domain.items;
  Array<usize, D> index;
  for (usize axis = D - 1; axis > 0; --axis) {
    const Word len = shape[axis];
    const bool is_narrow = usize(position | len) >> 32 == 0;
    const Word outer =
        is_narrow ? Word(u128(Word(position + 1)) * reciprocals[axis] >> 64) : position / len;
    index[axis] = Word(Word(start[axis]) + position - outer * len);
    position = outer;
  }
  index[0] = Word(Word(start[0]) + position);
  return index;
}
template <usize D> AU_FN bool is_narrow(usize position, const Array<Array<usize, D>, 3>& domain) {
  usize bits = position + 1;
  for (usize axis = 0; axis < D; ++axis) bits |= domain[0][axis] + domain[1][axis];
  return bits >> 32 == 0;
}

template <class Word, class T> AU_FN T load_once(const T& item) {
  Array<Word, sizeof(T) / sizeof(Word)> words;
  for (usize k = 0; k < words.LEN; ++k) {
    words[k] = AU_LOAD_ONCE(reinterpret_cast<const Word*>(&item) + k);
  }
  return reinterpret<T>(words);
}
// What `IS_ONCE` is in a capture, and so in global memory.
template <bool IS_ONCE, class T> AU_FN T load_item(const T& item) {
  if constexpr (IS_ONCE && alignof(T) >= sizeof(u64)) return load_once<u64>(item);
  else if constexpr (IS_ONCE && alignof(T) == sizeof(u32)) return load_once<u32>(item);
  else return item;
}

AU_FN u32 below(u32 position, u32 end) { return position < end - 1 ? position : end - 1; }

// A read that may have failed its check, unless it `is_inside`.
template <bool IS_ONCE, class P, class I>
AU_FN auto read(const P& from, I index, bool /*is_inside*/, bool /*is_narrow*/) {
  auto&& place = through(from);
  return at(place, index);
}
template <bool IS_ONCE, class T>
AU_FN T read(const Slice<T>& from, usize index, bool is_inside, bool is_narrow) {
  if (is_narrow) return load_item<IS_ONCE>(from.to[below(index, from.to.len)]);
  return is_inside || index < from.to.len ? load_item<IS_ONCE>(from.to[index]) : T{};
}
template <bool IS_ONCE, class T, usize D>
AU_FN T read(const Grid<T, D>& from, Array<usize, D> index, bool /*is_inside*/, bool is_narrow) {
  u32 position = 0;
  bool is_inside = true;
  for (usize axis = 0; axis < D; ++axis) {
    position = position * u32(from.extents[axis]) + u32(index[axis]);
    is_inside &= index[axis] < from.extents[axis];
  }
  if (is_narrow) return from[below(position, cells(from))];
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
