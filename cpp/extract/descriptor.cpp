#include "extract/descriptor.hpp"

#include <algorithm>
#include <cmath>

#include "extract/lanes.hpp"

namespace bovw {
namespace {

constexpr float kClamp = 0.2f;
constexpr float kLeastContrast = 1e-15f;  // squares of less would underflow

using PerRow = Eigen::Array<float, kGroup, 1>;

// The sum of term(v) over the vectors v of a part.
template <int kSize, class Term>
BOVW_INLINE float total(const float* part, const Term& term) {
  constexpr int kChains = std::min(4, kSize / kLanes);
  Floats sums[kChains];
  BOVW_UNROLL
  for (int i = 0; i < kChains; ++i) sums[i] = term(load(part + i * kLanes));
  BOVW_UNROLL
  for (int i = kChains; i < kSize / kLanes; ++i) sums[i % kChains] += term(load(part + i * kLanes));
  sums[0] += sums[1];
  if constexpr (kChains == 4) sums[0] += sums[2] + sums[3];
  return sums[0].sum();
}

// One channel's part of each row. Every step waits for a sum of the step before, so each is taken
// for all rows in turn, which keeps the processor busy meanwhile.
template <int kSize, bool kRoot>
struct Parts {
  Parts(Matrix descriptors, Index offset, float threshold)
      : rows{descriptors.data + offset, descriptors.rows, kSize, descriptors.stride} {
    for (Index i = 0; i < rows.rows; ++i) {
      const float contrast = total<kSize>(rows[i], [](const Floats& v) { return v; });
      is_seen[i] = contrast >= std::max(threshold, kLeastContrast);
      ceilings[i] = total<kSize>(rows[i], [](const Floats& v) -> Floats { return v * v; });
    }
    ceilings = kClamp * ceilings.sqrt();
    for (Index i = 0; i < rows.rows; ++i) {
      sizes[i] = total<kSize>(rows[i], [ceiling = broadcast(ceilings[i])](const Floats& v) {
        const Floats clamped = v.min(ceiling);
        return kRoot ? clamped : Floats(clamped * clamped);
      });
    }
  }

  void finish(const PerRow& n_seen) const {
    const PerRow squares = is_seen / (sizes * n_seen + (1 - is_seen));
    const PerRow scales = kRoot ? squares : PerRow(squares.sqrt());
    for (Index i = 0; i < rows.rows; ++i) {
      const Floats ceiling = broadcast(ceilings[i]), scale = broadcast(scales[i]);
      float* part = rows[i];
      BOVW_UNROLL
      for (int k = 0; k < kSize; k += kLanes) {
        const Floats scaled = scale * load(part + k).min(ceiling);
        store(part + k, kRoot ? lanes::sqrt(scaled) : scaled);
      }
    }
  }

  Matrix rows;
  PerRow is_seen = PerRow::Zero();  // 1, or 0 for a flat part
  PerRow ceilings = PerRow::Zero();
  PerRow sizes = PerRow::Zero();  // after clamping: the sum, or the sum of squares
};

template <int kColorSize, bool kRoot>
void normalize_channels(Matrix descriptors, float threshold) {
  const Parts<kGreyDim, kRoot> intensity(descriptors, 0, threshold);
  PerRow n_seen = intensity.is_seen;
  if constexpr (kColorSize > 0) {
    const Parts<kColorSize, kRoot> red_green(descriptors, kGreyDim, threshold);
    const Parts<kColorSize, kRoot> yellow_blue(descriptors, kGreyDim + kColorSize, threshold);
    n_seen += red_green.is_seen + yellow_blue.is_seen;
    red_green.finish(n_seen);
    yellow_blue.finish(n_seen);
  }
  intensity.finish(n_seen);
}

template <bool kRoot>
void normalize_layout(Matrix descriptors, float threshold) {
  if (descriptors.cols == kGreyDim) return normalize_channels<0, kRoot>(descriptors, threshold);
  if (descriptors.cols == 3 * kGreyDim) {
    return normalize_channels<kGreyDim, kRoot>(descriptors, threshold);
  }
  normalize_channels<kGreyDim / 4, kRoot>(descriptors, threshold);
}

}  // namespace

Window::Window(Index bin_size) {
  double means[kSide] = {};
  for (int i = 0; i < kSide; ++i) {
    for (Index x = 1 - bin_size; x < bin_size; ++x) {
      const double z = (static_cast<double>(x) / bin_size + i - 1.5) / 1.5;
      means[i] += std::exp(-0.5 * z * z) / (2 * bin_size - 1);
    }
  }
  // Dividing by the area here makes a patch's sum its contrast.
  const double area = (3. * bin_size + 1) * (3. * bin_size + 1);
  for (int i = 0; i < kBins; ++i) {
    weights[i] = static_cast<float>(means[i / kSide] * means[i % kSide] / area);
  }
}

void normalize(Matrix descriptors, float contrast_threshold, bool root) {
  (root ? normalize_layout<true> : normalize_layout<false>)(descriptors, contrast_threshold);
}

}  // namespace bovw
