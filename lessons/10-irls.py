# %% [markdown]
# # 10 · Can least squares find a sparse code?
#
# **Iteratively reweighted least squares** · 45 minutes · needs [09 Inverse problems and risk](09-inverse-problems.py) · next: [11 Differentiating a solver](11-differentiating-a-solver.py)
#
# By the end you can
#
# 1. turn the forward problem into a smooth equation, and solve it by repeated least squares;
# 2. do the same when the data must be fitted exactly, with a Lagrange multiplier;
# 3. explain why this method is safe but slow, and how one change of weights makes it fast.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.inverse.forward import line_search, noisy_step
from dlkit.inverse.problem import Point, origin
from dlkit.teach import Picture, Plot, check, slider

m = dl.datasets.photograph("brick")[100:148, 200:248]
J = dl.Mask(np.random.default_rng(0).random(m.shape) < 0.5)  # a camera with half of its pixels dead
d = dl.observe(J, m, noise=0.01)
D = dl.dct_atoms(8, 100)
problem = dl.noisy_problem(J, d, 8, alpha=0.01, eps=1e-6)

# %% tags=["figure"]
# Figure: a wall, recovered from half of its pixels
preview = dl.take(dl.irls_steps(problem, D), 21)
teach.show(*(
    Picture(image, title, limits=(0, 0.8))
    for title, image in {"The truth": m, "The data": problem.back(d), "3 least-squares solves": preview[3].point.x, "20 solves": preview[20].point.x}.items()
))

# %% [markdown]
# Lesson 01 found sparse codes with a threshold. This piece of a brick wall was repaired without one, by solving a linear system twenty times. Why would we want another solver? Because to design a dictionary we must know how the code changes when an atom does. That is easy
# if the code solves a smooth *equation*, and the corner of $|u|$ stands in the way.
#
# ## Round the corner
#
# Choose a small $\epsilon > 0$, and replace the absolute value of each entry of the code by
#
# $$t = \sqrt{u^2 + \epsilon}, \qquad t' = \frac{u}{t}, \qquad t'' = \frac{\epsilon}{t^3} .$$
#
# Far from zero, $t$ is almost $|u|$, and its slope is almost the sign of $u$. Within about $\sqrt\epsilon$ of zero it is rounded. The paper writes $|u|_\epsilon$ for $t$. Lesson 09's objective (D1) becomes
#
# $$F(u) = \tfrac12\|Au - d\|_2^2 + \alpha \sum_i t_i, \qquad A = J\Phi .$$
#
# | symbol | meaning | shape here | in code |
# |---|---|---|---|
# | $u$ | the codes of all patches, as one column | 100 atoms × 36 patches | `point.u` |
# | $t$ | their smoothed sizes | like $u$ | `point.t` |
# | $x = \Phi u$ | the image that they build | 48 × 48 | `point.x` |
# | $A$ | from codes to data (no longer lesson 01's codes) | 1,175 × 3,600 | `A` |
# | $g$ | the gradient of $F$ | like $u$ | `point.g` |
#
# $F$ is a smooth bowl, so its minimum is the one place where its gradient vanishes:
#
# $$g(u; D) = A^\top (Au - d) + \alpha\, \operatorname{diag}\!\Big(\frac1t\Big)\, u = 0 . \tag{D10}$$
#
# Here $\operatorname{diag}(1/t)$ is the diagonal matrix of the $1/t_i$, so the last term is just $\alpha u/t$, entry by entry.
#
# ### Exercise 1: the gradient


# %% tags=["exercise"]
def smoothed_gradient(A, d, u, alpha, eps):
    """g of (D10): (codes,). A is (data, codes), d is (data,) and u is (codes,)."""
    ...  # your code goes here


check(smoothed_gradient)

