#include "pooling/moments.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/simd.hpp"

namespace bovw {
namespace {

struct Member {
  std::int32_t row;
  float code;
};
using Members = std::span<const Member>;

// The codes of some rows of a tile, by word and then by row.
class MembersByWord {
 public:
  void sort(const Codes& codes, std::span<const Run> runs, Index n_words) {
    require(!codes.is_dense(), "moments are gathered from sparse codes");
    starts_.assign(n_words + 2, 0);
    std::int32_t* starts = starts_.data();
    for (const Run& run : runs) {
      for (Index e = codes.offsets[run.begin], end = codes.offsets[run.end]; e < end; ++e) {
        ++starts[codes.words[e] + 2];
      }
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    members_.resize(starts_.back());
    Member* members = members_.data();
    for (const Run& run : runs) {
      for (auto row = static_cast<std::int32_t>(run.begin); row < run.end; ++row) {
        for (Index e = codes.offsets[row], end = codes.offsets[row + 1]; e < end; ++e) {
          members[starts[codes.words[e] + 1]++] = {row, codes.values[e]};
        }
      }
    }
  }

  Members operator[](Index word) const {
    return {members_.data() + starts_[word], members_.data() + starts_[word + 1]};
  }

 private:
  std::vector<std::int32_t> starts_;
  Buffer<Member> members_;
};

// Sums `Vectors` vectors of dimensions from `d` on. The last is moved back to end within `width`;
// where it then overlaps its neighbour, both write the same values.
template <int Order, int Vectors>
void sum_part(ConstMatrix x, Members members, const float* word, Index d, Index width, float* out) {
  const Index last = std::min<Index>((Vectors - 1) * kLanes, width - kLanes - d);
  const auto place = [&](int v) { return v + 1 < Vectors ? Index{v} * kLanes : last; };
  Floats firsts[Vectors], seconds[Vectors];
  BOVW_UNROLL
  for (int v = 0; v < Vectors; ++v) firsts[v] = seconds[v] = broadcast(0);
  for (const Member& member : members) {
    const float* row = x[member.row] + d;
    const Floats code = broadcast(member.code);
    BOVW_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Floats residual = load(row + place(v)) - load(word + d + place(v));
      const Floats weighted = code * residual;
      firsts[v] += weighted;
      if constexpr (Order == 2) seconds[v] += weighted * residual;
    }
  }
  BOVW_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    store(out + d + place(v), firsts[v]);
    if constexpr (Order == 2) store(out + width + d + place(v), seconds[v]);
  }
}

// Writes `Order` rows of `width` sums.
template <int Order>
void sum_members(ConstMatrix x, Members members, const float* word, Index width, float* out) {
  static constexpr decltype(&sum_part<Order, 1>) kByCount[] = {
      sum_part<Order, 1>, sum_part<Order, 2>, sum_part<Order, 3>, sum_part<Order, 4>,
      sum_part<Order, 5>};
  for (Index d = 0; d < width;) {
    const Index left = ceil_div(width - d, kLanes),
                vectors = left == 5 ? 5 : std::min<Index>(left, 4);
    kByCount[vectors - 1](x, members, word, d, width, out);
    d += vectors * kLanes;
  }
}

class MomentSummary final : public Summary {
 public:
  MomentSummary(const MomentPooling& pooling, Moments moments)
      : pooling_(pooling), moments_(std::move(moments)) {}

  void add(const Codes& codes, ConstMatrix descriptors, std::span<const Run> runs) override {
    moments_.add(codes, descriptors, runs);
  }
  void finish(Index count, float* out) const override {
    pooling_.finish(moments_, count, {out, out + pooling_.length(0)});
  }

 private:
  const MomentPooling& pooling_;
  Moments moments_;
};

}  // namespace

Moments::Moments(const WordTable& words, int order)
    : words_(words),
      order_(order),
      stride_(1 + order * words.dim()),
      sums_(words.size() * stride_) {}

void Moments::add(const Codes& codes, ConstMatrix descriptors, std::span<const Run> runs) {
  const Index dim = words_.dim(), width = std::max<Index>(dim, kLanes);
  require(descriptors.cols == dim, "moments need descriptors of the words' dimension");
  thread_local MembersByWord by_word;
  thread_local Buffer<float> padded, partial;
  if (dim < width) descriptors = words_.pad(descriptors, padded);
  by_word.sort(codes, runs, words_.size());
  partial.resize(order_ * width);
  const auto sum = order_ == 1 ? sum_members<1> : sum_members<2>;
  for (Index k = 0; k < words_.size(); ++k) {
    const Members members = by_word[k];
    if (members.empty()) continue;
    sum(descriptors, members, words_[k], width, partial.data());
    double* sums = &sums_[k * stride_];
    double mass = 0;
    for (const Member& member : members) mass += member.code;
    *sums++ += mass;
    for (int order = 0; order < order_; ++order, sums += dim) {
      const float* part = partial.data() + order * width;
      for (Index d = 0; d < dim; ++d) sums[d] += part[d];
    }
  }
}

void Moments::add(const Moments& other) {
  const Index n = std::ssize(sums_);
  array(sums_.data(), n) += array(other.sums_.data(), n);
}

std::unique_ptr<Summary> MomentPooling::start(Index n_words) const {
  require(n_words == words_.size(), "the codes belong to other words");
  return std::make_unique<MomentSummary>(*this, Moments(words_, order_));
}

}  // namespace bovw
