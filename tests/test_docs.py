import re

import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("tcoot_jax/*/*.md")]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/extending.md", "docs/live.md"]
)
def test_the_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    assert isinstance(names["tracker"], names["tj"].Tracker)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_ci_runs_the_readmes_test_command():
    [line] = [
        line for line in (ROOT / "README.md").read_text("utf-8").splitlines() if "pytest" in line
    ]
    assert line in (ROOT / ".ci/run").read_text()
