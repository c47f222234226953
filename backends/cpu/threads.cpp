#include "cpu/threads.h"

#include <hwy/contrib/thread_pool/thread_pool.h>
#include <unistd.h>

#include <algorithm>

#include "core/shape.h"

namespace parity::cpu {
namespace {

int thread_count = 1;

// Threads do not survive a fork, so a child leaves its parent's pool behind and starts its own.
hwy::ThreadPool& pool() {
  static hwy::ThreadPool* current = nullptr;
  static pid_t owner = 0;
  if (owner != getpid() || current->NumWorkers() != thread_count) {
    if (owner == getpid()) delete current;
    current = new hwy::ThreadPool(thread_count - 1);
    owner = getpid();
  }
  return *current;
}

}  // namespace

void set_thread_count(int count) {
  thread_count = std::clamp(count, 1, static_cast<int>(hwy::ThreadPool::MaxThreads()) + 1);
}

void run_tasks(int64_t count, const std::function<void(int64_t)>& task) {
  if (count > 1 && thread_count > 1) {
    return pool().Run(
        0, count, [&](uint64_t index, size_t /*worker*/) { task(static_cast<int64_t>(index)); });
  }
  for (int64_t index = 0; index < count; ++index) task(index);
}

void run_ranges(int64_t count, int64_t elements_each,
                const std::function<void(int64_t, int64_t)>& work) {
  const int64_t length = ceil_div(kElementsPerTask, elements_each);
  run_tasks(ceil_div(count, length),
            [&](int64_t task) { work(task * length, std::min(count, (task + 1) * length)); });
}

}  // namespace parity::cpu
