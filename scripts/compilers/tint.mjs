// Compiles WGSL files with Tint, on Dawn's null back end. Fails if any file does.
//
//     node tint.mjs FILE...
import { readFileSync } from "node:fs";
import { create } from "webgpu";

const gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ["subgroups"] });

let failures = 0;
for (const path of process.argv.slice(2)) {
  const source = readFileSync(path, "utf8");
  // Tint needs this directive, and naga refuses it.
  const directive = /subgroup[A-Z]/.test(source) ? "enable subgroups; " : "";
  device.pushErrorScope("validation");
  device.createShaderModule({ code: directive + source });
  const error = await device.popErrorScope();
  if (error) {
    failures++;
    console.log(`${path} fails\n${error.message}`);
  }
}
process.exit(failures ? 1 : 0);
