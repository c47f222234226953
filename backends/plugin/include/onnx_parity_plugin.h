/* The interface between onnx-parity and a backend in a shared library. It is C99.
 *
 * A plugin exports one function, onnx_parity_plugin(). Each worker process starts it once, and
 * calls it from one thread.
 *
 * No memory changes hands. What the harness passes is valid until the call returns, and what the
 * plugin passes to an OnnxParityHost function is copied before that function returns.
 *
 * Whoever fills a struct sets its struct_size to sizeof the struct. Later releases may add fields
 * at the end without changing the version, so read such a field only if struct_size covers it.
 */
#ifndef ONNX_PARITY_PLUGIN_H
#define ONNX_PARITY_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using, performance-enum-size, readability-identifier-naming) */

#define ONNX_PARITY_PLUGIN_VERSION 1
#define ONNX_PARITY_EXPORT __attribute__((visibility("default")))

typedef int32_t OnnxParityStatus;
enum {
  ONNX_PARITY_OK = 0,
  ONNX_PARITY_UNSUPPORTED = 1, /* The backend does not claim to run this model. */
  ONNX_PARITY_FAILED = 2       /* It should have, and could not. */
};

enum {
  ONNX_PARITY_TENSOR = 1,
  ONNX_PARITY_SEQUENCE = 2,
  ONNX_PARITY_NOTHING = 3, /* An empty optional. A full one is just its content. */
  ONNX_PARITY_MAP = 4      /* Never in an input, unless the plugin has called accept_kind. */
};

typedef struct OnnxParityValue {
  size_t struct_size;
  int32_t kind;

  /* A tensor. */
  int32_t type; /* What `data` holds, as a number from ONNX's TensorProto.DataType. */
  size_t rank;
  const int64_t* shape;
  /* As in TensorProto.raw_data: row-major, a byte for each bool, and types of under 8 bits packed
   * from the low bits up. Strings follow one another, with nothing between them. */
  const void* data;
  size_t data_size;           /* In bytes. */
  const size_t* string_sizes; /* Strings alone: the bytes in each. */

  /* A sequence. A map has two items, which are tensors of rank 1 and of one length: its keys, as
   * int64 or strings in any order, and then the value of each key. */
  size_t item_count;
  const struct OnnxParityValue* const* items;
} OnnxParityValue;

typedef struct OnnxParityModel {
  size_t struct_size;
  const char* path;  /* The .onnx file. NULL for a model that was text, or was made in memory. */
  const void* bytes; /* The ModelProto, without its external data. Always there. */
  size_t byte_count;
  const char* folder; /* What the locations of external data are relative to. */

  /* The passes that must not touch this model, from those given to declare_optimizer. Read these
   * only if struct_size covers them. */
  size_t disabled_optimizer_count;
  const char* const* disabled_optimizers;

  /* Pairs of an input and an output that have one shape in every run, as a cache with room to spare
   * has. A runtime that can give both one buffer should do so, on a copy of the input. Read these
   * only if struct_size covers them. */
  size_t shared_buffer_count;
  const char* const* shared_inputs;
  const char* const* shared_outputs;
} OnnxParityModel;

/* In the graph's order, and in the types that the model declares. An input that has an initializer
 * is here only if the case replaces it. */
typedef struct OnnxParityInputs {
  size_t struct_size;
  size_t count;
  const char* const* names;
  const OnnxParityValue* const* values;
} OnnxParityInputs;

/* How a plugin answers. Each function takes the host that it was read from. */
typedef struct OnnxParityHost OnnxParityHost;
struct OnnxParityHost {
  size_t struct_size;

  /* Says why the call is about to return something other than ONNX_PARITY_OK. */
  void (*explain)(OnnxParityHost* host, const char* message);
  /* Names the node at fault, where the backend knows it. */
  void (*blame_node)(OnnxParityHost* host, const char* name, const char* op);

  /* During start(): a --backend-option, or NULL. One that is never asked for is refused. */
  const char* (*option)(OnnxParityHost* host, const char* key);
  /* During start(). `emulates_gpu` marks a stand-in for a GPU, which --require-gpu refuses. */
  void (*describe)(OnnxParityHost* host, const char* device, const char* driver, int emulates_gpu);
  /* During start(): outputs that the model declares as `type` will come as `storage`. */
  void (*declare_storage)(OnnxParityHost* host, int32_t type, int32_t storage);

  /* During run(): once for each of the graph's outputs, in order. */
  void (*add_output)(OnnxParityHost* host, const OnnxParityValue* value);

  /* During start(): what the backend claims for float32 work. "f32", "tf32", "f16" or "bf16", with
   * "+f16-sums" if it sums float16 in float16, and "+wgsl" if its functions are a shader's. The
   * default is "f32". Call it only if struct_size covers it. */
  void (*declare_precision)(OnnxParityHost* host, const char* precision);

  /* During start(): inputs may hold values of this kind, which is ONNX_PARITY_MAP. A model that
   * is fed any other kind past the first three is unsupported. Call it only if struct_size covers
   * it. A host that lacks it takes no map as an output either. */
  void (*accept_kind)(OnnxParityHost* host, int32_t kind);

  /* Call these two only during start(), and only if struct_size covers them. */
  /* Once for each pass that prepare() can switch off, in the order in which they run. */
  void (*declare_optimizer)(OnnxParityHost* host, const char* name);
  /* Python source that defines run(path, feeds) with the runtime alone, for a finding's script. */
  void (*declare_repro)(OnnxParityHost* host, const char* source);

  /* Call these two only if struct_size covers them. */
  /* During start(): the setting that the claim of precision follows from, to complete "since". */
  void (*explain_precision)(OnnxParityHost* host, const char* reason);
  /* During prepare(), for a backend that leaves some nodes to kernels for the CPU: once for each
   * node that it will run, or once with a NULL `op` if there is none. */
  void (*place_node)(OnnxParityHost* host, const char* name, const char* op, int is_on_device);
};

/* `backend` and `session` are the plugin's own, and may stay NULL. Several sessions may be open at
 * once, and each may run many times. */
typedef struct OnnxParityPlugin {
  size_t struct_size;
  uint32_t version; /* ONNX_PARITY_PLUGIN_VERSION */

  OnnxParityStatus (*start)(OnnxParityHost* host, void** backend);
  OnnxParityStatus (*prepare)(OnnxParityHost* host, void* backend, const OnnxParityModel* model,
                              void** session);
  OnnxParityStatus (*run)(OnnxParityHost* host, void* session, const OnnxParityInputs* inputs);
  /* These two undo a prepare() and a start() that succeeded, and may be NULL. A worker may be
   * killed without them. */
  void (*release)(void* session);
  void (*stop)(void* backend);
} OnnxParityPlugin;

ONNX_PARITY_EXPORT const OnnxParityPlugin* onnx_parity_plugin(void);

/* NOLINTEND(modernize-use-using, performance-enum-size, readability-identifier-naming) */
#ifdef __cplusplus
}
#endif

#endif
