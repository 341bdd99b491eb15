// From the 4 x 4 histograms of a patch to its descriptor.
//
// Each bin is weighted by its mean of a Gaussian window of 1.5 bins. The contrast is the weighted
// sum over (3 b + 1)^2, close to the mean gradient magnitude. A channel's part is scaled to unit
// length, clamped at 0.2 and scaled again; RootSIFT is the square root of that over its sum.
#pragma once

#include "extract/histograms.hpp"
#include "runtime/simd.hpp"

namespace bovw {

inline constexpr int kSide = 4;
inline constexpr int kBins = kSide * kSide;
inline constexpr Index kGreyDim = kBins * kOrientations;

using Histogram = Eigen::Array<float, kOrientations, 1>;
using HistogramAt = Eigen::Map<Histogram>;
using ConstHistogramAt = Eigen::Map<const Histogram>;

struct Window {
  float weights[kBins];

  explicit Window(Index bin_size);
};

// Descriptors are normalised this many at a time.
inline constexpr Index kGroup = 8;

// Normalises up to kGroup rows of weighted bins in place. A row is the intensity's 128 values, then
// none or two colour parts of equal size. Parts that are not flat share the unit length equally.
void normalize(Matrix descriptors, float contrast_threshold, bool root);

}  // namespace bovw
