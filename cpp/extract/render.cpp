#include "extract/render.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

constexpr Index kPixelsPerTask = 1 << 18;

struct Plane {
  Plane(Index height, Index width) : values(height * width), view{values.data(), height, width} {}

  Buffer<float> values;
  Matrix view;
};

// Calls visit(y) for each of `height` rows that cost about `width` each.
template <class Visit>
void for_each_row(Index height, Index width, const Visit& visit) {
  const Index band = ceil_div(kPixelsPerTask, width);
  parallel_for(ceil_div(height, band), [&](Index task) {
    for (Index y = task * band; y < std::min((task + 1) * band, height); ++y) visit(y);
  });
}

BOVW_INLINE float unit(float value) { return value; }
BOVW_INLINE float unit(std::uint8_t value) { return static_cast<float>(value) / 255; }

template <class Sample>
void to_unit(const Sample* __restrict from, Index n, float* __restrict to) {
  for (Index i = 0; i < n; ++i) to[i] = unit(from[i]);
}

template <class Sample>
void convert(const Pixels<Sample>& image, Index depth, Matrix out) {
  const Index n = image.width * image.depth;
  for_each_row(image.height, n, [&](Index y) {
    if (depth == image.depth) return to_unit(image.pixels + y * n, n, out[y]);
    constexpr Index kAtOnce = 256;
    float rgb[3 * kAtOnce];
    for (Index first = 0; first < image.width; first += kAtOnce) {
      const Index count = std::min(kAtOnce, image.width - first);
      to_unit(image.pixels + y * n + 3 * first, 3 * count, rgb);
      float* to = out[y] + first;
      for (Index x = 0; x < count; ++x) to[x] = intensity_of(rgb + 3 * x);
    }
  });
}

double cubic(double x) {
  x = std::abs(x);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

Plane resize_down(ConstMatrix from, Index height) {
  Plane out(height, from.cols);
  const double scale = static_cast<double>(from.rows) / height, widening = std::max(scale, 1.0);
  for_each_row(height, from.cols * std::llround(widening), [&](Index y) {
    const double centre = (y + 0.5) * scale;
    const Index first = std::max<Index>(std::llround(centre - 2 * widening), 0);
    const Index end = std::min<Index>(std::llround(centre + 2 * widening), from.rows);
    const auto weight = [&](Index row) { return cubic((row + 0.5 - centre) / widening); };
    double total = 0;
    for (Index row = first; row < end; ++row) total += weight(row);
    const auto middle = array(from[static_cast<Index>(centre)], from.cols);
    auto sum = array(out.view[y], from.cols) = middle;
    for (Index row = first; row < end; ++row) {
      sum += static_cast<float>(weight(row) / total) * (array(from[row], from.cols) - middle);
    }
  });
  return out;
}

// Swaps rows and columns, but keeps the `Depth` values of a pixel together.
template <int Depth>
void transpose(ConstMatrix from, Matrix to) {
  constexpr Index kBand = 16;
  for_each_row(ceil_div(from.rows, kBand), kBand * from.cols, [&](Index band) {
    const Index first = band * kBand, end = std::min(first + kBand, from.rows);
    for (Index x = 0; x < to.rows; ++x) {
      for (Index y = first; y < end; ++y) {
        for (int c = 0; c < Depth; ++c) to[x][y * Depth + c] = from[y][x * Depth + c];
      }
    }
  });
}

Plane transposed(ConstMatrix from, Index depth) {
  Plane out(from.cols / depth, from.rows * depth);
  (depth == 1 ? transpose<1> : transpose<3>)(from, out.view);
  return out;
}

Plane resize_across(ConstMatrix from, Index depth, Index width) {
  return transposed(resize_down(transposed(from, depth).view, width).view, depth);
}

}  // namespace

template <class Sample>
void render(const Pixels<Sample>& image, Index depth, Matrix out) {
  require((image.depth == 1 || image.depth == 3) && (depth == 1 || depth == image.depth),
          "expected a grey or an RGB image");
  require(image.height > 0 && image.width > 0 && out.rows > 0 && out.cols > 0, "an empty image");
  const Index width = out.cols / depth;
  if (out.rows == image.height && width == image.width) return convert(image, depth, out);
  Plane whole(image.height, image.width * depth);
  convert(image, depth, whole.view);
  // Going down first is quicker, unless it makes the image larger than it is before and after.
  const bool is_down_first = out.rows <= image.height || width >= image.width;
  const Plane resized = is_down_first
                            ? resize_across(resize_down(whole.view, out.rows).view, depth, width)
                            : resize_down(resize_across(whole.view, depth, width).view, out.rows);
  matrix(out) = matrix(resized.view).cwiseMax(0.f).cwiseMin(1.f);
}

template void render(const Pixels<std::uint8_t>&, Index, Matrix);
template void render(const Pixels<float>&, Index, Matrix);

}  // namespace bovw
