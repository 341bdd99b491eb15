// Runs the kernels on the inputs in the current folder, and writes each result there as raw
// float32. check.py makes the inputs, and the same calls on x86-64.
#include <array>
#include <filesystem>
#include <fstream>
#include <latch>
#include <string>

#include "coding/fisher.hpp"
#include "coding/hard.hpp"
#include "coding/lcsa.hpp"
#include "coding/llc.hpp"
#include "coding/soft.hpp"
#include "coding/sparse.hpp"
#include "coding/vlad.hpp"
#include "encoder/encoder.hpp"
#include "extract/dense_color.hpp"
#include "extract/dense_sift.hpp"
#include "extract/render.hpp"
#include "extract/stored.hpp"
#include "kernels/matrix.hpp"
#include "pooling/formulas.hpp"
#include "runtime/parallel.hpp"
#include "search/nearest.hpp"

#ifndef EIGEN_VECTORIZE_NEON
#error "this check is of the NEON build"
#endif

namespace bovw {
namespace {

constexpr Index kDim = 128, kImageSide = 70, kNeighbors = 5;
constexpr int kThreads = 3;

struct Table {
  std::vector<float> values;
  Index cols;

  Table(Index rows, Index width) : values(rows * width), cols(width) {}
  Table(const std::string& name, Index width)
      : values(std::filesystem::file_size(name) / sizeof(float)), cols(width) {
    std::ifstream(name, std::ios::binary).read(bytes(), values.size() * sizeof(float));
  }

  char* bytes() { return reinterpret_cast<char*>(values.data()); }
  Matrix view() { return {values.data(), std::ssize(values) / cols, cols}; }
  void save(const std::string& name) {
    std::ofstream(name, std::ios::binary).write(bytes(), values.size() * sizeof(float));
  }
};

void extract(const std::string& name, Index dim, bool root, bool rotated) {
  Table pixels("image", 3);
  const auto source = dense_sift({pixels.values.data(), kImageSide, kImageSide, 3},
                                 {{4, 7}, {5, 6}, dim, 0.25, 1e-4f, root, rotated});
  Table out(source->size(), dim), positions(source->size(), 2), angles(source->size(), 1);
  read_all(*source, {out.view(), positions.values.data(), angles.values.data()});
  out.save(name);
}

void resize_and_describe_colors() {
  Table pixels("image", 3), resized(37, 3 * 50);
  render(Image{pixels.values.data(), kImageSide, kImageSide, 3}, 3, resized.view());
  resized.save("resized");
  const auto source = dense_color({resized.values.data(), 37, 50, 3}, {{1, 3}, {4, 2}});
  Table out(source->size(), source->dim()), positions(source->size(), 2);
  read_all(*source, {out.view(), positions.values.data()});
  out.save("colors");
}

void search(const std::string& name, const WordIndex& index, ConstMatrix x) {
  std::vector<WordId> words(x.rows * kNeighbors);
  Table out(x.rows, kNeighbors);
  find_nearest(index, x, {words.data(), x.rows, kNeighbors}, out.view());
  out.save(name + " distances");
  out.values.assign(words.begin(), words.end());
  out.save(name + " words");
}

void code(const std::string& name, const CoderHandle& coder, ConstMatrix x) {
  Table out(x.rows, coder->n_words());
  code_all_densely(*coder, x, out.view());
  out.save(name);
}

void pool(const std::string& name, CoderHandle coder, PoolingHandle pooling, ConstMatrix x) {
  const Table positions("positions", 2);
  const SignatureSpec spec{{{0, 1, 0, 1, -1, 7}, {0, 0.5, 0, 1, -1, 7}}, pooling};
  Table out(1, spec.length(coder->n_words()));
  Encoder({}, coder).encode(StoredFeatures(x, positions.values, std::nullopt), std::array{&spec},
                            std::array{out.values.data()});
  out.save(name);
}

void compare(const std::string& name, Measure measure, ConstMatrix x) {
  for (const Index queries : {x.rows, Index{1}}) {
    const Signatures all{x.data, x.rows, x.cols, x.stride};
    const auto other = queries == 1 ? std::optional(all.slice(0, 1)) : std::nullopt;
    Table out(x.rows, queries);
    kernel_matrix(measure, all, other, 1e15f, out.view());
    out.save(other ? name + " query" : name);
  }
}

void run() {
  set_thread_count(kThreads);
  require(!has_openmp(), "this check is of the std::thread loop");
  std::latch meeting(kThreads);  // opens only if the tasks run at the same time
  parallel_for(kThreads, [&](Index) { meeting.arrive_and_wait(); });

  resize_and_describe_colors();
  extract("sift grey", 128, false, false);
  extract("sift opponent root", 192, true, false);
  extract("sift rotated", 128, false, true);

  Table descriptors("descriptors", kDim), vocabulary("words", kDim);
  const ConstMatrix x = descriptors.view(), words = vocabulary.view(), few = words.slice(0, 10);
  const auto index = std::make_shared<WordIndex>(words);
  search("exact", *index, x);
  search("dilated", WordIndex(words, std::make_shared<Clusters>(words, few, 200)), x);

  const CoderHandle local = lcsa(index, kNeighbors, 0.25);
  code("hard", hard_assignment(index), x);
  code("soft", soft_assignment(words, 0.25), x);
  code("lcsa", local, x);
  code("llc simplex", llc(index, kNeighbors, LlcVariant::kSimplex), x);
  code("llc signed", llc(index, kNeighbors, LlcVariant::kSigned), x);
  code("sparse", sparse_coding(words, nullptr, 0.3, 1, false), x);
  code("sparse signed", sparse_coding(words, nullptr, 0.3, 1, true), x);

  pool("avg", local, average(0), x);
  pool("avg of soft", soft_assignment(words, 0.25), average(0), x);
  pool("lp norm", local, lp_norm(3, 0), x);
  pool("max exp", local, max_exp(50, 0), x);
  pool("exa pro", local, exa_pro(0), x);
  pool("gamma", local, gamma_correction(0.5, 0), x);
  pool("ax min", local, ax_min(2, 3), x);
  pool("mix ord", local, mixed_order({1, 3}), x);

  Table variances("variances", kDim), weights("weights", 1);
  const MixtureView mixture{few, variances.view(), weights.values};
  pool("fisher", std::make_shared<Posteriors>(mixture), fisher_pooling(mixture, false), x);
  pool("vlad", hard_assignment(std::make_shared<WordIndex>(few)), vlad_pooling(few, true), x);

  Table signatures("signatures", 1001);
  compare("linear", Measure::linear, signatures.view());
  compare("intersection", Measure::intersection, signatures.view());
  compare("chi2", Measure::chi2, signatures.view());
}

}  // namespace
}  // namespace bovw

int main() { bovw::run(); }
