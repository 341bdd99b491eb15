#include "extract/channels.hpp"

#include <algorithm>

#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kPixelsPerTask = 1 << 18;
constexpr float kInverseRoot2 = 0.70710678f;
constexpr float kInverseRoot6 = 0.40824829f;

template <bool kColor>
void split_row(const float* __restrict rgb, Index width, float* __restrict intensity,
               float* __restrict red_green, float* __restrict yellow_blue) {
  for (Index x = 0; x < width; ++x) {
    intensity[x] = intensity_of(rgb + 3 * x);
    if constexpr (kColor) {
      const float more_red = rgb[3 * x] - rgb[3 * x + 1];
      const float more_blue = rgb[3 * x + 2] - rgb[3 * x + 1];
      red_green[x] = kInverseRoot2 * more_red;
      yellow_blue[x] = kInverseRoot6 * (more_red - 2 * more_blue);
    }
  }
}

}  // namespace

Channels::Channels(const Image& image, Index count)
    : height_(image.height),
      width_(image.width),
      stride_(round_up(width_, kBlock)),
      values_(count * height_ * stride_) {
  const Index plane = height_ * stride_;
  const Index band = ceil_div(kPixelsPerTask, stride_);
  parallel_for(ceil_div(height_, band), [&](Index task) {
    for (Index y = task * band; y < std::min((task + 1) * band, height_); ++y) {
      const float* from = image.pixels + y * width_ * image.depth;
      float* to = values_.data() + y * stride_;
      if (image.depth == 1) {
        std::copy_n(from, width_, to);
      } else if (count == 1) {
        split_row<false>(from, width_, to, nullptr, nullptr);
      } else {
        split_row<true>(from, width_, to, to + plane, to + 2 * plane);
      }
      for (Index c = 0; c < count; ++c) std::fill_n(to + c * plane + width_, stride_ - width_, 0.f);
    }
  });
}

}  // namespace bovw
