// Keeps a page current while it says so, by putting the server's newest <main> in place of the old one.

let latest = document.querySelector("main").innerHTML;

async function refresh() {
  const answer = await fetch(location.href);
  if (answer.status >= 500) return; // The server is restarting.
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const [shown, fresh] = [document, page].map((each) => each.querySelector("main"));
  if (fresh.innerHTML === latest) return;
  latest = fresh.innerHTML;
  for (const { id } of shown.querySelectorAll("details[open][id]")) page.getElementById(id)?.setAttribute("open", "");
  document.title = page.title;
  shown.replaceWith(fresh);
}

async function follow() {
  for (let seconds; (seconds = Number(document.querySelector("main").dataset.followSeconds)); ) {
    await new Promise((wake) => setTimeout(wake, seconds * 1000));
    // Not under the hands of someone who is copying from it. A failure is tried again at the next turn.
    if (!document.hidden && getSelection().isCollapsed) await refresh().catch(() => {});
  }
}

follow();
