#include "extract/dense_color.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "extract/patch_grid.hpp"
#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

constexpr Index kChannels = 3;
constexpr Index kBinDim = 2 * kChannels;
constexpr Index kDim = 16 * kBinDim;
constexpr float kLeastVariance = 1e-5f;

BOVW_INLINE float spread_of(float variance) {
  return std::sqrt(std::sqrt(variance + kLeastVariance)) / 2;
}

bool has_one_color(const float* descriptor) {
  const auto is_least = [](float spread) { return spread == spread_of(0); };
  return std::equal(descriptor + kBinDim, descriptor + kDim, descriptor) &&
         std::all_of(descriptor + kChannels, descriptor + kBinDim, is_least);
}

// The grid's nodes are the bins' top left corners.
struct Scale : PatchGrid {
  Scale(const Image& image, Index bin, Index patch_step)
      : PatchGrid(image.height - bin + 1, image.width - bin + 1, bin, patch_step, false) {}

  Index n_rows() const { return std::ssize(lattice.y.nodes); }
  Index n_values() const { return std::ssize(lattice.x.nodes) * kBinDim; }

  Buffer<float> bins;
};

// The scales whose patches fit in the image.
std::vector<Scale> plan_scales(const Image& image, const ColorOptions& options) {
  require(image.depth == 1 || image.depth == 3, "expected a grey or an RGB image");
  require(options.bin_sizes.size() == options.steps.size(), "one step per bin size");
  std::vector<Scale> scales;
  for (Index i = 0; i < std::ssize(options.steps); ++i) {
    const Index bin = options.bin_sizes[i], step = options.steps[i];
    require(bin > 0 && step > 0, "bin sizes and steps must be positive");
    if (bin <= std::min(image.height, image.width) / 4) scales.emplace_back(image, bin, step);
  }
  return scales;
}

// The means and variances of one channel, in the row of bins that starts at `top`. Variances add up
// from squares about each column's own mean, so nothing cancels.
void measure_bins(ConstMatrix channel, const Lattice& lattice, Index top, float* means,
                  float* variances) {
  const Index bin = lattice.bin_size, width = channel.cols;
  const float share = 1 / static_cast<float>(bin);
  thread_local Buffer<float> scratch;
  scratch.assign(2 * width, 0.f);
  auto column_means = array(scratch.data(), width), squares = array(scratch.data() + width, width);
  for (Index y = top; y < top + bin; ++y) column_means += array(channel[y], width);
  column_means *= share;
  for (Index y = top; y < top + bin; ++y) {
    squares += (array(channel[y], width) - column_means).square();
  }
  for (const Index node : lattice.x.nodes) {
    const Index left = node * lattice.spacing;
    float mean = 0, variance = 0;
    for (Index x = left; x < left + bin; ++x) mean += column_means[x];
    mean *= share;
    for (Index x = left; x < left + bin; ++x) {
      variance += squares[x] * share + (column_means[x] - mean) * (column_means[x] - mean);
    }
    *means++ = mean;
    *variances++ = variance * share;
  }
}

void fill_bins(const Channels& channels, Index n_channels, Scale& scale) {
  const Index n = std::ssize(scale.lattice.x.nodes);
  scale.bins.resize(scale.n_rows() * scale.n_values());
  parallel_for(scale.n_rows(), [&](Index row) {
    thread_local Buffer<float> scratch;
    scratch.assign(kBinDim * n, 0.f);
    const Matrix planes{scratch.data(), kBinDim, n};
    const Index top = scale.lattice.y.nodes[row] * scale.lattice.spacing;
    for (Index c = 0; c < n_channels; ++c) {
      measure_bins(channels[c], scale.lattice, top, planes[c], planes[kChannels + c]);
    }
    array(planes[0], n) -= 0.5f;
    float* spreads = planes[kChannels];
    for (Index i = 0; i < kChannels * n; ++i) spreads[i] = spread_of(spreads[i]);
    matrix(Matrix{&scale.bins[row * scale.n_values()], n, kBinDim}) = matrix(planes).transpose();
  });
}

class DenseColor final : public FeatureSource {
 public:
  DenseColor(const Image& image, const ColorOptions& options)
      : height_(image.height), width_(image.width), scales_(plan_scales(image, options)) {
    if (scales_.empty()) return;
    const Channels channels(image, image.depth);
    for (Scale& scale : scales_) {
      size_ += scale.size();
      fill_bins(channels, image.depth, scale);
    }
  }

  Index size() const override { return size_; }
  Index dim() const override { return kDim; }
  bool has_positions() const override { return true; }
  bool has_angles() const override { return false; }

  void read(Index first, const FeatureTile& tile) const override {
    const Scale* scale = scales_.data();
    for (Index i = 0; i < tile.descriptors.rows; ++i, ++first) {
      for (; first >= scale->size(); ++scale) first -= scale->size();
      const Index row = first / scale->x.count, column = first % scale->x.count;
      float* out = tile.descriptors[i];
      for (const Index y : scale->y.bins[row]) {
        for (const Index x : scale->x.bins[column]) {
          std::memcpy(out, &scale->bins[y * scale->n_values() + x * kBinDim],
                      kBinDim * sizeof *out);
          out += kBinDim;
        }
      }
      if (has_one_color(out - kDim)) std::fill(out - kDim, out, 0.f);
      if (!tile.positions) continue;
      const double half = 2.0 * scale->lattice.bin_size;
      tile.positions[2 * i] = static_cast<float>((column * scale->step + half) / width_);
      tile.positions[2 * i + 1] = static_cast<float>((row * scale->step + half) / height_);
    }
  }

 private:
  Index height_;
  Index width_;
  std::vector<Scale> scales_;
  Index size_ = 0;
};

}  // namespace

std::unique_ptr<FeatureSource> dense_color(const Image& image, const ColorOptions& options) {
  return std::make_unique<DenseColor>(image, options);
}

Index dense_color_bytes(const Image& image, const ColorOptions& options) {
  Index values = image.depth * image.height * round_up(image.width, Channels::kBlock);
  for (const Scale& scale : plan_scales(image, options))
    values += scale.n_rows() * scale.n_values();
  return values * Index{sizeof(float)};
}

}  // namespace bovw
