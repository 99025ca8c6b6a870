// A scrolling list that takes new rows at its top, and keeps the row that is being read in place.

import { el, keyed, patch } from "./dom.js";

const mostRows = 500;

export class List {
  #entries = [];
  #unseen = 0;

  constructor(node, { key, row }) {
    Object.assign(this, { node, key, row, toTop: el("button", "to-top") });
    this.toTop.hidden = true;
    this.toTop.addEventListener("click", () => this.reset());
    node.addEventListener("scroll", () => this.#countUnseen(0));
    node.before(this.toTop);
  }

  reset() {
    this.#entries = [];
    this.node.scrollTop = 0;
    if (this.#selectedRow()) getSelection().removeAllRanges();
  }

  show(status, entries, whenEmpty) {
    const reading = this.#selectedRow() ?? this.#firstRowInView();
    const top = reading?.offsetTop - this.node.scrollTop;
    const shown = new Set(this.#entries.map(this.key));
    const added = entries.filter((entry) => !shown.has(this.key(entry))).length;

    // The bridge keeps only the latest entries of a history, which may no longer include the one being read.
    const current = new Set(entries.map(this.key));
    const older = reading && entries.length > 0 ? this.#entries.filter((entry) => entry.at < entries.at(-1).at && !current.has(this.key(entry))) : [];
    this.#entries = [...entries, ...older].slice(0, mostRows);

    const rows = this.#entries.map((entry) => keyed(this.key(entry), this.row(status, entry)));
    patch(this.node, rows.length > 0 ? rows : [el("li", "empty", whenEmpty)]);
    if (reading?.isConnected) this.node.scrollTop = reading.offsetTop - top;
    this.#countUnseen(added);
  }

  #selectedRow() {
    const selection = getSelection();
    return selection.isCollapsed ? undefined : [...this.node.children].find((row) => row.contains(selection.anchorNode));
  }

  #firstRowInView() {
    const { children, scrollTop } = this.node;
    return scrollTop > 0 ? [...children].find((row) => row.offsetTop + row.offsetHeight > scrollTop) : undefined;
  }

  #countUnseen(added) {
    this.#unseen = this.node.scrollTop > 0 ? this.#unseen + added : 0;
    this.toTop.hidden = this.#unseen === 0;
    this.toTop.textContent = `↑ ${this.#unseen} new`;
  }
}
