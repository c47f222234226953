#include "diagnosis/survey.h"

#include <algorithm>
#include <bit>

#include "graph/proto_names.h"
#include "judge/elements/compare.h"

namespace parity {
namespace {

constexpr uint64_t kFirstVisits = 4;
constexpr size_t kMostVisits = 10;
constexpr int64_t kMostKeptBytes = int64_t{1} << 30;

// Gathers the nodes of one body, and what it was given on some of its visits.
class BodyWatch {
 public:
  explicit BodyWatch(const Site& first) : holder_(&first.outer->node), first_(&first.node) {}

  bool starts_at(const Node& node) const { return &node == first_; }

  void before_node(const Walker& walker, const Site& site) {
    if (starts_at(site.node)) {
      ++count_;
      is_watching_ =
          visits_.size() < kMostVisits && (count_ <= kFirstVisits || std::has_single_bit(count_));
      if (is_watching_) visits_.emplace_back();
      seen_.clear();
    }
    if (!is_watching_ || !site.node.reaches_output) return;
    if (count_ == 1) nodes_.push_back(&site.node);
    for (const std::string& name : names_read_by(*site.node.proto)) {
      if (!name.empty() && seen_.insert(name).second)
        visits_.back().push_back(walker.operand(site, name));
      if (count_ == 1) std::erase_if(results_, [&](const Feed& feed) { return feed.name == name; });
    }
    seen_.insert(site.node.outputs.begin(), site.node.outputs.end());
  }

  void after_node(const Node& node, const Values& outputs) {
    for (size_t i = 0; count_ == 1 && node.reaches_output && i < outputs.size(); ++i) {
      if (is_used(node, i)) results_.push_back({node.outputs[i], snapshot(outputs[i])});
    }
  }

  // Throws Unsupported where a value does not show its type.
  Body body(const Walker& walker) const {
    Body own{holder_, walker.cut_out(nodes_, visits_.front(), results_)};
    for (const std::vector<CutInput>& visit : visits_) {
      Feeds feeds = own.part.feeds;
      bool is_alike = true;
      for (Feed& feed : feeds) {
        const auto found = std::ranges::find(visit, feed.name, &CutInput::name);
        is_alike = is_alike && found != visit.end() && has_same_form(found->value, feed.value);
        if (is_alike) feed.value = in_own_types(found->value);
      }
      if (is_alike) own.visits.push_back(std::move(feeds));
    }
    return own;
  }

 private:
  const Node* holder_;
  const Node* first_;
  uint64_t count_ = 0;
  bool is_watching_ = false;
  std::set<std::string> seen_;
  Nodes nodes_;
  Feeds results_;
  std::vector<std::vector<CutInput>> visits_;
};

class Surveyor final : public Observer {
 public:
  Surveyor(Survey& survey, const Walker& walker, const StorageTypes& storage)
      : survey_(survey), walker_(walker), storage_(storage) {}

  bool keeps_values = false;
  std::vector<std::unique_ptr<BodyWatch>> watches;

  void before_node(const Site& site, const Values& /*inputs*/) override {
    if (site.outer == nullptr) {
      watch_ = nullptr;
      // A function is the same at each call.
      is_entered_ = site.node.schema != nullptr ||
                    callers_.try_emplace(site.node.ref.op, &site.node).first->second == &site.node;
    }
    if (!is_in_body(site)) return;
    if (watch_ == nullptr) {
      const auto known =
          std::ranges::find_if(watches, [&](const auto& own) { return own->starts_at(site.node); });
      watch_ = known != watches.end()
                   ? known->get()
                   : watches.emplace_back(std::make_unique<BodyWatch>(site)).get();
    }
    watch_->before_node(walker_, site);
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (is_in_body(site)) watch_->after_node(site.node, outputs);
    if (site.outer != nullptr) return;
    const Node& node = site.node;
    const bool is_from_shapes =
        node.traits().reads_shape_alone ||
        (node.traits().is_random == nullptr &&
         std::ranges::all_of(walker_.variables_of(node),
                             [&](const std::string& name) { return from_shapes_.contains(name); }));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!is_used(node, i)) continue;
      if (is_from_shapes) from_shapes_.insert(node.outputs[i]);
      if (outputs[i].is_tensor()) note(node.outputs[i], outputs[i].tensor(), is_from_shapes);
      if (keeps_values) keep(node.outputs[i], outputs[i]);
    }
    const auto is_sound = [](const Value& value) { return is_finite(snapshot(value)); };
    if (!survey_.first_non_finite && !node.traits().is_constant &&
        !std::ranges::all_of(outputs, is_sound) && std::ranges::all_of(inputs, is_sound))
      survey_.first_non_finite = node.ref;
  }

 private:
  bool is_in_body(const Site& site) const {
    return is_entered_ && site.node.is_in_model && site.outer != nullptr &&
           site.outer->outer == nullptr && site.outer->node.reaches_output;
  }

  void keep(const std::string& name, const Value& value) {
    kept_bytes_ += value.declared_bytes();
    if (kept_bytes_ <= kMostKeptBytes) survey_.values[name] = snapshot(value);
  }

  void note(const std::string& name, const Tensor& x, bool is_from_shapes) {
    Survey::Facts& facts =
        survey_.tensors.try_emplace(name, Survey::Facts{x.type(), x.shape()}).first->second;
    facts.bytes = std::max(facts.bytes, x.size() * byte_width(x.type()));
    facts.has_one_rank &= std::ssize(facts.shape) == x.rank();
    facts.is_like_shape = is_from_shapes && x.size() <= kMaxRank;
    facts.can_be_shown =
        facts.can_be_shown && x.size() > 0 && x.type() == facts.type &&
        !(storage_.narrows(x.type()) && snapshot(x).tensor().largest_misfit(storage_.of(x.type())));
  }

  Survey& survey_;
  const Walker& walker_;
  const StorageTypes& storage_;
  std::unordered_set<std::string> from_shapes_;
  std::unordered_map<std::string, const Node*> callers_;
  int64_t kept_bytes_ = 0;
  bool is_entered_ = false;
  BodyWatch* watch_ = nullptr;
};

}  // namespace

Survey::Survey(Walker& walker, const std::vector<Feeds>& runs, const StorageTypes& storage,
               bool keeps_values) {
  Surveyor surveyor(*this, walker, storage);
  for (const Feeds& feeds : runs) {
    surveyor.keeps_values = keeps_values && outputs.empty();
    outputs.push_back(walker.walk(feeds, surveyor));
  }
  for (const auto& watch : surveyor.watches) {
    try {
      Body body = watch->body(walker);
      if (!std::as_const(body.part).graph().output().empty()) bodies.push_back(std::move(body));
    } catch (const Unsupported&) {
      continue;  // Its holder is then judged as a whole.
    }
  }
}

onnx::ValueInfoProto Survey::port(const std::string& name) const {
  const Facts& facts = tensors.at(name);
  onnx::ValueInfoProto port;
  port.set_name(name);
  auto& type = *port.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(facts.type));
  if (!facts.has_one_rank) return port;
  auto& shape = *type.mutable_shape();
  for (size_t axis = 0; axis < facts.shape.size(); ++axis) shape.add_dim();
  return port;
}

}  // namespace parity
