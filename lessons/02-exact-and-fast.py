# %% [markdown]
# # 02 · How do you know that a code is the best one?
#
# **Exact and fast** · 45 minutes · needs [01 Sparse coding](01-sparse-coding.py) · next: [03 Learning a dictionary](03-learning-a-dictionary.py)
#
# By the end you can
#
# 1. test whether a code solves the lasso, without knowing the solution;
# 2. say how far from the minimum an unfinished code can be;
# 3. follow the active-set method, which finds the exact code one atom at a time, and say why it is fast.

# %%
import timeit

import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.sparse import active_set
from dlkit.teach import Plot, check, slider

photo = dl.datasets.photograph("camera")[64:256, 160:352]
patches = dl.extract_patches(photo, 8, stride=8)
X = patches - patches.mean(axis=0)
D = dl.dct_atoms(8, 256)
x = X[:, 411]  # the boxed patch of lesson 01

# %% tags=["figure"]
# Figure: two codes for one patch
unfinished = dl.take(dl.ista_steps(x, D, 0.1), 51)[-1].codes
exact = dl.encode(x, D, 0.1)
teach.show(*(
    [
        teach.signed((D @ a).reshape(8, 8), f"D a, {name}", 0.7, width=0.8),
        Plot(f"a: {np.count_nonzero(a)} nonzero weights", teach.stems(a),
             x="atom", y="weight", ylim=(-1.8, 1.8), width=2),
    ]
    for name, a in {"after 50 ISTA steps": unfinished, "at the minimum": exact}.items()
), height=2.2)

# %% [markdown]
# These two codes rebuild almost the same patch, yet one uses nearly twice as many atoms as the other. Looking
# at the picture cannot tell you that ISTA has not finished. That matters, because the next lesson learns
# atoms *from* codes, tens of thousands of them at a time. We need a test, and we need speed.
#
# ## The optimality conditions
#
# Recall the lasso for one patch $x$, with a dictionary $D$ of unit-length atoms $d_j$ and a penalty $\lambda$:
#
# $$P(a) = \tfrac12 \|x - Da\|_2^2 + \lambda \|a\|_1 . \tag{M1}$$
#
# Recall too the residual $r = x - Da$ and the correlations $c = D^\top r$, one for each atom. Raise one weight $a_j$ by a
# small amount $\delta$, and the misfit falls by $c_j \delta$. So $c_j$ is what atom $j$ *offers* per unit of weight, and $\lambda$ is
# what it *costs*. At the minimum no trade is left to make:
#
# $$\begin{aligned} c_j &= \lambda \operatorname{sign}(a_j) && \text{if } a_j \ne 0 \text{: an active atom just pays its way;} \\
# |c_j| &\le \lambda && \text{if } a_j = 0 \text{: an inactive atom is not worth its price.} \end{aligned}$$
#
# The objective is convex (it has no false valleys), and each of its corners involves just one weight. So if no single weight can improve it, no combination can, and these conditions
# are also enough: a code that meets them is a minimiser.
#
# Try the small case, with atoms $(1, 0)$, $(0, 1)$ and $(0.6, 0.8)$, the patch $x = (3, 4)$ and $\lambda = 1$. The code $a = (0, 0, 4)$ leaves
# $r = (0.6, 0.8)$, so $c = (0.6, 0.8, 1)$. The active atom offers exactly 1 and the others less. That is a complete proof, and it took no iterations.
#
# Each condition $|d_j^\top r| \le \lambda$ keeps the residual within a strip. Three atoms make three strips, which overlap in a hexagon.
#
# **Predict.** Turn $x$ about the origin. When does its code have one nonzero weight, and when two? Can it have three?

# %%
D_toy = np.array([[1, 0, 0.6], [0, 1, 0.8]])

# %% tags=["figure"]
# Figure: the residual of the small case
turn = np.linspace(0, 2 * np.pi, 1441)
rays = np.array([np.cos(turn), np.sin(turn)])
hexagon = rays / np.abs(D_toy.T @ rays).max(axis=0)


