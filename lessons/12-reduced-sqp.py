# %% [markdown]
# # 12 · How can we move the atoms and the codes at once?
#
# **Reduced SQP** · 45 minutes · needs [11 Differentiating a solver](11-differentiating-a-solver.py) · next: [13 Design without noise](13-design-without-noise.py)
#
# By the end you can
#
# 1. write one linear system for a step in the codes, the atoms and the multipliers;
# 2. eliminate its blocks until only the atoms are left;
# 3. tell paper D's three training strategies apart, and score them fairly.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments import design
from dlkit.inverse import matrices, sqp
from dlkit.inverse.adjoint import feasible_state
from dlkit.inverse.derivatives import lagrangian_derivatives, linearise
from dlkit.inverse.risk import loss
from dlkit.teach import Picture, Plot, check, slider
from dlkit.teach.views import inverse as views

# %% tags=["figure"]
# Figure: the paper's Figure 1, for two 8 x 8 images
figure_1 = design.d_figure_1(examples=2, size=8)
views.sparsity(figure_1)

# %% [markdown]
# One step of training means solving a linear system with this matrix. It is the paper's Figure 1, drawn for two 8 × 8 images. For half of a photograph there would be more than 250,000 unknowns. Yet we want only the middle
# ones, which move the dictionary, so we shall eliminate the rest.
#
# ## From three conditions to one linear system
#
# The design problem makes the loss $\tfrac12\|e\|_2^2$ small, where $e = \Phi u - m$ is the error of the recovered images. Its constraint, $g(u; D) = 0$, says that the codes solve the forward problem; a point that obeys it is **feasible**.
# Lesson 11 joined the two in the Lagrangian $\mathcal{L} = \tfrac12\|e\|_2^2 + \lambda^\top g$, whose three derivatives (D12) vanish at a solution. From now on we write $H$ for the symmetric matrix $g_u$:
#
# $$\mathcal{L}_u = \Phi^\top e + H\lambda, \qquad \mathcal{L}_D = U^\top e + g_D^\top \lambda, \qquad \mathcal{L}_\lambda = g .$$
#
# Each unknown is one long column: $D$ holds $K$ atoms of $l$ pixels, and $u$ the codes of all the training images.
#
# | symbol | meaning | shape | in code |
# |---|---|---|---|
# | $\Phi$ | how the images change with $u$ | pixels × codes | `Phi` |
# | $U$ | how the images change with $D$ | pixels × $lK$ | `U` |
# | $H = g_u$ | how $g$ changes with $u$; symmetric and invertible | codes × codes | `H`, `g_u` |
# | $g_D$ | how $g$ changes with $D$ | codes × $lK$ | `g_D` |
# | $\lambda$ | one multiplier for each entry of $g$ | codes | `lam` |
# | $\delta u$, $\delta D$, $\delta\lambda$ | the step that we seek | like $u$, $D$, $\lambda$ | `du`, `dD`, `dlam` |
#
# Newton's method forecasts each derivative after a small step, and sets the forecasts to zero. The step changes $e$ by $\Phi\,\delta u + U\delta D$. It changes the four matrices too, but we take a shortcut and hold them fixed. Then
#
# - $\mathcal{L}_u$ changes by $\Phi^\top\Phi\,\delta u + \Phi^\top U\delta D + H\,\delta\lambda$;
# - $\mathcal{L}_D$ changes by $U^\top\Phi\,\delta u + U^\top U\delta D + g_D^\top\delta\lambda$;
# - $\mathcal{L}_\lambda$ changes by $H\,\delta u + g_D\,\delta D$.
#
# The paper takes a second shortcut, and drops the two mixed terms, with $\Phi^\top U$ and $U^\top\Phi$. Asking each change to cancel its derivative then gives the **KKT system**, named after Karush, Kuhn and Tucker:
#
# $$\begin{pmatrix} \Phi^\top\Phi & 0 & H \\ 0 & U^\top U & g_D^\top \\ H & g_D & 0 \end{pmatrix} \begin{pmatrix} \delta u \\ \delta D \\ \delta\lambda \end{pmatrix} = - \begin{pmatrix} \mathcal{L}_u \\ \mathcal{L}_D \\ \mathcal{L}_\lambda \end{pmatrix} . \tag{D16}$$
#
# These are the nine blocks of the picture. The two images do not affect each other's codes, so $H$ falls into two squares; they share the atoms, so $g_D$ is full. The shortcuts change the route but not the destination, because the right side is exact: the step is zero only if all three derivatives are.
#
# The same system arises from minimising a quadratic under a linear constraint, a *quadratic program*. Solving one after another is **sequential quadratic programming**, or SQP. Here is the library's matrix; `damping` is zero for now.

