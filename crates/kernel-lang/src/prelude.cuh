// The device side of the kernel language: Rust's types and operators, with Rust's meaning.
// `ops.rs` has the native side, by the same names. This follows `runtime.cuh` of the GPU runtime.
//
// An operator takes operands of exactly one type and returns that type, so C++'s promotions never
// decide anything.

namespace au {

// What a jump evaluates to. Code that converts it is never reached.
struct Never {
  template <class T> AU_FN operator T() const { return T{}; }
};

template <class T, usize N> struct Array {
  static constexpr usize LEN = N;
  T items[N];
  AU_FN T& operator[](usize k) { return items[k]; }
  AU_FN const T& operator[](usize k) const { return items[k]; }
};

template <class T> struct Slice {
  const T* items;
  usize len;
  AU_FN const T& operator[](usize k) const { return items[k]; }
};

template <class... T> struct Tuple {};
template <class H, class... T> struct Tuple<H, T...> {
  H head;
  Tuple<T...> tail;
};

template <int K, class T> AU_FN auto& field(T& tuple) {
  if constexpr (K == 0) return tuple.head;
  else return field<K - 1>(tuple.tail);
}

template <class T> struct Maker;
template <class T, usize N> struct Maker<Array<T, N>> {
  template <class... V> static AU_FN Array<T, N> make(V... items) { return {{items...}}; }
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

template <class A, class T> AU_FN A repeat(T item) {
  A array;
  for (usize k = 0; k < A::LEN; ++k) array[k] = item;
  return array;
}

template <class T, usize N> AU_FN usize len(const Array<T, N>& /*array*/) { return N; }
template <class T> AU_FN usize len(const Slice<T>& slice) { return slice.len; }

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_real = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

// The unsigned type of 32 or 64 bits in which a T wraps without undefined behaviour.
template <bool WIDE> struct WordOf { using type = u32; };
template <> struct WordOf<true> { using type = u64; };
template <class T> using Word = typename WordOf<(sizeof(T) > 4)>::type;

template <class T> constexpr T highest = T(~u64(0) >> (64 - 8 * sizeof(T) + is_signed<T>));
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
  } \
  template <class T> AU_FN T wrapping_##name(T a, T b) { return name(a, b); }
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
  return T(Word<T>(a) << (u32(count) % (8 * sizeof(T))));
}
template <class T, class C> AU_FN T shr(T a, C count) {
  return T(a >> (u32(count) % (8 * sizeof(T))));
}

template <class T> AU_FN T recip(T a) { return T(1) / a; }
template <class T> AU_FN bool is_nan(T a) { return a != a; }
template <class T> AU_FN bool is_finite(T a) { return a - a == T(0); }
template <class T> AU_FN bool is_infinite(T a) { return !is_finite(a) && !is_nan(a); }

template <class T> AU_FN T min(T a, T b) { return b < a || is_nan(a) ? b : a; }
template <class T> AU_FN T max(T a, T b) { return b > a || is_nan(a) ? b : a; }

// These two propagate NaN, and order -0 below +0.
template <class T> AU_FN T minimum(T a, T b) {
  T rest = a;
  if constexpr (is_real<T>) rest = a == b ? from_bits<T>(to_bits(a) | to_bits(b)) : quiet_nan<T>();
  return a < b ? a : b < a ? b : rest;
}
template <class T> AU_FN T maximum(T a, T b) {
  T rest = a;
  if constexpr (is_real<T>) rest = a == b ? from_bits<T>(to_bits(a) & to_bits(b)) : quiet_nan<T>();
  return a > b ? a : b > a ? b : rest;
}

// A failed check fills in the fault, and the generated code then returns all the way out.
AU_FN bool check_index(Fault& fault, u32 site, usize index, usize len) {
  if (AU_LIKELY(index < len)) return true;
  fault = {Fault::INDEX, site, index, len};
  return false;
}
template <class T> AU_FN bool check_division(Fault& fault, u32 site, T a, T b) {
  if constexpr (!is_real<T>) {
    if (!AU_LIKELY(b != 0 && !(is_signed<T> && a == lowest<T> && b == T(-1)))) {
      fault = {Fault::DIVISION, site, 0, 0};
      return false;
    }
  }
  return true;
}
AU_FN bool check_assertion(Fault& fault, u32 site, bool condition) {
  if (!AU_LIKELY(condition)) fault = {Fault::ASSERTION, site, 0, 0};
  return condition;
}

// A kernel that reports its own faults. The thread carries on, so barriers still see it.
template <class Kernel> struct Reporting {
  const Launch& launch;
  Kernel kernel;
  template <class A> AU_FN auto operator()(A argument) const {
    Fault fault{};
    const auto result = kernel(fault, argument);
    if (!AU_LIKELY(fault.kind == 0)) report(launch, fault);
    return result;
  }
};
template <class Kernel> AU_FN Reporting<Kernel> reporting(const Launch& launch, Kernel kernel) {
  return {launch, kernel};
}

}  // namespace au
