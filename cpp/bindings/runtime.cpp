#include "bindings/arrays.hpp"
#include "runtime/magnitude.hpp"
#include "runtime/parallel.hpp"

#if defined(_M_X64)
#include <intrin.h>
#endif

namespace bovw {
namespace {

// This file is built for the baseline, so it runs on any CPU.
bool cpu_has_avx2() {
#if defined(_M_X64)
  int info[4];
  __cpuid(info, 1);
  const int fma_and_osxsave = 1 << 12 | 1 << 27;
  if ((info[2] & fma_and_osxsave) != fma_and_osxsave || (_xgetbv(0) & 6) != 6) return false;
  __cpuidex(info, 7, 0);
  return info[1] >> 5 & 1;
#elif defined(__x86_64__)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

}  // namespace

void bind_runtime(py::module_ module) {
  set_interrupt_poll([] {
    py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  module.def("cpu_has_avx2", cpu_has_avx2);
  module.def("has_openmp", has_openmp);
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);
  module.def("set_usable_cpus", set_usable_cpus);
  module.def("largest_magnitude", [](const Array<float>& values) {
    return without_gil([&] { return largest_magnitude(span_of(values)); });
  });
  module.def("parallel_for", [](Index n, const py::function& task) {
    without_gil([&] {
      parallel_for(n, [&](Index i) {
        py::gil_scoped_acquire acquire;
        task(i);
      });
    });
  });
}

}  // namespace bovw
