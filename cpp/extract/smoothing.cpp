#include "extract/smoothing.hpp"

#include <algorithm>
#include <cmath>

#include "extract/channels.hpp"
#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

constexpr Index kBlock = Channels::kBlock;
constexpr Index kMargin = 16;
constexpr int kVectors = kBlock / kLanes;

std::vector<float> gaussian_taps(double sigma) {
  std::vector<float> taps(static_cast<Index>(std::ceil(3 * sigma)) + 1, 1.f);
  double sum = 1;
  for (Index k = 1; k < std::ssize(taps); ++k) {
    taps[k] = static_cast<float>(std::exp(-0.5 * (k / sigma) * (k / sigma)));
    sum += 2 * taps[k];
  }
  for (float& tap : taps) tap = static_cast<float>(tap / sum);
  return taps;
}

// out[x] = sum over k from -radius to radius of taps[|k|] * line(k)[x]
template <class Line>
BOVW_INLINE void convolve(const Line& line, const float* taps, Index radius, Index n, float* out) {
  for (Index x = 0; x < n; x += kBlock) {
    Floats sums[kVectors];
    const float* centre = line(0) + x;
    BOVW_UNROLL
    for (int i = 0; i < kVectors; ++i) sums[i] = taps[0] * load(centre + i * kLanes);
    for (Index k = 1; k <= radius; ++k) {
      const float* before = line(-k) + x;
      const float* after = line(k) + x;
      const Floats tap = broadcast(taps[k]);
      BOVW_UNROLL
      for (int i = 0; i < kVectors; ++i) {
        sums[i] += tap * (load(before + i * kLanes) + load(after + i * kLanes));
      }
    }
    BOVW_UNROLL
    for (int i = 0; i < kVectors; ++i) store(out + x + i * kLanes, sums[i]);
  }
}

}  // namespace

SmoothedRows::SmoothedRows(ConstMatrix channel, double sigma, Index n_kept)
    : channel_(channel),
      taps_(gaussian_taps(sigma)),
      radius_(std::ssize(taps_) - 1),
      stride_(channel.stride + kMargin),
      window_(2 * radius_ + 1),
      held_(n_kept, -2),
      ring_(n_kept * stride_ + kMargin, 0.f),
      half_done_(channel.stride + 2 * round_up(radius_, kMargin), 0.f) {}

const float* SmoothedRows::operator[](Index y) {
  const Index slot = (y + 1) % std::ssize(held_);
  float* row = ring_.data() + kMargin + slot * stride_;
  if (held_[slot] == y) return row;
  held_[slot] = y;
  const Index width = channel_.cols;
  if (y < 0 || y == channel_.rows) {
    const float* edge = (*this)[y < 0 ? 0 : y - 1];
    const float* inner = (*this)[y < 0 ? 1 : y - 2];
    array(row, width) = 2 * array(edge, width) - array(inner, width);
  } else {
    smooth(y, row);
    row[-1] = 2 * row[0] - row[1];
    row[width] = 2 * row[width - 1] - row[width - 2];
  }
  return row;
}

void SmoothedRows::smooth(Index y, float* out) {
  if (radius_ > 64) check_interrupt();
  const float** rows = window_.data() + radius_;
  for (Index k = -radius_; k <= radius_; ++k) {
    rows[k] = channel_[std::clamp<Index>(y + k, 0, channel_.rows - 1)];
  }
  const Index width = channel_.cols;
  float* line = half_done_.data() + round_up(radius_, kMargin);
  convolve([rows](Index k) { return rows[k]; }, taps_.data(), radius_, width, line);
  std::fill_n(line - radius_, radius_, line[0]);
  std::fill_n(line + width, radius_, line[width - 1]);
  convolve([line](Index k) { return line + k; }, taps_.data(), radius_, width, out);
}

}  // namespace bovw
