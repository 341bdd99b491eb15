// What every coder is: a map from a tile of descriptors to their codes over K words.
#pragma once

#include <memory>
#include <vector>

#include "runtime/buffer.hpp"
#include "search/table.hpp"

namespace bovw {

class WordIndex;

// The codes of a tile, as sparse rows (in any order of words) or, from a dense coder, as a matrix.
struct Codes {
  std::vector<Index> offsets{0};
  Buffer<WordId> words;
  Buffer<float> values;
  // Set by a dense coder only, and then a view of `values`. Rows are zero up to a whole vector.
  Matrix dense;

  bool is_dense() const { return dense.data != nullptr; }

  // Sparse rows of `width` entries each, for the coder to fill.
  void reset(Index rows, Index width) {
    offsets.resize(rows + 1);
    for (Index i = 0; i <= rows; ++i) offsets[i] = i * width;
    words.resize(rows * width);
    values.resize(rows * width);
    dense = {};
  }

  // Calls visit(word, value) for each non-zero of a row.
  template <class Visit>
  void for_each(Index row, const Visit& visit) const {
    if (is_dense()) {
      for (WordId k = 0; k < dense.cols; ++k) {
        if (dense[row][k] != 0) visit(k, dense[row][k]);
      }
      return;
    }
    for (Index e = offsets[row]; e < offsets[row + 1]; ++e) {
      if (values[e] != 0) visit(words[e], values[e]);
    }
  }
};

class Coder {
 public:
  virtual ~Coder() = default;

  virtual Index n_words() const = 0;
  virtual Index dim() const = 0;
  // Descriptors are coded in tiles of this many. Nothing carries over from one tile to the next.
  virtual Index tile_size() const = 0;
  // Safe to call from several threads at once.
  virtual void code(ConstMatrix descriptors, Codes& out) const = 0;
};

using CoderHandle = std::shared_ptr<const Coder>;
using IndexHandle = std::shared_ptr<const WordIndex>;

}  // namespace bovw
