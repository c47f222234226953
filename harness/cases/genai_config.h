#pragma once

#include "cases/case.h"

// The genai_config.json that onnxruntime-genai keeps beside a model.
namespace parity {

// The decoder's file. Empty for any other folder.
std::optional<fs::path> genai_decoder_in(const fs::path& folder);

// Whether that runtime would give each past and its present one buffer.
bool shares_cache_buffers(const Model& model);

}  // namespace parity
