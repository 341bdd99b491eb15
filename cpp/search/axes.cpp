#include "search/axes.hpp"

#include <Eigen/QR>

#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"
#include "search/centred.hpp"
#include "search/score.hpp"

namespace bovw {
namespace {

constexpr Index kSampledWords = 1024;
constexpr Index kMostAxes = 254;
constexpr int kIterations = 4;

// The screen adds two axes of its own, and works best on a multiple of 8.
constexpr bool fills_vectors(Index n_axes) { return (n_axes + 2) % 8 == 0; }

}  // namespace

Axes::Axes(ConstMatrix words, double share, Index list_size)
    : suit_bytes(has_byte_products() && list_size >= 768), mean(mean_of(words)) {
  const Index dim = words.cols;
  // Cheaper products pay for more axes.
  const Index saving = suit_bytes ? 2 : 1;
  if (suit_bytes) share = 1 - 0.65 * (1 - share);
  // An axis costs K to score, and 2 dim (or twice that, beside bytes) to rotate onto.
  const Index most =
      std::min(kMostAxes, words.rows * dim * 3 / 4 / (words.rows + 2 * saving * dim));
  if (dim < 32 || most < 14) return;

  Eigen::MatrixXf sample(dim, std::min(words.rows, kSampledWords));
  for (Index i = 0; i < sample.cols(); ++i) {
    sample.col(i) = array(words[i * words.rows / sample.cols()], dim) - array(mean.data(), dim);
  }
  const float norm = sample.stableNorm();
  if (!(norm > 0)) return;
  sample /= norm;

  // Orthogonal iteration finds just the leading axes, in order, at any dimension.
  Eigen::MatrixXf axes = sample.leftCols(most), coordinates;
  for (int i = 0; i < kIterations; ++i) {
    check_interrupt();
    coordinates.noalias() = sample.transpose() * axes;
    const Eigen::HouseholderQR<Eigen::MatrixXf> factors(sample * coordinates);
    axes = factors.householderQ() * Eigen::MatrixXf::Identity(dim, most);
  }
  coordinates.noalias() = sample.transpose() * axes;

  double held = 0;
  for (Index n = 1; n <= most; ++n) {
    held += coordinates.col(n - 1).squaredNorm();
    if (held >= share && fills_vectors(n)) {
      leading = PackedVectors({axes.data(), n, dim});
      return;
    }
  }
}

}  // namespace bovw
