#include "coding/soft.hpp"

#include "coding/gaussian.hpp"
#include "search/centred.hpp"

namespace bovw {
namespace {

// In an exponent, and so relative in a code.
constexpr float kLargestError = 3e-4f;

class SoftAssignment final : public Coder {
 public:
  SoftAssignment(ConstMatrix words, double sigma)
      : words_(words), rate_(2 * gaussian_rate(sigma)) {}

  Index n_words() const override { return words_.size(); }
  Index dim() const override { return words_.dim(); }
  Index tile_size() const override { return std::clamp<Index>(12'288 / n_words(), 4, 32) * 6; }

  void code(ConstMatrix descriptors, Codes& out) const override {
    const Index width = words_.padded_size();
    // The extra cache line keeps the rows out of each other's cache sets.
    out.values.resize(descriptors.rows * (width + 16));
    out.dense = {out.values.data(), descriptors.rows, n_words(), width + 16};
    std::vector<float> errors(descriptors.rows);
    words_.multiply(descriptors, out.dense, errors.data());
    for (Index i = 0; i < descriptors.rows; ++i) {
      float* row = out.dense[i];
      const bool is_accurate = errors[i] * rate_ < kLargestError;
      const Floats best =
          broadcast(is_accurate ? words_.to_scores(row) : words_.exact_scores(descriptors[i], row));
      const Floats rate = broadcast(rate_);
      Floats total = broadcast(0);
      for (Index k = 0; k < width; k += kLanes) {
        const Floats weights = power_of_two((load(row + k) - best) * rate);
        store(row + k, weights);
        total += weights;
      }
      array(row, width) *= 1 / total.sum();
    }
  }

 private:
  CentredWords words_;
  float rate_;  // per unit of score, which is half a unit of d^2
};

}  // namespace

CoderHandle soft_assignment(ConstMatrix words, double sigma) {
  return std::make_shared<SoftAssignment>(words, sigma);
}

}  // namespace bovw
