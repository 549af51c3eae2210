import csv
import io

import numpy as np
import pytest
from PIL import Image

import dlkit as dl
from dlkit import teach
from dlkit.sparse import active_set
from dlkit.teach.sliders import Slider


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(bytes(png))))


def panels(height):
    curve = teach.line([0, 1], [0, 1 / height], "slope")
    return [
        teach.Plot(f"{height}", curve, teach.stems([1, height]), x="x", y="y", ylim=(0, 3)),
        teach.Picture(height * np.eye(5), limits=(0, 3), bar="value"),
    ]


def test_a_moved_slider_shows_what_a_fresh_figure_would():
    slider = Slider(panels, {"height": [1, 2, 3]}, None)
    slider.controls["height"].value = 2
    assert np.array_equal(pixels(slider.picture.value), pixels(teach.show(*panels(2))._repr_png_()))
    assert not np.array_equal(pixels(slider.picture.value), pixels(slider.still))


def test_an_error_shows_in_place_as_text_and_then_clears():
    def draw(height=1):
        if height == 2:
            raise ValueError("<b>too high</b>")
        return panels(height)

    slider = Slider(draw, {"height": [3, 1, 2]}, None)
    slider.controls["height"].value = 2
    assert "&lt;b&gt;too high" in slider.error.value
    assert bytes(slider.picture.value) == slider.still
    slider.controls["height"].value = 3
    assert not slider.error.value


def test_a_slider_leaves_a_still_picture_beside_its_widget():
    bundle = Slider(panels, {"height": [1, 2]}, None)._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert pixels(bundle["image/png"]).std() > 0


def test_source_is_that_of_the_compiled_kernel():
    assert "@inlined\ndef _make_way(" in teach.source(active_set._make_way).data


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda z, t: dl.soft_threshold(z, t), "Correct"),
        (lambda z, t: -dl.soft_threshold(z, t), "wrong sign"),
        (lambda z, t: dl.soft_threshold(z, t)[:, None], "has shape `(5, 1)`"),
        (lambda z, t: z, "Here is a case that differs"),
        (lambda z, t: np.nan * z, "Here is a case that differs"),
        (lambda z, t: z[99], "IndexError"),
        (lambda z, t: int("```<img>"), "``````text"),
        (lambda z, t: "words", "Not yet"),
    ],
)
def test_a_check_says_what_is_wrong_and_never_raises(body, words):
    def shrink(z, threshold):
        return body(z, threshold)

    page = teach.check(shrink)._repr_markdown_()
    assert words in page
    assert "<summary>Solution</summary>" in page


def test_a_table_keeps_text_as_text(tmp_path):
    table = teach.Table([{"name": "<i>a, b</i>", "value": 1 / 3}, {"name": "c", "note": 7}])
    assert "&lt;i&gt;a, b" in table._repr_html_()
    table.save(tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["name", "value", "note"], ["<i>a, b</i>", "0.3333", ""], ["c", "", "7"]]


@pytest.mark.parametrize("length", [16, 7])
def test_a_learned_dictionary_draws_itself(length):
    fit = dl.learn(np.random.default_rng(0).normal(size=(length, 50)), 5, epochs=3)
    assert pixels(fit._repr_png_()).std() > 0
