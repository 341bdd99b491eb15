#include "search/score.hpp"

#include <algorithm>
#include <array>

#include "runtime/intrinsics.hpp"

namespace bovw {
namespace {

constexpr Index block_size(Precision precision) {
  return precision == Precision::kBytes ? 2 * kShortLanes : kShortLanes;
}

// A long list streams from the last-level cache. It is padded by this much.
constexpr Index kAhead = 1024;

// A vector loaded n places into this marks its last n lanes as padding.
constexpr auto kCeilings = [] {
  std::array<std::int16_t, 2 * kShortLanes> ceilings{};
  for (int i = 0; i < 2 * kShortLanes; ++i) ceilings[i] = i < kShortLanes ? 32767 : Bounds::kTaken;
  return ceilings;
}();

template <Precision P>
struct Products;

// The two vectors hold a block's even and odd words.
template <>
struct Products<Precision::kShorts> {
  static constexpr Index kFirstPair = 0;
  static BOVW_INLINE Ints start(const std::int16_t*) { return zero_ints(); }
  static BOVW_INLINE Ints add(Ints sum, Shorts query, Shorts words) {
    return multiply_add(sum, query, words);
  }
  static BOVW_INLINE Shorts scores(const Ints (&sums)[2], int) {
    return interleave_high_halves(sums[0], sums[1]);
  }
};

#ifdef BOVW_BYTE_PRODUCTS
// The two vectors hold a block's halves.
template <>
struct Products<Precision::kBytes> {
  static constexpr Index kFirstPair = 1;
  static BOVW_INLINE Ints start(const std::int16_t* query) { return broadcast_pair(query); }
  static BOVW_INLINE Ints add(Ints sum, Shorts query, Shorts words) {
    return multiply_add_bytes(sum, query, words);
  }
  static BOVW_INLINE Shorts scores(const Ints (&sums)[2], int half) { return sums[half]; }
};
constexpr Precision kCoarsest = Precision::kBytes;
#else
constexpr Precision kCoarsest = Precision::kShorts;
#endif

}  // namespace

bool has_byte_products() { return kCoarsest == Precision::kBytes; }

WordList::WordList(WordIds ids, Rows<const std::int16_t> words, Precision precision)
    : ids_(ids.begin(), ids.end()), precision_(precision) {
  const Index block = block_size(precision), per_pair = 2 * kShortLanes / block;
  n_pairs_ = words.cols / per_pair;
  packed_.assign(round_up(size(), block) * words.cols + kAhead, 0);
  for (Index i = 0; i < size(); ++i) {
    require(ids[i] >= 0 && ids[i] < words.rows, "word index out of range");
    const Index lane = i % block,
                place = per_pair == 1 ? lane : lane % 2 * kShortLanes + lane / 2 * 2;
    std::int16_t* to = &packed_[(i - lane) * words.cols + place];
    const std::int16_t* from = words[ids[i]];
    for (Index pair = 0; pair < n_pairs_; ++pair, to += 2 * kShortLanes) {
      to[0] = *from++;
      if (per_pair == 2) to[1] = *from++;
    }
  }
}

template <Precision P, int Count>
void WordList::score_rows(const std::int16_t* const* queries, Bounds* out) const {
  const Index n = size(), end = 2 * (Products<P>::kFirstPair + n_pairs_),
              group_mask = out->n_groups_ - 1;
  std::int16_t* values[Count];
  const std::int16_t* query_of[Count];
  for (int r = 0; r < Count; ++r) values[r] = out[r].values_.data(), query_of[r] = queries[r];

  const std::int16_t* words = packed_.data();
  for (Index block = 0; block < n; block += block_size(P)) {
    Ints sums[Count][2];
    BOVW_UNROLL
    for (int r = 0; r < Count; ++r) sums[r][0] = sums[r][1] = Products<P>::start(query_of[r]);
    Index at = 2 * Products<P>::kFirstPair;
    do {
      const Shorts left = load(words), right = load(words + kShortLanes);
      BOVW_UNROLL
      for (int r = 0; r < Count; ++r) {
        const Shorts query = broadcast_pair(query_of[r] + at);
        sums[r][0] = Products<P>::add(sums[r][0], query, left);
        sums[r][1] = Products<P>::add(sums[r][1], query, right);
      }
      Eigen::internal::prefetch(words + kAhead);
      words += 2 * kShortLanes;
      at += 2;
    } while (at != end);
    constexpr int kHalves = block_size(P) / kShortLanes;
    BOVW_UNROLL
    for (int half = 0; half < kHalves; ++half) {
      const Index first = block + half * kShortLanes;
      const Shorts ceiling =
          load(&kCeilings[std::clamp<Index>(first + kShortLanes - n, 0, kShortLanes)]);
      BOVW_UNROLL
      for (int r = 0; r < Count; ++r) {
        const Shorts bounds = minimum(Products<P>::scores(sums[r], half), ceiling);
        store(values[r] + first, bounds);
        std::int16_t* maxima = out[r].group_maxima_ + (first & group_mask);
        store(maxima, maximum(load(maxima), bounds));
      }
    }
  }
}

void WordList::score(std::span<const std::int16_t* const> queries, Index wanted,
                     Bounds* out) const {
  static constexpr auto kernels = []<Precision P>() {
    return std::array{&WordList::score_rows<P, 1>, &WordList::score_rows<P, 2>,
                      &WordList::score_rows<P, 3>, &WordList::score_rows<P, 4>,
                      &WordList::score_rows<P, 5>, &WordList::score_rows<P, 6>};
  };
  static constexpr std::array kByPrecision{kernels.operator()<Precision::kShorts>(),
                                           kernels.operator()<kCoarsest>()};
  for (std::size_t r = 0; r < queries.size(); ++r) out[r].reset(ids_, wanted);
  (this->*kByPrecision[precision_ == Precision::kBytes][queries.size() - 1])(queries.data(), out);
}

}  // namespace bovw
