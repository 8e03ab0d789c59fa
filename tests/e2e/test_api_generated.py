"""A short run of Schemathesis, the same each time. `make test-api` goes deeper."""

import os
import re
import subprocess
import sys

import pytest

from harness import REPOSITORY

RUNS = {
    # The bounds of every field of an object would take minutes, and test_api_document.py has them.
    "bounds": "--phases coverage --exclude-name-regex (POST|PUT).*[{]kind[}]|/invoke/",
    "objects": "--phases fuzzing --include-operation-id replaceObject --mode positive -n 30",
}


@pytest.mark.parametrize("run", RUNS)
def test_generated_requests_find_no_failure_and_no_mismatch(run):
    command = [sys.executable, REPOSITORY / "tests/schemathesis/trial.py", *RUNS[run].split()]
    command += ["--generation-deterministic", "--exclude-checks", "ignored_auth"]
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY / "tests/e2e")}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"(\d+) passed", result.stdout.split("Test cases:")[1])[1]) >= 20
