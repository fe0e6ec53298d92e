import io
from pathlib import Path

import pandas as pd
import pytest

import chaingraph as cg

LAYERS = "data/snps.csv data/genes.csv data/traits.csv"
SIZES = (30, 12, 4)


@pytest.fixture
def layers(run):
    run("simulate --out data --sizes 30,12,4 --n-samples 200 --missing 0.2")
    return cg.datasets.simulate_chain(sizes=SIZES, n_samples=200, missing=0.2).layers


def test_fit_and_predict_equal_the_library(run, layers):
    flags = "--alpha-directed genes=0.2,traits=0.1 --alpha-undirected 0.15 --parents all"
    document = run(f"fit {LAYERS} {flags} --out fit --json")
    model = cg.GaussianChainGraph(
        alpha_directed={"genes": 0.2, "traits": 0.1}, alpha_undirected=0.15, parents="all"
    ).fit(layers)
    pd.testing.assert_frame_equal(pd.read_csv("fit/edges.csv"), model.edges(), atol=1e-6)
    genes = document["layers"][1]
    assert (genes["n_samples"], genes["n_used"], genes["alpha_directed"]) == (160, 200, 0.2)
    assert genes["kkt"] <= 1e-4

    mean, std = model.predict("traits", given={"snps": layers["snps"]}, return_std=True)
    printed = pd.read_csv(io.StringIO(run("predict fit traits data/snps.csv")), index_col=0)
    pd.testing.assert_frame_equal(printed, mean, atol=1e-6)
    assert len(run("predict fit traits data/snps.csv --out new --json")["predictions"]) == 200
    written = pd.read_csv("new/standard_deviations.csv", index_col=0)
    pd.testing.assert_frame_equal(written, std, atol=1e-6)
    assert "Say which layer" in run("predict fit traits icu.csv", exit_code=2)


def test_a_reading_flag_can_name_its_layer(run, layers):
    with pd.ExcelWriter("study.xlsx") as book:
        for name, table in layers.items():
            table.to_excel(book, sheet_name=name)
    document = run("fit x=study.xlsx y=study.xlsx --sheet x:snps --sheet y:genes --json")
    assert [layer["n_variables"] for layer in document["layers"]] == [30, 12]


def test_the_summary_shows_gene_symbols(run, layers):
    names = layers["genes"].columns
    pd.DataFrame({"probe": names, "symbol": names.str.upper()}).to_csv("probes.csv", index=False)
    assert "(GENE" in run(f"fit {LAYERS} --annotations probes.csv")


def test_single_edges_take_their_own_penalties(run, layers):
    Path("prior.csv").write_text("source,target,factor\nsnp01,gene01,0\n")
    run(f"fit {LAYERS} --edge-penalties prior.csv --required-edges 'snp02 -> gene01' --out fit")
    assert {"snp01", "snp02"} <= set(pd.read_csv("fit/edges.csv").query("target=='gene01'").source)


def test_stability_of_layers(run, layers):
    document = run(f"stability {LAYERS} --n-resamples 4 --out stable --json")
    assert (document["method"], document["edges"][0]["strength"]) == ("subsampling", 1)
    assert len(cg.load("stable/result.chaingraph").edges()) == len(document["edges"])


def test_the_mouse_cross_from_fit_to_orient(run, shared_data):
    mice = shared_data / "btbr"
    files = f"{mice}/genotypes.csv.gz genes={mice}/islet_expression.csv {mice}/clinical.csv"
    covariates = f"--covariates {mice}/covariates.csv:Sex,islet_batch"
    document = run(f"fit {files} {covariates} --annotations {mice}/probes.csv --out fit --json")
    assert [layer["name"] for layer in document["layers"]] == ["genotypes", "genes", "clinical"]
    assert all(layer["n_directed"] and layer["n_undirected"] for layer in document["layers"][1:])
    assert "target_Symbol" in pd.read_csv("fit/edges.csv")

    sizes = pd.read_csv("fit/modules.csv").query("layer == 'genes'").module.value_counts()
    module = sizes[sizes.between(3, 9)].index[0]
    assert "Proved best" in run(f"orient fit {files} {covariates} --module {module} --out module")
    assert "genotypes:" in Path("module/edges.csv").read_text()


def test_the_demo_runs_both_jobs_and_writes_both_reports(run):
    text = run("demo --out demo")
    assert "BIC -410.272" in text
    assert "bmi -> outcome:progression" in text
    assert len(list(Path("demo").glob("*/report.html"))) == 2
    assert set(run("demo --json")) == {"search", "fit"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit data/snps.csv data/snps.csv", "NAME=FILE"),
        (f"fit {LAYERS} --alpha-directed much", "needs a number"),
        (f"fit {LAYERS} --select aic", "'ebic'"),
        (f"fit {LAYERS} --covariates data/traits.csv:age", "'age'"),
        ("predict icu.csv traits data/snps.csv", "icu.csv"),
        (f"stability {LAYERS} --score bge", "--score does not apply"),
        ("simulate --out data", "--force"),
        ("simulate --out more --sizes 3,4", "sizes"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, layers, command, message):
    assert message in run(command, exit_code=2)
