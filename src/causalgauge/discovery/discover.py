"""From a table of independent rows to its causal graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

from causalgauge.data.errors import InputError, check_choice
from causalgauge.data.graph import Graph
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import as_generator
from causalgauge.data.table import Kind, Table
from causalgauge.discovery import notes
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.search.confounding import maybe_confounded
from causalgauge.discovery.search.order_search import order_search
from causalgauge.discovery.search.orientation import Finding, Outcome, parents_in
from causalgauge.discovery.supplied import matched, reconciled
from causalgauge.numerics.arrays import Seed
from causalgauge.parallel.workers import Progress, Workers, one_thread
from causalgauge.read.knowledge import as_knowledge
from causalgauge.read.table import as_table, require_enough
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import Discovery

METHODS = ("auto", "pc")

# A resample holds as many distinct rows as a bootstrap would, but none twice: repeated rows look
# like dependence.
_RESAMPLED_SHARE = 0.632

_Method: TypeAlias = Callable[[Problem, Workers], Outcome]


def discover(
    data: Any,
    *,
    method: str = "auto",
    knowledge: Any = None,
    types: Mapping[str, Kind] | None = None,
    pairwise: str | None = None,
    resamples: int = 0,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Discovery:
    """Find the causal graph of a table whose rows are independent.

    `method="auto"` searches over orders of the columns. `method="pc"` runs PC-stable and leaves the
    remaining edges to `pairwise`, a method of `direction`. With `resamples`, the graph is found
    again on that many samples of the rows, and each edge says how often it came back.
    """
    _check_options(method, pairwise, resamples)
    workers = Workers(n_jobs, progress)
    table = as_table(data, types=types)
    require_enough(table)
    seeds = as_generator(rng).integers(2**32, size=1 + resamples).tolist()
    problem = Problem.of(table, as_knowledge(knowledge), seeds[0])
    find: _Method = _search
    if method == "pc":
        from causalgauge.discovery.pc.orientation import run_pc

        find = partial(run_pc, pairwise=pairwise or "auto", seed=seeds[0])
    with one_thread():
        findings, contradicted = find(problem, workers)
        arrows = _arrows(problem, findings)
        remarks = (
            *table.notes,
            *notes.data_notes(problem, empty=not findings),
            *notes.direction_notes(problem, findings),
            *notes.knowledge_notes(problem, findings),
            *notes.conflict_notes(problem, contradicted),
            notes.HIDDEN_CAUSES,
        )
    if resamples:
        repeats = workers.map(
            _resample,
            (problem, find),
            seeds[1:],
            step="Resampling",
        )
        arrows = tuple(_with_shares(arrow, repeats) for arrow in arrows)
    tests = problem.prior.choices
    return Discovery(
        arrows,
        table.describe(),
        remarks,
        source=table.source,
        knowledge=problem.knowledge,
        tests=tests,
    )


def orient(table: Table, graph: Graph, knowledge: Knowledge, workers: Workers) -> Discovery:
    """Return a supplied graph with its arrows kept, and its lines oriented or left undecided.

    Arrows that the knowledge requires are added to it.
    """
    given = knowledge
    graph, knowledge = reconciled(matched(graph, table), knowledge, table)
    arrows = tuple(Arrow(*pair, directed=True, reason="knowledge") for pair in graph.arrows)
    if graph.undirected:
        used = tuple(column for column in table.columns if column.name in graph.nodes)
        unused = dict.fromkeys(set(table.names) - set(graph.nodes), "not in the graph")
        narrow = replace(table, columns=used, set_aside=table.set_aside | unused)
        problem = Problem.of(narrow, knowledge)
        problem = problem.joining(graph.undirected, only=True)
        with one_thread():
            arrows = _arrows(problem, _search(problem, workers).findings)
    remarks = (*table.notes, notes.HIDDEN_CAUSES)
    return Discovery(arrows, table.describe(), remarks, source=table.source, knowledge=given)


def _check_options(method: str, pairwise: str | None, resamples: int) -> None:
    check_choice("method", method, METHODS)
    if pairwise is not None:
        from causalgauge.pairwise.direction import METHODS as PAIRWISE_METHODS

        check_choice("pairwise", pairwise, PAIRWISE_METHODS)
        if method != "pc":
            raise InputError("pairwise= belongs to method='pc'. Add that, or leave pairwise out.")
    if not isinstance(resamples, Integral) or isinstance(resamples, bool) or resamples < 0:
        raise InputError(f"resamples must be a whole number of at least 0, not {resamples!r}.")


def _search(problem: Problem, workers: Workers) -> Outcome:
    """Run the order search as one task, which stays in this process and shows as progress."""
    return workers.map(_search_task, None, [problem], step="Finding the graph")[0]


def _search_task(_shared: None, problem: Problem) -> Outcome:
    return order_search(problem)


def _arrows(problem: Problem, findings: Sequence[Finding]) -> tuple[Arrow, ...]:
    design, flags = problem.score.design, maybe_confounded(problem.score, findings)
    return tuple(
        problem.arrow(
            cause,
            effect,
            directed=reason != "undecided",
            rows=design.count(design.complete([effect, *parents_in(findings, effect)])),
            reason=reason,
            firmness=None if firmness is None else round(float(firmness), 1),
            maybe_confounded=flag,
        )
        for (cause, effect, reason, firmness, _), flag in zip(findings, flags, strict=True)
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