# %% [markdown]
# ## Freeze the weights
#
# (D10) would be linear, if only $t$ did not depend on $u$. So pretend that it does not. Freeze the **weights** $w = \alpha/t$ at the present code, and ask for the change $\delta u$ that satisfies the frozen equation,
# $A^\top(A(u + \delta u) - d) + \operatorname{diag}(w)(u + \delta u) = 0$. The terms without $\delta u$ add up to $g$, which leaves
#
# $$\big(A^\top A + \operatorname{diag}(w)\big)\,\delta u = -g, \qquad w = \frac{\alpha}{t} . \tag{D §3.2}$$
#
# (The paper gives this system no number, so we name it by its section. Note that these weights are not the entries of the code, which we also called weights until now.)
#
# Take the step, compute new weights, and repeat. This is **iteratively reweighted least squares**, or IRLS. Each step solves a least-squares problem in which entry $i$ costs $\tfrac12 w_i u_i^2$. A small entry gets a large weight, which makes it smaller still: that is where sparsity comes from.
#
# Try one unknown, with $A = 1$, $d = 3$, $\alpha = 1$ and $\epsilon$ negligible. At $u = 1$ we have $w = 1$ and $g = -2 + 1 = -1$, so $2\,\delta u = 1$ and $u$ becomes 1.5. Next comes 1.8, then 1.93, on the way to the soft threshold's answer, 2.
#
# There is a second way to read the step. It goes to the bottom of a parabola that has the value and slope of $F$, and the curvature $A^\top A + \operatorname{diag}(w)$. **Newton's method** does the same with the true curvature, so only its weights differ: $w = \alpha t'' = \alpha\epsilon/t^3$.

# %%
def one_unknown(u, d, eps):
    """F, g and both kinds of weight, for A = 1 and alpha = 1."""
    t = np.sqrt(u**2 + eps)
    return 0.5 * (u - d) ** 2 + t, u - d + u / t, {"IRLS": 1 / t, "Newton": eps / t**3}


# %% [markdown]
# **Predict.** Newton's parabola is the better fit near the present $u$. Is its bottom always the better place to go? Try $d = 3$, and then $d = 0.5$.

# %% tags=["figure"]
# Figure: two parabolas
axis = np.linspace(-3, 5, 321)


@slider(u=np.linspace(-2, 3, 21), d=np.linspace(0, 3, 13), eps=np.geomspace(1e-3, 1, 7))
def parabolas(u=1, d=3, eps=0.01):
    value, g, weights = one_unknown(u, d, eps)
    layers = []
    for (name, w), colour in zip(weights.items(), ["blue", "orange"], strict=True):
        landing = u - g / (1 + w)
        layers += [teach.line(axis, value + g * (axis - u) + (1 + w) * (axis - u) ** 2 / 2, name, colour, "--"),
                   teach.points(landing, one_unknown(landing, d, eps)[0], colour=colour)]
    return [
        Plot("The rounded corner", teach.line(axis, np.abs(axis), "absolute value", "grey", ":"), teach.line(axis, np.sqrt(axis**2 + eps), "t", "black"),
             x="u", y="size", xlim=(-1.5, 1.5), ylim=(-0.05, 1.9), width=1),
        Plot("From the square, each method steps to its dot", teach.line(axis, one_unknown(axis, d, eps)[0], "F", "black"), *layers,
             teach.points(u, value, colour="black", marker="s", size=6), x="u", y="objective", xlim=(-2.5, 4.5), ylim=(-1, 8), width=1.8),
    ]


# %% [markdown]
# With $d = 3$, Newton lands almost on the minimum while IRLS goes half way. But Newton's parabola knows nothing of the corner: with $d = 0.5$ it leaps across, and from $u = -0.5$ it lands higher than it began.
#
# The IRLS parabola never dips below $F$, because a square root lies below its tangents: $\sqrt{z} \le t + (z - t^2)/(2t)$. Keep $t$ at its present value, and let $z$ be $u^2 + \epsilon$ for the new $u$. The right side is then a parabola in $u$ of curvature $1/t$, just as IRLS assumes. So, as with ISTA's bound in lesson 01, lowering the parabola must lower $F$.
#
# ### Exercise 2: one step of IRLS


# %% tags=["exercise"]
def reweighted_step(A, d, u, alpha, eps):
    """The code after one full IRLS step from u: (codes,)."""
    ...  # your code goes here


check(reweighted_step)

# %% [markdown]
# ## Look before you step
#
# A **line search** makes any such method safe. It moves to $u + \tau\,\delta u$, trying the lengths $\tau = 1, \tfrac12, \tfrac14, \dots$ in turn. The slope of $F$ along the step is $g^\top \delta u$, which is negative. We accept the first length that delivers a small share of the fall which that slope promises:
#
# $$F(u + \tau\,\delta u) \;\le\; F(u) + 10^{-4}\, \tau\, g^\top \delta u .$$
#
# ### Exercise 3: the line search


# %% tags=["exercise"]
def halving_search(F, u, du, g):
    """The first length of 1, 1/2, 1/4, ... that passes the test above. F is a function."""
    ...  # your code goes here


check(halving_search)

# %% [markdown]
# Here is the whole solver, for any rule that gives weights. `noisy_step` solves the linear system. A `Point` holds a dictionary and codes, and works out $x$, $t$ and $g$ when asked. `problem.but(...)` copies a problem with a setting changed.


