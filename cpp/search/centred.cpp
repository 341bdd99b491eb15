#include "search/centred.hpp"

#include <numeric>

#include "runtime/simd.hpp"

namespace bovw {
namespace {
constexpr float kInfinity = std::numeric_limits<float>::infinity();
}

std::vector<float> mean_of(ConstMatrix rows) {
  require(rows.rows > 0 && rows.cols > 0, "a vocabulary needs words and dimensions");
  Eigen::ArrayXd total = Eigen::ArrayXd::Zero(rows.cols);
  for (Index i = 0; i < rows.rows; ++i) total += array(rows[i], rows.cols).cast<double>();
  std::vector<float> mean(rows.cols);
  array(mean.data(), rows.cols) = (total / static_cast<double>(rows.rows)).cast<float>();
  return mean;
}

ConstMatrix centre(ConstMatrix rows, std::span<const float> mean, Buffer<float>& spare) {
  require(rows.cols == std::ssize(mean), "descriptors have the wrong dimension");
  spare.resize(rows.rows * rows.cols);
  const Matrix centred{spare.data(), rows.rows, rows.cols};
  for (Index i = 0; i < rows.rows; ++i) {
    array(centred[i], rows.cols) = array(rows[i], rows.cols) - array(mean.data(), rows.cols);
  }
  return centred;
}

CentredWords::CentredWords(ConstMatrix words)
    : mean_(mean_of(words)), table_(words), all_(words.rows) {
  std::iota(all_.begin(), all_.end(), 0);
  Buffer<float> spare;
  const ConstMatrix centred = centre(words, mean_, spare);
  packed_ = PackedVectors(centred);
  half_squares_.assign(padded_size(), kInfinity);
  for (Index k = 0; k < size(); ++k) half_squares_[k] = dot(centred[k], centred[k], dim()) / 2;
  radius_ = std::sqrt(2 * array(half_squares_.data(), size()).maxCoeff());
}

void CentredWords::multiply(ConstMatrix x, Matrix out, float* errors) const {
  thread_local Buffer<float> spare;
  x = centre(x, mean_, spare);
  packed_.multiply(x, out);
  for (Index i = 0; i < x.rows; ++i) {
    errors[i] = 3e-7f * radius_ * (radius_ / 2 + std::sqrt(dot(x[i], x[i], dim())));
  }
}

float CentredWords::exact_scores(const float* x, float* row) const {
  thread_local Buffer<float> spare;
  table_.squared_distances(table_.pad({x, 1, dim()}, spare).data, all_, row);
  std::fill(row + size(), row + padded_size(), -kInfinity);
  return (array(row, size()) *= -0.5f).maxCoeff();
}

float CentredWords::to_scores(float* row) const {
  const float* half_squares = half_squares_.data();
  Floats best[2] = {broadcast(-kInfinity), broadcast(-kInfinity)};
  for (Index k = 0, width = padded_size(); k < width; k += 2 * kLanes) {
    BOVW_UNROLL
    for (int v = 0; v < 2; ++v) {
      const Floats scores = load(row + k + v * kLanes) - load(half_squares + k + v * kLanes);
      store(row + k + v * kLanes, scores);
      best[v] = best[v].max(scores);
    }
  }
  return best[0].max(best[1]).maxCoeff();
}

}  // namespace bovw
