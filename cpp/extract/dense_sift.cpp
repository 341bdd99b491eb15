#include "extract/dense_sift.hpp"

#include <algorithm>

#include "extract/descriptor.hpp"
#include "extract/patch_grid.hpp"
#include "extract/rotation.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kCompactColorDim = kGreyDim + 2 * (kGreyDim / 4);

struct Scale : PatchGrid {
  using PatchGrid::PatchGrid;

  Index n_rows() const { return std::ssize(lattice.y.nodes); }
  Index n_values() const { return std::ssize(lattice.x.nodes) * kOrientations; }

  Window window{lattice.bin_size};
  Matrix histograms[3];
};

// A grey image has no colour to describe.
Index count_channels(const Image& image, const SiftOptions& options) {
  return options.dim == kGreyDim ? 1 : image.depth;
}

// The scales whose patches fit in the image.
std::vector<Scale> plan_scales(const Image& image, const SiftOptions& options) {
  require(image.depth == 1 || image.depth == 3, "expected a grey or an RGB image");
  require(options.bin_sizes.size() == options.steps.size(), "one step per bin size");
  require(options.dim == kGreyDim || options.dim == kCompactColorDim || options.dim == 3 * kGreyDim,
          "a SIFT descriptor has 128, 192 or 384 dimensions");
  require(options.smoothing >= 0 && options.smoothing <= 16, "smoothing out of range");
  std::vector<Scale> scales;
  for (Index i = 0; i < std::ssize(options.steps); ++i) {
    const Index bin = options.bin_sizes[i], step = options.steps[i];
    require(bin > 0 && step > 0, "bin sizes and steps must be positive");
    if (bin > (std::min(image.height, image.width) - 1) / 3) continue;
    scales.emplace_back(image.height, image.width, bin, step, options.rotation_invariant);
  }
  return scales;
}

Index count_values(const std::vector<Scale>& scales) {
  Index n = 0;
  for (const Scale& scale : scales) n += scale.n_rows() * scale.n_values();
  return n;
}

// 4 x 4 bins to 2 x 2.
BOVW_INLINE void sum_quarters(const float* bins, float* out) {
  const auto bin = [bins](int k) { return ConstHistogramAt(bins + k * kOrientations); };
  BOVW_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int k = 2 * (i / 2 * kSide + i % 2);
    HistogramAt(out + i * kOrientations) =
        (bin(k) + bin(k + 1)) + (bin(k + kSide) + bin(k + kSide + 1));
  }
}

class DenseSift final : public FeatureSource {
 public:
  DenseSift(const Image& image, const SiftOptions& options)
      : options_(options),
        height_(image.height),
        width_(image.width),
        n_channels_(count_channels(image, options)),
        scales_(plan_scales(image, options)),
        histograms_(n_channels_ * count_values(scales_)) {
    float* next = histograms_.data();
    for (Scale& scale : scales_) {
      size_ += scale.size();
      for (Index channel = 0; channel < n_channels_; ++channel) {
        scale.histograms[channel] = {next, scale.n_rows(), scale.n_values()};
        next += scale.n_rows() * scale.n_values();
      }
    }
    if (size_ > 0) fill_histograms(Channels(image, n_channels_));
  }

  Index size() const override { return size_; }
  Index dim() const override { return options_.dim; }
  bool has_positions() const override { return true; }
  bool has_angles() const override { return options_.rotation_invariant; }

  void read(Index first, const FeatureTile& tile) const override {
    const Index n = tile.descriptors.rows;
    if (n == 0) return;
    const Scale* scale = scales_.data();
    for (; first >= scale->size(); ++scale) first -= scale->size();
    Index row = first / scale->x.count, column = first % scale->x.count;
    for (Index start = 0; start < n; start += kGroup) {
      const Index count = std::min(kGroup, n - start);
      for (Index i = start; i < start + count; ++i) {
        gather_patch(*scale, row, column, tile, i);
        if (++column < scale->x.count) continue;
        column = 0;
        if (++row < scale->y.count) continue;
        row = 0;
        ++scale;
      }
      // The colour part of a grey image is zero, and so needs no work.
      const Matrix group{tile.descriptors[start], count, n_channels_ == 1 ? kGreyDim : dim(),
                         tile.descriptors.stride};
      normalize(group, options_.contrast_threshold, options_.root);
    }
  }

