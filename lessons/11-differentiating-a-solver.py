# %% [markdown]
# # 11 · Which way should each atom move?
#
# **Differentiating a solver** · 45 minutes · needs [10 IRLS](10-irls.py) · next: [12 Reduced SQP](12-reduced-sqp.py)
#
# By the end you can
#
# 1. differentiate the loss by every entry of the dictionary, for the price of one linear solve;
# 2. write down the matrices that this needs, patch by patch;
# 3. test such a derivative, and recognise the ways in which it goes wrong.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.inverse import derivatives, matrices
from dlkit.inverse.problem import Point
from dlkit.inverse.risk import loss
from dlkit.teach import Picture, Plot, check, slider

cat = dl.datasets.photograph("chelsea")
m = dl.Average(4)(np.array([cat[72:168, 124:220], cat[88:184, 268:364]]))  # both eyes, shrunk to 24 x 24
J = dl.Average(2)
d = dl.observe(J, m, noise=0.01)
D = dl.feature_atoms(4, 32)
problem = dl.noisy_problem(J, d, 4, stride=2, alpha=1e-3, eps=1e-2)
point = dl.reconstruct(problem, D, tolerance=1e-10).point

# %% tags=["figure"]
# Figure: a recovery, and the change to each atom that would improve it
teach.show(
    Picture(m[0], "The truth m", limits=(0, 0.7)),
    Picture(point.x[0], "x, from 2 × 2 means", limits=(0, 0.7)),
    teach.atoms(D, "The 32 atoms"),
    teach.atoms(-next(dl.descent_steps(problem, m, D)).L.D, "What to add to each"),
)

# %% [markdown]
# We recover both of the cat's eyes from overlapping 4 × 4 patches. The last panel is minus the gradient of the loss: add a little of each tile to its atom, and the recovery improves. We could find those 512 numbers by nudging one at a time and solving the forward problem afresh. This lesson gets them all from **one** extra linear solve.
#
# ## One pixel, one atom
#
# Let the dictionary be a single number $D$, so that $x = Du$. Take $J = 1$, $m = d = 5$ and $\alpha = 2$. With $\epsilon$ negligible and $u$ positive, lesson 10's condition (D10) is
#
# $$g = D(Du - 5) + 2 = 0 .$$
#
# At $D = 2$ this gives $u = 2$ and $x = 4$. The **error** is $e = x - m = -1$, and the loss is $f = \tfrac12 e^2$ (we write $f$, since $L$ looks too like the Lagrangian). Now nudge the atom by $\delta D$. The image changes for two reasons.
#
# 1. **The atom has changed.** That adds $u\,\delta D = 2\,\delta D$.
# 2. **The code follows**, to keep $g$ at zero. The derivatives of $g$ are $g_u = D^2 = 4$ and $g_D = 2Du - 5 = 3$, so $4\,\delta u + 3\,\delta D = 0$. That adds $D\,\delta u = -1.5\,\delta D$.
#
# In all, $\delta x = 0.5\,\delta D$, and $\delta f = e\,\delta x = -0.5\,\delta D$. We found the slope without solving again, by differentiating the *equation*. To check it, note that $g = 0$ gives $e = -2/D$. So $f = 2/D^2$, whose slope at $D = 2$ is indeed $-0.5$.
#
# ## The design problem
#
# Now the same with matrices. Lesson 09's design problem (D7) has a minimisation inside a minimisation. Lesson 10 turned the inner one into an equation, so we can make it a constraint. For examples $i = 1, \dots, s$, each with its own codes $u_i$:
#
# $$\min_{D,\,u} \;\tfrac12 \sum_{i=1}^{s} \|\Phi u_i - m_i\|_2^2 \qquad \text{subject to} \quad g(u_i; D) = 0 \;\text{ for every } i . \tag{D11}$$
#
# Stack the examples into long columns, so that $u$, $g$ and $e = \Phi u - m$ cover them all, and the objective is $f = \tfrac12\|e\|_2^2$. Read $D$ row by row into a column too. Each derivative is then a matrix: $g_D$, for instance, has a row for each entry of $g$ and a column for each entry of $D$.
#
# | symbol | meaning | with one pixel | shape for our two eyes |
# |---|---|---|---|
# | $D$ | $K$ atoms of $l$ pixels | 2 | 16 × 32 = 512 |
# | $u$, $g$ | the codes, and their conditions | 2, 0 | 2 eyes × 121 patches × 32 = 7,744 |
# | $e$ | the error | −1 | 2 × 24 × 24 = 1,152 |
# | $\Phi$ | how $x$ moves with $u$ | $D = 2$ | 1,152 × 7,744 |
# | $U$ | how $x$ moves with $D$, while $u$ stands still | $u = 2$ | 1,152 × 512 |
# | $g_u$ | how $g$ moves with $u$ | 4 | 7,744 × 7,744 |
# | $g_D$ | how $g$ moves with $D$ | 3 | 7,744 × 512 |
#
# We shall build these matrices later. As before, the codes follow the atoms, and both move the image:
#
# $$g_u\,\delta u + g_D\,\delta D = 0, \qquad \delta f = e^\top(\Phi\,\delta u + U\,\delta D) .$$
#
# But finding $\delta u$ now costs a linear solve for each of the 512 nudges. Here is the trick. The first expression is zero, so we may multiply it by any row of numbers $\lambda^\top$, and add it to the second. (This $\lambda$ is not a penalty; in code it is `lam`.) Collect the terms:
#
# $$\delta f = \big(\Phi^\top e + g_u^\top \lambda\big)^\top \delta u + \big(U^\top e + g_D^\top \lambda\big)^\top \delta D .$$
#
# **Choose $\lambda$ to make the first bracket zero**, which takes one linear solve. Then $\delta u$ no longer matters, and the second bracket is the whole gradient. This is the **adjoint method**.
#
# ## The Lagrangian
#
# The entries of $\lambda$ are Lagrange multipliers, like lesson 10's $\xi$. The two brackets are derivatives of the Lagrangian $\mathcal{L} = f + \lambda^\top g$, and at a solution of (D11) all three of its derivatives vanish:
#
# $$\mathcal{L}_u = \Phi^\top e + g_u^\top \lambda = 0 , \tag{D12a}$$
#
# $$\mathcal{L}_D = U^\top e + g_D^\top \lambda = 0 , \tag{D12b}$$
#
# $$\mathcal{L}_\lambda = g = 0 . \tag{D12c}$$
#
# For any $D$ we can satisfy two of them: solve (D12c) for $u$, and then (D12a) for $\lambda$. What is left, $\mathcal{L}_D$, is the gradient. With one pixel, (D12a) reads $-2 + 4\lambda = 0$. So $\lambda = 0.5$, and $\mathcal{L}_D = -2 + 3\lambda = -0.5$, as before.


