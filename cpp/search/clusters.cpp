#include "search/clusters.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/intrinsics.hpp"
#include "search/nearest.hpp"

namespace bovw {

void Groups::sort(std::span<const std::int32_t> labels, Index n_groups) {
  offsets.assign(n_groups + 2, 0);
  for (const std::int32_t label : labels) ++offsets[label + 2];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  rows.resize(labels.size());
  for (std::int32_t i = 0; i < std::ssize(labels); ++i) rows[offsets[labels[i] + 1]++] = i;
  offsets.pop_back();
}

Clusters::Clusters(ConstMatrix words, ConstMatrix parents, Index dilation)
    : n_words_(words.rows), dilation_(dilation), parents_(parents) {
  require(dilation > 0 && dilation <= words.rows, "dilation out of range");
  members_.resize(parents.rows * dilation);
  std::vector<float> distances(members_.size());
  find_nearest(WordIndex(words), parents, {members_.data(), parents.rows, dilation},
               {distances.data(), parents.rows, dilation});
}

void Clusters::find_parents(ConstMatrix x, std::int32_t* out) const {
  constexpr Index kChunk = 24;
  const Index width = parents_.padded_size();
  thread_local Buffer<float> spare;
  spare.resize(kChunk * width);
  for (Index first = 0; first < x.rows; first += kChunk) {
    const Matrix scores{spare.data(), std::min(kChunk, x.rows - first), width};
    float errors[kChunk];
    parents_.multiply(x.slice(first, scores.rows), scores, errors);
    for (Index i = 0; i < scores.rows; ++i) {
      Index parent = 0;
      const auto count_from = [&](float least) {
        int count = 0;
        for (Index p = width - kLanes; p >= 0; p -= kLanes) {
          const std::uint32_t below = bits_above(broadcast(least), load(scores[i] + p));
          const std::uint32_t near = below ^ ((1 << kLanes) - 1);
          parent = near ? p + std::countr_zero(near) : parent;
          count += (near != 0) + ((near & (near - 1)) != 0);
        }
        return count;
      };
      if (count_from(parents_.to_scores(scores[i]) - 4 * errors[i]) > 1) {
        count_from(parents_.exact_scores(x[first + i], scores[i]));
      }
      out[first + i] = static_cast<std::int32_t>(std::min(parent, size() - 1));
    }
  }
}

}  // namespace bovw
