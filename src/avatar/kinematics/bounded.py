"""One damped step of a least-squares problem, within bounds."""

from avatar.core.jit import kernel
from avatar.core.types import Array

_RELEASING_PASSES = 8  # Passes of the active-set method in which a held bound may be let go.


@kernel
def cholesky_solve(matrix: Array, vector: Array) -> None:
    """Overwrite `vector` with `matrix⁻¹ vector`. Reads the lower triangle, and leaves its LᵀDL factors there.

    Going from the last row up, a tree's separate branches never fill in, so their zeros are skipped.
    """
    size = len(vector)
    for k in range(size - 1, -1, -1):
        inverse = 1.0 / matrix[k, k]
        for i in range(k - 1, -1, -1):
            share = matrix[k, i] * inverse
            if share != 0.0:
                for j in range(i + 1):
                    matrix[i, j] -= share * matrix[k, j]
                vector[i] -= share * vector[k]
                matrix[k, i] = share
        vector[k] *= inverse
    for k in range(size):
        value = vector[k]
        for i in range(k):
            value -= matrix[k, i] * vector[i]
        vector[k] = value


@kernel
def bounded_step(
    normal: Array, pull: Array, damping: float, low: Array, high: Array, step: Array, work: Array
) -> None:
    """Fill `step` with the s in `[low, high]` that minimises `½ sᵀ(normal + damping I)s - pullᵀs`.

    `normal` `(n, n)` is JᵀWJ, both triangles, and `pull` `(n,)` is JᵀW times the error. `work` is
    `(n + 1, n)` scratch.
    """
    size = len(step)
    side = work[size]  # -1 where the step is held at `low`, 1 at `high`, 0 where it is free.
    for i in range(size):
        side[i] = -1.0 if low[i] >= 0.0 > pull[i] else 1.0 if high[i] <= 0.0 < pull[i] else 0.0
    # Releasing several bounds at once can cycle, so the later passes only add.
    for attempt in range(_RELEASING_PASSES + size + 1):
        for i in range(size):
            step[i] = pull[i]
            for j in range(i + 1):
                work[i, j] = normal[i, j]
            work[i, i] += damping
        for i in range(size):
            if side[i] != 0.0:
                held = low[i] if side[i] < 0.0 else high[i]
                for j in range(size):
                    if side[j] == 0.0:
                        step[j] -= normal[i, j] * held
                    work[max(i, j), min(i, j)] = 0.0
                work[i, i], step[i] = 1.0, held
        cholesky_solve(work, step)
        settled = True
        for i in range(size):
            if side[i] == 0.0:
                if step[i] < low[i] or step[i] > high[i]:
                    side[i], settled = (-1.0 if step[i] < low[i] else 1.0), False
            elif attempt < _RELEASING_PASSES and low[i] < high[i]:
                slope = damping * step[i] - pull[i]
                for j in range(size):
                    slope += normal[i, j] * step[j]
                if slope * side[i] > 0.0:
                    side[i], settled = 0.0, False
        if settled:
            return
