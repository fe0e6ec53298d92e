"""The sparse Gaussian chain graph of McCarter and Kim (2014), over any number of layers."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

from chaingraph import progress
from chaingraph.errors import Notices
from chaingraph.gaussian import limits, outcome
from chaingraph.gaussian.estimators.base import Displayed, LayerEstimator
from chaingraph.gaussian.estimators.views import view_of
from chaingraph.gaussian.fitting.options import ChainOptions, checked
from chaingraph.gaussian.fitting.prepare import prepare
from chaingraph.gaussian.inference.findings import examine
from chaingraph.gaussian.inference.moments import input_moments
from chaingraph.gaussian.mapping.layers import map_loci
from chaingraph.gaussian.queries.methods.loci import LocusQueries
from chaingraph.gaussian.queries.methods.samples import SampleQueries
from chaingraph.gaussian.selection.predictor import fit_predictor
from chaingraph.gaussian.selection.rules import select
from chaingraph.parallel import cores


class GaussianChainGraph(ChainOptions, SampleQueries, LocusQueries, Displayed):
    """A network within each layer of variables, and direct effects from layer to layer.

    Parameters
    ----------
    layer_model
        ``"cggm"``, whose directed edges are direct effects, or ``"mrce"``, whose directed edges are
        regression coefficients.
    select
        How to choose a penalty that is not given. ``"ebic"`` drops the weak edges of a lightly
        penalised fit and refits the rest. ``"cv"`` (held-out likelihood), ``"validation"`` (squared
        error on a held-out quarter) and ``"stars"`` (stability) return a penalised fit.
    candidates
        How EBIC finds edges. ``"joint"`` is as above. ``"nodewise"`` regresses each variable on the
        others, which is far quicker in a large layer; ``"auto"`` does so above 2,000. MRCE, and a
        layer with a given penalty, are always joint.
    alpha_directed, alpha_undirected
        Thresholds on the correlation scale; a number, or a dict by layer. Any that is left out is
        selected.
    parents
        ``"previous"``, ``"all"`` the earlier layers, or a dict from a layer to its parents.
    first_layer
        ``"given"``, or ``"modelled"`` by a graphical lasso.
    missing
        ``"em"`` uses partly observed samples; ``"drop"`` leaves out those that lack a whole layer.
        Scattered gaps in modelled layers are handled by EM either way.
    partial_weight
        What a sample counts for in EM if it lacks a middle layer. By default 1, unless most samples
        lack it: then the root of the ratio of those that have it to those.
    transform
        ``"rank-normal"`` for all layers but given genotypes, or a dict by layer.
    exclude
        Columns to leave out, such as control probes, as ``"layer:name"`` or bare names.
    required_edges, forbidden_edges
        Pairs (source, target) of ``"layer:name"``, or of bare names where only one layer has them.
    edge_penalties
        Triples (source, target, factor), to multiply the penalty of single edges.
    hidden_factors
        How many unrecorded causes, such as batches, to estimate and adjust for, or ``"auto"``. They
        come from each modelled layer of 50 variables or more, or else from the widest. A dict
        chooses by layer.
    min_maf
        A marker with a lower minor allele frequency gets no edge. By default that is so of one with
        fewer than ten carriers; 0 keeps all.
    fdr
        Keep only the edges whose ``q_value`` is at most this, and refit them without a penalty.
    restore
        Whether EBIC takes back a directed edge that fell under its threshold, as when linked
        markers share one effect, if a test puts it beyond doubt.
    predictor
        With ``"auto"``, EBIC's predictions also use effects too weak to be edges, shrunk, where
        held-out samples show a gain. With ``"edges"`` they use the reported edges alone.
    folds
        The number of folds of ``"cv"``.
    tol, max_iter
        Each layer's fit stops at this KKT violation, or after this many sweeps.
    n_jobs
        The number of threads. By default all cores, within any limit set on BLAS.
    random_state
        The seed of folds, subsamples and modules.

    Attributes
    ----------
    layers_
        Each modelled layer as a fitted estimator. Under EBIC it holds the refit, while its ``kkt_``
        is that of the penalised fit which proposed the edges, as ``certifies_`` says. The refit's
        own is ``summary_[name].refit_kkt``.
    summary_
        For each layer, its samples, penalties, edge counts and certificate.
    path_
        For each layer with a selected penalty, a table of the candidates that were tried.
    em_
        The course of EM, or None if nothing was missing.
    columns_, aliases_, annotations_
        By layer, its variables, the groups of identical markers under the name that reports them,
        and its annotation table.
    variance_shares_
        With a kinship, for each modelled layer, a Series: the share that goes with the kinship of
        the variance that each variable's edges leave.
    factor_loadings_
        For each layer with hidden factors, a table of its variables by factors.
    covariates_
        The names of the covariates' coded columns.
    notices
        What was guessed, dropped or filled in.

    Examples
    --------
    >>> layers = cg.datasets.simulate_chain(n_samples=200, sizes=(12, 8, 4)).layers
    >>> model = cg.GaussianChainGraph().fit(layers)
    >>> list(model.layers_)
    ['genes', 'traits']
    """

    def fit(
        self,
        layers: Mapping[str, object],
        covariates: object = None,
        *,
        annotations: object = None,
        kinship: object = None,
    ) -> Self:
        """Fit to tables of samples by variables, in order from cause to effect, matched by id.

        ``covariates`` is a table of the same samples, whose effects on every modelled variable go
        unpenalised. ``annotations`` describes variables: a table, a list, or a dict by layer.
        ``kinship`` allows for relatives: it is a table of samples by samples, or the name of the
        layer of genotypes to estimate one from.

        Returns
        -------
        self

        Examples
        --------
        >>> layers = cg.datasets.simulate_chain(n_samples=200, sizes=(12, 8, 4)).layers
        >>> cg.GaussianChainGraph().fit(layers).summary_["genes"].converged
        True
        """
        notices, options = Notices(), checked(self.get_params())
        with progress.step("Checking the tables", 1):
            prepared = prepare(layers, covariates, options, notices, annotations, kinship)
        data = prepared.data
        with cores(self.n_jobs, large=data.large, costs=data.costs), limits.explaining_memory():
            # Each share is of the time that is then left.
            with progress.step(share=0.42 if self.select == "ebic" else 0.8):
                selection = select(data)
            with progress.step("Checking the fit", share=0.12):
                findings = examine(data, selection, prepared.annotations, notices)
            predictor = fit_predictor(data, findings.selection)
            moments = {name: input_moments(own) for name, own in findings.panels.items()}
            loci = map_loci(prepared, findings.panels)
        selection = findings.selection
        outcome.report(selection, self.tol, notices)
        self._network = outcome.with_copies(prepared, selection.estimate.network)
        self._predictor = outcome.with_copies(prepared, predictor.network) if predictor else None
        self._covariates, self._transforms = prepared.coding, prepared.transforms
        self.summary_ = {
            n: outcome.summary(prepared, findings, predictor, n) for n in prepared.columns
        }
        self.path_, self.em_ = selection.paths, selection.estimate.em
        self.aliases_, self.annotations_ = prepared.aliases, prepared.annotations
        self._loci, self._moments_of_inputs = loci, moments
        self._rates, self._shares = findings.rates, findings.shares
        self.notices, self._checks = tuple(notices), notices.checks
        self.__dict__.pop("layers_", None)
        return self

    @cached_property
    def layers_(self) -> dict[str, LayerEstimator]:
        """Views of the modelled layers, made when they are first asked for."""
        summaries = [self.summary_[c.name] for c in self._fit.components]
        views = {s.name: view_of(self._fit, s, self._covariates) for s in summaries}
        return {n: v.set_params(tol=self.tol, max_iter=self.max_iter) for n, v in views.items()}
