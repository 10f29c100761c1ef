// Keeps the selection of runs through refreshes, a reload and Back. A run stays selected when newer ones push it off the page.
import { $ } from "./page.js";

export function keepSelection(form) {
  const page = $("#select-page");
  const all = form.elements.all;
  const boxes = () => [...document.querySelectorAll("#runs [name=run]")];
  // Some are ticked already if the form has been filled in again after a sign-in.
  const ticked = boxes().filter((box) => box.checked).map((box) => box.value);
  const selected = new Set(history.state?.selected ?? ticked);
  if (all && history.state?.all) all.checked = true;

  function summary() {
    if (all?.checked) return "They are counted before anything is done";
    const elsewhere = selected.size - boxes().filter((box) => box.checked).length;
    if (selected.size === 0) return "";
    return `${selected.size} selected` + (elsewhere > 0 ? `, ${elsewhere} of them no longer listed` : "");
  }

  function show() {
    const isAll = all?.checked ?? false;
    for (const box of boxes()) box.checked = isAll || selected.has(box.value);
    page.checked = boxes().length > 0 && boxes().every((box) => box.checked);
    page.indeterminate = !page.checked && selected.size > 0;
    $("#selected").textContent = summary();
    for (const button of form.querySelectorAll("button")) button.disabled = !isAll && selected.size === 0;
  }

  function onChange({ target }) {
    if (target.form !== form) return;
    const isOneRow = target !== page && target !== all;
    if (isOneRow && all?.checked) for (const box of boxes()) selected.add(box.value);
    if (target !== all && all) all.checked = false;
    if (!isOneRow && !target.checked) selected.clear();
    if (target === page && target.checked) for (const box of boxes()) selected.add(box.value);
    if (isOneRow && target.checked) selected.add(target.value);
    if (isOneRow && !target.checked) selected.delete(target.value);
    history.replaceState({ selected: [...selected], all: all?.checked }, "");
    show();
  }

  form.addEventListener("formdata", ({ formData }) => formData.set("run", [...selected].join(" ")));
  addEventListener("change", onChange);
  new MutationObserver(show).observe($("#runs"), { childList: true, subtree: true });
  page.parentNode.hidden = false;
  show();
}