@slider(height=4.6, angle=range(0, 181, 3), penalty=np.linspace(0.5, 3.5, 13))
def strips(angle=54, penalty=2):
    x = 5 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    a = dl.encode(x, D_toy, penalty)
    r = x - D_toy @ a
    c = D_toy.T @ r
    return [
        Plot(
            f"a = ({a[0]:.2f}, {a[1]:.2f}, {a[2]:.2f})",
            teach.line(*(penalty * hexagon), "hexagon", "sky"),
            teach.arrows(D_toy, ["d₁", "d₂", "d₃"]),
            teach.line(*np.transpose([r, x]), "D a", "blue"),
            teach.points(*x, "x"),
            teach.points(*r, "residual r", "green", "s", 6),
            x="pixel 1", y="pixel 2", xlim=(-5.5, 5.5), ylim=(-4, 5.5), equal=True, width=1.5,
        ),
        Plot(
            "What each atom offers",
            teach.band(-penalty, penalty, "within ±λ"),
            teach.points(["d₁", "d₂", "d₃"], np.where(a == 0, c, np.nan), "inactive", "grey"),
            teach.points(["d₁", "d₂", "d₃"], np.where(a != 0, c, np.nan), "active", "blue", "D"),
            x="atom", y="correlation", xlim=(-0.5, 2.5), ylim=(-4, 4),
        ),
    ]


# %% [markdown]
# The residual is always the point of the hexagon nearest to $x$. On a side, one atom is active, and at a corner, two; three would
# need three sides to meet in one point, and in general a code needs no more atoms than the patch has pixels.
#
# ### Exercise 1: the test
#
# Return `True` if the code meets both conditions. Computed correlations are rounded, so allow them an error of `1e-6`.


# %% tags=["exercise"]
def is_optimal(x, D, a, penalty):
    """Whether a, which is (atoms,), solves the lasso for x."""
    ...  # your code goes here


check(is_optimal)

# %% [markdown]
# ## How far from the minimum? The duality gap
#
# The test says yes or no. While an iteration is running we would like to know *how close* it is, and for that we need a floor under the objective.
#
# Take any vector $u$, of the size of a patch, that lies in the hexagon: $|d_j^\top u| \le \lambda$ for every atom. Two inequalities then hold for every code $a$:
#
# $$\tfrac12\|r\|_2^2 \;\ge\; u^\top r - \tfrac12\|u\|_2^2, \qquad\qquad \lambda\|a\|_1 \;\ge\; u^\top D a .$$
#
# The first is $\tfrac12\|r - u\|_2^2 \ge 0$ multiplied out. The second holds term by term, since $\lambda|a_j| \ge (d_j^\top u)\, a_j$. Add them and use $r + Da = x$:
#
# $$P(a) \;\ge\; u^\top x - \tfrac12\|u\|_2^2 .$$
#
# The code has vanished from the right-hand side, so this is a floor under *all* codes, including the best one. The distance from $P(a)$ down to the floor is the
# **duality gap**. A good choice of $u$ is our own residual, scaled down just enough to fit into the hexagon:
#
# $$u = r \cdot \min\Big(1,\; \frac{\lambda}{\max_j |c_j|}\Big).$$
#
# At the solution, $u = r$, both inequalities are equalities, and the gap is zero. (The floor can be written $\tfrac12\|x\|_2^2 - \tfrac12\|x - u\|_2^2$, which is why the best residual was the point of the hexagon nearest to $x$.) In the small case the floor is $0.6 \cdot 3 + 0.8 \cdot 4 - 0.5 = 4.5$, which is the objective of $(0, 0, 4)$.
#
# ### Exercise 2: the floor


# %% tags=["exercise"]
def lower_bound(x, D, a, penalty):
    """A number that no code's objective can go below, made from the residual of a."""
    ...  # your code goes here


check(lower_bound)

# %% [markdown]
# The library's states carry this certificate as `.gap`.
#
# **Predict.** As FISTA runs, which will settle first, the objective or the floor?

# %%
fista = dl.take(dl.ista_steps(x, D, 0.1, accelerate=True), 1001)
objectives = np.array([state.objective for state in fista])
gaps = np.array([state.gap for state in fista])
lowest = dl.lasso_objective(x, D, exact, 0.1)


# %% tags=["figure"]
# Figure: the minimum, trapped from both sides
@slider(steps=[1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000])
def trap(steps=10):
    k, top, floor = np.arange(1, 1001), objectives[steps], objectives[steps] - gaps[steps]
    return [
        Plot(
            f"The minimum is between {floor:.4f} and {top:.4f}",
            teach.band(floor, top, "gap"),
            teach.line(k, objectives[1:], "objective"),
            teach.line(k, (objectives - gaps)[1:], "floor", "orange"),
            teach.rule(x=steps),
            x="FISTA step", y="value", log="x", ylim=(0.3, 1.5),
        ),
        Plot(
            "The certificate and the truth",
            teach.line(k, gaps[1:], "gap", "green"),
            teach.line(k, objectives[1:] - lowest, "objective − minimum"),
            teach.rule(x=steps),
            x="FISTA step", y="distance", log="xy", ylim=(1e-9, 3),
        ),
    ]


