import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["assets/lib"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        { object: "JSON", property: "parse", message: "It rounds numbers. Use parse from kit/json.js." },
        { property: "json", message: "It rounds numbers. Use parse from kit/json.js." },
      ],
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/^(inner|outer|insertAdjacent)HTML$/], TemplateElement[value.raw=/innerHTML/i]", message: "Text never becomes markup." },
      ],
    },
  },
];