# %%
teach.source(matrices.kkt_blocks)

# %% [markdown]
# ## One pixel, one atom
#
# Let every block be a number. Take $J = 1$, the datum $d = 4$ and the truth $m = 3$. For easy numbers, penalise $\tfrac12 u^2$ instead of $\alpha t$, so that $g = D(Du - d) + u$. Stand at $u = 1$, $D = 1$, $\lambda = 0$. Then $\Phi = D = 1$, $U = u = 1$,
# $H = D^2 + 1 = 2$ and $g_D = 2Du - d = -2$. Both $e$ and $g$ are $-2$, and so are all three derivatives. (D16) reads
#
# $$\begin{pmatrix} 1 & 0 & 2 \\ 0 & 1 & -2 \\ 2 & -2 & 0 \end{pmatrix} \begin{pmatrix} \delta u \\ \delta D \\ \delta\lambda \end{pmatrix} = \begin{pmatrix} 2 \\ 2 \\ 2 \end{pmatrix} .$$
#
# Pretend that you know $\delta D$. The last row gives $\delta u = 1 + \delta D$. The first then gives $\delta\lambda = (2 - \delta u)/2 = (1 - \delta D)/2$. The middle row becomes $2\,\delta D - 1 = 2$, so $\delta D = 1.5$.
# **Last row, first row, middle row**: we now do the same with matrices.
#
# ## The last row gives the codes
#
# $$H\,\delta u + g_D\,\delta D = -\mathcal{L}_\lambda \tag{D17a}$$
#
# $$\delta u = -H^{-1}(\mathcal{L}_\lambda + g_D\,\delta D) \tag{D17b}$$
#
# The codes have two jobs: to repair the present violation, $\mathcal{L}_\lambda = g$, and to follow the atoms. Multiplying by $H^{-1}$ means one linear solve.
#
# ### Exercise 1: the step in the codes
#
# Use `np.linalg.solve`. The small case, with $\delta D = 1.5$, gives 2.5.


# %% tags=["exercise"]
def kkt_code_step(H, g_D, L_lam, dD):
    """du by (D17b): (codes,). H and g_D are matrices; L_lam and dD are vectors."""
    ...  # your code goes here


check(kkt_code_step)

# %% [markdown]
# ## The first row gives the multipliers
#
# It says $\Phi^\top\Phi\,\delta u + H\,\delta\lambda = -\mathcal{L}_u$. Put (D17b) in place of $\delta u$, and solve with $H$ again:
#
# $$-\Phi^\top\Phi H^{-1}(\mathcal{L}_\lambda + g_D\,\delta D) + H\,\delta\lambda = -\mathcal{L}_u \tag{D18a}$$
#
# $$\delta\lambda = H^{-1}\big(\Phi^\top\Phi H^{-1}(\mathcal{L}_\lambda + g_D\,\delta D) - \mathcal{L}_u\big) \tag{D18b}$$
#
# ### Exercise 2: the step in the multipliers
#
# With $\delta u$ in hand, you can solve the first row as it stands. The small case gives $-0.25$.


