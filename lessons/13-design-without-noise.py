# %% [markdown]
# # 13 · What changes when the data is exact?
#
# **Design without noise** · 45 minutes · needs [12 Reduced SQP](12-reduced-sqp.py) · next: [14 Design on real images](14-design-on-real-images.py)
#
# By the end you can
#
# 1. pose the design problem with two constraints, and derive its five conditions;
# 2. recognise lesson 12's three blocks inside the five;
# 3. explain why elimination beats the paper's iterative solver, and when an exact fit goes wrong.

# %%
import numpy as np
from scipy.sparse.linalg import minres

import dlkit as dl
from dlkit import teach
from dlkit.experiments import design
from dlkit.inverse import matrices, sqp
from dlkit.inverse.derivatives import lagrangian_derivatives, linearise, noiseless_derivatives
from dlkit.inverse.risk import loss
from dlkit.teach import Picture, Plot, check, slider
from dlkit.teach.views import inverse as views

brain = design.mri_study(size=96, slices=1).validate[0]
J = dl.Average(4)

# %% tags=["figure"]
# Figure: an exact fit that is still wrong
exact_fit = dl.reconstruct(dl.noiseless_problem(J, J(brain), (4, 8), eps=1e-3, beta=4), dl.dct_atoms((4, 8), 128)).image
teach.show(
    Picture(brain, "Part of an MRI slice", limits=(0, 0.6)),
    Picture(exact_fit, "From its exact 4 × 4 means", limits=(0, 0.6)),
    teach.signed(exact_fit - brain, "The error", 0.2, bar=None),
    teach.signed(J(exact_fit - brain), "The error's 4 × 4 means", 0.2),
)

# %% [markdown]
# There is no noise here, and the recovered image reproduces the data exactly: the last panel is blank. Yet the error is far from zero. All of it lies in the null space of $J$, where only the dictionary has a say. So this is dictionary design in its
# purest form. There is nothing to clean up, and everything to guess.
#
# ## Two constraints
#
# With noise, "the codes solve the forward problem" was one equation, $g = 0$. Without noise, the forward problem is itself constrained: minimise $\sum t$, where $t = \sqrt{u^2 + \epsilon}$, subject to $Au = d$. Lesson 10 solved it with
# Lagrange multipliers $\xi$ and found two equations, (D9). Both become constraints of the design problem:
#
# $$\min_{u,\, \xi,\, D} \;\tfrac12\|\Phi u - m\|_2^2 \quad \text{subject to} \quad \begin{cases} c_1 = u/t + A^\top\xi = 0 \\ c_2 = Au - d = 0 . \end{cases} \tag{D §4.3a}$$
#
# | symbol | meaning | shape | in code |
# |---|---|---|---|
# | $m$, $d$ | all the training images, and their data $Jm$ | pixels, data | `m`, `d` |
# | $u$ | all their codes | codes | `u` |
# | $A = J\Phi$ | from codes to data; it depends on $D$ | data × codes | `A` |
# | $\xi$ | the forward problem's multipliers | data | `xi` |
# | $c_1$ | zero if no move that keeps $Au$ fixed can lower $\sum t$ | codes | `c1` |
# | $c_2$ | lesson 10's misfit $c$: zero if the codes fit the data | data | `c2` |
#
# Notice that $\xi$ has changed jobs. It was a multiplier, and is now an ordinary unknown. Notice too that $\alpha$ has gone, since there is no misfit to trade against.
#
# For a small case, let the camera record only the first of two pixels. It sees the atoms $(0.6, 0.8)$ and $(0.8, 0.6)$ as $A = (0.6,\, 0.8)$. Take $d = 1.82$ and $\epsilon = 1.44$, and try $u = (0.9, 1.6)$ with $\xi = -1$. Then $t = (1.5, 2)$, so
# $u/t = (0.6, 0.8)$ and $c_1 = 0$. Also $Au = 0.54 + 1.28 = 1.82$, so $c_2 = 0$.
#
# ### Exercise 1: the two constraints
#
# Compute both, for any $u$ and $\xi$.


# %% tags=["exercise"]
def noiseless_constraints(A, d, u, xi, eps):
    """The pair (c1, c2). A is (data, codes), u is (codes,), and d and xi are (data,)."""
    ...  # your code goes here


check(noiseless_constraints)

