#pragma once

#include <cstdint>
#include <functional>

namespace parity::cpu {

// Less work than this, in elements, is not worth handing to another thread.
inline constexpr int64_t kElementsPerTask = 1 << 14;

void set_thread_count(int count);
int thread_count();

// Runs task(0) to task(count - 1), which must not throw. A task has one thread for any tasks of its
// own. Callers split their work by its size alone, so that results do not depend on the number of
// threads.
void run_tasks(int64_t count, const std::function<void(int64_t)>& task);

// Runs work(begin, end) over [0, count), in ranges that are each worth a task.
void run_ranges(int64_t count, int64_t elements_each,
                const std::function<void(int64_t, int64_t)>& work);

}  // namespace parity::cpu
