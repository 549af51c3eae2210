import numpy as np

from dlkit.teach.exercises import exercise


def patches():
    random = np.random.default_rng(0)
    shapes = (2, 4), (4, 3), 3, 2, 4
    return [(*(random.normal(size=s) for s in shapes), 0.1 + random.random(3)) for _ in range(2)]


def partial_gradient(B, D, u, r, e, w, *, sign=1, misfit=1, adapting=1):
    A = B @ D
    lam = -sign * np.linalg.solve(A.T @ A + np.diag(w), D.T @ e)
    return np.outer(e, u) + adapting * B.T @ (misfit * np.outer(r, lam) + np.outer(A @ lam, u))


@exercise(
    cases=patches,
    hints=[
        "With `A = B @ D`, get $\\lambda$ from `np.linalg.solve(A.T @ A + np.diag(w), -D.T @ e)`.",
        "$e\\,u^\\top$ is `np.outer(e, u)`. There are three such products.",
    ],
    mistakes={
        "That is the first term alone: the code also changes when D does.": (
            lambda *case: partial_gradient(*case, adapting=0)
        ),
        "The right side of the equation for λ has a minus sign.": (
            lambda *case: partial_gradient(*case, sign=-1)
        ),
        "The term with the residual r is missing.": lambda *case: partial_gradient(*case, misfit=0),
    },
)
def gradient_from_patch(B, D, u, r, e, w):
    """The loss's gradient by D: (pixels, atoms). r is (data,), e is (pixels,), u and w (atoms,)."""
    A = B @ D
    lam = np.linalg.solve(A.T @ A + np.diag(w), -D.T @ e)
    return np.outer(e, u) + B.T @ (np.outer(r, lam) + np.outer(A @ lam, u))


@exercise(
    cases=lambda: [
        (np.array([[0.12, 0.0]]), np.zeros((1, 2))),
        tuple(np.random.default_rng(0).random((2, 3, 4))),
    ],
    hints=[
        "Keep the square roots in an array `t`; the value is `t.sum()`.",
        "This is lesson 10's smoothed absolute value, whose slope is its argument over `t`.",
    ],
    mistakes={
        "The gradient is by x, so it has the sign of x - m.": (
            lambda x, m: (np.hypot(x - m, 0.05).sum(), (m - x) / np.hypot(x - m, 0.05))
        ),
        "Under the root is 0.05 squared, not 0.05.": (
            lambda x, m: (np.hypot(x - m, 0.05**0.5).sum(), (x - m) / np.hypot(x - m, 0.05**0.5))
        ),
    },
)
def forgiving_loss(x, m):
    """The value of that loss, and its gradient by x, which has the shape of x."""
    t = np.sqrt((x - m) ** 2 + 0.05**2)
    return t.sum(), (x - m) / t


@exercise(
    cases=lambda: [(np.array([1.0, 2, 4]),), (np.random.default_rng(0).normal(size=7),)],
    hints=[
        "Write out J for three entries: ones on and below the diagonal. Then transpose it.",
        "Entry i of the result sums y from i to the end. `y[::-1]` reverses y.",
    ],
    mistakes={
        "That is J itself. Its transpose sums from the other end.": np.cumsum,
        "That undoes J: it is the inverse, not the transpose.": lambda y: np.diff(y, prepend=0),
        "The sums are right, but in reverse order.": lambda y: np.cumsum(y[::-1]),
    },
)
def running_sums_adjoint(y):
    """J' y, where J x = np.cumsum(x): (n,)."""
    return np.cumsum(y[::-1])[::-1]


def changed_penalty(B, D, u, m, alpha, eps, *, sign=1, chain=1):
    A, t, e = B @ D, np.sqrt(u**2 + eps), D @ u - m
    lam = np.linalg.solve(A.T @ A + np.diag(alpha * eps / t**3), -D.T @ e)
    return alpha * np.exp(-sign * alpha**chain * (lam @ (u / t)) / (e @ e / 2))


@exercise(
    cases=lambda: [(B, D, u, m, 0.3, 0.5) for B, D, u, _, m, _ in patches()],
    hints=[
        "Get $\\lambda$ as in exercise 1, with `e = D @ u - m` and `w = alpha * eps / t**3`.",
        "The slope of log(loss) by log(α) is α / loss times the slope of the loss by α.",
        "For the exploration: multiplying every atom by c does the same as dividing α by c and "
        "multiplying ε by c².",
    ],
    mistakes={
        "That step goes uphill.": lambda *case: changed_penalty(*case, sign=-1),
        "By the chain rule, the slope by log(α) has a factor α.": (
            lambda *case: changed_penalty(*case, chain=0)
        ),
    },
)
def next_penalty(B, D, u, m, alpha, eps):
    """alpha after one step of log(alpha) down d log(loss) / d log(alpha). u is the solved code."""
    A, t, e = B @ D, np.sqrt(u**2 + eps), D @ u - m
    lam = np.linalg.solve(A.T @ A + np.diag(alpha * eps / t**3), -D.T @ e)
    return alpha * np.exp(-alpha * (lam @ (u / t)) / (e @ e / 2))