# %%
def small_lagrangian(u, D, lam):
    return 0.5 * (D * u - 5) ** 2 + lam * (D * (D * u - 5) + 2)


# %% [markdown]
# **Predict.** Taking $\lambda = 0$ amounts to pretending that the code stands still when $D$ changes. Is the slope then too steep, or too shallow? What happens on the right when you make the left curve level at the dot?

# %% tags=["figure"]
# Figure: the Lagrangian of one pixel
near = np.linspace(1.5, 2.5, 41)


@slider(lam=np.linspace(0, 1, 21))
def multiplier(lam=0):
    return [
        Plot(f"Moving u alone: the slope is {4 * lam - 2:.1f}", teach.line(near, small_lagrangian(near, 2, lam), "Lagrangian"), teach.points(2, 0.5),
             x="code u", y="value", ylim=(-0.3, 2)),
        Plot(
            f"Moving D alone: the slope is {3 * lam - 2:.2f}",
            teach.line(near, small_lagrangian(2, near, lam), "Lagrangian"),
            teach.line(near, 2 / near**2, "true loss", "orange", "--"),
            teach.points(2, 0.5),
            x="atom D", y="value", ylim=(-0.3, 2),
        ),
    ]


# %% [markdown]
# It is four times too steep, because the code would undo most of the change. At $\lambda = 0.5$ the Lagrangian no longer cares about small changes in $u$, and at that same moment it becomes tangent to the true loss.
#
# ### Exercise 1: the adjoint method
#
# Solve (D12a) with `np.linalg.solve`, and return the left side of (D12b).


# %% tags=["exercise"]
def slope_by_atoms(Phi, U, g_u, g_D, e):
    """L_D, with the lam that satisfies (D12a): (entries of D,). The first four are matrices."""
    ...  # your code goes here


check(slope_by_atoms)

