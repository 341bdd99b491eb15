#include "pooling/top.hpp"

#include <algorithm>

#include "runtime/intrinsics.hpp"

namespace bovw {
namespace {

constexpr Index kLongestShort = 5;

// Keeps the larger in `held`, and leaves the smaller in `value`.
BOVW_INLINE void sink(float& held, float& value) {
  const float before = held;
  held = std::max(before, value);
  value = std::min(before, value);
}

BOVW_INLINE void sink(Floats& held, Floats& value) { order_pair(held, value); }

}  // namespace

// The extra cache line keeps a word's ranks out of each other's cache sets.
TopCodes::TopCodes(Index n_words, Index n)
    : n_words_(n_words), n_(n), stride_(round_up(n_words, 16) + 16), depth_(std::min<Index>(n, 8)) {
  values_.assign(depth_ * stride_, 0.0f);
}

void TopCodes::grow() {
  depth_ = std::min(n_, 2 * depth_);
  values_.resize(depth_ * stride_, 0.0f);
}

template <int N>
void TopCodes::add_short(const Codes& codes, std::span<const Run> runs) {
  const Matrix top{values_.data(), N, n_words_, stride_};
  if (!codes.is_dense()) {
    for (const Run& run : runs) {
      for (Index e = codes.offsets[run.begin], end = codes.offsets[run.end]; e < end; ++e) {
        float value = codes.values[e];
        float* held = top.data + codes.words[e];
        BOVW_UNROLL
        for (int r = 0; r < N; ++r) sink(held[r * top.stride], value);
      }
    }
    return;
  }
  const ConstMatrix dense = codes.dense;
  for (Index k = 0; k < n_words_; k += kLanes) {
    Floats held[N];
    BOVW_UNROLL
    for (int r = 0; r < N; ++r) held[r] = load(top[r] + k);
    for (const Run run : runs) {
      for (Index i = run.begin; i < run.end; ++i) {
        Floats value = load(dense[i] + k);
        BOVW_UNROLL
        for (int r = 0; r < N; ++r) sink(held[r], value);
      }
    }
    BOVW_UNROLL
    for (int r = 0; r < N; ++r) store(top[r] + k, held[r]);
  }
}

void TopCodes::add_long(const Codes& codes, std::span<const Run> runs) {
  const Index stride = stride_;
  const auto add_sparse = [&](Index word, float value) {
    if (depth_ < n_ && values_[(depth_ - 1) * stride + word] > 0) grow();
    float* held = values_.data() + word;
    if (value <= held[(depth_ - 1) * stride]) return;
    for (Index r = 0; r < depth_ && value > 0; ++r) sink(held[r * stride], value);
  };
  const auto add_dense = [&](Index k, Floats value) {
    if (depth_ < n_ && bits_above(load(&values_[(depth_ - 1) * stride + k]), broadcast(0))) grow();
    float* place = values_.data() + k;
    if (!bits_above(value, load(place + (depth_ - 1) * stride))) return;
    for (Index r = 0; r < depth_; ++r, place += stride) {
      Floats held = load(place);
      sink(held, value);
      store(place, held);
    }
  };
  if (codes.is_dense()) {
    for (Index k = 0; k < n_words_; k += kLanes) {
      for (const Run run : runs) {
        for (Index i = run.begin; i < run.end; ++i) add_dense(k, load(codes.dense[i] + k));
      }
    }
    return;
  }
  for (const Run run : runs) {
    for (Index e = codes.offsets[run.begin]; e < codes.offsets[run.end]; ++e) {
      add_sparse(codes.words[e], codes.values[e]);
    }
  }
}

void TopCodes::add(const Codes& codes, std::span<const Run> runs) {
  static constexpr decltype(&TopCodes::add_long) kByLength[kLongestShort + 1] = {
      &TopCodes::add_short<1>, &TopCodes::add_short<2>, &TopCodes::add_short<3>,
      &TopCodes::add_short<4>, &TopCodes::add_short<5>, &TopCodes::add_long};
  (this->*kByLength[std::min(n_ - 1, kLongestShort)])(codes, runs);
}

Matrix TopCodes::ranks(Index most) const {
  return {values_.data(), std::min(most, depth_), n_words_, stride_};
}

}  // namespace bovw
