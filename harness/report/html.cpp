#include "files/json.h"
#include "report/agreement.h"
#include "report/digest.h"
#include "report/forms.h"
#include "report/matrix.h"
#include "report/page.h"
#include "report/sentences.h"

// The page only draws. Its counts and groups come from the code that the other forms use.
namespace parity {
namespace {

Json positions(const Report& report, const std::vector<const Result*>& results) {
  Json::array_t list;
  list.reserve(results.size());
  for (const Result* result : results) list.emplace_back(result - report.results.data());
  return list;
}

Json cells_json(const Report& report, const MatrixCells& cells, bool is_op) {
  const auto score = [&](std::string_view state, const std::string& text, const auto& results) {
    return Json{{"state", state}, {"text", text}, {"results", positions(report, results)}};
  };
  Json list = Json::array();
  for (const MatrixCell& cell : cells) {
    Json& parts = list.emplace_back(Json::object());
    if (is_op || !cell.results.empty())
      parts["values"] =
          score(cell.state(), cell.text() + (cell.bits ? str(" (", *cell.bits, " bits)") : ""),
                cell.results);
    if (cell.gradients.empty()) continue;
    parts["gradient"] = score(cell.gradient_state(), cell.gradient_text(), cell.gradient_results);
  }
  return list;
}

std::string label_of(const Variant& variant) {
  if (variant.opset == 0) return variant.type.empty() ? "type and opset unknown" : variant.type;
  return str(variant.type, variant.type.empty() ? "" : ", ", "opset ", variant.opset);
}

Json matrix_json(const Report& report) {
  Json::array_t lines;
  for (const auto& [op, row] : feature_matrix(report)) {
    Json variants = Json::array();
    for (const auto& [variant, cells] : row.variants) {
      variants.push_back({{"label", label_of(variant)},
                          {"cells", cells_json(report, cells, variant != Variant{})}});
    }
    lines.push_back({{"op", op},
                     {"cells", cells_json(report, row.cells, op != kUnattributed)},
                     {"variants", std::move(variants)}});
  }
  return lines;
}

Json digest_json(const Report& report) {
  Json digest{{"headline", headline(report)},
              {"caveats", caveats(report)},
              {"one_case", is_of_one_case(report)},
              {"totals", totals_table(report)},
              {"histogram_edges", kHistogramEdges}};
  for (const char* list : {"agreement", "differentiates", "narrowed"}) {
    digest[list] = Json::array();
  }
  digest["matrix"] = matrix_json(report);
  Json::array_t groups;
  for (const FailureGroup& group : failure_groups(report)) {
    groups.push_back({{"backend", group.backend},
                      {"kind", group.kind},
                      {"subject", group.subject},
                      {"known", group.is_known},
                      {"results", positions(report, group.results)}});
  }
  digest["groups"] = std::move(groups);
  for (const auto& pairs : agreement_grid(report)) {
    Json& line = digest["agreement"].emplace_back(Json::array());
    for (const auto& [agree, differ, unknown] : pairs) {
      line.push_back({{"agree", agree}, {"differ", differ}, {"unknown", unknown}});
    }
  }
  for (const BackendReport& backend : report.backends) {
    digest["differentiates"].push_back(totals_of(report, backend.spec.name).differentiates());
    Json& narrowed = digest["narrowed"].emplace_back(Json::array());
    for (const DType type : narrowed_types(backend.info.storage)) narrowed.push_back(name_of(type));
  }
  Json::array_t commands;
  Json::object_t failures;
  Json::object_t tried;
  for (const Result& result : report.results) {
    const std::string position = std::to_string(commands.size());
    commands.emplace_back(repeat_command(report, result));
    if (result.tried) tried.emplace_back(position, tried_lines(result));
    if (result.is_clean() && result.is_as_expected()) continue;
    Json& lines = failures.emplace_back(position, Json::array()).second;
    for (const auto& [label, text] : account_lines(result))
      lines.push_back(Json::array({label, text}));
  }
  digest["commands"] = std::move(commands);
  digest["failures"] = std::move(failures);
  digest["tried"] = std::move(tried);
  digest["options"] = shared_flags(report);
  return digest;
}

// JSON has '<' only in strings. Without it, nothing can close the script or open a comment.
void append_as_script(std::string& page, std::string_view json) {
  for (size_t next = json.find('<'); next != std::string_view::npos; next = json.find('<')) {
    page.append(json.substr(0, next)).append("\\u003c");
    json.remove_prefix(next + 1);
  }
  page += json;
}

}  // namespace

std::string report_html(const Report& report, std::string_view report_json) {
  std::string page;
  std::string_view frame = page_template();
  const auto copy_up_to = [&](std::string_view mark) {
    const size_t place = frame.find(mark);
    page += frame.substr(0, place);
    frame.remove_prefix(place + mark.size());
  };
  copy_up_to("{{data}}");
  page += R"({"digest":)";
  append_as_script(page, to_text(digest_json(report)));
  page += R"(,"report":)";
  append_as_script(page, report_json);
  page += '}';
  copy_up_to("{{layout}}");
  const auto has_view = [](const Result& result) { return result.view.has_value(); };
  if (std::ranges::any_of(report.results, has_view)) page += layout_script();
  page += frame;
  return page;
}

}  // namespace parity
