// Dot products of many rows with one fixed set of vectors: out[i][k] = rows[i] . vectors[k].
//
// A general matrix product repacks both sides on every call, which dominates on a small tile. Here
// the fixed side is packed once, and the other is read where it lies.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/view.hpp"

namespace bovw {

class PackedVectors {
 public:
  PackedVectors() = default;
  explicit PackedVectors(ConstMatrix vectors);

  Index size() const { return size_; }
  Index dim() const { return dim_; }
  // size() rounded up to whole panels, a multiple of the vector width.
  Index padded_size() const;

  // Fills padded_size() columns of each row of `out`; those past size() get zero. A row's result
  // does not depend on the other rows.
  void multiply(ConstMatrix rows, Matrix out) const;

 private:
  Index size_ = 0;
  Index dim_ = 0;
  Buffer<float> panels_;  // [panel][dimension][vector of the panel]
};

}  // namespace bovw
