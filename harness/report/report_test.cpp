#include <gmock/gmock.h>

#include <pugixml.hpp>

#include "report/agreement.h"
#include "report/digest.h"
#include "report/escape.h"
#include "report/forms.h"
#include "report/matrix.h"
#include "report/report_json.h"
#include "report/samples.h"

namespace parity {
namespace {

using testing::HasSubstr;
using testing::Not;

Result with_ops(Result result, std::vector<OpUse> ops) {
  result.ops = std::move(ops);
  return result;
}

Result blaming(Result result, const std::string& op) {
  result.node = {"n", op};
  return result;
}

TEST(Escape, EachFormKeepsTextAsText) {
  const struct {
    std::string (*escape)(std::string_view);
    std::string text;
    std::string escaped;
  } table[] = {
      {printable, "é\x1b[2J\n\xff", R"(é\x1b[2J\x0a\xff)"},
      {markdown, "a|<b>[c](d) www.e", R"(a\|\<b\>\[c\](d) www\.e)"},
      {markdown, "see: http://a", R"(see: http\://a)"},
      {csv_field, "Add", "Add"},
      {csv_field, "a,\"b\"", R"("a,""b""")"},
      {csv_field, "=1+2", "'=1+2"},
      {csv_field, " @a", " '@a"},
      {csv_field, "a;-b", R"("a;'-b")"},
      {csv_field, "\t=1", R"(\x09=1)"},
      {shell_word, "a/b.onnx", "a/b.onnx"},
      {shell_word, "it's $x", R"('it'\''s $x')"},
      {shell_word, "a\n'", R"($'a\x0a\'')"},
  };
  for (const auto& [escape, text, escaped] : table) EXPECT_EQ(escape(text), escaped);
}

TEST(Matrix, ACellNamesWhatWasMeasured) {
  const OpUse on_device{"Add", 14, "int64", Placement::Device};
  const OpUse on_host{"Add", 14, "int64", Placement::Host};
  const Result pass = with_ops(sample("c", "a"), {on_device});
  const Result host = with_ops(sample("c", "a"), {on_host});
  const Result unverified = with_ops(sample("c", "a", Verdict::Unverified), {on_device});
  const auto failure = [](Verdict verdict) { return blaming(sample("c", "a", verdict), "Add"); };
  const std::pair<std::vector<Result>, std::string> table[] = {
      {{}, "untested"},
      {{failure(Verdict::Invalid)}, "untested"},
      {{unverified}, "unverified"},
      {{pass, unverified}, "pass 1/1"},
      {{host}, "host 1/1"},
      {{pass, host}, "pass 2/2 (1 host)"},
      {{with_ops(pass, {on_host, on_device})}, "pass 1/1"},
      {{host, failure(Verdict::Unsupported)}, "partial 1/2 (1 host)"},
      {{failure(Verdict::Unsupported)}, "unsupported 0/1"},
      {{failure(Verdict::Unsupported), failure(Verdict::Crash)}, "fail 0/2"},
  };
  for (const auto& [results, text] : table) {
    Report report = report_of({"a"}, results);
    report.onnx_ops = {"Add"};
    EXPECT_EQ(feature_matrix(report).at("Add").cells[0].text(), text);
  }
}

TEST(Matrix, AFailureCountsOnlyAgainstItsNode) {
  const Result wrong = with_ops(sample("c", "a", Verdict::Mismatch), {{"Add"}, {"Mul"}});
  const Report report = report_of({"a"}, {wrong, blaming(wrong, "Mul")});
  const Matrix matrix = feature_matrix(report);
  EXPECT_FALSE(matrix.contains("Add"));
  EXPECT_EQ(matrix.at("Mul").cells[0].failed, 1);
  EXPECT_EQ(matrix.at(kUnattributed).cells[0].failed, 1);
}

TEST(Matrix, AFailureTakesItsTypeFromAnotherBackendWhereOnlyOneFits) {
  const OpUse wide{"Add", 14, "int64"};
  const OpUse narrow{"Add", 14, "int8"};
  const Report report =
      report_of({"a", "b"}, {with_ops(sample("one", "a"), {wide}),
                             blaming(sample("one", "b", Verdict::Unsupported), "Add"),
                             with_ops(sample("two", "a"), {wide, narrow}),
                             blaming(sample("two", "b", Verdict::Error), "Add")});
  const auto variants = feature_matrix(report).at("Add").variants;
  EXPECT_EQ(variants.at({"int64", 14})[0].text(), "pass 2/2");
  EXPECT_EQ(variants.at({"int64", 14})[1].text(), "unsupported 0/1");
  EXPECT_EQ(variants.at({"int8", 14})[1].text(), "untested");
  EXPECT_EQ(variants.at({})[1].text(), "fail 0/1");
}

TEST(Matrix, AGradientCreditsOnlyTheOpsThatItEnteredThrough) {
  Result checked = with_ops(sample("c", "tape"), {{"Add"}, {"Shape"}});
  checked.gradient = {.verdict = Verdict::Pass, .checked = {{"Add", "A"}, {"Add", "B"}}};
  Result wrong = checked;
  wrong.gradient = {.verdict = Verdict::Mismatch, .node = NodeRef{"n", "Add"}};
  Result tapeless = sample("c", "plain");
  tapeless.gradient = {Verdict::Unsupported};
  const Report report = report_of({"tape", "plain"}, {checked, wrong, tapeless});
  const Matrix matrix = feature_matrix(report);
  EXPECT_EQ(matrix.at("Add").cells[0].gradient_text(), "pass 1, mismatch 1");
  EXPECT_EQ(matrix.at("Add").cells[0].gradient_state(), "partial");
  EXPECT_EQ(matrix.at("Shape").cells[0].gradient_text(), "");
  EXPECT_FALSE(matrix.contains(kUnattributed));
}

TEST(Agreement, ClaimsOnlyWhatFollowsFromVerdictsAndParity) {
  using Side = std::pair<Verdict, std::optional<Parity>>;
  const Side right{Verdict::Pass, Parity::Agree};
  const Side shares_fault{Verdict::Mismatch, Parity::Agree};
  const Side own_fault{Verdict::Mismatch, Parity::Differ};
  const std::tuple<Side, Side, Agreement> table[] = {
      {right, right, {.agree = 1}},
      {shares_fault, shares_fault, {.agree = 1}},
      {right, own_fault, {.differ = 1}},
      {shares_fault, own_fault, {.differ = 1}},
      {{Verdict::Mismatch, {}}, {Verdict::Pass, {}}, {.differ = 1}},
      {own_fault, own_fault, {.unknown = 1}},
      {right, {Verdict::Crash, {}}, {.unknown = 1}},
      {{Verdict::Unverified, {}}, {Verdict::Unverified, {}}, {.unknown = 1}},
  };
  for (const auto& [a, b, agreement] : table) {
    Report report = report_of({"a", "b"}, {sample("c", "a", a.first), sample("c", "b", b.first)});
    report.results[0].parity = a.second;
    report.results[1].parity = b.second;
    const auto grid = agreement_grid(report);
    EXPECT_EQ(grid[0][1], agreement);
    EXPECT_EQ(grid[1][0], agreement);
  }
}

TEST(Groups, UnexpectedComeFirstAndEachStartsWithItsSmallestCase) {
  Report report = report_of({"a"}, {});
  for (const char* id : {"k1", "k2", "k3", "large", "small"}) {
    Result& result = report.results.emplace_back(blaming(sample(id, "a", Verdict::Error), "Add"));
    if (id[0] == 'k') result.standing = Standing::KnownFailure;
  }
  report.results[3].node_count = 9;
  const auto groups = failure_groups(report);
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].title(), "a, error, Add: 2 cases");
  EXPECT_EQ(groups[0].results[0]->case_id, "small");
  EXPECT_TRUE(groups[1].is_known);
}

TEST(Junit, OnlyAVerifiedPassIsGreen) {
  Report report = report_of(
      {"a"}, {sample("pass", "a"), sample("random", "a", Verdict::Unverified),
              sample("wrong", "a", Verdict::Mismatch), sample("dead", "a", Verdict::Crash),
              sample("known", "a", Verdict::Mismatch), sample("fixed", "a")});
  report.results[4].standing = Standing::KnownFailure;
  report.results[5].standing = Standing::UnexpectedPass;
  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(junit_xml(report).c_str()));
  const pugi::xml_node suite = document.child("testsuites").child("testsuite");
  std::vector<std::string> marks;
  for (const pugi::xml_node test : suite.children()) marks.emplace_back(test.first_child().name());
  EXPECT_THAT(marks, testing::ElementsAre("", "skipped", "failure", "error", "skipped", "failure"));
  EXPECT_EQ(suite.attribute("failures").as_int(), 2);
  EXPECT_EQ(suite.attribute("errors").as_int(), 1);
  EXPECT_EQ(suite.attribute("skipped").as_int(), 2);
}

std::vector<std::string> every_form(const Report& report) {
  return {terminal_summary(report), junit_xml(report),        matrix_markdown(report),
          matrix_csv(report),       summary_markdown(report), report_html(report, to_json(report))};
}

TEST(EveryForm, SaysWhenTheRunWasStopped) {
  Report report = report_of({"a"}, {with_ops(sample("c", "a"), {{"Add"}})});
  for (const std::string& form : every_form(report)) EXPECT_THAT(form, Not(HasSubstr(kIncomplete)));
  report.is_complete = false;
  for (const std::string& form : every_form(report)) EXPECT_THAT(form, HasSubstr(kIncomplete));
}

TEST(EveryForm, ShowsAnOverrideWhateverItsVerdict) {
  for (const Verdict verdict : {Verdict::Pass, Verdict::Mismatch, Verdict::Invalid}) {
    Report report = report_of({"a"}, {sample("c", "a", verdict)});
    report.results[0].tolerance = {{0.5, 0}, "Noisy"};
    for (const std::string& form : every_form(report)) EXPECT_THAT(form, HasSubstr("Noisy"));
  }
}

}  // namespace
}  // namespace parity
