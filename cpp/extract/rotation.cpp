#include "extract/rotation.hpp"

#include <algorithm>
#include <numbers>

namespace bovw {
namespace {

constexpr float kFullTurn = 2 * std::numbers::pi_v<float>;

// Points along one side of the lattice, each as a node and a fraction of the way to the next.
template <int kCount>
struct Between {
  Eigen::Array<int, kCount, 1> node;
  Eigen::Array<float, kCount, 1> fraction;

  // Measuring from a node near the centre keeps float32 as exact in a large image as in a small
  // one.
  Between(double centre, const Eigen::Array<float, kCount, 1>& shifts, Index n_nodes) {
    const auto near = static_cast<int>(centre);
    const auto last = static_cast<int>(n_nodes) - 1 - near;
    const auto rest = static_cast<float>(centre - near);
    const Eigen::Array<float, kCount, 1> at =
        (shifts + rest).max(static_cast<float>(-near)).min(static_cast<float>(last));
    const Eigen::Array<float, kCount, 1> whole = at.floor().min(static_cast<float>(last - 1));
    fraction = at - whole;
    node = whole.template cast<int>() + near;
  }
};

BOVW_INLINE Histogram interpolate(const float* corner, Index stride, float right, float down) {
  const auto along = [right](const float* left) -> Histogram {
    return (1 - right) * ConstHistogramAt(left) + right * ConstHistogramAt(left + kOrientations);
  };
  return (1 - down) * along(corner) + down * along(corner + stride);
}

Histogram central_histogram(ConstMatrix intensity, double x, double y, float bin_size) {
  const Eigen::Array4f shifts(-bin_size, 0, bin_size, 0);
  const Between<4> across(x, shifts, intensity.cols / kOrientations);
  const Between<4> down(y, shifts, intensity.rows);
  constexpr float kWeights[] = {1, 2, 1};
  Histogram sum = Histogram::Zero();
  BOVW_UNROLL
  for (int k = 0; k < 9; ++k) {
    const int i = k % 3, j = k / 3;
    const float* corner = intensity[down.node[j]] + Index{across.node[i]} * kOrientations;
    sum += kWeights[i] * kWeights[j] *
           interpolate(corner, intensity.stride, across.fraction[i], down.fraction[j]);
  }
  return sum;
}

}  // namespace

TurnedPatch::TurnedPatch(ConstMatrix intensity, double x, double y, double bin_size) {
  const auto bin = static_cast<float>(bin_size);
  const Histogram central = central_histogram(intensity, x, y, bin);
  const float top = central.maxCoeff(&peak_);
  const float before = central[(peak_ + kOrientations - 1) % kOrientations];
  const float after = central[(peak_ + 1) % kOrientations];
  // This undoes the linear split of one direction over two orientations, on any even background.
  const float height = (top - std::min(before, after)) + std::abs(after - before);
  const float shift = height > 0 ? std::clamp((after - before) / height, -0.5f, 0.5f) : 0;
  angle_ = (peak_ + shift) * (kFullTurn / kOrientations);
  if (angle_ < 0) angle_ += kFullTurn;
  if (angle_ >= kFullTurn) angle_ = 0;
  spline_[0] = 0.5f * (0.5f - shift) * (0.5f - shift);
  spline_[1] = 0.75f - shift * shift;
  spline_[2] = 0.5f * (0.5f + shift) * (0.5f + shift);

  using Bins = Eigen::Array<float, kBins, 1>;
  static const Bins u = Bins::NullaryExpr([](Index i) { return i % kSide - 1.5f; });
  static const Bins v = Bins::NullaryExpr([](Index i) { return i / kSide - 1.5f; });
  const float cosine = bin * std::cos(angle_), sine = bin * std::sin(angle_);
  const Between<kBins> across(x, cosine * u - sine * v, intensity.cols / kOrientations);
  const Between<kBins> down(y, sine * u + cosine * v, intensity.rows);
  right_ = across.fraction;
  down_ = down.fraction;
  for (int i = 0; i < kBins; ++i) {
    offsets_[i] = down.node[i] * intensity.stride + Index{across.node[i]} * kOrientations;
  }
}

void TurnedPatch::gather(ConstMatrix histograms, const Window& window, float* bins) const {
  // A histogram written twice in a row can be read at any circular shift.
  alignas(64) float twice[kBins][2 * kOrientations];
  for (int i = 0; i < kBins; ++i) {
    const Histogram bin = window.weights[i] * interpolate(histograms.data + offsets_[i],
                                                          histograms.stride, right_[i], down_[i]);
    HistogramAt{twice[i]} = bin;
    HistogramAt{twice[i] + kOrientations} = bin;
  }
  const int before = (peak_ + kOrientations - 1) % kOrientations;
  for (int i = 0; i < kBins; ++i) {
    HistogramAt(bins + i * kOrientations) = spline_[0] * ConstHistogramAt(twice[i] + before) +
                                            spline_[1] * ConstHistogramAt(twice[i] + peak_) +
                                            spline_[2] * ConstHistogramAt(twice[i] + peak_ + 1);
  }
}

}  // namespace bovw
