// A sortable table, a page at a time. A cell is {text, value}; only numbers have a value.
"use strict";

class Sheet {
  static PAGE = 15;
  static collator = new Intl.Collator(undefined, { numeric: true });

  constructor(container, headings) {
    const table = container.querySelector("table");
    table.replaceChildren();
    const row = table.createTHead().insertRow();
    this.body = table.createTBody();
    this.headings = headings.map(({ text, numeric }, column) => {
      const heading = row.appendChild(document.createElement("th"));
      heading.className = numeric ? "number" : "";
      heading.append(Sheet.button(text, () => this.sortBy(column)));
      return heading;
    });
    this.back = Sheet.button("Previous", () => this.show(this.start - Sheet.PAGE));
    this.next = Sheet.button("Next", () => this.show(this.start + Sheet.PAGE));
    this.position = document.createElement("span");
    this.pager = container.appendChild(document.createElement("div"));
    this.pager.className = "pager";
    this.pager.append(this.back, this.next, this.position);
  }

  static button(text, onclick) {
    return Object.assign(document.createElement("button"), { textContent: text, onclick });
  }

  static adopt(container) {
    const [head, ...rows] = [...container.querySelector("table").rows].map((row) => [...row.cells]);
    const headings = head.map((cell) => ({ text: cell.textContent, numeric: !!cell.className }));
    const read = ({ textContent, dataset }) => ({
      text: textContent,
      value: dataset.value && Number(dataset.value.replace("inf", "Infinity")),
    });
    new Sheet(container, headings).fill(rows, (row, column) => read(row[column]));
  }

  // `cell(row, column)` is called on demand, so that a long table costs only its visible page.
  fill(rows, cell) {
    Object.assign(this, { rows: [...rows], cell });
    this.sort();
  }

  sortBy(column) {
    const first = this.headings[column].className ? -1 : 1;
    this.direction = this.column === column ? -this.direction : first;
    this.column = column;
    this.headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    this.headings[column].setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    this.sort();
  }

  sort() {
    if (this.column !== undefined) {
      const compare = this.headings[this.column].className
        ? (a, b) => (a.value ?? -Infinity) - (b.value ?? -Infinity) || 0
        : (a, b) => Sheet.collator.compare(a.text, b.text);
      this.rows = this.rows
        .map((row) => [this.cell(row, this.column), row])
        .sort((a, b) => this.direction * compare(a[0], b[0]))
        .map(([, row]) => row);
    }
    this.show(0);
  }

  show(start) {
    const total = this.rows.length;
    const page = this.rows.slice(start, start + Sheet.PAGE);
    this.start = start;
    this.body.replaceChildren();
    for (const row of page) {
      const line = this.body.insertRow();
      this.headings.forEach(({ className }, column) => {
        Object.assign(line.insertCell(), { className, textContent: this.cell(row, column).text });
      });
    }
    this.pager.hidden = total <= Sheet.PAGE;
    this.back.disabled = start === 0;
    this.next.disabled = start + Sheet.PAGE >= total;
    this.position.textContent = `${start + 1} to ${start + page.length} of ${total.toLocaleString("en")}`;
  }
}

document.querySelectorAll(".sheet.static").forEach(Sheet.adopt);
