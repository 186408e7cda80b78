// Calls a Ranvier server from Node, straight from the .proto files.
//   npm install
//   node predict.js localhost:8001 penguins '{"island": "Dream", "bill_length_mm": 39.1, ...}'
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const [address, model, json] = process.argv.slice(2);

const definition = protoLoader.loadSync("ranvier_proto/v1/prediction.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  oneofs: true,
});
const { PredictionService } = grpc.loadPackageDefinition(definition).ranvier.v1;
const client = new PredictionService(address, grpc.credentials.createInsecure());

// A row is a google.protobuf.Struct, in which each cell says what kind it is.
const toValue = (cell) => (cell === null ? { nullValue: 0 } : { [kinds[typeof cell]]: cell });
const kinds = { number: "numberValue", string: "stringValue", boolean: "boolValue" };
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

const rows = [{ fields: mapValues(JSON.parse(json), toValue) }];
client.predict({ model, rows }, { deadline: Date.now() + 30_000 }, (error, reply) => {
  client.close();
  if (error) {
    console.error(error.details);
    process.exitCode = 1;
  } else {
    console.log(JSON.stringify(mapValues(reply.rows[0].fields, (value) => value[value.kind])));
  }
});
