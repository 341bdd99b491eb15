// Features in memory: arrays as a source, and a source as arrays.
#pragma once

#include <optional>

#include "extract/source.hpp"

namespace bovw {

class StoredFeatures : public FeatureSource {
 public:
  using Column = std::optional<std::span<const float>>;
  StoredFeatures(ConstMatrix descriptors, Column positions, Column angles);

  Index size() const override { return descriptors_.rows; }
  Index dim() const override { return descriptors_.cols; }
  bool has_positions() const override { return positions_.has_value(); }
  bool has_angles() const override { return angles_.has_value(); }
  void read(Index first, const FeatureTile& tile) const override;

 private:
  ConstMatrix descriptors_;
  Column positions_;
  Column angles_;
};

void read_all(const FeatureSource& source, const FeatureTile& out);
// Either may be null if the source has none.
void read_places(const FeatureSource& source, float* positions, float* angles);
void read_rows(const FeatureSource& source, std::span<const Index> rows, const FeatureTile& out);

}  // namespace bovw
