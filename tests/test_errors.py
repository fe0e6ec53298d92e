import sys

import pandas as pd
import pytest

import chaingraph as cg


def test_a_notice_points_at_the_users_line():
    with pytest.warns(cg.DataWarning, match="constant") as caught:
        cg.search(pd.DataFrame({"a": [0, 1] * 5, "b": [0, 0, 1, 1, 1] * 2, "c": 1}))
    assert {warning.filename for warning in caught} == {__file__}


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    from chaingraph.analysis.cluster import dask_backend

    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cg.InputError, match=r'pip install "\.\[cluster\]"'), dask_backend(""):
        pass
