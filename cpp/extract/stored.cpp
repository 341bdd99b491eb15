#include "extract/stored.hpp"

#include <algorithm>

#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kTile = 256;

FeatureTile slice(const FeatureTile& tile, Index first, Index count) {
  return {tile.descriptors.slice(first, count),
          tile.positions ? tile.positions + 2 * first : nullptr,
          tile.angles ? tile.angles + first : nullptr};
}

}  // namespace

StoredFeatures::StoredFeatures(ConstMatrix descriptors, Column positions, Column angles)
    : descriptors_(descriptors), positions_(positions), angles_(angles) {
  require(!positions || std::ssize(*positions) == 2 * size(), "one position per descriptor");
  require(!angles || std::ssize(*angles) == size(), "one angle per descriptor");
}

void StoredFeatures::read(Index first, const FeatureTile& tile) const {
  const Index n = tile.descriptors.rows;
  for (Index i = 0; i < n; ++i) std::copy_n(descriptors_[first + i], dim(), tile.descriptors[i]);
  if (positions_) std::copy_n(positions_->data() + 2 * first, 2 * n, tile.positions);
  if (angles_) std::copy_n(angles_->data() + first, n, tile.angles);
}

void read_all(const FeatureSource& source, const FeatureTile& out) {
  parallel_for(ceil_div(source.size(), kTile), [&](Index tile) {
    const Index first = tile * kTile;
    source.read(first, slice(out, first, std::min(kTile, source.size() - first)));
  });
}

void read_places(const FeatureSource& source, float* positions, float* angles) {
  parallel_for(ceil_div(source.size(), kTile), [&](Index tile) {
    const Index first = tile * kTile, n = std::min(kTile, source.size() - first);
    Buffer<float> unwanted(n * source.dim());
    source.read(first, {{unwanted.data(), n, source.dim()},
                        positions ? positions + 2 * first : nullptr,
                        angles ? angles + first : nullptr});
  });
}

void read_rows(const FeatureSource& source, std::span<const Index> rows, const FeatureTile& out) {
  parallel_for(ceil_div(std::ssize(rows), kTile), [&](Index tile) {
    for (Index i = tile * kTile; i < std::min<Index>((tile + 1) * kTile, rows.size()); ++i) {
      require(rows[i] >= 0 && rows[i] < source.size(), "feature index out of range");
      source.read(rows[i], slice(out, i, 1));
    }
  });
}

}  // namespace bovw
