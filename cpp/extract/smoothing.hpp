// A channel under a Gaussian that is cut off at 3 sigma, with the edge pixels repeated outwards.
//
// Rows are made as they are asked for and live in a small ring, so they stay in cache. Every pixel
// goes through the same operations, so a constant area stays exactly constant.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/view.hpp"

namespace bovw {

class SmoothedRows {
 public:
  // `channel` is one of Channels, at least 2 x 2. The last `n_kept` rows made stay valid.
  SmoothedRows(ConstMatrix channel, double sigma, Index n_kept);

  // Row y, for y from -1 to the height. The frame of one pixel around the image is extrapolated
  // linearly, which turns a central difference at the edge into a one-sided one.
  const float* operator[](Index y);

 private:
  void smooth(Index y, float* out);

  ConstMatrix channel_;
  std::vector<float> taps_;  // from the centre outwards
  Index radius_;
  Index stride_;
  std::vector<const float*> window_;
  std::vector<Index> held_;  // the row in each slot of the ring
  Buffer<float> ring_;
  Buffer<float> half_done_;
};

}  // namespace bovw