# %% [markdown]
# How could we have found that solution? Choose any $\xi$. Then $c_1 = 0$ says that the slopes $u/t$ must equal $v = -A^\top\xi$, which is possible if each entry of $v$ lies strictly between $-1$ and $1$. Squaring $u = vt$ gives $u^2 = v^2(u^2 + \epsilon)$, so entry by entry
#
# $$u = v\sqrt{\frac{\epsilon}{1 - v^2}} .$$

# %%
A_toy = np.array([0.6, 0.8])


def codes_for(xi, eps):
    v = -A_toy * xi
    return v * np.sqrt(eps / (1 - v**2))


# %% [markdown]
# **Predict.** As $\xi$ moves, $c_1 = 0$ traces a curve of codes, while $c_2 = 0$ is a straight line. Where will they cross when $\epsilon$ is small?

# %% tags=["figure"]
# Figure: the two constraints of the small case
curve_xis = -1.25 * np.sin(np.linspace(0, 1.56, 200))


@slider(xi=np.linspace(-1.15, 0, 24), eps=[0.01, 0.04, 0.16, 0.64, 1.44])
def crossing(xi=-0.6, eps=1.44):
    u, curve = codes_for(xi, eps), codes_for(curve_xis[:, None], eps)
    return [
        Plot("u = ({:.2f}, {:.2f})".format(*u + 0.0), teach.line(*curve.T, "c₁ = 0"),
             teach.line([0, 1.82 / 0.6], [1.82 / 0.8, 0], "c₂ = 0", "orange"), teach.points(*u),
             x="u₁", y="u₂", xlim=(-0.15, 3.2), ylim=(-0.15, 3.2), equal=True),
        Plot(f"c₂ = A u − d = {round(A_toy @ u - 1.82, 2) + 0.0:.2f}", teach.line(curve_xis, curve @ A_toy, "A u"),
             teach.rule(y=1.82, label="d", colour="orange", style="-"), teach.points(xi, A_toy @ u),
             x="ξ", y="data", xlim=(-1.3, 0.05), ylim=(-0.15, 4)),
    ]


# %% [markdown]
# The first constraint leaves one number free, and the second fixes it; with $\epsilon = 1.44$ they cross at our $\xi = -1$. For small $\epsilon$ the curve hugs the upright axis, so the crossing is a nearly sparse code. Either way, given $D$, the two constraints
# determine $u$ and $\xi$, just as $g = 0$ determined $u$.
#
# ## Five conditions
#
# We now repeat lesson 11. Each constraint needs its own multipliers: $p$, shaped like $u$, for $c_1$, and $s$, shaped like $d$, for $c_2$. (This $s$ is not the number of examples.) With the error $e = \Phi u - m$, the Lagrangian is
#
# $$\mathcal{L} = \tfrac12\|e\|_2^2 + p^\top c_1 + s^\top c_2 .$$
#
# To differentiate it, we need to know how its three ingredients change with each unknown.
#
# | derivative of | by $u$ | by $D$ | by $\xi$ |
# |---|---|---|---|
# | $e$ | $\Phi$ | $U$ | 0 |
# | $c_1$ | $W$ | $Z$ | $A^\top$ |
# | $c_2$ | $A$ | $JU$ | 0 |
#
# As before, $U$ is how the image moves with $D$. The camera sees that as $JU$. Only two entries are new:
#
# - $W = \operatorname{diag}(\epsilon/t^3)$ is the derivative of $u/t$ by $u$: Newton's weights, with no $\alpha$.
# - $Z$ is the derivative of $A^\top\xi = \Phi^\top(J^\top\xi)$ by $D$. It is $T(y)$ of (D14), for the image $y = J^\top\xi$.
#
# (A seam penalty adds a term to $c_1$, to $W$ and to $Z$, and changes nothing else.)
#
# Each column of the table gives one derivative of $\mathcal{L}$. The first holds $\Phi$, $W$ and $A$; transpose them, multiply by $e$, $p$ and $s$, and add. The derivatives by $p$ and $s$ are the constraints themselves. So there are five conditions:
#
# $$\begin{aligned} \mathcal{L}_u &= \Phi^\top e + Wp + A^\top s = 0 \\ \mathcal{L}_D &= U^\top e + Z^\top p + U^\top J^\top s = 0 \\ \mathcal{L}_p &= u/t + A^\top\xi = 0 \\ \mathcal{L}_s &= Au - d = 0 \\ \mathcal{L}_\xi &= Ap = 0 . \end{aligned} \tag{D §4.3b}$$
#
# The adjoint method works as before. Solve the forward problem, which settles $\mathcal{L}_p$ and $\mathcal{L}_s$. Then $\mathcal{L}_u = 0$ and $\mathcal{L}_\xi = 0$ are a linear system for $p$ and $s$. What is left, $\mathcal{L}_D$, is the gradient of the loss.
#
# ### Exercise 2: the multipliers
#
# Write $\mathcal{L}_u = 0$ and $\mathcal{L}_\xi = 0$ as one system for the stacked vector $(p, s)$, and solve it. `np.block([[a, b], [c, d]])` joins four matrices into one.


