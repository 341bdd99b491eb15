#include "extract/histograms.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "extract/descriptor.hpp"
#include "extract/lanes.hpp"
#include "extract/smoothing.hpp"
#include "runtime/parallel.hpp"

namespace bovw {
namespace {

constexpr int kDirections = kOrientations / 2;

// atan(t) / 45 degrees on [0, 1], within 2e-5, and exact at both ends.
BOVW_INLINE Floats octant_fraction(const Floats& t) {
  const Floats s = t * t;
  return t +
         t * (1 - s) * (0.27305558f + s * (-0.14727289f + s * (0.08113145f + s * -0.02577775f)));
}

// Every gradient lies between an axis and a diagonal, and those two share its magnitude. Part d is
// the share of orientation d, or minus the share of the opposite orientation d + 4.
BOVW_INLINE void split_gradient(const Floats& dx, const Floats& dy, Floats* parts) {
  const Floats across = dx.abs(), down = dy.abs();
  const Floats larger = across.max(down).max(broadcast(std::numeric_limits<float>::min()));
  const Floats ratio = across.min(down) / larger;
  const Floats is_steep = lanes::less(across, down);
  const Floats leading = lanes::where(is_steep, dy) + lanes::unless(is_steep, dx);
  const Floats magnitude = lanes::times_sign(lanes::sqrt(dx * dx + dy * dy), leading);
  const Floats diagonal = magnitude * octant_fraction(ratio);
  const Floats axial = magnitude - diagonal;
  const Floats is_rising = lanes::less(dx * dy, Floats::Zero());
  parts[0] = lanes::unless(is_steep, axial);
  parts[1] = lanes::unless(is_rising, diagonal);
  parts[2] = lanes::where(is_steep, axial);
  parts[3] = lanes::where(is_rising, lanes::times_sign(diagonal.abs(), dy));
}

// The rows of pixels between two rows of nodes, and the weight of each in those two.
struct Strip {
  int n_rows = 0;
  const float* rows[kMaxSpacing + 2];  // with one more on either side
  float to_upper[kMaxSpacing] = {};
  float to_lower[kMaxSpacing] = {};

