/* Returns its inputs. With the option `fault`, it misbehaves on a first input that starts with 13.
 */
#include <onnx_parity_plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION ONNX_PARITY_PLUGIN_VERSION
#endif

enum { FLOAT32 = 1, INT32 = 6, INT64 = 7, STRING = 8 };

static char fault[32];

static int is(const char* name) { return strcmp(fault, name) == 0; }

static OnnxParityStatus start(OnnxParityHost* host, void** backend) {
  (void)backend;
  const char* chosen = host->option(host, "fault");
  snprintf(fault, sizeof fault, "%s", chosen ? chosen : "");
  if (is("declared_i32")) host->declare_storage(host, INT64, INT32);
  if (is("declared_float")) host->declare_storage(host, INT64, FLOAT32);
  if (strncmp(fault, "claims_", 7) == 0) host->declare_precision(host, fault + 7);
  if (is("takes_maps")) host->accept_kind(host, ONNX_PARITY_MAP);
  if (is("abort_at_start")) abort();
  host->describe(host, "Echo", "echo 1", is("software"));
  host->explain(host, "no licence");
  return is("refuse_to_start") ? ONNX_PARITY_FAILED : ONNX_PARITY_OK;
}

static OnnxParityStatus prepare(OnnxParityHost* host, void* backend, const OnnxParityModel* model,
                                void** session) {
  (void)backend, (void)session;
  if (!is("show_model")) return ONNX_PARITY_OK;
  char text[2000];
  snprintf(text, sizeof text, "%s|%s|%zu", model->path ? model->path : "", model->folder,
           model->byte_count);
  host->explain(host, text);
  return ONNX_PARITY_UNSUPPORTED;
}

static OnnxParityStatus misbehave(OnnxParityHost* host, OnnxParityValue y) {
  static const int64_t huge[] = {1LL << 40, 1LL << 40}, large[] = {1LL << 31}, negative[] = {-2};
  static const size_t long_strings[] = {1, 99};
  const OnnxParityValue* self = &y;
  fputs("last words\n", stderr);
  if (is("abort")) abort();
  if (is("exit")) exit(0);
  if (is("hang")) pause();
  if (is("unsupported") || is("failed")) {
    host->explain(host, "not today");
    host->blame_node(host, "first", "Identity");
    return is("failed") ? ONNX_PARITY_FAILED : ONNX_PARITY_UNSUPPORTED;
  }
  if (is("no_outputs")) return ONNX_PARITY_OK;
  if (is("extra_output")) host->add_output(host, &y);
  if (is("null_data")) y.data = NULL;
  if (is("wild_data")) y.data = (void*)8;
  if (is("null_shape")) y.shape = NULL;
  if (is("short_data")) y.data_size -= 1;
  if (is("huge_rank")) y.rank = (size_t)-1;
  if (is("huge_shape")) y.rank = 2, y.shape = huge;
  if (is("large_shape")) y.shape = large;
  if (is("negative_shape")) y.shape = negative;
  if (is("unknown_type")) y.type = 256 + FLOAT32;
  if (is("other_type")) y.type = INT32;
  if (is("unknown_kind")) y.kind = 0;
  if (is("nothing")) y.kind = ONNX_PARITY_NOTHING;
  if (is("small_struct")) y.struct_size = 8;
  if (is("long_strings")) y.type = STRING, y.string_sizes = long_strings;
  if (is("cycle")) y.kind = ONNX_PARITY_SEQUENCE, y.item_count = 1, y.items = &self;
  if (is("overwrite_input")) memset((void*)y.data, 0, y.data_size);
  host->add_output(host, is("null_value") ? NULL : &y);
  if (is("overwrite_input_later")) memset((void*)y.data, 0, y.data_size);
  return is("unknown_status") ? 7 : ONNX_PARITY_OK;
}

static void add_as_i32(OnnxParityHost* host, OnnxParityValue y) {
  const int32_t narrow = (int32_t)*(const int64_t*)y.data;
  y.type = INT32;
  y.data = &narrow;
  y.data_size = sizeof narrow;
  host->add_output(host, &y);
}

static OnnxParityStatus run(OnnxParityHost* host, void* session, const OnnxParityInputs* inputs) {
  (void)session;
  for (size_t i = 0; i < inputs->count; ++i) {
    const OnnxParityValue* x = inputs->values[i];
    if (x->type == FLOAT32 && x->data_size > 0 && *(const float*)x->data == 13) {
      return misbehave(host, *x);
    }
    is("declared_i32") || is("undeclared_i32") ? add_as_i32(host, *x) : host->add_output(host, x);
  }
  return ONNX_PARITY_OK;
}

const OnnxParityPlugin* onnx_parity_plugin(void) {
  static const OnnxParityPlugin plugin = {sizeof plugin, VERSION, start, prepare, run, NULL, NULL};
  return &plugin;
}
