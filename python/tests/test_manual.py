import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page):
    assert examples_in("docs/python.md")
    scope = {"__name__": "manual"}
    for example in examples_in(page):
        exec(compile(example, page, "exec"), scope)
