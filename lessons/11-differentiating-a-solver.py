# %% [markdown]
# # 11 · Which way should each atom move?
#
# **Differentiating a solver** · 45 minutes · needs [10 IRLS](10-irls.py) · next: [12 Reduced SQP](12-reduced-sqp.py)
#
# By the end you can
#
# 1. write the step from patches to an image as a matrix, with overlaps or with seams;
# 2. differentiate the loss by every entry of the dictionary, for the price of one linear solve;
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
m = dl.Average(4)(np.array([cat[72:168, 124:220], cat[88:184, 268:364]]))  # two examples, each 24 x 24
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
# The last panel says how each pixel of each atom should change to lower the loss. We could find those 512 numbers by nudging one at a time and solving the forward problem afresh. This lesson gets them all from **one** extra linear solve.
# First we must say exactly how the atoms enter the image.
#
# ## From patches to an image
#
# Let the matrix $P_j$ pick out patch $j$ of an image, and stack these into one tall matrix $P$. Here it is for a three-pixel image with two overlapping patches of two pixels:
#
# $$P = \begin{pmatrix} 1&0&0 \\ 0&1&0 \\ 0&1&0 \\ 0&0&1 \end{pmatrix}, \qquad P^\top P = \begin{pmatrix} 1&0&0 \\ 0&2&0 \\ 0&0&1 \end{pmatrix} .$$
#
# $P^\top$ adds patches back into their places, and $P^\top P$ counts how many cover each pixel. So this matrix averages:
#
# $$S = (P^\top P)^{-1} P^\top = \begin{pmatrix} 1&0&0&0 \\ 0&\tfrac12&\tfrac12&0 \\ 0&0&0&1 \end{pmatrix} .$$
#
# The patches $(1, 2)$ and $(4, 6)$ become the image $(1, 3, 6)$. Each patch is built as $Du_j$, which makes the whole image
#
# $$x = \Phi u, \qquad \Phi = S\,(I \otimes D) .$$
#
# The **Kronecker product** $B \otimes C$, or `np.kron(B, C)`, replaces each entry of $B$ by that entry times the whole of $C$. So $I \otimes D$ has a copy of $D$ on its diagonal for each patch.
#
# The paper calls both $\Phi$ and the atoms $D$. It prints $P$ as block diagonal, which here would be 4 × 6 and could not multiply three pixels. It also assumes that the patches agree, $Px = (I \otimes D)u$, but cutting up $(1, 3, 6)$ does not give back $(1, 2)$ and $(4, 6)$.
# No harm is done: we take $x = \Phi u$ as a definition.
#
# ### Exercise 1: the averaging matrix


# %% tags=["exercise"]
def averaging_matrix(P):
    """S: (image pixels, stacked patch pixels), for a dense P."""
    ...  # your code goes here


check(averaging_matrix)

# %% [markdown]
# ## Seams
#
# Overlapping patches are costly. *Distinct* ones, side by side, are cheap, but nothing makes neighbours agree, so seams show. The remedy is to add $\tfrac\beta2\|Gx\|_2^2$ to the forward objective, where $G$ takes the differences between pixels across the patches' edges. (The paper gives this term no weight $\beta$.)
# Lesson 10's gradient (D10) becomes
#
# $$g = \Phi^\top \rho + \alpha\,\frac{u}{t}, \qquad \rho = Mx - J^\top d, \qquad M = J^\top J + \beta\, G^\top G .$$
#
# As before, $t = \sqrt{u^2 + \epsilon}$. The image $\rho$ is the gradient of the squared terms by $x$. With $\beta = 0$ it is $J^\top(Jx - d)$, and we have (D10) again.
#
# **Predict.** Here 8 × 8 patches of cosines recover an eye from 4 × 4 means. With distinct patches, at stride 8, is a larger $\beta$ always better?

# %%
eye = cat[88:152, 140:204]
coarse = dl.observe(dl.Average(4), eye, noise=0.01)
strides, betas = [4, 6, 8], [0, 1e-4, 1e-3, 1e-2, 0.1, 1]
layouts = {}
for stride in strides:
    for beta in betas:
        seamed = dl.noisy_problem(dl.Average(4), coarse, 8, stride=stride, alpha=1e-3, eps=1e-2, beta=beta)
        layouts[stride, beta] = dl.reconstruct(seamed, dl.dct_atoms(8)).point