  Strip(SmoothedRows& smoothed, Index height, double upper_node, Index spacing) {
    const auto inside = [&](Index y) { return std::clamp<Index>(y, 0, height - 1); };
    const auto start = static_cast<Index>(std::ceil(upper_node));
    const Index top = inside(start);
    for (Index y = start; y < start + spacing; ++y) {
      const auto fraction = static_cast<float>((y - upper_node) / spacing);
      to_upper[inside(y) - top] += 1 - fraction;
      to_lower[inside(y) - top] += fraction;
    }
    n_rows = static_cast<int>(inside(start + spacing - 1) - top + 1);
    for (int r = 0; r < n_rows + 2; ++r) rows[r] = smoothed[top - 1 + r];
  }
};

// Completes the strip's upper row of nodes, as one histogram a pixel. `carried` holds what the
// strip above gave to that row, and receives what this one gives to the next.
void add_strip(const Strip& strip, Index width, float* carried, float* upper) {
  for (Index x = 0; x < width; x += kLanes) {
    Floats parts[kMaxSpacing][kDirections];
    for (int r = 0; r < strip.n_rows; ++r) {
      const float* row = strip.rows[r + 1] + x;
      split_gradient(load(row + 1) - load(row - 1),
                     load(strip.rows[r + 2] + x) - load(strip.rows[r] + x), parts[r]);
    }
    float* carry = carried + x * kOrientations;
    Floats done[kOrientations];
    BOVW_UNROLL
    for (int pair = 0; pair < kDirections; pair += 2) {
      const int orientations[] = {pair, pair + 1, pair + kDirections, pair + 1 + kDirections};
      Floats above[4], below[4];
      BOVW_UNROLL
      for (int i = 0; i < 4; ++i) {
        above[i] = load(carry + orientations[i] * kLanes);
        below[i].setZero();
      }
      for (int r = 0; r < strip.n_rows; ++r) {
        const Floats to_upper = broadcast(strip.to_upper[r]);
        const Floats to_lower = broadcast(strip.to_lower[r]);
        BOVW_UNROLL
        for (int i = 0; i < 2; ++i) {
          const Floats forward = parts[r][pair + i].max(0.f);
          const Floats backward = forward - parts[r][pair + i];
          above[i] += to_upper * forward;
          below[i] += to_lower * forward;
          above[i + 2] += to_upper * backward;
          below[i + 2] += to_lower * backward;
        }
      }
      BOVW_UNROLL
      for (int i = 0; i < 4; ++i) {
        done[orientations[i]] = above[i];
        store(carry + orientations[i] * kLanes, below[i]);
      }
    }
    lanes::store_transposed(done, upper + x * kOrientations);
  }
}

// scale * T at the `n` points first, first + spacing ...
std::vector<float> triangle(Index bin_size, double first, Index spacing, Index n, double scale) {
  std::vector<float> taps(n);
  for (Index k = 0; k < n; ++k) {
    taps[k] = static_cast<float>(scale * (1 - std::abs(first + k * spacing) / bin_size));
  }
  return taps;
}

// Histogram i of `out` = sum over k of taps[k] * the histogram at term(i, k).
template <class Term>
BOVW_INLINE void filter(const Term& term, const std::vector<float>& taps, Index n, float* out) {
  constexpr int kAtOnce = 4;  // independent sums, to hide the latency of each
  for (Index first = 0; first < n; first += kAtOnce) {
    Index at[kAtOnce];
    Histogram sums[kAtOnce];
    BOVW_UNROLL
    for (int i = 0; i < kAtOnce; ++i) {
      at[i] = std::min(first + i, n - 1);
      sums[i].setZero();
    }
    for (Index k = 0; k < std::ssize(taps); ++k) {
      BOVW_UNROLL
      for (int i = 0; i < kAtOnce; ++i) sums[i] += taps[k] * ConstHistogramAt(term(at[i], k));
    }
    BOVW_UNROLL
    for (int i = 0; i < kAtOnce; ++i) HistogramAt(out + at[i] * kOrientations) = sums[i];
  }
}

}  // namespace

void compute_histograms(ConstMatrix channel, double sigma, const Lattice& lattice, Index first,
                        Matrix out) {
  const Index bin = lattice.bin_size, spacing = lattice.spacing, width = channel.cols;
  const Index n_columns = std::ssize(lattice.x.nodes);
  const Index reach = bin / spacing - 1;  // nodes on either side of a centre that T covers

  const double leftmost = std::floor(lattice.x.origin) - (bin - 1);
  const bool between_pixels = lattice.x.origin != std::floor(lattice.x.origin);
  const auto across = triangle(bin, leftmost - lattice.x.origin, 1, 2 * bin - !between_pixels, 1);
  // Central differences are halved here, once.
  const auto down = triangle(bin, static_cast<double>(spacing - bin), spacing, 2 * reach + 1, 0.5);

  SmoothedRows smoothed(channel, sigma, std::max<Index>(spacing + 2, 4));
  Buffer<float> carried(channel.stride * kOrientations, 0.f);
  Buffer<float> padded((channel.stride + 2 * bin) * kOrientations);
  float* pixels = padded.data() + bin * kOrientations;
  std::vector<const float*> starts(n_columns);
  for (Index i = 0; i < n_columns; ++i) {
    starts[i] =
        pixels + (static_cast<Index>(leftmost) + spacing * lattice.x.nodes[i]) * kOrientations;
  }
  // The last rows of nodes, filtered across; the oldest is first.
  Buffer<float> ring(down.size() * out.cols);
  std::vector<float*> recent(down.size());
  for (Index k = 0; k < std::ssize(recent); ++k) recent[k] = ring.data() + k * out.cols;

  Index node = std::numeric_limits<Index>::min();
  for (Index row = 0; row < out.rows; ++row) {
    const Index centre = lattice.y.nodes[first + row];
    // After a gap, the first strip only fills `carried`: its row leaves the ring unused.
    for (node = std::max(node, centre - reach - 1); node <= centre + reach; ++node) {
      check_interrupt();
      const Strip strip(smoothed, channel.rows, lattice.y.origin + spacing * node, spacing);
      add_strip(strip, width, carried.data(), pixels);
      if (node < centre - reach) continue;
      for (Index k = 1; k <= bin; ++k) {
        HistogramAt(pixels - k * kOrientations) = HistogramAt(pixels);
        HistogramAt(pixels + (width - 1 + k) * kOrientations) =
            HistogramAt(pixels + (width - 1) * kOrientations);
      }
      std::rotate(recent.begin(), recent.begin() + 1, recent.end());
      filter([from = starts.data()](Index i, Index k) { return from[i] + k * kOrientations; },
             across, n_columns, recent.back());
    }
    filter([from = recent.data()](Index i, Index k) { return from[k] + i * kOrientations; }, down,
           n_columns, out[row]);
  }
}

}  // namespace bovw
