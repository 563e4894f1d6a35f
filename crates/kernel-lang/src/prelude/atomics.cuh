// The device side of `atomic.rs`.

namespace au {

template <class T> struct Atomic { Word<T> bits; };

template <class T> AU_FN T load(Ref<Atomic<T>> cell) {
  return from_bits<T>(*static_cast<volatile Word<T>*>(&cell.to->bits));
}
template <class T> AU_FN Tuple<> store(Ref<Atomic<T>> cell, T value) {
  *static_cast<volatile Word<T>*>(&cell.to->bits) = to_bits(value);
  return {};
}
template <class T> AU_FN T swap(Ref<Atomic<T>> cell, T value) {
  return from_bits<T>(atomicExch(&cell.to->bits, to_bits(value)));
}
template <class T> AU_FN Tuple<T, bool> compare_exchange(Ref<Atomic<T>> cell, T current, T value) {
  const Word<T> old = atomicCAS(&cell.to->bits, to_bits(current), to_bits(value));
  return pair(from_bits<T>(old), old == to_bits(current));
}

template <class T, class Change> AU_FN T update(Ref<Atomic<T>> cell, Change change) {
  for (auto seen = pair(load(cell), false);;) {
    const T value = change(seen.head);
    if (to_bits(value) == to_bits(seen.head)) return seen.head;
    seen = compare_exchange(cell, seen.head, value);
    if (seen.tail.head) return seen.head;
  }
}
template <class T> AU_FN T fetch_min(Ref<Atomic<T>> cell, T value) {
  return update(cell, [=](T old) { return minimum(old, value); });
}
template <class T> AU_FN T fetch_max(Ref<Atomic<T>> cell, T value) {
  return update(cell, [=](T old) { return maximum(old, value); });
}
template <class T> AU_FN T fetch_add(Ref<Atomic<T>> cell, T value) {
  if constexpr (is_real<T>) {
    // NVIDIA's f32 addition flushes subnormals, which can matter only beside a tiny value.
    if (same<T, f32> && abs(value) < T(0x1p-100)) {
      return update(cell, [=](T old) { return old + value; });
    }
    return atomicAdd(reinterpret_cast<T*>(cell.to), value);
  } else {
    return T(atomicAdd(&cell.to->bits, to_bits(value)));
  }
}
template <class T> AU_FN T fetch_sub(Ref<Atomic<T>> cell, T value) {
  return fetch_add(cell, neg(value));
}

}  // namespace au