# %% [markdown]
# The objective settles long before the floor does, so the gap is a pessimist, but it is never wrong. This is how the library's own tests judge `dl.encode`: they
# demand a gap below $10^{-8}$ of the objective.
#
# ## The active-set method
#
# Even after a thousand steps, FISTA has not reached such a gap. The optimality conditions suggest a short cut. Suppose that someone told us the **active set** $S$, the atoms with nonzero weights,
# and the signs $s$ of those weights. Write $D_S$ and $a_S$ for those columns and weights alone. Then the first condition, $D_S^\top (x - D_S a_S) = \lambda s$, is a small linear system:
#
# $$D_S^\top D_S \; a_S = D_S^\top x - \lambda s .$$
#
# It is least squares with each correlation docked by $\lambda$. In the small case, $S = \{3\}$ and $s = +1$ give $1 \cdot a_3 = 5 - 1$.
#
# ### Exercise 3: solve on a known active set


# %% tags=["exercise"]
def solve_on(x, D, active, signs, penalty):
    """The weights of the atoms numbered `active`, given their signs: (len(active),)."""
    ...  # your code goes here


check(solve_on)

# %% [markdown]
# Nobody tells us $S$, but the second condition lets us build it. Start with no atoms, and repeat:
#
# 1. Find an inactive atom whose correlation is well beyond $\pm\lambda$. If none is beyond at all, stop: the code is optimal.
# 2. Let it **enter**. Grow its weight until its correlation is down to $\lambda$, while the active weights make way so that their correlations stay at $\pm\lambda$.
# 3. If an active weight reaches zero on the way, **drop** that atom and carry on.
#
# Every round lowers the objective and ends on the solution of the system above for some $S$ and $s$. None can come up twice, and there are
# only so many, so the method ends, and it ends on the exact answer.
#
# **Predict.** The boxed patch needs 24 atoms. Will that take exactly 24 entries?

# %%
entries = list(dl.active_set_steps(x, D, 0.1))
f"final gap: {entries[-1].gap:.0e}"


# %% tags=["figure"]
# Figure: atoms entering one at a time
@slider(entered=range(len(entries)))
def growing(entered=2):
    a = entries[entered].codes
    r = x - D @ a
    c = D.T @ r
    beyond = np.abs(c) > 0.1 + 1e-9
    return [
        teach.signed(r.reshape(8, 8), "The residual", 0.7, width=0.8),
        Plot(
            f"{np.count_nonzero(a)} atoms are active; {beyond.sum()} more are worth their price",
            teach.band(-0.1, 0.1, "within ±λ"),
            teach.points(np.flatnonzero(~beyond), c[~beyond], "", "grey", size=2.5),
            teach.points(np.flatnonzero(beyond), c[beyond], "beyond it", "red", size=4),
            teach.points(np.flatnonzero(a), c[a != 0], "active", "blue", "D", 5),
            x="atom", y="correlation", ylim=(-0.8, 0.8), width=2.1,
        ),
    ]


# %% [markdown]
# Each entry pins one more correlation to the edge of the band, and pulls in those of similar atoms with it (at the start, a few lie off the top and bottom of the plot). It takes a few more than 24 entries, because some
# early choices are dropped once better company arrives.
#
# Here are steps 2 and 3 as the library runs them. `G` is the **Gram matrix** $D^\top D$, computed once for all patches. `_project` finds the mixture of active atoms that best imitates atom `j`;
# the squared length of what is left is its `novelty`, the rate at which its correlation falls as its weight grows.

# %%
teach.source(active_set._enter)

# %% [markdown]
# ## Break it: an atom with a twin
#
# Copy the third atom of the small case. Now $D_S^\top D_S$ is singular if both twins are active, and the minimiser is no longer unique, since the twins
# can split their weight of 4 in any proportion. Do the solvers cope?

# %%
D_twins = D_toy[:, [0, 1, 2, 2]]
answers = {
    "FISTA": dl.ista([3, 4], D_twins, 1, tolerance=1e-10).state.codes,
    "active set": dl.encode([3, 4], D_twins, 1),
}
for name, a in answers.items():
    print(f"{name:>10}: a = {a.round(3)}, gap {abs(dl.duality_gap([3, 4], D_twins, a, 1)):.0e}")

# %% [markdown]
# They disagree, and the gaps show that both are right. The second twin never enters the active set, because it offers exactly $\lambda$ and no more. So never test a
# lasso solver by comparing codes: $Da$ and the objective are unique, but $a$ need not be.
#
# ## A greedy cousin: OMP
#
# Set $\lambda = 0$ in the linear system, always enter the atom with the largest absolute correlation, never drop one, and stop after a chosen number. That is **orthogonal
# matching pursuit** (OMP), so named because a least-squares residual is orthogonal to all the atoms chosen so far.
#
# **Predict.** With the same number of atoms for the patch, which leaves the smaller residual, OMP or the lasso?

