#include "bindings/arrays.hpp"
#include "runtime/magnitude.hpp"
#include "runtime/parallel.hpp"

#if defined(_M_X64)
#include <intrin.h>
#endif

namespace bovw {
namespace {

// How many levels above the baseline the CPU and the system can run: AVX2 with FMA, then AVX-512 F,
// BW, DQ and VL. This file is built for the baseline, so it runs on any CPU.
int count_higher_levels() {
#if defined(_M_X64)
  const auto has = [](auto bits, unsigned wanted) { return (bits & wanted) == wanted; };
  int info[4];
  __cpuid(info, 1);
  if (!has(info[2], 1 << 12 | 1 << 27) || !has(_xgetbv(0), 0x06)) return 0;  // FMA and OSXSAVE
  __cpuidex(info, 7, 0);
  if (!has(info[1], 1 << 5)) return 0;
  return 1 + (has(info[1], 0xc0030000) && has(_xgetbv(0), 0xe0));
#elif defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"));
#else
  return 0;
#endif
}

}  // namespace

void bind_runtime(py::module_ module) {
  set_interrupt_poll([] {
    py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  module.def("count_higher_levels", count_higher_levels);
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
