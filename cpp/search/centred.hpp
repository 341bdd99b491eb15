// The score x . w - |w|^2 / 2 of every word, by a matrix product: for when all are wanted, or the
// words are too few to screen. Both sides are centred on the words' mean, which keeps the scores
// accurate on data far from the origin.
#pragma once

#include <vector>

#include "runtime/product.hpp"
#include "search/table.hpp"

namespace bovw {

class CentredWords {
 public:
  explicit CentredWords(ConstMatrix words);

  Index size() const { return packed_.size(); }
  Index dim() const { return packed_.dim(); }
  Index padded_size() const { return packed_.padded_size(); }

  // Fills padded_size() columns of each row of `out` with dot products, and errors[i] with the
  // rounding error to expect in row i's scores.
  void multiply(ConstMatrix x, Matrix out, float* errors) const;
  // Turns one such row into scores, -infinity in the padding, and returns the highest.
  float to_scores(float* row) const;
  // The same up to a constant, from true distances: slower, but as accurate with a far outlier.
  float exact_scores(const float* x, float* row) const;

 private:
  std::vector<float> mean_;
  PackedVectors packed_;
  Buffer<float> half_squares_;
  float radius_ = 0;
  WordTable table_;
  std::vector<WordId> all_;
};

std::vector<float> mean_of(ConstMatrix rows);

// `rows` less `mean`, in `spare`.
ConstMatrix centre(ConstMatrix rows, std::span<const float> mean, Buffer<float>& spare);

}  // namespace bovw
