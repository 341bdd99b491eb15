#include "search/bounds.hpp"

#include <algorithm>
#include <bit>

#include "runtime/intrinsics.hpp"

namespace bovw {
namespace {

template <Index Groups>
std::int16_t nth_largest(const std::int16_t* values, Index n) {
  // Ranking every value against every other has no branch to mispredict, and vectorises.
  std::int16_t n_larger[Groups] = {};
  for (Index i = 0; i < Groups; ++i) {
    for (Index j = 0; j < Groups; ++j) n_larger[j] += values[i] > values[j];
  }
  std::int16_t least = std::numeric_limits<std::int16_t>::max();
  for (Index j = 0; j < Groups; ++j) {
    // The highest value or the lowest. Written as a choice, this becomes a branch.
    const auto floor = static_cast<std::int16_t>(-int{n_larger[j] >= static_cast<std::int16_t>(n)} ^
                                                 Bounds::kTaken);
    const std::int16_t value = values[j] > floor ? values[j] : floor;
    least = value < least ? value : least;
  }
  return least;
}

}  // namespace

void Bounds::reset(WordIds ids, Index wanted) {
  ids_ = ids;
  const Index size = std::ssize(ids), padded = round_up(size, kBlock);
  if (std::ssize(values_) < padded) values_.resize(padded), taken_.resize(padded);
  std::fill(values_.begin() + size, values_.begin() + padded, kTaken);
  n_groups_ = wanted <= 26 ? 32 : wanted <= 52 ? 64 : kMostGroups;
  std::fill_n(group_maxima_, n_groups_, kTaken);
}

std::int16_t Bounds::limit_for(Index n) const {
  if (n > n_groups_) return kTaken;
  // The n largest maxima belong to n different words.
  std::int16_t nth = kTaken;
  if (n == 1) {
    for (Index i = 0; i < 32; ++i) nth = std::max(nth, group_maxima_[i]);
  } else {
    nth = n_groups_ == 32   ? nth_largest<32>(group_maxima_, n)
          : n_groups_ == 64 ? nth_largest<64>(group_maxima_, n)
                            : nth_largest<kMostGroups>(group_maxima_, n);
  }
  return nth == kTaken ? kTaken : nth - 1;
}

std::span<WordId> Bounds::take_above(std::int16_t limit) {
  const Shorts limits = broadcast_short(limit);
  const Index size = std::ssize(ids_);
  std::int16_t* values = values_.data();
  WordId* out = taken_.data();
  // Hits are rare and scattered, so a test per block would mostly be mispredicted. Gather the masks
  // of the blocks that have any, then peel one hit off each, and again, all without a branch.
  constexpr Index kSpan = 256;
  std::uint64_t masks[kSpan];
  std::int32_t starts[kSpan];
  for (Index first = 0; first < size; first += kSpan * kBlock) {
    Index n = 0;
    for (Index start = first; start < std::min(size, first + kSpan * kBlock); start += kBlock) {
      std::uint64_t mask = 0;
      BOVW_UNROLL
      for (int i = 0; i < kBlock; i += 2 * kShortLanes) {
        mask |= bits_above(values + start + i, limits) << i;
      }
      masks[n] = mask;
      starts[n] = static_cast<std::int32_t>(start);
      n += mask != 0;
    }
    while (n > 0) {
      Index left = 0;
      for (Index i = 0; i < n; ++i) {
        const std::uint64_t mask = masks[i], rest = mask & (mask - 1);
        const std::int32_t start = starts[i], place = start + std::countr_zero(mask);
        *out++ = ids_[place];
        values[place] = kTaken;
        masks[left] = rest;
        starts[left] = start;
        left += rest != 0;
      }
      n = left;
    }
  }
  return {taken_.data(), out};
}

}  // namespace bovw
