#pragma once

#include <set>
#include <string>
#include <vector>

#include "cases/case.h"

namespace onnx {
class GraphProto;
class TypeProto;
class ValueInfoProto;
}  // namespace onnx

namespace parity {

// The inputs that have no initializer, and so must be fed.
std::vector<const onnx::ValueInfoProto*> required_inputs(const onnx::GraphProto& graph);

// For messages: "a, b", and "There are: a, b" or "There are none."
std::string comma_separated(const std::set<std::string>& names);
std::string listing(const std::set<std::string>& names);

// Throws Invalid unless the value has the declared type and shape. `where` names it.
void check_value(const std::string& where, const HostValue& value, const onnx::TypeProto& type);

// Throws Invalid unless the data set feeds every required input with its declared type and shape.
void check_inputs(const DataSet& data, const onnx::GraphProto& graph);

// Throws Invalid where an expected tensor is not of the type that the model declares.
void check_output_types(const Case& test);

// Names the first tensor whose shape or type is not what the model declares. Empty if there is
// none.
std::string contradiction_in(const std::vector<HostValue>& outputs, const Model& model);

}  // namespace parity
