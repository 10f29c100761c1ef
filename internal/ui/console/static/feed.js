// Adds new events to the top of their list.
import { $, isPointedAt, showLocalTimes } from "./page.js";
import { get, poll } from "./fresh.js";

const maxRows = 500;

// withFilter returns the page's own query, and one parameter more.
function withFilter(name, value) {
  const query = new URLSearchParams(location.search);
  query.set(name, value);
  return query;
}

export function followEvents(feed) {
  const button = $("#pause");
  const isPaused = () => !button.classList.contains("live");
  button.hidden = false;
  button.addEventListener("click", () => (button.textContent = button.classList.toggle("live") ? "Pause" : "Resume"));

  poll(1000, async () => {
    if (isPaused()) return "paused";
    const response = await get("/events/live?" + withFilter("after", feed.dataset.newest));
    const rows = document.createElement("template");
    rows.innerHTML = await response.text();
    const hasNews = rows.content.childElementCount > 0;
    if (isPaused()) return "paused";
    if (hasNews && isPointedAt(feed)) return "held";
    feed.dataset.newest = response.headers.get("Natron-Newest");
    if (hasNews) prepend(feed, rows.content);
  });
}

function prepend(feed, rows) {
  for (const row of rows.children) row.classList.add("new");
  showLocalTimes(rows);
  if (rows.querySelector(".unjudged")) $(".unjudged")?.remove();
  feed.prepend(rows);
  $("#no-events")?.remove();
  if (feed.rows.length <= maxRows) return;
  while (feed.rows.length > maxRows || !feed.lastElementChild.dataset.seq) feed.lastElementChild.remove();
  const older = $("a[rel=next]");
  if (older) older.search = withFilter("before", feed.lastElementChild.dataset.seq);
}
