// Keeps a page current while it says so, by putting the server's newest <main> in place of the old one.

const PATIENCE_MS = 20_000;
let latest = document.querySelector("main").innerHTML;
let updated = new Date();

// The same element in another copy of the page: a link keeps its address, and anything else its part's id.
function counterpart(element, page) {
  const part = page.getElementById(element.closest("[id]")?.id) ?? page.querySelector("main");
  const alike = (each) => each.getAttribute("href") === element.getAttribute("href");
  return part.id === element.id && part.id ? part : [...part.querySelectorAll(element.tagName)].find(alike);
}

async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (answer.status >= 500) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const [shown, fresh] = [document, page].map((each) => each.querySelector("main"));
  if (fresh.innerHTML === latest) return;
  latest = fresh.innerHTML;
  for (const { id, open } of shown.querySelectorAll("details[id]")) page.getElementById(id)?.toggleAttribute("open", open);
  const focused = shown.contains(document.activeElement) ? counterpart(document.activeElement, page) : null;
  document.title = page.title;
  shown.replaceWith(fresh);
  focused?.focus({ preventScroll: true });
}

// Returns why the page was not brought up to date, if it wasn't.
async function turn() {
  if (!getSelection().isCollapsed) return "Updates are paused while text is selected.";
  try {
    await refresh();
    updated = new Date();
  } catch {
    return "The server doesn't answer. Trying again.";
  }
}

async function follow() {
  for (let seconds; (seconds = Number(document.querySelector("main").dataset.followSeconds)); ) {
    await new Promise((wake) => setTimeout(wake, seconds * 1000));
    if (document.hidden) continue;
    const why = await turn();
    document.getElementById("stale").textContent = why ? `${why} This is from ${updated.toLocaleTimeString()}.` : "";
  }
}

follow();
