#include "coding/sparse.hpp"

#include <cmath>

#include "coding/lars.hpp"
#include "runtime/parallel.hpp"
#include "search/index.hpp"

namespace bovw {
namespace {

// Residuals are flatter than descriptors, so their screen pays for more axes.
constexpr double kShare = 0.974;
// Words brought in by one check, and how far under the threshold one may be and still come, as a
// share of the worst violation.
constexpr Index kBatch = 26;
constexpr float kMargin = 0.5f;
// A descriptor this close to the one before, relative to its own length, starts from that one's
// code.
// That saves checks unless the first brings in every word anyway. It shows only in the rounding.
constexpr float kWarmDistance = 0.6f;
// It also starts with the words that came within this share of the threshold.
constexpr float kNearMiss = 0.045f;
// On correlations, relative to |x| |w|. Float dot products are good to about 3e-7.
constexpr float kTolerance = 4e-6f;

struct TableWords {
  const WordTable& table;
  float* spare;

  void gram(WordId id, WordIds others, float* out) const { table.dots(table[id], others, out); }
  void correlate(WordIds ids, const float* weights, WordIds others, float* out) const {
    table.combine(nullptr, ids, weights, spare);
    table.dots(spare, others, out);
  }
};

// One of the descriptors in flight. The screen scores several at once, so a tile is cut into
// strips, and each strip walks its own rows.
struct Strip {
  std::span<const std::int32_t> rows;
  Lars lars;
  float tolerance = 0;
  Index checks = 0;
  Buffer<WordId> near_misses;  // of the descriptor before
};

// Codes the tiles of one thread.
class Solver {
 public:
  void code(const WordIndex& index, float lambda, float largest_norm, ConstMatrix x);

  // The code of row i is entries starts[i] to starts[i] + counts[i].
  std::vector<Index> starts, counts;
  std::vector<WordId> words;
  std::vector<float> values;

 private:
  void code_group(const WordList& list, std::span<const std::int32_t> rows);
  void begin(Strip& strip, const float* previous);
  void finish(Strip& strip);
  void update_residual(const Strip& strip, float* residual);
  bool improve(Strip& strip, const float* residual, Bounds& bounds, std::int16_t limit);
  float add_candidates(const float* residual, WordIds candidates);
  WordIds keep_above(Index first, float least);

  const WordTable& table() const { return index_->table(); }
  TableWords table_words() { return {table(), spare_.data()}; }

