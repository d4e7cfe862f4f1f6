import htm from "htm";
import { h } from "preact";

/** Whatever it is given stays text. */
export const html = htm.bind(h);
