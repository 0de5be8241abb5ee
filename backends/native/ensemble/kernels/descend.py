"""Depth-first branch and bound over boxes of cells, in slices that Python can interrupt."""

from __future__ import annotations

from math import inf

from .arrays import (
    BEGIN,
    CUT,
    END,
    ENTERED,
    FEATURE,
    OPEN,
    SOURCE,
    UPPER,
    Box,
    Costs,
    Findings,
    Floats,
    Goal,
    Relaxation,
    Stack,
    Tests,
)
from .compiled import entry, kernel
from .narrow import FAILS, HOLDS, confine, keep_undecided, reach, weigh
from .points import accept, draw_in, meets
from .relax import choose_cut, lay_out, relax

# What the caller asks for. CONFIRM says that the point in doubt meets the goal, and RESUME not.
START, RESUME, CONFIRM = range(3)
# Why a slice ends. FULL asks for a longer stack, and DOUBT for a verdict on the trial point.
EXHAUSTED, IMPROVED, PAUSED, FULL, DOUBT = range(5)

SLICE = 200_000  # splits and cells to visit between looks at the clock
SHIFT = 0.3  # of the blend, to the margin that fails worst


@entry
def descend(
    tests: Tests,
    goal: Goal,
    costs: Costs,
    root_prices: Floats,
    stack: Stack,
    found: Findings,
    box: Box,
    lp: Relaxation,
    pinned: bytes,
    request: int,
    tidy: bool,
) -> int:
    """Look for a point within the budget that meets the goal, with no gap at a pinned feature.

    If `tidy`, such a point is drawn in before it is reported.
    """
    if request == CONFIRM:
        accept(costs, found)
        return IMPROVED
    if request == START:
        _start(tests, costs, stack, found, pinned)
    frames, effort = stack.frames, 0
    while stack.depth[0] >= 0:
        depth = stack.depth[0]
        if effort > SLICE:
            return PAUSED
        splits, prices, begin = goal.splits, root_prices, 0
        if depth:
            first, begin = frames[depth - 1, BEGIN], frames[depth - 1, END]
            splits, prices = stack.splits[first:begin], stack.prices[2 * first : 2 * begin]
        if begin + len(splits) > len(stack.splits):
            return FULL
        effort += len(splits) + len(stack.closed_at)
        found.tune[18] += 1
        _enter(tests, goal, stack)
        room = confine(tests, costs, box, stack.closed_at, depth, found.budget[0])
        if room <= 0:
            _leave(stack)
            continue
        reach(tests, box, splits, room, found.read)
        kept, kept_prices = stack.splits[begin:], stack.prices[2 * begin :]
        settled = stack.settled[depth]
        count = keep_undecided(tests, goal, box, splits, prices, kept, kept_prices, settled)
        kept = kept[:count]
        verdict = weigh(goal, box, kept, settled)
        for feature in range(len(found.trial)):
            found.trial[feature] = box.nearest[feature]
        if verdict == FAILS or verdict == HOLDS or not count:
            _leave(stack)
            if verdict == FAILS:
                continue
            if verdict != HOLDS:
                return DOUBT
        else:
            counts = lay_out(tests, costs, box, lp, kept, stack.closed_at, depth)
            verdict = relax(tests, goal, costs, stack, found, lp, kept, kept_prices, counts, room)
            if not depth:
                for row in range(count):
                    for side in range(2):
                        root_prices[2 * kept[row, SOURCE] + side] = kept_prices[2 * row + side]
        if verdict == HOLDS:
            if tidy:
                draw_in(tests, goal, costs, found)
            accept(costs, found)
            return IMPROVED
        if verdict == FAILS:
            _leave(stack)
            continue
        if len(found.blend) > 1:
            _shift_blend(tests, goal, found)
        frame = frames[depth]
        frame[BEGIN], frame[END], frame[ENTERED] = begin, begin + count, 1
        frame[FEATURE], frame[CUT], frame[UPPER] = choose_cut(lp, kept, kept_prices, counts, found.tune)
        stack.depth[0] += 1
    return EXHAUSTED


@kernel
def _start(tests: Tests, costs: Costs, stack: Stack, found: Findings, pinned: bytes) -> None:
    stack.depth[0] = 0
    for byte in range(len(found.read)):
        found.read[byte] = 0
    for feature in range(len(found.trial)):
        is_pinned = pinned[feature >> 3] >> (feature & 7) & 1
        for cell in range(tests.cell_starts[feature], tests.cell_starts[feature + 1]):
            gap = costs.gaps[cell]
            stack.closed_at[cell] = -1 if gap == inf or (is_pinned and gap > 0) else OPEN


@kernel
def _enter(tests: Tests, goal: Goal, stack: Stack) -> None:
    """Make the present box the half of its parent that is due."""
    depth, closed_at = stack.depth[0], stack.closed_at
    for cell in range(len(closed_at)):
        closed_at[cell] = OPEN if closed_at[cell] >= depth else closed_at[cell]
    for margin in range(len(goal.surplus)):
        inherited = stack.settled[depth - 1, margin] if depth else goal.surplus[margin]
        stack.settled[depth, margin] = inherited
    if depth:
        stack.rates[depth] = stack.rates[depth - 1]
        parent = stack.frames[depth - 1]
        feature = parent[FEATURE]
        for cell in range(tests.cell_starts[feature], tests.cell_starts[feature + 1]):
            if (cell >= parent[CUT]) != parent[UPPER]:
                closed_at[cell] = min(closed_at[cell], depth)


@kernel
def _leave(stack: Stack) -> None:
    """Go on to the deepest half that has not been entered."""
    depth = stack.depth[0]
    while depth and stack.frames[depth - 1, ENTERED] == 2:
        depth -= 1
    if depth:
        stack.frames[depth - 1, ENTERED] = 2
        stack.frames[depth - 1, UPPER] ^= 1
    stack.depth[0] = depth if depth else -1


@kernel
def _shift_blend(tests: Tests, goal: Goal, found: Findings) -> None:
    meets(tests, goal, found.trial, found.margins)
    worst = 0
    for margin in range(len(found.blend)):
        found.blend[margin] *= 1 - SHIFT
        worst = margin if found.margins[margin] < found.margins[worst] else worst
    found.blend[worst] += SHIFT
