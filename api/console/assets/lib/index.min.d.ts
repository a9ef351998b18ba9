export * from "../../libraries.js";
