#include "vocabulary/kmeans.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <unordered_set>

#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"
#include "search/nearest.hpp"

namespace bovw {
namespace {

// The engine is the same everywhere; the standard's distributions are not.
using Random = std::mt19937_64;

// Up to `limit` rows that all differ, in random order.
std::vector<Index> draw_distinct(ConstMatrix x, Index limit, Random& random) {
  const auto hash = [&](Index row) {
    std::uint64_t sum = 0;
    for (Index d = 0; d < x.cols; ++d) {
      // Adding zero turns -0 into 0, which it equals.
      sum = std::rotl(sum, 7) * 31 + std::bit_cast<std::uint32_t>(x[row][d] + 0.0f);
    }
    return static_cast<std::size_t>(sum);
  };
  const auto equal = [&](Index a, Index b) { return std::equal(x[a], x[a] + x.cols, x[b]); };
  std::unordered_set<Index, decltype(hash), decltype(equal)> seen(std::min(limit, x.rows), hash,
                                                                  equal);
  std::vector<Index> order(x.rows), drawn;
  std::iota(order.begin(), order.end(), 0);
  for (Index i = 0; i < x.rows && std::ssize(drawn) < limit; ++i) {
    if (i % 4096 == 0) check_interrupt();
    std::swap(order[i], order[i + random() % (x.rows - i)]);
    if (seen.insert(order[i]).second) drawn.push_back(order[i]);
  }
  return drawn;
}

struct Assignment {
  explicit Assignment(Index n) : words(n, -1), distances(n) {}

  void update(ConstMatrix x, ConstMatrix vocabulary, const Axes& axes) {
    find_nearest(WordIndex(vocabulary, axes), x, {words.data(), x.rows, 1},
                 {distances.data(), x.rows, 1});
  }

  std::vector<WordId> words;
  std::vector<float> distances;
};

// The indices of the n largest values; ties go to the lower index.
std::vector<Index> largest(const std::vector<float>& values, Index n) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + n, order.end(), [&](Index a, Index b) {
    return values[a] != values[b] ? values[a] > values[b] : a < b;
  });
  order.resize(n);
  return order;
}

// Draws words from `pool` without replacement, each with odds of its squared distance to those
// drawn.
void seed_words(ConstMatrix pool, const Axes& axes, Random& random, Matrix words) {
  constexpr float kDrawn = -1;
  std::vector<float> nearest(pool.rows, std::numeric_limits<float>::max()), keys(pool.rows);
  Assignment assignment(pool.rows);
  std::vector<Index> batch{0};
  for (Index n = 0;;) {
    for (const Index row : batch) {
      std::copy_n(pool[row], pool.cols, words[n++]);
      nearest[row] = kDrawn;
    }
    if (n == words.rows) return;
    assignment.update(pool, words.slice(n - std::ssize(batch), std::ssize(batch)), axes);
    for (Index i = 0; i < pool.rows; ++i) {
      nearest[i] = std::min(nearest[i], assignment.distances[i]);
      // The largest of weight / Exp(1) is a draw in proportion to the weights.
      const double uniform = (static_cast<double>(random() >> 12) + 0.5) * 0x1p-52;
      keys[i] = nearest[i] == kDrawn ? kDrawn : static_cast<float>(nearest[i] / -std::log(uniform));
    }
    // Small vocabularies are drawn one word at a time, which finds well separated clusters.
    batch = largest(keys, words.rows <= 64 ? 1 : std::min(n, words.rows - n));
  }
}

// Moves each word to the mean of its rows, and an unused word to a row that is served worst.
void move_words(ConstMatrix x, const Assignment& assignment, Matrix words) {
  Groups members;
  members.sort(assignment.words, words.rows);
  constexpr Index kWordsPerTask = 8;
  parallel_for(ceil_div(words.rows, kWordsPerTask), [&](Index task) {
    Eigen::ArrayXd sum(x.cols);
    for (Index k = task * kWordsPerTask; k < std::min((task + 1) * kWordsPerTask, words.rows);
         ++k) {
      if (members[k].empty()) continue;
      sum.setZero();
      for (const Index row : members[k]) {
        for (Index d = 0; d < x.cols; ++d) sum[d] += x[row][d];
      }
      array(words[k], x.cols) = (sum / static_cast<double>(members[k].size())).cast<float>();
    }
  });

  std::vector<Index> unused, worst_rows;
  std::vector<float> worst_distances;
  for (Index k = 0; k < words.rows; ++k) {
    if (members[k].empty()) unused.push_back(k);
  }
  if (unused.empty()) return;
  // One row from each word at most, so that no two unused words land on equal rows.
  for (Index k = 0; k < words.rows; ++k) {
    if (members[k].size() < 2) continue;
    worst_rows.push_back(*std::ranges::max_element(
        members[k], {}, [&](Index row) { return assignment.distances[row]; }));
    worst_distances.push_back(assignment.distances[worst_rows.back()]);
  }
  const auto chosen = largest(worst_distances, std::min(unused.size(), worst_rows.size()));
  for (std::size_t i = 0; i < chosen.size() && worst_distances[chosen[i]] > 0; ++i) {
    std::copy_n(x[worst_rows[chosen[i]]], x.cols, words[unused[i]]);
  }
}

}  // namespace

Index count_distinct(ConstMatrix x, Index limit) {
  Random random;
  return std::ssize(draw_distinct(x, std::max<Index>(limit, 0), random));
}

KMeansResult kmeans(ConstMatrix x, Index n_words, Index max_rounds, std::uint64_t seed) {
  require(n_words > 0 && n_words <= x.rows && x.cols > 0, "k-means needs a row for each word");
  require(x.rows <= std::numeric_limits<std::int32_t>::max(), "too many rows for k-means");
  Random random(seed);
  const std::vector<Index> drawn = draw_distinct(x, std::max<Index>(4 * n_words, 2048), random);
  require(std::ssize(drawn) >= n_words, "fewer distinct rows than words");
  Buffer<float> drawn_rows(drawn.size() * x.cols);
  const Matrix pool{drawn_rows.data(), std::ssize(drawn), x.cols};
  for (Index i = 0; i < pool.rows; ++i) std::copy_n(x[drawn[i]], x.cols, pool[i]);

  KMeansResult result{std::vector<float>(n_words * x.cols)};
  const Matrix words{result.words.data(), n_words, x.cols};
  // Single rows are noisier than the means that they become, so the axes are found again for those.
  Axes axes(pool.slice(0, n_words), 0.85);
  seed_words(pool, axes, random, words);

  Assignment assignment(x.rows);
  while (result.rounds < max_rounds) {
    if (result.rounds == 1) axes = Axes(words, WordIndex::kShare);
    const std::vector<WordId> before = assignment.words;
    assignment.update(x, words, axes);
    if (assignment.words == before) break;
    move_words(x, assignment, words);
    ++result.rounds;
  }
  return result;
}

}  // namespace bovw
