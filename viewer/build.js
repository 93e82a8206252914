// Bundles the page, and writes it as a C++ string literal: `node build.js OUTPUT`.
// The packages are taken from the working directory, so that a build leaves the source tree alone.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const esbuild = createRequire(resolve("package.json"))("esbuild");
const source = (name) => fileURLToPath(new URL(`src/${name}`, import.meta.url));

function bundle(entry) {
  const { outputFiles } = esbuild.buildSync({
    entryPoints: [source(entry)],
    nodePaths: [resolve("node_modules")],
    bundle: true,
    minify: true,
    legalComments: "none",
    target: "es2022",
    write: false,
  });
  return outputFiles[0].text;
}

const license = readFileSync("node_modules/@dagrejs/dagre/LICENSE", "utf8");
const script = `/* This page includes dagre and graphlib.\n\n${license}*/\n${bundle("main.ts")}`;
const parts = {
  style: bundle("styles/index.css"),
  script,
  scriptHash: createHash("sha256").update(script).digest("base64"),
};
const page = readFileSync(source("page.html"), "utf8").replace(
  /@@(\w+)@@/g,
  // The library fills in the others.
  (placeholder, name) => parts[name] ?? placeholder,
);
writeFileSync(process.argv[2], `R"kerf_page(${page})kerf_page"\n`);