# %% tags=["figure"]
# Figure: overlaps and seams
@slider(stride=strides, beta=betas)
def seams(stride=8, beta=0):
    x, P = layouts[stride, beta].x, layouts[stride, beta].problem.layout.P
    quality = [dl.psnr(layouts[stride, other].x, eye) for other in betas]
    return [
        Picture((P.T @ P).diagonal().reshape(64, 64), "PᵀP: patches per pixel", limits=(0, 4), colours="viridis", bar=""),
        Picture(x, f"x: {dl.psnr(x, eye):.1f} dB", limits=(0, 0.7)),
        Plot("Quality at this stride", teach.line([f"{other:g}" for other in betas], quality, style="o-"), teach.points(f"{beta:g}", dl.psnr(x, eye)),
             x="β", y="PSNR, dB", ylim=(24, 27.5)),
    ]


# %% [markdown]
# At $\beta = 0$ the picture is a mosaic. A moderate $\beta$ joins the tiles and gains about 1 dB, and a larger one gives some of that back. Overlap alone is no cure for these cosines: at $\beta = 0$ the smaller strides do worse.
# For the rest of the lesson we return to the two small eyes, with 4 × 4 patches at stride 2 and $\beta = 0$.
#
# ## The design problem
#
# Lesson 09's design problem (D7) has a minimisation inside a minimisation. But lesson 10 turned the inner one into an equation, so we can make it a constraint. For examples $i = 1, \dots, s$, each with its own codes $u_i$:
#
# $$\min_{D,\,u} \;\tfrac12 \sum_{i=1}^{s} \|\Phi u_i - m_i\|_2^2 \qquad \text{subject to} \quad g(u_i; D) = 0 \;\text{ for every } i . \tag{D11}$$
#
# Call that objective $f$. From now on we stack the examples into long columns, so that $u$, $g$ and the **error** $e = \Phi u - m$ cover them all, and $f = \tfrac12\|e\|_2^2$. We read $D$ row by row into a column too. A subscript marks a derivative: $g_D$ is the matrix with a row for each entry of $g$ and a column for each entry of $D$.
#
# | symbol | meaning | shape here | in code |
# |---|---|---|---|
# | $D$ | $K$ atoms of $l$ pixels | 16 × 32 = 512 entries | `D` |
# | $u$, $g$ | codes, and their conditions | 2 × 32 × 121 = 7,744 | `point.u`, `point.g` |
# | $e$ | the error | 2 × 24 × 24 = 1,152 | `point.x - m` |
# | $U$ | how $x$ moves with $D$ while $u$ stands still | 1,152 × 512 | `U` |
# | $g_u$, $g_D$ | how $g$ moves with $u$, and with $D$ | 7,744 × 7,744, and 7,744 × 512 | `g_u`, `g_D` |
# | $\lambda$ | multipliers (no longer a penalty) | like $g$ | `lam` |
#
# Nudge the dictionary by $\delta D$. The codes must follow by some $\delta u$ that keeps $g$ at zero, and both changes move the image. To first order,
#
# $$g_u\,\delta u + g_D\,\delta D = 0, \qquad \delta f = e^\top(\Phi\,\delta u + U\,\delta D) .$$
#
# Solving for $\delta u$ would cost one linear system for each of the 512 nudges. Here is the trick. Since the first expression is zero, we may add any combination $\lambda^\top$ of its rows to the second:
#
# $$\delta f = \big(\Phi^\top e + g_u^\top \lambda\big)^\top \delta u + \big(U^\top e + g_D^\top \lambda\big)^\top \delta D .$$
#
# **Choose $\lambda$ to make the first bracket zero**, which takes one linear solve. Then $\delta u$ no longer matters, and the second bracket is the whole gradient. This is the **adjoint method**.
#
# ## The Lagrangian
#
# Those brackets are the derivatives of the Lagrangian $\mathcal{L} = f + \lambda^\top g$. At a solution of (D11), all three of its derivatives vanish:
#
# $$\mathcal{L}_u = \Phi^\top e + g_u^\top \lambda = 0 , \tag{D12a}$$
#
# $$\mathcal{L}_D = U^\top e + g_D^\top \lambda = 0 , \tag{D12b}$$
#
# $$\mathcal{L}_\lambda = g = 0 . \tag{D12c}$$
#
# For any $D$ we can satisfy two of them: solve (D12c) for $u$, and then (D12a) for $\lambda$. What is left, $\mathcal{L}_D$, is the gradient. (Our copy of the paper has $J^\top$ for $U^\top$ in (D12b). That cannot be: $J^\top$ takes 288 data here, and $e$ has 1,152 entries.)
#
# Try it with one pixel and one atom, so that $D$ is a number and $x = Du$. Let $J = 1$, $m = d = 5$ and $\alpha = 2$. With $\epsilon$ negligible and $u$ positive, $g = D(Du - 5) + 2$. At $D = 2$:
#
# - (D12c) gives $u = 2$, so $x = 4$ and $e = -1$.
# - $\Phi = 2$ and $g_u = D^2 = 4$, so (D12a) reads $-2 + 4\lambda = 0$, and $\lambda = \tfrac12$.
# - $U = u = 2$ and $g_D = 2Du - 5 = 3$, so $\mathcal{L}_D = -2 + \tfrac32 = -\tfrac12$.
#
# This case can be checked directly. From $g = 0$ we get $e = -2/D$, so the loss is $2/D^2$, whose slope at $D = 2$ is indeed $-\tfrac12$.