# %% tags=["exercise"]
def kkt_multiplier_step(Phi, H, L_u, du):
    """dlam by (D18): (codes,). Phi and H are matrices; L_u and du are vectors."""
    ...  # your code goes here


check(kkt_multiplier_step)

# %% [markdown]
# **Predict.** Choose any $\delta D$ in the small case, and let (D17) and (D18) supply the rest. How many of the three rows hold?

# %% tags=["figure"]
# Figure: the small case, for any step in D
kkt_toy = np.array([[1, 0, 2], [0, 1, -2], [2, -2, 0]])
trials = np.linspace(-1, 3, 17)


@slider(dD=trials, L_lam=np.linspace(-4, 2, 7))
def follow(dD=0, L_lam=-2):
    def step(dD):
        du = -(L_lam - 2 * dD) / 2
        return np.array([du, dD, (2 - du) / 2])

    off = kkt_toy @ step(dD) - [2, 2, -L_lam]
    return [
        Plot("δu = {0:g}, δλ = {2:g}".format(*step(dD) + 0.0),
             teach.line(trials, step(trials)[0], "δu, by D17"), teach.line(trials, step(trials)[2], "δλ, by D18", "orange"),
             teach.points([dD, dD], step(dD)[::2]), x="δD", y="step", ylim=(-2.5, 5.5)),
        Plot("How far each row is from holding", teach.bars(dict(zip(["first", "middle", "last"], off + 0.0, strict=True))),
             teach.rule(y=0, style="-"), x="row", y="left side − right side", ylim=(-7.9, 4.9)),
    ]


# %% [markdown]
# The first and last rows always hold. The middle row holds for just one $\delta D$, which is 1.5 here and moves if you change $\mathcal{L}_\lambda$.
#
# ## The middle row gives the atoms
#
# It says $U^\top U\delta D + g_D^\top\delta\lambda = -\mathcal{L}_D$. Put (D18b) in place of $\delta\lambda$:
#
# $$U^\top U\delta D + g_D^\top H^{-1}\big(\Phi^\top\Phi H^{-1}(\mathcal{L}_\lambda + g_D\,\delta D) - \mathcal{L}_u\big) = -\mathcal{L}_D . \tag{D19a}$$
#
# Only $\delta D$ is unknown. Keep its terms on the left, and move the others across:
#
# $$\begin{aligned} &\big(U^\top U + g_D^\top H^{-1}\Phi^\top\Phi H^{-1} g_D\big)\,\delta D \\ &\qquad = g_D^\top H^{-1}\mathcal{L}_u - g_D^\top H^{-1}\Phi^\top\Phi H^{-1}\mathcal{L}_\lambda - \mathcal{L}_D . \end{aligned} \tag{D19b}$$
#
# One product keeps recurring. Call it the **sensitivity**, $K_s = -\Phi H^{-1} g_D$ (no relation to the count $K$). Read it from the right: moving the atoms upsets $g$, the codes adapt, and the images change. As $H$ is symmetric, $K_s^\top = -g_D^\top H^{-1}\Phi^\top$, and we reach the **reduced system**:
#
# $$(U^\top U + K_s^\top K_s)\,\delta D = g_D^\top H^{-1}\mathcal{L}_u + K_s^\top\Phi H^{-1}\mathcal{L}_\lambda - \mathcal{L}_D . \tag{D19}$$
#
# Its **reduced matrix** is $lK \times lK$, however many images we train on. (The paper bounds its size by $K$ alone.) In the small case $K_s = 1$, and it reads $(1 + 1)\,\delta D = 2 - 1 + 2$.
#
# ### Exercise 3: the reduced system


# %% tags=["exercise"]
def reduced_dictionary_step(Phi, U, H, g_D, L_u, L_D, L_lam):
    """dD by (D19), as a vector. The first four arguments are matrices, and the rest vectors."""
    ...  # your code goes here


