// A program for ONNX Runtime that knows nothing of Kerf. See test_drop_in_clients.py for its usage.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import ort from "onnxruntime-node";

const [model, folder] = process.argv.slice(2);
const session = await ort.InferenceSession.create(model, {
  intraOpNumThreads: 2,
  enableProfiling: true,
  profileFilePrefix: join(folder, "profile"),
});
console.log("input", JSON.stringify(session.inputMetadata));

const inputs = {};
for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [name, type, ...shape] = line.split(" ");
  const { buffer } = new Uint8Array(readFileSync(join(folder, `${name}.in`)));
  const data = type === "int64" ? new BigInt64Array(buffer) : new Float32Array(buffer);
  inputs[name] = new ort.Tensor(type, data, shape.map(Number));
}
for (const [name, tensor] of Object.entries(await session.run(inputs))) {
  console.log(["output", name, ...tensor.dims].join(" "));
  writeFileSync(join(folder, `${name}.out`), tensor.data);
}
session.endProfiling();
await session.release();
