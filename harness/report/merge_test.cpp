#include "report/merge.h"

#include <gmock/gmock.h>

#include <functional>

#include "files/files.h"
#include "report/digest.h"
#include "report/report_json.h"
#include "report/samples.h"

namespace parity {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

ReportFile run_on(const std::string& device, const std::set<std::string>& cases) {
  static int runs = 0;
  ReportFile file{str("run", ++runs), report_of({"gpu"}, {})};
  file.report.backends[0].info.device.name = device;
  file.report.case_list = case_list_of(cases);
  for (const std::string& id : cases) {
    file.report.results.emplace_back(sample(id, "gpu")).seconds = runs;
  }
  return file;
}

std::vector<ReportFile> shards_on(const std::string& device) {
  std::vector<ReportFile> files{run_on(device, {"a", "c"}), run_on(device, {"b"})};
  for (int i = 0; i < 2; ++i) {
    files[i].report.shard = {i + 1, 2};
    files[i].report.case_list = case_list_of({"a", "b", "c"});
  }
  return files;
}

std::vector<std::string> names_in(const Report& report) {
  std::vector<std::string> names(report.backends.size());
  for (size_t i = 0; i < names.size(); ++i) names[i] = report.backends[i].spec.name;
  return names;
}

TEST(Merge, TheOrderOfShardsDoesNotMatter) {
  const auto shards = shards_on("X");
  const Report merged = merge_reports(shards);
  EXPECT_EQ(to_json(merged), to_json(merge_reports({shards[1], shards[0]})));
  EXPECT_EQ(merged.results[1].case_id, "b");
}

TEST(Merge, RefusesAShardThatDoesNotBelong) {
  const std::pair<std::function<void(Report&)>, const char*> table[] = {
      {[](Report& r) { r.is_complete = false; }, "incomplete"},
      {[](Report& r) { r.shard.index = 1; }, "shard 1/2 is repeated"},
      {[](Report& r) { r.shard.count = 3; }, "number of shards"},
      {[](Report& r) { r.shard = {}; }, "missing 1 shard: 2/2"},
      {[](Report& r) { r.case_list = case_list_of({"a", "b", "d"}); }, "their cases"},
      {[](Report& r) { r.version = "9"; }, "version"},
      {[](Report& r) { r.flags = {"--grad"}; }, "--grad"},
      {[](Report& r) { r.reference.spec = "onnxruntime"; }, "reference"},
      {[](Report& r) { r.backends[0].spec.options = {{"validate", "1"}}; }, "validate=1"},
      {[](Report& r) { r.backends[0].info.device.name = "Y"; }, "device for gpu"},
      {[](Report& r) { r.backends[0].info.storage.set(DType::Int64, DType::Int32); }, "as i32"},
      {[](Report& r) { r.results.clear(); }, "do not hold its 3 cases"},
      {[](Report& r) { r.results[0].case_id = "a"; }, "a is in two shards"},
  };
  for (const auto& [change, named] : table) {
    auto shards = shards_on("X");
    change(shards[1].report);
    EXPECT_THAT([&] { merge_reports(shards); }, ThrowsMessage<UsageError>(HasSubstr(named)));
  }
}

TEST(Merge, ShardsMayDifferInDriverAndInWhereTheirFilesLie) {
  auto shards = shards_on("X");
  shards[0].report.backends[0].info.device.driver = "Zen";
  shards[1].report.backends[0].info.device.driver = "Haswell";
  shards[1].report.flags = {"--expected=/elsewhere"};
  EXPECT_EQ(merge_reports(shards).backends[0].info.device.driver, "Haswell; Zen");
}

TEST(Merge, KeepsEveryRunUnderANameOfItsOwn) {
  EXPECT_THAT(names_in(merge_reports({run_on("X", {"a"}), run_on("X", {"b"})})),
              ElementsAre("gpu"));
  EXPECT_THAT(names_in(merge_reports({run_on("X", {"a"}), run_on("Y", {"b"})})),
              ElementsAre("gpu@X", "gpu@Y"));
  const Report twice = merge_reports({run_on("X", {"a"}), run_on("X", {"a", "b"})});
  EXPECT_THAT(names_in(twice), ElementsAre("gpu#1", "gpu#2"));
  EXPECT_EQ(twice.results.size(), 3);
  EXPECT_THAT(names_in(merge_reports({{"twice", twice}, run_on("X", {"a"}), run_on("X", {"a"})})),
              ElementsAre("gpu#1", "gpu#2", "gpu#3", "gpu#4"));
}

TEST(Merge, JoinsTheShardsOfEachDeviceApart) {
  const auto x = shards_on("X");
  const auto y = shards_on("Y");
  const Report merged = merge_reports({x[0], y[1], y[0], x[1]});
  EXPECT_THAT(names_in(merged), ElementsAre("gpu@X", "gpu@Y"));
  EXPECT_EQ(merged.results.size(), 6);
}

TEST(Merge, RefusesACopyAndRunsThatMeasureDifferentThings) {
  const ReportFile run = run_on("X", {"a"});
  EXPECT_THAT([&] { merge_reports({run, run}); }, ThrowsMessage<UsageError>(HasSubstr("repeated")));
  ReportFile strict = run_on("Y", {"a"});
  strict.report.flags = {"--strict-dtypes"};
  EXPECT_THAT([&] { merge_reports({run, strict}); },
              ThrowsMessage<UsageError>(HasSubstr("--strict-dtypes")));
}

TEST(Merge, ARenamedBackendIsRepeatedAsItFirstRan) {
  ReportFile second = run_on("Y", {"a"});
  second.report.flags = {"--expected=/y"};
  const Report merged = merge_reports({run_on("X", {"a"}), second});
  EXPECT_EQ(repeat_command(merged, merged.results[0]), "onnx-parity run a --backend gpu");
  EXPECT_EQ(repeat_command(merged, merged.results[1]),
            "onnx-parity run a --backend gpu --expected=/y");
}

}  // namespace
}  // namespace parity
