import { createErrorBox, showError } from "./problems.js";

// Loads data and renders it. A slow response never replaces a later one, and unchanged data is not rendered again.
export class Loader {
  errorBox = createErrorBox();
  #latestRequestId = 0;
  #rendered;
  #render;

  constructor(render) {
    this.#render = render;
  }

  // Resolves to whether `fetchData` succeeded.
  async load(fetchData) {
    const requestId = ++this.#latestRequestId;
    let data;
    try {
      data = await fetchData();
    } catch (error) {
      if (requestId === this.#latestRequestId) showError(this.errorBox, error);
      if (!error.code) throw error;
      return false;
    }
    if (requestId !== this.#latestRequestId) return true;
    this.errorBox.replaceChildren();
    const serialized = JSON.stringify(data);
    if (serialized !== this.#rendered) this.#render(data);
    this.#rendered = serialized;
    return true;
  }

  reset() {
    this.#latestRequestId++;
    this.#rendered = undefined;
    this.errorBox.replaceChildren();
  }
}
