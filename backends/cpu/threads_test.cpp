#include "cpu/threads.h"

#include <gmock/gmock.h>

#include <thread>
#include <vector>

namespace parity::cpu {
namespace {

TEST(Threads, RunEachTaskOnce) {
  for (const int threads : {1, 5, 2}) {
    set_thread_count(threads);
    for (int round = 0; round < 500; ++round) {
      std::vector<int> runs(round % 9);
      run_tasks(std::ssize(runs), [&](int64_t task) { ++runs[task]; });
      ASSERT_THAT(runs, testing::Each(1));
    }
  }
}

TEST(Threads, KeepATasksOwnTasksOnItsThread) {
  set_thread_count(3);
  std::vector<int> runs_at_home(8);
  run_tasks(std::ssize(runs_at_home), [&](int64_t task) {
    const std::thread::id home = std::this_thread::get_id();
    run_tasks(100, [&](int64_t) { runs_at_home[task] += std::this_thread::get_id() == home; });
  });
  EXPECT_THAT(runs_at_home, testing::Each(100));
  EXPECT_EQ(thread_count(), 3);
}

}  // namespace
}  // namespace parity::cpu
