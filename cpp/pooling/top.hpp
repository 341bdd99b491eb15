// The n largest codes of each word in a region: the paper's @n, and Max as n = 1.
//
// Row r holds every word's r-th largest code, so a new code sinks through the rows by max and min,
// without a branch, and a dense tile does so a vector of words at a time. A long run first rejects
// most codes by one comparison, and gets its lower rows only once some word needs them.
#pragma once

#include "pooling/pooling.hpp"

namespace bovw {

class TopCodes {
 public:
  TopCodes(Index n_words, Index n);

  void add(const Codes& codes, std::span<const Run> runs);

  // The first min(n, `most`) rows; those left out at the end are zero. They are laid out as dense
  // codes are.
  Matrix ranks(Index most) const;

 private:
  template <int N>
  void add_short(const Codes& codes, std::span<const Run> runs);
  void add_long(const Codes& codes, std::span<const Run> runs);
  void grow();

  Index n_words_;
  Index n_;
  Index stride_;
  Index depth_ = 0;
  mutable Buffer<float> values_;
};

}  // namespace bovw
