"""From a table of independent rows to its causal graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from numbers import Integral
from typing import Any, TypeAlias

from causalgauge.data.errors import InputError, check_choice
from causalgauge.data.graph import Graph
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import as_generator
from causalgauge.data.table import Table
from causalgauge.discovery import notes
from causalgauge.discovery.computed import Computed
from causalgauge.discovery.orientation.calibration import stated
from causalgauge.discovery.orientation.decision import Finding, Outcome, parents_in
from causalgauge.discovery.orientation.experiments import Targets
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.supplied import matched, reconciled
from causalgauge.discovery.survey import find_graph
from causalgauge.discovery.traits.nodes import with_traits
from causalgauge.numerics.arrays import Seed
from causalgauge.parallel.workers import Workers, one_thread
from causalgauge.results.arrow import Arrow, Reason
from causalgauge.results.arrow_results import Discovery

METHODS = ("auto", "pc")

# A resample holds as many distinct rows as a bootstrap would, but none twice: repeated rows look
# like dependence.
_RESAMPLED_SHARE = 0.632

_Method: TypeAlias = Callable[[Problem, Workers], Outcome]


def discover(
    table: Table,
    knowledge: Knowledge,
    workers: Workers,
    *,
    method: str = "auto",
    pairwise: str | None = None,
    resamples: int = 0,
    condition: str | None = None,
    outcome: str | None = None,
    use_names: bool = True,
    rng: Seed = 0,
) -> Discovery:
    """Find the causal graph of a table whose rows are independent or clustered.

    Formulas' results are left out of the search, and readings of a trait stand as one node. The
    `outcome` joins no trait, and is more likely an effect than a cause.
    """
    _check_options(method, pairwise, resamples)
    seeds = as_generator(rng).integers(2**32, size=1 + resamples).tolist()
    given = knowledge.matched_to((*table.names, *table.set_aside), table.source)
    keep = [] if condition is None else [table[condition].name]
    computed = Computed.of(table, given, keep, use_names)
    keep += [] if outcome is None else [outcome]
    searched, knowledge, traits = with_traits(computed.searched, given, keep, use_names)
    problem = Problem.of(searched, knowledge, seeds[0], use_names).pooling(condition)
    readings = {
        column.name: max(column.readings, key=lambda one: round(abs(one.loading), 6)).column
        for column in searched.columns
        if column.readings
    }
    problem = replace(problem, readings=readings, prior=replace(problem.prior, outcome=outcome))
    inputs = tuple(formula.inputs for formula in computed.formulas)
    problem = replace(problem, threads=workers.threads, formulas=inputs)
    table, formulas = computed.restored(searched)
    find: _Method = _search
    if method == "pc":
        from causalgauge.discovery.pc.orientation import calibrated_pc, run_pc

        named = pairwise or "auto"
        find = calibrated_pc if named == "auto" else partial(run_pc, pairwise=named, seed=seeds[0])
    with one_thread():
        findings, contradicted, found_targets = find(problem, workers)
        arrows, targets = _arrows(problem, findings), _named_targets(problem, found_targets)
        remarks = (
            *table.notes,
            *computed.notes,
            *notes.data_notes(problem, empty=not (findings or formulas or traits)),
            *notes.direction_notes(problem, findings),
            *notes.target_notes(targets, given=bool(knowledge.targets)),
            *notes.knowledge_notes(problem, findings),
            *notes.conflict_notes(problem, findings, contradicted),
            notes.HIDDEN_CAUSES,
        )
    if resamples:
        repeats = workers.map(
            _resample,
            (replace(problem, threads=1), find),
            seeds[1:],
            step="Resampling",
        )
        arrows = tuple(_with_shares(arrow, repeats) for arrow in arrows)
    tests = problem.prior.choices
    return Discovery(
        (*arrows, *formulas),
        table.describe(),
        remarks,
        source=table.source,
        hidden=(*traits, *_common_causes(arrows)),
        knowledge=given,
        targets=targets,
        tests=tests,
        table=table,
    )


def orient(
    table: Table, graph: Graph, knowledge: Knowledge, workers: Workers, use_names: bool = True
) -> Discovery:
    """Return a supplied graph with its arrows kept, and its lines oriented or left undecided.

    Arrows that the knowledge requires are added to it.
    """
    given = knowledge
    graph, knowledge = reconciled(matched(graph, table), knowledge, table)
    arrows = tuple(
        Arrow(*pair, directed=True, reason="knowledge", probability=1.0) for pair in graph.arrows
    )
    if graph.undirected:
        used = tuple(column for column in table.columns if column.name in graph.nodes)
        unused = dict.fromkeys(set(table.names) - set(graph.nodes), "not in the graph")
        narrow = replace(table, columns=used, set_aside=table.set_aside | unused)
        problem = Problem.of(narrow, knowledge, use_names=use_names)
        problem = problem.joining(graph.undirected, only=True)
        with one_thread():
            arrows = _arrows(problem, _search(problem, workers).findings)
    remarks = (*table.notes, notes.HIDDEN_CAUSES)
    return Discovery(arrows, table.describe(), remarks, source=table.source, knowledge=given)


def _check_options(method: str, pairwise: str | None, resamples: int) -> None:
    check_choice("method", method, METHODS)
    if pairwise is not None:
        from causalgauge.discovery.direction import METHODS as PAIRWISE_METHODS

        check_choice("pairwise", pairwise, PAIRWISE_METHODS)
        if method != "pc":
            raise InputError("pairwise= belongs to method='pc'. Add that, or leave pairwise out.")
    if not isinstance(resamples, Integral) or isinstance(resamples, bool) or resamples < 0:
        raise InputError(f"resamples must be a whole number of at least 0, not {resamples!r}.")


def _search(problem: Problem, workers: Workers) -> Outcome:
    """Run the order search as one task, which stays in this process and shows as progress."""
    return workers.map(_search_task, None, [problem], step="Finding the graph")[0]


def _search_task(_shared: None, problem: Problem) -> Outcome:
    return find_graph(problem)


def _arrows(problem: Problem, findings: Sequence[Finding]) -> tuple[Arrow, ...]:
    design = problem.score.design
    parents = {k: sorted(parents_in(findings, k)) for k in range(len(design))}
    order = list(TopologicalSorter(parents).static_order()).index
    return tuple(
        problem.arrow(
            cause,
            effect,
            directed=reason != "undecided",
            rows=design.count(design.complete([effect, *parents[effect]])),
            reason=_known_by(problem, cause) if reason == "knowledge" else reason,
            firmness=None if firmness is None else round(float(firmness), 1),
            probability=None if chance is None else stated(chance),
            maybe_confounded=confounded,
        )
        for cause, effect, reason, firmness, chance, confounded, _ in sorted(
            findings, key=lambda finding: (order(finding.effect), order(finding.cause))
        )
    )


def _known_by(problem: Problem, cause: int) -> Reason:
    """Return what it is that settles the arrows from a column."""
    name = problem.table.names[cause]
    if cause == problem.condition or name in problem.knowledge.randomized:
        return "experiment"
    return "time" if name in problem.table.exogenous else "knowledge"


def _named_targets(problem: Problem, targets: Targets) -> dict[str, list[str]]:
    if problem.condition is None:
        return {}
    levels, names = problem.table.columns[problem.condition].levels, problem.table.names
    return {levels[level]: [names[k] for k in own] for level, own in targets.items()}


def _common_causes(arrows: Sequence[Arrow]) -> tuple[dict[str, Any], ...]:
    shared = (sorted((a.cause, a.effect)) for a in arrows if a.maybe_confounded)
    return tuple(
        {"name": f"hidden cause {number}", "kind": "common cause", "columns": columns}
        for number, columns in enumerate(sorted(shared), 1)
    )


def _resample(shared: tuple[Problem, _Method], seed: int) -> dict[tuple[str, str], bool]:
    """Return the edges found in one sample of the rows, and whether each was decided."""
    problem, find = shared
    sample = problem.sampled(round(_RESAMPLED_SHARE * len(problem.table)), seed)
    findings = find(sample, Workers(1)).findings
    names = problem.table.names
    return {(names[f.cause], names[f.effect]): f.reason != "undecided" for f in findings}


def _with_shares(arrow: Arrow, repeats: Sequence[Mapping[tuple[str, str], bool]]) -> Arrow:
    pair = arrow.cause, arrow.effect
    present = sum(pair in edges or pair[::-1] in edges for edges in repeats)
    same = sum(edges.get(pair, False) for edges in repeats)
    return replace(arrow, present=present / len(repeats), same_direction=same / len(repeats))