# %% [markdown]
# ## From patches to an image: Φ
#
# Let the matrix $P_j$ pick out patch $j$ of an image, and stack these into one tall matrix $P$. Here it is for a three-pixel image with two overlapping patches of two pixels:
#
# $$P = \begin{pmatrix} 1&0&0 \\ 0&1&0 \\ 0&1&0 \\ 0&0&1 \end{pmatrix}, \qquad P^\top P = \begin{pmatrix} 1&0&0 \\ 0&2&0 \\ 0&0&1 \end{pmatrix} .$$
#
# $P^\top$ adds patches back into their places, and $P^\top P$ counts how many cover each pixel. So this matrix averages them:
#
# $$S = (P^\top P)^{-1} P^\top = \begin{pmatrix} 1&0&0&0 \\ 0&\tfrac12&\tfrac12&0 \\ 0&0&0&1 \end{pmatrix} .$$
#
# It turns the patches $(1, 2)$ and $(4, 6)$ into the image $(1, 3, 6)$. Each patch is built as $Du_j$, where $u_j$ now means the code of patch $j$. So the whole image is $x = \Phi u$, with
#
# $$\Phi = S \begin{pmatrix} D & 0 \\ 0 & D \end{pmatrix} = S\,(I \otimes D) .$$
#
# The **Kronecker product** $B \otimes C$, or `np.kron(B, C)`, replaces each entry of $B$ by that entry times the whole of $C$. Here the identity $I$ has a row for each patch.
#
# ### Exercise 2: the averaging matrix
#
# Build $S$ for any $P$.


# %% tags=["exercise"]
def averaging_matrix(P):
    """S: (image pixels, stacked patch pixels), for a dense P."""
    ...  # your code goes here


check(averaging_matrix)

# %% [markdown]
# ## Moving the atoms: U
#
# A patch $Du_j$ is linear in $D$, so it is some matrix times the column of $D$'s entries. With two pixels, three atoms and the code $u_j = (a, b, c)$,
#
# $$Du_j = \begin{pmatrix} a&b&c&0&0&0 \\ 0&0&0&a&b&c \end{pmatrix} \begin{pmatrix} D_{11} & D_{12} & D_{13} & D_{21} & D_{22} & D_{23} \end{pmatrix}^\top .$$
#
# That matrix is $I_l \otimes u_j^\top$, where $I_l$ is the $l \times l$ identity. Stack one for each patch, and average with $S$:
#
# $$U = S\, \operatorname{stack}_j \big(I_l \otimes u_j^\top\big) . \tag{D15}$$
#
# **Predict.** Our three-pixel image has the codes $(1, 2, c)$ and $(2, -1, 1)$. How many entries of $U$ depend on $c$?

# %%
D_toy = np.array([[1, 0, 0.6], [0, 1, 0.8]])
# Three pixels in two patches, and a camera that records their mean: d = 5.
toy = dl.noisy_problem(dl.Average(3), [[5]], (1, 2), stride=1, shape=(1, 3), alpha=1, eps=1)
S = toy.layout.S.toarray()

# %% tags=["figure"]
# Figure: U for three pixels
def numbered(matrix, title, rows):
    def draw(ax):
        ax.imshow(matrix, cmap="RdBu_r", vmin=-8, vmax=8)
        ax.set_xticks(range(6), ["D₁₁", "D₁₂", "D₁₃", "D₂₁", "D₂₂", "D₂₃"])
        ax.set_yticks(range(len(rows)), rows)
        for i, j in np.argwhere(matrix):
            ax.text(j, i, f"{matrix[i, j]:g}", ha="center", va="center")

    return Plot(title, draw, x="entry of D", y="", equal=True, width=1.5)


@slider(height=3.1, c=range(-4, 5))
def stacking(c=3):
    stack = np.array([[1, 2, c, 0, 0, 0], [0, 0, 0, 1, 2, c], [2, -1, 1, 0, 0, 0], [0, 0, 0, 2, -1, 1]])
    return [
        numbered(stack, "The stack", [f"patch {j}, {side}" for j in (1, 2) for side in ("left", "right")]),
        numbered(S @ stack, "U: S averages the two middle rows", ["pixel 1", "pixel 2", "pixel 3"]),
    ]


# %% [markdown]
# Two: one for each pixel of the first patch, and halved at the pixel that it shares. A column of $U$ is the image that appears when that one entry of $D$ grows.
#
# ### Exercise 3: build U
#
# Write (D15) with `np.kron` and `np.vstack`. Column $j$ of `u` is $u_j$.


