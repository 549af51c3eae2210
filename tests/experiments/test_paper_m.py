import numpy as np
import pytest
from scipy import stats

from dlkit.experiments.alignment import choose_sigma1, m_figure_4, m_table_1, six_pairs
from dlkit.experiments.noise import m_figure_2, m_figure_3
from dlkit.teach.views import robust

pytestmark = pytest.mark.slow


def test_figure_2_has_the_papers_window():
    sweep = m_figure_2(sigmas=[0.13, 0.2, 0.4])
    assert sweep.rejected[0] == 0
    assert sweep.rejected[2] >= 0.95
    assert sweep.ssr[0] == sweep.ssr[2] == sweep.standard_ssr
    assert max(sweep.ssr[1], sweep.learned_ssr) < 0.7 * sweep.standard_ssr
    assert sweep.learned.sigma1 == pytest.approx(0.2, abs=0.01)
    assert robust.sigma_sweep(sweep)._repr_png_().startswith(b"\x89PNG")


def test_figure_3_gains_on_microscopy():
    sweep = m_figure_3(sigmas=[0.17])
    assert sweep.ssr[0] < 0.92 * sweep.standard_ssr
    assert sweep.learned.sigma1 == pytest.approx(0.2, abs=0.01)


def test_figure_4_registers_better_through_prediction():
    shown = m_figure_4(sigmas=[0.15], default=False)
    assert shown.errors["robust"] < 3 < 5 < shown.errors["raw pair"]
    assert robust.example(shown)._repr_png_().startswith(b"\x89PNG")


def test_cross_validation_picks_a_sigma1_inside_the_window():
    assert choose_sigma1(*six_pairs(), 0.5, [0.05, 0.17, 0.6], seed=0) == 0.17


def test_table_1_is_tested_over_pairs():
    result = m_table_1(count=2, levels=[0.5], sigmas=[0.15], default=False)
    ours, theirs = (result.scores(name, 0.5, "ssd") for name in ("robust", "standard"))
    assert ours.shape == (6, 2)
    assert np.median(ours) < np.median(theirs)
    gains = (ours - theirs).mean(axis=1)
    t = gains.mean() / (gains.std(ddof=1) / np.sqrt(6))
    assert result.p_value(0.5, "ssd") == pytest.approx(2 * stats.t.sf(abs(t), 5))
    assert result.p_value(0.5, "ssr") < 0.01
    assert [row["method"] for row in robust.comparison(result).rows][-1] == "raw pair"
