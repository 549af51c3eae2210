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
# Lesson 11 stepped down the gradient. But a gradient does not say how far to go, and every new dictionary needs a complete forward solve. Paper D's answer to both is Newton's method, on the codes, the atoms and the multipliers **all at once**.
#
# Each step then solves one linear system. This is its matrix, the paper's Figure 1, drawn for two 8 × 8 images; for half of a photograph it would have more than 250,000 rows. We shall see where its nine blocks come from, and then shrink it to the size of the middle one.
#
# ## From three conditions to one linear system
#
# Recall the design problem: make the loss $\tfrac12\|e\|_2^2$ small, where $e = \Phi u - m$, subject to $g(u; D) = 0$. A point that obeys this constraint is **feasible**: its codes solve the forward problem for its atoms.
# At a solution, the Lagrangian's three derivatives (D12) vanish. Writing $H$ for the symmetric matrix $g_u$, they are
#
# $$\mathcal{L}_u = \Phi^\top e + H\lambda, \qquad \mathcal{L}_D = U^\top e + g_D^\top \lambda, \qquad \mathcal{L}_\lambda = g .$$
#
# | symbol | meaning | shape | in code |
# |---|---|---|---|
# | $\Phi$ | how the images change with $u$ | pixels × codes | `Phi` |
# | $U$ | how the images change with $D$ | pixels × entries of $D$ | `U` |
# | $H = g_u$ | how $g$ changes with $u$; symmetric and invertible | codes × codes | `H`, `g_u` |
# | $g_D$ | how $g$ changes with $D$ | codes × entries of $D$ | `g_D` |
# | $\lambda$ | one multiplier for each entry of $g$ | codes | `lam` |
# | $\mathcal{L}_u$, $\mathcal{L}_D$, $\mathcal{L}_\lambda$ | what we want to be zero | like $u$, $D$, $\lambda$ | `L_u`, `L_D`, `L_lam` |
# | $\delta u$, $\delta D$, $\delta\lambda$ | the step that we seek | like $u$, $D$, $\lambda$ | `du`, `dD`, `dlam` |
#
# Newton's method forecasts each derivative after a small step, and sets the forecasts to zero. The step changes $e$ by $\Phi\,\delta u + U\delta D$, and $\lambda$ by $\delta\lambda$. It changes the four matrices too, but we take a shortcut and hold them fixed. Then
#
# - $\mathcal{L}_u$ changes by $\Phi^\top\Phi\,\delta u + \Phi^\top U\delta D + H\,\delta\lambda$;
# - $\mathcal{L}_D$ changes by $U^\top\Phi\,\delta u + U^\top U\delta D + g_D^\top\delta\lambda$;
# - $\mathcal{L}_\lambda$ changes by $H\,\delta u + g_D\,\delta D$.
#
# The paper takes a second shortcut, which simplifies the algebra: it drops the two **mixed terms**, with $\Phi^\top U$ and $U^\top\Phi$. Asking each change to cancel its derivative then gives the **KKT system**, named after Karush, Kuhn and Tucker:
#
# $$\begin{pmatrix} \Phi^\top\Phi & 0 & H \\ 0 & U^\top U & g_D^\top \\ H & g_D & 0 \end{pmatrix} \begin{pmatrix} \delta u \\ \delta D \\ \delta\lambda \end{pmatrix} = - \begin{pmatrix} \mathcal{L}_u \\ \mathcal{L}_D \\ \mathcal{L}_\lambda \end{pmatrix} . \tag{D16}$$
#
# These are the nine blocks of the picture. The two images do not affect each other's codes, so $H$ falls into two squares. They share the atoms, so $g_D$ is full.
#
# Are the shortcuts safe? They change the route but not the destination, because the right side is exact: the step is zero only where all three derivatives are.
#
# Such a system also gives the minimum of a quadratic under a linear constraint, which is called a *quadratic program*. So taking these steps one after another is **sequential quadratic programming**, or SQP.
#
# ## One pixel, one atom
#
# Return to lesson 11's small case, in which $x = Du$, $m = 5$ and $g = D(Du - 5) + 2$. This time stand at $u = 2$, $D = 1$ and $\lambda = 0$, which is not feasible.
#
# - The blocks are numbers: $\Phi = D = 1$, $\;U = u = 2$, $\;H = D^2 = 1$ and $g_D = 2Du - 5 = -1$.
# - The error is $e = -3$, so $\mathcal{L}_u = -3$ and $\mathcal{L}_D = -6$. Also $\mathcal{L}_\lambda = g = -1$.
#
# So (D16) reads
#
# $$\begin{pmatrix} 1 & 0 & 1 \\ 0 & 4 & -1 \\ 1 & -1 & 0 \end{pmatrix} \begin{pmatrix} \delta u \\ \delta D \\ \delta\lambda \end{pmatrix} = \begin{pmatrix} 3 \\ 6 \\ 1 \end{pmatrix} .$$
#
# Pretend that you know $\delta D$. The last row gives $\delta u = 1 + \delta D$. The first then gives $\delta\lambda = 3 - \delta u = 2 - \delta D$. The middle row becomes $5\,\delta D - 2 = 6$, so $\delta D = 1.6$.
# **Last row, first row, middle row**: we now do the same with matrices.
#
# ## The last row gives the codes
#
# It says
#
# $$H\,\delta u + g_D\,\delta D = -\mathcal{L}_\lambda , \tag{D17a}$$
#
# and since $H$ is invertible,
#
# $$\delta u = -H^{-1}(\mathcal{L}_\lambda + g_D\,\delta D) . \tag{D17b}$$
#
# The codes have two jobs: to bring $\mathcal{L}_\lambda = g$ back to zero, and to follow the atoms. Multiplying by $H^{-1}$ means one linear solve.
#
# ### Exercise 1: the step in the codes
#
# Use `np.linalg.solve`. The small case, with $\delta D = 1.6$, gives 2.6.


