// pybind11 holds no shared_ptr to const, so the core's immutable objects cross in this wrapper.
#pragma once

#include <limits>
#include <memory>

#include "bindings/arrays.hpp"
#include "coding/batch.hpp"

namespace bovw {

template <class T>
struct Handle {
  Handle(std::shared_ptr<const T> held) : object(std::move(held)) {}

  const T& operator*() const { return *object; }
  const T* operator->() const { return object.get(); }

  std::shared_ptr<const T> object;
};

template <class T>
using MaybeHandle = std::optional<Handle<T>>;

template <class T>
std::shared_ptr<const T> or_null(const MaybeHandle<T>& handle) {
  return handle ? handle->object : nullptr;
}

// (data, indices, indptr), as SciPy's CSR constructor takes them.
inline py::tuple to_csr_parts(CodeMatrix codes) {
  // SciPy would narrow the offsets itself, at a cost that shows on a single descriptor.
  const bool is_small = codes.offsets.back() <= std::numeric_limits<std::int32_t>::max();
  const py::object offsets = to_array(std::move(codes.offsets));
  return py::make_tuple(to_array(std::move(codes.values)), to_array(std::move(codes.words)),
                        is_small ? offsets.attr("astype")("int32") : offsets);
}

}  // namespace bovw
