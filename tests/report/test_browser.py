"""The reports as a reader meets them: opened from a file, in Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest

import chaingraph as cg

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("no Chromium is on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser, tmp_path):
    """Whatever a test then does, the page must ask for nothing and complain of nothing."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 1000}), []
    address = (tmp_path / "report.html").as_uri()
    page.on("request", lambda r: r.url == address or r.url[:5] == "data:" or faults.append(r.url))
    page.on("console", lambda m: m.type in ("error", "warning") and faults.append(m.text))
    page.on("pageerror", faults.append)

    def show(result):
        cg.write_report(result, tmp_path / "report.html")
        page.goto(address)
        if page.locator("#plot").count():
            expect(page.locator("#status")).not_to_be_empty(timeout=60_000)
        return page

    yield show
    page.close()
    assert faults == []


def drawn(page, glyphs, field):
    return page.evaluate("([name, field]) => explorer.model(name).data[field]", [glyphs, field])


def point_at(page, label):
    page.locator("#plot").scroll_into_view_if_needed()
    frame = page.locator("#plot").bounding_box()
    x, y = page.evaluate(
        """label => {
            const spot = explorer.scene.visible.find(spot => spot.node.label === label);
            return [spot.x, explorer.size[1] - spot.y];
        }""",
        label,
    )
    page.mouse.move(frame["x"] + 3 + x, frame["y"] + 3 + y, steps=2)


def column(page, table, position):
    return page.locator(f"{table} td:nth-child({position})").all_inner_texts()


def test_icu(open_report):
    page = open_report(cg.search(cg.datasets.icu(), counts="count", edge_probabilities=True))
    expect(page.locator(".verdicts")).to_contain_text("Proved best")
    expect(page.locator(".cards figure")).to_have_count(5)
    expect(page.locator(".cards figure").first).to_contain_text("BIC -410.272")
    page.get_by_role("button", name="rank").click()
    assert column(page, "#section-1", 1) == ["5", "4", "3", "2", "1"]


def test_mouse_cross(open_report, shared_data):
    files = {"snps": "genotypes.csv.gz", "genes": "islet_expression.csv", "traits": "clinical.csv"}
    layers = {name: cg.read_table(shared_data / "btbr" / file) for name, file in files.items()}
    probes = pd.read_csv(shared_data / "btbr" / "probes.csv")
    model = cg.GaussianChainGraph(alpha_directed=0.35, alpha_undirected=0.35, missing="drop")
    edges = model.fit(layers, annotations=probes).edges()
    page = open_report(model)
    assert len(drawn(page, "edges", "xs")) == len(edges)

    page.fill("#min-weight", "0.25")
    assert 0 < len(drawn(page, "edges", "xs")) == (edges.weight.abs() >= 0.25).sum() < len(edges)
    page.get_by_role("button", name="weight").click()
    assert column(page, "#edges", 6)[:3] == [f"{w:.3f}" for w in edges.weight.nlargest(3)]
    page.fill("#min-weight", "0")

    strongest = edges.query("source_layer == 'snps'").dropna(subset="target_Symbol").iloc[0]
    for query in (strongest.target_Symbol.upper(), strongest.target):
        page.fill("#search", query)
        assert {strongest.source, strongest.target_Symbol} <= set(drawn(page, "labels", "text"))
        assert len(drawn(page, "edges", "xs")) < len(edges) / 4
    point_at(page, strongest.target_Symbol)
    expect(page.get_by_text(f"accession_code: {strongest.target_accession_code}")).to_be_visible()
    page.keyboard.down("Control")
    page.mouse.wheel(0, -300)
    page.keyboard.up("Control")
    page.wait_for_function("explorer.plot.x_range.start > 0")

    page.fill("#search", "no such gene")
    expect(page.locator("#status")).to_contain_text("No variable")
    assert drawn(page, "edges", "xs") == []


def test_names_stay_text_in_a_search(open_report, awkward_table, awkward_names):
    table = awkward_table.assign(**{"<b>constant</b>": 1.0})
    page = open_report(cg.search(table, method="decs", edge_probabilities=True))
    assert set(page.locator(".cards figure").first.locator("text").all_text_contents()) == set(
        awkward_names
    )
    assert "</script><b>" in page.locator("td").all_inner_texts()
    expect(page.locator("#notices")).to_contain_text("<b>constant</b>")
    assert page.locator("b").count() == 0


def test_names_stay_text_in_a_chain_graph(open_report, awkward_chain, awkward_names):
    page = open_report(awkward_chain)
    assert set(drawn(page, "labels", "text")) == {*awkward_names[1:], *awkward_chain.summary_}
    expect(page.locator("#edges")).to_contain_text(awkward_names[1])
    point_at(page, "</script><b>")
    expect(page.locator("b")).to_have_text("</script><b>")  # the tooltip's heading


def test_a_shared_label_is_followed_by_the_name_once(open_report, tmp_path):
    symbols = pd.DataFrame({"name": ["ldl", "cholesterol"], "symbol": "Lipid"})
    page = open_report(cg.GaussianChainGraph().fit(cg.datasets.diabetes(), annotations=symbols))
    page.fill("#search", "ldl")
    expect(page.locator("#edges")).to_contain_text("Lipid (ldl)")
    expect(page.locator("#edges")).not_to_contain_text("(ldl) (ldl)")
    small = cg.write_report(
        cg.Graph.parse("a -> b"), tmp_path / "a.html", label={"a": "x", "b": "x"}
    )
    assert "<td>x (a)</td>" in small.read_text(encoding="utf-8")


def test_a_large_network_starts_from_modules(open_report):
    rng = np.random.default_rng(0)
    markers = pd.DataFrame(rng.normal(size=(150, 40))).add_prefix("m")
    genes = pd.DataFrame(markers.to_numpy().repeat(30, axis=1) + rng.normal(size=(150, 1200)))
    model = cg.GaussianChainGraph(alpha_directed=0.55, alpha_undirected=0.55)
    page = open_report(model.fit({"markers": markers, "genes": genes.add_prefix("g")}))
    expect(page.locator("#status")).to_contain_text("Modules")
    assert len(drawn(page, "nodes", "x")) < 100
    point_at(page, page.evaluate("explorer.view.nodes.at(-1).label"))
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#status")).to_contain_text("Around genes module")