# %% tags=["exercise"]
def kkt_code_step(H, g_D, L_lam, dD):
    """du by (D17b): (codes,). H and g_D are matrices; L_lam and dD are vectors."""
    ...  # your code goes here


check(kkt_code_step)

# %% [markdown]
# ## The first row gives the multipliers
#
# It says $\Phi^\top\Phi\,\delta u + H\,\delta\lambda = -\mathcal{L}_u$. Put (D17b) in place of $\delta u$,
#
# $$-\Phi^\top\Phi H^{-1}(\mathcal{L}_\lambda + g_D\,\delta D) + H\,\delta\lambda = -\mathcal{L}_u , \tag{D18a}$$
#
# and solve with $H$ again:
#
# $$\delta\lambda = H^{-1}\big(\Phi^\top\Phi H^{-1}(\mathcal{L}_\lambda + g_D\,\delta D) - \mathcal{L}_u\big) . \tag{D18b}$$
#
# ### Exercise 2: the step in the multipliers
#
# You are given $\delta u$, so you need not write out (D18b): solve the first row as it stands. The small case gives 0.4.


# %% tags=["exercise"]
def kkt_multiplier_step(Phi, H, L_u, du):
    """dlam by (D18): (codes,). Phi and H are matrices; L_u and du are vectors."""
    ...  # your code goes here


check(kkt_multiplier_step)

# %% [markdown]
# **Predict.** Choose any $\delta D$ in the small case, and let (D17) and (D18) supply the rest. How many of the three rows hold?

# %% tags=["figure"]
# Figure: the small case, for any step in D
kkt_toy = np.array([[1, 0, 1], [0, 4, -1], [1, -1, 0]])
trials = np.arange(16) / 5


@slider(dD=trials)
def follow(dD=2.4):
    step = np.array([1 + dD, dD, 2 - dD])
    off = (kkt_toy @ step - [3, 6, 1]).round(6) + 0.0
    return [
        Plot("δu = {0:.1f}, δλ = {2:.1f}".format(*step),
             teach.line(trials, 1 + trials, "δu, by (D17)"), teach.line(trials, 2 - trials, "δλ, by (D18)", "orange"),
             teach.points([dD, dD], step[::2]), x="δD", y="step", ylim=(-1.5, 4.5)),
        Plot("How far each row is from holding", teach.bars(dict(zip(["first", "middle", "last"], off, strict=True))),
             teach.rule(y=0, style="-"), x="row", y="left side − right side", ylim=(-9.9, 8.9)),
    ]