# %%
lasso_with = {}  # for each number of atoms, the code from the smallest penalty that gives it
for penalty in np.geomspace(1.6, 0.09, 1500):
    a = dl.encode(x, D, penalty)
    lasso_with[np.count_nonzero(a)] = a
counts = [k for k in range(1, 25) if k in lasso_with]
omp_with = {k: dl.omp(x, D, n_nonzero=k) for k in counts}

# %% tags=["figure"]
# Figure: the lasso against OMP
misfits = {
    name: [np.linalg.norm(x - D @ codes[k]) for k in counts]
    for name, codes in {"lasso": lasso_with, "OMP": omp_with}.items()
}


@slider(atoms=counts)
def greedy(atoms=6):
    return [
        teach.signed(x.reshape(8, 8), "The patch", 0.7, bar=None, width=0.7),
        teach.signed((D @ lasso_with[atoms]).reshape(8, 8), "Lasso", 0.7, bar=None, width=0.7),
        teach.signed((D @ omp_with[atoms]).reshape(8, 8), "OMP", 0.7, width=0.7),
        Plot(
            "What is left",
            teach.line(counts, misfits["lasso"], "lasso"),
            teach.line(counts, misfits["OMP"], "OMP", "green"),
            teach.rule(x=atoms),
            x="atoms used", y="length of the residual", ylim=(0, 3),
        ),
    ]


# %% [markdown]
# OMP wins at every count, chiefly because it does not shrink its weights; the lasso's patch looks washed out. In exchange the lasso has an objective, a certificate and a fit $Da$ that changes
# continuously with $x$, where OMP can jump to other atoms at the slightest nudge. Both papers of this course build on the lasso.
#
# ## What numba buys
#
# The active-set method is made of many tiny loops. Python spends far longer interpreting such a loop than doing its arithmetic, and each call to numpy has
# a fixed cost of its own. **numba** compiles a Python function to machine code. Here is one small piece of the method, in three forms: it solves a triangular system of 20 rows.
# `.py_func` is the same source, left uncompiled.

# %%
S = active_set.active_set(20, 256)
S.L[:] = np.eye(20)


def with_numpy():
    for i in range(20):
        S.row[i] = (S.row[i] - S.L[i, :i] @ S.row[:i]) * S.L[i, i]


def seconds(work, repeats):
    work()  # the first call may have to compile, or to load compiled code
    return min(timeit.repeat(work, number=repeats, repeat=3)) / repeats


forms = {
    "Python loops": lambda: active_set._forward_solve.py_func(S, 20),
    "numpy, row by row": with_numpy,
    "numba, called from Python": lambda: active_set._forward_solve(S, 20),
}
teach.Table([{"form": name, "microseconds": 1e6 * seconds(work, 200)} for name, work in forms.items()])

# %% [markdown]
# Most of the last figure is the cost of the call from Python, which the library pays only once for hundreds of patches. But compiling cannot rescue a slow
# algorithm. FISTA already spends its time in optimised matrix products; compare it with the active-set method on all 576 patches, on your machine:

# %%
solvers = {
    "FISTA, 300 steps": lambda: dl.take(dl.ista_steps(X, D, 0.1, accelerate=True), 301)[-1].codes,
    "active set": lambda: dl.encode(X, D, 0.1),
}
teach.Table(
    [
        {
            "solver": name,
            "milliseconds": 1e3 * seconds(solve, 1),
            "largest gap": dl.duality_gap(X, D, solve(), 0.1).max(),
        }
        for name, solve in solvers.items()
    ]
)

# %% [markdown]
# ## Summary
#
# - A code is optimal exactly when its active atoms have correlation $\pm\lambda$, with the sign of their weights, and no other atom has more.
# - Any residual, scaled to respect $\lambda$, puts a floor under the objective. The gap down to it is a certificate that needs no reference solution.
# - The active-set method gets the exact code in about as many rounds as the code has atoms. The algorithm removes the wasted arithmetic, and numba removes the interpreter.
#
# Coding is now cheap enough to be the inner step of something bigger. In [lesson 03](03-learning-a-dictionary.py) the atoms themselves become unknowns.
#
# ### Open exercise: undo the shrinkage
#
# Let the lasso choose the atoms, and then refit their weights by plain least squares. Add this "debiased" lasso to the comparison with OMP. How much
# of OMP's lead was shrinkage, and how much was a better choice of atoms?


# %% tags=["exercise"]
def debias(x, D, a):
    """The code that fits x best among those that are zero wherever a is: (atoms,)."""
    ...  # your code goes here


check(debias)