# %% tags=["exercise"]
def noiseless_multipliers(Phi, W, A, e):
    """The pair (p, s) that makes L_u and L_xi zero. Phi, W and A are matrices; e is (pixels,)."""
    ...  # your code goes here


check(noiseless_multipliers)

# %% [markdown]
# ### Two slips in the paper
#
# As far as our copy can be read, the paper prints $\mathcal{L}_p$ as $u/t$ alone, which would make every code zero. And it lists only the first three conditions, though its matrix, which we meet next, has all five rows.
#
# To test the first slip, we solve the forward problem for two 8 × 8 images, seen through 2 × 2 means. `noiseless_derivatives` returns the five conditions in order.

# %%
m = design.feature_study(examples=2, size=8).train
problem = dl.noiseless_problem(dl.Average(2), dl.Average(2)(m), 4, eps=0.01)
D = dl.random_atoms(16, 20)


def solve(D):
    return dl.reconstruct(problem, D, tolerance=1e-10).point


point = solve(D)
jac = linearise(point)
p, s = jac.split(-jac.g_u_solve(jac.Phi_T(point.x - m)))  # exercise 2, by the library
conditions = noiseless_derivatives(point, m, p, s)
print(f"largest entry of L_p in full:    {np.abs(conditions[2]).max():.0e}")
print(f"largest entry of L_p as printed: {np.abs(point.u / point.t).max():.2f}")

# %% [markdown]
# The printed form fails at the very solution that it should describe. As for the second slip: without $\mathcal{L}_\xi = Ap = 0$, we could take $s = 0$ and solve $\mathcal{L}_u = 0$ for $p$ alone. Would $\mathcal{L}_D$ still be the gradient? We compare it with a finite difference of the loss, along a random change of $D$.

# %%
turn = np.random.default_rng(0).normal(size=D.shape)
p_alone = -point.Phi_T(point.x - m) * point.t**3 / problem.eps  # solves W p = -Phi'e
slopes = {
    "measured": (loss(solve(D + 1e-6 * turn).x, m) - loss(solve(D - 1e-6 * turn).x, m)) / 2e-6,
    "predicted with A p = 0": np.sum(conditions[1] * turn),
    "predicted without it": np.sum(noiseless_derivatives(point, m, p_alone, 0 * s)[1] * turn),
}
teach.Table([{"slope of the loss": name, "value": slope} for name, slope in slopes.items()])

# %% [markdown]
# It would not even have the right sign. All five conditions are needed.
#
# ## Five blocks
#
# For a step in everything at once, we take lesson 12's shortcuts: hold the matrices fixed, drop the mixed terms $\Phi^\top U$ and $U^\top\Phi$, and add a damping $\mu$, which the paper lacks. Each condition gives a row, and each unknown a column. Row four, for instance, says that
# $c_2$ changes by $A\,\delta u + JU\delta D$, and that this should cancel $\mathcal{L}_s = c_2$.
#
# $$\begin{pmatrix} \Phi^\top\Phi & 0 & W & A^\top & 0 \\ 0 & U^\top U + \mu I & Z^\top & U^\top J^\top & 0 \\ W & Z & 0 & 0 & A^\top \\ A & JU & 0 & 0 & 0 \\ 0 & 0 & A & 0 & 0 \end{pmatrix} \begin{pmatrix} \delta u \\ \delta D \\ \delta p \\ \delta s \\ \delta\xi \end{pmatrix} = - \begin{pmatrix} \mathcal{L}_u \\ \mathcal{L}_D \\ \mathcal{L}_p \\ \mathcal{L}_s \\ \mathcal{L}_\xi \end{pmatrix} \tag{D §4.4}$$

# %% [markdown]
# Each block is a forecast: nudge its column's unknown, and its row's condition should change by the block times the nudge. We can measure the real changes, with $\mu = 0$, and see what the shortcuts cost.
#
# **Predict.** Which blocks forecast exactly? Will any condition move although its block is zero?

