// The moments of descriptors x about each word w, weighted by their codes c for that word:
//
//     mass = sum c,    first = sum c (x - w),    second = sum c (x - w)^2.
//
// A tile's codes are sorted by word, so that a word's sums stay in registers. Each word is taken
// off before summing and tiles are added up in double, so neither distance from the origin nor the
// size of a set costs accuracy.
#pragma once

#include <vector>

#include "pooling/pooling.hpp"

namespace bovw {

class Moments {
 public:
  // Up to `order`, 1 or 2. The table must outlive this.
  Moments(const WordTable& words, int order);

  void add(const Codes& codes, ConstMatrix descriptors, std::span<const Run> runs);
  void add(const Moments& other);

  double mass(Index word) const { return sums_[word * stride_]; }
  const double* first(Index word) const { return &sums_[word * stride_ + 1]; }
  const double* second(Index word) const { return first(word) + words_.dim(); }

 private:
  const WordTable& words_;
  int order_;
  Index stride_;
  std::vector<double> sums_;  // [word][mass, first, second]
};

// A pooling whose region vector, of `order` K D values, is a function of the moments.
class MomentPooling : public Pooling {
 public:
  MomentPooling(ConstMatrix words, int order) : words_(words), order_(order) {}

  Index length(Index) const final { return order_ * words_.size() * words_.dim(); }
  std::unique_ptr<Summary> start(Index n_words) const final;

  // As Summary::finish.
  virtual void finish(const Moments& moments, Index count, std::span<float> out) const = 0;

 protected:
  const WordTable& words() const { return words_; }

 private:
  WordTable words_;
  int order_;
};

}  // namespace bovw