# %% tags=["exercise"]
def kronecker_U(S, u, pixels):
    """U of (D15): (len(S), pixels * atoms). u is (atoms, patches); `pixels` is the size of a patch."""
    ...  # your code goes here


check(kronecker_U)

# %% [markdown]
# ## The derivatives of g
#
# Put $A = J\Phi$ into (D10), and give the middle of it a name:
#
# $$g = \Phi^\top \rho + \alpha\,\frac{u}{t}, \qquad \rho = M\Phi u - J^\top d, \qquad M = J^\top J .$$
#
# So $\rho = J^\top(Jx - d)$ is the misfit, carried back into an image. We have met the derivative by $u$ already, as the symmetric matrix of Newton's method:
#
# $$g_u = \Phi^\top M \Phi + \operatorname{diag}\big(\alpha\epsilon / t^3\big) .$$
#
# The atoms enter $g$ twice, in $\Phi^\top$ and inside $\rho$. For the first, hold an image $y$ fixed. Then $\Phi^\top y = (I \otimes D^\top) S^\top y$ shares $y$ out into patches $y_j$, and stacks their correlations $D^\top y_j$. These too are linear in $D$. For a patch $y_j = (a, b)$,
#
# $$D^\top y_j = \begin{pmatrix} a&0&0&b&0&0 \\ 0&a&0&0&b&0 \\ 0&0&a&0&0&b \end{pmatrix} \begin{pmatrix} D_{11} & \cdots & D_{23} \end{pmatrix}^\top .$$
#
# So the derivative of $\Phi^\top y$ by $D$ is
#
# $$T(y) = \operatorname{stack}_j \big(y_j^\top \otimes I_K\big) . \tag{D14}$$
#
# For the second, the image $\Phi u$ moves by $U\delta D$, so $\rho$ moves by $MU\delta D$. The product rule adds the two effects:
#
# $$g_D = T(\rho) + \Phi^\top M U . \tag{D13}$$
#
# (The paper splits $T(\rho)$ into $T(Mx) - T(J^\top d)$, and calls the parts $T$ and $Y$.) With one pixel, (D13) is $-1 + 4 = 3$, as it should be. With three, we can test it by a **finite difference**: nudge $D_{13}$ by a small $h$ each way, and divide the change in $g$ by $2h$.

# %%
u_toy, J_toy = np.array([[1.0, 2], [2, -1], [3, 1]]), np.full((1, 3), 1 / 3)
Phi, M = S @ np.kron(np.eye(2), D_toy), J_toy.T @ J_toy
rho = M @ Phi @ u_toy.T.ravel() - J_toy.T @ [5]
U = matrices.U_matrix(Point(toy, D_toy, u_toy)).toarray()  # (D15), by the library
T = np.vstack([np.kron(y_j, np.eye(3)) for y_j in (S.T @ rho).reshape(2, 2)])  # (D14)
g_D = T + Phi.T @ M @ U  # (D13)

nudge = np.array([[0, 0, 1e-5], [0, 0, 0]])
change = (Point(toy, D_toy + nudge, u_toy).g - Point(toy, D_toy - nudge, u_toy).g).T.ravel() / 2e-5
print("third column of g_D:", g_D[:, 2].round(4), "\nfinite difference:  ", change.round(4))

# %% [markdown]
# **Slips in the paper.** Shapes expose three, at least in our copy. Its $P$ is block diagonal, which here would be 4 × 6 and could not multiply three pixels. Its (D14) and (D15) lack $S$, which would give $U$ four rows. And its (D12b) has $J^\top$ for $U^\top$, though $J^\top$ takes data, not images.
# It also assumes that overlapping patches agree. Our $(1, 2)$ and $(4, 6)$ did not, and we never needed them to.
#
# ## Does it work?
#
# Back to the two eyes. For real images we never form these matrices, since we need only their products with vectors. For example, $U^\top e$ adds up each patch's error times its code, much as lesson 03 did to turn an atom. With the library's products, the whole adjoint method is three lines.


# %%
def loss_gradient(point, exact=True, alter=lambda lam: lam):
    """L_D, shaped like D. The two options are there for us to break it."""
    e = point.x - m
    lam = -derivatives.linearise(point, exact=exact).g_u_solve(point.Phi_T(e))  # (D12a)
    return derivatives.U_transposed(point, e) + derivatives.g_D_transposed(point, alter(lam))  # (D12b)


