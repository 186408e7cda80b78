// What runner.py does, for onnxruntime-web: `node runner.mjs FOLDER`.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const ort = createRequire(new URL("../../examples/browser/", import.meta.url))("onnxruntime-web");
const folder = process.argv[2];
ort.env.wasm.numThreads = 1;
console.log(JSON.stringify(ort.env.versions.web));

for (const file of readdirSync(folder).filter((name) => name.endsWith(".onnx"))) {
  const name = file.replace(".onnx", "");
  const { type, inputs, outputs } = JSON.parse(readFileSync(join(folder, `${name}.json`)));
  let answer = [];
  try {
    const session = await ort.InferenceSession.create(readFileSync(join(folder, file)));
    for (const { shape, values } of inputs) {
      const input = new ort.Tensor(type, values.map((value) => value ?? NaN), shape);
      const got = await session.run({ input });
      answer.push(outputs.map((each) => ({ shape: got[each].dims, values: [...got[each].data] })));
    }
    await session.release();
  } catch (error) {
    answer = String(error);
  }
  console.log(JSON.stringify({ [name]: answer }));
}
