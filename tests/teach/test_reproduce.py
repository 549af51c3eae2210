import numpy as np
import pytest
from PIL import Image

from dlkit.cli import main
from dlkit.teach import reproduce


@pytest.mark.slow
def test_no_name_means_every_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(reproduce, "RESULTS", {"m-figure-1": reproduce.RESULTS["m-figure-1"]})
    main(["reproduce", "--out", str(tmp_path / "new")])
    with Image.open(tmp_path / "new" / "m-figure-1.png") as figure:
        assert np.asarray(figure).std() > 30


def test_an_unknown_name_is_refused_before_any_work(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["reproduce", "m-figure-1", "m-figure-99", "--out", str(tmp_path / "new")])
    assert "no m-figure-99; choose from m-figure-1" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
