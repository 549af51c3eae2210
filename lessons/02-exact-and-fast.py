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

import numba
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
exact = dl.encode(x, D, 0.1)

# %% tags=["figure"]
# Figure: two codes for one patch
unfinished = dl.take(dl.ista_steps(x, D, 0.1), 51)[-1].codes
teach.show(*(
    [
        teach.signed((D @ a).reshape(8, 8), f"D a, {name}", 0.7, width=0.8),
        Plot(f"a: {np.count_nonzero(a)} nonzero weights", teach.stems(a),
             x="atom", y="weight", ylim=(-0.9, 1.7), width=2),
    ]
    for name, a in {"after 50 ISTA steps": unfinished, "at the minimum": exact}.items()
), height=2.2)

# %% [markdown]
# These two codes rebuild almost the same patch, yet one uses nearly twice as many atoms as the other. Looking
# at the rebuilt patch cannot tell you that ISTA has not finished. That matters, because the next lesson learns
# atoms *from* codes, tens of thousands of them at a time. We need a test, and we need speed.
#
# ## The optimality conditions
#
# Recall the lasso for one patch $x$, with a dictionary $D$ of unit-length atoms $d_j$ and a penalty $\lambda$. We call its objective $P$:
#
# $$P(a) = \tfrac12 \|x - Da\|_2^2 + \lambda \|a\|_1 . \tag{M1}$$
#
# Recall too the residual $r = x - Da$ and the correlations $c = D^\top r$, one for each atom. Raise one weight $a_j$ by a
# small amount $\delta$, and the misfit falls by about $c_j \delta$. So $c_j$ is what atom $j$ *offers* per unit of weight.
#
# What does it *cost*? Call an atom **active** if its weight is not zero. Raising an active weight changes the penalty term by $\lambda\delta$ if it is positive, and by $-\lambda\delta$ if it is negative. Moving a weight away
# from zero costs $\lambda$ per unit, whichever way it goes. At the minimum no trade is left to make:
#
# $$\begin{aligned} c_j &= \lambda \operatorname{sign}(a_j) && \text{if } a_j \ne 0 \text{: an active atom just pays its way;} \\
# |c_j| &\le \lambda && \text{if } a_j = 0 \text{: an inactive atom is not worth its price.} \end{aligned}$$
#
# These conditions are also enough: a code that meets them is a minimiser. The next section proves it.
#
# Try the small case, with atoms $(1, 0)$, $(0, 1)$ and $(0.6, 0.8)$, the patch $x = (3, 4)$ and $\lambda = 1$. The code $a = (0, 0, 4)$ leaves
# $r = (0.6, 0.8)$, so $c = (0.6, 0.8, 1)$. The active atom offers exactly 1 and the others less. So this is the best code, and we needed no iterations to know it.
#
# Active or not, every atom has $|d_j^\top r| \le \lambda$. In the plane, that keeps the residual between two parallel lines, at right angles to $d_j$. Three atoms make three such strips, which overlap in a hexagon.
#
# **Predict.** The slider turns $x$ about the origin, keeping its length 5. When does its code have one nonzero weight, and when two? Can it have three?

# %%
D_toy = np.array([[1, 0, 0.6], [0, 1, 0.8]])

# %% tags=["figure"]
# Figure: the residual of the small case
turn = np.linspace(0, 2 * np.pi, 1441)
rays = np.array([np.cos(turn), np.sin(turn)])
hexagon = rays / np.abs(D_toy.T @ rays).max(axis=0)


@slider(height=4.6, angle_of_x=range(0, 181, 3), penalty=np.linspace(0.5, 3.5, 13))
def strips(angle_of_x=54, penalty=2):
    x = 5 * np.array([np.cos(np.radians(angle_of_x)), np.sin(np.radians(angle_of_x))])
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
# The residual is always the point of the hexagon nearest to $x$, and $Da$ is the rest of the way. When it lies on a side, that side's atom is active. At a corner, two are. Three would
# need three sides to meet in one point. In general, a code needs no more atoms than the patch has pixels.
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
# Take any trial residual $u$ that lies in the hexagon: $|d_j^\top u| \le \lambda$ for every atom. (With real patches this shape has more sides and more dimensions, but we keep the name.) Two inequalities then hold for every code $a$:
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
# In the small case, the code $(0, 0, 0)$ has the objective 12.5, with $r = (3, 4)$ and $c = (3, 4, 5)$. So $u = r/5$, the floor is $0.6 \cdot 3 + 0.8 \cdot 4 - 0.5 = 4.5$, and the gap is 8.
#
# If a code meets the optimality conditions, its residual already fits. Then $u = r$, both inequalities become equalities, and the gap is zero. So that code is a minimiser, as promised. The floor also explains the picture above: it equals $\tfrac12\|x\|_2^2 - \tfrac12\|x - u\|_2^2$, so it is highest at the point of the hexagon nearest to $x$.
#
# ### Exercise 2: the floor
#
# Make $u$ from the residual of `a`, and return the floor that it gives.


# %% tags=["exercise"]
def lower_bound(x, D, a, penalty):
    """A number that no code's objective can go below, made from the residual of a."""
    ...  # your code goes here


check(lower_bound)

