#include "search/screen.hpp"

#include <bit>
#include <cstring>

#include "runtime/simd.hpp"
#include "search/centred.hpp"

namespace bovw {
namespace {

struct Range {
  float entry;    // the largest magnitude of a rounded axis
  float word;     // the greatest length of a word, before rounding
  float product;  // the largest magnitude of a product
  float step;     // of the product, per unit of a 16-bit score
};
constexpr Range kShortRange{32000, 32000, 32700.0f * 65536, 65536};
constexpr Range kByteRange{126.5f, 190, 32700, 1};

// Bytes resolve about 2% of the words' squared radius. That is too coarse if a few words lie far
// out, if there are so few axes that neighbours are very near, or so many that all words are about
// as far.
constexpr float kWidestRadiusForBytes = 2;  // over the median
constexpr Index kFewestByteAxes = 24;
constexpr Index kMostByteAxes = 256;

constexpr float kLeastNorm = 1e-15f;
// Rows rotated at once: few enough to stay in the first-level cache.
constexpr Index kChunk = 24;
// Adding this leaves a float's rounded value in its lowest bits.
constexpr float kRounder = 0x1.8p23f;

const Range& range_of(Precision precision) {
  return precision == Precision::kBytes ? kByteRange : kShortRange;
}

BOVW_INLINE std::int32_t low_bits(float value) {
  return std::bit_cast<std::int32_t>(value + kRounder);
}

// The length of what rounding `values` times `scale` leaves out. n is a multiple of the vector
// width.
BOVW_INLINE float rounding_error(const float* values, Index n, float scale) {
  Floats squares = broadcast(0);
  for (Index a = 0; a < n; a += kLanes) {
    const Floats scaled = load(values + a) * scale;
    squares += (scaled - ((scaled + kRounder) - kRounder)).square();
  }
  return std::sqrt(squares.sum());
}

}  // namespace

Screen::Screen(ConstMatrix words, Axes axes)
    : axes_(std::move(axes)),
      dim_(words.cols),
      n_heads_(axes_.leading.size() ? axes_.leading.size() : dim_),
      width_(round_up(n_heads_ + 2, 2)),
      stride_(round_up(width_, std::max(8, kLanes))),
      // Generous, for a float sum over the dimensions and for the axes' orthogonality.
      float_error_((dim_ / 4 + 64) * std::numeric_limits<float>::epsilon()),
      mean_norm_(array(axes_.mean.data(), dim_).matrix().norm()),
      n_words_(words.rows) {
  std::vector<float> squares(n_words_);
  Queries scratch;
  Buffer<float> all(n_words_ * stride_);
  const Matrix shortened{all.data(), n_words_, stride_};
  for (Index first = 0; first < n_words_; first += kChunk) {
    const ConstMatrix rows = words.slice(first, std::min(kChunk, n_words_ - first));
    matrix(shortened.slice(first, rows.rows)) =
        matrix(shorten(rows, true, &squares[first], scratch));
  }

  std::vector<float> sorted = squares;
  std::nth_element(sorted.begin(), sorted.begin() + n_words_ / 2, sorted.end());
  const auto [least, most] = std::ranges::minmax(squares);
  const float radius = std::max(std::sqrt(most), kLeastNorm);
  if (axes_.suit_bytes && width_ >= kFewestByteAxes && width_ <= kMostByteAxes &&
      radius <= kWidestRadiusForBytes * std::sqrt(sorted[n_words_ / 2])) {
    precision_ = Precision::kBytes;
  }
  middle_ = (least + most) / 2;
  bias_ = 0.4f * radius;
  for (Index k = 0; k < n_words_; ++k)
    shortened[k][n_heads_ + 1] = (middle_ - squares[k]) / (2 * bias_);
  round_words(shortened);
}

// Each row's head, the norm of its tail and zeros, and in `squares` its whole squared norm.
Matrix Screen::shorten(ConstMatrix x, bool less_mean, float* squares, Queries& scratch) const {
  const Index room = std::max(stride_, axes_.leading.padded_size());
  scratch.shortened_.resize(x.rows * room);
  const Matrix out{scratch.shortened_.data(), x.rows, stride_, room};
  if (axes_.leading.size() == 0) {
    for (Index i = 0; i < x.rows; ++i) {
      for (Index a = dim_ / kLanes * kLanes; a < stride_; a += kLanes)
        store(out[i] + a, broadcast(0));
      array(out[i], dim_) = array(x[i], dim_) - float(less_mean) * array(axes_.mean.data(), dim_);
    }
    for (Index i = 0; i < x.rows; ++i) squares[i] = dot(out[i], out[i], dim_);
    return out;
  }
  if (less_mean) x = centre(x, axes_.mean, scratch.centred_);
  for (Index i = 0; i < x.rows; ++i) squares[i] = dot(x[i], x[i], dim_);
  axes_.leading.multiply(x, out);
  for (Index i = 0; i < x.rows; ++i) {
    // The margin keeps the tail an overestimate, whatever the subtraction cancels.
    const float tail = squares[i] * (1 + float_error_) - dot(out[i], out[i], stride_);
    out[i][n_heads_] = std::sqrt(std::max(tail, 0.0f));
  }
  return out;
}

void Screen::round_words(ConstMatrix shortened) {
  const Range& range = range_of(precision_);
  const auto all = matrix(shortened);
  const float lengths[2] = {all.leftCols(n_heads_ + 1).rowwise().norm().maxCoeff(),
                            all.rowwise().norm().maxCoeff()};
  word_scale_ = std::min(range.entry / std::max(all.cwiseAbs().maxCoeff(), kLeastNorm),
                         range.word / std::max(lengths[1], kLeastNorm));
  const Index size = precision_ == Precision::kBytes ? width_ / 2 : width_;
  words_.resize(n_words_ * size);
  for (Index k = 0; k < n_words_; ++k) {
    const float* word = shortened[k];
    std::int16_t* out = &words_[k * size];
    word_error_ = std::max(word_error_, rounding_error(word, stride_, word_scale_));
    if (precision_ == Precision::kBytes) {
      auto* bytes = reinterpret_cast<std::uint8_t*>(out);
      for (Index a = 0, n = width_; a < n; ++a)
        bytes[a] = static_cast<std::uint8_t>(low_bits(word[a] * word_scale_) + 128);
    } else {
      for (Index a = 0; a < size; ++a)
        out[a] = static_cast<std::int16_t>(low_bits(word[a] * word_scale_));
    }
  }
  for (int i = 0; i < 2; ++i) word_lengths_[i] = lengths[i] * word_scale_ + word_error_ + 1;
}

// The scale is the largest at which nothing overflows: by Cauchy-Schwarz no product does, and with
// bytes no pair of axes sums to more than 128, so neither does its product with two bytes of a
// word.
Screen::Rounded Screen::round_query(const float* shortened, float length, float word_length,
                                    std::int16_t* out) const {
  const Range& range = range_of(precision_);
  const Index n = stride_;
  const float worst_error = std::sqrt(static_cast<float>(n)) / 2;
  float scale = (range.product / word_length - worst_error) / length, error = worst_error;
  if (precision_ == Precision::kShorts) {
    scale = std::min(scale, range.entry / length);
    for (Index a = 0; a < n; ++a)
      out[a] = static_cast<std::int16_t>(low_bits(shortened[a] * scale));
  } else {
    std::int32_t widest = std::bit_cast<std::int32_t>(kLeastNorm);
    for (Index a = 0; a < n; a += 2) {
      widest = std::max(
          widest, std::bit_cast<std::int32_t>(std::abs(shortened[a]) + std::abs(shortened[a + 1])));
    }
    scale = std::min(scale, range.entry / std::bit_cast<float>(widest));
    error = rounding_error(shortened, n, scale);
    std::uint32_t pairs[kMostByteAxes / 2], sum = 0;
    for (Index a = 0; a < n; a += 2) {
      const std::uint32_t low = low_bits(shortened[a] * scale),
                          high = low_bits(shortened[a + 1] * scale);
      pairs[a / 2] = ((low & 0xff) | (high & 0xff) << 8) * 0x10001;
      sum += low + high;
    }
    out[0] = out[1] = static_cast<std::int16_t>(0 - 128 * sum);
    std::memcpy(out + 2, pairs, n * sizeof *out);
  }
  // With x = q + e and w = v + f, x . w - q . v = e . v + x . f; the rotation's own error comes on
  // top.
  return {scale,
          error * word_length + length * scale * (word_error_ + 2 * float_error_ * word_length)};
}

void Screen::prepare(ConstMatrix x, bool for_distances, Queries& out) const {
  require(x.cols == dim_, "descriptors and words differ in dimension");
  out.values_.resize(x.rows * query_size());
  out.queries_.resize(x.rows);
  const float bias = for_distances ? bias_ : 0, per_step = 1 / range_of(precision_).step;
  for (Index first = 0; first < x.rows; first += kChunk) {
    const ConstMatrix rows = x.slice(first, std::min(kChunk, x.rows - first));
    float squares[kChunk];
    const Matrix shortened = shorten(rows, for_distances, squares, out);
    for (Index i = 0; i < rows.rows; ++i) shortened[i][n_heads_ + 1] = bias;
    for (Index i = 0; i < rows.rows; ++i) {
      const float length =
          std::max(std::sqrt(squares[i] + bias * bias) * (1 + float_error_), kLeastNorm);
      const auto [scale, slack] = round_query(shortened[i], length, word_lengths_[for_distances],
                                              &out.values_[(first + i) * query_size()]);
      const float units = scale * (word_scale_ * per_step);
      const float offset =
          for_distances ? squares[i] + middle_ : dot(rows[i], axes_.mean.data(), dim_);
      const float offset_error =
          float_error_ * (for_distances ? offset + middle_ : length * mean_norm_);
      // A step for each truncation.
      out.queries_[first + i] = {units, offset, slack * per_step + offset_error * units + 3,
                                 float_error_};
    }
  }
}

WordList Screen::pack(WordIds ids) const {
  return {ids, {words_.data(), n_words_, std::ssize(words_) / n_words_}, precision_};
}

void Screen::score(const Queries& queries, std::span<const std::int32_t> rows, const WordList& list,
                   Index wanted, Bounds* out) const {
  const std::int16_t* values[kRows];
  for (std::size_t r = 0; r < rows.size(); ++r)
    values[r] = &queries.values_[rows[r] * query_size()];
  list.score({values, rows.size()}, wanted, out);
}

}  // namespace bovw
