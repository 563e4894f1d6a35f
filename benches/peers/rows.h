// The input of every solver case: one rank's rows of a linear system.

#pragma once

#include <cstddef>
#include <vector>

struct Rows {
  size_t len;
  const size_t* starts;
  // The unknowns are numbered rank by rank.
  const size_t* columns;
  const double* values;
  const double* load;
  // A run ends at this residual, as a fraction of the load, or after this many iterations.
  const double* rtol;
  const size_t* iterations;

  size_t entries() const { return starts[len]; }
  std::vector<int> narrow_starts() const { return {starts, starts + len + 1}; }
  std::vector<int> narrow_columns() const { return {columns, columns + entries()}; }
};
