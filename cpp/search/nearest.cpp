#include "search/nearest.hpp"

#include <algorithm>
#include <bit>

#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

// A distance's bits above a word's index: non-negative floats order as their bits do.
using Key = std::uint64_t;

// The l least keys so far, in order.
class Shortlist {
 public:
  void reset(Index l) {
    l_ = l;
    keys_.resize(l);
    for (Key& key : keys_) key = Key{0x7fffffff} << 32;
  }

  void offer(const WordTable& table, const float* x, WordIds ids) {
    const Index n = std::ssize(ids);
    if (n == 0) return;
    if (std::ssize(distances_) < n + 3) distances_.resize(n + 3), better_.resize(n + 3);
    table.squared_distances(x, ids, distances_.data());
    const Key worst = keys_.back();
    Index n_better = 0;
    for (Index i = 0; i < n; ++i) {
      const Key key = Key{std::bit_cast<std::uint32_t>(distances_[i])} << 32 | ids[i];
      better_[n_better] = key;
      n_better += key < worst;
    }
    if (l_ > kLongestInsertion) {
      keys_.insert(keys_.end(), better_.begin(), better_.begin() + n_better);
      std::nth_element(keys_.begin(), keys_.begin() + l_ - 1, keys_.end());
      keys_.resize(l_);
      std::sort(keys_.begin(), keys_.end());
      return;
    }
    for (Index i = 0; i < n_better; ++i) {
      Key key = better_[i];
      for (Key& held : keys_) {
        const Key least = key < held ? key : held;
        key ^= held ^ least;
        held = least;
      }
    }
  }

  WordId word(Index rank) const { return static_cast<WordId>(keys_[rank] & 0x7fffffff); }
  float distance(Index rank) const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(keys_[rank] >> 32));
  }

 private:
  static constexpr Index kLongestInsertion = 32;

  Index l_ = 0;
  std::vector<Key> keys_;
  Buffer<Key> better_;
  Buffer<float> distances_;
};

struct Scratch {
  Buffer<float> padded;
  Queries queries;
  Groups groups;
  Bounds bounds[Screen::kRows];
  Shortlist shortlist;
};

// Calls finish(row, its descriptor, its query, its bounds, a shortlist) for each row of x.
template <class Finish>
void screen_rows(const WordIndex& index, ConstMatrix x, Index wanted, const Finish& finish) {
  const Index size = index.tile_size();
  parallel_for(ceil_div(x.rows, size), [&](Index t) {
    thread_local Scratch scratch;
    auto& [padded, queries, groups, bounds, shortlist] = scratch;
    const Index first = t * size;
    const ConstMatrix tile =
        index.table().pad(x.slice(first, std::min(size, x.rows - first)), padded);
    index.screen().for_distances(tile, queries);
    index.group(tile, groups);
    for (Index group = 0; group < groups.size(); ++group) {
      for (auto rest = groups[group]; !rest.empty();) {
        const auto rows = rest.first(std::min<std::size_t>(Screen::kRows, rest.size()));
        rest = rest.subspan(rows.size());
        index.screen().score(queries, rows, index.list(group), wanted, bounds);
        for (std::size_t r = 0; r < rows.size(); ++r) {
          // With few words, waiting for the next tile would take as long as searching this one.
          if (const Index ahead = first + size + rows[r]; ahead < x.rows)
            prefetch(x[ahead], x.cols);
          finish(first + rows[r], tile[rows[r]], queries[rows[r]], bounds[r], shortlist);
        }
      }
    }
  });
}

}  // namespace

void find_nearest(const WordIndex& index, ConstMatrix x, Rows<WordId> words, Matrix distances) {
  const Index l = words.cols;
  require(l > 0 && l <= index.list_size(), "more neighbours than words");
  // Spare words give a tighter limit, which matters only in a long list.
  const Index n_first = l == 1 || index.list_size() <= 128 ? l : l + 2;
  screen_rows(index, x, n_first,
              [&](Index i, const float* row, const Query& query, Bounds& bounds, Shortlist& best) {
                best.reset(l);
                const std::int16_t first_limit = bounds.limit_for(n_first);
                best.offer(index.table(), row, bounds.take_above(first_limit));
                const std::int16_t limit = query.limit_for_distance(best.distance(l - 1));
                if (limit < first_limit) best.offer(index.table(), row, bounds.take_above(limit));
                for (Index rank = 0; rank < l; ++rank) {
                  words[i][rank] = best.word(rank);
                  distances[i][rank] = best.distance(rank);
                }
              });
}

void update_nearest(const WordIndex& index, ConstMatrix x, WordId* words, float* distances) {
  screen_rows(index, x, 1,
              [&](Index i, const float* row, const Query& query, Bounds& bounds, Shortlist& best) {
                best.reset(1);
                best.offer(index.table(), row, {words + i, 1});
                bounds.take(words[i]);
                best.offer(index.table(), row,
                           bounds.take_above(query.limit_for_distance(best.distance(0))));
                words[i] = best.word(0);
                distances[i] = best.distance(0);
              });
}

}  // namespace bovw
