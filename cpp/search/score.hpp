// The screen's inner loop: integer dot products of a few queries with a packed list of words.
#pragma once

#include <vector>

#include "search/bounds.hpp"

namespace bovw {

// How a vector's axes are rounded. A product of bytes costs half as much, where the CPU has one.
enum class Precision {
  // An int16 for each axis. Products sum in 32 bits, and the top 16 are the score.
  kShorts,
  // An int16 for each two axes. A word's bytes are offset by 128. A query's are signed and stored
  // twice, and the whole is preceded by the negated sum of its products with that offset, twice.
  kBytes,
};

bool has_byte_products();

// Some of the words, packed for scoring.
class WordList {
 public:
  // Queries scored at once.
  static constexpr Index kRows = 6;

  WordList() = default;
  WordList(WordIds ids, Rows<const std::int16_t> words, Precision precision);

  Index size() const { return std::ssize(ids_); }

  // Fills out[j] for queries[j], for up to kRows of them. See Bounds::reset for `wanted`.
  void score(std::span<const std::int16_t* const> queries, Index wanted, Bounds* out) const;

 private:
  template <Precision P, int Count>
  void score_rows(const std::int16_t* const* queries, Bounds* out) const;

  std::vector<WordId> ids_;
  Precision precision_ = Precision::kShorts;
  Index n_pairs_ = 0;
  Buffer<std::int16_t> packed_;  // [block of words][pair of axes][two vectors]
};

}  // namespace bovw
