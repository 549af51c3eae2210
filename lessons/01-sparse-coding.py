# %% [markdown]
# # 01 · How can a few numbers describe a picture?
#
# **Sparse coding** · 45 minutes · needs matrix products, derivatives and numpy · previous: [00 Start here](00-start-here.py) · next: [02 Exact and fast](02-exact-and-fast.py)
#
# By the end you can
#
# 1. write a piece of an image as a weighted sum of a few standard pieces;
# 2. explain why a penalty on absolute values makes most of the weights exactly zero;
# 3. find those weights with an algorithm that is two lines long.
#
# Choose **Run ▸ Run All Cells** to wake the sliders. [Lesson 00](00-start-here.py) says how the notebooks and their exercises work.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.sparse.ista import _descend, _momenta
from dlkit.teach import Picture, Plot, check, slider

photo = dl.datasets.photograph("camera")[64:256, 160:352]

# %% tags=["figure"]
# Figure: a photograph rebuilt from a few standard blocks
blocks = dl.extract_patches(photo, 8, stride=8)
cosines = dl.dct_atoms(8, 256)
few = dl.omp(blocks - blocks.mean(axis=0), cosines, n_nonzero=5)
sketch = dl.assemble_patches(cosines @ few + blocks.mean(axis=0), photo.shape, 8, stride=8)
chosen = np.argsort(-np.abs(few[:, 411]))[:5]
block = (blocks[:, 411] - blocks[:, 411].mean()).reshape(8, 8)
teach.show(
    [
        Picture(photo, "A photograph", teach.boxes((136, 24), 8)),
        teach.atoms(cosines, "256 standard blocks", marked=few[:, 411] != 0),
        Picture(sketch, "Per block: its mean, and 5 of those"),
    ],
    [
        teach.signed(block, "The boxed block", 0.7, bar=None),
        *(teach.signed(cosines[:, j].reshape(8, 8), f"{'+' if n else '≈'} {few[j, 411]:.2f} ×".replace("+ -", "− "), 0.7, bar=None)
          for n, j in enumerate(chosen)),
        teach.signed((cosines @ few[:, 411]).reshape(8, 8), "Their sum", 0.7, bar=None),
    ],
)

# %% [markdown]
# In the right-hand picture, every 8 × 8 block is its mean brightness plus a mixture of just five of the
# standard blocks in the middle. Each block uses its own five. The lower row shows the mixture for the block in the orange box; red is brighter than the mean, and blue is darker.
#
# That so little is lost says something about photographs: of all the possible arrays of 64 numbers, they use very few.
# The whole course rests on that fact, and it starts with one question: **which five, and how much of each?**
#
# ## Patches, atoms and codes
#
# A small block of an image is a **patch**. We read its pixels row by row into a column $x$. The standard
# blocks are **atoms**: columns $d_1, \dots, d_K$ with as many pixels, each scaled so that its squared entries add up to 1: we say that it has *length* one. Side by side they
# form the **dictionary** $D$. A weighted sum of atoms is then a matrix product,
#
# $$x \;\approx\; a_1 d_1 + \dots + a_K d_K \;=\; D a ,$$
#
# and the column of weights $a$ is the patch's **code**. A code is **sparse** if most of its entries are zero.
#
# | symbol | meaning | shape here | in code |
# |---|---|---|---|
# | $x$ | one patch, less its mean | 64 | `x` |
# | $X$ | $N$ patches, one per column | 64 × 576 | `X` |
# | $D$ | $K$ atoms, one per column | 64 × 256 | `D` |
# | $a$ | the code of one patch | 256 | `a` |
# | $A$ | $N$ codes, one per column | 256 × 576 | `A` |
#
# Our atoms are cosine waves, like the 64 of the discrete cosine transform (DCT) in JPEG, but we have four times
# as many. We take out each patch's mean first: it is one number that nearly every patch needs, so there is
# nothing to choose.

# %%
patches = dl.extract_patches(photo, 8, stride=8)  # 8 x 8 pixels, starting 8 pixels apart
brightness = patches.mean(axis=0)
X = patches - brightness
D = dl.dct_atoms(8, 256)
x = X[:, 411]  # the patch in the orange box
X.shape, D.shape

