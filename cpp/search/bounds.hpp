// One query's 16-bit upper bounds on the scores of a list of words, and the scans that pick from
// them.
#pragma once

#include <limits>

#include "search/table.hpp"

namespace bovw {

class Bounds {
 public:
  // Marks padding and words already taken. It is below every real bound.
  static constexpr std::int16_t kTaken = std::numeric_limits<std::int16_t>::min();
  // Lists are scanned in blocks of this many words.
  static constexpr Index kBlock = 64;
  static constexpr Index kMostGroups = 256;

  // Prepares for the words `ids`, of which about `wanted` will be asked of limit_for().
  void reset(WordIds ids, Index wanted);

  // A limit that at least `n` bounds exceed, and not many more.
  std::int16_t limit_for(Index n) const;

  void take(Index place) { values_[place] = kTaken; }

  // The words not yet taken whose bounds exceed `limit`. Valid until the next call.
  std::span<WordId> take_above(std::int16_t limit);

 private:
  friend class WordList;

  WordIds ids_;
  Buffer<std::int16_t> values_;
  // The largest value of each group, where word i is in group i % n_groups_.
  alignas(64) std::int16_t group_maxima_[kMostGroups];
  Index n_groups_ = 0;
  Buffer<WordId> taken_;
};

}  // namespace bovw
