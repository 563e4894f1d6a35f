// The methods that only integers have, and the ranges that loops count through.

namespace au {

// The bits of an integer, in a word whose other bits are zero.
template <class T> AU_FN Word<T> bits_of(T a) { return Word<T>(Unsigned<T>(a)); }

template <class T> AU_FN u32 count_ones(T a) {
  if constexpr (sizeof(T) == 16) return count_ones(u64(a)) + count_ones(u64(a >> 64));
  else return __popcll(bits_of(a));
}
template <class T> AU_FN u32 leading_zeros(T a) {
  if constexpr (sizeof(T) == 16) {
    return u64(a >> 64) != 0 ? leading_zeros(u64(a >> 64)) : 64 + leading_zeros(u64(a));
  } else {
    return __clzll(i64(bits_of(a))) - (64 - WIDTH<T>);
  }
}
template <class T> AU_FN T reverse_bits(T a) {
  if constexpr (sizeof(T) == 16) return T(u128(__brevll(u64(a))) << 64 | __brevll(u64(a >> 64)));
  else return T(__brevll(bits_of(a)) >> (64 - WIDTH<T>));
}
template <class T> AU_FN T swap_bytes(T a) {
  Word<T> swapped = 0;
  for (u32 shift = 0; shift < WIDTH<T>; shift += 8) swapped = swapped << 8 | u8(a >> shift);
  return T(swapped);
}
template <class T> AU_FN u32 count_zeros(T a) { return count_ones(T(~a)); }
template <class T> AU_FN u32 trailing_zeros(T a) { return leading_zeros(reverse_bits(a)); }
template <class T> AU_FN u32 leading_ones(T a) { return leading_zeros(T(~a)); }
template <class T> AU_FN u32 trailing_ones(T a) { return trailing_zeros(T(~a)); }
template <class T> AU_FN T rotate_left(T a, u32 count) {
  return T(shl(Unsigned<T>(a), count) | shr(Unsigned<T>(a), 0 - count));
}
template <class T> AU_FN T rotate_right(T a, u32 count) { return rotate_left(a, 0 - count); }

template <class T> AU_FN T wrapping_add(T a, T b) { return add(a, b); }
template <class T> AU_FN T wrapping_sub(T a, T b) { return sub(a, b); }
template <class T> AU_FN T wrapping_mul(T a, T b) { return mul(a, b); }
template <class T> AU_FN T wrapping_neg(T a) { return neg(a); }
template <class T> AU_FN T wrapping_abs(T a) { return abs(a); }
template <class T> AU_FN T wrapping_shl(T a, u32 count) { return shl(a, count); }
template <class T> AU_FN T wrapping_shr(T a, u32 count) { return shr(a, count); }
template <class T> AU_FN T wrapping_pow(T a, u32 exponent) { return pow(a, exponent); }

template <class T> AU_FN bool is_negative(T a) { return lt(a, T(0)); }
template <class T> AU_FN bool is_positive(T a) { return a > 0; }
template <class T> AU_FN Unsigned<T> unsigned_abs(T a) { return Unsigned<T>(abs(a)); }
template <class T> AU_FN Unsigned<T> abs_diff(T a, T b) {
  return Unsigned<T>(a < b ? sub(b, a) : sub(a, b));
}

template <class T> AU_FN Tuple<T, bool> overflowing_add(T a, T b) {
  return pair(add(a, b), (add(a, b) < a) != is_negative(b));
}
template <class T> AU_FN Tuple<T, bool> overflowing_sub(T a, T b) {
  return pair(sub(a, b), (sub(a, b) > a) != is_negative(b));
}
template <class T> AU_FN Tuple<T, bool> overflowing_mul(T a, T b) {
  const T product = mul(a, b);
  return pair(product, b != 0 && (!can_divide(product, b) || div(product, b) != a));
}
template <class T> AU_FN T saturate(Tuple<T, bool> result, bool downward) {
  return !result.tail.head ? result.head : downward ? lowest<T> : highest<T>;
}
template <class T> AU_FN T saturating_add(T a, T b) {
  return saturate(overflowing_add(a, b), is_negative(b));
}
template <class T> AU_FN T saturating_sub(T a, T b) {
  return saturate(overflowing_sub(a, b), !is_negative(b));
}
template <class T> AU_FN T saturating_mul(T a, T b) {
  return saturate(overflowing_mul(a, b), is_negative(a) != is_negative(b));
}

template <class T> AU_FN T div_ceil(T a, T b) {
  return add(div(a, b), T(rem(a, b) != 0 && is_negative(a) == is_negative(b)));
}
template <class T> AU_FN T next_multiple_of(T a, T b) { return mul(div_ceil(a, b), b); }
template <class T> AU_FN bool is_multiple_of(T a, T b) {
  return can_divide(a, b) ? rem(a, b) == 0 : a == 0 || b != 0;
}
template <class T> AU_FN bool is_power_of_two(T a) { return a > 0 && count_ones(a) == 1; }
template <class T> AU_FN bool is_not_negative(T a) { return !is_negative(a); }
template <class T> AU_FN u32 ilog2(T a) { return WIDTH<T> - 1 - leading_zeros(a); }
template <class T> AU_FN T next_power_of_two(T a) {
  return a <= 1 ? T(1) : shl(T(2), ilog2(T(a - 1)));
}
template <class T> AU_FN T isqrt(T a) {
  Word<T> root = 0;
  for (Word<T> bit = Word<T>(1) << (WIDTH<T> / 2 - 1); bit != 0; bit >>= 1) {
    if ((root | bit) * (root | bit) <= bits_of(a)) root |= bit;
  }
  return T(root);
}

// The values `first + k * step` for each `k` up to `last`, which may be all that a T has.
template <class T> struct Steps {
  Word<T> first;
  Word<T> step;
  Word<T> last;
  bool is_over;
  AU_FN T get() const { return T(first); }
  AU_FN T get_last() const { return T(first + last * step); }
  AU_FN void advance() {
    is_over = last-- == 0;
    first += step;
  }
};
template <class T> AU_FN Steps<T> range_inclusive(T start, T end) {
  return {Word<T>(start), 1, abs_diff(start, end), end < start};
}
template <class T> AU_FN Steps<T> range(T start, T end) {
  return {Word<T>(start), 1, Word<T>(abs_diff(start, end)) - 1, end <= start};
}
template <class T> AU_FN Steps<T> rev(Steps<T> steps) {
  return {steps.first + steps.last * steps.step, 0 - steps.step, steps.last, steps.is_over};
}
template <class T> AU_FN Steps<T> step_by(Steps<T> steps, usize by) {
  const Word<T> last = by > steps.last ? 0 : steps.last / Word<T>(by);
  return {steps.first, steps.step * Word<T>(by), last, steps.is_over};
}

}  // namespace au
