// ONNX Runtime Web's WebAssembly build, behind the protocol of docs/protocol.md.
import { createInterface } from "node:readline";
import * as ort from "onnxruntime-web";

// That build has no telemetry. Each worker of a run has an adapter, and so each takes one thread.
ort.env.wasm.numThreads = 1;

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: globalThis.Float16Array ?? Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};
const LACKS =
  /ERROR_CODE: 9\b|Unsupported model IR|is under development|No Op registered|not a registered|not supported/;

const bytesOf = (data) => new Uint8Array(Buffer.from(data, "base64"));

function toTensor({ type, shape, data }) {
  const texts = type === "string" && data.map((text) => Buffer.from(text, "base64").toString());
  return new ort.Tensor(type, texts || new ARRAYS[type](bytesOf(data).buffer), shape);
}

function fromTensor({ type, dims, data }) {
  const encoded =
    type === "string"
      ? data.map((text) => Buffer.from(text).toString("base64"))
      : Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");
  return { type, shape: dims, data: encoded };
}

let session;
let outputNames;

async function answer(request) {
  if (request.do === "hello") {
    return {
      protocol: 1,
      name: "onnxruntime-web",
      version: ort.env.versions.web,
      device: "WebAssembly",
      driver: `Node ${process.versions.node}`,
      types: [...Object.keys(ARRAYS), "string"],
    };
  }
  if (request.do === "run") {
    const feeds = Object.fromEntries(request.inputs.map((input) => [input.name, toTensor(input)]));
    const results = await session.run(feeds);
    return { outputs: outputNames.map((name) => fromTensor(results[name])) };
  }
  await session?.release();
  session = undefined;
  if (request.do === "prepare") {
    const files = Object.entries(request.external_data);
    const externalData = files.map(([path, data]) => ({ path, data: bytesOf(data) }));
    session = await ort.InferenceSession.create(bytesOf(request.model), { externalData });
    outputNames = request.outputs.map((output) => output.name);
  }
  return {};
}

function failure(error) {
  // After a trap, the WebAssembly memory cannot be trusted.
  if (error instanceof WebAssembly.RuntimeError) throw error;
  const whole = String(error?.message ?? error);
  const message = whole.replace(/\/\S+\.(cc|h):\d+ ([^()]*\(.*?\)( const)?( \[.*?\])? )?/g, "");
  return LACKS.test(whole) ? { unsupported: message } : { error: message };
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const reply = await answer(request).catch(failure);
  console.log(JSON.stringify({ ...reply, reply_to: request.id }));
}
