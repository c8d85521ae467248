import numpy as np
import pytest
from PIL import Image

from saredge.cli import main
from saredge.papers import bars, coherence, context, images, relaxation
from saredge.papers.findings import Table
from saredge.papers.trials import CONTEXT, ZERO_CROSSING


def test_the_images_are_the_papers():
    vertical, rings, striped = images.vertical_edge(), images.rings(), images.bars(10)
    assert vertical.clean.shape == (64, 64) and list(vertical.clean[0, 31:34]) == [115, 128, 140]
    assert list(rings.clean[64, 68::8]) == [115, 115, 140, 115, 140, 115, 140, 115]
    assert striped.clean.shape == (50, 100) and list(striped.clean[0, 9:12]) == [0, 87.5, 175]
    assert list(np.flatnonzero(striped.truth[0])) == list(range(10, 100, 10))
    assert images.disc().clean.var() == pytest.approx(20.2, abs=0.1)


@pytest.mark.parametrize("experiment", [coherence.vertical, coherence.rings])
def test_scores_rise_with_snr(monkeypatch, experiment):
    monkeypatch.setattr(coherence, "SNRS", (2, 10, 100))
    *papers, score, f = experiment(1).tables
    for table in (*papers, score, f):
        for name, row in table.means.items():
            low, middle, high = row.values()
            _, middle_f, _ = f.means[name].values()
            if table is score and middle_f == 1:  # it estimates F, which can rise no more
                assert low < middle == pytest.approx(high, abs=0.01), name
            else:
                assert low < middle <= high, (table.title, name)


@pytest.mark.parametrize("contender", [CONTEXT, ZERO_CROSSING.but(crossing_radius=0.5)])
def test_the_bars_reach_the_papers_figure_with_both_probabilities_equal(contender):
    pattern = images.bars(10)
    for image in pattern.noisy(bars.NOISE, 3):
        found = bars.matched(contender, image, pattern.truth)
        assert found.sum() == pytest.approx(pattern.truth.sum(), rel=0.02)
        assert bars.hit_rate(found, pattern.truth) >= 0.86


def test_the_bars_table_holds_both_of_the_papers_measures(monkeypatch):
    monkeypatch.setattr(bars, "WIDTHS", (10,))
    monkeypatch.setattr(bars, "RADII", (0.05, 0.5))
    hits, errors = (table.means for table in bars.compare(1).tables)
    assert min(row["width 10"] for row in hits.values()) > 0.86
    assert max(row["width 10"] for row in errors.values()) < 0.06


def test_context_helps_under_heavy_and_signal_dependent_noise(monkeypatch):
    monkeypatch.setattr(context, "DEVIATIONS", (50,))
    best = context.noise_sweep(1).tables[-1].means
    assert best["context"]["50"] > best["zero crossing, tuned"]["50"] + 0.02
    scores = context.signal_dependent(1).tables[0].means
    assert scores["context"]["Best F"] > scores["context switched off"]["Best F"] + 0.02


def test_a_higher_power_leaves_fewer_edge_pixels():
    found = list(context.power_sweep(1).tables[1].means["found"].values())
    assert found == sorted(found, reverse=True) and found[0] > 2 * found[-1]


@pytest.mark.parametrize("experiment", [relaxation.disc, relaxation.sar])
def test_each_relaxation_improves_on_the_local_tests_and_settles(experiment):
    quality, pieces, changed, _ = (table.means for table in experiment(1).tables)
    for scheme, counts in changed.items():
        assert quality[scheme]["F"] > quality["none"]["F"] + 0.03
        assert pieces[scheme]["all"] < pieces["none"]["all"] / 2
        assert counts["13"] < counts["1"] / 20


def test_a_table_is_markdown_of_means():
    table = Table("Title", "x", digits=1)
    table.add("row", {1: 1.0, 2: None})
    table.add("row", {1: 2.0, 2: 1.0})
    assert str(table) == "Title\n\n| x | 1 | 2 |\n| --- | --- | --- |\n| row | 1.5 | 0.5 |"


def test_the_command_writes_a_page_and_a_figure_and_replaces_only_its_own(tmp_path, capsys):
    words = ["papers", str(tmp_path), "--draws", "1", "--only"]
    assert main([*words, "Disc"]) == 0
    page = (tmp_path / "disc.md").read_text()
    assert "| dictionary-clean | 0.9" in page and page.split("\n\n")[3] in capsys.readouterr().out
    with Image.open(tmp_path / "disc.png") as picture:
        assert len(picture.getcolors(1 << 24)) > 100
    assert main([*words, "disc"]) == 0
    assert (tmp_path / "disc.md").read_text() == page
    (tmp_path / "rings.md").write_text("mine")
    assert main([*words, "power,rings"]) == main([*words, "nothing"]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["disc.md", "disc.png", "rings.md"]
    assert (tmp_path / "rings.md").read_text() == "mine"
