#include "coding/vlad.hpp"

#include <cmath>

#include "pooling/moments.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

class VladPooling final : public MomentPooling {
 public:
  VladPooling(ConstMatrix words, bool intra_normalise)
      : MomentPooling(words, 1), intra_normalise_(intra_normalise) {}

  void finish(const Moments& moments, Index, std::span<float> out) const override {
    const Index n_words = words().size(), dim = words().dim();
    Eigen::ArrayXd scales = Eigen::ArrayXd::Ones(n_words);
    if (intra_normalise_) {
      for (Index k = 0; k < n_words; ++k) scales[k] = array(moments.first(k), dim).square().sum();
      // Once the words' sums are unit vectors, the region's squared length is their number.
      const auto n_used = static_cast<double>((scales > 0).count());
      for (double& scale : scales) scale = scale > 0 ? 1 / std::sqrt(scale * n_used) : 0;
    }
    for (Index k = 0; k < n_words; ++k) {
      const double *sums = moments.first(k), scale = scales[k];
      for (Index d = 0; d < dim; ++d) out[k * dim + d] = static_cast<float>(sums[d] * scale);
    }
  }

 private:
  bool intra_normalise_;
};

}  // namespace

PoolingHandle vlad_pooling(ConstMatrix words, bool intra_normalise) {
  return std::make_shared<VladPooling>(words, intra_normalise);
}

}  // namespace bovw
