#include "cpu/threads.h"

#include <gmock/gmock.h>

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

}  // namespace
}  // namespace parity::cpu
