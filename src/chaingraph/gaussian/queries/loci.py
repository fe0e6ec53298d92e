"""Loci and hotspots as labelled tables, from what a fit has kept."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from chaingraph.gaussian.model.locus_map import LocusMap
from chaingraph.gaussian.model.positions import Positions, positions_in
from chaingraph.gaussian.model.variables import Annotations, Columns, symbols_in
from chaingraph.gaussian.queries.hotspots import HotspotSearch

COVERAGE = 0.95
FDR = 0.05

_STRETCH = ["chromosome", "start", "end"]


class Atlas:
    """A locus map together with the names and positions of its variables."""

    def __init__(self, found: LocusMap, columns: Columns, annotations: Annotations) -> None:
        self.found, self._columns, self._annotations = found, columns, annotations
        self.layer = next(iter(columns))
        self.names = np.array(columns[self.layer], object)

    @cached_property
    def markers(self) -> Positions:
        return self.positions(self.layer)

    def positions(self, layer: str) -> Positions:
        return positions_in(self._annotations.get(layer), self._columns[layer])

    def significant(self, fdr: float = FDR) -> pd.DataFrame:
        """Signals, strongest first. The index numbers them."""
        signals = self.found.signals.sort_values("p_value", kind="stable")
        return signals[signals["q_value"] <= fdr]

    def credible(self, signal: int, coverage: float = COVERAGE) -> tuple[np.ndarray, np.ndarray]:
        """The fewest markers that reach the coverage, likeliest first, and their probabilities.

        Markers that tie with the last are kept, since nothing tells them apart.
        """
        matrix = self.found.probabilities
        own = slice(*matrix.indptr[signal : signal + 2])
        order = np.argsort(-matrix.data[own], kind="stable")
        markers, shares = matrix.indices[own][order], matrix.data[own][order]
        last = min(int(np.searchsorted(shares.cumsum(), coverage)), len(shares) - 1)
        kept = shares >= shares[last] * (1 - 1e-9)
        return markers[kept], shares[kept]

    def loci(self, signals: pd.DataFrame, coverage: float, window: float | None) -> pd.DataFrame:
        sets = [self.credible(signal, coverage) for signal in signals.index]
        table = signals[["target_layer", "target"]].assign(
            **self._named([markers for markers, _ in sets]), q_value=signals["q_value"]
        )
        if window is not None:
            table = table.assign(**self.stretches([markers for markers, _ in sets]))
            table["kind"] = self._kinds(table, [markers[0] for markers, _ in sets], window)
        rest = signals[["effect", "correlation", "p_value"]]
        table = table.assign(lead_probability=np.array([p[0] for _, p in sets], float), **rest)
        return table.reset_index(drop=True)

    def loci_of(self, layer: str, target: str) -> pd.DataFrame:
        """The significant loci of one variable: its total ones, if those were mapped."""
        signals = self.widest()
        own = signals[(signals["target_layer"] == layer) & (signals["target"] == target)]
        return self.loci(own, COVERAGE, self.found.window)

    def leads(self) -> dict[tuple[str, str], list[int]]:
        """By layer and variable, the lead markers of ``loci_of``."""
        found: dict[tuple[str, str], list[int]] = {}
        for signal, layer, target in self.widest()[["target_layer", "target"]].itertuples():
            found.setdefault((layer, target), []).append(int(self.credible(signal)[0][0]))
        return found

    def hotspots(self, layer: str, window: float, level: float) -> pd.DataFrame:
        search = HotspotSearch(
            self.found.linkages[layer], self.markers, self.positions(layer), window
        )
        found = [hotspot for hotspot in search.run() if hotspot.p_value <= level]
        names, sets = np.array(self._columns[layer], object), [h.markers for h in found]
        targets = [tuple(names[hotspot.targets]) for hotspot in found]
        table = pd.DataFrame(self.stretches(sets)).assign(
            n_targets=np.array([len(own) for own in targets], int),
            p_value=np.array([hotspot.p_value for hotspot in found], float),
            **self._named(sets),
            target_layer=layer,
            targets=_tuples(targets),
        )
        if symbols := symbols_in(self._annotations.get(layer, pd.DataFrame())):
            table["symbols"] = _tuples([tuple(symbols.get(n, n) for n in own) for own in targets])
        return table

    def stretches(self, sets: list[np.ndarray]) -> dict[str, object]:
        """Where each set lies on the chromosome of its first marker that has a position."""
        markers, leads, ends = self.markers, [], []
        for own in sets:
            leads.append(lead := own[markers.placed[own].argmax()])
            along = markers.position[own[markers.chromosome[own] == markers.chromosome[lead]]]
            ends.append((np.fmin.reduce(along), np.fmax.reduce(along)))
        start, end = (pd.array([own[k] for own in ends], "Int64") for k in (0, 1))
        return dict(zip(_STRETCH, (markers.spelt[np.array(leads, int)], start, end), strict=True))

    def locus_names(self) -> pd.Series:
        """For each placed marker a name such as ``chr2:163.5Mb``, shared by those of one locus.

        It is the place of the lead of the strongest signal whose set holds the marker, if any does.
        """
        markers, leads = self.markers, np.arange(len(self.names))
        for signal in self.significant().index[::-1]:
            own = self.credible(signal)[0]
            leads[own[markers.chromosome[own] == markers.chromosome[own[0]]]] = own[0]
        placed = np.flatnonzero(markers.placed[leads])
        small = np.fmax.reduce(markers.position) < 1e7
        size, unit = (1e3, "{:.0f}kb") if small else (1e6, "{:.1f}Mb")
        along = (markers.position[leads[placed]] / size).tolist()
        chromosomes = markers.chromosome[leads[placed]].tolist()
        names = [*map(f"chr{{}}:{unit}".format, chromosomes, along)]
        return pd.Series(names, pd.Index(self.names[placed], name="variable"), str)

    def widest(self, fdr: float = FDR) -> pd.DataFrame:
        """The significant signals: total ones for the layers that have those, else direct ones."""
        signals, total = self.significant(fdr), self.found.signals["effect"] == "total"
        mapped = signals["target_layer"].isin(self.found.signals.loc[total, "target_layer"])
        return signals[total[signals.index] == mapped]

    def _named(self, sets: list[np.ndarray]) -> dict[str, object]:
        names = [tuple(self.names[markers]) for markers in sets]
        return {"lead": pd.array([own[0] for own in names], str), "markers": _tuples(names)}

    def _kinds(self, table: pd.DataFrame, leads: list[int], window: float) -> pd.Series:
        kinds = pd.Series(None, table.index, str)
        chromosomes = pd.Series(self.markers.chromosome[np.array(leads, int)], table.index)
        for layer, rows in table.groupby("target_layer"):
            at = pd.Index(self._columns[str(layer)]).get_indexer(rows["target"])
            ends = (rows[end].to_numpy(float, na_value=np.nan) for end in ("start", "end"))
            genes = self.positions(str(layer)).take(at)
            distances = genes.distance(chromosomes[rows.index].to_numpy(str), *ends)
            kinds[rows.index[distances >= 0]] = "trans"
            kinds[rows.index[np.isfinite(distances) & (distances <= window)]] = "cis"
        return kinds


def _tuples(items: list[tuple[str, ...]]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def bed_lines(loci: pd.DataFrame, symbols: Mapping[str, str]) -> Iterator[str]:
    """Loci in the six columns of BED, which counts from zero and excludes its end.

    The score is -10 log10 of the q-value, up to BED's limit of 1,000.
    """
    for row in loci.dropna(subset=_STRETCH).sort_values(_STRETCH, kind="stable").itertuples():
        target = symbols.get(f"{row.target_layer}:{row.target}", row.target)
        fields = ("_".join(str(text).split()) for text in (row.chromosome, f"{target}|{row.lead}"))
        score = round(-10 * np.log10(max(row.q_value, 1e-100)))
        yield "{0}\t{2}\t{3}\t{1}\t{4}\t.\n".format(*fields, max(row.start - 1, 0), row.end, score)
