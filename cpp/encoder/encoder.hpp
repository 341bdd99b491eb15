// Features to signatures: read a tile, set its flat descriptors aside, preprocess, code, pool.
//
// Only a tile of descriptors and codes exists at a time, and it stays in cache from end to end.
// Tiles are coded in parallel and pooled in order, so the result does not depend on the number of
// threads.
#pragma once

#include "coding/batch.hpp"
#include "extract/source.hpp"
#include "pooling/regions.hpp"
#include "preprocess/step.hpp"

namespace bovw {

class Encoder {
 public:
  Encoder(std::vector<StepHandle> steps, CoderHandle coder);

  Index n_words() const { return coder_->n_words(); }

  // Writes specs[i]'s signature to out[i], all from one coding pass. Returns false if all are zero.
  bool encode(const FeatureSource& source, std::span<const SignatureSpec* const> specs,
              std::span<float* const> out) const;

  // A row for each descriptor; a flat one's is empty.
  CodeMatrix codes(const FeatureSource& source) const;

 private:
  struct Tile;

  template <class Consume>
  void for_each_tile(const FeatureSource& source, const Consume& consume) const;

  std::vector<StepHandle> steps_;
  CoderHandle coder_;
};

// The indices and values of the non-zeros of a signature.
std::pair<std::vector<std::int32_t>, std::vector<float>> compress(std::span<const float> signature);

}  // namespace bovw
