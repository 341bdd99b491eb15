#include "extract/dense_sift.hpp"

#include <algorithm>

#include "extract/descriptor.hpp"
#include "extract/patch_grid.hpp"
#include "extract/rotation.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr Index kGreyDim = kBins * kOrientations;
constexpr Index kCompactColorDim = kGreyDim + 2 * 4 * kOrientations;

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

class DenseSift : public FeatureSource {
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
    Index done = 0;
    for (const Scale& scale : scales_) {
      const Index n = std::min(tile.descriptors.rows - done, scale.size() - first);
      if (n > 0) {
        read_scale(scale, first, n, tile, done);
        done += n;
      }
      first = std::max<Index>(first - scale.size(), 0);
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
      const Index n_bands = ceil_div(height_, std::max<Index>(384, 32 * scale.lattice.bin_size));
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

  void read_scale(const Scale& scale, Index first, Index n, const FeatureTile& tile,
                  Index at) const {
    const Lattice& lattice = scale.lattice;
    Index row = first / scale.x.count, column = first % scale.x.count;
    for (Index i = at; i < at + n; ++i) {
      const double x = scale.x.first_centre + column * scale.step;
      const double y = scale.y.first_centre + row * scale.step;
      if (tile.positions) {
        tile.positions[2 * i] = static_cast<float>((x + 0.5) / width_);
        tile.positions[2 * i + 1] = static_cast<float>((y + 0.5) / height_);
      }
      if (options_.rotation_invariant) {
        const auto spacing = static_cast<double>(lattice.spacing);
        const TurnedPatch patch(scale.histograms[0], (x - lattice.x.origin) / spacing,
                                (y - lattice.y.origin) / spacing, lattice.bin_size / spacing);
        if (tile.angles) tile.angles[i] = patch.angle();
        describe(tile.descriptors[i], [&](Index channel, Histogram* bins) {
          patch.gather(scale.histograms[channel], scale.window, bins);
        });
      } else {
        const auto &rows = scale.y.bins[row], &columns = scale.x.bins[column];
        describe(tile.descriptors[i], [&](Index channel, Histogram* bins) {
          BOVW_UNROLL
          for (int k = 0; k < kBins; ++k) {
            const float* line = scale.histograms[channel][rows[k / kSide]];
            bins[k] = scale.window.weights[k] *
                      ConstHistogramAt(line + columns[k % kSide] * kOrientations);
          }
        });
      }
      if (++column == scale.x.count) column = 0, ++row;
    }
  }

  // The channels that are not flat get equal shares of the unit length.
  template <class Gather>
  BOVW_INLINE void describe(float* out, const Gather& gather) const {
    const float threshold = options_.contrast_threshold;
    float* next = out;
    int n_parts = 0;
    for (Index channel = 0; channel < n_channels_; ++channel) {
      Histogram bins[kBins];
      gather(channel, bins);
      if (channel > 0 && dim() == kCompactColorDim) {
        n_parts += normalize_quarters(bins, threshold, options_.root, next);
        next += 4 * kOrientations;
      } else {
        n_parts += normalize_part<kBins>(bins, threshold, options_.root, next);
        next += kGreyDim;
      }
    }
    std::fill(next, out + options_.dim, 0.f);
    if (n_parts < 2) return;
    const float share = 1 / std::sqrt(static_cast<float>(n_parts));
    for (; out < next; out += kOrientations) HistogramAt{out} *= share;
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
