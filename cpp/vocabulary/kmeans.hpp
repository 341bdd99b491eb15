// Lloyd's k-means: minimises sum_i min_k |x_i - w_k|^2.
//
// The assignment is the exact, screened search, on axes found once. The seeding is k-means++ in
// growing batches on a small subsample, so it costs less than one round.
#pragma once

#include <vector>

#include "runtime/view.hpp"

namespace bovw {

struct KMeansResult {
  std::vector<float> words;
  Index rounds = 0;
};

// Stops after `max_rounds`, or when no descriptor changes its word. Needs n_words distinct rows.
KMeansResult kmeans(ConstMatrix x, Index n_words, Index max_rounds, std::uint64_t seed);

// The number of distinct rows, counted no further than `limit`.
Index count_distinct(ConstMatrix x, Index limit);

}  // namespace bovw
