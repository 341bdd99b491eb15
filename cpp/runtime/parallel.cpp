#include "runtime/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(_OPENMP) && !defined(_WIN32)
#include <pthread.h>
#endif

namespace bovw {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPollInterval{50};

// Unwinds a task whose loop has failed elsewhere. It never leaves the loop.
struct Cancelled {};

struct Loop {
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  int working = 0;
  std::mutex mutex;
  std::condition_variable idle;

  template <class Body>
  void guard(const Body& body) {
    try {
      body();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

void (*interrupt_poll)() = nullptr;
int usable_cpus = 1;
thread_local int requested_threads = 0;
thread_local Loop* running_loop = nullptr;
thread_local bool is_helper = false;

#ifdef _OPENMP
// libgomp's threads do not survive a fork, and it waits for them forever.
bool openmp_usable = true;
#ifndef _WIN32
const int fork_handler = pthread_atfork(nullptr, nullptr, [] { openmp_usable = false; });
#endif
#endif

// Runs work(0) on this thread, and work(1), work(2) ... on up to `threads` - 1 others.
template <class Work>
void run_on_threads(int threads, const Work& work) {
#ifdef _OPENMP
  if (openmp_usable) {
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
    return;
  }
#endif
  std::vector<std::thread> helpers;
  try {
    for (int i = 1; i < threads; ++i) helpers.emplace_back(work, i);
  } catch (const std::system_error&) {
    // Tasks are handed out on demand, so the threads that did start will do them all.
  }
  work(0);
  for (std::thread& helper : helpers) helper.join();
}

// Waits until `ready`, without missing an interruption or another task's failure.
template <class Ready>
void wait_until(std::mutex& mutex, std::condition_variable& changed, const Ready& ready) {
  for (;;) {
    {
      std::unique_lock lock(mutex);
      if (changed.wait_for(lock, kPollInterval, ready)) return;
    }
    check_interrupt();
  }
}

}  // namespace

void check_interrupt() {
  if (running_loop && running_loop->failed) throw Cancelled{};
  if (is_helper || !interrupt_poll) return;
  thread_local Clock::time_point last_poll;
  const Clock::time_point now = Clock::now();
  if (now - last_poll < kPollInterval) return;
  last_poll = now;
  interrupt_poll();
}

void parallel_for(Index n, const Task& task) {
  const int threads = thread_count();
  if (n <= 1 || threads == 1) {
    for (Index i = 0; i < n; ++i) {
      check_interrupt();
      task(i);
    }
    return;
  }
  Loop loop;
  run_on_threads(threads, [&](int thread) {
    running_loop = &loop;
    is_helper = thread != 0;
    {
      std::lock_guard lock(loop.mutex);
      ++loop.working;
    }
    loop.guard([&] {
      for (Index i = loop.next++; i < n; i = loop.next++) {
        check_interrupt();
        task(i);
      }
    });
    {
      std::lock_guard lock(loop.mutex);
      if (--loop.working == 0) loop.idle.notify_all();
    }
    // Only the calling thread can see Ctrl-C, so it keeps watch while the others finish.
    if (!is_helper) {
      loop.guard([&] { wait_until(loop.mutex, loop.idle, [&] { return loop.working == 0; }); });
    }
    running_loop = nullptr;
    is_helper = false;
  });
  if (loop.error) std::rethrow_exception(loop.error);
}

void parallel_ordered(Index n, const Task& produce, const Task& consume) {
  std::atomic<Index> turn{0};
  std::mutex mutex;
  std::condition_variable changed;
  parallel_for(n, [&](Index i) {
    produce(i);
    // The turn mostly comes sooner than a sleeping thread would wake.
    for (int spin = 0; spin < 2000 && turn != i; ++spin) std::this_thread::yield();
    wait_until(mutex, changed, [&] { return turn == i; });
    consume(i);
    std::lock_guard lock(mutex);
    ++turn;
    changed.notify_all();
  });
}

int thread_count() {
  if (running_loop) return 1;
  if (requested_threads > 0) return requested_threads;
  static const int from_environment = [] {
    const char* setting = std::getenv("OMP_NUM_THREADS");
    return setting ? std::atoi(setting) : 0;
  }();
#ifdef _OPENMP
  // OpenMP's own default ignores quotas; any other value is someone's choice.
  const int limit = omp_get_max_threads();
  if (from_environment > 0 || limit != omp_get_num_procs()) return limit;
  return std::min(limit, usable_cpus);
#else
  return from_environment > 0 ? from_environment : usable_cpus;
#endif
}

int set_thread_count(int n) { return std::exchange(requested_threads, n); }
void set_usable_cpus(int n) { usable_cpus = std::max(n, 1); }
void set_interrupt_poll(void (*poll)()) { interrupt_poll = poll; }

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

}  // namespace bovw
