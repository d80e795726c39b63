"""Every link of the README and the docs leads somewhere, and the README leads to every page."""

import re

from sources import PAGES, ROOT


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """Each one within the project, as a path and an anchor."""
    for target in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    found = [(page.name, path, anchor) for page in PAGES for path, anchor in links(page)]
    assert [(page, path) for page, path, _ in found if not path.exists()] == []
    assert [(page, path.name, anchor) for page, path, anchor in found if anchor and anchor not in anchors(path)] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {path for path, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}
