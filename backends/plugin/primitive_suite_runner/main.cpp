// Runs the primitive suite on a plugin, so that its author needs no test framework.

#include <iostream>

#include "external/plugin.h"
#include "primitive_suite/suite.h"

namespace {

constexpr int kCannotRun = 2;

std::unique_ptr<parity::Primitives>& loaded() {
  static std::unique_ptr<parity::Primitives> primitives;
  return primitives;
}

void load(std::span<char*> arguments) {
  parity::require(!arguments.empty(),
                  "usage: onnx-parity-primitives PLUGIN [KEY=VALUE...] [--gtest_filter=...]");
  parity::BackendOptions::Pairs pairs;
  for (const std::string text : arguments.subspan(1)) {
    const size_t equals = text.find('=');
    parity::require(equals != std::string::npos, "\"", text, "\" is not KEY=VALUE");
    pairs.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  parity::BackendOptions options(pairs);
  loaded() = parity::load_plugin_primitives(arguments.front(), options);
  options.check_all_read();
}

}  // namespace

PARITY_PRIMITIVE_SUITE(Plugin, [] {
  parity::require(loaded() != nullptr, "the suite can run only once in a process");
  return std::move(loaded());
});

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    load(std::span(argv, argc).subspan(1));
  } catch (const std::exception& error) {
    std::cerr << "onnx-parity-primitives: " << error.what() << '\n';
    return kCannotRun;
  }
  return RUN_ALL_TESTS();
}