# %%
def small_lagrangian(u, D, lam):
    return 0.5 * (D * u - 5) ** 2 + lam * (D * (D * u - 5) + 2)


# %% [markdown]
# **Predict.** Taking $\lambda = 0$ amounts to pretending that the code stands still when $D$ changes. Is the slope then too steep, or too shallow?

# %% tags=["figure"]
# Figure: the Lagrangian of one pixel
near = np.linspace(1.5, 2.5, 41)


@slider(lam=np.linspace(0, 1, 21))
def multiplier(lam=0):
    return [
        Plot(f"D held at 2: the slope is {4 * lam - 2:.1f}", teach.line(near, small_lagrangian(near, 2, lam), "Lagrangian"), teach.points(2, 0.5, "g = 0"),
             x="code u", y="value", ylim=(-0.3, 2)),
        Plot(
            f"u held at 2: the slope is {3 * lam - 2:.2f}",
            teach.line(near, small_lagrangian(2, near, lam), "Lagrangian"),
            teach.line(near, 2 / near**2, "loss, with u solved afresh", "orange", "--"),
            teach.points(2, 0.5),
            x="atom D", y="value", ylim=(-0.3, 2),
        ),
    ]


# %% [markdown]
# It is four times too steep, because the code would undo most of the change. At $\lambda = \tfrac12$ the left curve is level at the dot, and at that same moment the right one becomes tangent to the true loss.
#
# ### Exercise 2: the adjoint method


# %% tags=["exercise"]
def slope_by_atoms(Phi, U, g_u, g_D, e):
    """L_D, with the lam that satisfies (D12a): (entries of D,). The first four are matrices."""
    ...  # your code goes here


check(slope_by_atoms)

# %% [markdown]
# ## The three matrices
#
# We have met $g_u$ already. It is the symmetric matrix of Newton's method, with the exact weights, and is also called the Hessian $H$:
#
# $$g_u = \Phi^\top M \Phi + \operatorname{diag}\big(\alpha\epsilon / t^3\big) .$$
#
# The others need one idea: a product with $D$ is linear in $D$, so it is some matrix times the column of $D$'s entries. With two pixels and three atoms, and a code $u_j = (a, b, c)$,
#
# $$Du_j = \begin{pmatrix} a&b&c&0&0&0 \\ 0&0&0&a&b&c \end{pmatrix} \begin{pmatrix} D_{11} & D_{12} & \cdots & D_{23} \end{pmatrix}^\top .$$
#
# That matrix is $I_l \otimes u_j^\top$, where $I_l$ is the $l \times l$ identity. In the same way, $D^\top y_j$ for a patch $y_j$ has the matrix $y_j^\top \otimes I_K$, which here is $I_3$ times one pixel beside $I_3$ times the other.
#
# For any image $y$, the product $\Phi^\top y = (I \otimes D^\top) S^\top y$ stacks all the $D^\top y_j$, where $y_j$ is patch $j$ of $S^\top y$. And $\Phi u$ is $S$ times the stack of all the $Du_j$. So their derivatives by $D$, called $T(y)$ and $U$, stack those matrices:
#
# $$T(y) = \operatorname{stack}_j \big(y_j^\top \otimes I_K\big) , \tag{D14}$$
#
# $$U = S\, \operatorname{stack}_j \big(I_l \otimes u_j^\top\big) . \tag{D15}$$
#
# Finally, $D$ enters $g = \Phi^\top(M\Phi u - J^\top d) + \alpha u/t$ twice, once in $\Phi^\top$ and once in $\Phi$. The product rule gives a term for each:
#
# $$g_D = \underbrace{T(Mx) - T(J^\top d)}_{T(\rho)} + \Phi^\top M U . \tag{D13}$$
#
# The paper calls the first two parts $T$ and $Y$. Our copy shows (D14) and (D15) without $S$, which would give $U$ four rows for our three-pixel image. Here are the right matrices for that image, seen by a camera that records its mean.

