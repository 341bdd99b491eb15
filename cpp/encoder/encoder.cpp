#include "encoder/encoder.hpp"

#include <algorithm>
#include <bit>

#include "runtime/parallel.hpp"

namespace bovw {
namespace {

bool is_zero(const float* values, Index n) {
  std::uint32_t bits = 0;
  for (Index i = 0; i < n; ++i) bits |= std::bit_cast<std::uint32_t>(values[i]);
  return bits << 1 == 0;
}

}  // namespace

struct Encoder::Tile : CodedTile {
  std::vector<std::int32_t> origins;  // the row of the source's tile that each row here came from
  Buffer<float> values, spare;
  std::vector<float> source_positions, source_angles, positions;

  void read(const FeatureSource& source, Index first, Index n) {
    size = n;
    values.resize(n * source.dim());
    source_positions.assign(2 * n, 0.0f);
    source_angles.assign(n, 0.0f);
    const Matrix all{values.data(), n, source.dim()};
    source.read(first, {all, source_positions.data(), source_angles.data()});

    origins.resize(n);
    Index n_coded = 0;
    for (std::int32_t i = 0; i < n; ++i) {
      if (is_zero(all[i], all.cols)) {
        origins[n - 1 - (i - n_coded)] = i;
        continue;
      }
      if (n_coded < i) std::copy_n(all[i], all.cols, all[n_coded]);
      origins[n_coded++] = i;
    }
    descriptors = all.slice(0, n_coded);

    for (auto* column : {&x, &y, &angles}) column->resize(n);
    positions.resize(2 * n);
    for (Index i = 0; i < n; ++i) {
      positions[2 * i] = x[i] = source_positions[2 * origins[i]];
      positions[2 * i + 1] = y[i] = source_positions[2 * origins[i] + 1];
      angles[i] = source_angles[origins[i]];
    }
  }

  void apply(const Step& step, bool has_positions) {
    const Index dim = step.output_dim(descriptors.cols);
    spare.resize(descriptors.rows * dim);
    const Matrix out{spare.data(), descriptors.rows, dim};
    step.apply(descriptors, has_positions ? positions.data() : nullptr, out);
    descriptors = out;
    values.swap(spare);
  }
};

Encoder::Encoder(std::vector<StepHandle> steps, CoderHandle coder)
    : steps_(std::move(steps)), coder_(std::move(coder)) {
  require(coder_ && std::ranges::count(steps_, nullptr) == 0, "a stage is missing");
}

template <class Consume>
void Encoder::for_each_tile(const FeatureSource& source, const Consume& consume) const {
  static thread_local Tile tile;
  const Index size = coder_->tile_size();
  parallel_ordered(
      ceil_div(source.size(), size),
      [&](Index t) {
        tile.read(source, t * size, std::min(size, source.size() - t * size));
        if (tile.descriptors.rows == 0) return;
        for (const StepHandle& step : steps_) tile.apply(*step, source.has_positions());
        coder_->code(tile.descriptors, tile.codes);
      },
      [&](Index) { consume(tile); });
}

bool Encoder::encode(const FeatureSource& source, std::span<const SignatureSpec* const> specs,
                     std::span<float* const> out) const {
  std::vector<PooledRegions> signatures;
  for (const SignatureSpec* spec : specs) signatures.emplace_back(*spec, n_words());
  for_each_tile(source, [&](const Tile& tile) {
    for (PooledRegions& signature : signatures) signature.add(tile);
  });
  bool has_values = false;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    signatures[i].finish(out[i]);
    has_values = has_values || !is_zero(out[i], specs[i]->length(n_words()));
  }
  return has_values;
}

CodeMatrix Encoder::codes(const FeatureSource& source) const {
  CodeMatrix all;
  for_each_tile(source, [&](const Tile& tile) {
    for (Index i = 0, row = 0; i < tile.size; ++i) {
      const bool is_coded = row < tile.descriptors.rows && tile.origins[row] == i;
      is_coded ? all.append_rows(tile.codes, row++, 1) : all.append_empty_row();
    }
  });
  all.words.shrink_to_fit();
  all.values.shrink_to_fit();
  return all;
}

std::pair<std::vector<std::int32_t>, std::vector<float>> compress(
    std::span<const float> signature) {
  const Index n = std::ssize(signature) - std::ranges::count(signature, 0.0f);
  std::vector<std::int32_t> indices(n);
  std::vector<float> values(n);
  for (std::int32_t i = 0, kept = 0; kept < n; ++i) {
    indices[kept] = i;
    values[kept] = signature[i];
    kept += signature[i] != 0;
  }
  return {std::move(indices), std::move(values)};
}

}  // namespace bovw
