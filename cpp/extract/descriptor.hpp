// From the 4 x 4 histograms of a patch to its descriptor.
//
// Each bin is weighted by its mean of a Gaussian window of 1.5 bins. The contrast is the weighted
// sum over (3 b + 1)^2, close to the mean gradient magnitude. A channel's part is scaled to unit
// length, clamped at 0.2 and scaled again; RootSIFT is the square root of that over its sum.
#pragma once

#include <cmath>

#include "extract/histograms.hpp"
#include "runtime/simd.hpp"

namespace bovw {

inline constexpr int kSide = 4;
inline constexpr int kBins = kSide * kSide;

using Histogram = Eigen::Array<float, kOrientations, 1>;
using HistogramAt = Eigen::Map<Histogram>;
using ConstHistogramAt = Eigen::Map<const Histogram>;

struct Window {
  float weights[kBins];

  explicit Window(Index bin_size) {
    double means[kSide] = {};
    for (int i = 0; i < kSide; ++i) {
      for (Index x = 1 - bin_size; x < bin_size; ++x) {
        const double z = (static_cast<double>(x) / bin_size + i - 1.5) / 1.5;
        means[i] += std::exp(-0.5 * z * z) / (2 * bin_size - 1);
      }
    }
    // Dividing by the area here makes a patch's sum its contrast.
    const double area = (3. * bin_size + 1) * (3. * bin_size + 1);
    for (int i = 0; i < kBins; ++i) {
      weights[i] = static_cast<float>(means[i / kSide] * means[i % kSide] / area);
    }
  }
};

// Writes the unit-length part of `kCount` weighted bins, or zeros and false if it is flat.
template <int kCount>
BOVW_INLINE bool normalize_part(Histogram* bins, float threshold, bool root, float* out) {
  constexpr float kClamp = 0.2f;
  constexpr float kLeastContrast = 1e-15f;  // squares of less would underflow
  const auto total = [bins](const auto& term) {
    Histogram sums[4];
    BOVW_UNROLL
    for (int i = 0; i < 4; ++i) sums[i] = term(bins[i]);
    BOVW_UNROLL
    for (int i = 4; i < kCount; ++i) sums[i % 4] += term(bins[i]);
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum();
  };
  const auto itself = [](const Histogram& bin) -> Histogram { return bin; };
  const auto squared = [](const Histogram& bin) -> Histogram { return bin * bin; };

  if (!(total(itself) >= std::max(threshold, kLeastContrast))) {
    std::fill_n(out, kCount * kOrientations, 0.f);
    return false;
  }
  const float ceiling = kClamp * std::sqrt(total(squared));
  BOVW_UNROLL
  for (int i = 0; i < kCount; ++i) bins[i] = bins[i].min(ceiling);
  if (root) {
    const float scale = 1 / total(itself);
    BOVW_UNROLL
    for (int i = 0; i < kCount; ++i)
      HistogramAt(out + i * kOrientations) = (scale * bins[i]).sqrt();
  } else {
    const float scale = 1 / std::sqrt(total(squared));
    BOVW_UNROLL
    for (int i = 0; i < kCount; ++i) HistogramAt(out + i * kOrientations) = scale * bins[i];
  }
  return true;
}

// The same for a part of 2 x 2 bins, each the sum of a quarter of the patch.
BOVW_INLINE bool normalize_quarters(const Histogram* bins, float threshold, bool root, float* out) {
  Histogram quarters[4];
  BOVW_UNROLL
  for (int i = 0; i < 4; ++i) {
    const Histogram* corner = bins + 2 * (i / 2 * kSide + i % 2);
    quarters[i] = (corner[0] + corner[1]) + (corner[kSide] + corner[kSide + 1]);
  }
  return normalize_part<4>(quarters, threshold, root, out);
}

}  // namespace bovw
