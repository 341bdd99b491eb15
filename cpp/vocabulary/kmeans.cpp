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

// One neighbour, with a good guess at it, needs fewer axes than a search does.
constexpr double kShare = 0.86;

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

// The sum and count of each word's rows. After the first rounds few rows change their word, so only
// those are visited; the sums are doubles, and do not drift.
class Totals {
 public:
  Totals(Index n_words, Index dim) : sums_(n_words * dim, 0.0), counts_(n_words, 0) {}

  void move_rows(ConstMatrix x, std::span<const WordId> from, std::span<const WordId> to) {
    // A task owns a range of words, so each sum takes its rows in order at any thread count.
    const Index n_tasks = thread_count(), n_words = std::ssize(counts_);
    parallel_for(n_tasks, [&](Index task) {
      const Index first = task * n_words / n_tasks, end = (task + 1) * n_words / n_tasks;
      const auto add = [&](Index row, Index word, int sign) {
        if (word < first || word >= end) return;
        counts_[word] += sign;
        double* sum = &sums_[word * x.cols];
        for (Index d = 0; d < x.cols; ++d) sum[d] += sign * static_cast<double>(x[row][d]);
      };
      for (Index i = 0; i < x.rows; ++i) {
        if (from[i] != to[i]) add(i, from[i], -1), add(i, to[i], 1);
      }
    });
  }

  Index count(Index word) const { return counts_[word]; }

  void write_means(Matrix words) const {
    for (Index k = 0; k < words.rows; ++k) {
      if (counts_[k] == 0) continue;
      const auto sum = array(&sums_[k * words.cols], words.cols);
      array(words[k], words.cols) = (sum * (1 / static_cast<double>(counts_[k]))).cast<float>();
    }
  }

 private:
  std::vector<double> sums_;
  std::vector<Index> counts_;
};

// Moves each unused word to a row that is served worst.
void reuse_words(ConstMatrix x, const Assignment& assignment, const Totals& totals, Matrix words) {
  std::vector<Index> unused;
  for (Index k = 0; k < words.rows; ++k) {
    if (totals.count(k) == 0) unused.push_back(k);
  }
  if (unused.empty()) return;
  // One row from each word at most, so that no two unused words land on equal rows.
  std::vector<Index> worst_rows(words.rows);
  std::vector<float> worst_distances(words.rows, 0.0f);
  for (Index i = 0; i < x.rows; ++i) {
    const WordId k = assignment.words[i];
    if (totals.count(k) > 1 && assignment.distances[i] > worst_distances[k]) {
      worst_rows[k] = i;
      worst_distances[k] = assignment.distances[i];
    }
  }
  const auto chosen = largest(worst_distances, std::ssize(unused));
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
  Axes axes(pool.slice(0, n_words), 0.8, n_words);
  seed_words(pool, axes, random, words);

  Assignment assignment(x.rows);
  Totals totals(n_words, x.cols);
  while (result.rounds < max_rounds) {
    if (result.rounds == 1) axes = Axes(words, kShare, n_words);
    const std::vector<WordId> before = assignment.words;
    if (result.rounds == 0) {
      assignment.update(x, words, axes);
    } else {
      update_nearest(WordIndex(words, axes), x, assignment.words.data(),
                     assignment.distances.data());
    }
    if (assignment.words == before) break;
    totals.move_rows(x, before, assignment.words);
    totals.write_means(words);
    reuse_words(x, assignment, totals, words);
    ++result.rounds;
  }
  return result;
}

}  // namespace bovw
