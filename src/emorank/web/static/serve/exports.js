// The buttons that download a search's hits.

import { button, download, fill } from "../dom.js";
import { api } from "./api.js";
import { counted } from "./parts.js";

const EXPORTS = [
  ["Export table", "api/search?format=csv&", "hits.csv"],
  ["Export clips", "api/clips?", "clips.zip"],
];

/** `query()` gives the parameters of the search on show. */
export function exportButtons(query, onProblem) {
  function onHeaders(headers) {
    const lost = Number(headers.get("Emorank-Left-Out"));
    onProblem(lost ? `${counted(lost, "recording")} could not be read. See left-out.txt in the export.` : null);
  }

  return EXPORTS.map(([label, path, name]) => {
    const control = button(label, save, { class: "quiet small", disabled: true });
    async function save() {
      if (control.hasAttribute("aria-disabled")) return;
      fill(control, "Exporting…").setAttribute("aria-disabled", "true");
      try {
        download(await api(path + query(), { onHeaders }), name);
      } catch (error) {
        onProblem(error.message);
      }
      fill(control, label).removeAttribute("aria-disabled");
    }
    return control;
  });
}
