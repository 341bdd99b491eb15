// Multi-scale dense SIFT: 4 x 4 bins of 8 orientations, for patches on a grid.
//
// Neighbouring patches share bins, so the source holds one histogram for each distinct bin centre
// (histograms.hpp), and a descriptor is gathered and normalised only when it is read
// (descriptor.hpp, rotation.hpp). Descriptors go scale by scale, then row by row.
#pragma once

#include <memory>
#include <vector>

#include "extract/channels.hpp"
#include "extract/source.hpp"

namespace bovw {

struct SiftOptions {
  std::vector<Index> bin_sizes;
  std::vector<Index> steps;  // one for each bin size
  Index dim = 128;           // 128 for intensity alone; 192 or 384 with the two colour channels
  double smoothing = 0;      // the Gaussian's sigma over the bin size
  float contrast_threshold = 0;
  bool root = false;
  bool rotation_invariant = false;
};

// The source does not refer to `image` afterwards.
std::unique_ptr<FeatureSource> dense_sift(const Image& image, const SiftOptions& options);

// The most memory that making the source takes, apart from a few rows of scratch.
Index dense_sift_bytes(const Image& image, const SiftOptions& options);

}  // namespace bovw
