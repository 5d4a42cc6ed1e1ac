import json
import os
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def command():
    """The `moonpen` command: the one that MOONPEN_COMMAND names, or else the checkout's."""
    if named := os.environ.get("MOONPEN_COMMAND"):
        return named
    # The features and the profile are those of `cargo test`, whose build is then reused.
    build = ["cargo", "build", "--tests", "--profile=test", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(build, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    built = [message for message in map(json.loads, lines) if message.get("executable")]
    return next(message["executable"] for message in built if message["target"]["kind"] == ["bin"])


@pytest.fixture
def anyio_backend():
    return "asyncio"
