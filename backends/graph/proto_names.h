#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/error.h"
#include "ops/traits.h"

namespace onnx {
class OpSchema;
}

// What the names in a model's protobuf refer to.
namespace parity {

using Opsets = std::map<std::string, int>;
using OpsetImports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

// "ai.onnx" and "" are one domain, which is "" here.
std::string domain_of(const std::string& spelling);
// "Add", or "ai.onnx.ml.Binarizer".
std::string qualified_op(const onnx::NodeProto& node);
NodeRef node_ref(const onnx::NodeProto& node, int position, const std::string& scope = "");

// `imports` laid over `outer`.
Opsets opsets_of(const OpsetImports& imports, Opsets outer = {});
Opsets opsets_of(const onnx::ModelProto& model);

// libonnx's, or else the signature on the op's row. Null for an op that has neither, and in an
// opset newer than this build knows.
const onnx::OpSchema* find_schema(const onnx::NodeProto& node, const Opsets& opsets);
const OpTraits& traits_of(const onnx::NodeProto& node);
bool is_future_opset(const std::string& domain, int version);
// Null unless the node calls one of the model's own functions.
const onnx::FunctionProto* find_function(const onnx::ModelProto& model,
                                         const onnx::NodeProto& node);
const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, const std::string& name);

// A tool's own note, which ONNX says to ignore.
bool is_internal(const onnx::AttributeProto& attribute);
std::vector<const onnx::GraphProto*> subgraphs_of(const onnx::NodeProto& node);
std::set<std::string> initializer_names(const onnx::GraphProto& graph);
// The node's inputs, and the outer names that its subgraphs read.
std::set<std::string> names_read_by(const onnx::NodeProto& node);
// The latter alone.
std::set<std::string> names_captured_by(const onnx::NodeProto& node);

// The nodes of `graph` that the `needed` values depend on, in order, looking no further back than
// `given`. What they read and do not make themselves is left in `needed`.
std::vector<const onnx::NodeProto*> ancestors(const onnx::GraphProto& graph,
                                              const std::set<std::string>& given,
                                              std::set<std::string>& needed);

}  // namespace parity
