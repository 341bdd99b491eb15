// Owned memory that starts on a cache line, so that no vector load straddles two.
#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace bovw {

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheLineAllocator() = default;
  template <class U>
  CacheLineAllocator(const CacheLineAllocator<U>&) {}

  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), kAlignment)); }
  void deallocate(T* memory, std::size_t) { ::operator delete(memory, kAlignment); }
  template <class U>
  void construct(U* place) {
    ::new (place) U;
  }
  bool operator==(const CacheLineAllocator&) const = default;
};

// Buffer<float>(n) and resize(n) leave new elements unset; pass a value to fill them.
template <class T>
using Buffer = std::vector<T, CacheLineAllocator<T>>;

}  // namespace bovw
