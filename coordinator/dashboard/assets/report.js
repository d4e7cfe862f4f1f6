// Starts a report: one job's page, with no server.

import { snapshot } from "gleaner/api.js";
import { Frame, mountingPoint } from "gleaner/frame.js";
import JobPage from "gleaner/job/page.js";
import { html } from "gleaner/ui.js";
import { render } from "preact";

const id = Object.keys(snapshot ?? {})[0].split("/")[3];
render(html`<${Frame}><${JobPage} params=${{ id }} /><//>`, mountingPoint());
