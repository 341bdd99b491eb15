// A coder on its own: any number of descriptors, in parallel tiles.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

// Canonical CSR: words ascend within a row, and no value is zero.
struct CodeMatrix {
  std::vector<Index> offsets{0};
  std::vector<WordId> words;
  std::vector<float> values;

  void append_rows(const Codes& codes, Index first, Index count);
  void append_empty_row() { offsets.push_back(offsets.back()); }
  void append(const CodeMatrix& other);
};

CodeMatrix code_all(const Coder& coder, ConstMatrix descriptors);

void code_all_densely(const Coder& coder, ConstMatrix descriptors, Matrix out);

// The mean of |x - sum_k code_k w_k|^2 (Koniusz et al., eq. 11).
double quantisation_error(const Coder& coder, ConstMatrix words, ConstMatrix descriptors);

}  // namespace bovw
