// Local colour statistics (after Clinchant, Renders and Csurka). A patch is 4 x 4 square bins, and
// a bin gives, for each of the three channels of channels.hpp,
//
//   mean (less 1/2 for intensity),   and then   (variance + 1e-5)^(1/4) / 2.
//
// The root evens out smooth and busy bins, and the constant hides what is finer than 8 bits. A
// patch of a single colour is flat: its descriptor is zero. Neighbouring patches share bins, so the
// source holds each distinct bin once. Descriptors go scale by scale, then row by row.
#pragma once

#include <memory>
#include <vector>

#include "extract/channels.hpp"
#include "extract/source.hpp"

namespace bovw {

struct ColorOptions {
  std::vector<Index> bin_sizes;
  std::vector<Index> steps;  // one for each bin size
};

// The source does not refer to `image` afterwards.
std::unique_ptr<FeatureSource> dense_color(const Image& image, const ColorOptions& options);

// The most memory that making the source takes, apart from a few rows of scratch.
Index dense_color_bytes(const Image& image, const ColorOptions& options);

}  // namespace bovw