  const WordIndex* index_ = nullptr;
  float lambda_ = 0;
  float largest_norm_ = 0;
  ConstMatrix x_;
  Strip strips_[Screen::kRows];
  Bounds bounds_[Screen::kRows];
  Queries queries_;
  Groups groups_;
  Buffer<float> padded_, residuals_, spare_, negated_, correlations_;
  Buffer<WordId> working_;
  Index n_working_ = 0;
  Buffer<std::uint8_t> is_active_;
};

void Solver::code(const WordIndex& index, float lambda, float largest_norm, ConstMatrix x) {
  index_ = &index;
  lambda_ = lambda;
  largest_norm_ = largest_norm;
  x_ = table().pad(x, padded_);
  residuals_.resize(Screen::kRows * table().stride());
  spare_.resize(table().stride());
  working_.resize(index.list_size() + 1);
  correlations_.resize(index.list_size() + 4);
  is_active_.assign(table().size(), 0);
  starts.resize(x.rows);
  counts.resize(x.rows);
  words.clear();
  values.clear();
  index.group(x, groups_);
  for (Index group = 0; group < groups_.size(); ++group)
    code_group(index.list(group), groups_[group]);
}

void Solver::code_group(const WordList& list, std::span<const std::int32_t> rows) {
  static constexpr std::int32_t kInOrder[Screen::kRows] = {0, 1, 2, 3, 4, 5};
  Strip* live[Screen::kRows];
  Index n_live = std::min(Screen::kRows, std::ssize(rows));
  for (Index s = 0; s < n_live; ++s) {
    const Index first = s * std::ssize(rows) / n_live, end = (s + 1) * std::ssize(rows) / n_live;
    live[s] = &strips_[s];
    live[s]->rows = rows.subspan(first, end - first);
    begin(*live[s], nullptr);
  }
  while (n_live > 0) {
    const Matrix residuals{residuals_.data(), n_live, table().dim(), table().stride()};
    for (Index s = 0; s < n_live; ++s) update_residual(*live[s], residuals[s]);
    index_->screen().for_dots(residuals, queries_);
    index_->screen().score(queries_, std::span(kInOrder, n_live), list, kBatch, bounds_);
    n_live = 0;
    for (Index s = 0; s < residuals.rows; ++s) {
      Strip& strip = *live[s];
      if (!improve(strip, residuals[s], bounds_[s], queries_[s].limit_for_dot(lambda_)))
        finish(strip);
      if (!strip.rows.empty()) live[n_live++] = &strip;
    }
  }
}

void Solver::begin(Strip& strip, const float* previous) {
  const float* x = x_[strip.rows.front()];
  const Index n = table().stride();
  const float square = dot(x, x, n);
  strip.tolerance = kTolerance * std::sqrt(square) * largest_norm_;
  strip.checks = 0;
  if (!previous || !((array(x, n) - array(previous, n)).square().sum() < kWarmDistance * square)) {
    return strip.lars.clear();
  }
  strip.lars.refactor(table_words());
  float* residual = spare_.data();
  update_residual(strip, residual);
  table().dots(residual, strip.lars.active(), correlations_.data());
  table().dots(residual, strip.near_misses, &correlations_[strip.lars.active().size()]);
  strip.lars.solve(table_words(), strip.near_misses, correlations_.data(), lambda_,
                   strip.tolerance);
}

void Solver::finish(Strip& strip) {
  const Index row = strip.rows.front();
  const WordIds active = strip.lars.active();
  starts[row] = std::ssize(words);
  counts[row] = std::ssize(active);
  words.insert(words.end(), active.begin(), active.end());
  values.insert(values.end(), strip.lars.coefficients(), strip.lars.coefficients() + active.size());
  strip.rows = strip.rows.subspan(1);
  if (!strip.rows.empty()) begin(strip, index_->list_size() > kBatch ? x_[row] : nullptr);
}

void Solver::update_residual(const Strip& strip, float* residual) {
  const WordIds active = strip.lars.active();
  negated_.resize(active.size());
  for (std::size_t i = 0; i < active.size(); ++i) negated_[i] = -strip.lars.coefficients()[i];
  table().combine(x_[strip.rows.front()], active, negated_.data(), residual);
}

// Appends the inactive candidates to the working set, and returns their worst violation.
float Solver::add_candidates(const float* residual, WordIds candidates) {
  const Index first = n_working_;
  for (const WordId id : candidates) {
    working_[n_working_] = id;
    n_working_ += !is_active_[id];
  }
  table().dots(residual, WordIds(&working_[first], n_working_ - first), &correlations_[first]);
  float highest = lambda_;
  for (Index j = first; j < n_working_; ++j) highest = std::max(highest, correlations_[j]);
  return highest - lambda_;
}

// Thins the working set, from `first` on, to the words whose correlation is above `least`.
WordIds Solver::keep_above(Index first, float least) {
  Index n = first;
  for (Index j = first; j < n_working_; ++j) {
    working_[n] = working_[j];
    correlations_[n] = correlations_[j];
    n += correlations_[j] > least;
  }
  return WordIds(&working_[first], n - first);
}

// Returns false if the code was optimal already.
bool Solver::improve(Strip& strip, const float* residual, Bounds& bounds, std::int16_t limit) {
  const WordIds active = strip.lars.active();
  const Index k = n_working_ = std::ssize(active);
  table().dots(residual, active, correlations_.data());
  float drift = 0;
  for (Index i = 0; i < k; ++i) drift = std::max(drift, std::abs(correlations_[i] - lambda_));

  // The likeliest violators first; all the others that the screen leaves only if none of those is
  // one.
  for (const WordId id : active) is_active_[id] = 1;
  const std::int16_t first_limit = std::max(limit, bounds.limit_for(kBatch));
  float violation = add_candidates(residual, bounds.take_above(first_limit));
  if (violation <= strip.tolerance && limit < first_limit) {
    violation = add_candidates(residual, bounds.take_above(limit));
  }
  for (const WordId id : active) is_active_[id] = 0;

  // Each round lowers the objective, so only rounding can keep a code from settling.
  if (std::max(violation, drift) <= strip.tolerance || ++strip.checks > 2 * k + 50) {
    const WordIds near_misses = keep_above(k, lambda_ * (1 - kNearMiss));
    strip.near_misses.assign(near_misses.begin(), near_misses.end());
    return false;
  }
  if (strip.checks % 8 == 0) {
    check_interrupt();
    strip.lars.refactor(table_words());
  }
  strip.lars.solve(table_words(), keep_above(k, lambda_ - kMargin * violation),
                   correlations_.data(), lambda_, strip.tolerance / 2);
  return true;
}

WordIndex index_of(ConstMatrix words, std::shared_ptr<const Clusters> clusters, bool is_signed) {
  Buffer<float> both;
  if (is_signed) {
    both.resize(2 * words.rows * words.cols);
    const Matrix doubled{both.data(), 2 * words.rows, words.cols};
    matrix(doubled.slice(0, words.rows)) = matrix(words);
    matrix(doubled.slice(words.rows, words.rows)) = -matrix(words);
    words = doubled;
  }
  return WordIndex(words, std::move(clusters), kShare);
}

class SparseCoding final : public Coder {
 public:
  SparseCoding(ConstMatrix words, std::shared_ptr<const Clusters> clusters, double alpha,
               double scale, bool is_signed)
      : index_(index_of(words, std::move(clusters), is_signed)),
        n_words_(static_cast<WordId>(words.rows)),
        lambda_(static_cast<float>(std::min(alpha * scale / 2, 1e37))),
        inverse_scale_(static_cast<float>(1 / scale)),
        largest_norm_(matrix(words).rowwise().norm().maxCoeff()) {
    require(alpha > 0 && scale > 0, "alpha and scale must be positive");
  }

  Index n_words() const override { return n_words_; }
  Index dim() const override { return index_.table().dim(); }
  Index tile_size() const override { return index_.tile_size(); }

  void code(ConstMatrix descriptors, Codes& out) const override {
    thread_local Solver solver;
    solver.code(index_, lambda_, largest_norm_, descriptors);
    out.reset(0, 0);
    for (Index i = 0; i < descriptors.rows; ++i) {
      for (Index e = solver.starts[i]; e < solver.starts[i] + solver.counts[i]; ++e) {
        const bool is_negative = solver.words[e] >= n_words_;
        out.words.push_back(solver.words[e] - (is_negative ? n_words_ : 0));
        out.values.push_back(solver.values[e] * (is_negative ? -inverse_scale_ : inverse_scale_));
      }
      out.offsets.push_back(std::ssize(out.words));
    }
  }

 private:
  WordIndex index_;
  WordId n_words_;
  float lambda_;
  float inverse_scale_;
  float largest_norm_;
};

}  // namespace

CoderHandle sparse_coding(ConstMatrix words, std::shared_ptr<const Clusters> clusters, double alpha,
                          double scale, bool is_signed) {
  return std::make_shared<SparseCoding>(words, std::move(clusters), alpha, scale, is_signed);
}

}  // namespace bovw
