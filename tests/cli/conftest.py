import json
import shlex

import pytest
from typer.testing import CliRunner

import chaingraph as cg
from chaingraph.cli.app import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a folder that holds icu.csv. With --json, return the parsed document."""
    monkeypatch.chdir(tmp_path)
    cg.datasets.icu().to_csv("icu.csv", index=False)

    def invoke(line, exit_code=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        if exit_code:
            assert not result.stdout
            return result.stderr
        return json.loads(result.stdout) if "--json" in line else result.stdout

    return invoke
