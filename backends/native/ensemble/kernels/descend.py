"""Depth-first branch and bound over boxes of cells, in slices that Python can interrupt."""

from __future__ import annotations

from math import inf

from ...jit import entry, kernel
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
from .narrow import HOLDS, UNDECIDED, confine, keep_undecided, reach, weigh
from .points import accept, draw_in
from .relax import relax
from .spots import choose_cut, lay_out

# What the caller asks for. CONFIRM says that the point in doubt meets the goal, and RESUME not.
START, RESUME, CONFIRM = range(3)
# Why a slice ends. FULL asks for a longer stack, and DOUBT for a verdict on the trial point.
EXHAUSTED, IMPROVED, PAUSED, FULL, DOUBT = range(5)

SLICE = 200_000  # splits and cells to visit between looks at the clock
BLAME, FORGIVENESS = 3.0, 0.9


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
        if effort > SLICE:
            return PAUSED
        depth, splits, prices, begin = stack.depth[0], goal.splits, root_prices, 0
        if depth:
            first, begin = frames[depth - 1, BEGIN], frames[depth - 1, END]
            splits, prices = stack.splits[first:begin], stack.prices[2 * first : 2 * begin]
        if begin + len(splits) > len(stack.splits):
            return FULL
        effort += len(splits) + len(stack.closed_at)
        _enter(tests, goal, stack)
        room = confine(tests, costs, box, stack.closed_at, depth, found.budget[0])
        if room <= 0:
            _leave(stack, found.blame)
            continue
        reach(tests, box, splits, room, found.read)
        kept, kept_prices = stack.splits[begin:], stack.prices[2 * begin :]
        settled = stack.settled[depth]
        kept = kept[: keep_undecided(tests, goal, box, splits, prices, kept, kept_prices, settled)]
        for feature in range(len(found.trial)):
            found.trial[feature] = box.nearest[feature]
        verdict = weigh(goal, box, kept, settled)
        if verdict == UNDECIDED and len(kept):
            counts = lay_out(tests, costs, stack, box, lp, kept)
            verdict = relax(tests, goal, costs, stack, found, lp, kept, kept_prices, counts, room)
            for side in range(0 if depth else 2 * len(kept)):
                root_prices[2 * kept[side // 2, SOURCE] + side % 2] = kept_prices[side]
            if verdict == UNDECIDED:
                frame, cut = frames[depth], choose_cut(lp, kept, kept_prices, counts, found.blame)
                frame[BEGIN], frame[END], frame[ENTERED] = begin, begin + len(kept), 1
                frame[FEATURE], frame[CUT], frame[UPPER] = cut
                stack.depth[0] += 1
                continue
        if verdict == HOLDS:  # the box is entered again, under the lower budget
            if tidy:
                draw_in(tests, goal, costs, found)
            accept(costs, found)
            return IMPROVED
        _leave(stack, found.blame)
        if verdict == UNDECIDED:  # every tree is decided, so the trial point speaks for the box
            return DOUBT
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
        stack.blends[depth, margin] = stack.blends[max(depth - 1, 0), margin]
    if depth:
        stack.rates[depth] = stack.rates[depth - 1]
        parent = stack.frames[depth - 1]
        feature = parent[FEATURE]
        for cell in range(tests.cell_starts[feature], tests.cell_starts[feature + 1]):
            if (cell >= parent[CUT]) != parent[UPPER]:
                closed_at[cell] = min(closed_at[cell], depth)


@kernel
def _leave(stack: Stack, blame: Floats) -> None:
    """Go on to the deepest half that has not been entered."""
    depth = stack.depth[0]
    if depth and stack.frames[depth - 1, ENTERED] == 2:
        for feature in range(len(blame)):
            blame[feature] *= FORGIVENESS
        blame[stack.frames[depth - 1, FEATURE]] += BLAME
    while depth and stack.frames[depth - 1, ENTERED] == 2:
        depth -= 1
    if depth:
        stack.frames[depth - 1, ENTERED] = 2
        stack.frames[depth - 1, UPPER] ^= 1
    stack.depth[0] = depth if depth else -1
