// The words in full precision, for exact distances and dot products with a few of them at a time.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/view.hpp"

namespace bovw {

using WordId = std::int32_t;
using WordIds = std::span<const WordId>;

class WordTable {
 public:
  explicit WordTable(ConstMatrix words);

  Index size() const { return size_; }
  Index dim() const { return dim_; }
  // dim() rounded up to whole vectors. Rows, and every `x` below, are zero from dim() to stride().
  Index stride() const { return stride_; }
  const float* operator[](Index word) const { return values_.data() + word * stride_; }

  // `descriptors` with zeros up to stride(): themselves if they need none, else a copy in `spare`.
  ConstMatrix pad(ConstMatrix descriptors, Buffer<float>& spare) const;

  // Both write `out` in fours, so it needs room for ids.size() rounded up. A word's result does not
  // depend on its place in `ids`, so equal words tie exactly.
  void squared_distances(const float* x, WordIds ids, float* out) const;
  void dots(const float* x, WordIds ids, float* out) const;

  // out = x + sum_i weights[i] word[ids[i]], where a null x is zero.
  void combine(const float* x, WordIds ids, const float* weights, float* out) const;

 private:
  Index size_;
  Index dim_;
  Index stride_;
  Buffer<float> values_;
};

}  // namespace bovw