# %% [markdown]
# The first and last rows always hold, so three unknowns have become one. The middle row picks it: $\delta D = 1.6$.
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
# One product keeps recurring, and it has a meaning. By (D17b), a step $\delta D$ makes the codes follow by $-H^{-1} g_D\,\delta D$, and $\Phi$ turns that into a change of the images. So the **sensitivity**
#
# $$K_s = -\Phi H^{-1} g_D$$
#
# is how the atoms move the images *through the codes*, while $U$ is how they move them directly. (It is no relation to $K$, the number of atoms.) As $H$ is symmetric, $K_s^\top = -g_D^\top H^{-1}\Phi^\top$, and (D19b) shortens to the **reduced system**:
#
# $$(U^\top U + K_s^\top K_s)\,\delta D = g_D^\top H^{-1}\mathcal{L}_u + K_s^\top\Phi H^{-1}\mathcal{L}_\lambda - \mathcal{L}_D . \tag{D19}$$
#
# The **reduced matrix** on the left has one row for each entry of $D$, however many images we train on. (The paper says one for each atom.) In the small case $K_s = 1$, and the system reads $(4 + 1)\,\delta D = 3 - 1 + 6$.
#
# ### Exercise 3: the reduced system
#
# Form $K_s$ first; `np.linalg.solve(H, g_D)` is $H^{-1} g_D$.


# %% tags=["exercise"]
def reduced_dictionary_step(Phi, U, H, g_D, L_u, L_D, L_lam):
    """dD by (D19), as a vector. The first four arguments are matrices, and the rest vectors."""
    ...  # your code goes here


check(reduced_dictionary_step)

# %% [markdown]
# ## Watch the blocks go
#
# Substitution is Gaussian elimination, with whole blocks for entries. Let us do it to a real matrix: two 4 × 4 images, 2 × 2 patches and six atoms, which make 48 code entries and 24 entries of $D$. The first four lines only fetch the matrix from the library. The last four are the elimination.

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
# On real problems the library never forms that block. It solves (D19) approximately by **conjugate gradients**, an iteration that only ever multiplies the matrix by a vector. It suits any symmetric matrix with positive eigenvalues, and training stops it after at most ten iterations.
# In the source, `jac` multiplies by our four matrices and solves with $H$, and `L` holds the three derivatives. We meet `damping` shortly.

# %%
teach.source(sqp.reduced_times, sqp.reduced_rhs, sqp.reduced_step)

# %% [markdown]
# ## A slip that hides
#
# In our letters, the paper prints the right side of (D19) as
#
# $$H^{-1}\mathcal{L}_u \;-\; K_s^\top\Phi H^{-1}\mathcal{L}_\lambda - \mathcal{L}_D .$$
#
# The first term has lost $g_D^\top$, as it has in the printed (D19b). Here it would have 48 entries while the others have 24, so numpy would tell you. The minus sign before $K_s^\top$ is more dangerous, because the shapes still fit.
#
# To test it, we restore $g_D^\top$ and compare both signs with a direct solve of (D16). The slider pushes the codes away from feasibility, in a random direction.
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
# Return to the sizes of Figure 1: 128 pixels, and 512 entries in $D$. Both $U$ and $K_s$ have one row per pixel, so the reduced matrix has rank at most 256. Half of its eigenvalues or more are zero, and many others are tiny. Solving (D19) divides by them, which asks for huge steps, far beyond
# where our forecast holds.
#
# The cure, which the paper lacks, is **damping**: replace $U^\top U$ by $U^\top U + \mu I$ in (D16), and so in (D19), for some number $\mu > 0$. That raises every eigenvalue by $\mu$, and shortens the step.
#
# **Predict.** We take one whole step, rescale the atoms to length one, and solve the forward problem afresh. Is the least damping the best?

