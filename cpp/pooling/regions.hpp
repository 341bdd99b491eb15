// One image's regions while they are being pooled. A region is a box in position and angle, so
// every layout is just a list of boxes, and each descriptor is coded once however many hold it.
#pragma once

#include <vector>

#include "pooling/pooling.hpp"

namespace bovw {

// Half-open, and infinite where it has no edge.
struct Box {
  float x0, x1, y0, y1, angle0, angle1;
};

// Coded descriptors and where they lie. The flat ones come last and have no codes.
struct CodedTile {
  Index size = 0;
  ConstMatrix descriptors;  // those that are not flat, as the coder saw them
  Codes codes;
  std::vector<float> x, y, angles;  // zero if the features have none
};

// A signature: where to pool, how, and whether to scale to unit length (Koniusz et al., eq. 3).
struct SignatureSpec {
  std::vector<Box> regions;
  PoolingHandle pooling;
  bool normalise = true;

  Index length(Index n_words) const {
    return std::ssize(regions) * pooling->n_blocks() * pooling->length(n_words);
  }
};

class PooledRegions {
 public:
  PooledRegions(const SignatureSpec& spec, Index n_words);

  void add(const CodedTile& tile);
  // Writes spec.length() values, by block and then by region. An empty region is zero.
  void finish(float* out) const;

 private:
  const SignatureSpec& spec_;
  Index n_words_;
  std::vector<std::unique_ptr<Summary>> summaries_;  // null until a code arrives
  std::vector<Index> counts_;
  std::vector<std::uint8_t> inside_;
  std::vector<Run> runs_;
};

// Pools ready-made codes as one region, without normalising.
void pool_codes(const Pooling& pooling, const SparseRows& codes, float* out);

}  // namespace bovw
