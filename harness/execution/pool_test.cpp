#include "execution/pool.h"

#include <gtest/gtest.h>

#include <set>
#include <thread>

namespace parity {
namespace {

// A pool whose workers tell their process ids, and then pause. It gathers those in `workers`.
Pool pool_of(int64_t tasks, Seconds start, Seconds pause, std::set<std::string>& workers) {
  const auto perform = [=](const std::string&, const Worker::Tell& tell) {
    tell(std::to_string(getpid()));
    std::this_thread::sleep_for(pause);
  };
  return {.most_workers = 16,
          .tasks = tasks,
          .start_worker =
              [=] {
                std::this_thread::sleep_for(start);
                return Worker{.perform = perform};
              },
          .on_ready = [](const std::string&) {},
          .next_task = [left = tasks](bool is_ahead) mutable -> std::optional<Task> {
            if (is_ahead || left == 0) return std::nullopt;
            return Task{--left, "work"};
          },
          .on_message =
              [&workers](int64_t, const std::string& worker) {
                workers.insert(worker);
                return std::nullopt;
              }};
}

TEST(Pool, StartsFewWorkersForWorkThatIsShorterThanTheirStart) {
  std::set<std::string> workers;
  pool_of(64, Seconds(1), Seconds(0.01), workers).run();
  EXPECT_LE(workers.size(), 4);
}

TEST(Pool, StartsEveryWorkerForLongWork) {
  std::set<std::string> workers;
  Pool pool = pool_of(64, Seconds(0), Seconds(600), workers);
  const Clock::time_point limit = deadline_after(Seconds(60));
  pool.should_stop = [&] { return workers.size() == 16 || Clock::now() > limit; };
  pool.run();
  EXPECT_EQ(workers.size(), 16);
}

}  // namespace
}  // namespace parity
