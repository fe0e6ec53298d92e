"""``chaingraph fit``: a sparse Gaussian chain graph for tables in layers."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from chaingraph import progress
from chaingraph.cli.inputs import values
from chaingraph.cli.inputs.beside import BesideFlags
from chaingraph.cli.inputs.chain_flags import (
    ChainFlags,
    LocusFlags,
    on_cluster,
)
from chaingraph.cli.inputs.flags import (
    EdgeFlags,
    Exclude,
    Jobs,
    Scheduler,
    Seed,
    flag,
    refuse_unused,
)
from chaingraph.cli.inputs.reading import (
    CovarianceFlags,
    ReadingFlags,
    layer_files,
)
from chaingraph.cli.outputs import loci, terminal
from chaingraph.cli.outputs.output import OutputFlags, records
from chaingraph.report import wording

if TYPE_CHECKING:
    import pandas as pd

    from chaingraph import GaussianChainGraph

_EDGES_OF_A_KIND = 3

Tables = Mapping[str, "pd.DataFrame"]


def fit(
    layers: Annotated[
        list[str],
        typer.Argument(
            help="Tables in order, earliest first: FILE or NAME=FILE.", metavar="LAYER..."
        ),
    ],
    output: OutputFlags,
    chain_flags: ChainFlags,
    beside: BesideFlags,
    edge_flags: EdgeFlags,
    locus_flags: LocusFlags,
    reading: ReadingFlags,
    matrix: CovarianceFlags,
    select: Annotated[
        str, flag("Penalties", "How to choose those not given: ebic, cv, validation, stars.", "S")
    ] = "ebic",
    folds: Annotated[int, flag("Penalties", "The folds of --select cv.", "N")] = 5,
    fdr: Annotated[
        float | None, flag("Penalties", "Keep the edges with a q-value of at most this.", "Q")
    ] = None,
    candidates: Annotated[
        str, flag("Penalties", "How EBIC finds edges: auto, joint or nodewise.", "HOW")
    ] = "auto",
    restore: Annotated[
        bool, flag("Penalties", "Take back clear edges that fell under EBIC's threshold.")
    ] = True,
    predictor: Annotated[
        str, flag("Penalties", "auto, or edges to predict from the reported edges alone.", "HOW")
    ] = "auto",
    exclude: Exclude = None,
    n_jobs: Jobs = None,
    scheduler: Scheduler = None,
    random_state: Seed = 0,
) -> None:
    """Fit a sparse Gaussian chain graph to tables in layers, matched by sample id."""
    import chaingraph as cg
    from chaingraph import progress

    files = layer_files(layers)
    output.check([*beside.files(files), chain_flags.edge_penalties])
    locus_flags.check()
    if select != "cv":
        refuse_unused(f"--select {select}", folds=folds != cg.GaussianChainGraph().folds)
    model = cg.GaussianChainGraph(
        select=select,
        exclude=values.names(exclude),
        folds=folds,
        fdr=fdr,
        candidates=candidates,
        restore=restore,
        predictor=predictor,
        n_jobs=n_jobs,
        random_state=random_state,
        **chain_flags.options(edge_flags),
    )
    with on_cluster(scheduler):
        tables = {name: matrix.read(reading, file, name, files) for name, file in files.items()}
        others = beside.read(reading, files)
        with output.resuming(model.get_params() | {"n_jobs": None}, tables, others):
            model.fit(tables, **others)
            with progress.step("Summing up", share=0.15):
                mapped = locus_flags.tables(model)
                output.show(partial(show, model, mapped), partial(document, model, mapped))
            write(model, output, mapped)


def write(model: "GaussianChainGraph", output: OutputFlags, mapped: Tables) -> None:
    import pandas as pd

    from chaingraph.report.subjects.chain.study import symbols

    if output.out:
        with progress.step("Finding the modules", share=0.2):
            tables = {"edges": model.edges(), "modules": model.modules(), **mapped}
        if model.path_:
            path = pd.concat(model.path_, names=["layer"])
            tables["path"] = path.reset_index(level=1, drop=True)
        for name in "variance_shares", "factor_loadings":
            if by_layer := getattr(model, f"{name}_"):
                tables[name] = pd.concat(by_layer, names=["layer"]).reset_index()
        bed = partial(loci.write_bed, mapped.get("loci"), symbols(model))
        output.write(model, model.graph_, tables, layer_model=model.layer_model, more=bed)


def show(model: "GaussianChainGraph", mapped: Tables) -> None:
    from chaingraph.report.subjects.chain.study import symbols
    from chaingraph.report.subjects.chain.trust import layer_findings, layer_verdict

    layers = model.summary_.values()
    terminal.table(
        ["layer", "variables#", "samples#", "used#", "edges in#", "edges within#"],
        (
            [terminal.name(s.name), f"{s.n_variables:,}", f"{s.n_samples:,}", f"{s.n_used:,}"]
            + [f"{n:,}" if s.modelled else "given" for n in (s.n_directed, s.n_undirected)]
            for s in layers
        ),
    )
    terminal.say()
    for s in layers:
        if s.kkt is not None:
            alphas = {"directed": s.alpha_directed, "undirected": s.alpha_undirected}
            penalties = ", ".join(f"{kind} {a:.3g}" for kind, a in alphas.items() if a is not None)
            terminal.say(f"{s.name}: penalties {penalties} ({s.selection})")
            for text in layer_verdict(model, s.name), *layer_findings(model, s.name):
                terminal.say(f"  {text}")
    if model.em_ is not None:
        terminal.say(wording.em(model.em_.n_steps, model.em_.converged))

    strongest = model.edges().groupby(["target_layer", "kind"], sort=False).head(_EDGES_OF_A_KIND)
    terminal.say("\nThe strongest edges of each kind", "bold")
    terminal.edges(strongest, ["weight", "q_value"], symbols(model))
    terminal.say("\na -> b: a direct effect on a later layer. a -- b: association within one.")
    loci.show(mapped, symbols(model))


def document(model: "GaussianChainGraph", mapped: Tables) -> dict[str, object]:
    return {
        "notices": model.notices,
        "layers": [asdict(layer) for layer in model.summary_.values()],
        "em": model.em_ and {"n_steps": model.em_.n_steps, "converged": model.em_.converged},
        **{
            name: records(mapped[name]) if name in mapped else None for name in ("loci", "hotspots")
        },
    }
