#include "execution/adapter_check.h"

#include <onnx/onnx_pb.h>

#include <cstdlib>
#include <numeric>

#include "cases/model_file.h"
#include "execution/failure.h"
#include "execution/registry.h"
#include "judge/judge.h"
#include "report/sentences.h"

namespace parity {
namespace {

using CheckKind = CheckFinding::Kind;

struct ProbeRun {
  std::vector<HostTensor> inputs;
  std::vector<HostTensor> outputs;
};

struct Probe {
  std::string topic;
  Model model;
  std::vector<ProbeRun> runs;
  std::string advice;
  bool is_required = false;  // Otherwise `unsupported` is a fair answer.
};

// Some runtimes load one opset alone, and for most of those it is this.
constexpr int kProbeOpset = 13;

Model probe_model(const std::string& graph) {
  return parse_model(str(R"(<ir_version: 7, opset_import: ["": )", kProbeOpset, "]> g ", graph));
}

// Without the checks, which would refuse it.
template <class Edit>
Model edited(Model model, const Edit& edit) {
  auto proto = std::make_shared<onnx::ModelProto>(*model.proto);
  edit(*proto);
  model.proto = proto;
  return model;
}

HostTensor floats(const Shape& shape, const std::vector<float>& values) {
  return HostTensor::of(DType::Float32, shape, values);
}

Probe first_probe(const std::string& topic, const std::string& advice) {
  return {topic,
          probe_model("(float[2, 3] x) => (float[2, 3] y) { y = Relu (x) }"),
          {{{floats({2, 3}, {1, -2, 3, -4, 5, 6})}, {floats({2, 3}, {1, 0, 3, 0, 5, 6})}}},
          advice,
          true};
}

std::vector<Probe> float_probes() {
  Probe again = first_probe("a second run", "each run has inputs of its own");
  again.runs.push_back(
      {{floats({2, 3}, {9, 8, -7, 6, -5, 4})}, {floats({2, 3}, {9, 8, 0, 6, 0, 4})}});
  std::vector<float> many(1 << 18);
  std::iota(many.begin(), many.end(), 0.0F);
  const HostTensor large = floats({512, 512}, many);
  return {
      again,
      {"the order of inputs and outputs",
       probe_model("(float[1, 2] z, float[1, 2] a) => (float[1, 2] y, float[1, 2] b) "
                   "{ b = Add (z, a) y = Sub (z, a) }"),
       {{{floats({1, 2}, {5, 7}), floats({1, 2}, {1, 2})},
         {floats({1, 2}, {4, 5}), floats({1, 2}, {6, 9})}}},
       R"(outputs go in the order of prepare's "outputs")",
       true},
      {"a scalar",
       probe_model("(float x) => (float y) { y = Identity (x) }"),
       {{{floats({}, {3})}, {floats({}, {3})}}},
       "a scalar has the shape []"},
      {"an empty tensor",
       probe_model("(float[0, 2] x) => (float[0, 2] y) { y = Relu (x) }"),
       {{{floats({0, 2}, {})}, {floats({0, 2}, {})}}},
       R"(the shape is [0, 2] and the data is "": run it, or answer "unsupported")"},
      {"a tensor of 1 MiB",
       probe_model("(float[512, 512] x) => (float[512, 512] y) { y = Relu (x) }"),
       {{{large}, {large}}},
       "a line may be far longer than a reader's usual buffer",
       true},
  };
}

std::vector<Probe> type_probes(const StorageTypes& storage) {
  const auto identity = [](const char* name, const HostTensor& x) {
    return Probe{
        str(x.type(), " tensors, through Identity"),
        probe_model(str("(", name, "[2] x) => (", name, "[2] y) { y = Identity (x) }")),
        {{{x}, {x}}},
        R"(an output in another type needs "storage", and a type that it lacks is "unsupported")"};
  };
  const auto pair = [](DType type, double first, double second) {
    return HostTensor::of(type, {2}, std::vector{first, second}).stored_as(type);
  };
  // A double cannot carry the first, nor a float the second.
  const int64_t whole = storage.narrows(DType::Int64) ? 70000 : (int64_t{1} << 53) + 1;
  const double real = storage.narrows(DType::Float64) ? 1024 : 0.1;
  return {identity("int64", HostTensor::of(DType::Int64, {2}, Ints{-3, whole})),
          identity("int32", pair(DType::Int32, -3, 70000)),
          identity("uint8", pair(DType::UInt8, 3, 200)),
          identity("bool", pair(DType::Bool, 1, 0)),
          identity("float16", pair(DType::Float16, -1.5, 1024)),
          identity("double", pair(DType::Float64, -1.5, real)),
          identity("string", HostTensor::of_strings({2}, {"é\n\"", ""}))};
}

Probe external_data_probe(const fs::path& folder) {
  const HostTensor weight = floats({2}, {10, 20});
  write_file(folder / "weights.data",
             {reinterpret_cast<const char*>(weight.bytes().data()), weight.bytes().size()});
  Model model = edited(
      probe_model("(float[1, 2] x) => (float[1, 2] y) <float[2] w = {0, 0}> { y = Add (x, w) }"),
      [](onnx::ModelProto& proto) {
        onnx::TensorProto& tensor = *proto.mutable_graph()->mutable_initializer(0);
        tensor.clear_float_data();
        tensor.set_data_location(onnx::TensorProto::EXTERNAL);
        for (const auto& [key, value] :
             {std::pair{"location", "weights.data"}, {"offset", "0"}, {"length", "8"}}) {
          auto& entry = *tensor.add_external_data();
          entry.set_key(key);
          entry.set_value(value);
        }
      });
  model.folder = folder;
  return {"external data",
          model,
          {{{floats({1, 2}, {1, 2})}, {floats({1, 2}, {11, 22})}}},
          R"(hand "external_data" to the runtime, or answer "unsupported")"};
}

Result try_probe(Backend& backend, const Probe& probe) {
  Result result{.verdict = Verdict::Pass};
  const onnx::GraphProto& graph = probe.model.proto->graph();
  const Terms terms{.accuracy = {.custom = Tolerance{0, 0}}, .backend = {backend.info().storage}};
  try {
    const std::unique_ptr<Session> session = backend.prepare(probe.model);
    for (const auto& [inputs, outputs] : probe.runs) {
      Feeds feeds;
      for (const HostTensor& input : inputs)
        feeds.push_back({graph.input(feeds.size()).name(), input});
      const Judgement judgement =
          Judge({probe.model, feeds})
              .decide(session->run(feeds).values, {outputs.begin(), outputs.end()}, terms);
      if (!judgement.matches())
        return {.verdict = Verdict::Mismatch, .message = sentence(judgement)};
    }
  } catch (const std::exception& error) {
    record_failure(error, result);
  }
  return result;
}

std::string outcome_of(const Result& result) {
  return str(name_of(result.verdict), result.message.empty() ? "" : ": ", result.message,
             result.output.empty() ? "" : "; it printed: ", result.output);
}

CheckFinding expect_pass(Backend& backend, const Probe& probe) {
  const Result result = try_probe(backend, probe);
  if (result.verdict == Verdict::Pass) return {CheckKind::Ok, probe.topic};
  if (result.verdict == Verdict::Unsupported && !probe.is_required)
    return {CheckKind::Skipped, probe.topic, outcome_of(result)};
  const std::string advice = result.verdict == Verdict::Unsupported
                                 ? str("the check needs this model, of opset ", kProbeOpset)
                                 : probe.advice;
  return {CheckKind::Fault, probe.topic, str(outcome_of(result), " (", advice, ")")};
}

CheckFinding expect_unknown_op_to_be_unsupported(Backend& backend) {
  Probe probe = first_probe("an op that no runtime has", "");
  probe.model = edited(probe.model, [](onnx::ModelProto& proto) {
    proto.add_opset_import()->set_domain("org.example");
    proto.mutable_opset_import(1)->set_version(1);
    proto.mutable_graph()->mutable_node(0)->set_domain("org.example");
    proto.mutable_graph()->mutable_node(0)->set_op_type("NoSuchOp");
  });
  const Result result = try_probe(backend, probe);
  if (result.verdict == Verdict::Unsupported) return {CheckKind::Ok, probe.topic};
  return {CheckKind::Fault, probe.topic,
          outcome_of(result) + R"( (the answer must be "unsupported"))"};
}

CheckFinding expect_failure_to_be_told(Backend& backend) {
  const HostTensor x = floats({1, 3}, {1, 2, 3});
  const Probe probe{
      "a run that cannot succeed",
      probe_model("(float[1, N] a, float[1, M] b) => (float[1, K] y) { y = Add (a, b) }"),
      {{{x, floats({1, 2}, {1, 2})}, {x}}}};
  const Result result = try_probe(backend, probe);
  if (result.verdict == Verdict::Crash || result.verdict == Verdict::Timeout)
    return {CheckKind::Fault, probe.topic,
            outcome_of(result) + R"( (catch it, and answer "error"))"};
  Probe sound = probe;
  sound.runs = {{{x, x}, {floats({1, 3}, {2, 4, 6})}}};
  if (result.verdict == Verdict::Unsupported && try_probe(backend, sound).verdict == Verdict::Pass)
    return {CheckKind::Fault, probe.topic,
            outcome_of(result) + R"( (the model runs on other inputs, so answer "error"))"};
  // Whether the runtime notices is not the adapter's affair.
  if (result.verdict == Verdict::Pass || result.verdict == Verdict::Mismatch)
    return {CheckKind::Skipped, probe.topic, "it gave outputs for shapes that do not broadcast"};
  return {CheckKind::Ok, probe.topic};
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    require(mkdtemp(path_.data()) != nullptr, "cannot make a folder in ",
            fs::temp_directory_path());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

 private:
  std::string path_ = fs::temp_directory_path() / "onnx-parity-XXXXXX";
};

}  // namespace

void check_adapter(const BackendSpec& spec, Seconds timeout,
                   const std::function<void(const CheckFinding&)>& on_finding) {
  const std::unique_ptr<Backend> backend = start_isolated(spec, start_backend, timeout, timeout);
  const DeviceInfo device = backend->info().device;
  on_finding({CheckKind::Ok, "the handshake", str(device.driver, ", on ", device.name)});

  const CheckFinding first = expect_pass(
      *backend, first_probe("one Relu", "tensors are row-major and little-endian, in base64"));
  on_finding(first);
  if (first.kind == CheckKind::Fault)
    return on_finding({CheckKind::Skipped, "the other checks", "they would fail in the same way"});
  for (const auto& probes : {float_probes(), type_probes(backend->info().storage)}) {
    for (const Probe& probe : probes) on_finding(expect_pass(*backend, probe));
  }
  on_finding(expect_pass(*backend, external_data_probe(TemporaryFolder().path())));
  on_finding(expect_unknown_op_to_be_unsupported(*backend));
  on_finding(expect_failure_to_be_told(*backend));
  on_finding(expect_pass(
      *backend, first_probe("a model after a failure", "a failure must leave nothing behind")));
  std::optional<RemoteSetup> setup = adapter_setup(spec);
  if (!setup) return;
  setup->timeout = setup->start_timeout = timeout;
  const std::string fault = protocol_fault(*setup);
  on_finding({fault.empty() ? CheckKind::Ok : CheckKind::Fault,
              "unknown requests, and the end of input", fault});
}

}  // namespace parity