# %% [markdown]
# ## Two pixels, three atoms
#
# With more atoms than pixels, $Da = x$ has more unknowns than equations, so a patch has many codes. Here is
# the smallest case, which you can do in your head:
#
# $$D = \begin{pmatrix} 1 & 0 & 0.6 \\ 0 & 1 & 0.8 \end{pmatrix}, \qquad x = \begin{pmatrix} 3 \\ 4 \end{pmatrix}.$$
#
# The code $(3, 4, 0)$ works. So does $(0, 0, 5)$, which is sparser. In fact any weight $t$ on the third atom
# will do if the other two make up the difference: $a = (3 - 0.6t,\; 4 - 0.8t,\; t)$.
#
# We want a rule that picks the sparse one. Counting the nonzero entries is the obvious rule, but a count has
# no slope to follow, and trying every five atoms out of 256 means nearly nine billion trials per patch. So we ask
# instead for a *small* code, and there are two natural ways to measure that. The $\ell_2$ **norm** is the ordinary length, and the $\ell_1$ norm adds up absolute values:
#
# $$\|a\|_2 = \sqrt{a_1^2 + \dots + a_K^2}, \qquad \|a\|_1 = |a_1| + \dots + |a_K| .$$
#
# **Predict.** Which of these is smallest at the sparse code, $t = 5$? The blue arrows below are the three weighted atoms, laid end to end.

# %%
D_toy = np.array([[1, 0, 0.6], [0, 1, 0.8]])
x_toy = np.array([3, 4])

# %% tags=["figure"]
# Figure: every code of the small case
ts = np.linspace(-1, 7, 33)
family = np.array([3 - 0.6 * ts, 4 - 0.8 * ts, ts])


@slider(t=ts)
def many_codes(t=2):
    a = np.array([3 - 0.6 * t, 4 - 0.8 * t, t])
    legs = (D_toy * a)[:, ::-1]
    return [
        Plot(
            f"a = ({a[0]:.2f}, {a[1]:.2f}, {a[2]:.2f})",
            teach.arrows(legs, colour="blue", start=np.cumsum(legs, axis=1) - legs),
            teach.arrows(D_toy, ["d₁", "d₂", "d₃"]),
            teach.line([], [], "weighted atoms"),
            teach.points(*x_toy, "x"),
            x="pixel 1", y="pixel 2", xlim=(-1.5, 5.5), ylim=(-1, 6), equal=True,
        ),
        Plot(
            "The size of the code",
            teach.line(ts, np.abs(family).sum(axis=0), "ℓ₁ norm"),
            teach.line(ts, np.linalg.norm(family, axis=0), "ℓ₂ norm", "orange"),
            teach.rule(x=t),
            x="t, the weight on atom 3", y="norm of a", ylim=(0, 10),
        ),
    ]


# %% [markdown]
# Every $t$ reaches $x$, but the $\ell_2$ norm is smallest at $t = 2.5$, where all three atoms share the
# work. The $\ell_1$ norm is made of straight pieces, with a corner wherever an entry passes through zero, so
# its minimum lies at a corner: $t = 5$, the sparse code.
#
# ## The objective
#
# A real patch contains noise that is not worth reproducing. So we do not insist on $Da = x$; we trade the
# **misfit**, $\tfrac12\|x - Da\|_2^2$, against the $\ell_1$ norm, and add up over the patches:
#
# $$\min_{a_1, \dots, a_N} \;\sum_{i=1}^{N} \; \tfrac12 \|x_i - D a_i\|_2^2 \;+\; \lambda \|a_i\|_1 . \tag{M1}$$
#
# Here $x_i$ is the $i$-th patch, and $a_i$ is its whole code. (With the index $j$, as in $a_j$, we will mean a single weight.) The **penalty** $\lambda \ge 0$ (`penalty` in code) is the price of
# one unit of weight. The label (M1) means equation 1 of paper M, the first of the two papers that this course
# follows. The paper also minimises over $D$, which we leave for lesson 03.
#
# With $D$ fixed, each code appears in just one term of the sum, so each patch is a problem of its own. That
# problem is called the **lasso**, and the quantity to minimise is its **objective**.
#
# ### Exercise 1: the objective
#
# Compute one term of (M1). For the small case with $a = (0, 0, 4)$ and $\lambda = 1$, you should get 4.5.


# %% tags=["exercise"]
def objective(x, D, a, penalty):
    """The lasso objective, a number. x is (pixels,), D is (pixels, atoms) and a is (atoms,)."""
    ...  # your code goes here


