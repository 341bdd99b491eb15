#include "pooling/formulas.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "pooling/running.hpp"
#include "pooling/top.hpp"

namespace bovw {
namespace {

using Start = std::function<std::unique_ptr<Summary>(Index n_words)>;

// Keeps the top codes, and in the end hands them to another summary as if they were all there was.
class OfTopCodes final : public Summary {
 public:
  OfTopCodes(Index n_words, Index n, const Start& start) : top_(n_words, n), n_(n), start_(start) {}

  void add(const Codes& codes, ConstMatrix, std::span<const Run> runs) override {
    top_.add(codes, runs);
  }

  void finish(Index count, float* out) const override {
    Codes kept;
    kept.dense = top_.ranks(count);
    const Run all{0, kept.dense.rows};
    const auto summary = start_(kept.dense.cols);
    summary->add(kept, {}, {&all, 1});
    summary->finish(std::min(n_, count), out);
  }

 private:
  TopCodes top_;
  Index n_;
  const Start& start_;
};

class Formula final : public Pooling {
 public:
  Formula(Index top_n, Start start) : top_n_(top_n), start_(std::move(start)) {
    require(top_n >= 0, "top_n must not be negative");
  }

  std::unique_ptr<Summary> start(Index n_words) const override {
    return top_n_ ? std::make_unique<OfTopCodes>(n_words, top_n_, start_) : start_(n_words);
  }

 private:
  Index top_n_;
  Start start_;
};

template <class Fold>
PoolingHandle folded(Index top_n, Correction correct) {
  return std::make_shared<Formula>(top_n, [correct](Index n_words) {
    return std::make_unique<RunningFold<Fold>>(n_words, correct);
  });
}

// A function of mean(c), applied in place to a vector of words at a time.
template <class Function>
PoolingHandle of_mean(Index top_n, Function function) {
  return folded<Sum>(top_n, [function](std::span<float> sums, Index count) {
    const float m = static_cast<float>(count);
    for (std::size_t k = 0; k < sums.size(); k += kLanes) {
      store(&sums[k], function(Floats(load(&sums[k]) / m), m));
    }
  });
}

class OrderStatistics final : public Summary {
 public:
  OrderStatistics(Index n_words, std::span<const Index> orders)
      : top_(n_words, std::ranges::max(orders)), orders_(orders) {}

  void add(const Codes& codes, ConstMatrix, std::span<const Run> runs) override {
    top_.add(codes, runs);
  }

  void finish(Index count, float* out) const override {
    const ConstMatrix ranks = top_.ranks(count);
    for (const Index order : orders_) {
      out = order <= ranks.rows ? std::copy_n(ranks[order - 1], ranks.cols, out)
                                : std::fill_n(out, ranks.cols, 0.0f);
    }
  }

 private:
  TopCodes top_;
  std::span<const Index> orders_;
};

class MixedOrder final : public Pooling {
 public:
  explicit MixedOrder(std::vector<Index> orders) : orders_(std::move(orders)) {
    require(!orders_.empty() && std::ranges::min(orders_) > 0, "orders must be positive");
  }

  Index n_blocks() const override { return std::ssize(orders_); }
  std::unique_ptr<Summary> start(Index n_words) const override {
    return std::make_unique<OrderStatistics>(n_words, orders_);
  }

 private:
  std::vector<Index> orders_;
};

float to_float(double parameter) { return static_cast<float>(std::min(parameter, 1e30)); }

}  // namespace

PoolingHandle average(Index top_n) {
  return of_mean(top_n, [](const Floats& mean, float) { return mean; });
}

PoolingHandle ax_min(double beta, Index top_n) {
  return of_mean(top_n, [gain = to_float(beta)](const Floats& mean, float m) -> Floats {
    return (mean * (gain > 0 ? gain : m)).min(1.0f);
  });
}

PoolingHandle max_exp(double n_bar, Index top_n) {
  return of_mean(top_n, [trials = to_float(n_bar)](const Floats& mean, float m) -> Floats {
    const Floats log_none = ((-mean.min(1.0f)).log1p() * (trials > 0 ? trials : m)).max(-30.0f);
    return 0 - log_none.expm1();
  });
}

PoolingHandle gamma_correction(double gamma, Index top_n) {
  return of_mean(top_n, [exponent = to_float(gamma)](const Floats& mean, float) {
    return power(mean, exponent);
  });
}

PoolingHandle exa_pro(Index top_n) {
  return folded<Union>(top_n, [](std::span<float>, Index) {});
}

PoolingHandle lp_norm(double p, Index top_n) {
  require(p >= 1, "p must be at least 1");
  return std::make_shared<Formula>(
      top_n, [p](Index n_words) { return std::make_unique<RunningNorm>(n_words, to_float(p)); });
}

PoolingHandle mixed_order(std::vector<Index> orders) {
  return std::make_shared<MixedOrder>(std::move(orders));
}

}  // namespace bovw
