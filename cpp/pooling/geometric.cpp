#include "pooling/geometric.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"
#include "runtime/product.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

using Slot = std::uint16_t;
constexpr Index kMaxSlots = 1 << 16;
constexpr Index kCachedFloats = 6400;

// For each descriptor, the slots of the regions that hold it.
class Cover {
 public:
  Cover(ConstMatrix regions, const std::vector<Slot>& slots) : regions_(regions), slots_(slots) {}

  // Free if the last image had the same grid.
  void lay_over(const ImageCodes& image) {
    if (places_ && *places_ == image.places()) return;
    places_ = &image.places();
    starts_.assign(1, 0);
    for (Index i = 0; i < image.n_descriptors(); ++i) {
      const float* place = places_->data() + 3 * i;
      if (i == 0 || place[1] != place[-2]) find_band(place[1]);
      const float x = place[0], angle = place[2];
      Index end = starts_.back();
      members_.resize(end + band_.size());
      for (const Candidate& box : band_) {
        members_[end] = box.slot;
        end += (x >= box.x0) & (x < box.x1) & (angle >= box.angle0) & (angle < box.angle1);
      }
      starts_.push_back(end);
    }
  }

  std::span<const Slot> operator[](Index descriptor) const {
    return {members_.data() + starts_[descriptor], members_.data() + starts_[descriptor + 1]};
  }

 private:
  struct Candidate {
    float x0, x1, angle0, angle1;
    Slot slot;
  };

  // The regions that a row of the grid crosses.
  void find_band(float y) {
    check_interrupt();
    band_.clear();
    for (Index r = 0; r < regions_.rows; ++r) {
      const float* box = regions_[r];
      if (y >= box[2] && y < box[3]) band_.push_back({box[0], box[1], box[4], box[5], slots_[r]});
    }
  }

  ConstMatrix regions_;
  const std::vector<Slot>& slots_;
  const std::vector<float>* places_ = nullptr;
  std::vector<Candidate> band_;
  std::vector<Index> starts_;
  Buffer<Slot> members_;
};

// Region j * blocks + b gets the slot j * column_step + b * block_step.
std::vector<Slot> slots_of(const GeometricForm& form, Index column_step, Index block_step) {
  std::vector<Slot> slots(form.regions.rows);
  for (Index r = 0; r < form.regions.rows; ++r) {
    slots[r] = static_cast<Slot>(r / form.blocks * column_step + r % form.blocks * block_step);
  }
  return slots;
}

// Runs visit(index, cover), in tasks of neighbours that may share one cover.
template <class Visit>
void for_each_image(Images images, ConstMatrix regions, const std::vector<Slot>& slots,
                    const Visit& visit) {
  const Index n = std::ssize(images), step = std::clamp<Index>(n / (2 * thread_count()), 1, 32);
  parallel_for(ceil_div(n, step), [&](Index task) {
    Cover cover(regions, slots);
    for (Index i = task * step; i < std::min(n, (task + 1) * step); ++i) {
      check_interrupt();
      cover.lay_over(*images[i]);
      visit(i, cover);
    }
  });
}

// The maxima of `count` words from `first` on; each word's slots start `word_step` after the
// last's.
void write_maxima(const ImageCodes& image, const Cover& cover, Index first, Index count,
                  Index word_step, Buffer<float>& maxima) {
  if (first % 64 < count) check_interrupt();
  std::fill(maxima.begin(), maxima.end(), 0.0f);
  for (Index w = 0; w < count; ++w) {
    float* of_word = maxima.data() + w * word_step;
    for (const auto [value, descriptor] : image.of_word(first + w)) {
      const std::span<const Slot> slots = cover[descriptor];
      const Slot *slot = slots.data(), *end = slot + slots.size();
      for (; end - slot >= 8; slot += 8) {
        BOVW_UNROLL
        for (int i = 0; i < 8; ++i) of_word[slot[i]] = value;
      }
      for (; slot < end; ++slot) of_word[*slot] = value;
    }
  }
}

