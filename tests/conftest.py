import re
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def code_blocks(page, language):
    """The fenced blocks of one language on a Markdown page, whose path is given from the root."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture(scope="session")
def shared():
    """The folder with the real tables (`data/uci`, `data/formats`), which the project does not ship."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real tables are not beside the checkout")
    return SHARED


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_works():
    """A shell ignores Ctrl-C for a job that it starts in the background, and the tests would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
