// The score x . w - |w|^2 / 2 of every word, by a matrix product: for when all are wanted, or the
// words are too few to screen. Both sides are centred on the words' mean, which keeps the scores
// accurate on data far from the origin.
#pragma once

#include <vector>

#include "runtime/product.hpp"

namespace bovw {

class CentredWords {
 public:
  explicit CentredWords(ConstMatrix words);

  Index size() const { return packed_.size(); }
  Index dim() const { return packed_.dim(); }
  Index padded_size() const { return packed_.padded_size(); }

  // Fills padded_size() columns of each row of `out` with dot products.
  void multiply(ConstMatrix x, Matrix out) const;
  // Turns one such row into scores, -infinity in the padding, and returns the highest.
  float to_scores(float* row) const;

 private:
  std::vector<float> mean_;
  PackedVectors packed_;
  Buffer<float> half_squares_;
};

std::vector<float> mean_of(ConstMatrix rows);

// `rows` less `mean`, in `spare`.
ConstMatrix centre(ConstMatrix rows, std::span<const float> mean, Buffer<float>& spare);

}  // namespace bovw
