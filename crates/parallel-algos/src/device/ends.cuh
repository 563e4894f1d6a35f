// The inputs and outputs of `ends.rs` that are not kernels. An input and an output may be one
// array.

namespace au {

template <class T> struct Load {
  const T* items;
  AU_FN T operator()(usize position) const { return items[position]; }
  AU_FN void prefetch(usize position) const { au::prefetch(items + position); }
};
template <class T> AU_FN Load<T> loading(T* items) { return {items}; }

template <class T> AU_FN auto storing(T* items) {
  return [=](const Tuple<T, usize>& given) { items[given.tail.head] = given.head; };
}

template <class Body> struct Sink {
  Body body;
  usize room;
  template <class T> AU_FN void put(const T& item, usize position) const {
    body(pair(item, position));
  }
};
template <class Body> AU_FN Sink<Body> sink(Body body, usize room) { return {body, room}; }

template <class Body> struct Reversed {
  Body body;
  usize last;
  template <class T> AU_FN void operator()(const Tuple<T, usize>& given) const {
    body(pair(given.head, last - given.tail.head));
  }
};
template <class Body> AU_FN Reversed<Body> reversed(Body body, usize last) { return {body, last}; }

}  // namespace au
