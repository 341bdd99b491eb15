// The leading principal axes of a set of words.
#pragma once

#include <vector>

#include "runtime/product.hpp"

namespace bovw {

// Any orthonormal axes keep the screen exact; good ones make it fast.
struct Axes {
  // The fewest axes that hold `share` of the variance. There are none when the spectrum is too
  // flat, or the words too few, for a rotation to pay: the screen then scores the dimensions as
  // they are.
  Axes(ConstMatrix words, double share, Index list_size);

  // Whether a query meets enough words, `list_size`, to repay its slower rounding to bytes.
  bool suit_bytes;
  std::vector<float> mean;
  PackedVectors leading;
};

}  // namespace bovw
