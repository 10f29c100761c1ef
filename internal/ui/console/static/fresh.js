// Keeps every page fresh, and says so whenever it is not.
import { $, showLocalTimes, update } from "./page.js";

// An answer that takes longer than patience leaves the page marked as stale until it comes.
const patience = 5000;
const timeout = 30000;

// What each poll has to say, as the id of a notice in the layout. The first in this order is shown.
const notices = ["signed-out", "offline", "refused", "paused", "held"];
const failures = notices.slice(0, 3);
const reports = new Map();

function report(poller, notice, asOf) {
  reports.set(poller, { notice, asOf });
  const all = [...reports.values()];
  const worst = notices.map((id) => all.find((each) => each.notice === id)).find(Boolean);
  for (const id of notices) document.getElementById(id).hidden = id !== worst?.notice;
  document.body.classList.toggle("stale", failures.includes(worst?.notice));
  document.body.classList.toggle("held", worst?.notice === "held");
  const time = worst && $(`#${worst.notice} time`);
  if (!time) return;
  time.dateTime = worst.asOf.toISOString();
  showLocalTimes(time.parentNode);
}

// A Refusal is an answer, but not the one that was asked for. Its message is the id of a notice.
class Refusal extends Error {}

// The server leaves out the parts of a page whose versions are on show.
const versions = () => [...document.querySelectorAll("[data-version]")].map((part) => part.dataset.version).join();

export async function get(url) {
  const headers = { "Natron-Refresh": "1", "Natron-Versions": versions() };
  const response = await fetch(url, { headers, redirect: "manual", signal: AbortSignal.timeout(timeout) });
  if (response.type === "opaqueredirect" || response.status === 401) throw new Refusal("signed-out");
  if (!response.ok) throw new Refusal("refused");
  return response;
}

// rest waits, but not past the moment when the page comes back into view.
function rest(milliseconds) {
  return new Promise((resume) => {
    const wake = () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", wake);
      resume();
    };
    const timer = setTimeout(wake, milliseconds);
    document.addEventListener("visibilitychange", wake);
  });
}

// poll calls refresh while the tab is in view. That returns the id of a notice, or
// nothing if the page is now up to date. A costly page is fetched less often.
export async function poll(pause, refresh) {
  let asOf = new Date();
  for (let took = 0; ; ) {
    await rest(Math.max(pause, Math.min(4 * took, 15000)));
    if (document.hidden) continue;
    const began = new Date();
    const watchdog = setTimeout(() => report(refresh, "offline", asOf), patience);
    try {
      report(refresh, await refresh(), began);
      asOf = began;
      took = new Date() - began;
    } catch (error) {
      report(refresh, error instanceof Refusal ? error.message : "offline", asOf);
      took = 0;
    }
    clearTimeout(watchdog);
  }
}

// keepFresh updates each element that has an id and data-fresh.
export function keepFresh() {
  const hasOwnParts = $("main [data-fresh]:not(#banners)") !== null;
  const here = location.pathname + location.search;
  // The address of a form's answer leads to a page with the same lists, if to any.
  const source = hasOwnParts ? here : "/frame";
  const hasAddress = !("answersForm" in document.body.dataset) || $(`form[action="${CSS.escape(location.pathname)}"]`);
  $("#signed-out a").search = new URLSearchParams({ next: hasAddress ? here : "/" });

  poll(2000, async () => {
    const page = new DOMParser().parseFromString(await (await get(source)).text(), "text/html");
    let notice;
    for (const fresh of page.querySelectorAll("[data-fresh]")) {
      const part = document.getElementById(fresh.id);
      showLocalTimes(fresh);
      if (part && !update(part, fresh)) notice = "held";
    }
    return notice;
  });
}

// loadWhenUnfolded fills a details element from its data-load. If that fails, the link in it stays.
export function loadWhenUnfolded() {
  const load = async ({ target }) => {
    if (!target.open || !target.matches("[data-load]:not([data-loaded])")) return;
    const html = await get(target.dataset.load).then((response) => response.text()).catch(() => null);
    if (html === null) return;
    target.dataset.loaded = "";
    target.lastElementChild.innerHTML = html;
    showLocalTimes(target);
  };
  addEventListener("toggle", load, { capture: true });
}
