#include "search/screen.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "runtime/intrinsics.hpp"
#include "search/centred.hpp"

namespace bovw {
namespace {

// Vectors are scaled to this length at most. With the bias, a product is then under 1.5 * 2^30, and
// its top 16 bits are the bound.
constexpr float kFullScale = 32000;
constexpr float kStep = 65536;
constexpr float kLeastNorm = 1e-15f;
// Rows rotated at once: few enough to stay in the first-level cache.
constexpr Index kChunk = 24;

// A vector loaded n places into this marks its last n lanes as padding.
constexpr auto kCeilings = [] {
  std::array<std::int16_t, 2 * kShortLanes> ceilings{};
  for (int i = 0; i < 2 * kShortLanes; ++i) ceilings[i] = i < kShortLanes ? 32767 : Bounds::kTaken;
  return ceilings;
}();

BOVW_INLINE std::int16_t to_short(float value) {
  // Adding 1.5 * 2^23 leaves the rounded value in the lowest bits.
  return static_cast<std::int16_t>(std::bit_cast<std::int32_t>(value + 0x1.8p23f));
}

}  // namespace

Screen::Screen(ConstMatrix words, Axes axes)
    : axes_(std::move(axes)),
      dim_(words.cols),
      n_heads_(axes_.leading.size() ? axes_.leading.size() : dim_),
      width_(round_up(n_heads_ + 2, 2)),
      // A generous relative error of a float sum over the dimensions, and of the axes'
      // orthogonality.
      precision_((dim_ / 4 + 64) * std::numeric_limits<float>::epsilon()),
      words_(words.rows * width_) {
  const auto mean = array(axes_.mean.data(), dim_);
  mean_norm_ = mean.matrix().norm();
  std::vector<float> squares(words.rows);
  for (Index k = 0; k < words.rows; ++k) squares[k] = (array(words[k], dim_) - mean).square().sum();
  radius_ = std::max(std::sqrt(*std::max_element(squares.begin(), squares.end())), kLeastNorm);

  Buffer<float> centred, rotated;
  for (Index first = 0; first < words.rows; first += kChunk) {
    const Index count = std::min(kChunk, words.rows - first);
    const ConstMatrix heads =
        rotate(centre(words.slice(first, count), axes_.mean, centred), rotated);
    for (Index k = first; k < first + count; ++k) {
      quantise(heads[k - first], squares[k], -squares[k] / (2 * radius_), kFullScale / radius_,
               &words_[k * width_]);
    }
  }
}

ConstMatrix Screen::rotate(ConstMatrix x, Buffer<float>& spare) const {
  if (axes_.leading.size() == 0) return x;
  spare.resize(x.rows * axes_.leading.padded_size());
  const Matrix heads{spare.data(), x.rows, n_heads_, axes_.leading.padded_size()};
  axes_.leading.multiply(x, heads);
  return heads;
}

void Screen::quantise(const float* head, float squared_norm, float bias, float scale,
                      std::int16_t* out) const {
  const bool is_rotated = axes_.leading.size() > 0;
  // A rotated head is followed by zeros, so whole vectors can be read.
  const Index n = is_rotated ? width_ : n_heads_;
  for (Index a = 0; a < n; ++a) out[a] = to_short(head[a] * scale);
  float tail = 0;
  if (is_rotated) {
    // The margin keeps the tail an overestimate, whatever the subtraction cancels.
    tail = std::sqrt(std::max(squared_norm * (1 + precision_) - dot(head, head, n), 0.0f));
  }
  out[width_ - 1] = 0;
  out[n_heads_] = to_short(tail * scale);
  out[n_heads_ + 1] = to_short(bias * scale);
}

void Screen::prepare(ConstMatrix x, bool for_distances, Queries& out) const {
  require(x.cols == dim_, "descriptors and words differ in dimension");
  out.values_.resize(x.rows * width_);
  out.queries_.resize(x.rows);
  // Rounding moves a vector by at most sqrt(width) / 2, and the two are at most 1.12 and 1.42 full
  // scales long. Then come the float error of the rotation, and a step for each truncation.
  const float slack = (1.3f * std::sqrt(static_cast<float>(width_)) + 2 * precision_ * kFullScale) *
                          kFullScale / kStep +
                      3;
  const float bias = for_distances ? radius_ : 0, word_units = kFullScale / kStep / radius_;
  for (Index first = 0; first < x.rows; first += kChunk) {
    ConstMatrix rows = x.slice(first, std::min(kChunk, x.rows - first));
    if (for_distances) rows = centre(rows, axes_.mean, out.centred_);
    const ConstMatrix heads = rotate(rows, out.heads_);
    // Apart, these loops overlap the latencies of many rows.
    float squares[kChunk], scales[kChunk];
    for (Index i = 0; i < rows.rows; ++i) squares[i] = dot(rows[i], rows[i], dim_);
    for (Index i = 0; i < rows.rows; ++i) {
      const float norm = std::sqrt(squares[i]);
      scales[i] = kFullScale / std::max(norm, std::max(bias, kLeastNorm));
      const float units = scales[i] * word_units;
      const float offset = for_distances ? squares[i] : dot(rows[i], axes_.mean.data(), dim_);
      const float offset_error = precision_ * (for_distances ? squares[i] : norm * mean_norm_);
      out.queries_[first + i] = {units, offset, slack + offset_error * units, precision_};
    }
    for (Index i = 0; i < rows.rows; ++i) {
      quantise(heads[i], squares[i], bias, scales[i], &out.values_[(first + i) * width_]);
    }
  }
}

WordList Screen::pack(WordIds ids) const {
  WordList list{{ids.begin(), ids.end()}, {}};
  list.packed.assign(round_up(std::ssize(ids), kShortLanes) * width_, 0);
  for (Index i = 0; i < std::ssize(ids); ++i) {
    require(ids[i] >= 0 && ids[i] * width_ < std::ssize(words_), "word index out of range");
    const Index lane = i % kShortLanes;
    std::int16_t* to = &list.packed[(i - lane) * width_ + lane % 2 * kShortLanes + lane / 2 * 2];
    for (Index a = 0; a < width_; a += 2) {
      std::copy_n(&words_[ids[i] * width_ + a], 2, to + a * kShortLanes);
    }
  }
  return list;
}

template <int Count>
void Screen::score_rows(const std::int16_t* const* queries, const WordList& list,
                        Bounds* out) const {
  const Index size = std::ssize(list.ids), width = width_, group_mask = out->n_groups_ - 1;
  std::int16_t* values[Count];
  const std::int16_t* query_of[Count];
  for (int r = 0; r < Count; ++r) values[r] = out[r].values_.data(), query_of[r] = queries[r];

  const std::int16_t* words = list.packed.data();
  for (Index first = 0; first < size; first += kShortLanes) {
    Ints sums[Count][2];
    BOVW_UNROLL
    for (int r = 0; r < Count; ++r) sums[r][0] = sums[r][1] = zero_ints();
    Index axis = 0;
    do {
      const Shorts even = load(words), odd = load(words + kShortLanes);
      BOVW_UNROLL
      for (int r = 0; r < Count; ++r) {
        const Shorts query = broadcast_pair(query_of[r] + axis);
        sums[r][0] = multiply_add(sums[r][0], query, even);
        sums[r][1] = multiply_add(sums[r][1], query, odd);
      }
      words += 2 * kShortLanes;
      axis += 2;
    } while (axis != width);
    const Shorts ceiling = load(kCeilings.data() + std::max<Index>(first + kShortLanes - size, 0));
    BOVW_UNROLL
    for (int r = 0; r < Count; ++r) {
      const Shorts bounds = minimum(interleave_high_halves(sums[r][0], sums[r][1]), ceiling);
      store(values[r] + first, bounds);
      std::int16_t* maxima = out[r].group_maxima_ + (first & group_mask);
      store(maxima, maximum(load(maxima), bounds));
    }
  }
}

void Screen::score(const Queries& queries, std::span<const std::int32_t> rows, const WordList& list,
                   Index wanted, Bounds* out) const {
  static constexpr decltype(&Screen::score_rows<1>) kByCount[kRows] = {
      &Screen::score_rows<1>, &Screen::score_rows<2>, &Screen::score_rows<3>,
      &Screen::score_rows<4>, &Screen::score_rows<5>, &Screen::score_rows<6>};
  const std::int16_t* values[kRows];
  for (std::size_t r = 0; r < rows.size(); ++r) {
    out[r].reset(list.ids, wanted);
    values[r] = &queries.values_[rows[r] * width_];
  }
  (this->*kByCount[rows.size() - 1])(values, list, out);
}

}  // namespace bovw
