// The posteriors of a diagonal Gaussian mixture: q_k in proportion to weight_k N(x; mean_k, var_k).
//
// Each sum of ((x - mean) / deviation)^2 is taken as written, in register blocks like a matrix
// product's. That needs no more multiplications than the usual product with (x, x^2), and cannot
// cancel as that does for a narrow component far from the origin.
#pragma once

#include "coding/coder.hpp"

namespace bovw {

struct MixtureView {
  ConstMatrix means;
  ConstMatrix variances;
  std::span<const float> weights;

  // Throws unless the shapes agree, variances are positive, and weights are not negative or all 0.
  void check() const;
};

class Posteriors final : public Coder {
 public:
  // Posteriors under `least` are left out of the codes. The default is VLFeat's for Fisher vectors.
  explicit Posteriors(const MixtureView& mixture, float least = 1e-6f);

  Index n_words() const override { return n_words_; }
  Index dim() const override { return dim_; }
  Index tile_size() const override { return 384; }
  void code(ConstMatrix descriptors, Codes& out) const override {
    code_and_score(descriptors, out);
  }

  // Also returns the sum of the descriptors' log-likelihoods.
  double code_and_score(ConstMatrix descriptors, Codes& out) const;

 private:
  void score(ConstMatrix descriptors, Matrix out) const;

  Index n_words_;
  Index dim_;
  float least_;
  std::vector<bool> is_near_;  // for each panel: whether its means are already scaled
  Buffer<float> panels_;       // [panel][dimension][means, scales][component of the panel]
  Buffer<float> peaks_;        // log2 of each weighted density at its mean, less highest_peak_
  double highest_peak_;
};

}  // namespace bovw