check(objective)

# %% [markdown]
# The library's `dl.encode(X, D, penalty)` returns the best code, the **minimiser**, for one patch or for every column of `X`. Let us see what it does before
# we ask how.
#
# **Predict.** As the penalty grows, do all the weights fade away together, or vanish one by one? Which parts
# of the photograph lose their detail first?


# %% tags=["figure"]
# Figure: the photograph at each penalty
@slider(penalty=np.geomspace(0.01, 1, 21))
def price_of_weight(penalty=0.1):
    A = dl.encode(X, D, penalty)
    rebuilt = dl.assemble_patches(D @ A + brightness, photo.shape, 8, stride=8)
    used = np.count_nonzero(A, axis=0)
    return [
        Picture(rebuilt, "Rebuilt from the codes", teach.boxes((136, 24), 8)),
        Picture(used.reshape(24, 24), f"Atoms per patch: {used.mean():.1f} on average",
                limits=(0, 64), colours="viridis", bar="atoms"),
        Plot(f"The boxed patch uses {used[411]} atoms", teach.stems(A[:, 411]),
             x="atom", y="weight", ylim=(-0.9, 1.7)),
    ]


# %% [markdown]
# The weights reach exactly zero, one after another. Faint texture goes first, and the strong edges of the
# camera and collar keep the most atoms: one penalty gives each patch as many atoms as it can pay for.
#
# ## One atom: the soft threshold
#
# To see where exact zeros come from, take the smallest lasso of all. The patch is one pixel, with value $z$, and the only atom is the number 1:
#
# $$\min_a \;\tfrac12 (a - z)^2 + \lambda |a| .$$
#
# For $a > 0$ the derivative is $a - z + \lambda$, which vanishes at $a = z - \lambda$. That is a positive number only if
# $z > \lambda$. Likewise, $a = z + \lambda$ is the answer if $z < -\lambda$. For any $z$ between, the slope is $-z + \lambda \ge 0$ just to the right of $a = 0$,
# and $-z - \lambda \le 0$ just to the left, so the minimum is the corner itself. The three cases make one formula, the **soft threshold**:
#
# $$S_\lambda(z) = \operatorname{sign}(z)\,\max(|z| - \lambda,\; 0).$$
#
# **Predict.** With $\lambda = 1$, where is the minimum for $z = 2.5$? And for $z = 0.8$?

# %% tags=["figure"]
# Figure: the lasso with one atom
axis = np.linspace(-3, 3, 241)


@slider(z=np.linspace(-3, 3, 61), penalty=np.linspace(0, 2, 21))
def one_atom(z=2.5, penalty=1):
    def cost(a):
        return 0.5 * (a - z) ** 2 + penalty * np.abs(a)

    best = dl.soft_threshold(z, penalty)
    return [
        Plot(
            f"The minimum is at a = {best:.1f}",
            teach.line(axis, 0.5 * (axis - z) ** 2, "misfit", "sky", "--"),
            teach.line(axis, penalty * np.abs(axis), "penalty term", "orange", "--"),
            teach.line(axis, cost(axis), "their sum"),
            teach.points(best, cost(best)),
            x="weight a", y="objective", ylim=(-0.2, 7),
        ),
        Plot(
            "The soft threshold",
            teach.line(axis, axis, "no penalty", "grey", ":"),
            teach.line(axis, dl.soft_threshold(axis, penalty), "S(z)"),
            teach.points(z, best),
            x="pixel value z", y="best weight a",
        ),
    ]


# %% [markdown]
# While $|z| \le \lambda$, the minimum is stuck in the corner and the weight is exactly zero. Beyond that it follows
# $z$, but always $\lambda$ short: the lasso also **shrinks** the weights that it keeps.
#
# ### Exercise 2: the soft threshold
#
# Write it for a whole array at once, with no loop and no `if`.


# %% tags=["exercise"]
def shrink(z, threshold):
    """The soft threshold of each entry of the array z."""
    ...  # your code goes here


check(shrink)