# %%
D_toy = np.array([[1, 0, 0.6], [0, 1, 0.8]])
toy = dl.noisy_problem(dl.Average(3), [[5]], (1, 2), stride=1, shape=(1, 3), alpha=1, eps=1)
S, J_toy = toy.layout.S.toarray(), np.full((1, 3), 1 / 3)


def toy_matrices(u, d):
    """U, T(rho) and g_D. Column j of u is the code of patch j."""
    Phi, M = S @ np.kron(np.eye(2), D_toy), J_toy.T @ J_toy
    rho = M @ Phi @ u.T.ravel() - J_toy.T @ d
    T = np.vstack([np.kron(y_j, np.eye(3)) for y_j in (S.T @ rho).reshape(2, 2)])  # (D14)
    U = matrices.U_matrix(Point(toy, D_toy, u)).toarray()  # (D15)
    return U, T, T + Phi.T @ M @ U  # (D13)


# %% [markdown]
# Each has six columns, for $D_{11}$ to $D_{23}$. $U$ has a row for each pixel, and the others a row for each code entry.
#
# **Predict.** Which entries of $U$ depend on how much of atom 3 the first patch uses? Which of the matrices depend on the data?

# %% tags=["figure"]
# Figure: the derivatives for three pixels
def entries_of(matrix):
    return lambda ax: [ax.text(j, i, f"{matrix[i, j]:g}", ha="center", va="center", fontsize=8) for i, j in np.argwhere(matrix)]


@slider(atom_3_in_patch_1=np.linspace(-4, 4, 9), d=np.linspace(0, 6, 13))
def three_matrices(atom_3_in_patch_1=3, d=5):
    U, T, g_D = toy_matrices(np.array([[1, 2], [2, -1], [atom_3_in_patch_1, 1]]), np.array([d]))
    return [
        Picture(U, "U", entries_of(U), limits=(-7, 7), colours="RdBu_r", width=1.3),
        teach.signed(T, "T(ρ)", 1.5, bar=None),
        teach.signed(g_D - T, "ΦᵀM U", 1.5, bar=None),
        teach.signed(g_D, "Their sum, (D13)", 1.5),
    ]


# %% [markdown]
# That one code entry appears twice in $U$, once for each pixel of its patch, and is halved at the shared pixel. The data moves only $T(\rho)$, and hence the sum. When the data is fitted, $T(\rho)$ vanishes.
#
# ### Exercise 3: build U
#
# We borrowed (D15) from the library. Write it yourself, with `np.kron` and `np.vstack`.


# %% tags=["exercise"]
def kronecker_U(S, u, pixels):
    """U of (D15): (len(S), pixels * atoms). u is (atoms, patches); `pixels` is the size of a patch."""
    ...  # your code goes here


check(kronecker_U)

# %% [markdown]
# ## Does it work?
#
# For real images we never form these matrices, since we need only their products. For example, $U^\top e$ is $\sum_j e_j u_j^\top$, with $e_j$ patch $j$ of $S^\top e$: the errors of an atom's users, weighted by their use of it, much as in lesson 03.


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
def downhill(step=0.02):
    return [
        Picture(moved[step][0], "x", limits=(0, 0.7)),
        teach.signed(moved[step][0] - point.x[0], "How x has changed", 0.1),
        Plot(
            f"Loss {loss(moved[step], m):.2f}",
            teach.line(steps, f, "solved afresh"),
            teach.line(steps, f[0] - steps * np.sum(gradient**2), "forecast", "orange", "--"),
            teach.rule(y=baseline, label="Tikhonov", colour="green"),
            teach.points(step, loss(moved[step], m)),
            x="step", y="loss f", ylim=(1, 2.5),
        ),
    ]