check(reduced_dictionary_step)

# %% [markdown]
# ## Watch the blocks go
#
# Substitution is Gaussian elimination, with whole blocks for entries. Let us do it to a real matrix: two 4 × 4 images, 2 × 2 patches and six atoms, which make 48 code entries and 24 entries of $D$. `feasible_state` adds lesson 11's $\lambda$ to the solved codes, and `linearise` prepares the four matrices there, as `jac`.

# %%
tiny = design.feature_study(examples=2, size=4)
tiny_problem = dl.noisy_problem(tiny.J, tiny.data[0], 2, alpha=0.02, eps=0.01, beta=0.05)
start = feasible_state(dl.reconstruct(tiny_problem, dl.random_atoms(4, 6), tolerance=1e-12).point, tiny.train)
kkt = matrices.kkt_matrix(linearise(start.point)).toarray()

of_u, of_D, of_lam = slice(0, 48), slice(48, 72), slice(72, 120)
first, middle, last = kkt[of_u], kkt[of_D], kkt[of_lam]
PhiPhi, H, g_D = first[:, of_u], last[:, of_u], last[:, of_D]

last_1 = np.linalg.solve(H, last)  # D17
first_1 = first - PhiPhi @ last_1  # D18a
first_2 = np.linalg.solve(H, first_1)  # D18b
middle_1 = middle - g_D.T @ first_2  # D19

# %% [markdown]
# **Predict.** Four operations, four stages. Which blocks will vanish, and which will fill in?

# %% tags=["figure"]
# Figure: block elimination, one operation at a time
names = [["ΦᵀΦ", "0", "H"], ["0", "UᵀU", "gᴅᵀ"], ["H", "gᴅ", "0"]]
stages = [("D16: the KKT matrix", None, [first, middle, last], names)]
for title, changed, numbers, symbols in [
    ("D17: multiply the last row by H⁻¹", 2, last_1, ["I", "H⁻¹gᴅ", "0"]),
    ("D18a: first row − ΦᵀΦ × last row", 0, first_1, ["0", "ΦᵀKₛ", "H"]),
    ("D18b: multiply the first row by H⁻¹", 0, first_2, ["0", "H⁻¹ΦᵀKₛ", "I"]),
    ("D19: middle row − gᴅᵀ × first row", 1, middle_1, ["0", "UᵀU + KₛᵀKₛ", "0"]),
]:
    rows, names = list(stages[-1][2]), list(stages[-1][3])
    rows[changed], names[changed] = numbers, symbols
    stages.append((title, changed, rows, names))


@slider(stage=range(5))
def elimination(stage=0):
    title, changed, rows, names = stages[stage]
    tint = np.array([[name != "0" for name in row] for row in names]) * np.where(np.arange(3) == changed, 0.45, 0.12)[:, None]

    def write(ax):
        for (row, column), name in np.ndenumerate(names):
            ax.text(column, row, name, ha="center", va="center", fontsize=13)

    return [
        Picture(tint, title, write, *(teach.rule(**{axis: at}, style="-") for axis in "xy" for at in (0.5, 1.5)), colours="Oranges", width=1.4),
        Picture(np.log10(np.abs(np.vstack(rows)) + 1e-12), "Its entries; the columns are δu, δD, δλ",
                *(teach.rule(**{axis: at}, style="-") for axis in "xy" for at in (47.5, 71.5)),
                limits=(-5, 1), colours="Blues", bar="log₁₀ of size", width=1.4),
    ]


# %% [markdown]
# Each solve turns an $H$ into the identity $I$, which then clears the other block in its column. At stage 4 the middle row has a single block, now dense: solve it for $\delta D$, and the other two rows hand you $\delta u$ and $\delta\lambda$.
#
# On real problems the library never forms that block. It solves (D19) by **conjugate gradients**, an iteration that needs only products with the matrix, and stops after at most ten. `L` holds the three derivatives.