// to[c][k] = from[k * stride + c], where the stride is whole vectors.
void write_transposed(const float* from, Index stride, Matrix to) {
  for (Index c = 0; c < to.rows; c += kLanes) {
    const Index count = std::min<Index>(kLanes, to.rows - c);
    Index k = 0;
    for (; k + kLanes <= to.cols; k += kLanes) {
      Eigen::Array<float, kLanes, kLanes> square;
      BOVW_UNROLL
      for (int r = 0; r < kLanes; ++r) square.col(r) = load(from + (k + r) * stride + c);
      square.transposeInPlace();
      for (Index r = 0; r < count; ++r) store(to[c + r] + k, square.col(r));
    }
    for (; k < to.cols; ++k) {
      for (Index r = 0; r < count; ++r) to[c + r][k] = from[k * stride + c + r];
    }
  }
}

Index words_per_group(const GeometricForm& form) {
  return std::clamp<Index>(kCachedFloats / form.regions.rows, 1, 96);
}

void pool_maxima(Images images, const GeometricForm& form, ConstMatrix v, Matrix out) {
  const Index group = words_per_group(form), n = std::ssize(images), n_words = images[0]->n_words();
  const PackedVectors weights(v);
  for_each_image(images, form.regions, slots_of(form, 1, v.cols), [&](Index i, const Cover& cover) {
    Buffer<float> maxima(group * form.regions.rows);
    Buffer<float> products(group * form.blocks * weights.padded_size());
    for (Index first = 0; first < n_words; first += group) {
      const Index count = std::min(group, n_words - first), rows = count * form.blocks;
      write_maxima(*images[i], cover, first, count, form.regions.rows, maxima);
      const Matrix pooled{products.data(), rows, weights.padded_size()};
      weights.multiply({maxima.data(), rows, v.cols}, pooled);
      write_transposed(pooled.data, pooled.stride,
                       {out[i] + first * form.blocks, v.rows, rows, n * out.stride});
    }
  });
}

void score_maxima(Images images, const GeometricForm& form, ConstMatrix u, Matrix out) {
  const Index group = words_per_group(form), n = std::ssize(images), n_words = images[0]->n_words();
  const Index depth = group * form.blocks;
  std::vector<PackedVectors> weights;
  for (Index row = 0; row < u.cols; row += depth) {
    weights.emplace_back(
        ConstMatrix{u.data + row, u.rows, std::min(depth, u.cols - row), u.stride});
  }
  const Index width = weights[0].padded_size();
  for_each_image(images, form.regions, slots_of(form, depth, 1), [&](Index i, const Cover& cover) {
    Buffer<float> maxima(group * form.regions.rows), products(out.cols * width);
    Buffer<double> sums(products.size(), 0.0);
    for (Index first = 0; first < n_words; first += group) {
      const Index count = std::min(group, n_words - first);
      write_maxima(*images[i], cover, first, count, form.blocks, maxima);
      weights[first / group].multiply({maxima.data(), out.cols, count * form.blocks, depth},
                                      {products.data(), out.cols, width});
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += products[k];
    }
    for (Index c = 0; c < u.rows; ++c) {
      for (Index j = 0; j < out.cols; ++j)
        out[c * n + i][j] = static_cast<float>(sums[j * width + c]);
    }
  });
}

