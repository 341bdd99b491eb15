#include "pooling/regions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "preprocess/step.hpp"
#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {

PooledRegions::PooledRegions(const SignatureSpec& spec, Index n_words)
    : spec_(spec),
      n_words_(n_words),
      summaries_(spec.regions.size()),
      counts_(spec.regions.size()) {}

void PooledRegions::add(const CodedTile& tile) {
  const Index n = tile.size, n_coded = tile.descriptors.rows;
  if (n == 0) return;
  const float *x = tile.x.data(), *y = tile.y.data(), *angles = tile.angles.data();
  const float top = array(y, n).minCoeff(), bottom = array(y, n).maxCoeff();
  inside_.resize(n);
  std::uint8_t* inside = inside_.data();
  for (std::size_t r = 0; r < spec_.regions.size(); ++r) {
    const Box box = spec_.regions[r];
    if (bottom < box.y0 || top >= box.y1) continue;  // a tile of a grid is a narrow band
    int count = 0;
    for (Index i = 0; i < n; ++i) {
      const bool is_inside = (x[i] >= box.x0) & (x[i] < box.x1) & (y[i] >= box.y0) &
                             (y[i] < box.y1) & (angles[i] >= box.angle0) & (angles[i] < box.angle1);
      inside[i] = is_inside;
      count += is_inside;
    }
    counts_[r] += count;

    const auto find = [&](int value, Index from) -> Index {
      const void* found = std::memchr(inside + from, value, n_coded - from);
      return found ? static_cast<const std::uint8_t*>(found) - inside : n_coded;
    };
    runs_.clear();
    for (Index begin = find(1, 0); begin < n_coded; begin = find(1, runs_.back().end)) {
      runs_.push_back({begin, find(0, begin)});
    }
    if (runs_.empty()) continue;
    if (!summaries_[r]) summaries_[r] = spec_.pooling->start(n_words_);
    summaries_[r]->add(tile.codes, tile.descriptors, runs_);
  }
}

void PooledRegions::finish(float* out) const {
  const Index n_regions = std::ssize(summaries_), n_blocks = spec_.pooling->n_blocks();
  const Index length = spec_.pooling->length(n_words_), block_length = n_regions * length;
  parallel_for(n_regions, [&](Index r) {
    Buffer<float> blocks(n_blocks > 1 ? n_blocks * length : 0);
    float* pooled = n_blocks > 1 ? blocks.data() : out + r * length;
    if (summaries_[r]) {
      summaries_[r]->finish(counts_[r], pooled);
    } else {
      std::fill_n(pooled, n_blocks * length, 0.0f);
    }
    for (Index b = 0; b * length < std::ssize(blocks); ++b) {
      std::copy_n(pooled + b * length, length, out + b * block_length + r * length);
    }
  });
  if (!spec_.normalise) return;
  for (Index b = 0; b < n_blocks; ++b)
    normalise({out + b * block_length, out + (b + 1) * block_length});
  if (n_blocks > 1) normalise({out, out + n_blocks * block_length});
}

void pool_codes(const Pooling& pooling, const SparseRows& codes, float* out) {
  std::fill_n(out, pooling.n_blocks() * pooling.length(codes.cols), 0.0f);
  if (codes.rows == 0) return;
  const Index entries = codes.offsets[codes.rows];
  Codes copy;
  copy.offsets = {0, entries};
  copy.words.assign(codes.columns, codes.columns + entries);
  copy.values.assign(codes.values, codes.values + entries);
  const Run all{0, 1};
  const auto summary = pooling.start(codes.cols);
  summary->add(copy, {}, {&all, 1});
  summary->finish(codes.rows, out);
}

}  // namespace bovw
