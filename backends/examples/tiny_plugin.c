/* A whole plugin. Its runtime knows one kind of model: a single Relu or Neg on float32. */
#include <onnx_parity_plugin.h>
#include <stdlib.h>
#include <string.h>

/* The runtime. A real one has its own model loader. */

enum { FLOAT32 = 1, ModelGraph = 7, GraphNode = 1, NodeOpType = 4 };

typedef struct {
  const uint8_t *at, *end;
} Bytes;

static uint64_t read_varint(Bytes* in) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
    value |= (uint64_t)(*in->at & 127) << shift;
    if (*in->at++ < 128) break;
  }
  return value;
}

/* A protobuf message's field of this number. Empty unless there is exactly one. */
static Bytes only_field(Bytes in, uint64_t number) {
  Bytes found = {NULL, NULL};
  int count = 0;
  while (in.at < in.end) {
    const uint64_t key = read_varint(&in);
    const uint64_t size = read_varint(&in);
    if (key % 8 != 2 || size > (uint64_t)(in.end - in.at)) continue;
    if (key / 8 == number) found = count++ == 0 ? (Bytes){in.at, in.at + size} : (Bytes){0};
    in.at += size;
  }
  return found;
}

static float relu(float x) { return x < 0 ? 0 : x; }
static float neg(float x) { return -x; }

typedef struct {
  const char* name;
  float (*apply)(float);
} Op;
static Op ops[] = {{"Relu", relu}, {"Neg", neg}};

/* The plugin. */

static OnnxParityStatus start(OnnxParityHost* host, void** backend) {
  (void)backend;
  host->describe(host, "CPU", "tiny 1.0", 0);
  return ONNX_PARITY_OK;
}

static OnnxParityStatus prepare(OnnxParityHost* host, void* backend, const OnnxParityModel* model,
                                void** session) {
  (void)backend;
  const Bytes file = {model->bytes, (const uint8_t*)model->bytes + model->byte_count};
  const Bytes op = only_field(only_field(only_field(file, ModelGraph), GraphNode), NodeOpType);
  for (size_t i = 0; i < sizeof ops / sizeof *ops; ++i) {
    const size_t size = strlen(ops[i].name);
    if ((size_t)(op.end - op.at) != size || memcmp(op.at, ops[i].name, size) != 0) continue;
    *session = &ops[i];
    return ONNX_PARITY_OK;
  }
  host->explain(host, "tiny runs one Relu or one Neg");
  return ONNX_PARITY_UNSUPPORTED;
}

static OnnxParityStatus run(OnnxParityHost* host, void* session, const OnnxParityInputs* inputs) {
  const Op* op = session;
  if (inputs->count != 1 || inputs->values[0]->type != FLOAT32) {
    host->explain(host, "tiny takes one float32 input");
    return ONNX_PARITY_UNSUPPORTED;
  }
  const OnnxParityValue* x = inputs->values[0];
  float* data = malloc(x->data_size);
  if (data == NULL && x->data_size > 0) {
    host->explain(host, "out of memory");
    return ONNX_PARITY_FAILED;
  }
  for (size_t i = 0; i < x->data_size / sizeof *data; ++i) {
    data[i] = op->apply(((const float*)x->data)[i]);
  }
  const OnnxParityValue y = {.struct_size = sizeof y,
                             .kind = ONNX_PARITY_TENSOR,
                             .type = FLOAT32,
                             .rank = x->rank,
                             .shape = x->shape,
                             .data = data,
                             .data_size = x->data_size};
  host->add_output(host, &y);
  free(data);
  return ONNX_PARITY_OK;
}

const OnnxParityPlugin* onnx_parity_plugin(void) {
  static const OnnxParityPlugin plugin = {.struct_size = sizeof plugin,
                                          .version = ONNX_PARITY_PLUGIN_VERSION,
                                          .start = start,
                                          .prepare = prepare,
                                          .run = run};
  return &plugin;
}
