// The parts that every page is built from.

export * from "gleaner/ui/controls.js";
export * from "gleaner/ui/display.js";
export * from "gleaner/ui/html.js";
export * from "gleaner/ui/icon.js";
export * from "gleaner/ui/toast.js";
