// The device side of the kernel language starts here, after `runtime.cuh` of the GPU runtime:
// Rust's compound types, places and checks. Nothing is `const`, since rustc has checked what may
// change.

namespace au {

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

// C++ may assume that a loop with no effects ends, and Rust may not. This is an effect, at no cost.
AU_FN void progress() { asm volatile(""); }

template <class T, usize N> struct Array {
  static constexpr usize LEN = N;
  T items[N];
  AU_FN T& operator[](usize k) { return items[k]; }
  AU_FN const T& operator[](usize k) const { return items[k]; }
};

// A tuple struct has a `field` of the same form.
template <class... T> struct Tuple {};
template <class H, class... T> struct Tuple<H, T...> {
  H head;
  Tuple<T...> tail;
  template <int K> AU_FN auto& field() {
    if constexpr (K == 0) return head;
    else return tail.template field<K - 1>();
  }
};

template <class T> struct Maker;
template <class T, usize N> struct Maker<Array<T, N>> {
  template <class... V> static AU_FN Array<T, N> make(V... items) { return {{T(items)...}}; }
};
template <> struct Maker<Tuple<>> {
  static AU_FN Tuple<> make() { return {}; }
};
template <class H, class... T> struct Maker<Tuple<H, T...>> {
  static AU_FN Tuple<H, T...> make(H head, T... tail) {
    return {head, Maker<Tuple<T...>>::make(tail...)};
  }
};
template <class T, class... V> AU_FN T make(V... parts) { return Maker<T>::make(parts...); }
template <class A, class B> AU_FN Tuple<A, B> pair(A a, B b) { return make<Tuple<A, B>>(a, b); }

template <class T> AU_FN T convert(T value = T{}) { return value; }

template <class A, class T> AU_FN A repeat(T item) {
  A array;
  for (usize k = 0; k < A::LEN; ++k) array[k] = item;
  return array;
}

// A place of type `[T]`.
template <class T> struct Items {
  T* items;
  usize len;
  AU_FN T& operator[](usize k) const { return items[k]; }
};

// `&T` and `&[T]`. Their converting constructors are Rust's coercions.
template <class T> struct Ref {
  T* to;
  Ref() = default;
  AU_FN explicit Ref(T* to) : to(to) {}
  template <class U> AU_FN Ref(Ref<Ref<U>> outer) : Ref(*outer.to) {}
};
template <class T> struct Slice {
  Items<T> to;
  Slice() = default;
  AU_FN explicit Slice(Items<T> to) : to(to) {}
  template <usize N> AU_FN Slice(Ref<Array<T, N>> array) : to{array.to->items, N} {}
  template <class U> AU_FN Slice(Ref<U> outer) : Slice(*outer.to) {}
};

template <class T> AU_FN T& deref(Ref<T> borrowed) { return *borrowed.to; }
template <class T> AU_FN Items<T> deref(Slice<T> borrowed) { return borrowed.to; }
template <class T> AU_FN Ref<T> borrow(const T& place) { return Ref<T>(const_cast<T*>(&place)); }
template <class T> AU_FN Slice<T> borrow(const Items<T>& place) { return Slice<T>(place); }

// Zeroes what is borrowed.
template <class T> AU_FN void clear(Ref<T> cell) { *cell.to = T{}; }
template <class T> AU_FN void clear(Slice<T> row) {
  for (usize k = 0; k < row.to.len; ++k) row.to[k] = T{};
}

// The place behind any number of references.
template <class T> AU_FN T& through(const T& place) { return const_cast<T&>(place); }
template <class T> AU_FN Items<T> through(const Items<T>& place) { return place; }
template <class T> AU_FN Items<T> through(const Slice<T>& borrowed) { return borrowed.to; }
template <class T> AU_FN decltype(auto) through(const Ref<T>& borrowed) {
  return through(*borrowed.to);
}

// A part of a whole, as a pattern or a loop sees it: borrowed if the whole is.
template <class W, class T> AU_FN T part(const W& /*whole*/, const T& place) { return place; }
template <class W, class T> AU_FN Ref<T> part(const Ref<W>& /*whole*/, const T& place) {
  return borrow(place);
}
template <class W, class T> AU_FN Ref<T> part(const Slice<W>& /*whole*/, const T& place) {
  return borrow(place);
}

// A view in several dimensions, of elements or of rows.
template <class T, usize D> struct Grid {
  T* items;
  Array<usize, D> extents;
  usize width;
  AU_FN T& operator[](usize position) const { return items[position]; }
};
template <class T, usize D> struct Grid<Slice<T>, D> {
  T* items;
  Array<usize, D> extents;
  usize width;
  AU_FN Items<T> operator[](usize position) const { return {items + position * width, width}; }
};

template <class T, usize N> AU_FN usize len(const Array<T, N>& /*array*/) { return N; }
template <class T> AU_FN usize len(const Items<T>& place) { return place.len; }
template <class T> AU_FN usize len(const Grid<T, 1>& grid) { return grid.extents[0]; }
template <class T> AU_FN bool is_empty(const T& place) { return len(place) == 0; }
template <class T, usize D> AU_FN Array<usize, D> shape(const Grid<T, D>& grid) {
  return grid.extents;
}

template <class P> AU_FN decltype(auto) at(P& place, usize index) { return place[index]; }
template <class T, usize D>
AU_FN decltype(auto) at(const Grid<T, D>& grid, const Array<usize, D>& index) {
  usize position = 0;
  for (usize axis = 0; axis < D; ++axis) position = position * grid.extents[axis] + index[axis];
  return grid[position];
}
template <class T, usize N> AU_FN Items<T> span(Array<T, N>& array, usize start, usize end) {
  return {array.items + start, end - start};
}
template <class T> AU_FN Items<T> span(Items<T> place, usize start, usize end) {
  return {place.items + start, end - start};
}
AU_FN usize after(usize last) { return last + 1 == 0 ? last : last + 1; }

// A failed check fills in the first fault, and the generated code then returns all the way out.
AU_FN bool check(Fault& fault, bool holds, const Fault& otherwise) {
  if (AU_LIKELY(holds)) return true;
  if (fault.kind == 0) fault = otherwise;
  return false;
}
AU_FN bool check_assertion(Fault& fault, u32 site, bool holds) {
  return check(fault, holds, {Fault::ASSERTION, site, 0, 0, 0});
}
AU_FN bool check_argument(Fault& fault, u32 site, bool holds) {
  return check(fault, holds, {Fault::ARGUMENT, site, 0, 0, 0});
}
AU_FN bool check_division(Fault& fault, u32 site, bool holds) {
  return check(fault, holds, {Fault::DIVISION, site, 0, 0, 0});
}
template <class P> AU_FN bool check_index(Fault& fault, u32 site, const P& place, usize index) {
  return check(fault, index < len(place), {Fault::INDEX, site, index, 0, len(place)});
}
template <class T, usize D>
AU_FN bool check_index(Fault& fault, u32 site, const Grid<T, D>& grid,
                       const Array<usize, D>& index) {
  for (usize axis = 0; axis < D; ++axis) {
    const usize len = grid.extents[axis];
    if (!check(fault, index[axis] < len, {Fault::INDEX, site, index[axis], 0, len})) return false;
  }
  return true;
}
template <class P>
AU_FN bool check_span(Fault& fault, u32 site, const P& place, usize start, usize end) {
  const bool holds = start <= end && end <= len(place);
  return check(fault, holds, {Fault::RANGE, site, start, end, len(place)});
}

// The positions that one hint stands for.
constexpr usize PREFETCH_ITEMS = 16;

template <class T> AU_FN void prefetch(const T* first) {
#pragma unroll
  for (usize byte = 0; byte < PREFETCH_ITEMS * sizeof(T); byte += 128) {
    AU_PREFETCH(reinterpret_cast<const u8*>(first) + byte);
  }
}

// A kernel that reports its own faults. The thread carries on, so barriers still see it.
template <class Kernel, class Hint> struct Reporting {
  const Launch& launch;
  Kernel kernel;
  Hint prefetch;
  template <class A> AU_FN auto operator()(A argument) const {
    Fault fault{};
    const auto result = kernel(fault, argument);
    if (!AU_LIKELY(fault.kind == 0)) report(launch, fault);
    return result;
  }
  // The same, with quicker checks and twice the code.
  template <class A> AU_FN auto run_hopefully(A argument) const {
    Fault fault{};
    fault.can_rerun = true;
    const auto result = kernel(fault, argument);
    if (AU_LIKELY(fault.kind == 0)) return result;
    if (fault.kind == Fault::UNKNOWN) return (*this)(argument);
    report(launch, fault);
    return result;
  }
};
template <class Kernel, class Hint>
AU_FN Reporting<Kernel, Hint> reporting(const Launch& launch, Kernel kernel, Hint prefetch) {
  return {launch, kernel, prefetch};
}

}  // namespace au
