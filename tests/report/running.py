"""The `ranvier` command within this process, which spares a start-up for each task."""

from typer.testing import CliRunner

from ranvier.cli import app


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result
