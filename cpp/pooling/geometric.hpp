// The products X v and u' X with the matrix X that Weng et al. make of an image's codes. X is never
// stored: for random partitions it is a hundred times the size of the codes.
//
// A row of X is a word in a block, at index word * blocks + block. With
//
//   sum pooling (eq. 7, 10)   a block is a region, and column i is descriptor i's code in the
//                             blocks that hold it;
//   max pooling (eq. 12, 14)  column j is the regions j * blocks, j * blocks + 1 ..., each pooled.
//
// Codes are kept by word and, for maxima, in rising order. Writing each to the regions that hold
// its descriptor then leaves the maxima, with no comparison, and a few words' rows of X are
// multiplied by the weights of all classes while they are still in the first-level cache.
#pragma once

#include <vector>

#include "runtime/view.hpp"

namespace bovw {

class ImageCodes {
 public:
  struct Entry {
    float value;
    std::int32_t descriptor;
  };

  // Codes are not negative. `places` has x, y and angle for each descriptor.
  ImageCodes(const SparseRows& codes, ConstMatrix places, bool for_maxima);

  bool for_maxima() const { return for_maxima_; }
  Index n_words() const { return std::ssize(starts_) - 1; }
  Index n_descriptors() const { return std::ssize(places_) / 3; }
  const std::vector<float>& places() const { return places_; }
  std::span<const Entry> of_word(Index word) const {
    return {entries_.data() + starts_[word], entries_.data() + starts_[word + 1]};
  }
  void scale(float factor);

 private:
  bool for_maxima_;
  std::vector<Index> starts_;
  std::vector<Entry> entries_;
  std::vector<float> places_;
};

struct GeometricForm {
  ConstMatrix regions;  // half-open boxes: x0, x1, y0, y1, angle0, angle1
  Index blocks;
  bool max_pooling;
};

using Images = std::span<const ImageCodes* const>;

// Row c * images + i of `out` is X_i v[c].
void pool_columns(Images images, const GeometricForm& form, ConstMatrix v, Matrix out);

// Row c * images + i of `out` is u[c]' X_i.
void score_columns(Images images, const GeometricForm& form, ConstMatrix u, Matrix out);

}  // namespace bovw
