#include "execution/running.h"

#include "execution/failure.h"

namespace parity {

RunningBackend start_running(const BackendSpec& spec, const BackendFactory& start,
                             std::optional<Claim> precision) {
  std::unique_ptr<Backend> backend = start(spec);
  BackendInfo info = backend->info();
  if (precision) info.claim_reason.clear();
  return {{.spec = spec,
           .info = std::move(info),
           .precision = precision.value_or(backend->precision())},
          std::move(backend)};
}

BackendFactory in_own_processes(BackendFactory start, Seconds timeout) {
  return [start = std::move(start), timeout](const BackendSpec& spec) {
    return start_isolated(spec, start, timeout);
  };
}

Answer answer_of(Backend& backend, const Part& part) {
  Answer answer;
  try {
    auto ran = backend.prepare(part.model)->run(part.feeds);
    HostValues& values = ran.values;
    answer.fell_back = ran.places && ran.places->on_device.empty();
    require(std::ssize(values) == part.graph().output_size(), "the backend gave ", values.size(),
            " outputs, and the model has ", part.graph().output_size());
    answer.values = std::move(values);
  } catch (const std::exception& error) {
    record_failure(error, answer.failure);
  }
  return answer;
}

}  // namespace parity