def solved_with(D):
    return dl.reconstruct(problem, D, start=point, tolerance=1e-10).image  # (D12c)


gradient = loss_gradient(point)
steps = np.linspace(0, 0.1, 11)
moved = {step: solved_with(D - step * gradient) for step in steps}

# %% [markdown]
# **Predict.** We subtract a multiple of the gradient from $D$, and solve again. How long will the loss fall as fast as the gradient forecasts?

# %% tags=["figure"]
# Figure: one step down the gradient
f = [loss(x, m) for x in moved.values()]
baseline = loss(dl.tikhonov(J, d, dl.tune_tikhonov(J, d, m)), m)


@slider(step=steps)
def downhill(step=0.05):
    return [
        Picture(moved[step][0], "x", limits=(0, 0.7)),
        teach.signed(moved[step][0] - point.x[0], "How x has changed", 0.1),
        Plot(
            f"Loss {loss(moved[step], m):.2f}",
            teach.line(steps, f, "true"),
            teach.line(steps, f[0] - steps * np.sum(gradient**2), "forecast", "orange", "--"),
            teach.rule(y=baseline, label="Tikhonov", colour="green"),
            teach.points(step, loss(moved[step], m)),
            x="length of the step", y="loss f", ylim=(1, 2.5),
        ),
    ]


# %% [markdown]
# The forecast holds only at first. The best step removes 15% of the loss, and longer ones overshoot. That is still far from Tikhonov, so training must repeat the move many times. Training also resets every atom to length one, since a longer atom would pay less penalty (lesson 03).
#
# A wrong gradient often points downhill too, so we need a sharper test: finite differences of the loss itself, solving afresh after each nudge. We take 24 entries of $D$ at random.

# %%
entries = np.random.default_rng(0).choice(D.size, 24, replace=False)
nudges = 1e-5 * np.eye(D.size)[entries].reshape(-1, *D.shape)
measured = np.array([loss(solved_with(D + h), m) - loss(solved_with(D - h), m) for h in nudges]) / 2e-5


def relative_error(gradient):
    return np.linalg.norm(gradient.ravel()[entries] - measured) / np.linalg.norm(measured)


print(f"relative error of the gradient: {relative_error(gradient):.0e}")

# %% [markdown]
# The two agree to many digits, so the formulas are right.
#
# ## Break it: four shortcuts
#
# Each of these would save some work.
#
# 1. **Codes stand still.** Take $\lambda = 0$.
# 2. **Summed.** The paper prints (D13) as a sum over the examples, and sets it to zero. But a derivative need not be zero, and each example needs its own rows. A sum leaves room for only one example's multipliers; we give it their mean.
# 3. **IRLS weights.** Put $\alpha/t$ in place of $\alpha\epsilon/t^3$ in $g_u$, as the paper later does. In lesson 10 that only slowed us down.
# 4. **Stop early.** Take $u$ from a few steps of IRLS, which is enough for a picture.
#
# **Predict.** Which of these still give the right gradient?

# %%
formulas = {
    "right": loss_gradient,
    "codes stand still": lambda point: loss_gradient(point, alter=np.zeros_like),
    "summed": lambda point: loss_gradient(point, alter=lambda lam: np.array([lam.mean(axis=0)] * 2)),
    "IRLS weights": lambda point: loss_gradient(point, exact=False),
}
irls = dl.take(dl.irls_steps(problem, D), 101)
counts = [2, 3, 5, 10, 20, 50, 100]
gradients = {name: {k: formula(irls[k].point) for k in counts} for name, formula in formulas.items()}


# %% tags=["figure"]
# Figure: formulas against finite differences
reach = 1.5 * np.abs(measured).max()
curves = [
    teach.line(counts, [relative_error(claimed) for claimed in gradients[name].values()], name, colour)
    for name, colour in zip(formulas, ["blue", "orange", "green", "purple"], strict=True)
]


@slider(IRLS_steps=counts, formula=list(formulas))
def shortcuts(IRLS_steps=100, formula="right"):
    claimed = gradients[formula][IRLS_steps]
    return [
        Plot("24 entries of the gradient", teach.line([-reach, reach], [-reach, reach], "agreement", "grey", "--"),
             teach.points(measured, claimed.ravel()[entries], size=5),
             x="finite difference", y="formula", xlim=(-reach, reach), ylim=(-reach, reach)),
        Plot(f"Relative error {relative_error(claimed):.2%}", *curves,
             teach.points(IRLS_steps, relative_error(claimed)), x="IRLS steps before differentiating", y="relative error", log="xy", ylim=(1e-4, 2), width=1.6),
    ]