# %%
def iterate(problem, weights, steps):
    points = [origin(problem, D)]  # every code is zero
    for _ in range(steps):
        point = points[-1]
        du = noisy_step(point, weights(point))
        points.append(Point(problem, D, point.u + line_search(point, du) * du))
    return points


def irls(point):
    return point.problem.alpha / point.t


def newton(point):
    return point.problem.alpha * point.problem.eps / point.t**3


runs = {alpha: iterate(problem.but(alpha=alpha), irls, 40) for alpha in (0.003, 0.01, 0.03, 0.1)}

# %% [markdown]
# **Predict.** At the start every weight is the same, so the first step has no reason to prefer few atoms. What will it put in the dead pixels?

# %% tags=["figure"]
# Figure: IRLS, step by step
baseline = dl.psnr(dl.tikhonov(J, d, dl.tune_tikhonov(J, d, m)), m)
quality = {alpha: [dl.psnr(point.x, m) for point in run] for alpha, run in runs.items()}


@slider(steps=[1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40], alpha=list(runs))
def reweighting(steps=2, alpha=0.01):
    point = runs[alpha][steps]
    return [
        Picture(point.x, f"{quality[alpha][steps]:.1f} dB", teach.boxes((16, 16), 8), limits=(0, 0.8)),
        Plot("The boxed patch, without atom 0", teach.stems(np.r_[0, point.u[1:, 14]]), x="atom", y="u", ylim=(-1.1, 1.1), width=1.1),
        Plot("Quality", teach.line(range(41), quality[alpha], "IRLS"), teach.rule(y=baseline, label="Tikhonov", colour="green"),
             teach.points(steps, quality[alpha][steps]), x="step", y="PSNR, dB", ylim=(5, 42), width=1),
    ]


# %% [markdown]
# The first steps spread small amounts over many atoms, and leave the dead pixels dark. Reweighting then starves most atoms and feeds a few, and the holes close. (Atom 0, the constant, is too large to plot.) With $\alpha = 0.01$ the cosines suit this wall well enough to beat Tikhonov, though we
# let Tikhonov tune its $\gamma$ on the truth.
#
# Starved entries become tiny, but never exactly zero. That is the price of the rounded corner.
#
# ## Without noise
#
# If the data is exact, we want the smallest code that fits it exactly. This is (D2) again, and we round its corner in the same way:
#
# $$\min_u \;\|u\|_1 \approx \sum_i t_i \tag{D8a}$$
#
# $$\text{subject to} \quad c = Au - d = 0 . \tag{D8b}$$
#
# The gradient $u/t$ need no longer vanish, because most directions are forbidden. It need only be perpendicular to the allowed ones, the null space of $A$. Such a vector is a combination of the rows of $A$, so $u/t = -A^\top \xi$ for some $\xi$, with one entry for each datum.
# These entries are **Lagrange multipliers**. Both conditions together say that the **Lagrangian** $\mathcal{L} = \sum_i t_i + \xi^\top(Au - d)$ has zero derivatives by $u$ and by $\xi$, which we mark with subscripts:
#
# $$\mathcal{L}_u = \operatorname{diag}\!\Big(\frac1t\Big)\, u + A^\top \xi = 0, \qquad \mathcal{L}_\xi = Au - d = 0 . \tag{D9}$$
#
# Freeze the weights as before (with no $\alpha$, they are $w = 1/t$), put in $u + \delta u$ and $\xi + \delta\xi$, and both equations are linear:
#
# $$\begin{pmatrix} \operatorname{diag}(w) & A^\top \\ A & 0 \end{pmatrix} \begin{pmatrix} \delta u \\ \delta\xi \end{pmatrix} = -\begin{pmatrix} \mathcal{L}_u \\ \mathcal{L}_\xi \end{pmatrix} . \tag{D §3.1}$$
#
# This has one solution provided that the rows of $A$ are independent. For images, it is what `dl.noiseless_problem` uses. We try it on lesson 09's small case, $A = (0.5,\, 0.5,\, 0.7)$ and $d = 3.5$, whose answer was $(0, 0, 5)$.


# %%
def exact_fit_step(A, d, u, xi, eps=1e-4):
    t = np.sqrt(u**2 + eps)
    L_u, L_xi = u / t + A.T @ xi, A @ u - d
    matrix = np.block([[np.diag(1 / t), A.T], [A, np.zeros((len(d), len(d)))]])
    return np.split(np.linalg.solve(matrix, -np.concatenate([L_u, L_xi])), [len(u)])  # du, dxi


