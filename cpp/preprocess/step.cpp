#include "preprocess/step.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"
#include "search/centred.hpp"

namespace bovw {
namespace {

class Projection final : public Step {
 public:
  Projection(std::span<const float> mean, ConstMatrix axes)
      : mean_(mean.begin(), mean.end()), axes_(axes) {
    require(std::ssize(mean) == axes.cols && axes.rows > 0, "the mean and the axes do not match");
  }

  Index output_dim(Index) const override { return axes_.size(); }

  void apply(ConstMatrix in, const float*, Matrix out) const override {
    thread_local Buffer<float> centred, spare;
    spare.resize(in.rows * axes_.padded_size());
    const Matrix projected{spare.data(), in.rows, axes_.size(), axes_.padded_size()};
    axes_.multiply(centre(in, mean_, centred), projected);
    matrix(out) = matrix(projected);
  }

 private:
  std::vector<float> mean_;
  PackedVectors axes_;
};

class UnitLength final : public Step {
 public:
  Index output_dim(Index input_dim) const override { return input_dim; }

  void apply(ConstMatrix in, const float*, Matrix out) const override {
    for (Index i = 0; i < in.rows; ++i) {
      std::copy_n(in[i], in.cols, out[i]);
      normalise({out[i], out[i] + out.cols});
    }
  }
};

class SpatialCoordinates final : public Step {
 public:
  explicit SpatialCoordinates(double weight)
      : appearance_(static_cast<float>(std::sqrt(1 - weight))),
        place_(static_cast<float>(std::sqrt(weight))) {
    require(weight >= 0 && weight <= 1, "the weight must be from 0 to 1");
  }

  Index output_dim(Index input_dim) const override { return input_dim + 2; }

  void apply(ConstMatrix in, const float* positions, Matrix out) const override {
    require(positions || in.rows == 0, "spatial coordinates need positions");
    for (Index i = 0; i < in.rows; ++i) {
      for (Index d = 0; d < in.cols; ++d) out[i][d] = appearance_ * in[i][d];
      for (Index d = 0; d < 2; ++d) out[i][in.cols + d] = place_ * positions[2 * i + d];
    }
  }

 private:
  float appearance_;
  float place_;
};

}  // namespace

StepHandle projection(std::span<const float> mean, ConstMatrix axes) {
  return std::make_shared<Projection>(mean, axes);
}
StepHandle unit_length() { return std::make_shared<UnitLength>(); }
StepHandle spatial_coordinates(double weight) {
  return std::make_shared<SpatialCoordinates>(weight);
}

void apply_all(const Step& step, ConstMatrix in, const float* positions, Matrix out) {
  constexpr Index kTile = 192;
  parallel_for(ceil_div(in.rows, kTile), [&](Index tile) {
    const Index first = tile * kTile, n = std::min(kTile, in.rows - first);
    step.apply(in.slice(first, n), positions ? positions + 2 * first : nullptr,
               out.slice(first, n));
  });
}

void normalise(std::span<float> values) {
  // In double, squares of floats neither overflow nor vanish, and a long sum stays accurate.
  constexpr Index kWidth = 16;
  const Index n = std::ssize(values);
  double sums[kWidth] = {}, total = 0;
  Index i = 0;
  for (; i + kWidth <= n; i += kWidth) {
    for (Index j = 0; j < kWidth; ++j)
      sums[j] += static_cast<double>(values[i + j]) * values[i + j];
  }
  for (; i < n; ++i) total += static_cast<double>(values[i]) * values[i];
  for (const double sum : sums) total += sum;
  if (total == 0) return;
  const double scale = 1 / std::sqrt(total);
  for (float& value : values) value = static_cast<float>(value * scale);
}

}  // namespace bovw