# %%
pair = design.feature_study(examples=2, size=8)
pair_problem = dl.noisy_problem(pair.J, pair.data[0], 4, stride=2, alpha=1e-3, eps=0.01)
here = feasible_state(dl.reconstruct(pair_problem, dl.feature_atoms(4, 32)).point, pair.train)
jac = linearise(here.point)
reduced = np.array([sqp.reduced_times(jac, 0, unit.reshape(16, 32)).ravel() for unit in np.eye(512)])


def after_one_step(mu):
    D = here.D + np.linalg.solve(
        reduced + mu * np.eye(512), sqp.reduced_rhs(jac, here.L).ravel()
    ).reshape(16, 32)
    D = D / np.linalg.norm(D, axis=0)
    return D, loss(dl.reconstruct(pair_problem, D).image, pair.train)


damped = {mu: after_one_step(mu) for mu in 10.0 ** np.arange(-5, 2.5, 0.5)}

# %% tags=["figure"]
# Figure: one step with each damping
eigenvalues = np.linalg.eigvalsh(reduced)[::-1]


@slider(mu=list(damped))
def damping(mu=1e-5):
    return [
        teach.atoms(here.D[:, 1:13], "12 atoms", columns=2, width=0.35),
        teach.atoms(damped[mu][0][:, 1:13], "After the step", columns=2, width=0.35),
        Plot("The reduced matrix", teach.line(range(512), eigenvalues + mu, "damped"),
             teach.line(range(512), np.maximum(eigenvalues, 1e-12), "undamped", "grey", ":"),
             x="place, largest first", y="eigenvalue", log="y", ylim=(1e-6, 1e3), width=1),
        Plot("The true loss", teach.line(list(damped), [after for _, after in damped.values()], "after"),
             teach.rule(y=here.loss, label="before"), teach.points(mu, damped[mu][1]),
             x="damping μ", y="loss", log="x", ylim=(0, 7), width=1),
    ]


# %% [markdown]
# With hardly any damping, the step scrambles the edges and bars that we started from, and doubles the loss. With too much, nothing moves. In between, one step halves the loss. The library lowers $\mu$ after each whole step that succeeds, and raises it otherwise. It also
# keeps each atom's step at right angles to the atom, so that the atom turns without growing.
#
# ## Three strategies
#
# The paper offers three ways to turn this algebra into training. (Its equation numbers are mixed up; this is our reading.)
#
# | strategy | how $D$ moves | how $u$ and $\lambda$ follow | in code |
# |---|---|---|---|
# | 1: all at once | by (D19) | by (D17) and (D18) | `dl.sqp_steps(..., strategy=1)` |
# | 2: stay feasible | by (D19) | solve $g = 0$, then $\mathcal{L}_u = 0$ | `dl.sqp_steps(..., strategy=2)` |
# | 3: gradient only | downhill, by $\mathcal{L}_D$ | as in 2 | `dl.descent_steps`, `dl.lbfgs_steps`, `dl.adam_steps` |
#
# **Strategy 1** is the paper's choice, and needs no forward solves. But its points are not feasible, so it could lower the loss just by breaking the constraint. Its line search therefore tests a merit function, as in lesson 10: the loss plus
# $\nu\|g\|_1$, with $\nu$ just large enough to make the step point downhill. If no length passes, we solve $g = 0$ and try again. The paper also gives $H$ the IRLS weights (`exact=False`). We do that only on the left of (D16), so that the destination stays right.
#
# **Strategy 2** pays for a forward solve at every step. Then $\mathcal{L}_\lambda = \mathcal{L}_u = 0$, and the right side of (D19) is just $-\mathcal{L}_D$, minus lesson 11's gradient. The reduced matrix turns that gradient into a better step.
#
# **Strategy 3** skips (D19), and hands the gradient to a general optimiser. **L-BFGS** estimates the curvature from how recent gradients have changed. **Adam** averages recent gradients, and gives each atom its own step size.
#
# **Predict.** We run strategy 1 as the paper does, and strategy 3 with L-BFGS. Each reports the loss of its own codes. Will a user, who solves the forward problem afresh with the same atoms, get the same loss?

