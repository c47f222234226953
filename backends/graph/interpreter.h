#pragma once

#include <memory>
#include <vector>

#include "core/backend.h"
#include "graph/known_results.h"
#include "graph/observer.h"
#include "graph/workspaces.h"

namespace parity {

// Runs one model on a set of primitives. `host` does its shape arithmetic and moves its strings.
class Interpreter final : public Session {
 public:
  Interpreter(const Model& model, Primitives& backend, Primitives& host,
              Precision precision = Precision::Declared, StandIn stand_in = {});

  // A feed may also replace an initializer.
  Outputs run(const Feeds& feeds) override { return run(feeds, nullptr); }
  Outputs run(const Feeds& feeds, Observer* observer);
  // The outputs as they lie on the backend.
  Values evaluate(const Feeds& feeds, Observer* observer, Trace* trace = nullptr);

  const Graph& graph() const { return *graph_; }
  Workspace& workspace() { return workspaces_.backend(); }

 private:
  std::shared_ptr<const Graph> graph_;
  Workspaces workspaces_;
  StandIn stand_in_;
  Tensors initializers_;  // Kept, so that they are uploaded once.
  KnownResults known_;
};

// The interpreter with a set of primitives.
class InterpretedBackend final : public Backend {
 public:
  InterpretedBackend(std::unique_ptr<Primitives> primitives, std::unique_ptr<Primitives> host)
      : primitives_(std::move(primitives)), host_(std::move(host)) {}

  BackendInfo info() const override {
    return {primitives_->device_info(), primitives_->storage_types()};
  }
  std::unique_ptr<Session> prepare(const Model& model) override { return interpret(model); }

  std::unique_ptr<Interpreter> interpret(const Model& model,
                                         Precision precision = Precision::Declared,
                                         StandIn stand_in = {}) {
    return std::make_unique<Interpreter>(model, *primitives_, *host_, precision,
                                         std::move(stand_in));
  }
  Primitives& primitives() const { return *primitives_; }

 private:
  std::unique_ptr<Primitives> primitives_;
  std::unique_ptr<Primitives> host_;
};

}  // namespace parity
