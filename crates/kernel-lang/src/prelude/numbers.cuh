// Operators, casts and the methods of floats, with Rust's meaning. `ops.rs` and `methods.rs` have
// the native side, by the same names.
//
// An operator takes operands of exactly one type and returns that type, so C++'s promotions never
// decide anything.

namespace au {

template <class T> constexpr bool is_real = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

template <class T> constexpr u32 WIDTH = 8 * sizeof(T);

template <usize BYTES> struct OfSize;
#define AU_SIZE(bytes, Type) \
  template <> struct OfSize<bytes> { using type = Type; };
AU_SIZE(1, u8)
AU_SIZE(2, u16)
AU_SIZE(4, u32)
AU_SIZE(8, u64)
AU_SIZE(16, u128)
template <class T> using Unsigned = typename OfSize<sizeof(T)>::type;
// The unsigned type in which a T wraps, with no promotion and so no undefined behaviour.
template <class T> using Word = typename OfSize<(sizeof(T) > 4 ? sizeof(T) : 4)>::type;

template <class T> constexpr T highest = T(Unsigned<T>(~Word<T>(0)) >> u32(is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

template <class T> AU_FN Word<T> to_bits(T a) { return reinterpret<Word<T>>(a); }
template <class T> AU_FN T from_bits(u64 bits) { return reinterpret<T>(Word<T>(bits)); }
template <class T> AU_FN T quiet_nan() {
  return from_bits<T>(same<T, f32> ? 0x7fc00000ULL : 0x7ff8000000000000ULL);
}

// From a float to an integer, `as` saturates and takes NaN to 0.
template <class To, class From> AU_FN To cast(From a) {
  if constexpr (is_real<From> && !is_real<To>) {
    if (a != a) return 0;
    if (a <= From(lowest<To>)) return lowest<To>;
    if (a >= From(highest<To>)) return highest<To>;
  }
  return To(a);
}
template <class To, class From> AU_FN To from(From a) { return To(a); }
template <class To> AU_FN To from_f64(f64 a) { return To(a); }
// A pattern's literal, in the type of what it is compared with.
template <class T, class L> AU_FN T like(T /*other*/, L literal) { return T(literal); }
AU_FN f32 like(f32 /*other*/, f32 literal, f64 /*wide*/) { return literal; }
AU_FN f64 like(f64 /*other*/, f32 /*narrow*/, f64 literal) { return literal; }
AU_FN u128 join(u64 high, u64 low) { return u128(high) << 64 | low; }

template <class T> AU_FN T zero() { return T(0); }
template <class T> AU_FN T one() { return T(1); }

#define AU_OPERATOR(Result, name, op) \
  template <class T> AU_FN Result name(T a, T b) { return Result(a op b); }
AU_OPERATOR(bool, eq, ==)
AU_OPERATOR(bool, ne, !=)
AU_OPERATOR(bool, lt, <)
AU_OPERATOR(bool, le, <=)
AU_OPERATOR(bool, gt, >)
AU_OPERATOR(bool, ge, >=)
AU_OPERATOR(T, bit_and, &)
AU_OPERATOR(T, bit_or, |)
AU_OPERATOR(T, bit_xor, ^)
AU_OPERATOR(T, div, /)

#define AU_WRAPPING(name, op) \
  template <class T> AU_FN T name(T a, T b) { \
    if constexpr (is_real<T>) return a op b; \
    else return T(Word<T>(a) op Word<T>(b)); \
  }
AU_WRAPPING(add, +)
AU_WRAPPING(sub, -)
AU_WRAPPING(mul, *)

// Each calls the C library's function for exactly its type.
#define AU_MATH1(name, c) \
  AU_FN f32 name(f32 a) { return ::c##f(a); } \
  AU_FN f64 name(f64 a) { return ::c(a); }
#define AU_MATH2(name, c) \
  AU_FN f32 name(f32 a, f32 b) { return ::c##f(a, b); } \
  AU_FN f64 name(f64 a, f64 b) { return ::c(a, b); }
AU_MATH1(acos, acos)
AU_MATH1(acosh, acosh)
AU_MATH1(asinh, asinh)
AU_MATH1(atanh, atanh)
AU_MATH1(exp2, exp2)
AU_MATH1(exp_m1, expm1)
AU_MATH1(ln_1p, log1p)
AU_MATH1(round_ties_even, rint)
AU_MATH1(asin, asin)
AU_MATH1(atan, atan)
AU_MATH1(cbrt, cbrt)
AU_MATH1(ceil, ceil)
AU_MATH1(cos, cos)
AU_MATH1(cosh, cosh)
AU_MATH1(exp, exp)
AU_MATH1(floor, floor)
AU_MATH1(ln, log)
AU_MATH1(log10, log10)
AU_MATH1(log2, log2)
AU_MATH1(real_abs, fabs)
AU_MATH1(round, round)
AU_MATH1(sin, sin)
AU_MATH1(sinh, sinh)
AU_MATH1(sqrt, sqrt)
AU_MATH1(tan, tan)
AU_MATH1(tanh, tanh)
AU_MATH1(trunc, trunc)
AU_MATH2(atan2, atan2)
AU_MATH2(copysign, copysign)
AU_MATH2(hypot, hypot)
AU_MATH2(powf, pow)
AU_MATH2(real_rem, fmod)
AU_FN f32 mul_add(f32 a, f32 b, f32 c) { return ::fmaf(a, b, c); }
AU_FN f64 mul_add(f64 a, f64 b, f64 c) { return ::fma(a, b, c); }

template <class T> AU_FN T rem(T a, T b) {
  if constexpr (is_real<T>) return real_rem(a, b);
  else return T(a % b);
}
template <class T> AU_FN T neg(T a) {
  if constexpr (is_real<T>) return -a;
  else return sub(T(0), a);
}
template <class T> AU_FN T abs(T a) {
  if constexpr (is_real<T>) return real_abs(a);
  else return lt(a, T(0)) ? neg(a) : a;
}
template <class T> AU_FN T bit_not(T a) {
  if constexpr (same<T, bool>) return !a;
  else return T(~a);
}
template <class T, class C> AU_FN T shl(T a, C count) {
  return T(Word<T>(a) << (u32(count) % WIDTH<T>));
}
template <class T, class C> AU_FN T shr(T a, C count) { return T(a >> (u32(count) % WIDTH<T>)); }

template <class T> AU_FN T recip(T a) { return T(1) / a; }
template <class T> AU_FN bool is_nan(T a) { return a != a; }
template <class T> AU_FN bool is_finite(T a) { return a - a == T(0); }
template <class T> AU_FN bool is_infinite(T a) { return !is_finite(a) && !is_nan(a); }

template <class T> AU_FN T min(T a, T b) { return b < a || is_nan(a) ? b : a; }
template <class T> AU_FN T max(T a, T b) { return b > a || is_nan(a) ? b : a; }

// These two propagate NaN, and order -0 below +0.
// With `||` in place of `|`, this compiles to branches.
template <class T> AU_FN T unless_nan(T a, T b, T result) {
  return (u32(is_nan(a)) | u32(is_nan(b))) != 0 ? quiet_nan<T>() : result;
}
// A minimum is negative if either number is, and a maximum only if both are. That orders the zeros.
template <class T> AU_FN T minimum(T a, T b) {
  const T least = a < b ? a : b;
  if constexpr (is_real<T>) {
    const T ordered = from_bits<T>(to_bits(least) | (to_bits(a) & to_bits(-T(0))));
    return unless_nan(a, b, ordered);
  } else {
    return least;
  }
}
template <class T> AU_FN T maximum(T a, T b) {
  const T greatest = a > b ? a : b;
  if constexpr (is_real<T>) {
    const T ordered = from_bits<T>(to_bits(greatest) & (to_bits(a) | ~to_bits(-T(0))));
    return unless_nan(a, b, ordered);
  } else {
    return greatest;
  }
}

template <class T> AU_FN bool can_divide(T a, T b) {
  if constexpr (is_real<T>) return true;
  else return b != 0 && !(is_signed<T> && a == lowest<T> && b == T(-1));
}
template <class T> AU_FN T rem_euclid(T a, T b) {
  return lt(rem(a, b), T(0)) ? add(rem(a, b), abs(b)) : rem(a, b);
}
template <class T> AU_FN T div_euclid(T a, T b) {
  T quotient = div(a, b);
  if constexpr (is_real<T>) quotient = trunc(quotient);
  return !lt(rem(a, b), T(0)) ? quotient : b > 0 ? sub(quotient, T(1)) : add(quotient, T(1));
}

template <class T> AU_FN bool can_clamp(T /*a*/, T low, T high) { return low <= high; }
template <class T> AU_FN T clamp(T a, T low, T high) { return a < low ? low : a > high ? high : a; }
template <class T> AU_FN T signum(T a) {
  if constexpr (is_real<T>) return is_nan(a) ? a : copysign(T(1), a);
  else return a > 0 ? T(1) : a == 0 ? T(0) : T(-1);
}
template <class T> AU_FN T pow(T a, u32 exponent) {
  for (T power = 1;; a = mul(a, a)) {
    if (exponent % 2 == 1) power = mul(power, a);
    exponent /= 2;
    if (exponent == 0) return power;
  }
}
template <class T> AU_FN T powi(T a, i32 exponent) {
  return exponent < 0 ? recip(pow(a, 0 - u32(exponent))) : pow(a, exponent);
}

template <class T> AU_FN T fract(T a) { return a - trunc(a); }
template <class T> AU_FN T log(T a, T base) { return ln(a) / ln(base); }
template <class T> AU_FN Tuple<T, T> sin_cos(T a) { return pair(sin(a), cos(a)); }
template <class T> AU_FN T to_degrees(T a) { return a * T(57.29577951308232); }
template <class T> AU_FN T to_radians(T a) { return a * T(0.017453292519943295); }
template <class T> AU_FN bool is_sign_negative(T a) { return to_bits(a) >> (WIDTH<T> - 1) != 0; }
template <class T> AU_FN bool is_sign_positive(T a) { return !is_sign_negative(a); }
template <class T> AU_FN bool is_normal(T a) {
  return is_finite(a) && abs(a) >= T(same<T, f32> ? 0x1p-126 : 0x1p-1022);
}

}  // namespace au
