// The plain parallel loop.

namespace au {

template <u32 THREADS, class Body>
AU_FN void for_each(const Launch& /*launch*/, usize start, usize len, Body body) {
  const u32 offset = blockIdx.x * THREADS + threadIdx.x;
  if (offset < len) body.run_hopefully(start + offset);
}

}  // namespace au
