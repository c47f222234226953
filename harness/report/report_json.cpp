#include "report/report_json.h"

#include <cmath>

#include "files/json.h"
#include "report/digest.h"
#include "report/failure_text.h"
#include "report/telling.h"

namespace parity {
namespace {

constexpr int kSchema = 1;

// Each struct lists its fields once, in fields(). These two walk that list.
struct Writer {
  Json json = Json::object();

  template <class T>
  void always(const char* key, const T& value);
  template <class T>
  void required(const char* key, const T& value) {
    always(key, value);
  }
  // Left out when it is null or false, or an empty list or string.
  template <class T>
  void if_any(const char* key, const T& value) {
    if constexpr (requires { value.empty(); }) {
      if (!value.empty()) always(key, value);
    } else if (value) {
      always(key, value);
    }
  }
};

struct Reader {
  const Json& json;

  template <class T>
  void required(const char* key, T& value);
  template <class T>
  void always(const char* key, T& value) {
    if (json.contains(key)) required(key, value);
  }
  template <class T>
  void if_any(const char* key, T& value) {
    always(key, value);
  }
};

template <class T, class U>
concept Is = std::same_as<std::remove_const_t<T>, U>;

void fields(auto& io, Is<NodeRef> auto& node) {
  io.required("name", node.name);
  io.required("op", node.op);
}

void fields(auto& io, Is<OpUse> auto& use) {
  io.required("op", use.op);
  io.always("version", use.version);
  io.always("type", use.type);
  io.always("placement", use.placement);
}

void fields(auto& io, Is<OpInput> auto& input) {
  io.required("op", input.op);
  io.required("input", input.input);
}

void fields(auto& io, Is<WrongElement> auto& element) {
  io.always("index", element.index);
  io.always("got", element.got);
  io.always("want", element.want);
  io.always("absolute_error", element.absolute_error);
  io.always("relative_error", element.relative_error);
  io.always("ulp_error", element.ulp_error);
}

void fields(auto& io, Is<ElementErrors> auto& errors) {
  io.always("count", errors.count);
  io.always("wrong", errors.wrong);
  io.always("non_finite", errors.non_finite);
  io.always("error_ratio", errors.worst_ratio);
  io.always("worst", errors.worst);
  io.always("histogram", errors.histogram);
  io.if_any("largest_absolute", errors.largest_absolute);
  io.if_any("largest_relative", errors.largest_relative);
}

void fields(auto& io, Is<Drift> auto& drift) {
  io.required("kind", drift.kind);
  io.required("found", drift.found);
  io.required("allowed", drift.allowed);
}

void fields(auto& io, Is<Tracing> auto& tracing) {
  io.required("nodes", tracing.nodes);
  io.required("sessions", tracing.sessions);
  io.required("tied", tracing.is_tied);
}

void fields(auto& io, Is<NodePlaces> auto& places) {
  io.required("device", places.on_device);
  io.required("cpu", places.on_cpu);
}

void fields(auto& io, Is<TriedSet> auto& set) {
  io.required("name", set.name);
  io.if_any("dims", set.dims);
  io.required("shapes", set.shapes);
  io.if_any("values", set.values);
  io.required("count", set.count);
  io.required("traced", set.is_traced);
}

void fields(auto& io, Is<Share> auto& share) {
  io.required("reached", share.reached);
  io.required("total", share.total);
}

void fields(auto& io, Is<Reach> auto& reach) {
  io.required("nodes", reach.nodes);
  io.required("branches", reach.branches);
  io.required("sides", reach.sides);
  io.required("table_rows", reach.table_rows);
  io.if_any("unreached", reach.unreached);
}

void fields(auto& io, Is<Tried> auto& tried) {
  io.required("sets", tried.sets);
  io.required("runs", tried.runs);
  io.if_any("reach", tried.reach);
  io.if_any("notes", tried.notes);
}

void fields(auto& io, Is<StepDivergence> auto& step) {
  io.required("kl", step.kl);
  io.required("top_token", step.top_token);
  io.required("rows", step.rows);
}

void fields(auto& io, Is<Generation> auto& generation) {
  io.required("steps", generation.steps);
  io.if_any("prompt_lengths", generation.prompt_lengths);
  io.if_any("tokens", generation.tokens);
  io.if_any("others", generation.others);
  io.required("equals_one_pass", generation.equals_one_pass);
  io.if_any("wrong_step", generation.wrong_step);
  io.if_any("notes", generation.notes);
  io.if_any("divergences", generation.divergences);
}

void fields(auto& io, Is<Account> auto& account) {
  io.if_any("when", account.when);
  io.if_any("output", account.output);
  io.if_any("found", account.found);
  io.if_any("got", account.got);
  io.if_any("want", account.want);
  io.if_any("how_far", account.how_far);
  io.if_any("why", account.why);
  io.if_any("to_do", account.to_do);
}

void fields(auto& io, Is<Trigger> auto& trigger) {
  io.if_any("right", trigger.right);
  io.required("wrong", trigger.wrong);
}

void fields(auto& io, Is<Difference> auto& difference) {
  io.always("output", difference.output);
  io.required("cause", difference.cause);
  io.always("message", difference.message);
  io.if_any("type", difference.type);
  io.if_any("storage", difference.storage);
  io.if_any("elements", difference.elements);
  io.if_any("drift", difference.drift);
}

void fields(auto& io, Is<ToleranceOverride> auto& custom) {
  io.required("rtol", custom.tolerance.relative);
  io.required("atol", custom.tolerance.absolute);
  io.always("reason", custom.reason);
  io.if_any("command_line", custom.is_from_command_line);
}

// The verdict stands apart, as the result's "gradient".
void fields(auto& io, Is<GradientResult> auto& gradient) {
  io.always("message", gradient.message);
  io.if_any("node", gradient.node);
  io.if_any("checked", gradient.checked);
}

void fields(auto& io, Is<NodeError> auto& error) {
  io.required("node", error.node);
  io.always("own", error.own);
  io.if_any("inherited", error.inherited);
}

void fields(auto& io, Is<CorrectBits> auto& bits) {
  io.required("count", bits.count);
  io.required("type", bits.type);
}

void fields(auto& io, Is<ModelFacts> auto& model) {
  io.always("ops", model.ops);
  io.always("types", model.types);
  io.always("opset", model.opset);
}

void fields(auto& io, Is<Discovery> auto& discovery) {
  io.required("graph", discovery.graph);
  io.required("graphs", discovery.graphs);
  io.required("witnesses", discovery.witnesses);
}

void fields(auto& io, Is<Picture> auto& picture) {
  io.required("shape", picture.shape);
  io.required("low", picture.low);
  io.required("high", picture.high);
  io.required("want", picture.want);
  io.required("got", picture.got);
  io.if_any("want_non_finite", picture.want_non_finite);
  io.if_any("got_non_finite", picture.got_non_finite);
  io.required("rms", picture.rms);
  io.required("split", picture.split);
  io.required("rows", picture.rows);
  io.required("columns", picture.columns);
  io.if_any("heat", picture.heat);
  io.if_any("fine_heat", picture.fine_heat);
  io.if_any("fine_range", picture.fine_range);
}

void fields(auto& io, Is<ViewNode> auto& shown) {
  fields(io, shown.node);
  io.required("inputs", shown.inputs);
  io.if_any("at_fault", shown.is_at_fault);
  io.if_any("tensor", shown.tensor);
  io.if_any("own", shown.own);
  io.if_any("total", shown.total);
  io.if_any("own_picture", shown.own_picture);
  io.if_any("total_picture", shown.total_picture);
}

void fields(auto& io, Is<ModelView> auto& view) { io.required("nodes", view.nodes); }

void fields(auto& io, Is<Closeness> auto& closeness) {
  io.required("sqnr", closeness.sqnr);
  io.required("cosine", closeness.cosine);
  io.if_any("top_k", closeness.top_k);
  io.required("largest_error", closeness.largest_error);
}

void fields(auto& io, Is<LayerResult> auto& layer) {
  io.required("node", layer.node);
  io.required("tensor", layer.tensor);
  io.required("counterpart", layer.counterpart);
  io.required("matched_by", layer.matched_by);
  io.required("state", layer.state);
  io.if_any("dtype_fault", layer.dtype_fault);
  io.if_any("note", layer.note);
  io.required("own", layer.own);
  io.if_any("total", layer.total);
  io.if_any("inherited_sqnr", layer.inherited_sqnr);
  io.if_any("effect_sqnr", layer.effect_sqnr);
}

void fields(auto& io, Is<Departure> auto& departure) {
  io.required("tensor", departure.tensor);
  io.required("counterpart", departure.counterpart);
  io.required("nodes", departure.nodes);
  io.if_any("skipped", departure.skipped);
  io.required("closeness", departure.closeness);
}

void fields(auto& io, Is<Repair> auto& repair) {
  io.required("path", repair.path);
  io.required("works", repair.works);
  io.required("finding", repair.finding);
  io.required("bytes_before", repair.bytes_before);
  io.required("bytes", repair.bytes);
  io.required("sqnr_before", repair.sqnr_before);
  io.required("sqnr", repair.sqnr);
}

void fields(auto& io, Is<OutputResult> auto& output) {
  io.required("name", output.name);
  io.required("counterpart", output.counterpart);
  io.required("closeness", output.closeness);
  io.if_any("top_label", output.top_label);
}

void fields(auto& io, Is<Proposal> auto& proposal) {
  io.required("nodes", proposal.nodes);
  io.required("sqnr", proposal.sqnr);
  io.required("minimal", proposal.is_minimal);
}

void fields(auto& io, Is<ModelComparison> auto& comparison) {
  io.required("baseline", comparison.baseline);
  io.required("data_set", comparison.data_set);
  io.if_any("imitates", comparison.imitates);
  io.required("top_k", comparison.top_k);
  io.required("tensors", comparison.tensors);
  io.required("outputs", comparison.outputs);
  io.required("layers", comparison.layers);
  io.if_any("proposal", comparison.proposal);
  io.if_any("repair", comparison.repair);
}

void fields(auto& io, Is<Result> auto& result) {
  io.required("case", result.case_id);
  io.required("backend", result.backend);
  io.required("verdict", result.verdict);
  io.always("parity", result.parity);
  io.always("placement", result.placement);
  io.always("cause", result.cause);
  io.always("node", result.node);
  io.if_any("optimizer", result.optimizer);
  io.if_any("needs", result.needs);
  auto gradient = result.gradient ? std::optional(result.gradient->verdict) : std::nullopt;
  io.always("gradient", gradient);
  io.always("message", result.message);
  io.if_any("failure", result.account);
  io.always("standing", result.standing);
  io.if_any("reason", result.reason);
  io.if_any("doubt", result.doubt);
  io.if_any("reference_at_fault", result.is_reference_at_fault);
  io.if_any("path", result.path);
  io.always("node_count", result.node_count);
  io.if_any("model", result.model);
  io.always("seconds", result.seconds);
  io.if_any("tolerance", result.tolerance);
  io.if_any("error_ratio", result.error_ratio);
  io.if_any("computed", result.is_computed);
  io.if_any("bits", result.bits);
  io.if_any("resolution", result.resolution);
  io.if_any("tracing", result.tracing);
  io.if_any("tried", result.tried);
  io.if_any("generation", result.generation);
  io.if_any("departure", result.departure);
  io.if_any("trigger", result.trigger);
  io.if_any("sequence", result.sequence);
  io.if_any("piece", result.piece);
  io.if_any("differences", result.differences);
  io.if_any("gradient_check", result.gradient);
  io.if_any("warnings", result.warnings);
  io.if_any("ops", result.ops);
  io.if_any("host_ops", result.host_ops);
  io.if_any("node_places", result.node_places);
  io.if_any("signal", result.signal);
  io.if_any("stderr", result.output);
  io.if_any("node_errors", result.node_errors);
  io.if_any("repro", result.repro);
  io.if_any("discovery", result.discovery);
  io.if_any("reference", result.reference);
  io.if_any("comparison", result.comparison);
  io.if_any("view", result.view);
  if constexpr (Is<std::remove_reference_t<decltype(io)>, Reader>) {
    if (gradient && !result.gradient) result.gradient.emplace();
    if (gradient) result.gradient->verdict = *gradient;
  }
}

void fields(auto& io, Is<BackendSpec> auto& spec) {
  io.required("name", spec.name);
  io.always("spec", spec.spec);
  io.if_any("options", spec.options);
}

void fields(auto& io, Is<Origin> auto& origin) {
  io.required("name", origin.name);
  io.always("flags", origin.flags);
}

void fields(auto& io, Is<BackendReport> auto& backend) {
  fields(io, backend.spec);
  io.always("device", backend.info.device.name);
  io.always("driver", backend.info.device.driver);
  io.always("emulates_gpu", backend.info.device.emulates_gpu);
  io.always("storage", backend.info.storage);
  io.always("precision", backend.precision);
  io.if_any("precision_reason", backend.info.claim_reason);
  io.if_any("origin", backend.origin);
}

void fields(auto& io, Is<Shard> auto& shard) {
  io.required("index", shard.index);
  io.required("count", shard.count);
}

void fields(auto& io, Is<CaseList> auto& cases) {
  io.required("count", cases.count);
  io.required("fingerprint", cases.fingerprint);
}

void fields(auto& io, Is<StaleEntry> auto& entry) {
  io.required("file", entry.file);
  io.required("case", entry.case_id);
}

void fields(auto& io, Is<HuntState> auto& hunt) {
  io.required("seed", hunt.seed);
  io.required("settings", hunt.settings);
  io.required("outcomes", hunt.outcomes);
  io.if_any("losses", hunt.losses);
}

// All but the results.
void fields(auto& io, Is<Report> auto& report) {
  io.always("version", report.version);
  io.always("complete", report.is_complete);
  io.always("shard", report.shard);
  io.always("case_list", report.case_list);
  io.always("flags", report.flags);
  io.always("reference", report.reference);
  io.always("backends", report.backends);
  io.always("onnx_ops", report.onnx_ops);
  io.if_any("stale_entries", report.stale_entries);
  io.if_any("hunt", report.hunt);
}

template <class T>
concept HasFields = requires(Writer& writer, const T& value) { fields(writer, value); };
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept ListToWalk = std::same_as<T, std::vector<typename T::value_type>> &&
                     (HasFields<typename T::value_type> || std::is_enum_v<typename T::value_type>);

template <class T>
Json encode(const T& value) {
  if constexpr (Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (std::is_enum_v<T> || std::same_as<T, Claim>) {
    return name_of(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    // JSON has no infinity.
    return std::isfinite(value) ? Json(value) : Json(value < 0 ? "-inf" : "inf");
  } else if constexpr (std::same_as<T, StorageTypes>) {
    Json storage = Json::object();
    for (const DType type : all_dtypes()) {
      if (value.of(type) != type) storage[name_of(type)] = name_of(value.of(type));
    }
    return storage;
  } else if constexpr (HasFields<T>) {
    Writer writer;
    fields(writer, value);
    return std::move(writer.json);
  } else if constexpr (ListToWalk<T>) {
    Json::array_t list;
    list.reserve(value.size());
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else {
    return value;
  }
}

template <std::same_as<DType> T>
T decode(const Json& json) {
  const auto type = dtype_named(json.get<std::string>());
  require(type.has_value(), json, " is not a type");
  return *type;
}

template <class T>
T decode(const Json& json) {
  T value{};
  if constexpr (Optional<T>) {
    if (!json.is_null()) value = decode<typename T::value_type>(json);
  } else if constexpr (std::same_as<T, Claim>) {
    value = claim_named(json.get<std::string>());
  } else if constexpr (std::is_enum_v<T>) {
    value = enum_named<T>(json.get<std::string>());
  } else if constexpr (std::is_floating_point_v<T>) {
    const bool is_infinite = json == "inf" || json == "-inf";
    value = is_infinite ? std::stod(json.get<std::string>()) : json.get<double>();
  } else if constexpr (std::same_as<T, StorageTypes>) {
    for (const auto& [type, storage] : json.items()) {
      value.set(decode<DType>(type), decode<DType>(storage));
    }
  } else if constexpr (HasFields<T>) {
    Reader reader{json};
    fields(reader, value);
  } else if constexpr (ListToWalk<T>) {
    const auto& items = json.get_ref<const Json::array_t&>();
    value.reserve(items.size());
    for (const Json& item : items) value.push_back(decode<typename T::value_type>(item));
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    value = integer_from(json, 0, std::numeric_limits<T>::max());
  } else {
    json.get_to(value);
  }
  return value;
}

template <class T>
void Writer::always(const char* key, const T& value) {
  json[key] = encode(value);
}

template <class T>
void Reader::required(const char* key, T& value) {
  value = decode<T>(json.at(key));
}

// Another program may write the required fields alone. What it leaves out must not read as a pass.
void check_and_complete(Report& report) {
  const auto [index, count] = report.shard;
  require(index >= 1 && index <= count, "there is no shard ", index, "/", count);
  std::set<std::string> names;
  for (const BackendReport& backend : report.backends) {
    require(names.insert(backend.spec.name).second, "two backends are called ", backend.spec.name);
  }
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (Result& result : report.results) {
    require(seen.emplace(result.case_id, result.backend).second, result.case_id,
            " has two results on ", result.backend);
    if (names.insert(result.backend).second) {
      report.backends.push_back({{result.backend, result.backend}});
    }
    if (result.standing == Standing::Clean && !result.is_clean()) {
      result.standing = Standing::Unexpected;
    }
  }
}

// With what follows from its other fields, so that no reader has to put that into words again.
Json published(const Report& report, const Result& result) {
  Json json = encode(result);
  json.erase("failure");
  if (result.is_clean() && result.is_as_expected()) return json;
  Json& failure = json["failure"] = encode(account_of(result));
  failure["what"] = what_is_wrong(result);
  failure["again"] = repeat_command(report, result);
  if (!result.is_as_expected()) failure["text"] = joined(failure_lines(report, result), "\n");
  return json;
}

}  // namespace

std::string to_json(const Report& report) {
  std::string text = str("{\n\"schema\": ", kSchema, ",\n");
  const Json head = encode(report);
  for (const auto& [key, value] : head.items())
    text += str('"', key, "\": ", to_text(value), ",\n");
  text += str("\"result_count\": ", report.results.size(), ",\n\"results\": [");
  for (const Result& result : report.results) {
    text += (&result == report.results.data() ? "\n" : ",\n") + to_text(published(report, result));
  }
  return text + "\n]\n}\n";
}

Report read_report(const fs::path& path) {
  return read_json_file<UsageError>(path, [](const Json& json) {
    check_schema(json, kSchema);
    auto report = decode<Report>(json);
    report.results = decode<std::vector<Result>>(json.at("results"));
    Reader{json}.always("result_count", report.written_results);
    check_and_complete(report);
    return report;
  });
}

std::string to_json(const Result& result) { return to_text(encode(result)); }
Result result_from_json(std::string_view text) { return decode<Result>(Json::parse(text)); }

std::string to_json(const std::vector<BackendReport>& backends) {
  return to_text(encode(backends));
}
std::vector<BackendReport> backends_from_json(std::string_view text) {
  return decode<std::vector<BackendReport>>(Json::parse(text));
}

}  // namespace parity
