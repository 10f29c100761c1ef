// Reads and changes the page that is on show.
export const $ = (selector) => document.querySelector(selector);

export function showLocalTimes(root) {
  for (const element of root.querySelectorAll("time[datetime]")) {
    const time = new Date(element.dateTime);
    const day = time.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
    const year = time.getFullYear() === new Date().getFullYear() ? {} : { year: "numeric" };
    element.textContent = time.toLocaleString([], { ...year, ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
    element.title = element.dateTime;
  }
}

// A row is something that people aim at: one of a table's, or any element with data-row.
const rows = "tbody tr, [data-row]";
const rowKey = (row) => row.dataset.row ?? row.querySelector("a[href]")?.getAttribute("href") ?? row.id;

// A finger leaves :hover behind on what it has touched.
let isTouch = false;
addEventListener("pointerover", (event) => (isTouch = event.pointerType === "touch"));

export const isPointedAt = (part) => !isTouch && part.querySelector(`:is(${rows}):hover`) !== null;

// topOf goes by a range, since a block of the fleet's map has no box of its own.
function topOf(row) {
  const range = new Range();
  range.selectNode(row);
  return range.getBoundingClientRect().top;
}

// update makes part like fresh, and reports whether it has done so in full. A change that
// moves the row under the pointer, as a banner above it does, is undone before it is drawn.
export function update(part, fresh) {
  const pointed = !isTouch && $(`:is(${rows}):hover`);
  if (!pointed || part.isEqualNode(fresh)) return updateInOrder(part, fresh);
  const top = topOf(pointed);
  const before = part.cloneNode(true);
  const isComplete = updateInOrder(part, fresh);
  const hasMoved = pointed.isConnected && Math.abs(topOf(pointed) - top) >= 1;
  if (hasMoved) morph(part, before);
  return isComplete && !hasMoved;
}

// While the pointer is on one of the part's rows, those keep their order, and only what they say changes.
function updateInOrder(part, fresh) {
  const shown = [...part.querySelectorAll(rows)];
  const wanted = [...fresh.querySelectorAll(rows)];
  const order = (list) => JSON.stringify(list.map(rowKey));
  if (!isPointedAt(part) || order(shown) === order(wanted)) {
    morph(part, fresh);
    return true;
  }
  const byKey = new Map(wanted.map((row) => [rowKey(row), row]));
  for (const row of shown) {
    const newer = byKey.get(rowKey(row));
    if (newer) morph(row, newer);
    else row.classList.add("gone");
  }
  return false;
}

// Nodes with the same identity stand for the same thing. So Cancel never turns into Retry under the focus.
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const attributes = ["id", "name", "action", "formaction"].map((name) => node.getAttribute(name));
  return JSON.stringify([node.nodeName, ...attributes, node.matches(rows) && rowKey(node)]);
}

// morph changes only what differs, so the focus, the selection, typed text and what is unfolded all stay.
function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!(node instanceof Element)) {
    node.data = fresh.data;
    return;
  }
  if (node.matches("input[name=once], [data-loaded]") || fresh.matches("[data-unchanged]")) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, fresh);
}

function morphChildren(parent, fresh) {
  const spare = new Map(); // by identity, the first child last
  for (const child of [...parent.childNodes].reverse()) {
    const key = identity(child);
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(child);
  }
  const children = [...fresh.childNodes].map((wanted) => {
    const old = spare.get(identity(wanted))?.pop();
    if (old) morph(old, wanted);
    return old ?? wanted;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();

  // Moving a node drops its focus and selection, so the others are moved around it.
  const inUse = [document.activeElement, getSelection().anchorNode, getSelection().focusNode];
  const isInUse = (child) => child.parentNode === parent && inUse.some((node) => child.contains(node));
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || isInUse(child)) {
      while (next !== child) {
        const passed = next;
        next = next.nextSibling;
        passed.remove();
      }
      next = child.nextSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}