# %%
study = design.feature_study(examples=2, size=16)
m, D_0 = study.train, dl.feature_atoms(4, 32)
problem = dl.noisy_problem(study.J, study.data[0], 4, stride=1, alpha=1e-3, eps=0.01)
runs = {
    "1": dl.take(dl.sqp_steps(problem, m, D_0, strategy=1, exact=False), 21),
    "2": dl.take(dl.sqp_steps(problem, m, D_0, strategy=2), 21),
    "3": dl.take(dl.lbfgs_steps(problem, m, D_0), 21),
}
true_losses = {
    name: [loss(dl.reconstruct(problem, state.D).image, m) for state in run] for name, run in runs.items()
}


# %% tags=["figure"]
# Figure: the three strategies, step by step
@slider(steps=range(21), strategy=list(runs))
def strategies(steps=20, strategy="1"):
    run, colours = runs[strategy], {"1": "orange", "2": "blue", "3": "green"}
    violations = {name: [max(state.point.violation, 1e-8) for state in runs[name]] for name in runs}
    return [
        teach.atoms(run[steps].D, "The atoms", width=0.7),
        Plot(f"Reported {run[steps].loss:.2f}, true {true_losses[strategy][steps]:.2f}",
             *(teach.line(range(21), true_losses[name], f"strategy {name}", colours[name]) for name in runs),
             teach.line(range(21), [state.loss for state in run], "reported", "black", ":"),
             teach.points(steps, true_losses[strategy][steps]), lambda ax: ax.locator_params(axis="x", nbins=5),
             x="step", y="training loss", ylim=(1.5, 4)),
        Plot("Distance from feasibility", *(teach.line(range(21), violations[name], "", colours[name]) for name in runs),
             teach.points(steps, violations[strategy][steps]), x="step", y="largest |g| / α", log="y", ylim=(5e-9, 100), width=1.1),
    ]


# %% [markdown]
# Strategy 1 leaves the constraint at once, and ends by reporting a lower loss than its atoms deliver. **Always solve afresh before scoring.** Strategy 2 gains most per step, though the steps of strategy 3 are cheaper.
#
# ## The paper's Table 1
#
# The paper makes 24 × 24 images out of random feature atoms, and sees them through 2 × 2 means. It trains on two and validates on two more. For speed, ours are 16 × 16, and the SQPs take 20 steps. We add a run of Adam on 48 images.
# (`dlkit reproduce d-table-1` runs it at full size.) The next two lessons use the same columns:
#
# - **start** is the first dictionary and its shape; DCT means cosines. **SQP 1** and **SQP 2** are the strategies.
# - Percentages are lesson 09's loss reductions. The paper's are given as training / validation.
# - Decibels are the PSNR on the validation images, before and after training and by Tikhonov.
# - **sd** and **worst** are the standard deviation and the least of the validation images' own reductions.

# %%
table_1 = design.d_table_1(size=16, examples=48, steps=20)
views.table(table_1)

# %% [markdown]
# The paper's pattern is a large gain from the DCT and a small one from the features, with validation close to training. We see that pattern only with many images. With two, 512 free numbers overfit: strategy 2 from the features more than halves the training loss, and makes validation *worse*.
#
# From the DCT, the paper's own strategy falls well short of strategy 2: with the IRLS weights in $H$, its line search may accept no step at all. And no row is clearly better than Tikhonov. The paper gives neither its $\alpha$, its noise nor its images, so we can compare patterns but not digits.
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
# In (D16), replace the first row's zero by $\Phi^\top U$ and the middle row's by $U^\top\Phi$, and eliminate again on paper: last row, first row, middle row. The result looks like (D19), and is built from $U + K_s$, the whole change of the images with $D$.
# Then explore: what is the largest rank that the new reduced matrix can have? Does it need more damping, or less?


# %% tags=["exercise"]
def step_with_mixed_terms(Phi, U, H, g_D, L_u, L_D, L_lam):
    """dD as in exercise 3, but for the KKT system that keeps the mixed terms."""
    ...  # your code goes here


check(step_with_mixed_terms)