# %%
exact_matrix = matrices.kkt_matrix(jac)
sizes = [unknown.size for unknown in (point.u, D, p, s, point.xi)]
parts = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])  # where each lies in the long vector


def conditions_after(step):
    du, dD, dlam = matrices.kkt_parts(jac, step)  # du includes dxi, and dlam is (dp, ds)
    after = lagrangian_derivatives(jac.moved(du, D + dD), m, jac.join(p, s) + dlam)
    return matrices.kkt_vector(jac, after)


missed = np.zeros((5, 5))  # each forecast's error, as a share of the real change
for column, part in enumerate(parts):
    nudge = np.zeros(sum(sizes))
    nudge[part] = np.random.default_rng(1).normal(size=len(part))
    measured = (conditions_after(1e-6 * nudge) - conditions_after(-1e-6 * nudge)) / 2e-6
    wrong = exact_matrix @ nudge - measured
    missed[:, column] = [np.linalg.norm(wrong[row]) / (np.linalg.norm(measured[row]) or 1) for row in parts]

# %% tags=["figure"]
# Figure: each block's forecast against measurement
symbols = np.array([["ΦᵀΦ", "0", "W", "Aᵀ", "0"], ["0", "UᵀU", "Zᵀ", "UᵀJᵀ", "0"], ["W", "Z", "0", "0", "Aᵀ"],
                    ["A", "JU", "0", "0", "0"], ["0", "0", "A", "0", "0"]])


def write_blocks(ax):
    ax.pcolormesh(range(5), range(5), missed > 1e-4, cmap="Oranges", vmin=0, vmax=3, edgecolors="white")
    ax.set_xticks(range(5), ["δu", "δD", "δp", "δs", "δξ"])
    ax.set_yticks(range(5), [rf"$\mathcal{{L}}_{name}$" for name in ("u", "D", "p", "s", r"\xi")])
    for (row, column), symbol in np.ndenumerate(symbols):
        miss = missed[row, column]
        ax.text(column, row, symbol + (f"\n{miss:.0%} off" if miss > 1e-4 else ""), ha="center", va="center", fontsize=11)


teach.show(Plot("Pale blocks forecast exactly; orange ones do not", write_blocks, x="the nudge", y="the condition", ylim=(4.5, -0.5), width=2), height=4.2)

# %% [markdown]
# The two constraints, $\mathcal{L}_p$ and $\mathcal{L}_s$, are forecast exactly, and so is the effect of their multipliers. The five orange blocks are where we dropped terms: for example, $\mathcal{L}_\xi = Ap$ does change with $D$. As before, this alters the route, while the exact right side keeps the destination.
#
# ## The paper's way: MINRES
#
# Call the whole system $Qz = b$. Conjugate gradients cannot solve it, because the symmetric matrix $Q$ has eigenvalues of both signs. The paper uses a relative, **MINRES**, that allows this. Each iteration costs one product with $Q$. After $k$ of them, MINRES has found the combination $z$ of $b, Qb, \dots, Q^{k-1}b$ with the smallest
# **residual**, $\|b - Qz\|_2$.
#
# Our system has 704 unknowns, few enough to solve directly as well, so we can also watch the true error. Like the paper, we now put the IRLS weights $1/t$ in $W$.

# %%
jac_irls = linearise(point, exact=False)
L = lagrangian_derivatives(point, m, jac.join(p, s))  # the five conditions again
b = -matrices.kkt_vector(jac_irls, L)
of_D = parts[1]


def watch_minres(mu):
    """The direct solution, and MINRES's iterates with their relative residuals."""
    Q, iterates = matrices.kkt_matrix(jac_irls, mu), []
    minres(Q, b, rtol=0, maxiter=3000, callback=lambda z: iterates.append(z.copy()))
    residuals = np.linalg.norm(b - np.array(iterates) @ Q.toarray(), axis=1) / np.linalg.norm(b)
    return np.linalg.solve(Q.toarray(), b)[of_D], np.array(iterates)[:, of_D], residuals


watched = {mu: watch_minres(mu) for mu in (0.001, 0.01, 0.1, 1)}

# %% [markdown]
# **Predict.** The pictures show $\delta D$ as a matrix, with one atom in each column. When the residual has fallen to 1% of $b$, is $\delta D$ right to 1%?

