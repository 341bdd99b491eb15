#include "vocabulary/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "coding/hard.hpp"
#include "pooling/moments.hpp"
#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"
#include "search/index.hpp"

namespace bovw {
namespace {

constexpr Index kTile = 384;
constexpr Index kTask = 8 * kTile;

// Adds to `moments` the rows of `x` under code(tile, codes), and returns the mean for a row of what
// that returns. Tasks are fixed by the data and summed in order.
template <class Code>
double gather(ConstMatrix x, const WordTable& means, const Code& code, Moments& moments) {
  const Index n_tasks = ceil_div(x.rows, kTask);
  std::vector<std::optional<Moments>> parts(n_tasks);
  std::vector<double> scores(n_tasks);
  parallel_ordered(
      n_tasks,
      [&](Index task) {
        thread_local Codes codes;
        Moments& part = parts[task].emplace(means, 2);
        for (Index i = task * kTask; i < std::min((task + 1) * kTask, x.rows); i += kTile) {
          check_interrupt();
          const ConstMatrix tile = x.slice(i, std::min(kTile, x.rows - i));
          const Run all{0, tile.rows};
          scores[task] += code(tile, codes);
          part.add(codes, tile, {&all, 1});
        }
      },
      [&](Index task) {
        moments.add(*parts[task]);
        parts[task].reset();
      });
  return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(x.rows);
}

// The data's variance in each dimension, from its moments about all the words. A dimension that is
// constant but for rounding has no scale of its own, and takes the mean of all.
Eigen::ArrayXd spread_of(const Moments& moments, const WordTable& words, double n) {
  const Index dim = words.dim();
  const auto word = [&](Index k) { return array(words[k], dim).cast<double>(); };
  Eigen::ArrayXd mean = Eigen::ArrayXd::Zero(dim), spread = mean;
  for (Index k = 0; k < words.size(); ++k) {
    mean += moments.mass(k) * word(k) + array(moments.first(k), dim);
  }
  mean /= n;
  for (Index k = 0; k < words.size(); ++k) {
    const Eigen::ArrayXd offset = word(k) - mean;
    spread += array(moments.second(k), dim) +
              offset * (2 * array(moments.first(k), dim) + moments.mass(k) * offset);
  }
  spread /= n;
  const double typical = spread.mean() > 0 ? spread.mean() : 1;
  return (spread > 1e-12 * typical).select(spread, typical);
}

// The mixture around `words`, and the least variance of each dimension.
std::pair<Mixture, Eigen::ArrayXd> start(ConstMatrix x, ConstMatrix words, double floor) {
  const auto index = std::make_shared<const WordIndex>(words);
  const CoderHandle nearest = hard_assignment(index);
  Moments moments(index->table(), 2);
  const auto code = [&](ConstMatrix tile, Codes& codes) {
    nearest->code(tile, codes);
    return 0.0;
  };
  gather(x, index->table(), code, moments);

  const Eigen::ArrayXd spread = spread_of(moments, index->table(), static_cast<double>(x.rows));
  const Eigen::ArrayXd floors = (floor * spread).max(double{std::numeric_limits<float>::min()});
  Mixture mixture;
  for (Index k = 0; k < words.rows; ++k) {
    // A word that no row is nearest to gets the data's spread, and the weight of one row.
    const double mass = moments.mass(k);
    mixture.weights.push_back(static_cast<float>(std::max(mass, 1.0)));
    for (Index d = 0; d < words.cols; ++d) {
      const double variance = mass > 0 ? moments.second(k)[d] / mass : spread[d];
      mixture.means.push_back(words[k][d]);
      mixture.variances.push_back(static_cast<float>(std::max(variance, floors[d])));
    }
  }
  auto weights = array(mixture.weights.data(), words.rows);
  weights /= static_cast<float>(weights.cast<double>().sum());
  return {std::move(mixture), floors};
}

void maximise(const Moments& moments, const Eigen::ArrayXd& floors, Mixture& mixture) {
  const Index n_words = std::ssize(mixture.weights), dim = floors.size();
  double total = 0;
  for (Index k = 0; k < n_words; ++k) total += moments.mass(k);
  for (Index k = 0; k < n_words; ++k) {
    const double mass = moments.mass(k);
    mixture.weights[k] = static_cast<float>(mass / total);
    for (Index d = 0; d < dim && mass > 0; ++d) {
      const double shift = moments.first(k)[d] / mass;
      const double variance = moments.second(k)[d] / mass - shift * shift;
      float& mean = mixture.means[k * dim + d];
      mean = static_cast<float>(mean + shift);
      mixture.variances[k * dim + d] = static_cast<float>(std::max(variance, floors[d]));
    }
  }
}

}  // namespace

MixtureView Mixture::view() const {
  const Index n_words = std::ssize(weights), dim = std::ssize(means) / n_words;
  return {{means.data(), n_words, dim}, {variances.data(), n_words, dim}, weights};
}

Mixture fit_mixture(ConstMatrix x, ConstMatrix words, double floor, Index max_rounds,
                    double tolerance) {
  require(x.rows > 0 && x.cols == words.cols, "a mixture needs rows of the words' dimension");
  auto [mixture, floors] = start(x, words, floor);
  const float least = 0.01f / static_cast<float>(std::max<Index>(words.rows, 100));
  double before = -std::numeric_limits<double>::infinity();
  while (mixture.rounds < max_rounds) {
    const Posteriors posteriors(mixture.view(), least);
    const WordTable means(mixture.view().means);
    Moments moments(means, 2);
    const auto code = [&](ConstMatrix tile, Codes& codes) {
      return posteriors.code_and_score(tile, codes);
    };
    const double likelihood = gather(x, means, code, moments);
    maximise(moments, floors, mixture);
    ++mixture.rounds;
    if (std::abs(likelihood - before) < tolerance) break;
    before = likelihood;
  }
  return mixture;
}

double mean_log_likelihood(const MixtureView& mixture, ConstMatrix x) {
  require(x.rows > 0, "a likelihood needs descriptors");
  const Posteriors posteriors(mixture);
  std::vector<double> scores(ceil_div(x.rows, kTile));
  parallel_for(std::ssize(scores), [&](Index t) {
    thread_local Codes codes;
    const ConstMatrix tile = x.slice(t * kTile, std::min(kTile, x.rows - t * kTile));
    scores[t] = posteriors.code_and_score(tile, codes);
  });
  return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(x.rows);
}

}  // namespace bovw
