// Keeps what was typed through a sign-in, and keeps filters true to their page.
import { $ } from "./page.js";

const draftKey = "natron-draft";

// A control is told from others by its form, its name and, if it is a box, its value.
function typedControls() {
  const controls = new Map();
  for (const form of document.querySelectorAll("main form[method=post]:not(#login)")) {
    const target = form.dataset.row ?? form.getAttribute("action") ?? form.querySelector("[formaction]")?.getAttribute("formaction");
    for (const control of form.elements) {
      if (!control.name || control.matches("button, [type=hidden], [type=password]")) continue;
      controls.set(JSON.stringify([target, control.name, isBox(control) && control.value]), control);
    }
  }
  return controls;
}

const isBox = (control) => control.matches("[type=checkbox], [type=radio]");
const stateOf = (control) => (isBox(control) ? "checked" : "value");

// The draft lives in this tab, and only until the next page that is not a part of signing in.
function saveDraft(wasSent) {
  const values = [...typedControls()].map(([key, control]) => [key, control[stateOf(control)]]);
  try {
    sessionStorage.setItem(draftKey, JSON.stringify({ path: location.pathname, values, wasSent }));
  } catch {
    // It is too large, or storage is off. Back still leads to the form.
  }
}

function takeDraft() {
  let draft;
  try {
    draft = JSON.parse(sessionStorage.getItem(draftKey));
    sessionStorage.removeItem(draftKey);
    if (draft && $("#login")) sessionStorage.setItem(draftKey, JSON.stringify({ ...draft, metSignIn: true }));
  } catch {
    return; // storage is off
  }
  if (!draft?.metSignIn || draft.path !== location.pathname) return;
  const controls = typedControls();
  for (const [key, state] of draft.values) {
    const control = controls.get(key);
    if (control) control[stateOf(control)] = state;
  }
  $("#unsent").hidden = !draft.wasSent;
}

function onSubmit(event) {
  const form = event.target;
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  if (!form.matches("main form[method=post]:not(#login)")) return;
  form.classList.add("sending");
  saveDraft(true);
}

// A filter's address has only what was filled in. A time in it is meant as the page shows times, in the browser's zone.
function tidyFilter({ target, formData }) {
  if (!target.matches(".filter")) return;
  for (const [name, text] of [...formData]) if (text === "") formData.delete(name);
  if (formData.has("since") || formData.has("until")) formData.set("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
}

// Back shows a page as it was left: with the next page's text in its filter, and with forms that have been sent.
function onShow(event) {
  if (!event.persisted) return;
  for (const form of document.querySelectorAll("form:not([method=post])")) form.reset();
  for (const form of document.querySelectorAll(".sending")) form.classList.remove("sending");
  for (const field of document.querySelectorAll("input[name=once]")) field.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function guardForms() {
  takeDraft();
  // This keeps the browser from filling a filter in again when it loads the page anew.
  for (const form of document.querySelectorAll("form:not([method=post])")) form.setAttribute("autocomplete", "off");
  addEventListener("submit", onSubmit);
  addEventListener("formdata", tidyFilter);
  addEventListener("pageshow", onShow);
  $("#signed-out a")?.addEventListener("click", () => saveDraft(false));
}
