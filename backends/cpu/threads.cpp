#include "cpu/threads.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "core/shape.h"

namespace parity::cpu {
namespace {

// Waking a thread takes longer than most primitives, so an idle one waits this long awake. After
// that it sleeps, and leaves its core to other backends and workers.
constexpr std::chrono::microseconds kWakefulWait{300};

thread_local bool is_in_task = false;

// The caller works too, and never waits for a helper that has not begun. Libraries' pools either
// always spin, always sleep, or hang after a fork.
class Team {
 public:
  explicit Team(int size) {
    for (int member = 1; member < size; ++member)
      helpers_.emplace_back([this, member] { serve(member); });
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { offer(kDisbanded); }

  int size() const { return static_cast<int>(helpers_.size()) + 1; }

  void run(int32_t count, const std::function<void(int64_t)>& task) {
    task_ = &task;
    unfinished_ = count;
    offer({0, count});
    work(0);
    for (int spins = 0; unfinished_ > 0; ++spins) {
      // By then the helper may be waiting for this very core.
      spins < 1000 ? hwy::Pause() : std::this_thread::yield();
    }
  }

 private:
  struct alignas(8) Range {
    int32_t begin;
    int32_t end;
  };
  static constexpr Range kDisbanded{0, -1};

  void offer(Range tasks) {
    unclaimed_ = tasks;
    unclaimed_.notify_all();
  }

  // Members take from opposite ends, so that each tends to meet what it wrote last time.
  void work(int member) {
    const bool is_front = member % 2 == 0;
    for (Range left = unclaimed_; left.begin < left.end;) {
      const Range rest =
          is_front ? Range{left.begin + 1, left.end} : Range{left.begin, left.end - 1};
      if (!unclaimed_.compare_exchange_weak(left, rest)) continue;
      is_in_task = true;
      (*task_)(is_front ? left.begin : rest.end);
      is_in_task = false;
      --unfinished_;
      left = unclaimed_;
    }
  }

  void serve(int member) {
    using Clock = std::chrono::steady_clock;
    Clock::time_point bedtime;
    for (Range left = unclaimed_; left.end != kDisbanded.end; left = unclaimed_) {
      if (left.begin < left.end) {
        work(member);
      } else if (Clock::now() < bedtime) {
        hwy::Pause();
        continue;
      } else {
        unclaimed_.wait(left);
      }
      bedtime = Clock::now() + kWakefulWait;
    }
  }

  const std::function<void(int64_t)>* task_ = nullptr;
  std::atomic<Range> unclaimed_{Range{0, 0}};
  std::atomic<int32_t> unfinished_ = 0;
  std::vector<std::jthread> helpers_;
};

int wanted_size = 1;

// Threads do not survive a fork, so a child leaves its parent's team behind and starts its own.
Team& team() {
  static Team* current = nullptr;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
  if (current == nullptr || current->size() != wanted_size) {
    delete current;
    current = new Team(wanted_size);
  }
  return *current;
}

}  // namespace

void set_thread_count(int count) { wanted_size = std::max(count, 1); }
int thread_count() { return is_in_task ? 1 : wanted_size; }

void run_tasks(int64_t count, const std::function<void(int64_t)>& task) {
  if (count > 1 && count <= INT32_MAX && thread_count() > 1)
    return team().run(static_cast<int32_t>(count), task);
  for (int64_t index = 0; index < count; ++index) task(index);
}

void run_ranges(int64_t count, int64_t elements_each,
                const std::function<void(int64_t, int64_t)>& work) {
  const int64_t length = ceil_div(kElementsPerTask, elements_each);
  if (count > 0 && count <= length) return work(0, count);
  run_tasks(ceil_div(count, length),
            [&](int64_t task) { work(task * length, std::min(count, (task + 1) * length)); });
}

}  // namespace parity::cpu
