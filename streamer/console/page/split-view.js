// A list beside the details of its selected entry. A narrow screen shows one of the two.
import { createButton, createElement, createNote, setChildren } from "./elements.js";
import { Loader } from "./loader.js";
import { translate } from "./translations.js";

const CLICK_GUARD_MS = 700;

// A click that was aimed at one entry must not reach the entry that has just replaced it.
function guardButtons(node) {
  for (const button of node.querySelectorAll("button:enabled")) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), CLICK_GUARD_MS);
  }
}

export class SplitView {
  #list = createElement("ul.entries");
  #detail = createElement("div.detail-content");
  #listLoader = new Loader((page) => this.#renderList(page));
  #detailLoader = new Loader((data) => this.#renderDetail(data));
  #pageCount = 1;
  #selectedId = null;
  #page;
  #options;

  // `fetchEntries(pageCount)` resolves to {items, hasMore}, and each item has an `id` for `fetchDetail(id)`.
  // While `isDetailPinned(node)` is true, a refresh leaves the details as they are.
  // With `previewsFirstEntry`, the details follow the first entry until one is selected.
  constructor(options) {
    this.#options = options;
    const backLink = createElement("a.back", { href: `#/${options.name}` }, translate("back"));
    this.node = createElement(
      "div.split",
      { id: options.name },
      createElement("div.overview", {}, options.overview),
      createElement("section.panel.list-pane", {}, options.toolbar, this.#listLoader.errorBox, this.#list),
      createElement("section.panel.detail-pane", {}, backLink, this.#detailLoader.errorBox, this.#detail),
    );
  }

  get entries() {
    return this.#page?.items ?? [];
  }

  get #displayedId() {
    return this.#selectedId ?? ((this.#options.previewsFirstEntry && this.entries[0]?.id) || null);
  }

  select(id) {
    this.#selectedId = id;
    this.node.classList.toggle("has-selection", id !== null);
    this.node.parentElement.scrollTop = 0;
    this.#clearDetail();
    if (this.#page) this.#renderList(this.#page);
  }

  async refresh() {
    const isListLoaded = await this.refreshList();
    return (this.#options.isDetailPinned?.(this.#detail) || (await this.refreshDetail())) && isListLoaded;
  }

  refreshList() {
    return this.#listLoader.load(() => this.#options.fetchEntries(this.#pageCount));
  }

  async refreshDetail() {
    const id = this.#displayedId;
    return id === null || this.#detailLoader.load(() => this.#options.fetchDetail(id));
  }

  applyFilter() {
    this.#pageCount = 1;
    return this.refresh();
  }

  #clearDetail() {
    this.#detailLoader.reset();
    const note = translate(this.#displayedId === null ? "selectEntry" : "loading");
    setChildren(this.#detail, createElement("p.empty", {}, note));
  }

  #renderDetail(data) {
    setChildren(this.#detail, this.#options.renderDetail(data));
    if (this.#selectedId === null) guardButtons(this.#detail);
  }

  #renderList(page) {
    const [previousEntries, previousId] = [this.entries, this.#displayedId];
    this.#page = page;
    if (this.#displayedId !== previousId) this.#clearDetail();
    const renderItem = (entry, index) => {
      const { grade, content, button } = this.#options.renderEntry(entry);
      const href = `#/${this.#options.name}/${encodeURIComponent(entry.id)}`;
      const link = createElement("a", { href, dataset: { key: entry.id } }, content);
      const ariaCurrent = String(entry.id === this.#displayedId);
      const item = createElement("li.entry", { ariaCurrent, dataset: grade ? { grade } : {} }, link, button);
      if (index < previousEntries.length && previousEntries[index].id !== entry.id) guardButtons(item);
      return item;
    };
    const loadMore = () => {
      this.#pageCount++;
      return this.refreshList();
    };
    setChildren(
      this.#list,
      page.items.map(renderItem),
      page.hasMore && createElement("li.more", {}, createButton(translate("loadMore"), loadMore)),
      !page.items.length && createElement("li.empty", {}, translate(page.isLoading ? "loading" : "nothing")),
      page.note && createElement("li.more", {}, createNote(page.note)),
    );
  }
}

// A group of toggle buttons of which one is pressed. `options` has [value, label] entries.
export function renderTabs(options, selected, onSelect) {
  const buttons = options.map(([value, label]) => {
    const button = createButton(label, () => void onSelect(value));
    button.ariaPressed = String(value === selected);
    button.dataset.key = value;
    return button;
  });
  return createElement("div.tabs", { role: "group" }, buttons);
}
