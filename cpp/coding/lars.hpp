// Non-negative LARS on a small working set of words w_j:
//
//     minimise  |x - sum_j a_j w_j|^2 / 2 + lambda sum_j a_j   over a >= 0.
//
// With c_j the correlation of w_j with the residual, a is optimal when c_j = lambda for the active
// words (a_j > 0) and c_j <= lambda for the others. Any a is thus optimal for penalties
// lambda + t gap_j at t = 1, given suitable gaps. The solver follows the piecewise linear path of
// solutions down to t = 0, with a word entering or leaving at each bend. From a = 0 all gaps are
// equal and this is the usual LARS path; from an earlier solution it is a short one.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/simd.hpp"
#include "search/table.hpp"

namespace bovw {

// The inverse of the active words' Gram matrix, kept by rank-one updates. Unlike triangular solves,
// those have no chain of dependent steps.
class InverseGram {
 public:
  Index size() const { return size_; }

  // Float products cannot resolve words that are nearly dependent. A damped matrix has a ridge just
  // above their rounding: such a word then drives another out in a very short step, as a simplex
  // pivot would, and the correlations drift by about that rounding.
  void clear(bool damped) { size_ = 0, is_damped_ = damped; }

  // Each returns false if the result is inaccurate, and must be built again with damping.
  // `dots` holds the new word's products with the active words, and then with itself.
  bool append(const float* dots);
  // The last word takes the place of word i.
  bool remove(Index i);

  // out = inverse * in
  void multiply(const float* in, float* out);

 private:
  double* row(Index i) { return values_.data() + i * capacity_; }
  void multiply_into_spare(const float* in);
  void add_outer_product(double weight);

  Index size_ = 0;
  Index capacity_ = 0;
  bool is_damped_ = false;
  double square_ = 0;      // of the newest word, as the scale of the matrix
  Buffer<double> values_;  // rows are zero from size_ up to a multiple of four
  Buffer<double> spare_;
};

// `Words` supplies, with `out` having room for three more than it is given:
//     gram(id, others, out):                  out[j] = w_id . w_others[j]
//     correlate(ids, weights, others, out):   out[j] = (sum_i weights[i] w_ids[i]) . w_others[j]
class Lars {
 public:
  WordIds active() const { return {ids_.data(), static_cast<std::size_t>(inverse_.size())}; }
  const float* coefficients() const { return coefficients_.data(); }

  void clear() { inverse_.clear(false); }

  // Starts afresh from the same solution, without the rounding that its updates have gathered.
  template <class Words>
  void refactor(const Words& words, bool damped = false) {
    const Index n_active = inverse_.size();
    inverse_.clear(damped);
    while (inverse_.size() < n_active) append(words);
  }

  // Solves over the active words and `others`. `correlations` are theirs, in that order, with the
  // present residual. A word that would miss the conditions by under `tolerance` does not enter.
  template <class Words>
  void solve(const Words& words, WordIds others, const float* correlations, float lambda,
             float tolerance) {
    start(others, correlations, lambda);
    const bool is_settled = std::all_of(gaps_.data(), gaps_.data() + inverse_.size(),
                                        [&](float gap) { return std::abs(gap) < tolerance; });
    float t = 1;
    for (Index steps = 0; steps < 8 * n_ + 32; ++steps) {
      const Index k = inverse_.size();
      // From a solution, nothing moves until the first word enters.
      if (steps == 0 && is_settled) {
        std::fill_n(direction_.data(), k, 0.0f);
        std::fill_n(rates_.data() + k, n_ - k, 0.0f);
      } else {
        inverse_.multiply(gaps_.data(), direction_.data());
        words.correlate(active(), direction_.data(), WordIds(ids_.data() + k, n_ - k),
                        rates_.data() + k);
      }
      const Bend bend = next_bend(t, tolerance);
      advance(bend.step);
      t -= bend.step;
      if (bend.word < 0) break;
      if (bend.word < k) {
        leave(words, bend.word);
      } else {
        exchange(bend.word, k);
        coefficients_[k] = 0;
        append(words);
      }
    }
    for (Index i = inverse_.size() - 1; i >= 0; --i) {
      if (!(coefficients_[i] > 0)) leave(words, i);
    }
  }

 private:
  struct Bend {
    float step;
    Index word;  // -1 at the end of the path
  };

  template <class Words>
  void append(const Words& words) {
    const Index k = inverse_.size();
    words.gram(ids_[k], WordIds(ids_.data(), k + 1), rates_.data());
    if (!inverse_.append(rates_.data())) refactor(words, true);
  }

  template <class Words>
  void leave(const Words& words, Index i) {
    const bool is_accurate = inverse_.remove(i);
    const Index last = inverse_.size();
    exchange(i, last);
    coefficients_[i] = coefficients_[last];
    slacks_[last] = 0;
    if (!is_accurate) refactor(words, true);
  }

  void start(WordIds others, const float* correlations, float lambda);
  Bend next_bend(float t, float tolerance);
  void advance(float step);
  void exchange(Index i, Index j);

  // Entries are in the order of ids_: the active words first.
  Index n_ = 0;
  Buffer<WordId> ids_;
  Buffer<float> coefficients_, direction_;  // of the active words
  Buffer<float> gaps_;
  Buffer<float> slacks_, rates_;  // of the others: penalty less correlation, and how fast it falls
  Buffer<float> steps_;
  InverseGram inverse_;
};

}  // namespace bovw
