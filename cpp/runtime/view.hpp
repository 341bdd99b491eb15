// Plain views of memory that someone else owns. These, and opaque handles, are all that crosses
// between the kernels and the bindings.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <type_traits>

namespace bovw {

using Index = std::int64_t;

// A row-major matrix whose rows are `stride` elements apart.
template <class T>
struct Rows {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = cols;

  T* operator[](Index row) const { return data + row * stride; }
  Rows slice(Index first, Index count) const { return {(*this)[first], count, cols, stride}; }
  operator Rows<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, stride};
  }
};

using Matrix = Rows<float>;
using ConstMatrix = Rows<const float>;

// Compressed sparse rows: row i holds the entries offsets[i] to offsets[i + 1].
struct SparseRows {
  const Index* offsets = nullptr;
  const std::int32_t* columns = nullptr;
  const float* values = nullptr;
  Index rows = 0;
  Index cols = 0;
};

constexpr Index ceil_div(Index n, Index divisor) { return (n + divisor - 1) / divisor; }
constexpr Index round_up(Index n, Index multiple) { return ceil_div(n, multiple) * multiple; }

// Python validates input and words the errors; this keeps a wrong shape from reaching memory.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace bovw
