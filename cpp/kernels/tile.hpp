// One tile of a kernel matrix. A panel of rows of y is transposed, so that a column of it is a few
// vectors, and stays in the second-level cache while the rows of x pass by. Short runs are summed
// in float, and the runs in double.
//
// An entry's bytes depend on the plan, but not on where the tile's edges are.
#pragma once

#include "kernels/matrix.hpp"
#include "runtime/buffer.hpp"

namespace bovw {

struct TilePlan {
  TilePlan(Measure measure, const Signatures& x, const Signatures& y);

  Measure measure;
  bool skip_zeros;  // or else multiply as a dense matrix product does
  Index width;      // rows of y in a panel
  Index depth;      // columns in a block
};

// Sums of the `add` terms of terms.hpp over a range of columns.
class Tile {
 public:
  Tile() = default;
  // With `lower_only`, entries (i, j) with j > i are not meaningful.
  Tile(const TilePlan& plan, const Signatures& x, const Signatures& y, Block range,
       bool lower_only);

  // The sums of x[i] with the panel that starts at y[first].
  double* panel_sums(Index i, Index first) { return sums_.data() + first * rows_ + i * width_; }
  void operator+=(const Tile& other);

 private:
  Index rows_ = 0;
  Index width_ = 0;
  Buffer<double> sums_;
};

}  // namespace bovw
