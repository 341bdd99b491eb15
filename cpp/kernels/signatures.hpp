// A matrix of signatures, dense or CSR, read where it lies, one block of columns at a time.
//
// Values are checked as they are read, while they are in cache: a pass of its own would double the
// time of one query against many signatures.
#pragma once

#include <algorithm>
#include <vector>

#include "runtime/view.hpp"

namespace bovw {

struct Signatures {
  const float* values = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;  // of dense rows
  // CSR only. SciPy has columns of either width, and neither is worth a copy.
  const Index* offsets = nullptr;
  const std::int32_t* columns32 = nullptr;
  const std::int64_t* columns64 = nullptr;
  // What a value may be.
  float limit = 0;
  bool allow_negative = false;
  bool checked_elsewhere = false;

  bool is_sparse() const { return offsets != nullptr; }
  Signatures slice(Index first, Index count) const;
  // The share of non-zeros; an estimate for dense rows.
  double density() const;
  // Throws if any of these n of its values is not allowed.
  void check(const float* some, Index n) const;
};

// Calls `visit` with a CSR matrix's columns, of whichever width.
template <class Visit>
auto with_columns(const Signatures& signatures, const Visit& visit) {
  return signatures.columns32 ? visit(signatures.columns32) : visit(signatures.columns64);
}

inline constexpr const char* kMalformed = "a CSR matrix has columns out of order or out of range";

// The columns from `begin` up to `end`.
struct Block {
  Index begin;
  Index end;
  Index size() const { return end - begin; }
};

// Each row's blocks must be read once, from left to right, and none that has entries left out.
class BlockReader {
 public:
  BlockReader(const Signatures& signatures, Index first_column);

  // The first column, `from` or later, where any row may have an entry; the width if none has.
  Index next_column(Index from) const;

  // The block's values: in place, or in `scratch`.
  const float* dense(Index row, Block block, float* scratch);

  // Writes the block's non-zeros, with columns counted from its start, and returns their number.
  // Both arrays need room for the whole block.
  Index entries(Index row, Block block, std::int32_t* columns, float* values);

 private:
  template <class Visit>
  void take_stored(Index row, Block block, const Visit& visit);

  Signatures signatures_;
  std::vector<Index> cursors_;  // each CSR row's next entry
};

// Visits the blocks of `depth` columns in `range`, but for those that are empty on both sides.
// Blocks start at multiples of `depth`, as `range` must.
template <class Visit>
void for_each_block(const BlockReader& left, const BlockReader& right, Block range, Index depth,
                    const Visit& visit) {
  for (Index from = range.begin; from < range.end; from += depth) {
    const Index next = std::min(left.next_column(from), right.next_column(from));
    if (next >= range.end) return;
    from = next / depth * depth;
    visit(Block{from, std::min(from + depth, range.end)});
  }
}

}  // namespace bovw
