// The input of every halo case.

#pragma once

#include <cstddef>

struct Mesh {
  size_t owned, ghosts, width;
  // For each ghost, its owner and its index there. The ghosts of one owner are together.
  const size_t* sources;
  const double* values;

  size_t len() const { return (owned + ghosts) * width; }
};