 private:
  void fill_histograms(const Channels& channels) {
    struct Band {
      const Scale* scale;
      Index channel, first, count;
    };
    std::vector<Band> bands;
    for (const Scale& scale : scales_) {
      // A band redoes two bins' worth of its neighbours' rows, so it is many bins high.
      const Index least_height = 24 * std::max<Index>(scale.lattice.bin_size, 8);
      const Index n_bands = std::max<Index>(height_ / least_height, 1);
      const Index rows = ceil_div(scale.n_rows(), n_bands);
      for (Index channel = 0; channel < n_channels_; ++channel) {
        for (Index first = 0; first < scale.n_rows(); first += rows) {
          bands.push_back({&scale, channel, first, std::min(rows, scale.n_rows() - first)});
        }
      }
    }
    parallel_for(std::ssize(bands), [&](Index i) {
      const auto& [scale, channel, first, count] = bands[i];
      compute_histograms(channels[channel], options_.smoothing * scale->lattice.bin_size,
                         scale->lattice, first, scale->histograms[channel].slice(first, count));
    });
  }

  // Writes a patch's position, angle and weighted bins into row i of the tile.
  BOVW_INLINE void gather_patch(const Scale& scale, Index row, Index column,
                                const FeatureTile& tile, Index i) const {
    const double x = scale.x.first_centre + column * scale.step;
    const double y = scale.y.first_centre + row * scale.step;
    if (tile.positions) {
      tile.positions[2 * i] = static_cast<float>((x + 0.5) / width_);
      tile.positions[2 * i + 1] = static_cast<float>((y + 0.5) / height_);
    }
    if (options_.rotation_invariant) {
      const Lattice& lattice = scale.lattice;
      const auto spacing = static_cast<double>(lattice.spacing);
      const TurnedPatch patch(scale.histograms[0], (x - lattice.x.origin) / spacing,
                              (y - lattice.y.origin) / spacing, lattice.bin_size / spacing);
      if (tile.angles) tile.angles[i] = patch.angle();
      gather_channels(tile.descriptors[i], [&](Index channel, float* bins) {
        patch.gather(scale.histograms[channel], scale.window, bins);
      });
    } else {
      const auto rows = scale.y.bins[row], columns = scale.x.bins[column];
      gather_channels(tile.descriptors[i], [&](Index channel, float* bins) {
        const Matrix histograms = scale.histograms[channel];
        BOVW_UNROLL
        for (int k = 0; k < kBins; ++k) {
          const float* bin = histograms[rows[k / kSide]] + columns[k % kSide] * kOrientations;
          HistogramAt(bins + k * kOrientations) = scale.window.weights[k] * ConstHistogramAt(bin);
        }
      });
    }
  }

  template <class Gather>
  BOVW_INLINE void gather_channels(float* out, const Gather& gather) const {
    float* next = out;
    for (Index channel = 0; channel < n_channels_; ++channel) {
      const bool is_compact = channel > 0 && dim() == kCompactColorDim;
      alignas(64) float bins[kGreyDim];
      gather(channel, is_compact ? bins : next);
      if (is_compact) sum_quarters(bins, next);
      next += is_compact ? kGreyDim / 4 : kGreyDim;
    }
    if (next < out + dim()) std::fill(next, out + dim(), 0.f);
  }

  SiftOptions options_;
  Index height_;
  Index width_;
  Index n_channels_;
  std::vector<Scale> scales_;
  Buffer<float> histograms_;
  Index size_ = 0;
};

}  // namespace

std::unique_ptr<FeatureSource> dense_sift(const Image& image, const SiftOptions& options) {
  return std::make_unique<DenseSift>(image, options);
}

Index dense_sift_bytes(const Image& image, const SiftOptions& options) {
  const Index plane = image.height * round_up(image.width, Channels::kBlock);
  const Index values = plane + count_values(plan_scales(image, options));
  return count_channels(image, options) * values * Index{sizeof(float)};
}

}  // namespace bovw
