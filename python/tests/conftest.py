import io
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


@pytest.fixture
def datasets():
    return ROOT / "datasets"


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    return folder if folder.exists() else missing("../shared")


@pytest.fixture
def command():
    """Runs the command, and gives its rows."""
    path = os.environ.get("STREAMLEARNER") or missing("STREAMLEARNER, the path of the command")

    def run(*words):
        done = subprocess.run([path, *map(str, words)], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        text = dict.fromkeys(["id", "incident", "alert", "machine", "sensor"], str)
        return pd.read_csv(io.StringIO(done.stdout), dtype=text)

    return run


@pytest.fixture
def plant(datasets):
    return pd.read_csv(datasets / "plant.csv")


@pytest.fixture
def pump(datasets):
    """The sensors of one pump, until just after its flow has begun to fail."""
    pumps = pd.read_csv(datasets / "pumps.csv")
    own = pumps[pumps.machine == "m1"].drop(columns=["timestamp", "machine"])
    return own.head(2000).reset_index(drop=True)
