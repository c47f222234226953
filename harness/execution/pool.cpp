#include "execution/pool.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/progress.h"
#include "external/remote.h"
#include "files/files.h"

namespace parity {
namespace {

// A signal that comes just before a wait begins does not end that wait.
constexpr Seconds kLongestWait{0.2};

// Workers start in turn where each opens a GPU, which can take longer than a whole suite's work.
constexpr size_t kFirstWorkers = 4;
// The workers are doubled once the work that is left would take this many times their last start.
constexpr double kWorkPerStart = 4;

// The first byte of each frame from a worker.
enum class Word : char {
  Ready = 'r',
  Failed = 'f',
  Message = 'm',
  Progress = 'p',
  Done = 'd',
  Retire = 'x',
};

void serve_tasks(const Pool& pool, const Channel& channel) {
  const auto say = [&](Word word, const std::string& text = "") {
    channel.send(static_cast<char>(word) + text);
  };
  try {
    const Worker worker = pool.start_worker();
    say(Word::Ready, worker.greeting);
    if (worker.describe_progress) {
      listen_to_progress(
          [&](const std::string& text) { say(Word::Progress, worker.describe_progress(text)); });
    }
    while (true) {
      const std::string request = channel.receive();
      if (!worker.is_fit()) return say(Word::Retire);
      forget_own_output();
      restart_progress();
      worker.perform(request, [&](const std::string& text) { say(Word::Message, text); });
      say(Word::Done);
    }
  } catch (const UsageError& error) {
    say(Word::Failed, error.what());
  }
}

struct Slot {
  std::unique_ptr<ChildProcess> process;
  bool is_ready = false;
  Clock::time_point deadline;
  std::optional<Task> task;
  std::optional<Task> next;      // Sent ahead, so that the worker need not wait for it.
  std::optional<Task> reserved;  // To be the worker's first task.
  std::optional<int64_t> previous_task;

  bool is_awaited() const { return task || !is_ready; }
};

class Foreman {
 public:
  explicit Foreman(const Pool& pool)
      : pool_(pool), most_workers_(std::clamp<int64_t>(pool.tasks, 1, pool.most_workers)) {}

  void run() {
    grow_to(kFirstWorkers);
    while (!pool_.should_stop()) {
      for (Slot& slot : slots_) assign(slot);
      const auto is_busy = [](const Slot& slot) { return slot.task || slot.reserved; };
      const bool has_idle = std::ranges::any_of(slots_, &Slot::is_ready);
      if (has_idle && std::ranges::none_of(slots_, is_busy)) return;
      if (pays_to_grow()) grow_to(2 * slots_.size());
      wait();
    }
  }

 private:
  // The time since the pool last grew.
  struct Spell {
    Clock::time_point began = Clock::now();
    std::optional<Clock::time_point> all_ready;
    int64_t done_by_then = 0;
  };

  void grow_to(size_t workers) {
    spell_ = {};
    while (slots_.size() < std::min(workers, most_workers_)) start_worker(slots_.emplace_back());
  }

  void note_ready(Slot& slot) {
    slot.is_ready = true;
    if (spell_.all_ready || !std::ranges::all_of(slots_, &Slot::is_ready)) return;
    spell_.all_ready = Clock::now();
    spell_.done_by_then = done_;
  }

  bool pays_to_grow() const {
    if (slots_.size() == most_workers_ || !spell_.all_ready) return false;
    const Seconds start = *spell_.all_ready - spell_.began;
    const Seconds worked = Clock::now() - *spell_.all_ready;
    const auto begun = static_cast<double>(done_ - spell_.done_by_then + std::ssize(slots_));
    const auto left = static_cast<double>(pool_.tasks - done_ - std::ssize(slots_));
    // The first tasks are slow, and say little of the rest.
    return worked >= start && worked * left / begun >= kWorkPerStart * start;
  }

  Clock::time_point deadline(Seconds least = {}) const {
    return pool_.timeout ? deadline_after(std::max(*pool_.timeout, least))
                         : Clock::time_point::max();
  }