// Both products of the sum-pooled matrix: each non-zero of X adds its value, times the weights of
// its column (or row), to the sums of its row (or column), for a group of classes at a time.
template <bool ByColumn>
void multiply_sums(Images images, const GeometricForm& form, ConstMatrix weights, Matrix out) {
  constexpr Index kClasses = std::min(2 * kLanes, 16);
  const Index n = std::ssize(images), n_words = images[0]->n_words(), blocks = form.blocks;
  const Index group = ByColumn ? n_words : std::max<Index>(1, kCachedFloats / kClasses / blocks);
  Buffer<float> by_class(weights.cols * round_up(weights.rows, kClasses), 0.0f);
  for (Index c = 0; c < weights.rows; ++c) {
    float* to = &by_class[c / kClasses * kClasses * weights.cols + c % kClasses];
    for (Index k = 0; k < weights.cols; ++k) to[k * kClasses] = weights[c][k];
  }
  for_each_image(images, form.regions, slots_of(form, 0, 1), [&](Index i, const Cover& cover) {
    Buffer<float> sums((ByColumn ? out.cols : group * blocks) * kClasses);
    for (Index c = 0; c < weights.rows; c += kClasses) {
      const float* of_classes = &by_class[c * weights.cols];
      for (Index first = 0; first < n_words; first += group) {
        const Index count = std::min(group, n_words - first);
        std::fill(sums.begin(), sums.end(), 0.0f);
        for (Index w = 0; w < count; ++w) {
          for (const auto [value, column] : images[i]->of_word(first + w)) {
            const Floats code = broadcast(value);
            for (const Slot block : cover[column]) {
              const Index row = w * blocks + block;
              const float* from = of_classes + (ByColumn ? row : column) * kClasses;
              float* to = sums.data() + (ByColumn ? column : row) * kClasses;
              BOVW_UNROLL
              for (Index v = 0; v < kClasses; v += kLanes)
                store(to + v, load(to + v) + code * load(from + v));
            }
          }
        }
        const Index length = ByColumn ? out.cols : count * blocks;
        write_transposed(sums.data(), kClasses,
                         {out[c * n + i] + first * blocks, std::min(kClasses, weights.rows - c),
                          length, n * out.stride});
      }
    }
  });
}

void check_shapes(Images images, const GeometricForm& form, Index rows, Index columns) {
  const Index regions = form.regions.rows;
  bool valid = !images.empty() && form.regions.cols == 6 && regions > 0 && regions <= kMaxSlots &&
               rows > 0 && regions == form.blocks * (form.max_pooling ? columns : 1);
  for (const ImageCodes* image : images) {
    valid = valid && image && image->n_words() * form.blocks == rows &&
            (form.max_pooling ? image->for_maxima() : image->n_descriptors() == columns);
  }
  require(valid, "geometric pooling: shapes do not match");
}

}  // namespace

ImageCodes::ImageCodes(const SparseRows& codes, ConstMatrix places, bool for_maxima)
    : for_maxima_(for_maxima), starts_(codes.cols + 1, 0), entries_(codes.offsets[codes.rows]) {
  require(places.rows == codes.rows && places.cols == 3 && places.stride == 3,
          "geometric pooling: each descriptor needs a place");
  places_.assign(places.data, places[places.rows]);
  for (Index e = 0; e < std::ssize(entries_); ++e) {
    require(codes.values[e] >= 0, "geometric pooling needs codes that are not negative");
    ++starts_[codes.columns[e] + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<Index> next = starts_;
  for (std::int32_t i = 0; i < codes.rows; ++i) {
    for (Index e = codes.offsets[i]; e < codes.offsets[i + 1]; ++e) {
      entries_[next[codes.columns[e]]++] = {codes.values[e], i};
    }
  }
  if (!for_maxima) return;
  for (Index word = 0; word < codes.cols; ++word) {
    std::sort(entries_.begin() + starts_[word], entries_.begin() + starts_[word + 1],
              [](Entry a, Entry b) { return a.value < b.value; });
  }
}

void ImageCodes::scale(float factor) {
  for (Entry& entry : entries_) entry.value *= factor;
}

void pool_columns(Images images, const GeometricForm& form, ConstMatrix v, Matrix out) {
  check_shapes(images, form, out.cols, v.cols);
  (form.max_pooling ? pool_maxima : multiply_sums<false>)(images, form, v, out);
}

void score_columns(Images images, const GeometricForm& form, ConstMatrix u, Matrix out) {
  check_shapes(images, form, u.cols, out.cols);
  (form.max_pooling ? score_maxima : multiply_sums<true>)(images, form, u, out);
}

}  // namespace bovw