# %% [markdown]
# ## Many atoms: ISTA
#
# Real atoms resemble one another, so the best weight for one depends on all the others. The way out is to replace the
# hard problem by a sequence of easy ones.
#
# Suppose that our present code is $a$. What it leaves unexplained is the **residual** $r = x - Da$. The entries of
# $c = D^\top r$ are the **correlations**: $c_j = d_j^\top r$ says how much the residual looks like atom $j$. If we move to a new code
# $b$, the residual becomes $r - D(b - a)$. Multiply out its square:
#
# $$\tfrac12\|x - Db\|_2^2 = \tfrac12\|r\|_2^2 - c^\top (b - a) + \tfrac12\|D(b - a)\|_2^2 .$$
#
# Only the last term ties the weights together. Let $L$ be the largest eigenvalue of $D^\top D$, which is the most that $D$ can multiply a squared length by. Then that term is at most
# $\tfrac{L}{2}\|b - a\|_2^2$. Put this in its place, and we have a **bound** on the misfit, in which each weight has a parabola of its own. Complete its square:
#
# $$\tfrac{L}{2}(b_j - a_j)^2 - c_j (b_j - a_j) \;=\; \tfrac{L}{2}(b_j - z_j)^2 + \text{constant}, \qquad z_j = a_j + c_j / L .$$
#
# Now add the penalty term. Apart from a constant, the bound on the whole objective is
#
# $$L \sum_{j=1}^{K} \Big[\, \tfrac12 (b_j - z_j)^2 + \tfrac{\lambda}{L} |b_j| \,\Big].$$
#
# These are $K$ separate one-atom problems, each with the threshold $\lambda/L$, and we have just solved those. So the new code is
#
# $$a \;\leftarrow\; S_{\lambda/L}\Big(a + \tfrac1L D^\top (x - Da)\Big).$$
#
# This is **ISTA**, the iterative shrinkage-thresholding algorithm: a step of size $1/L$ down the gradient of the
# misfit, which is $-c$, and then a soft threshold. The bound equals the objective at $a$ and is never below it, so lowering the
# bound lowers the objective.
#
# Try one step by hand. The small case has $L = 2$; take $\lambda = 1$ and start at $a = 0$. Then $c = (3, 4, 5)$,
# so $z = (1.5, 2, 2.5)$, and a threshold of $0.5$ leaves $(1, 1.5, 2)$. The library agrees. Its `dl.ista_steps` gives one state after another without end, and `dl.take` collects the first few:

# %%
toy_states = dl.take(dl.ista_steps(x_toy, D_toy, penalty=1), 41)
for k in (0, 1, 2, 10, 40):
    print(f"step {k:2}: a = {toy_states[k].codes.round(2)}, objective {toy_states[k].objective:.2f}")

# %% [markdown]
# ### Exercise 3: one step of ISTA
#
# Write the step that you have just done by hand. You may call `dl.soft_threshold(z, threshold)`.


# %% tags=["exercise"]
def ista_step(x, D, a, penalty, L):
    """The code after one ISTA step from a: (atoms,)."""
    ...  # your code goes here


check(ista_step)

# %% [markdown]
# ## FISTA: keep going the way you were going
#
# ISTA is safe but timid. In the small case it spends dozens of steps handing weight from the first two atoms to the third, always in the same direction. **FISTA**
# (fast ISTA) takes the same step from a point a little further along the last move:
#
# $$y = a + \text{momentum} \cdot (a - a_\text{previous}), \qquad a \;\leftarrow\; S_{\lambda/L}\Big(y + \tfrac1L D^\top(x - Dy)\Big).$$
#
# The **momentum** starts at 0 and grows toward 1, on a schedule that we take on trust. A counter $t$ starts at 1. Each step computes $t_\text{next} = \tfrac12\big(1 + \sqrt{1 + 4t^2}\big)$, and uses the momentum $(t - 1)/t_\text{next}$.
# After $k$ steps, the objective is then provably within a constant times $1/k^2$ of its minimum. ISTA can promise only $1/k$.
#
# In the library both are `dl.ista_steps`, and this is the real source of its two parts. The first gives the momentum of each step, which stays zero
# for ISTA. The second takes the steps, patch by patch: `_correlate` puts $D^\top(x - Dy)$ into `c`, and the last two lines are the formulas above.

# %%
teach.source(_momenta, _descend)

# %% [markdown]
# **Predict.** Both methods start from zero on the boxed patch. Will their codes be sparse from the first step,
# or become so only later?

# %%
exact = dl.encode(x, D, 0.1)
lowest = dl.lasso_objective(x, D, exact, 0.1)
runs = {
    "ISTA": dl.take(dl.ista_steps(x, D, 0.1), 1001),
    "FISTA": dl.take(dl.ista_steps(x, D, 0.1, accelerate=True), 1001),
}

