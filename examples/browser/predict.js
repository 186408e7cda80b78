import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";

const find = (selector) => document.querySelector(selector);
// Names and labels come from the training data, so they go in as text and never as HTML.
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const session = await ort.InferenceSession.create("model.onnx").catch((error) => {
  find("#status").textContent = `Cannot load model.onnx: ${error.message}`;
  throw error;
});

// The model names its own inputs: one a column, each of shape [rows, 1].
const fields = session.inputMetadata.map(({ name, type }) => {
  const input = element("input", type === "string" ? {} : { type: "number", step: "any" });
  find("#fields").appendChild(element("label", { textContent: name })).append(input);
  const cell = () => (type === "string" ? input.value.trim() : input.valueAsNumber);
  return () => [name, new ort.Tensor(type, [cell()], [1, 1])];
});

find("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const results = await session.run(Object.fromEntries(fields.map((read) => read())));
  const lines = session.outputNames.flatMap((name) => {
    const [value] = results[name].data;
    const text = typeof value === "number" ? Number(value.toPrecision(7)) : value;
    return [element("dt", { textContent: name }), element("dd", { textContent: text })];
  });
  find("dl").replaceChildren(...lines);
});

find("#status").textContent = "An empty field is a blank.";
find("button").disabled = false;
