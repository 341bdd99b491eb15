#include "coding/batch.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

constexpr Index kLongestCounted = 16;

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

void CodeMatrix::append_rows(const Codes& codes, Index first, Index count) {
  Index n = offsets.back();
  const Index most = codes.is_dense() ? count * codes.dense.cols
                                      : codes.offsets[first + count] - codes.offsets[first];
  words.resize(n + most);
  values.resize(n + most);
  std::vector<std::pair<WordId, float>> entries;
  for (Index row = first; row < first + count; offsets.push_back(n), ++row) {
    if (!codes.is_dense() && codes.offsets[row + 1] - codes.offsets[row] <= kLongestCounted) {
      // Placing each entry by a count of smaller words has no branch to mispredict.
      WordId kept[kLongestCounted];
      Index n_kept = 0;
      codes.for_each(row, [&](WordId word, float) { kept[n_kept++] = word; });
      Index i = 0;
      codes.for_each(row, [&](WordId word, float value) {
        int place = 0;
        for (Index j = 0; j < n_kept; ++j) place += kept[j] < word + (j < i);
        words[n + place] = word;
        values[n + place] = value;
        ++i;
      });
      n += n_kept;
      continue;
    }
    entries.clear();
    codes.for_each(row, [&](WordId word, float value) { entries.emplace_back(word, value); });
    if (!codes.is_dense()) std::sort(entries.begin(), entries.end());
    for (const auto& [word, value] : entries) words[n] = word, values[n++] = value;
  }
  words.resize(n);
  values.resize(n);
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
    parts[tile].offsets.reserve(x.rows + 1);
    parts[tile].append_rows(codes, 0, x.rows);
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
