#include "kernels/signatures.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <sstream>

#include "runtime/simd.hpp"

namespace bovw {
namespace {

// For each byte, where its set bits are, and how many.
struct SetBits {
  alignas(32) std::int32_t places[256][8] = {};
  std::uint8_t counts[256] = {};

  constexpr SetBits() {
    for (int byte = 0; byte < 256; ++byte) {
      for (int bit = 0; bit < 8; ++bit) {
        if (byte >> bit & 1) places[byte][counts[byte]++] = bit;
      }
    }
  }
};

// Eight values a step and no branch, which would be mispredicted at the density of signatures.
Index find_non_zeros(const float* values, Index n, std::int32_t* places) {
  using Eight = Eigen::Array<std::int32_t, 8, 1>;
  static constexpr SetBits kSetBits;
  // Multiplying by this gathers eight bytes of 0 or 1 into the top byte.
  constexpr std::uint64_t kGather =
      std::endian::native == std::endian::little ? 0x0102040810204080 : 0x8040201008040201;
  constexpr Index kChunk = 256;
  Index count = 0;
  std::int32_t d = 0;
  while (n - d >= 8) {
    const Index size = std::min(kChunk, (n - d) / 8 * 8);
    std::uint8_t flags[kChunk];
    for (Index i = 0; i < size; ++i) flags[i] = values[d + i] != 0;
    for (Index i = 0; i < size; i += 8, d += 8) {
      std::uint64_t eight;
      std::memcpy(&eight, flags + i, 8);
      const std::uint64_t byte = eight * kGather >> 56;
      Eigen::Map<Eight>(places + count) = Eigen::Map<const Eight>(kSetBits.places[byte]) + d;
      count += kSetBits.counts[byte];
    }
  }
  for (; d < n; ++d) {
    if (values[d] != 0) places[count++] = d;
  }
  return count;
}

}  // namespace

Signatures Signatures::slice(Index first, Index count) const {
  Signatures part = *this;
  part.rows = count;
  if (is_sparse()) {
    part.offsets += first;
  } else {
    part.values += first * stride;
  }
  return part;
}

double Signatures::density() const {
  if (is_sparse()) return static_cast<double>(offsets[rows] - offsets[0]) / rows / cols;
  const Index samples = std::min<Index>(rows * cols, 1024);
  Index found = 0;
  for (Index i = 0; i < samples; ++i) {
    // A large prime step scatters the samples over the columns.
    found += values[i * rows / samples * stride + i * 2654435761 % cols] != 0;
  }
  return static_cast<double>(found) / samples;
}

void Signatures::check(const float* some, Index n) const {
  if (checked_elsewhere) return;
  // Without the sign, floats order as their bits do, with infinity and NaN on top. As unsigned
  // numbers, the negative ones lie above minus zero.
  constexpr std::uint32_t kSign = 0x80000000;
  std::int32_t magnitude = 0;
  std::uint32_t highest = 0;
  for (Index i = 0; i < n; ++i) {
    const auto bits = std::bit_cast<std::uint32_t>(some[i]);
    magnitude = std::max(magnitude, static_cast<std::int32_t>(bits & ~kSign));
    highest = std::max(highest, bits);
  }
  const float largest = std::bit_cast<float>(magnitude);
  require(std::isfinite(largest), "signatures contain NaN or infinity");
  require(allow_negative || highest <= kSign,
          "Negative values in data: the chi-squared and intersection kernels need signatures "
          "without them; use the linear kernel");
  if (largest > limit) {
    std::ostringstream message;
    message << "signatures are too large; the limit is " << limit;
    throw std::invalid_argument(message.str());
  }
}

BlockReader::BlockReader(const Signatures& signatures, Index first_column)
    : signatures_(signatures) {
  if (!signatures.is_sparse()) return;
  cursors_.assign(signatures.offsets, signatures.offsets + signatures.rows);
  if (first_column == 0) return;
  with_columns(signatures, [&](const auto* columns) {
    for (Index row = 0; row < signatures.rows; ++row) {
      const auto* last = columns + signatures.offsets[row + 1];
      cursors_[row] = std::lower_bound(columns + cursors_[row], last, first_column) - columns;
    }
  });
}

Index BlockReader::next_column(Index from) const {
  if (!signatures_.is_sparse()) return from;
  return with_columns(signatures_, [&](const auto* columns) {
    Index next = signatures_.cols;
    for (Index row = 0; row < signatures_.rows && next > from; ++row) {
      if (cursors_[row] == signatures_.offsets[row + 1]) continue;
      const Index column = columns[cursors_[row]];
      require(column >= from && column < signatures_.cols, kMalformed);
      next = std::min(next, column);
    }
    return next;
  });
}

template <class Visit>
void BlockReader::take_stored(Index row, Block block, const Visit& visit) {
  with_columns(signatures_, [&](const auto* all_columns) {
    const Index first = cursors_[row];
    const auto* columns = all_columns + first;
    const Index left = signatures_.offsets[row + 1] - first;
    // Strides forward, since a bisection would jump about in memory that is not yet in cache.
    Index n = 0;
    while (n + 16 <= left && columns[n + 15] < block.end) n += 16;
    while (n < left && columns[n] < block.end) ++n;
    int disorder = n > 0 && columns[0] < block.begin;
    for (Index i = 1; i < n; ++i) disorder |= columns[i] <= columns[i - 1];
    require(!disorder && (n == left || block.end < signatures_.cols), kMalformed);
    signatures_.check(signatures_.values + first, n);
    cursors_[row] += n;
    visit(columns, signatures_.values + first, n);
  });
}

const float* BlockReader::dense(Index row, Block block, float* scratch) {
  if (!signatures_.is_sparse()) {
    const float* values = signatures_.values + row * signatures_.stride + block.begin;
    signatures_.check(values, block.size());
    return values;
  }
  std::fill_n(scratch, block.size(), 0.0f);
  take_stored(row, block, [&](const auto* columns, const float* values, Index n) {
    for (Index i = 0; i < n; ++i) scratch[columns[i] - block.begin] = values[i];
  });
  return scratch;
}

Index BlockReader::entries(Index row, Block block, std::int32_t* columns, float* values) {
  Index count = 0;
  if (signatures_.is_sparse()) {
    take_stored(row, block, [&](const auto* stored_columns, const float* stored, Index n) {
      for (Index i = 0; i < n; ++i) {
        columns[i] = static_cast<std::int32_t>(stored_columns[i] - block.begin);
      }
      std::copy_n(stored, n, values);
      count = n;
    });
    return count;
  }
  const float* all = dense(row, block, nullptr);
  count = find_non_zeros(all, block.size(), columns);
  for (Index i = 0; i < count; ++i) values[i] = all[columns[i]];
  return count;
}

}  // namespace bovw
