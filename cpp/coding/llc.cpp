#include "coding/llc.hpp"

#include <Eigen/Cholesky>
#include <numeric>

#include "coding/local.hpp"
#include "coding/simplex.hpp"
#include "runtime/parallel.hpp"
#include "runtime/simd.hpp"

namespace bovw {
namespace {

// Added to the diagonal of C, times its trace: C is singular when l exceeds D or words repeat.
constexpr double kRidge = 1e-10;

// The z_k as columns, in double: their Gram matrix squares the condition.
void find_offsets(const WordTable& table, const float* x, WordIds ids, Eigen::MatrixXd& offsets) {
  offsets.resize(table.dim(), std::ssize(ids));
  for (Index j = 0; j < offsets.cols(); ++j) {
    const float* word = table[ids[j]];
    double* column = &offsets(0, j);
    for (Index d = 0; d < table.dim(); ++d) column[d] = static_cast<double>(word[d]) - x[d];
  }
}

class AffineSolver {
 public:
  void solve(const WordTable& table, const float* x, WordIds ids, float* code) {
    const Index l = std::ssize(ids);
    find_offsets(table, x, ids, offsets_);
    gram_.resize(l, l);
    for (Index j = 0; j < l; ++j) {
      for (Index i = j; i < l; ++i) gram_(i, j) = offsets_.col(i).dot(offsets_.col(j));
    }
    gram_.diagonal().array() += kRidge * gram_.trace() + 1e-150;
    solution_.setOnes(l);
    factor_.compute(gram_).solveInPlace(solution_);
    array(code, l) = (solution_.array() / solution_.sum()).cast<float>();
  }

 private:
  Eigen::MatrixXd offsets_, gram_;
  Eigen::VectorXd solution_;
  Eigen::LLT<Eigen::MatrixXd> factor_;
};

class Llc final : public LocalCoder {
 public:
  Llc(IndexHandle index, Index n_neighbors, LlcVariant variant)
      : LocalCoder(std::move(index), n_neighbors), variant_(variant) {}

 private:
  void weigh(ConstMatrix x, Rows<const WordId> words, Matrix values) const override {
    if (variant_ == LlcVariant::kSimplex) return solve_on_simplex(table(), words, values);
    thread_local AffineSolver affine;
    for (Index i = 0; i < x.rows; ++i) {
      if (words.cols > 64) check_interrupt();
      affine.solve(table(), x[i], WordIds(words[i], words.cols), values[i]);
    }
    if (variant_ == LlcVariant::kClipped) matrix(values) = matrix(values).cwiseMax(0);
  }

  LlcVariant variant_;
};

class FullLlc final : public Coder {
 public:
  FullLlc(ConstMatrix words, double alpha, double sigma)
      : table_(words), all_(words.rows), alpha_(alpha), sigma_(sigma) {
    require(alpha > 0 && sigma > 0, "alpha and sigma must be positive");
    std::iota(all_.begin(), all_.end(), 0);
  }

  Index n_words() const override { return table_.size(); }
  Index dim() const override { return table_.dim(); }
  Index tile_size() const override { return 8; }

  // a is (C + alpha P^2)^-1 1 with P = diag(exp(d / sigma)). Woodbury's identity makes that a D x D
  // solve: a = Q (1 - Z (Z' Q Z + rho I)^-1 Z' Q 1), with P's least entry moved from Q into rho.
  void code(ConstMatrix x, Codes& out) const override {
    require(x.cols == dim(), "descriptors and words differ in dimension");
    out.reset(x.rows, n_words());
    Eigen::MatrixXd offsets, system;
    for (Index i = 0; i < x.rows; ++i) {
      check_interrupt();
      find_offsets(table_, x[i], all_, offsets);
      const Eigen::ArrayXd distances = offsets.colwise().norm().transpose();
      const double least = distances.minCoeff();
      const Eigen::VectorXd roots = ((least - distances) / sigma_).max(-150).exp();
      offsets *= roots.asDiagonal();
      system.setZero(dim(), dim());
      system.selfadjointView<Eigen::Lower>().rankUpdate(offsets);
      const double rho = alpha_ * std::exp(std::min(2 * least / sigma_, 300.0));
      system.diagonal().array() += std::max(rho, kRidge * system.trace());
      const Eigen::VectorXd pull = system.llt().solve(offsets * roots);
      const Eigen::ArrayXd code = roots.array() * (roots - offsets.transpose() * pull).array();
      std::copy(all_.begin(), all_.end(), &out.words[i * n_words()]);
      array(&out.values[i * n_words()], n_words()) = (code / code.sum()).cast<float>();
    }
  }

 private:
  WordTable table_;
  std::vector<WordId> all_;
  double alpha_;
  double sigma_;
};

}  // namespace

CoderHandle llc(IndexHandle index, Index n_neighbors, LlcVariant variant) {
  return std::make_shared<Llc>(std::move(index), n_neighbors, variant);
}

CoderHandle full_llc(ConstMatrix words, double alpha, double sigma) {
  return std::make_shared<FullLlc>(words, alpha, sigma);
}

}  // namespace bovw
