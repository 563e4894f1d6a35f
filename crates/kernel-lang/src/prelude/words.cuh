// Elements, and tuples of them, as the 32-bit words of `Answer`.

namespace au {

template <class T> constexpr u32 WORDS = (sizeof(T) + 3) / 4;
template <class... T> constexpr u32 WORDS<Tuple<T...>> = (0 + ... + WORDS<T>);

// Replaces each word of a value by `map(position, word)`.
template <class Map> AU_FN void map_words(Tuple<>& /*value*/, Map /*map*/, u32 /*first*/ = 0) {}
template <class T, class Map> AU_FN void map_words(T& value, Map map, u32 first = 0) {
  u32 words[WORDS<T>] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (u32 k = 0; k < WORDS<T>; ++k) words[k] = map(first + k, words[k]);
  memcpy(&value, words, sizeof(T));
}
template <class H, class... T, class Map>
AU_FN void map_words(Tuple<H, T...>& value, Map map, u32 first = 0) {
  map_words(value.head, map, first);
  map_words(value.tail, map, first + WORDS<H>);
}

template <class T, class Words> AU_FN T from_words(const Words& words) {
  T value{};
  map_words(value, [&](u32 position, u32 /*word*/) { return words[position]; });
  return value;
}

}  // namespace au