# %% [markdown]
# The gap is a **certificate**: a proof, which anyone can check, that the objective is within so much of its minimum. Each state of the library's solvers carries it as `.gap`.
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
            x="FISTA step", y="value", log="x", ylim=(0.3, 2),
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
# The objective settles long before the floor does, so the gap is a pessimist. But it is never wrong: on the right, it always lies above the true distance. This is how the library's own tests judge `dl.encode`: they
# demand a gap below $10^{-8}$ times the objective.
#
# ## The active-set method
#
# Even after a thousand steps, FISTA has not reached such a gap. The optimality conditions suggest a short cut. Suppose that someone told us the **active set** $S$, which lists the active atoms,
# and the signs $s$ of their weights. (Neither has to do with lesson 01's soft threshold or step size.) Write $D_S$ and $a_S$ for those columns and weights alone. Then the first condition, $D_S^\top (x - D_S a_S) = \lambda s$, is a small linear system:
#
# $$D_S^\top D_S \; a_S = D_S^\top x - \lambda s .$$
#
# Without the last term, this would be the ordinary least-squares fit of those atoms to $x$. The last term does the shrinking. In the small case, $S = \{3\}$ and $s = +1$ give $1 \cdot a_3 = 5 - 1$.
#
# ### Exercise 3: solve on a known active set
#
# `active` is an array of column numbers, counted from 0, so the small case has `active = [2]`. Use `np.linalg.solve`.


# %% tags=["exercise"]
def solve_on(x, D, active, signs, penalty):
    """The weights of the atoms numbered `active`, given their signs: (len(active),)."""
    ...  # your code goes here


check(solve_on)

# %% [markdown]
# Nobody tells us $S$, but the second condition lets us build it. Start with no atoms, and repeat this **round**:
#
# 1. Look for inactive atoms with $|c_j| > \lambda$. If there are none, stop: the code is optimal. Otherwise pick one that offers much.
# 2. Let it **enter**. Grow its weight, with the sign of $c_j$, until $|c_j|$ is down to $\lambda$. Meanwhile adjust the active weights, so that their correlations stay at $\pm\lambda$.
# 3. If an active weight reaches zero on the way, **drop** that atom and carry on.
#
# Every round ends on the solution of the system above, for some $S$ and $s$. Every round also lowers the objective, so no pair of $S$ and $s$ can come up twice. There are
# only so many pairs, so the method ends, and it ends on the exact answer.
#
# **Predict.** Our real patch needs 24 atoms. Will that take exactly 24 rounds?

# %%
states = list(dl.active_set_steps(x, D, 0.1))
print(f"final gap: {states[-1].gap:.0e}")


# %% tags=["figure"]
# Figure: atoms entering one at a time
@slider(rounds=range(len(states)))
def growing(rounds=2):
    a = states[rounds].codes
    r = x - D @ a
    c = D.T @ r
    beyond = np.abs(c) > 0.1 + 1e-9
    return [
        teach.signed(r.reshape(8, 8), "The residual", 0.7, width=0.8),
        Plot(
            f"Active atoms: {np.count_nonzero(a)}. Others worth their price: {beyond.sum()}",
            teach.band(-0.1, 0.1, "within ±λ"),
            teach.points(np.flatnonzero(~beyond), c[~beyond], "", "grey", size=2.5),
            teach.points(np.flatnonzero(beyond), c[beyond], "beyond it", "red", size=4),
            teach.points(np.flatnonzero(a), c[a != 0], "active", "blue", "D", 5),
            x="atom", y="correlation", ylim=(-0.8, 0.8), width=2.1,
        ),
    ]


# %% [markdown]
# Each round pins one more correlation to the edge of the band, and tends to pull in those of similar atoms too. (In the first rounds, some lie beyond the edges of the plot.) It takes a few more than 24 rounds, because some
# early choices are dropped once better company arrives. That is still far fewer than FISTA's thousand steps, and a round's linear system involves only the active atoms.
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
# They disagree, and the gaps show that both are right. FISTA treats the twins alike. In the active-set method, once one twin is in, the other offers exactly $\lambda$ and no more, so it never enters. So never test a
# lasso solver by comparing codes: $Da$ and the objective are unique, but $a$ need not be.
#
# ## A greedy cousin: OMP
#
# Set $\lambda = 0$ in the linear system, always enter the atom with the largest absolute correlation, never drop one, and stop after a chosen number. That is **orthogonal
# matching pursuit** (OMP), so named because a least-squares residual is orthogonal to all the atoms chosen so far. It drew the picture that opened lesson 01.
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
# a fixed cost of its own. **numba** compiles a Python function to machine code. Here is the method's innermost job, in three forms: updating the correlations $c = D^\top x - Ga$
# for the 24 active atoms of our patch, one row of $G$ at a time.

# %%
G, b, active = D.T @ D, D.T @ x, np.flatnonzero(exact)


def with_loops(G, b, a, active):
    c = b.copy()
    for j in active:
        for k in range(len(c)):
            c[k] -= a[j] * G[j, k]
    return c


def with_numpy(G, b, a, active):
    c = b.copy()
    for j in active:
        c -= a[j] * G[j]
    return c


def seconds(work, repeats):
    work()  # the first call may have to compile, or to load compiled code
    return min(timeit.repeat(work, number=repeats, repeat=3)) / repeats


forms = {"Python loops": with_loops, "numpy, row by row": with_numpy, "the same loops, in numba": numba.njit(with_loops)}
teach.Table([
    {"form": name, "microseconds": 1e6 * seconds(lambda form=form: form(G, b, exact, active), 20)}
    for name, form in forms.items()
])

# %% [markdown]
# Part of the last figure is the cost of the call from Python, which the library pays only once for hundreds of patches. But compiling cannot rescue a slow
# algorithm. The library's FISTA is compiled too; compare it with the active-set method on all 576 patches, on your machine:

# %%
solvers = {
    "FISTA, 300 steps": lambda: dl.take(dl.ista_steps(X, D, 0.1, accelerate=True, every=300), 2)[-1].codes,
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