# %% [markdown]
# None of them. The three wrong formulas level off at errors of 10% to 50%, however well we solve for $u$. The right one needs a converged $u$: after ten steps of IRLS the image is all but final, yet the gradient is still 7% off.
#
# The IRLS weights were harmless in lesson 10 because they only chose the *step*, while the exact $g$ decided where to stop. Here they change the gradient, and so the destination. Lesson 12 uses them for steps again, and keeps the exact $g_u$ in (D12a).
#
# ## A loose end: seams
#
# Our two eyes had overlapping patches, which are costly. *Distinct* ones, side by side, are cheap, but nothing makes neighbours agree, so seams show. The remedy is lesson 09's `beta`: add $\tfrac\beta2\|Gx\|_2^2$ to the forward objective, where $G$ takes the differences between pixels across the seams. (The paper gives this term no weight $\beta$.)
# Its gradient by $x$ is $\beta\, G^\top Gx$, so every formula above still holds, with
#
# $$M = J^\top J + \beta\, G^\top G .$$
#
# **Predict.** Distinct 8 × 8 patches of cosines recover an eye from its 4 × 4 means. Is a larger $\beta$ always better?

# %%
eye = cat[88:152, 140:204]
coarse = dl.observe(dl.Average(4), eye, noise=0.01)
distinct = dl.noisy_problem(dl.Average(4), coarse, 8, alpha=1e-3, eps=1e-4)
joined = {
    beta: dl.reconstruct(distinct.but(beta=beta), dl.dct_atoms(8, 144)).image
    for beta in (0, 1e-4, 1e-3, 1e-2, 0.1, 1)
}

# %% tags=["figure"]
# Figure: the seams between distinct patches
quality = {f"{beta:g}": dl.psnr(x, eye) for beta, x in joined.items()}
smooth_eye = dl.tikhonov(dl.Average(4), coarse, dl.tune_tikhonov(dl.Average(4), coarse, eye))


@slider(beta=list(joined))
def seams(beta=0):
    x = joined[beta]
    return [
        Picture(x, "x, with one patch boxed", teach.boxes((8, 48), 8), limits=(0, 0.7)),
        teach.signed(distinct.layout.seam_force(x), "The jumps, GᵀG x", 0.2),
        Plot(f"{dl.psnr(x, eye):.1f} dB", teach.line(list(quality), list(quality.values()), "cosines", style="o-"),
             teach.rule(y=dl.psnr(smooth_eye, eye), label="Tikhonov", colour="green"), teach.points(f"{beta:g}", dl.psnr(x, eye)),
             x="β", y="PSNR, dB"),
    ]


# %% [markdown]
# At $\beta = 0$ the picture is a mosaic. A moderate $\beta$ joins the tiles and gains about 2 dB. A larger one flattens true edges too, where they lie on a seam, and gives half of that back.
#
# ## Summary
#
# - The design problem minimises the loss subject to $g(u; D) = 0$. Solve that for $u$, solve one linear system for $\lambda$, and $\mathcal{L}_D$ is the gradient.
# - The image is built from patches and averaged. It is linear in the atoms as well as in the codes, which gives $\Phi$, $U$ and $g_D$.
# - The gradient needs the exact $g_u$ and a converged $u$. Finite differences tell you whether you have them.
#
# We met the three conditions (D12) one after another. [Lesson 12](12-reduced-sqp.py) takes a Newton step on all three at once.
#
# ### Open exercise: learn the penalty too
#
# The same $\lambda$ gives the derivative of the loss by *anything* that enters $g$. Differentiate $\mathcal{L} = f + \lambda^\top g$ by $\alpha$ in place of $D$; with one pixel you should get 0.5. Then test it by finite differences on our two examples, with
# `problem.but(alpha=...)`. Is our $\alpha$ too large or too small? Can you do the same for $\epsilon$ and $\beta$?


# %% tags=["exercise"]
def slope_by_alpha(lam, u, eps):
    """The derivative of the loss by alpha, a number. lam satisfies (D12a), and has the shape of u."""
    ...  # your code goes here


check(slope_by_alpha)
