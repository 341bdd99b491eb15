#include "coding/lcsa.hpp"

#include "coding/gaussian.hpp"
#include "coding/local.hpp"

namespace bovw {
namespace {

class LcSA final : public LocalCoder {
 public:
  LcSA(IndexHandle index, Index n_neighbors, double sigma)
      : LocalCoder(std::move(index), n_neighbors), rate_(gaussian_rate(sigma)) {}

 private:
  void weigh(ConstMatrix, Rows<const WordId>, Matrix values) const override {
    // Rows are shorter than a vector, so the exponential runs over the whole tile at once.
    thread_local Buffer<float> spare;
    const Index l = values.cols;
    spare.assign(round_up(values.rows * l, kLanes), 0.0f);
    const Matrix weights{spare.data(), values.rows, l};
    for (Index i = 0; i < values.rows; ++i) {
      for (Index j = 0; j < l; ++j) weights[i][j] = values[i][0] - values[i][j];
    }
    for (Index e = 0; e < std::ssize(spare); e += kLanes) {
      store(&spare[e], power_of_two(load(&spare[e]) * rate_));
    }
    for (Index i = 0; i < values.rows; ++i) {
      double total = 0;
      for (Index j = 0; j < l; ++j) total += weights[i][j];
      const float scale = static_cast<float>(1 / total);
      for (Index j = 0; j < l; ++j) values[i][j] = weights[i][j] * scale;
    }
  }

  float rate_;
};

}  // namespace

CoderHandle lcsa(IndexHandle index, Index n_neighbors, double sigma) {
  return std::make_shared<LcSA>(std::move(index), n_neighbors, sigma);
}

}  // namespace bovw