# %% [markdown]
# The forecast holds only at first. The best step removes 15% of the loss, and longer ones print a grid on the image. That is still far from Tikhonov, so training must repeat the move many times. Training also resets every atom to length one, since a longer atom would pay less penalty (lesson 03).
#
# A wrong gradient often points downhill too, so we need a sharper test. Nudge one entry of $D$ by a small $h$ each way, and take the **finite difference** $(f_+ - f_-)/(2h)$ of the two losses. We do so for 24 entries.

# %%
entries = np.random.default_rng(0).choice(D.size, 24, replace=False)
nudges = 1e-5 * np.eye(D.size)[entries].reshape(-1, *D.shape)
measured = np.array([loss(solved_with(D + h), m) - loss(solved_with(D - h), m) for h in nudges]) / 2e-5


def relative_error(gradient):
    return np.linalg.norm(gradient.ravel()[entries] - measured) / np.linalg.norm(measured)


print(f"relative error of the gradient: {relative_error(gradient):.0e}")

# %% [markdown]
# ## Break it: four shortcuts
#
# 1. **Codes stand still.** Take $\lambda = 0$.
# 2. **Summed $g_D$.** The paper prints (D13) as $g_D = \sum_i (\dots) = 0$, over the examples. But $g_D$ is a derivative, with no reason to be zero, and the examples must be stacked. A sum has room for only one example's multipliers; we give it their mean.
# 3. **IRLS weights.** The paper later puts $\alpha/t$ in place of $\alpha\epsilon/t^3$ in $g_u$. In lesson 10 that only slowed us down.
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


@slider(IRLS_steps=counts, formula=list(formulas))
def shortcuts(IRLS_steps=100, formula="right"):
    claimed = gradients[formula][IRLS_steps]
    return [
        Plot("24 entries of the gradient", teach.line([-reach, reach], [-reach, reach], "agreement", "grey", "--"),
             teach.points(measured, claimed.ravel()[entries], size=5),
             x="finite difference", y="formula", xlim=(-reach, reach), ylim=(-reach, reach)),
        Plot(f"Relative error {relative_error(claimed):.2%}", teach.line(counts, [relative_error(G) for G in gradients[formula].values()]),
             teach.points(IRLS_steps, relative_error(claimed)), x="IRLS steps before differentiating", y="relative error", log="xy", ylim=(1e-4, 2)),
    ]


# %% [markdown]
# None of them. The three wrong formulas level off at errors of 10% to 50%, however well we solve for $u$. The right one needs a converged $u$: after ten steps of IRLS the image is all but final, yet the gradient is still 7% off.
#
# The IRLS weights were harmless in lesson 10 because they only chose the *step*, while the exact $g$ decided where to stop. Here they change the gradient, and so the destination. Lesson 12 uses them for steps again, and keeps the exact $g_u$ in (D12a).
#
# ## Summary
#
# - The image is $x = \Phi u$: patches built from atoms, and then averaged. Distinct patches need a penalty on their seams.
# - The design problem minimises the loss subject to $g(u; D) = 0$. Solve that for $u$, solve one linear system for $\lambda$, and $\mathcal{L}_D$ is the gradient.
# - This needs the exact $g_u$ and a converged $u$. Finite differences tell you whether you have them.
#
# We met the three conditions (D12) one after another. [Lesson 12](12-reduced-sqp.py) takes a Newton step on all three at once.
#
# ### Open exercise: learn the penalty too
#
# The same $\lambda$ gives the derivative of the loss by *anything* that enters $g$. Repeat the argument with $\alpha$ in place of $D$; in the one-pixel case you should get $\tfrac12$. Then test it by finite differences on our two examples, with
# `problem.but(alpha=...)`. Is our $\alpha$ too large or too small? Can you do the same for $\epsilon$ and $\beta$?


# %% tags=["exercise"]
def slope_by_alpha(lam, u, eps):
    """The derivative of the loss by alpha, a number. lam satisfies (D12a), and has the shape of u."""
    ...  # your code goes here


check(slope_by_alpha)
