// The local features of one image, read a tile at a time so that they need never exist all at once.
#pragma once

#include "runtime/view.hpp"

namespace bovw {

// Room for `descriptors.rows` features.
struct FeatureTile {
  Matrix descriptors;
  float* positions = nullptr;  // (x, y) pairs in [0, 1]; filled if the source has positions
  float* angles = nullptr;     // radians in [0, 2 pi); filled if the source has angles
};

class FeatureSource {
 public:
  virtual ~FeatureSource() = default;

  virtual Index size() const = 0;
  virtual Index dim() const = 0;
  virtual bool has_positions() const = 0;
  virtual bool has_angles() const = 0;

  // Writes the features from `first` on into `tile`. Any range may be read, from any thread, and a
  // feature's bytes do not depend on the range.
  virtual void read(Index first, const FeatureTile& tile) const = 0;
};

}  // namespace bovw