# %% tags=["figure"]
# Figure: MINRES, iteration by iteration
errors = {mu: np.linalg.norm(steps - direct, axis=1) / np.linalg.norm(direct) for mu, (direct, steps, _) in watched.items()}


@slider(iterations=[1, 3, 10, 30, 100, 200, 300, 500, 1000, 2000, 3000], mu=list(watched))
def creeping(iterations=300, mu=0.01):
    direct, steps, residuals = watched[mu]
    k, counts, scale = min(iterations, len(steps)) - 1, np.arange(1, len(steps) + 1), np.abs(direct).max()
    return [
        teach.signed(direct.reshape(D.shape) / scale, "δD, solved directly", 1, bar=None, width=0.8),
        teach.signed(steps[k].reshape(D.shape) / scale, "By MINRES, same scale", 1, bar=None, width=0.8),
        Plot(f"Residual {100 * residuals[k]:.2f}%, error {100 * errors[mu][k]:.1f}%",
             teach.line(counts, errors[mu], "error in δD", "orange"), teach.line(counts, residuals, "residual"), teach.rule(x=k + 1),
             x="iteration", y="relative size", log="xy", xlim=(0.9, 3500), ylim=(1e-7, 3), width=1.4),
    ]


# %% [markdown]
# Far from it. The residual is $Q$ times the error, so an error in a direction that $Q$ shrinks hardly shows, and MINRES attends to it last. Lesson 12 found many such directions among the changes of $D$, and the weaker the damping, the longer they take. **A small residual is not a small error.**
#
# ## A better way: five blocks are three
#
# Put the unknowns in the order $(\delta u, \delta\xi)$, $\delta D$, $(\delta p, \delta s)$, and the rows to match, so that $\mathcal{L}_\xi$ comes second. With the new borders drawn in, the matrix is
#
# $$\left(\begin{array}{cc|c|cc} \Phi^\top\Phi & 0 & 0 & W & A^\top \\ 0 & 0 & 0 & A & 0 \\ \hline 0 & 0 & U^\top U + \mu I & Z^\top & U^\top J^\top \\ \hline W & A^\top & Z & 0 & 0 \\ A & 0 & JU & 0 & 0 \end{array}\right) .$$
#
# Now lay it beside the matrix of (D16), with its damping:
#
# $$\left(\begin{array}{c|c|c} \Phi^\top\Phi & 0 & H \\ \hline 0 & U^\top U + \mu I & g_D^\top \\ \hline H & g_D & 0 \end{array}\right) .$$
#
# They have the same form. The pair $(u, \xi)$ plays the part of the codes, and $(p, s)$ that of $\lambda$. The image ignores $\xi$, so $\Phi$ gains a column of zeros for each entry of $\xi$.
#
# Elimination needs $H$ to be invertible. We have met the block that plays $H$, in lesson 10's noiseless step (D §3.1): it is invertible if the rows of $A$ are independent.
#
# ### Exercise 3: read off the three blocks
#
# Read $H$ and $g_D$ from the bottom of the two matrices, and widen $\Phi$.


# %% tags=["exercise"]
def five_blocks_as_three(Phi, W, A, Z, JU):
    """The matrices (Phi, H, g_D) to use in lesson 12's formulas, for the unknowns (u, xi)."""
    ...  # your code goes here


check(five_blocks_as_three)

# %% [markdown]
# So (D17) to (D19) apply as they stand, and the library trains both kinds of problem with the same code. Here is lesson 12's `reduced_step` on our system, beside MINRES after as many iterations.

# %%
direct = watched[0.01][0]
eliminated = {
    n: sqp.reduced_step(jac_irls, L, 0.01, unit_atoms=False, iterations=n).D.ravel()
    for n in (10, 30, 100)
}
teach.Table(
    [
        {
            "iterations": n,
            "error in δD by MINRES": f"{errors[0.01][n - 1]:.3%}",
            "by elimination": f"{np.linalg.norm(dD - direct) / np.linalg.norm(direct):.3%}",
        }
        for n, dD in eliminated.items()
    ]
)

# %% [markdown]
# Elimination has finished before MINRES has begun. The contest is not quite even: each of its iterations solves twice with $H$, and gets help from a rough inverse of $U^\top U + \mu I$. But four of the five rows hold exactly, however early we stop, and all the effort goes into $\delta D$.
#
# ## Break it: hide the atoms from the camera
#
# We have just needed the rows of $A$ to be independent. In words: the atoms, as the camera sees them, must be able to make any data at all.
#
# Take 4 × 4 cosine atoms and 4 × 4 means. Every atom but the constant one has mean zero, so that one alone is visible. Now turn it, by an angle $\theta$, toward an invisible chequerboard. The camera sees it fade by the factor $\cos\theta$.
#
# **Predict.** What must its code entry do to keep the fit exact? What would the noisy problem (D1), with its penalty $\alpha$, do with the same data?

