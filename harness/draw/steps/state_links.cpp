#include "draw/steps/state_links.h"

#include <re2/re2.h>

#include "cases/input_dims.h"
#include "cases/signature.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

using Info = onnx::ValueInfoProto;

// In lower case, with a space on each side of each word or number.
std::string words_of(std::string name) {
  static const RE2 capital("([a-z])([A-Z])");
  static const RE2 number(R"((\d+))");
  static const RE2 gap("[^a-z0-9]+");
  RE2::GlobalReplace(&name, capital, R"(\1 \2)");
  RE2::GlobalReplace(&name, number, R"( \1 )");
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  name = " " + name + " ";
  RE2::GlobalReplace(&name, gap, " ");
  return name;
}

// Without the words that only say which end of a link it is.
std::string stem_of(std::string words) {
  static const RE2 side(
      " (?:past|present|prev|previous|old|new|next|in|out|input|output|initial|init|final|updated|"
      "y|n|key values) ");
  static const RE2 space(" ");
  while (RE2::Replace(&words, side, " ")) {
  }
  RE2::GlobalReplace(&words, space, "");
  return words;
}

bool are_named_as_pair(const std::string& input, const std::string& output) {
  static const RE2 of_state(
      " (?:past|present|prev|previous|new|next|states?|cached?|memory|mems?|hidden|cell|h|c|hn|cn)"
      " ");
  const std::string before = words_of(input);
  const std::string after = words_of(output);
  const std::string stem = stem_of(before);
  const std::string other = stem_of(after);
  // That is what a transformer's block calls its data.
  if (stem == "hiddenstates" || !RE2::PartialMatch(before + after, of_state)) return false;
  const std::string unnumbered = stem.ends_with('0') ? stem.substr(0, stem.size() - 1) : stem;
  return other == stem || other == unnumbered + "n" ||
         (other == unnumbered && after.ends_with(" n "));
}

// Whether the declared types let one become the other.
bool fits(const Info& input, const Info& output) {
  if (!input.type().has_tensor_type() || !output.type().has_tensor_type()) return false;
  const auto& before = input.type().tensor_type();
  const auto& after = output.type().tensor_type();
  const auto can_be_equal = [](const auto& a, const auto& b) {
    return a.dim_value() <= 0 || b.dim_value() <= 0 || a.dim_value() == b.dim_value();
  };
  return before.elem_type() == after.elem_type() &&
         before.elem_type() != onnx::TensorProto::STRING &&
         (!before.has_shape() || !after.has_shape() ||
          std::ranges::equal(before.shape().dim(), after.shape().dim(), can_be_equal));
}

bool grows_along(const std::string& past, const Info& input, const Info& output) {
  const auto& before = input.type().tensor_type().shape().dim();
  const auto& after = output.type().tensor_type().shape().dim();
  const auto is_alike = [&](const auto& a, const auto& b) {
    return a.dim_param() == past ? !b.dim_param().empty() && b.dim_param() != past
                                 : a.dim_param() == b.dim_param() && a.dim_value() == b.dim_value();
  };
  return std::ranges::count(before, past, &onnx::TensorShapeProto::Dimension::dim_param) == 1 &&
         std::ranges::equal(before, after, is_alike);
}

}  // namespace

std::vector<StateLink> find_state_links(const onnx::GraphProto& graph, const StepChoices& choices) {
  std::vector<StateLink> links;
  const std::vector<const Info*> inputs = required_inputs(graph);
  const auto link_where = [&](const std::function<bool(const Info&, const Info&)>& are_pair) {
    for (const Info* input : inputs) {
      for (const Info& output : graph.output()) {
        if (std::ranges::count(links, input->name(), &StateLink::input) > 0) break;
        if (std::ranges::count(links, output.name(), &StateLink::output) == 0 &&
            fits(*input, output) && are_pair(*input, output))
          links.push_back({input->name(), output.name()});
      }
    }
  };
  link_where([&](const Info& input, const Info& output) {
    const auto given = choices.state.find(input.name());
    return given != choices.state.end() && given->second == output.name();
  });
  link_where([](const Info& input, const Info& output) {
    return are_named_as_pair(input.name(), output.name());
  });
  if (const auto cache = links.empty() ? find_kv_cache(graph) : std::nullopt) {
    link_where([&](const Info& input, const Info& output) {
      return grows_along(cache->past, input, output);
    });
  }
  // With nothing else to feed, it is no stream.
  if (links.size() == inputs.size() && choices.state.empty()) links.clear();
  return links;
}

void check_step_choices(const std::vector<Model>& models, const StepChoices& choices) {
  std::vector<StateLink> all;
  for (const Model& model : models)
    std::ranges::copy(find_state_links(model.proto->graph(), choices), std::back_inserter(all));
  for (const auto& [input, output] : choices.state) {
    const auto is_it = [&](const StateLink& link) {
      return link.input == input && link.output == output;
    };
    require<UsageError>(std::ranges::any_of(all, is_it), "--state ", input, '=', output,
                        ": no model has such an input and output, with one type and shape");
  }
  require<UsageError>(!all.empty(),
                      "there is nothing to generate with: no model has a cache or other state that "
                      "its names show; name it with --state INPUT=OUTPUT");
}

}  // namespace parity
