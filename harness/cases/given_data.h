#pragma once

#include <set>
#include <string>
#include <vector>

#include "cases/case.h"
#include "cases/input_ranges.h"

// The tensors and ranges that `--input` gives a bare model. Names that the model lacks are passed
// over, since they may be another model's. What does not fit is a UsageError.
namespace parity {

// Whether an `--input` is a whole file of named tensors, and not NAME=SOURCE.
bool is_data_file(const std::string& text);

// At least one data set, which may be empty. A file joins the data set before it, unless that
// already has one of its tensors. A tensor that is given as NAME=FILE goes into every data set.
std::vector<DataSet> given_data_sets(const onnx::GraphProto& graph, const InputChoices& choices);
std::map<std::string, Range> given_ranges(const onnx::GraphProto& graph,
                                          const InputChoices& choices);

// The tensors of `--inner`, in the file's order where it keeps one.
Feeds given_inner_tensors(const fs::path& file);

// Throws unless each name that is given is an input or an output of one of the models.
void check_given_names(const std::vector<Model>& models, const InputChoices& choices);

// If every data set has every output, they become its expected outputs, and this returns true.
bool adopt_given_outputs(std::vector<DataSet>& data_sets, const onnx::GraphProto& graph);

}  // namespace parity
