"""The manual is short, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MOST_WORDS = 24_000


def links(page):
    inline = (child for token in MarkdownIt().parse(page.read_text()) for child in token.children or ())
    addresses = (token.attrs.get("href") or token.attrs.get("src") for token in inline)
    return [address for address in addresses if address and "://" not in address]


def anchors(page):
    """As GitHub makes them."""
    tokens = MarkdownIt().parse(page.read_text())
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    file = page.parent / path if path else page
    return file.exists() and (not anchor or anchor in anchors(file))


@pytest.mark.parametrize(
    "page", [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name
)
def test_every_link_leads_somewhere(page):
    assert [link for link in links(page) if not leads_somewhere(link, page)] == []


def test_the_pages_that_the_code_names_exist():
    sources = (file for part in ("bot", "jobs", "repro") for file in (ROOT / part).rglob("*.py"))
    named = {link for file in sources for link in re.findall(r"docs/[\w-]+\.md[#\w-]*", file.read_text())}
    assert named
    assert [link for link in named if not leads_somewhere(link, ROOT / "README.md")] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert [page.name for page in MANUAL[1:] if page not in linked] == []


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= MOST_WORDS