# %%
def turned(degrees):
    atoms, chequerboard = dl.dct_atoms(4, 16), (-1.0) ** np.indices((4, 4)).sum(axis=0).ravel() / 4
    atoms[:, 0] = np.cos(np.radians(degrees)) * atoms[:, 0] + np.sin(np.radians(degrees)) * chequerboard
    return atoms


piece = brain[24:72, 24:72]
posed = {
    "Exact fit": dl.noiseless_problem(J, J(piece), 4, eps=1e-3),
    "α = 0.01": dl.noisy_problem(J, J(piece), 4, alpha=0.01, eps=1e-3),
}
angles = [0, 10, 20, 30, 45, 60, 70, 80, 85, 88, 89]
fits = {
    name: {angle: dl.take(dl.newton_steps(way, turned(angle)), 20)[-1].point.x for angle in angles}
    for name, way in posed.items()
}


# %% tags=["figure"]
# Figure: the only visible atom fades
@slider(degrees=angles)
def fading(degrees=20):
    curves = [
        teach.line(angles, [loss(x, piece) for x in fits[name].values()], name, colour)
        for name, colour in zip(fits, ["orange", "blue"], strict=True)
    ]
    return [
        teach.signed(turned(degrees)[:, 0].reshape(4, 4), "The atom", 0.4, bar=None, width=0.45),
        *(Picture(fits[name][degrees], name, limits=(0, 0.6)) for name in fits),
        Plot("The loss", *curves, teach.rule(x=degrees), x="θ, degrees", y="loss", log="y"),
    ]


# %% [markdown]
# The exact fit multiplies that entry by $1/\cos\theta$, and the chequerboard comes with it, without limit. The noisy problem suffers too, but in the end finds the atom too dear, and gives up with a black image. At 90° no code fits the data, and the library says so:

# %%
try:
    dl.reconstruct(posed["Exact fit"], turned(90))
except ValueError as error:
    refusal = str(error)
    print(refusal)

# %% [markdown]
# ## The paper's Table 4
#
# As we read it, the paper trains on 15 tiles of one MRI slice, each 32 × 32, starting from the DCT. It validates on 17 whole slices. We train as it does, though by elimination, and on a scan of another head. To keep the cell short, we validate on the middle 128 × 128 pixels of 5 slices;
# `dlkit reproduce d-table-4` uses all 17. The columns are those of lesson 12's table.

# %%
table_4 = design.d_table_4(size=128, slices=5)
views.table(table_4)

# %% [markdown]
# Training helps on every slice, but by far less than the paper's 46.9%, and it does not overtake Tikhonov. Our start may simply be better than the paper's, since we tune the seam weight $\beta$ before training. The paper reports no absolute errors, so we cannot tell.
#
# It also gives a "validation variance" of 67.7%, without a definition. We give the standard deviation over the slices, and the worst of them.
#
# ## Summary
#
# - Without noise, the forward problem's two conditions are both constraints, and its multiplier $\xi$ is one more unknown. That makes five conditions and five blocks.
# - Paired up, the five are lesson 12's three, and the same elimination solves them. MINRES needs far more iterations, and its residual flatters it.
# - An exact fit needs atoms that the camera can see.
#
# [Lesson 14](14-design-on-real-images.py) puts the noise back, and asks how good the results really are.
#
# ### Open exercise: noiseless is the limit of noisy
#
# The noisy condition (D10) is $A^\top(Au - d) + \alpha\, u/t = 0$. Divide it by $\alpha$ and compare it with $c_1$: what plays the part of $\xi$? Return it. Then solve `dl.noisy_problem(problem.J, problem.data, 4, alpha=alpha, eps=0.01)` with the same `D`, for ever smaller $\alpha$.
# How fast does the image approach `point.x`, and your estimate `point.xi`? Is a separate noiseless solver needed at all?


# %% tags=["exercise"]
def xi_from_noisy_codes(A, d, u, alpha):
    """The xi that makes c1 zero, when u solves the noisy problem with this alpha: (data,)."""
    ...  # your code goes here


check(xi_from_noisy_codes)
