#include <CLI/CLI.hpp>
#include <iostream>

#include <csignal>
#include "cli/commands.h"
#include "cli/completion.h"
#include "cpu/cpu.h"
#include "execution/failure.h"
#include "report/escape.h"

namespace parity {
namespace {

CLI::Validator at_least_one(int most = 1 << 20) { return CLI::Range(1, most).description(""); }

// A repeated option takes one value each time, so that a path may follow it.
CLI::Option* add_repeated(CLI::App& command, const char* name, std::vector<std::string>& values,
                          const char* type, const char* help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void add_backend_options(CLI::App& command, BackendArguments& arguments, const char* help) {
  add_repeated(command, "--backend", arguments.backends, "[NAME=]SPEC", help);
  add_repeated(command, "--backend-option", arguments.options, "NAME.KEY=VALUE",
               "An option for the backend called NAME. Repeats.");
  command.add_flag("--require-gpu", arguments.require_gpu,
                   "Refuse a software GPU, and an outside runtime on the CPU.");
}

void add_out_option(CLI::App& command, fs::path& out) {
  command.add_option("--out", out, "Where reports go.")->type_name("DIR")->capture_default_str();
}

void add_input_options(CLI::App& command, auto& arguments) {
  add_repeated(command, "--dim", arguments.dims, "NAME=SIZE",
               "A size for a bare model's symbolic dimension. Repeats, for one name too.");
  add_repeated(command, "--input", arguments.inputs, "FILE|NAME=FILE|NAME=LOW..HIGH",
               "A bare model's inputs and expected outputs: a .npz or .safetensors file of named "
               "tensors, one tensor in a .npy or .pb file, or a range. Repeats.");
}

void add_variation_options(CLI::App& command, RunArguments& arguments) {
  command.add_flag("--no-variations", arguments.no_variations,
                   "Run only the given or seeded inputs, once: no other sizes, values or masks.");
  command
      .add_option("--steps", arguments.steps,
                  "Feed a model its own cache or state for N steps after a prompt. Default: a few.")
      ->type_name("N")
      ->check(CLI::Range(0, 1 << 20).description(""));
  add_repeated(command, "--prompt", arguments.prompts, "ID,ID,...",
               "The token ids of a prompt. Repeats, for a batch. Default: from a seed.");
  add_repeated(command, "--state", arguments.state, "INPUT=OUTPUT",
               "An output to feed back as an input, where their names do not show it. Repeats.");
}

void add_case_options(CLI::App& command, CaseChoices& choices) {
  add_repeated(command, "--filter", choices.filters, "GLOB",
               "Only cases whose id matches. * crosses /. Repeats.");
  add_repeated(command, "--op", choices.ops, "OP", "Only cases that hold this op. Repeats.");
  add_repeated(command, "--type", choices.types, "TYPE",
               "Only cases that hold this element type. Repeats.");
  add_repeated(command, "--opset", choices.opsets, "N|LOW..HIGH",
               "Only cases of this opset. Repeats.");
}

void add_path_option(CLI::App& command, RunArguments& arguments, const char* otherwise) {
  command.add_option(
      "PATH", arguments.paths,
      str("A case, a folder of cases, a bare model or a bundled id. Default: ", otherwise));
}

void add_shard_option(CLI::App& command, std::string& shard) {
  command.add_option("--shard", shard, "Only part I of N, counting from 1.")->type_name("I/N");
}

void add_timeout_option(CLI::App& command, double& timeout, const char* help) {
  command.add_option("--timeout", timeout, help)->type_name("SECONDS")->capture_default_str();
}

void add_expected_option(CLI::App& command, std::optional<fs::path>& expected) {
  command
      .add_option("--expected", expected,
                  "Known failures and tolerance overrides. Default: the bundled ones.")
      ->type_name("DIR");
}

void add_update_options(CLI::App& command, UpdateArguments& update) {
  CLI::Option* wanted = command.add_flag("--update-expected", update.is_wanted,
                                         "Rewrite the known failures from these results.");
  command.add_option("--reason", update.reason, "The reason for each entry that has none.")
      ->type_name("TEXT")
      ->needs(wanted);
  command
      .add_flag("--group", update.groups, "Write one entry for the failures that share a cause.")
      ->needs(wanted);
}

void add_worker_options(CLI::App& command, auto& arguments) {
  command.add_option("--jobs", arguments.jobs, "The most worker processes. Default: one per core.")
      ->type_name("N")
      ->check(at_least_one());
  add_timeout_option(command, arguments.timeout, "For one case on one backend.");
  add_shard_option(command, arguments.shard);
}

void add_precision_option(CLI::App& command, RunArguments& arguments) {
  add_repeated(command, "--precision", arguments.precisions,
               "[NAME=]f32|tf32|f16|bf16|f16-sums|wgsl",
               "How a backend computes. Join several with +. Repeats. Default: its own claim.");
}

void add_tolerance_options(CLI::App& command, RunArguments& arguments) {
  CLI::Option* rule =
      command
          .add_option("--tolerance", arguments.tolerance,
                      "Bounds computed from the model, or ONNX's fixed rule. Default: computed, "
                      "except for ONNX's own suite and a case that sets its terms.")
          ->check(CLI::IsMember({"computed", "onnx"}));
  command.add_option("--rtol", arguments.rtol, "Sets a fixed rule with this relative term.")
      ->type_name("NUMBER")
      ->excludes(rule);
  command.add_option("--atol", arguments.atol, "Sets a fixed rule with this absolute term.")
      ->type_name("NUMBER")
      ->excludes(rule);
  add_precision_option(command, arguments);
}

void add_run_options(CLI::App& command, RunArguments& arguments) {
  command
      .add_option("--reference", arguments.backends.reference,
                  "The backend that parity is measured against. Default: cpu, or onnxruntime for a "
                  "bare model that cpu cannot run.")
      ->type_name("SPEC");
  add_input_options(command, arguments);
  command
      .add_option("--inner", arguments.inner,
                  "The inner tensors that the model's framework made of the first inputs, to find "
                  "where the export differs.")
      ->type_name("FILE");
  add_repeated(command, "--extra", arguments.extras, "FILE",
               "A further data set from that framework, to which only the export's outputs are "
               "held. Repeats.");
  add_variation_options(command, arguments);
  add_case_options(command, arguments.choices);
  add_out_option(command, arguments.out);
  add_expected_option(command, arguments.expected);
  add_worker_options(command, arguments);
  command.add_option("--repeat", arguments.repeat, "Run each prepared model N times.")
      ->type_name("N")
      ->check(at_least_one());
  add_tolerance_options(command, arguments);
  command.add_flag("--strict-dtypes", arguments.strict_dtypes,
                   "Also reject declared storage differences.");
  command.add_flag("--grad", arguments.grad, "Also check gradients, on the autodiff backends.");
}

void add_compare_options(CLI::App& command, CompareArguments& arguments) {
  RunArguments& run = arguments.run;
  command.add_option("A", arguments.a, "The original model, or a case with its inputs.")
      ->required();
  command.add_option("B", arguments.b, "Its conversion. Default: A, for a --backend.");
  add_backend_options(command, run.backends,
                      "Where B runs. imitate:f16,i32 and the like stand for a device. Repeats. "
                      "Default: cpu.");
  command.add_option("--reference", run.backends.reference, "Where A runs. Default: cpu.")
      ->type_name("SPEC");
  add_input_options(command, run);
  add_variation_options(command, run);
  add_repeated(command, "--min-sqnr", arguments.least_sqnrs, "[NAME=]DB",
               "Judge by this SQNR, and not by rounding: every output, or the outputs, tensors and "
               "nodes that match NAME. Repeats.");
  add_repeated(command, "--min-cosine", arguments.least_cosines, "[NAME=]NUMBER",
               "The same for cosine similarity.");
  add_repeated(command, "--min-top-k", arguments.least_top_ks, "[NAME=]SHARE",
               "The same for the share of each row's K largest that agree, or of equal labels.");
  command.add_option("--top-k", arguments.top_k, "That K.")
      ->type_name("K")
      ->check(at_least_one())
      ->capture_default_str();
  command
      .add_option(
          "--min-top-label", arguments.least_top_label,
          "Judge a classifier or a ranker by the share of all rows in which both pick one label.")
      ->type_name("SHARE")
      ->check(CLI::Range(0.0, 1.0).description(""));
  command
      .add_option("--repair", arguments.repair,
                  "Write B with the proposed nodes in higher precision, and try that file.")
      ->type_name("OUT.onnx");
  command
      .add_option("--max-kl", arguments.most_kl,
                  "Judge a decoder by the mean KL divergence of its next tokens, over the steps.")
      ->type_name("NATS")
      ->check(CLI::NonNegativeNumber.description(""));
  command
      .add_option("--min-top-token", arguments.least_top_token,
                  "The same by the share of steps at which both prefer one token.")
      ->type_name("SHARE")
      ->check(CLI::Range(0.0, 1.0).description(""));
  add_precision_option(command, run);
  add_out_option(command, run.out);
  add_expected_option(command, run.expected);
  add_timeout_option(command, run.timeout, "For one run of a model on a backend.");
}

void add_pattern_options(CLI::App& command, PatternArguments& arguments) {
  add_repeated(command, "--patterns", arguments.paths, "PATH",
               "A file or a folder of your own patterns, as ONNX text. Repeats.");
  CLI::Option* models =
      add_repeated(command, "--patterns-from", arguments.models, "MODEL",
                   "Cut patterns from this model, and write them to OUT/patterns. Repeats.");
  add_input_options(command, arguments);
  for (const char* name : {"--dim", "--input"}) command.get_option(name)->needs(models);
}

void add_hunt_options(CLI::App& command, HuntArguments& arguments) {
  RunArguments& run = arguments.run;
  add_backend_options(command, run.backends, "The backend to hunt. Required.");
  command.add_option("--seed", arguments.seed, "The same seed gives the same graphs.")
      ->type_name("N")
      ->capture_default_str();
  command.add_option("--count", arguments.count, "How many graphs to try, in all shards together.")
      ->type_name("N")
      ->check(at_least_one(1 << 30));
  command
      .add_option("--time", arguments.seconds, "Start no graph after this long, such as 90 or 10m.")
      ->transform(
          CLI::AsNumberWithUnit(std::map<std::string, double>{{"s", 1}, {"m", 60}, {"h", 3600}})
              .description(""))
      ->type_name("SECONDS");
  command.add_flag("--resume", run.resumes, "Go on with the hunt whose report is in OUT.");
  add_repeated(
      command, "--reference", arguments.witnesses, "[NAME=]SPEC",
      "An outside witness, beside cpu. Repeats. Default: onnxruntime with no optimisation, "
      "then ONNX's evaluator.");
  add_pattern_options(command, arguments.patterns);
  add_repeated(command, "--filter", run.choices.filters, "GLOB",
               "Only patterns whose name matches. Repeats.");
  command.add_flag("--strict", arguments.is_strict, "Count an imprecise result as a finding too.");
  add_precision_option(command, run);
  add_out_option(command, run.out);
  add_expected_option(command, run.expected);
  add_update_options(command, run.update);
  command.remove_option(command.get_option("--group"));
  add_worker_options(command, run);
}

void add_generate_options(CLI::App& command, GenerateArguments& arguments) {
  command.add_option("--seed", arguments.seed, "The same seed gives the same cases.")
      ->type_name("N")
      ->required();
  command.add_option("--count", arguments.count, "How many cases to write.")
      ->type_name("N")
      ->check(at_least_one(1 << 30))
      ->required();
  add_repeated(command, "--reference", arguments.oracles, "[NAME=]SPEC",
               "An oracle: an outside backend that gives the expected outputs. Repeats. Default: "
               "onnxruntime.");
  add_repeated(command, "--backend-option", arguments.options, "NAME.KEY=VALUE",
               "An option for the oracle called NAME. Repeats.");
  add_repeated(command, "--filter", arguments.filters, "GLOB",
               "Only ops whose name matches. Small graphs are called chain. With --graphs, only "
               "patterns. Repeats.");
  CLI::Option* graphs = command.add_flag("--graphs", arguments.draws_graphs,
                                         "Draw whole graphs of patterns and near misses.");
  add_pattern_options(command, arguments.patterns);
  for (const char* name : {"--patterns", "--patterns-from"})
    command.get_option(name)->needs(graphs);
  command.add_option("--out", arguments.out, "Where the cases go.")
      ->type_name("DIR")
      ->capture_default_str();
  add_worker_options(command, arguments);
}

std::vector<CommandForm> forms_of(CLI::App& app) {
  std::vector<CommandForm> forms;
  for (const CLI::App* command : app.get_subcommands({})) {
    CommandForm& form = forms.emplace_back(CommandForm{command->get_name()});
    for (const CLI::Option* option : command->get_options()) {
      const bool is_flag = option->get_items_expected_max() == 0;
      form.options.push_back({option->get_name(), is_flag ? "" : option->get_type_name()});
    }
  }
  return forms;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Runs ONNX test models on inference backends, and says what differs and why.",
               "onnx-parity");
  app.set_version_flag("--version", ONNX_PARITY_VERSION);
  app.footer(
      "Exit status: 0 on success, 1 on an unexpected result or a regression, 2 when the work "
      "cannot be done.");
  app.require_subcommand(0, 1);
  int status = kCannotRun;

  RunArguments run;
  CLI::App& run_parser = *app.add_subcommand("run", "Run cases, and write reports.");
  add_path_option(run_parser, run, "the bundled suites.");
  add_backend_options(run_parser, run.backends,
                      "A backend to test. Repeats. Default: cpu, vulkan and autodiff-vulkan.");
  add_run_options(run_parser, run);
  add_update_options(run_parser, run.update);
  run_parser.callback([&] { status = run_command(run); });

  RunArguments triage;
  CLI::App& triage_parser = *app.add_subcommand(
      "triage", "Find the first wrong node, and write a minimal case to OUT/repro.");
  triage_parser.add_option("PATH", triage.paths, "One case, bare model or bundled id.")
      ->expected(1)
      ->allow_extra_args(false)
      ->required();
  add_backend_options(triage_parser, triage.backends, "The backend to look into. Required.");
  add_run_options(triage_parser, triage);
  // These are accepted, so that any run's options can be passed on as they are.
  for (const char* name : {"--jobs", "--shard", "--grad"})
    triage_parser.get_option(name)->group("");
  triage_parser.callback([&] { status = triage_command(triage); });

  CompareArguments compare;
  CLI::App& compare_parser = *app.add_subcommand(
      "compare", "Say whether a converted model equals its original, and where they part.");
  add_compare_options(compare_parser, compare);
  compare_parser.callback([&] { status = compare_command(compare); });

  RunArguments bench{.repeat = 10};
  CLI::App& bench_parser = *app.add_subcommand("bench", "Time backends side by side.");
  bench_parser.add_option("MODEL", bench.paths, "One bare model, case or bundled id.")
      ->expected(1)
      ->allow_extra_args(false)
      ->required();
  add_backend_options(bench_parser, bench.backends,
                      "A backend to time. Repeats. Default: cpu, vulkan and autodiff-vulkan.");
  add_input_options(bench_parser, bench);
  bench_parser.add_option("--repeat", bench.repeat, "Runs after the first.")
      ->type_name("N")
      ->check(at_least_one())
      ->capture_default_str();
  add_timeout_option(bench_parser, bench.timeout, "For loading, and for each run.");
  bench_parser.add_flag("--bounds", bench.times_bounds, "Also time computing the error bounds.");
  bench_parser.callback([&] { status = bench_command(bench); });

  ChangesArguments changes;
  CLI::App& changes_parser = *app.add_subcommand(
      "changes", "List regressions and fixes. Exits 1 on a regression or a missing result.");
  changes_parser.add_option("OLD", changes.old_report, "The earlier report.json, or its folder.")
      ->required();
  changes_parser.add_option("NEW", changes.new_report, "The later one.")->required();
  changes_parser.add_option("--format", changes.format, "Markdown suits a pull request.")
      ->check(CLI::IsMember({"text", "markdown"}))
      ->capture_default_str();
  changes_parser.add_flag("--allow-missing", changes.allows_missing,
                          "Accept results that only OLD has, as after removing cases.");
  changes_parser.callback([&] { status = changes_command(changes); });

  MergeArguments merge;
  CLI::App& merge_parser = *app.add_subcommand(
      "merge", "Join shards, or runs from different machines, and write reports.");
  merge_parser.add_option("REPORT", merge.reports, "A report.json, or its folder.")->required();
  add_out_option(merge_parser, merge.out);
  add_expected_option(merge_parser, merge.expected);
  add_update_options(merge_parser, merge.update);
  merge_parser.get_option("--expected")->needs("--update-expected");
  merge_parser.callback([&] { status = merge_command(merge); });

  GenerateArguments generate;
  CLI::App& generate_parser =
      *app.add_subcommand("generate", "Write cases from a seed, with outputs from oracles.");
  add_generate_options(generate_parser, generate);
  generate_parser.callback([&] { status = generate_command(generate); });

  HuntArguments hunt;
  CLI::App& hunt_parser = *app.add_subcommand(
      "hunt", "Look for a backend's bugs in drawn graphs. Exits 1 on a new finding.");
  add_hunt_options(hunt_parser, hunt);
  hunt_parser.callback([&] { status = hunt_command(hunt); });

  RunArguments list;
  CLI::App& list_parser = *app.add_subcommand("list", "Print the ids of cases.");
  add_path_option(list_parser, list, "the bundled suites.");
  add_case_options(list_parser, list.choices);
  add_shard_option(list_parser, list.shard);
  list_parser.callback([&] { status = list_command(list); });

  RunArguments exported;
  CLI::App& export_parser = *app.add_subcommand(
      "export", "Write cases in ONNX's layout, for a runtime that runs elsewhere.");
  add_path_option(export_parser, exported, "the bundled suites.");
  add_case_options(export_parser, exported.choices);
  add_input_options(export_parser, exported);
  add_shard_option(export_parser, exported.shard);
  export_parser.add_option("--out", exported.out, "Where the cases go.")
      ->type_name("DIR")
      ->required();
  bool exports_trace = false;
  export_parser.add_flag("--trace", exports_trace,
                         "Also write traced.onnx, whose outputs are every inner tensor too.");
  bool exports_variations = false;
  export_parser.add_flag(
      "--variations", exports_variations,
      "Also write the other sizes, masks and values that `run` tries on a bare model.");
  export_parser.callback(
      [&] { status = export_command(exported, exports_trace, exports_variations); });

  RunArguments scoreboard{.out = "reports/scoreboard"};
  CLI::App& scoreboard_parser = *app.add_subcommand(
      "scoreboard", "Run every adapter that is installed, and compare them by op, type and opset.");
  add_path_option(scoreboard_parser, scoreboard, "onnx/node, and microsoft as a part of its own.");
  add_backend_options(scoreboard_parser, scoreboard.backends,
                      "A backend to run. Repeats. Default: each outside runtime that starts.");
  add_case_options(scoreboard_parser, scoreboard.choices);
  add_out_option(scoreboard_parser, scoreboard.out);
  add_worker_options(scoreboard_parser, scoreboard);
  scoreboard_parser.remove_option(scoreboard_parser.get_option("--shard"));
  scoreboard_parser.add_flag("--resume", scoreboard.resumes,
                             "Keep the runs in OUT/runs that are complete.");
  scoreboard_parser.callback([&] { status = scoreboard_command(scoreboard); });

  RunArguments backends{.timeout = 30};
  CLI::App& backends_parser =
      *app.add_subcommand("backends", "List backends, devices and storage types.");
  add_backend_options(backends_parser, backends.backends,
                      "A backend to describe. Repeats. Default: the built-in ones.");
  backends_parser
      .add_flag("--check", backends.checks_adapters, "Say what each one's adapter gets wrong.")
      ->needs("--backend")
      ->excludes("--require-gpu");
  backends_parser
      .add_flag("--profile", backends.profiles,
                "Measure how each one really computes, and print the claim that fits.")
      ->excludes("--check");
  add_timeout_option(backends_parser, backends.timeout, "For each step of --check.");
  backends_parser.callback([&] { status = backends_command(backends); });

  std::string shell;
  CLI::App& completion_parser =
      *app.add_subcommand("completion", "Print a script that completes commands in a shell.");
  completion_parser.add_option("SHELL", shell, "The shell that is to read it.")
      ->check(CLI::IsMember({"bash", "fish", "zsh"}))
      ->required();
  completion_parser.callback([&] { status = completion_command(shell); });

  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == kCompletionRequest) return complete(forms_of(app), words[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    // CLI11 would first complain of the option that is missing because of it.
    if (error.get_exit_code() != 0) refuse_slips(forms_of(app), words);
    return app.exit(error) == 0 ? kAsExpected : kCannotRun;
  }
  if (app.get_subcommands().empty()) std::cerr << app.help();
  return status;
}

}  // namespace
}  // namespace parity

int main(int argc, char** argv) {
  // A closed pipe must not cost a run its reports, and a file size limit deserves a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::set_new_handler([] { throw parity::OutOfMemory(); });
  // It ends the threads that OpenBLAS starts as it loads, which spin for a tenth of a second.
  parity::set_cpu_threads(1);
  try {
    const int status = parity::dispatch(argc, argv);
    std::error_code ignored;
    // The reader of a pipe may leave when it has seen enough.
    parity::require(std::cout.flush() || std::filesystem::is_fifo("/dev/stdout", ignored),
                    "cannot write all of standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "onnx-parity: " << parity::kOutOfMemory << ": " << parity::kMemoryAdvice << '\n';
    return parity::kCannotRun;
  } catch (const std::exception& error) {
    std::istringstream lines(error.what());
    std::cerr << "onnx-parity: ";
    for (std::string line; std::getline(lines, line);) std::cerr << parity::printable(line) << '\n';
    return parity::kCannotRun;
  }
}