# %%
teach.source(sqp.reduced_times, sqp.reduced_rhs, sqp.reduced_step)

# %% [markdown]
# ## A slip that hides
#
# In our letters, the paper prints the right side of (D19) as
#
# $$H^{-1}\mathcal{L}_u \;-\; K_s^\top\Phi H^{-1}\mathcal{L}_\lambda - \mathcal{L}_D .$$
#
# The first term has lost $g_D^\top$, as it has in the printed (D19b). It has 48 entries here and the others have 24, so numpy would tell you. The minus sign before $K_s^\top$ is more dangerous. To test it, restore $g_D^\top$, push the codes
# away from feasibility, and compare both signs with a direct solve of (D16).
#
# **Predict.** Would a test at a feasible point catch the wrong sign?

# %%
shove = np.random.default_rng(0).normal(size=start.point.u.shape)


def three_answers(push):
    """dD from the whole of (D16), from (D19), and from (D19) with the printed sign."""
    point = linearise(start.point).moved(push * shove, start.D)
    jac, L = linearise(point), lagrangian_derivatives(point, tiny.train, start.lam)
    whole = matrices.kkt_matrix(jac).toarray()
    right_side = matrices.kkt_vector(jac, L)
    L_u, L_D, L_lam = right_side[of_u], right_side[of_D], right_side[of_lam]
    Phi, U = matrices.Phi_matrix(point).toarray(), matrices.U_matrix(point).toarray()
    H_inverse, g_D = np.linalg.inv(whole[of_lam, of_u]), whole[of_lam, of_D]
    K_s = -Phi @ H_inverse @ g_D
    sure, doubtful = g_D.T @ H_inverse @ L_u - L_D, K_s.T @ Phi @ H_inverse @ L_lam
    right, printed = (np.linalg.solve(U.T @ U + K_s.T @ K_s, sure + sign * doubtful) for sign in (1, -1))
    return np.linalg.solve(whole, -right_side)[of_D], right, printed


# %% tags=["figure"]
# Figure: the right sign and the printed one
@slider(push=np.linspace(0, 0.2, 11))
def two_signs(push=0.1):
    answers = np.array(three_answers(push))
    direct, right, printed = answers / np.abs(answers).max()
    return [
        Plot(f"{name}: relative error {np.linalg.norm(answer - direct) / np.linalg.norm(direct):.1g}",
             teach.points(range(24), direct, "direct solve of D16", "orange"), teach.stems(answer, "reduced system"),
             x="entry of D", y="δD, relative to the largest", ylim=(-1.1, 1.1), width=1.5)
        for name, answer in {"With +": right, "With −, as printed": printed}.items()
    ]


# %% [markdown]
# With no push, both signs pass, because the doubtful term is a multiple of $\mathcal{L}_\lambda = g = 0$. Anywhere else only the plus sign matches. **Test a formula where none of its terms is zero.**
#
# ## Break it: trust the whole step
#
# Return to the sizes of Figure 1: 128 pixels, and 512 entries in $D$. Both $U$ and $K_s$ have one row per pixel, so the reduced matrix has rank at most 256. It is singular, and along its nearly flat directions (D19) asks for huge steps, far beyond
# where our forecast holds.
#
# The cure, which the paper lacks, is **damping**: replace $U^\top U$ by $U^\top U + \mu I$ in (D16), and so in (D19). That raises every eigenvalue of the reduced matrix by $\mu$.
#
# **Predict.** We take one whole step, rescale the atoms to length one, and solve the forward problem afresh. Is the least damping the best?

# %%
pair = design.feature_study(examples=2, size=8)
pair_problem = dl.noisy_problem(pair.J, pair.data[0], 4, stride=2, alpha=1e-3, eps=0.01)
here = feasible_state(dl.reconstruct(pair_problem, dl.feature_atoms(4, 32)).point, pair.train)
jac = linearise(here.point)
reduced = np.array([sqp.reduced_times(jac, 0, unit.reshape(16, 32)).ravel() for unit in np.eye(512)])


