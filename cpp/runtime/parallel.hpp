// The one parallel loop. It owns threads, exceptions and interruption; a kernel supplies only
// tasks.
//
// Results are repeatable when the tasks are fixed by the data, never by the number of threads.
// A loop inside a task runs on that task's thread, so a batch is parallel over its images and a
// lone image over its tiles, with the same code.
#pragma once

#include <functional>

#include "runtime/view.hpp"

namespace bovw {

using Task = std::function<void(Index)>;

// Runs task(0) ... task(n - 1), handed out in that order. The first exception stops the loop and is
// rethrown. Interruption is noticed between tasks, so keep each well under a second, or call
// check_interrupt() inside it.
void parallel_for(Index n, const Task& task);

// Runs produce(i) in parallel, then consume(i) on the same thread, one at a time and in order of i.
// That gives a reduction a fixed order while other threads go on producing.
void parallel_ordered(Index n, const Task& produce, const Task& consume);

// Throws if the user has interrupted, or if another task of the running loop has failed.
void check_interrupt();

// `poll` throws when the user has interrupted. Only threads that start a loop call it.
void set_interrupt_poll(void (*poll)());

// Threads that a loop started here would use: 1 inside a task.
int thread_count();

// Sets the count for loops that this thread starts, 0 for the default. Returns the old setting.
int set_thread_count(int n);

// The CPUs that the process may really use (a container's quota). Explicit settings exceed it.
void set_usable_cpus(int n);

bool has_openmp();

}  // namespace bovw
