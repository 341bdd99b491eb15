#include "coding/fisher.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "pooling/moments.hpp"
#include "preprocess/step.hpp"

namespace bovw {
namespace {

constexpr float kLeastWeight = 1e-6f;

float saturate(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return static_cast<float>(std::min(std::max(value, -kLargest), kLargest));
}

class FisherPooling final : public MomentPooling {
 public:
  FisherPooling(const MixtureView& mixture, bool improved)
      : MomentPooling(mixture.means, 2), improved_(improved) {
    for (Index k = 0; k < words().size(); ++k) {
      const double weight = mixture.weights[k];
      factors_.push_back(weight < kLeastWeight ? 0 : 1 / std::sqrt(weight));
      for (Index d = 0; d < words().dim(); ++d) {
        scales_.push_back(1 / std::sqrt(double{mixture.variances[k][d]}));
      }
    }
  }

  void finish(const Moments& moments, Index count, std::span<float> out) const override {
    const Index n_words = words().size(), dim = words().dim();
    for (Index k = 0; k < n_words; ++k) {
      const double *first = moments.first(k), *second = moments.second(k);
      const double *scales = &scales_[k * dim], mass = moments.mass(k);
      const double u_factor = factors_[k] / static_cast<double>(count);
      const double v_factor = u_factor * std::sqrt(0.5);
      float *u = &out[k * dim], *v = u + n_words * dim;
      for (Index d = 0; d < dim; ++d) {
        u[d] = saturate(u_factor * first[d] * scales[d]);
        v[d] = saturate(v_factor * (second[d] * scales[d] * scales[d] - mass));
      }
    }
    if (!improved_) return;
    for (float& value : out) value = std::copysign(std::sqrt(std::abs(value)), value);
    normalise(out);
  }

 private:
  bool improved_;
  std::vector<double> factors_;  // 1 / sqrt(weight)
  std::vector<double> scales_;   // 1 / deviation
};

}  // namespace

PoolingHandle fisher_pooling(const MixtureView& mixture, bool improved) {
  mixture.check();
  return std::make_shared<FisherPooling>(mixture, improved);
}

}  // namespace bovw
