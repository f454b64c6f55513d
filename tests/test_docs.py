import re
from pathlib import Path

import pytest

from sb3_lunar import zoo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def headings(page):
    return re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not anchor or not target.exists():
        return target.exists()
    return anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings(target)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
    assert [link for link in re.findall(r"\]\((?!https?:)([^)]+)", text) if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("name", zoo.ALGORITHMS)
def test_each_algorithm_has_a_page_on_the_template(name):
    template = [zoo.ALGORITHMS[name].__name__, "Example", "Spaces", "Arguments", "Results"]
    assert headings(ROOT / f"docs/algorithms/{name}.md")[:5] == template