def exact_fit(A, d, steps):
    u, xi = np.ones(3), np.zeros(1)
    for _ in range(steps):
        du, dxi = exact_fit_step(A, d, u, xi)
        u, xi = u + du, xi + dxi
    return u, xi


A_toy, d_toy = np.array([[0.5, 0.5, 0.7]]), np.array([3.5])

# %% [markdown]
# **Predict.** How many steps will it take to fit the data? And to become sparse? What if the camera sees atom 3 as only a little brighter than the others?


# %% tags=["figure"]
# Figure: the noiseless iteration
@slider(steps=range(26), third_entry_of_A=np.linspace(0.3, 0.9, 13))
def no_noise(steps=1, third_entry_of_A=0.7):
    A = np.array([[0.5, 0.5, third_entry_of_A]])
    u, xi = exact_fit(A, d_toy, steps)
    return [
        Plot(f"A u = {(A @ u)[0]:.2f}, and d = 3.5", teach.bars(dict(zip("123", u, strict=True)), form="%.2f"), x="atom", y="u", ylim=(0, 7)),
        Plot(
            f"(D9) holds when these meet; ξ = {xi[0]:.2f}",
            teach.points(list("123"), u / np.sqrt(u**2 + 1e-4), "u / t", "sky", "s", 13),
            teach.points(list("123"), -A.T @ xi, "−Aᵀξ"),
            x="atom", y="slope", xlim=(-0.5, 2.5), ylim=(-0.15, 3),
        ),
    ]


# %% [markdown]
# The constraint is linear, so one full step satisfies it for good. Sparsity comes slowly: at each step atoms 1 and 2 lose ground to atom 3 by the factor $0.5/0.7$, and the closer the contest, the longer it lasts. At the end the used atom has slope 1, and the others rest
# in the rounded corner, where any smaller slope can be had.
#
# ### A slip in the paper
#
# What should a line search test here? A step toward the constraint may have to *raise* $\sum t$. We need a **merit function**, one number that weighs both aims. As far as our copy can be read, the paper's is the first of these; the standard one is the second:
#
# $$\text{printed:} \quad \sum_i t_i + |\xi^\top c|, \qquad\qquad \text{sound:} \quad \sum_i t_i + \nu\|c\|_1 .$$
#
# The printed one overlooks any misfit perpendicular to $\xi$, and at $\xi = 0$ it overlooks all of it. Now take the sound one. The system's second row says that $A\,\delta u = -c$, so a step of length $\tau$ leaves the misfit $(1 - \tau)c$, and $\|c\|_1$ has the slope $-\|c\|_1$. Its first row says that
# $u/t = -w\,\delta u - A^\top(\xi + \delta\xi)$, and $\delta u^\top$ times that is the slope of $\sum t$. So the merit's slope along the step is
#
# $$-\sum_i w_i\, \delta u_i^2 \;+\; (\xi + \delta\xi)^\top c \;-\; \nu\|c\|_1 ,$$
#
# which is negative whenever the price $\nu$ exceeds every entry of $\xi + \delta\xi$ in size. The library takes 1.1 times the largest.
#
# **Predict.** Our first step, from $u = (1, 1, 1)$ and $\xi = 0$, fits the data exactly. Will the printed merit accept it, or any part of it?

# %%
du_toy, dxi_toy = exact_fit_step(A_toy, d_toy, np.ones(3), np.zeros(1))
lengths = np.linspace(0, 1, 41)
along = 1 + np.outer(lengths, du_toy)  # the code at each length
size, misfit = np.sqrt(along**2 + 1e-4).sum(axis=1), along @ A_toy[0] - 3.5
printed = size + np.abs(lengths * dxi_toy * misfit)
print(f"printed merit: {printed[0]:.2f} before, {printed[-1]:.2f} after;  ξ + δξ = {dxi_toy[0]:.2f}")


# %% tags=["figure"]
# Figure: two merit functions along the first step
@slider(nu=np.linspace(0, 5, 21))
def merits(nu=4):
    return Plot(
        "A line search needs the curve to start downhill",
        teach.line(lengths, printed, "printed", "orange"),
        teach.line(lengths, size + nu * np.abs(misfit), "sound"),
        x="step length τ", y="merit", ylim=(2, 13), width=1.8,
    )


