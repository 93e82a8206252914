import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const PARSES_MARKUP = /^(innerHTML|outerHTML|insertAdjacentHTML|setHTMLUnsafe|srcdoc)$/;

export default defineConfig({
  files: ["src/**/*.ts"],
  extends: [js.configs.recommended, typescript.configs.strictTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: "error",
    "no-restricted-syntax": [
      "error",
      {
        selector: `MemberExpression[property.name=${PARSES_MARKUP}]`,
        message: "Names from a model must stay text. Build elements with dom.ts.",
      },
    ],
    "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
});
