"""Draw docs/images/overview.png from the public data: python -m benchmarks.pictures DATA_FOLDER."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

import chaingraph as cg

TARGET = Path(__file__).resolve().parents[1] / "docs" / "images" / "overview.png"

ICU_LABELS = {
    "sta": "survival", "age": "age", "gender": "sex", "ser": "service", "can": "cancer",
    "inf": "infection", "cpr": "CPR", "sys": "blood pressure", "hra": "heart rate",
    "type": "admission", "fra": "fracture", "loc": "consciousness", "crn": "renal failure",
    "cre": "creatinine", "bic": "bicarbonate",
}  # fmt: skip
TRAITS = ["insulin_wk4", "insulin_wk6", "insulin_wk8", "insulin_wk10", "number_islets_harvested"]


def search_icu(data):
    table = cg.read_table(data / "tables" / "icu.csv")
    return cg.search(table, columns=list(ICU_LABELS), bins={"age": 2, "sys": 2, "hra": 2})


def fit_mice(data):
    def read(name):
        return cg.read_table(data / "btbr" / name)

    files = {
        "markers": "genotypes.csv.gz",
        "genes": "islet_expression.csv",
        "traits": "clinical.csv",
    }
    layers, probes = {layer: read(name) for layer, name in files.items()}, read("probes.csv")
    names = probes.reset_index()
    controls = names["probe"][names["Symbol"].str.startswith("NegCont", na=False)]
    return cg.GaussianChainGraph(
        transform={"traits": "rank-normal"}, exclude=controls.tolist()
    ).fit(layers, covariates=read("covariates.csv").filter(["id", "Sex"]), annotations=probes)


def draw(result, model):
    figure = Figure(figsize=(11.5, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[4.2, 5.2])
    cg.plot(result, label=ICU_LABELS, ax=left)
    cg.plot(model, around=TRAITS, min_weight=0.08, ax=right)
    proved = "proved best" if result.optimal else "best found"
    titles = (
        f"One table: {result.n_samples} intensive-care patients, {proved} class",
        "Tables in layers: what bears on insulin in a mouse cross",
    )
    for x, title in zip((0.22, 0.72), titles, strict=True):
        figure.text(x, 0.96, title, ha="center", size=11)
    figure.get_layout_engine().set(rect=(0, 0, 1, 0.93), wspace=0.06)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/ and btbr/")
    data = parser.parse_args().data
    TARGET.parent.mkdir(exist_ok=True)
    draw(search_icu(data), fit_mice(data)).savefig(TARGET, dpi=160)


if __name__ == "__main__":
    main()
