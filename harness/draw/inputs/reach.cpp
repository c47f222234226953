#include "draw/inputs/reach.h"

#include "report/sentences.h"

namespace parity {
namespace {

void gather_nodes(const Graph& graph, Nodes& nodes) {
  for (const Node& node : graph.nodes) {
    nodes.push_back(&node);
    for (const Attribute& attribute : node.attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<const Graph>>(&attribute.content))
        gather_nodes(**inner, nodes);
    }
  }
}

// Nodes of one op that missed the same side share a line. Branches come first.
std::vector<std::string> unreached_forks(const ForkRecord& record) {
  std::map<std::tuple<Fork::Kind, std::string, std::string_view>, std::vector<NodeRef>> groups;
  for (const auto& [id, fork] : record.all) {
    if (!fork.is_reached() && (fork.follows_values || fork.kind == Fork::Kind::Branch))
      groups[{fork.kind, fork.node.op, fork.side}].push_back(fork.node);
  }
  std::vector<std::string> lines;
  lines.reserve(groups.size());
  for (const auto& [key, nodes] : groups) {
    lines.push_back(str(std::get<std::string_view>(key), " at ", label(nodes.front()),
                        nodes.size() > 1 ? str(" and ", nodes.size() - 1, " more") : ""));
  }
  return lines;
}

}  // namespace

Reach reach_of(const Graph& graph, const InputUses& uses,
               const std::vector<const Variation*>& sets) {
  ForkRecord record;
  for (const Variation* set : sets) record.add(set->probe.forks);
  Reach reach{.unreached = unreached_forks(record)};
  Nodes nodes;
  gather_nodes(graph, nodes);
  for (const Node* node : nodes) {
    const auto ran_it = [&](const Variation* set) { return set->probe.nodes.contains(node); };
    ++reach.nodes.total;
    if (std::ranges::any_of(sets, ran_it)) {
      ++reach.nodes.reached;
    } else if (node->ref.op == "If") {
      reach.branches.total += 2;
    }
  }
  for (const auto& [id, fork] : record.all) {
    const bool is_branch = fork.kind == Fork::Kind::Branch;
    if (!is_branch && (fork.kind != Fork::Kind::Threshold || !fork.follows_values)) continue;
    Share& share = is_branch ? reach.branches : reach.sides;
    ++share.total;
    share.reached += fork.is_reached() ? 1 : 0;
  }
  for (const auto& [name, use] : uses) {
    if (!use.rows) continue;
    std::unordered_set<int64_t> rows;
    for (const Variation* set : sets) {
      const HostTensor& ids =
          std::ranges::find(set->data.inputs, name, &Feed::name)->value.tensor();
      for (const int64_t id : ids.values<int64_t>()) rows.insert(id < 0 ? id + *use.rows : id);
    }
    reach.table_rows.total += *use.rows;
    reach.table_rows.reached += std::min(std::ssize(rows), *use.rows);
  }
  return reach;
}

}  // namespace parity