# %% [markdown]
# With $u$ and $\xi$ moving together, the printed merit is higher all along the step than at its start, so the solver would never move. The sound one falls once $\nu$ passes 1.7; our bound, which must cover every case, asks for 3.54.
#
# ## Break it: sharpen the corner
#
# A smaller $\epsilon$ is closer to the true $\ell_1$ norm, so why not make it tiny? We shall race IRLS against Newton, and against a third method that blends them.
#
# Newton's trouble is the slope $u/t$, which flips from $-1$ to $1$ across the corner, so that a linear forecast of it is useless. **Primal-dual Newton** gives the slope an unknown of its own, $v$, tied to $u$ by the gentler equation $tv - u = 0$. A step changes $t$ by about $(u/t)\,\delta u$, so to first order
# the equation becomes $t(v + \delta v) + v\,(u/t)\,\delta u - u - \delta u = 0$, or
#
# $$v + \delta v = \frac{u}{t} + \frac{1 - vu/t}{t}\,\delta u .$$
#
# Put this slope into $A^\top(A(u + \delta u) - d) + \alpha(v + \delta v) = 0$, and out comes the same linear system as ever, with
#
# $$w = \alpha\,\frac{1 - vu/t}{t} .$$
#
# At $v = 0$ these are the IRLS weights. At $v = u/t$ they are Newton's, since $t^2 - u^2 = \epsilon$. We start at $v = 0$ and keep $v$ between $-1$ and $1$, so the method begins with care and ends with speed. It is `dl.newton_steps`, and the default of `dl.reconstruct`.
#
# **Predict.** We measure the largest entry of $|g|/\alpha$, which is zero at the solution. Which method suffers most as $\epsilon$ falls?

# %%
races = {}
for eps in (1e-8, 1e-6, 1e-4, 1e-2):
    sharper = problem.but(eps=eps)
    races[eps] = {
        "IRLS": iterate(sharper, irls, 40),
        "Newton": iterate(sharper, newton, 40),
        "primal-dual": [state.point for state in dl.take(dl.newton_steps(sharper, D), 41)],
    }


# %% tags=["figure"]
# Figure: three kinds of weight
@slider(eps=list(races))
def race(eps=1e-2):
    x = races[eps]["primal-dual"][-1].x
    curves = [
        teach.line(range(len(run)), [point.violation for point in run], name, colour)
        for (name, run), colour in zip(races[eps].items(), ["blue", "orange", "green"], strict=True)
    ]
    return [
        Picture(x, f"The solution: {dl.psnr(x, m):.1f} dB", limits=(0, 0.8)),
        Plot("Distance from g = 0", *curves, x="step", y="largest |g| / α", log="y", xlim=(0, 40), ylim=(1e-10, 1e4), width=1.7),
    ]


# %% [markdown]
# With a blunt corner all three converge, but the picture is poor: most entries lie in the rounded part, where the penalty is just a square. With a sharp one, IRLS crawls, and Newton's steps are so wild that the line search leaves almost nothing of them.
# Primal-dual Newton gets below $10^{-6}$ within 25 steps every time.
#
# The paper uses IRLS, and reports neither its $\epsilon$ nor its number of steps. For a picture, IRLS is enough. But the next lesson's derivatives assume that $g = 0$, and for that we want the faster method.
#
# ## Summary
#
# - Rounding $|u|$ to $\sqrt{u^2 + \epsilon}$ turns the forward problem into a smooth equation, $g(u; D) = 0$.
# - IRLS, Newton and primal-dual Newton all solve $(A^\top A + \operatorname{diag}(w))\,\delta u = -g$. Only $w$ differs, and only Newton's $w$ gives the true derivative of $g$.
# - An exact fit adds a Lagrange multiplier for each datum, and its line search needs a merit function.
#
# [Lesson 11](11-differentiating-a-solver.py) differentiates $g = 0$ to find out how the atoms should change.
#
# ### Open exercise: a smaller system
#
# Our system has one unknown for each code entry, but there are far fewer data. With $W = \operatorname{diag}(w)$, **Woodbury's identity** trades one size for the other:
#
# $$(A^\top A + W)^{-1} = W^{-1} - W^{-1}A^\top \big(I + A W^{-1} A^\top\big)^{-1} A W^{-1} .$$
#
# Use it to find $\delta u$, as the library does. Then time both ways for a random $A$ with 100 rows and 2,000 columns. For the wall, which entries of $AW^{-1}A^\top$ are zero, and how would you profit from that?


# %% tags=["exercise"]
def woodbury_direction(A, w, g):
    """The du that solves (A.T @ A + diag(w)) du = -g, from a system with only len(A) unknowns."""
    ...  # your code goes here


check(woodbury_direction)
