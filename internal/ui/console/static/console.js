// Starts what a page needs. All HTML comes from the server, which escapes it; no script builds any from data.
import { $, showLocalTimes } from "./page.js";
import { keepFresh, loadWhenUnfolded } from "./fresh.js";
import { followEvents } from "./feed.js";
import { guardForms } from "./forms.js";
import { keepSelection } from "./selection.js";

// A token in the fragment reaches no server's log. It is taken out of the history before it is used.
function signInFromLink(form) {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.token.value = decodeURIComponent(token);
  form.submit();
}

// The key / leads to the filter, and j and k go through the rows.
function moveByKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input:not([type=checkbox]), select, textarea")) return;
  const rows = [...document.querySelectorAll(".whole-row, .rule h2 a")];
  const at = rows.indexOf(document.activeElement);
  const target = { "/": $("input[type=search]"), j: rows[at + 1], k: rows[at - 1] }[event.key];
  if (!target) return;
  event.preventDefault();
  target.focus();
}

// A shortened name lies above its row's link, so that its title shows. A click on it still follows the link.
function followRow({ target }) {
  if (target.matches(".list code[title]") && !target.closest("a")) target.closest("tr").querySelector(".whole-row")?.click();
}

showLocalTimes(document);
guardForms();
loadWhenUnfolded();
addEventListener("keydown", moveByKey);
addEventListener("click", followRow);
if ($("#freshness")) keepFresh();
if ($("#feed[data-newest]")) followEvents($("#feed"));
if ($("#selection")) keepSelection($("#selection"));
if ($("#zone")) $("#zone").textContent = $("[name=zone]").value = Intl.DateTimeFormat().resolvedOptions().timeZone;
if ($("#login")) {
  signInFromLink($("#login"));
  addEventListener("hashchange", () => signInFromLink($("#login")));
}
