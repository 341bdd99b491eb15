#include "coding/batch.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

Index count_tiles(const Coder& coder, ConstMatrix x) { return ceil_div(x.rows, coder.tile_size()); }

// Calls visit(tile's number, its descriptors, their codes), in parallel.
template <class Visit>
void for_each_tile(const Coder& coder, ConstMatrix descriptors, const Visit& visit) {
  require(descriptors.cols == coder.dim(), "descriptors and words differ in dimension");
  parallel_for(count_tiles(coder, descriptors), [&](Index tile) {
    thread_local Codes codes;
    const Index first = tile * coder.tile_size();
    const auto x = descriptors.slice(first, std::min(coder.tile_size(), descriptors.rows - first));
    coder.code(x, codes);
    visit(tile, x, codes);
  });
}

}  // namespace

void CodeMatrix::append_row(const Codes& codes, Index row) {
  thread_local std::vector<std::pair<WordId, float>> entries;
  entries.clear();
  codes.for_each(row, [&](WordId word, float value) { entries.emplace_back(word, value); });
  const Index first = offsets.back(), n = std::ssize(entries);
  words.resize(first + n);
  values.resize(first + n);
  // A short row is placed by counting smaller words, which has no branch to mispredict.
  const bool is_short = n <= 16;
  if (!is_short && !codes.is_dense()) std::sort(entries.begin(), entries.end());
  for (Index i = 0; i < n; ++i) {
    Index place = is_short ? 0 : i;
    for (Index j = 0; is_short && j < n; ++j) {
      place += entries[j].first < entries[i].first + (j < i);
    }
    std::tie(words[first + place], values[first + place]) = entries[i];
  }
  offsets.push_back(first + n);
}

void CodeMatrix::append(const CodeMatrix& other) {
  const Index first = offsets.back();
  for (std::size_t i = 1; i < other.offsets.size(); ++i)
    offsets.push_back(first + other.offsets[i]);
  words.insert(words.end(), other.words.begin(), other.words.end());
  values.insert(values.end(), other.values.begin(), other.values.end());
}

CodeMatrix code_all(const Coder& coder, ConstMatrix descriptors) {
  std::vector<CodeMatrix> parts(count_tiles(coder, descriptors));
  for_each_tile(coder, descriptors, [&](Index tile, ConstMatrix x, const Codes& codes) {
    parts[tile].words.reserve(codes.values.size());
    parts[tile].values.reserve(codes.values.size());
    for (Index i = 0; i < x.rows; ++i) parts[tile].append_row(codes, i);
  });
  CodeMatrix all;
  Index entries = 0;
  for (const CodeMatrix& part : parts) entries += part.offsets.back();
  all.offsets.reserve(descriptors.rows + 1);
  all.words.reserve(entries);
  all.values.reserve(entries);
  for (CodeMatrix& part : parts) all.append(std::exchange(part, {}));
  return all;
}

void code_all_densely(const Coder& coder, ConstMatrix descriptors, Matrix out) {
  for_each_tile(coder, descriptors, [&](Index tile, ConstMatrix x, const Codes& codes) {
    const Matrix rows = out.slice(tile * coder.tile_size(), x.rows);
    if (codes.is_dense()) return void(matrix(rows) = matrix(codes.dense));
    matrix(rows).setZero();
    for (Index i = 0; i < x.rows; ++i) {
      codes.for_each(i, [&](WordId word, float value) { rows[i][word] = value; });
    }
  });
}

double quantisation_error(const Coder& coder, ConstMatrix words, ConstMatrix descriptors) {
  require(words.rows == coder.n_words() && words.cols == coder.dim(), "the words of another coder");
  const WordTable table(words);
  std::vector<double> totals(count_tiles(coder, descriptors), 0.0);
  for_each_tile(coder, descriptors, [&](Index tile, ConstMatrix x, const Codes& codes) {
    std::vector<WordId> ids;
    std::vector<float> weights, estimate(table.stride());
    for (Index i = 0; i < x.rows; ++i) {
      ids.clear();
      weights.clear();
      codes.for_each(i, [&](WordId word, float value) {
        ids.push_back(word);
        weights.push_back(value);
      });
      table.combine(nullptr, ids, weights.data(), estimate.data());
      totals[tile] += (array(x[i], x.cols) - array(estimate.data(), x.cols)).square().sum();
    }
  });
  return std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(descriptors.rows);
}

}  // namespace bovw
