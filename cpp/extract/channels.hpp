// An image as the planes whose gradients SIFT describes:
//
//   intensity = 0.299 R + 0.587 G + 0.114 B,   (R - G) / sqrt(2),   (R + G - 2 B) / sqrt(6).
//
// All three are computed from differences, so a grey pixel has its own value and exactly no colour.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/view.hpp"

namespace bovw {

// C-ordered pixels, grey (depth 1) or RGB (depth 3).
template <class Sample>
struct Pixels {
  const Sample* pixels = nullptr;
  Index height = 0;
  Index width = 0;
  Index depth = 1;
};
using Image = Pixels<float>;

inline float intensity_of(const float* rgb) {
  return rgb[1] + 0.299f * (rgb[0] - rgb[1]) + 0.114f * (rgb[2] - rgb[1]);
}

class Channels {
 public:
  // Rows may be read in whole blocks of this many pixels; those past the width are zero.
  static constexpr Index kBlock = 32;

  // `count` is 1 for intensity alone, or 3, which needs an RGB image.
  Channels(const Image& image, Index count);

  ConstMatrix operator[](Index channel) const {
    return {values_.data() + channel * height_ * stride_, height_, width_, stride_};
  }

 private:
  Index height_;
  Index width_;
  Index stride_;
  Buffer<float> values_;
};

}  // namespace bovw
