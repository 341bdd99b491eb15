#include "coding/posteriors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "runtime/exponential.hpp"

namespace bovw {
namespace {

constexpr int kPanel = 2 * kLanes;
constexpr int kRows = 4;
constexpr Index kMaskBits = 64;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
// Distances stop here, so that a descriptor absurdly far from all components has finite codes.
constexpr float kFarthest = 1e37f;

// z = x scale - mean scale saves a subtraction, but is off by a rounding of mean scale. That is
// negligible for a mean within this many of its units from the origin.
constexpr float kNear = 64;

// A panel holds means, or if IsNear, means times scales.
template <bool IsNear>
void score_panel(const float* const (&rows)[kRows], Index dim, const float* panel,
                 const float* peaks, float* out, Index out_stride) {
  Floats sums[kRows][2];
  BOVW_UNROLL
  for (int r = 0; r < kRows; ++r) sums[r][0] = sums[r][1] = broadcast(0);
  for (Index d = 0; d < dim; ++d, panel += 2 * kPanel) {
    BOVW_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Floats value = broadcast(rows[r][d]);
      BOVW_UNROLL
      for (int v = 0; v < 2; ++v) {
        const Floats mean = load(panel + v * kLanes), scale = load(panel + kPanel + v * kLanes);
        const Floats z = IsNear ? Floats(value * scale - mean) : Floats((value - mean) * scale);
        sums[r][v] += z * z;
      }
    }
  }
  BOVW_UNROLL
  for (int r = 0; r < kRows; ++r) {
    BOVW_UNROLL
    for (int v = 0; v < 2; ++v) {
      store(out + r * out_stride + v * kLanes,
            load(peaks + v * kLanes) - sums[r][v].min(broadcast(kFarthest)));
    }
  }
}

// Turns scores s into 2^(s - best), and returns the best and their total.
std::pair<float, float> exponentiate(float* row, Index width) {
  Floats highest[2] = {load(row), load(row + kLanes)};
  for (Index k = kPanel; k < width; k += kPanel) {
    BOVW_UNROLL
    for (int v = 0; v < 2; ++v) highest[v] = highest[v].max(load(row + k + v * kLanes));
  }
  const float best = highest[0].max(highest[1]).maxCoeff();
  Floats total = broadcast(0);
  for (Index k = 0; k < width; k += kLanes) {
    const Floats odds = power_of_two(load(row + k) - best);
    store(row + k, odds);
    total += odds;
  }
  return {best, total.sum()};
}

// Writes the entries of row / total that are above `least`, and returns their number.
Index keep_likely(const float* row, Index width, float total, float least, WordId* words,
                  float* values) {
  const Floats cut = broadcast(least * total);
  const float scale = 1 / total;
  Index n = 0;
  for (Index first = 0; first < width; first += kMaskBits) {
    std::uint64_t mask = 0;
    for (Index k = 0; k < std::min(kMaskBits, width - first); k += kLanes) {
      mask |= std::uint64_t{bits_above(load(row + first + k), cut)} << k;
    }
    for (; mask != 0; mask &= mask - 1, ++n) {
      words[n] = static_cast<WordId>(first + std::countr_zero(mask));
      values[n] = row[words[n]] * scale;
    }
  }
  return n;
}

}  // namespace

void MixtureView::check() const {
  require(means.rows > 0 && means.cols > 0 && variances.rows == means.rows &&
              variances.cols == means.cols && std::ssize(weights) == means.rows,
          "a mixture's means, variances and weights do not match");
  const auto shares = array(weights.data(), means.rows);
  require((matrix(variances).array() > 0).all() && (shares >= 0).all() && (shares > 0).any(),
          "a mixture's variances and weights must be positive");
}

Posteriors::Posteriors(const MixtureView& mixture, float least)
    : n_words_(mixture.means.rows), dim_(mixture.means.cols), least_(least) {
  mixture.check();
  const Index width = round_up(n_words_, kPanel);
  panels_.assign(2 * width * dim_, 0.0f);
  Eigen::ArrayXd peaks(n_words_);
  for (Index k = 0; k < n_words_; ++k) {
    float* column = panels_.data() + 2 * (k / kPanel) * kPanel * dim_ + k % kPanel;
    peaks[k] = std::log2(double{mixture.weights[k]});
    for (Index d = 0; d < dim_; ++d, column += 2 * kPanel) {
      const double variance = mixture.variances[k][d];
      column[0] = mixture.means[k][d];
      column[kPanel] = static_cast<float>(std::sqrt(kLog2E / (2 * variance)));
      peaks[k] -= std::log2(2 * std::numbers::pi * variance) / 2;
    }
  }
  for (Index k = 0; k < width; k += kPanel) {
    auto panel = matrix(Matrix{panels_.data() + 2 * k * dim_, dim_, 2 * kPanel}).array();
    const auto scaled = panel.leftCols(kPanel) * panel.rightCols(kPanel);
    is_near_.push_back((scaled.abs() <= kNear).all());
    if (is_near_.back()) panel.leftCols(kPanel) = scaled;
  }
  highest_peak_ = peaks.maxCoeff();
  peaks_.assign(width, -kInfinity);
  array(peaks_.data(), n_words_) = (peaks - highest_peak_).cast<float>();
}

// `out` needs rows up to a multiple of kRows.
void Posteriors::score(ConstMatrix x, Matrix out) const {
  for (Index k = 0; k < out.cols; k += kPanel) {
    const auto kernel = is_near_[k / kPanel] ? score_panel<true> : score_panel<false>;
    for (Index i = 0; i < x.rows; i += kRows) {
      const float* rows[kRows];
      for (int r = 0; r < kRows; ++r) rows[r] = x[std::min(i + r, x.rows - 1)];
      kernel(rows, dim_, panels_.data() + 2 * k * dim_, peaks_.data() + k, out[i] + k, out.stride);
    }
  }
}

double Posteriors::code_and_score(ConstMatrix descriptors, Codes& out) const {
  require(descriptors.cols == dim_, "descriptors and words differ in dimension");
  constexpr Index kChunk = 6 * kRows;
  const Index width = std::ssize(peaks_);
  thread_local Buffer<float> spare;
  spare.resize(kChunk * width);
  const Matrix scores{spare.data(), kChunk, width};

  out.reset(descriptors.rows, 0);
  double log2_likelihood = 0;
  for (Index first = 0, kept = 0; first < descriptors.rows; first += kChunk) {
    const Index n = std::min(kChunk, descriptors.rows - first);
    score(descriptors.slice(first, n), scores);
    float totals[kChunk];
    double product = 1;  // of totals from 1 to K, so one logarithm serves the chunk
    for (Index i = 0; i < n; ++i) {
      const auto [best, total] = exponentiate(scores[i], width);
      product *= totals[i] = total;
      log2_likelihood += highest_peak_ + best;
    }
    log2_likelihood += std::log2(product);

    out.words.resize(kept + n * width);
    out.values.resize(kept + n * width);
    for (Index i = 0; i < n; ++i) {
      kept += keep_likely(scores[i], width, totals[i], least_, &out.words[kept], &out.values[kept]);
      out.offsets[first + i + 1] = kept;
    }
    out.words.resize(kept);
    out.values.resize(kept);
  }
  return log2_likelihood / kLog2E;
}

}  // namespace bovw
