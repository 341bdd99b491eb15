// Summaries that fold each code into one running value a word. The values are doubles, so a million
// codes lose nothing; a dense tile is first folded in float, a vector of words at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "pooling/pooling.hpp"
#include "runtime/exponential.hpp"

namespace bovw {

// Both folds are associative, and zero is their identity.
struct Sum {
  template <class T>
  static T fold(const T& total, const T& code) {
    return total + code;
  }
};

// 1 - prod(1 - c), as a recurrence that does not cancel when the codes are small.
struct Union {
  static double fold(double total, double code) {
    return total + std::min(code, 1.0) * (1 - total);
  }
  static Floats fold(const Floats& total, const Floats& code) {
    return total + code.min(1.0f) * (1 - total);
  }
};

// Turns the totals, padded to whole vectors, into the pooled values in place, given the count.
using Correction = std::function<void(std::span<float>, Index)>;

template <class Fold>
class RunningFold final : public Summary {
 public:
  RunningFold(Index n_words, const Correction& correct)
      : n_words_(n_words), totals_(round_up(n_words, kLanes), 0.0), correct_(correct) {}

  void add(const Codes& codes, ConstMatrix, std::span<const Run> runs) override {
    double* totals = totals_.data();
    if (!codes.is_dense()) {
      for (const Run run : runs) {
        for (Index e = codes.offsets[run.begin]; e < codes.offsets[run.end]; ++e) {
          double& total = totals[codes.words[e]];
          total = Fold::fold(total, static_cast<double>(codes.values[e]));
        }
      }
      return;
    }
    const ConstMatrix dense = codes.dense;
    for (Index k = 0; k < n_words_; k += kLanes) {
      Floats part = broadcast(0);
      for (const Run run : runs) {
        for (Index i = run.begin; i < run.end; ++i) part = Fold::fold(part, load(dense[i] + k));
      }
      for (int j = 0; j < kLanes; ++j) {
        totals[k + j] = Fold::fold(totals[k + j], static_cast<double>(part[j]));
      }
    }
  }

  void finish(Index count, float* out) const override {
    thread_local Buffer<float> values;
    values.resize(totals_.size());
    std::ranges::transform(totals_, values.begin(), [](double v) { return static_cast<float>(v); });
    correct_(values, count);
    std::copy_n(values.begin(), n_words_, out);
  }

 private:
  Index n_words_;
  Buffer<double> totals_;
  const Correction& correct_;
};

// base^exponent for base >= 0 and exponent > 0.
BOVW_INLINE Floats power(const Floats& base, float exponent) {
  const Floats log = base.max(std::numeric_limits<float>::min()).log();
  return where_above(base, broadcast(0), power_of_two(log * static_cast<float>(exponent * kLog2E)),
                     broadcast(0));
}

// mean(c^p)^(1 / p). The powers are of c over the largest code so far, so that no p overflows them.
class RunningNorm final : public Summary {
 public:
  RunningNorm(Index n_words, float p)
      : n_words_(n_words),
        p_(p),
        largest_(round_up(n_words, kLanes), 0.0f),
        totals_(largest_.size(), 0.0) {}

  void add(const Codes& codes, ConstMatrix, std::span<const Run> runs) override {
    if (codes.is_dense()) return add_dense(codes.dense, runs);
    for (const Run run : runs) {
      for (Index e = codes.offsets[run.begin]; e < codes.offsets[run.end]; ++e) {
        const float code = codes.values[e];
        if (code == 0) continue;
        float& largest = largest_[codes.words[e]];
        double& total = totals_[codes.words[e]];
        const double ratio = std::pow(std::min(code, largest) / std::max(code, largest), p_);
        total = code > largest ? total * ratio + 1 : total + ratio;
        largest = std::max(code, largest);
      }
    }
  }

  void finish(Index count, float* out) const override {
    for (Index k = 0; k < n_words_; k += kLanes) {
      const Floats mean = (array(&totals_[k], kLanes) / static_cast<double>(count)).cast<float>();
      const Floats norm = load(&largest_[k]) * power(mean, 1 / p_);
      std::copy_n(norm.data(), std::min<Index>(kLanes, n_words_ - k), out + k);
    }
  }

 private:
  void add_dense(ConstMatrix dense, std::span<const Run> runs) {
    for (Index k = 0; k < n_words_; k += kLanes) {
      const Floats before = load(&largest_[k]);
      Floats largest = before.max(std::numeric_limits<float>::min()), part = broadcast(0);
      for (const Run run : runs) {
        for (Index i = run.begin; i < run.end; ++i) largest = largest.max(load(dense[i] + k));
      }
      for (const Run run : runs) {
        for (Index i = run.begin; i < run.end; ++i) part += power(load(dense[i] + k) / largest, p_);
      }
      const Floats shrink = power(before / largest, p_);
      for (int j = 0; j < kLanes; ++j) totals_[k + j] = totals_[k + j] * shrink[j] + part[j];
      store(&largest_[k], largest);
    }
  }

  Index n_words_;
  float p_;
  Buffer<float> largest_;
  Buffer<double> totals_;
};

}  // namespace bovw