# %% tags=["figure"]
# Figure: ISTA and FISTA, step by step
excess = {name: np.array([state.objective for state in run]) - lowest for name, run in runs.items()}


@slider(steps=[1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000], method=["ISTA", "FISTA"])
def race(steps=100, method="ISTA"):
    a = runs[method][steps].codes
    return [
        Plot(
            f"{np.count_nonzero(a)} nonzero weights; the minimiser has {np.count_nonzero(exact)}",
            teach.points(np.flatnonzero(exact), exact[exact != 0], "minimiser", "orange"),
            teach.stems(a, "code so far"),
            x="atom", y="weight", ylim=(-0.9, 1.7), width=1.8,
        ),
        Plot(
            "Distance from the minimum",
            teach.line(range(1, 1001), excess["ISTA"][1:], "ISTA"),
            teach.line(range(1, 1001), excess["FISTA"][1:], "FISTA", "green"),
            teach.points(steps, excess[method][steps]),
            x="step", y="objective − minimum", log="xy", ylim=(1e-9, 3),
        ),
    ]


# %% [markdown]
# The first step switches on every atom that resembles the patch, and most of the run is spent thinning them
# out. After 100 steps FISTA is more than ten times closer to the minimum than ISTA, though momentum makes it
# overshoot, which shows as ripples in its curve.
#
# ## Break it: take longer steps
#
# If ISTA is timid, why not use a longer step $s$ in place of $1/L$? Our argument covers only $s \le 1/L$.
#
# **Predict.** Does it fail as soon as $s$ passes $1/L$?

# %%
L = dl.lipschitz(D)  # the largest eigenvalue of D.T @ D, also called the Lipschitz constant
print(f"L = {L:.1f}")


# %% tags=["figure"]
# Figure: ISTA with other step sizes
@slider(step_times_L=np.linspace(0.1, 2.4, 24))
def long_steps(step_times_L=1):
    states = dl.take(dl.ista_steps(x, D, 0.1, step=step_times_L / L), 61)
    return [
        teach.signed(x.reshape(8, 8), "The patch x", 0.7, bar=None, width=0.8),
        teach.signed((D @ states[-1].codes).reshape(8, 8), "D a after 60 steps", 0.7, width=0.8),
        Plot(
            f"ISTA with step {step_times_L:.1f} / L",
            teach.line(range(61), [state.objective for state in states], "objective"),
            teach.rule(y=lowest, label="minimum"),
            x="step", y="objective", log="y", ylim=(0.5, 100),
        ),
    ]


# %% [markdown]
# Steps below $2/L$ still work. To see why, take the parabola $\tfrac{L}{2}a^2$, which curves as sharply as the misfit ever does. A gradient step sends $a$ to $(1 - sL)\,a$. Past $s = 1/L$ that overshoots zero,
# but only past $s = 2/L$ does it land further away than it began. The soft threshold holds many weights at zero,
# which buys this patch a little more room: it survives $2.1/L$, wobbles at $2.2/L$ and explodes at $2.3/L$.
#
# ## Summary
#
# - A patch is modelled as $x \approx Da$: a few atoms of a dictionary, weighted by a sparse code.
# - The lasso trades misfit against $\lambda\|a\|_1$. The corners of the absolute value give exact zeros, at the cost of shrinking the other weights.
# - ISTA alternates a gradient step with a soft threshold. FISTA adds momentum, and arrives far sooner.
#
# Neither method knows when it has arrived; our plots borrowed the answer from `dl.encode`. [Lesson 02](02-exact-and-fast.py) shows how to
# prove that a code is the best one, and how to find it in about one step per atom used.
#
# ### Open exercise: fill in missing pixels
#
# Suppose that only some pixels of a patch are known. A code that explains those pixels also says what the others
# should be. Find it with `dl.encode`, from the known pixels of the patch and the same pixels of the atoms. Those cut-down atoms no longer have length one; leave them so.
#
# Then explore. Hide half of the boxed patch at random, and compare your result with filling in zeros. How many pixels can you hide? Is a square hole harder than scattered pixels, and why?


# %% tags=["exercise"]
def fill_in(x, known, D, penalty):
    """The whole patch D a, where a codes only the pixels at which `known` is True: (pixels,)."""
    ...  # your code goes here


check(fill_in)
