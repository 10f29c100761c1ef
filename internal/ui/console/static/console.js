// Keeps pages fresh. All HTML comes from the server, which escapes it; nothing here builds any from data.
"use strict";

const $ = (selector) => document.querySelector(selector);
const maxRows = 500;

function showLocalTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const day = time.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
    const year = time.getFullYear() === new Date().getFullYear() ? {} : { year: "numeric" };
    element.textContent = time.toLocaleString([], { ...year, ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
    element.title = element.dateTime;
  }
}

// poll calls update while the tab is in view, and until it returns false. A costly page is fetched less often.
async function poll(pause, update) {
  for (let going = true, took = 0; going; ) {
    await new Promise((resume) => setTimeout(resume, Math.max(pause, Math.min(4 * took, 15000))));
    if (document.hidden) continue;
    const began = performance.now();
    try {
      going = (await update()) !== false;
      $("#offline").hidden = true;
    } catch {
      $("#offline").hidden = false;
    }
    took = performance.now() - began;
  }
}

async function get(url) {
  const response = await fetch(url);
  if (response.redirected) location.reload(); // the session has ended
  if (response.redirected || !response.ok) throw new Error(response.statusText);
  return response;
}

function keepFresh() {
  const shown = new Map(); // each part's HTML, as it was last fetched
  let pressing = false;
  addEventListener("pointerdown", () => (pressing = true));
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(() => (pressing = false)));

  poll(2000, async () => {
    const page = new DOMParser().parseFromString(await (await get(location.href)).text(), "text/html");
    if (pressing || !getSelection().isCollapsed) return; // a swap would lose the click or the selection
    for (const fresh of page.querySelectorAll("[data-fresh]")) {
      const old = document.getElementById(fresh.id);
      if (shown.get(fresh.id) === fresh.outerHTML || old.querySelector(":focus-visible, :checked")) continue;
      shown.set(fresh.id, fresh.outerHTML);
      for (const open of old.querySelectorAll("details[open]")) page.getElementById(open.id)?.setAttribute("open", "");
      showLocalTimes(fresh);
      old.replaceWith(fresh);
    }
    return $("[data-changing]") !== null;
  });
}

function followEvents(feed) {
  const button = $("#pause");
  const paused = () => !button.classList.contains("live");
  button.hidden = false;
  button.addEventListener("click", () => (button.textContent = button.classList.toggle("live") ? "Pause" : "Resume"));

  poll(1000, async () => {
    if (paused()) return;
    const response = await get("/events/live?" + new URLSearchParams({ tag: feed.dataset.tag, after: feed.dataset.newest }));
    const rows = document.createElement("template");
    rows.innerHTML = await response.text();
    if (paused()) return;
    feed.dataset.newest = response.headers.get("Natron-Newest");
    if (rows.content.childElementCount === 0) return;
    for (const row of rows.content.children) row.classList.add("new");
    showLocalTimes(rows.content);
    feed.prepend(rows.content);
    $("#no-events")?.remove();
    if (feed.rows.length <= maxRows) return;
    while (feed.rows.length > maxRows || !feed.lastElementChild.dataset.seq) feed.lastElementChild.remove();
    const older = $("a[rel=next]");
    if (older) older.search = new URLSearchParams({ tag: feed.dataset.tag, before: feed.lastElementChild.dataset.seq });
  });
}

// A token in the fragment reaches no server's log. It is taken out of the history before it is used.
function signInFromLink(form) {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.token.value = decodeURIComponent(token);
  form.submit();
}

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

showLocalTimes(document);
if ($("[data-changing]")) keepFresh();
if ($("#feed[data-newest]")) followEvents($("#feed"));
if ($("#zone")) $("#zone").textContent = $("[name=zone]").value = Intl.DateTimeFormat().resolvedOptions().timeZone;
if ($("#login")) {
  signInFromLink($("#login"));
  addEventListener("hashchange", () => signInFromLink($("#login")));
}