  void start_worker(Slot& slot) {
    slot = {.reserved = std::move(slot.reserved)};
    slot.process = std::make_unique<ChildProcess>(
        [&](const Channel& channel) { serve_tasks(pool_, channel); });
    slot.deadline = deadline(kLongestStart);
  }

  void assign(Slot& slot) {
    if (slot.is_ready && !slot.task) {
      begin(slot, slot.reserved ? std::exchange(slot.reserved, std::nullopt) : take());
      send(slot, slot.task);
    }
    if (slot.task && !slot.next) send(slot, slot.next = pool_.next_task(true));
  }

  std::optional<Task> take() {
    if (handed_back_.empty()) return pool_.next_task(false);
    Task task = std::move(handed_back_.front());
    handed_back_.pop_front();
    return task;
  }

  void hand_back(std::optional<Task>& task) {
    if (task) handed_back_.push_front(*std::exchange(task, std::nullopt));
  }

  void begin(Slot& slot, std::optional<Task> task) const {
    slot.task = std::move(task);
    slot.deadline = deadline();
  }

  static void send(const Slot& slot, const std::optional<Task>& task) {
    try {
      if (task) slot.process->channel().send(task->request);
    } catch (const Disconnected&) {
      // listen() finds that out, after the messages that say what the worker was doing.
      return;
    }
  }

  void wait() {
    std::vector<Channel> channels;
    Clock::time_point until = deadline_after(kLongestWait);
    for (const Slot& slot : slots_) {
      channels.push_back(slot.process->channel());
      if (slot.is_awaited()) until = std::min(until, slot.deadline);
    }
    if (const auto speaker = wait_for_any(channels, until)) listen(slots_[*speaker]);
    for (Slot& slot : slots_) {
      const bool is_late = slot.is_awaited() && Clock::now() > slot.deadline;
      if (is_late && !wait_for_any({&slot.process->channel(), 1}, Clock::now()))
        lose(slot, slot.process->kill(), true);
    }
  }

  void listen(Slot& slot) {
    std::string frame;
    try {
      frame = slot.process->channel().receive();
    } catch (const Disconnected&) {
      frame.clear();  // No process may be started from here.
    }
    if (frame.empty()) return lose(slot, slot.process->wait(), false);
    const auto word = static_cast<Word>(frame.front());
    frame.erase(0, 1);
    if (word != Word::Progress) slot.deadline = deadline();
    switch (word) {
      case Word::Ready:
        note_ready(slot);
        if (!std::exchange(has_started_, true)) pool_.on_ready(frame);
        return;
      case Word::Failed:
        throw UsageError(frame);
      case Word::Message:
        if (const auto death = pool_.on_message(slot.task.value().id, frame))
          lose(slot, *death, false);
        return;
      case Word::Progress:
        if (slot.task) pool_.on_progress(slot.task->id, frame);
        return;
      case Word::Done:
        ++done_;
        slot.previous_task = slot.task.value().id;
        begin(slot, std::exchange(slot.next, std::nullopt));
        return pool_.on_done(*slot.previous_task);
      case Word::Retire:
        hand_back(slot.next);
        hand_back(slot.task);
        return start_worker(slot);
    }
  }

  // The worker has died, or has been killed for taking too long.
  void lose(Slot& slot, const Death& death, bool timed_out) {
    require<UsageError>(slot.is_ready,
                        "the backends cannot start: ", timed_out ? "they hang" : death.description,
                        "\n", death.output);
    hand_back(slot.next);
    if (slot.task)
      slot.reserved = pool_.on_lost(slot.task->id, {death, timed_out, slot.previous_task});
    start_worker(slot);
  }

  const Pool& pool_;
  size_t most_workers_;
  std::vector<Slot> slots_;
  Spell spell_;
  int64_t done_ = 0;
  std::deque<Task> handed_back_;
  bool has_started_ = false;
};

}  // namespace

void Pool::run() const { Foreman(*this).run(); }

}  // namespace parity