def after_one_step(mu):
    D = here.D + np.linalg.solve(reduced + mu * np.eye(512), sqp.reduced_rhs(jac, here.L).ravel()).reshape(16, 32)
    D = D / np.linalg.norm(D, axis=0)
    return D, loss(dl.reconstruct(pair_problem, D).image, pair.train)


damped = {mu: after_one_step(mu) for mu in 10.0 ** np.arange(-5, 2.5, 0.5)}

# %% tags=["figure"]
# Figure: one step with each damping
eigenvalues = np.linalg.eigvalsh(reduced)[::-1]


@slider(mu=list(damped))
def damping(mu=1e-5):
    return [
        teach.atoms(damped[mu][0], "Atoms after the step", width=0.8),
        Plot("The reduced matrix", teach.line(range(512), eigenvalues + mu, "damped"),
             teach.line(range(512), np.maximum(eigenvalues, 1e-12), "undamped", "grey", ":"),
             x="number, largest first", y="eigenvalue", log="y", ylim=(1e-6, 1e3), width=1),
        Plot("The true loss", teach.line(list(damped), [after for _, after in damped.values()], "after"),
             teach.rule(y=here.loss, label="before"), teach.points(mu, damped[mu][1]),
             x="damping μ", y="loss", log="x", ylim=(0, 7), width=1),
    ]


# %% [markdown]
# With hardly any damping, the step scrambles the edges and bars that we started from, and doubles the loss. With too much, nothing moves. In between, one step halves the loss. The library lowers $\mu$ after each whole step that succeeds, and raises it otherwise. It also
# keeps each atom's step at right angles to the atom, which preserves its length to first order.
#
# ## Three strategies
#
# The paper offers three ways to turn this algebra into training. (Its equation numbers are mixed up; this is our reading.)
#
# | strategy | how $D$ moves | how $u$ and $\lambda$ follow | in code |
# |---|---|---|---|
# | 1 | along (D19) | along (D17) and (D18) | `dl.sqp_steps(..., strategy=1)` |
# | 2 | along (D19) | solve $g = 0$, then $\mathcal{L}_u = 0$ | `dl.sqp_steps(..., strategy=2)` |
# | 3 | downhill, using $\mathcal{L}_D$ alone | as in 2 | `dl.descent_steps`, `dl.lbfgs_steps`, `dl.adam_steps` |
#
# **Strategy 1** is the paper's choice. It saves the forward solves, so its iterates are not feasible, and could lower the loss just by breaking the constraint. We therefore halve the step until it lowers a **merit function**, the loss plus
# $\nu\|g\|_1$, with the weight $\nu$ just large enough to make the step point downhill. If halving fails, we solve $g = 0$ and try again. In the matrix, the paper also replaces $H$ by its IRLS stand-in from lesson 10 (`exact=False`).
#
# **Strategy 2** stays feasible. With $\mathcal{L}_\lambda = \mathcal{L}_u = 0$, the right side of (D19) is just $-\mathcal{L}_D$: minus lesson 11's adjoint gradient. So the reduced matrix merely improves a gradient's direction.
#
# **Strategy 3** does without it. Steepest descent follows the gradient; L-BFGS estimates curvature from recent gradients; Adam averages them, and scales each atom's step separately.
#
# **Predict.** We run strategy 1 as the paper does, and strategy 3 with L-BFGS. Strategy 1 reports the loss of its own codes. Will the loss be the same when a user solves the forward problem with its atoms?

