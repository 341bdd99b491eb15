#include "runtime/magnitude.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/parallel.hpp"

namespace bovw {

float largest_magnitude(std::span<const float> values) {
  constexpr Index kBlock = 1 << 17;
  const Index n = std::ssize(values);
  // Without the sign, floats order as their bits do, with infinity and NaN on top.
  std::vector<std::int32_t> largest(ceil_div(n, kBlock) + 1, 0);
  parallel_for(ceil_div(n, kBlock), [&](Index block) {
    std::int32_t bits = 0;
    for (const float value : values.subspan(block * kBlock, std::min(kBlock, n - block * kBlock))) {
      bits = std::max(bits, std::bit_cast<std::int32_t>(value) & 0x7fffffff);
    }
    largest[block] = bits;
  });
  return std::bit_cast<float>(*std::max_element(largest.begin(), largest.end()));
}

}  // namespace bovw
