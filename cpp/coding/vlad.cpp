#include "coding/vlad.hpp"

#include <algorithm>
#include <cmath>

#include "coding/hard.hpp"
#include "pooling/moments.hpp"
#include "runtime/intrinsics.hpp"
#include "search/centred.hpp"
#include "search/index.hpp"

namespace bovw {
namespace {

constexpr int kRows = 3;
constexpr int kWords = 4;

// Blocked along the dimensions, so that 8 words fill the registers as well as 8,000 would.
void dot_block(const float* const (&rows)[kRows], const float* const (&words)[kWords], Index width,
               float* out, Index out_stride) {
  Floats sums[kRows][kWords];
  BOVW_UNROLL
  for (int i = 0; i < kRows * kWords; ++i) sums[i / kWords][i % kWords] = broadcast(0);
  for (Index d = 0; d < width; d += kLanes) {
    BOVW_UNROLL
    for (int k = 0; k < kWords; ++k) {
      const Floats word = load(words[k] + d);
      BOVW_UNROLL
      for (int r = 0; r < kRows; ++r) sums[r][k] += load(rows[r] + d) * word;
    }
  }
  BOVW_UNROLL
  for (int r = 0; r < kRows; ++r) store_sums(out + r * out_stride, sums[r]);
}

// `width` is a whole number of vectors.
float length_of(const float* x, Index width) {
  Floats sums[4] = {broadcast(0), broadcast(0), broadcast(0), broadcast(0)};
  Index d = 0;
  for (; d + 4 * kLanes <= width; d += 4 * kLanes) {
    BOVW_UNROLL
    for (int v = 0; v < 4; ++v) sums[v] += load(x + d + v * kLanes).square();
  }
  for (; d < width; d += kLanes) sums[0] += load(x + d).square();
  return std::sqrt((sums[0] + sums[1] + sums[2] + sums[3]).sum());
}

WordTable centred_table(ConstMatrix words, std::span<const float> mean) {
  Buffer<float> spare;
  return WordTable(centre(words, mean, spare));
}

// With m the words' mean and c = w - m, the nearest word has the highest x . c - (m + c / 2) . c.
// If other words come within rounding of that, their true distances decide.
class DirectAssignment final : public Coder {
 public:
  DirectAssignment(ConstMatrix words, std::span<const float> mean)
      : words_(words), centred_(centred_table(words, mean)), biases_(words.rows) {
    const Eigen::ArrayXd m = array(mean.data(), dim()).cast<double>();
    double radius = 0;
    for (Index k = 0; k < n_words(); ++k) {
      const Eigen::ArrayXd c = array(centred_[k], dim()).cast<double>();
      biases_[k] = static_cast<float>(((m + c / 2) * c).sum());
      radius = std::max(radius, c.matrix().norm());
    }
    // Each of two scores is off by at most this many roundings of radius (|x| + reach_).
    const auto roundings = static_cast<double>(words_.stride() / kLanes + 8);
    slack_ = static_cast<float>(2 * roundings * 0x1p-24 * radius);
    reach_ = static_cast<float>(m.matrix().norm() + radius);
  }

  Index n_words() const override { return words_.size(); }
  Index dim() const override { return words_.dim(); }
  // A tile stays in the second-level cache.
  Index tile_size() const override { return std::clamp<Index>(16'384 / dim(), 4, 64) * kRows; }

  void code(ConstMatrix descriptors, Codes& out) const override {
    thread_local Buffer<float> padded, spare;
    const ConstMatrix x = words_.pad(descriptors, padded);
    const Index width = round_up(n_words(), kWords);
    spare.resize(round_up(x.rows, kRows) * width);
    const Matrix dots{spare.data(), x.rows, width};
    for (Index first = 0; first < width; first += kWords) {
      const float *words[kWords], *rows[kRows];  // past the end, the last is repeated
      for (int k = 0; k < kWords; ++k) words[k] = centred_[std::min(first + k, n_words() - 1)];
      for (Index i = 0; i < x.rows; i += kRows) {
        for (int r = 0; r < kRows; ++r) rows[r] = x[std::min(i + r, x.rows - 1)];
        dot_block(rows, words, words_.stride(), dots[i] + first, width);
      }
    }
    out.reset(x.rows, 1);
    for (Index i = 0; i < x.rows; ++i) out.words[i] = nearest(x[i], dots[i]);
    std::fill_n(out.values.data(), x.rows, 1.0f);
  }

  static constexpr Index kMostWords = 64;

 private:
  WordId nearest(const float* x, float* dots) const {
    auto scores = array(dots, n_words());
    scores -= array(biases_.data(), n_words());
    const float limit = scores.maxCoeff() - slack_ * (length_of(x, words_.stride()) + reach_);
    WordId close[kMostWords];
    std::size_t n = 0;
    for (WordId k = 0; k < scores.size(); ++k) {
      close[n] = k;
      n += !(scores[k] < limit);
    }
    if (n == 1) return close[0];
    float distances[kMostWords + 3];
    words_.squared_distances(x, {close, n}, distances);
    return close[std::min_element(distances, distances + n) - distances];
  }

  WordTable words_;
  WordTable centred_;
  std::vector<float> biases_;
  float slack_;
  float reach_;
};

class VladPooling final : public MomentPooling {
 public:
  VladPooling(ConstMatrix words, bool intra_normalise)
      : MomentPooling(words, 1), intra_normalise_(intra_normalise) {}

  void finish(const Moments& moments, Index, std::span<float> out) const override {
    const Index n_words = words().size(), dim = words().dim();
    Eigen::ArrayXd scales = Eigen::ArrayXd::Ones(n_words);
    if (intra_normalise_) {
      for (Index k = 0; k < n_words; ++k) scales[k] = array(moments.first(k), dim).square().sum();
      // Once the words' sums are unit vectors, the region's squared length is their number.
      const auto n_used = static_cast<double>((scales > 0).count());
      for (double& scale : scales) scale = scale > 0 ? 1 / std::sqrt(scale * n_used) : 0;
    }
    for (Index k = 0; k < n_words; ++k) {
      const double *sums = moments.first(k), scale = scales[k];
      for (Index d = 0; d < dim; ++d) out[k * dim + d] = static_cast<float>(sums[d] * scale);
    }
  }

 private:
  bool intra_normalise_;
};

}  // namespace

CoderHandle vlad_assignment(ConstMatrix words) {
  if (words.rows <= (words.cols >= 128 ? DirectAssignment::kMostWords : 16)) {
    return std::make_shared<DirectAssignment>(words, mean_of(words));
  }
  return hard_assignment(std::make_shared<WordIndex>(words));
}

PoolingHandle vlad_pooling(ConstMatrix words, bool intra_normalise) {
  return std::make_shared<VladPooling>(words, intra_normalise);
}

}  // namespace bovw