# %%
study = design.feature_study(examples=2, size=16)
m, D_0 = study.train, dl.feature_atoms(4, 32)
problem = dl.noisy_problem(study.J, study.data[0], 4, stride=1, alpha=1e-3, eps=0.01)
runs = {
    "1": dl.take(dl.sqp_steps(problem, m, D_0, strategy=1, exact=False), 21),
    "2": dl.take(dl.sqp_steps(problem, m, D_0, strategy=2), 21),
    "3": dl.take(dl.lbfgs_steps(problem, m, D_0), 21),
}
true_losses = {name: [loss(dl.reconstruct(problem, state.D).image, m) for state in run] for name, run in runs.items()}


# %% tags=["figure"]
# Figure: the three strategies, step by step
@slider(steps=range(21), strategy=list(runs))
def strategies(steps=20, strategy="1"):
    run, colours = runs[strategy], {"1": "orange", "2": "blue", "3": "green"}
    return [
        teach.atoms(run[steps].D, "The atoms", width=0.7),
        Plot(f"Reported {run[steps].loss:.2f}, true {true_losses[strategy][steps]:.2f}",
             *(teach.line(range(21), true_losses[name], f"strategy {name}", colours[name]) for name in runs),
             teach.line(range(21), [state.loss for state in run], "reported", "black", ":"),
             teach.points(steps, true_losses[strategy][steps]), x="step", y="training loss", ylim=(1.5, 4)),
        Plot("Distance from feasibility",
             teach.line(range(21), [max(state.point.violation, 1e-8) for state in run], colour=colours[strategy], style="o-"),
             teach.rule(x=steps), x="step", y="max|g| / α", log="y", ylim=(5e-9, 100), width=1),
    ]


# %% [markdown]
# Strategy 1 leaves the constraint at once, and ends by reporting a lower loss than its atoms deliver. **Always solve afresh before scoring.** Strategy 2 gains most per step, though the steps of strategy 3 are cheaper, since they skip (D19).
#
# ## The paper's Table 1
#
# The paper trains on two 24 × 24 images made of random feature atoms, seen through 2 × 2 means, and validates on two more. For speed, ours are 16 × 16 and the SQPs take 20 steps. We add Adam on 48 images.
# `dlkit reproduce d-table-1` runs it at full size.
#
# "SQP 1" and "SQP 2" are the strategies. Percentages are loss reductions, and the paper's are given as training / validation. Decibels are validation PSNR; "sd" and "worst" describe the spread over validation images.

# %%
table_1 = design.d_table_1(size=16, examples=48, steps=20)
views.table(table_1)

# %% [markdown]
# The paper's pattern is a large gain from the DCT (the cosines) and a small one from the features, with validation close to training. We see that pattern only with many images. With two, 512 free numbers overfit: strategy 2 from the features more than halves the training loss, and makes validation *worse*.
#
# From the DCT, the paper's own strategy falls well short of strategy 2: with the IRLS stand-in for $H$, its line search may accept no step at all. And no row is clearly better than Tikhonov. The paper gives neither its $\alpha$, its noise nor its images, so we can compare patterns but not digits.
#
# ## Summary
#
# - Linearising the Lagrangian's three derivatives gives the KKT system.
# - Its last row gives $\delta u$, its first gives $\delta\lambda$, and its middle row becomes a small system for $\delta D$, which needs damping.
# - The strategies differ in whether they stay feasible, and whether they use the reduced matrix.
#
# [Lesson 13](13-design-without-noise.py) meets five blocks, and finds this same system inside them.
#
# ### Open exercise: put the mixed terms back
#
# In (D16), replace the first row's zero by $\Phi^\top U$ and the middle row's by $U^\top\Phi$, and eliminate again on paper. You should find $U + K_s$, the whole change of the images with $D$.
# Then explore: what is the largest rank that the new reduced matrix can have? Does it need more damping, or less?


# %% tags=["exercise"]
def step_with_mixed_terms(Phi, U, H, g_D, L_u, L_D, L_lam):
    """dD as in exercise 3, but for the KKT system that keeps the mixed terms."""
    ...  # your code goes here


check(step_with_mixed_terms)
