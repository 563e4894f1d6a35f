// Moves rows between an array and all its messages, in one launch. `plan.rs` has the tables.

namespace au {

// An item, and the number of its link.
using Entry = Array<u32, 2>;

// The first entry of a piece of a run, that entry's number, and the piece's length.
using Piece = Array<u32, 4>;

// A link's `message` is the address from which its entries' own numbers count.
template <class T> AU_FN T* carried(usize message, usize entry, usize width) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<T*>(message + entry * width * sizeof(T));
}

template <u32 PACKS, class T> AU_FN void move_word(T& own, T& other) {
  if (PACKS != 0) other = own;
  else own = other;
}

template <u32 THREADS, class Visit> AU_FN void visit_cells(usize rows, usize width, Visit visit) {
  for (usize k = usize(blockIdx.x) * THREADS + threadIdx.x; k < rows * width;
       k += usize(gridDim.x) * THREADS) {
    const usize row = width == 1 ? k : k / width;
    visit(row, k - row * width);
  }
}

template <u32 THREADS, u32 PACKS, class T>
AU_FN void move_rows(const Launch& /*launch*/, T* rows, usize width, const Entry* entries,
                     const usize* messages, usize count) {
  visit_cells<THREADS>(count, width, [&](usize entry, usize column) {
    move_word<PACKS>(rows[entries[entry][0] * width + column],
                     carried<T>(messages[entries[entry][1]], entry, width)[column]);
  });
}

template <u32 THREADS, u32 PACKS, u32 PIECE, class T>
AU_FN void move_runs(const Launch& /*launch*/, T* rows, usize width, const Piece* pieces,
                     const usize* messages, usize count) {
  visit_cells<THREADS>(count, PIECE * width, [&](usize number, usize word) {
    const Piece piece = pieces[number];
    if (word >= piece[3] * width) return;
    move_word<PACKS>(rows[piece[0] * width + word],
                     carried<T>(messages[piece[1]], piece[2], width)[word]);
  });
}

// `order` has the entries of each item together, and `groups` where those of each begin. The
// operator merges two values, or if BY_ROW says from the first ones whether to take the other row.
template <u32 THREADS, u32 BY_ROW, class T, class Operator>
AU_FN void combine_rows(const Launch& /*launch*/, T* rows, usize width, const Entry* entries,
                        const usize* messages, usize count, const u32* order, const u32* groups,
                        Operator combine) {
  visit_cells<THREADS>(count, BY_ROW != 0 ? 1 : width, [&](usize group, usize column) {
    T* const own = rows + entries[order[groups[group]]][0] * width + column;
    for (u32 k = groups[group]; k < groups[group + 1]; ++k) {
      const T* const other = carried<T>(messages[entries[order[k]][1]], order[k], width) + column;
      const auto result = combine(pair(*own, *other));
      if constexpr (BY_ROW == 0) {
        *own = result;
      } else if (result) {
        for (usize each = 0; each < width; ++each) own[each] = other[each];
      }
    }
  });
}

}  // namespace au
