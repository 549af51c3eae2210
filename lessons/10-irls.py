# %% [markdown]
# # 10 · Can least squares find a sparse code?
#
# **Iteratively reweighted least squares** · 45 minutes · needs [09 Inverse problems and risk](09-inverse-problems.py) · next: [11 Differentiating a solver](11-differentiating-a-solver.py)
#
# By the end you can
#
# 1. turn the forward problem into a smooth equation, and solve it by repeated least squares;
# 2. explain why this method is safe but slow, and how one change of weights makes it fast;
# 3. fit the data exactly, with a Lagrange multiplier.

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
# Lesson 01 found sparse codes with a threshold. This piece of a brick wall, seen by a camera with half of its pixels dead, was repaired without one, by solving a linear system twenty times.
#
# Why do we want another solver? To design a dictionary, we must know how the code changes when an atom does. If the code solves a smooth *equation*, we can differentiate that equation and find out. Only the corner of $|u|$ stands in the way.
#
# ## Round the corner
#
# Choose a small $\epsilon > 0$, and replace the absolute value of each entry $u$ of the code by a smooth size $t$. Here it is, with its slope and its curvature:
#
# $$t = \sqrt{u^2 + \epsilon}, \qquad t' = \frac{u}{t}, \qquad t'' = \frac{\epsilon}{t^3} .$$

# %% tags=["figure"]
# Figure: the rounded corner
near = np.linspace(-1.5, 1.5, 601)
sizes = {(f"ε = {eps}", colour): np.sqrt(near**2 + eps) for eps, colour in {0.1: "orange", 0.001: "blue"}.items()}
teach.show(
    Plot("The size", *(teach.line(near, t, *look) for look, t in sizes.items()),
         teach.line(near, np.abs(near), "|u|", "black", ":"), x="u", y="t"),
    Plot("Its slope", *(teach.line(near, near / t, *look) for look, t in sizes.items()),
         teach.line(near, np.sign(near), "sign", "black", ":"), x="u", y="u / t"),
    height=3,
)

# %% [markdown]
# Far from zero, $t$ is almost $|u|$, and its slope is almost the sign of $u$. Within about $\sqrt\epsilon$ of zero, the slope passes smoothly from $-1$ to $1$.
#
# Lesson 09 built the image as $x = \Phi u$ and photographed it with $J$. Call the two steps together $A = J\Phi$. Then the objective (D1) becomes
#
# $$F(u) = \tfrac12\|Au - d\|_2^2 + \alpha \sum_i t_i .$$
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
#
# Compute $t$ first. You need no diagonal matrix.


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
# The paper gives this system no number, so we name it by its section. From here on, "weights" means $w$, and we speak of the *entries* of a code.
#
# Take the step, compute new weights, and repeat. This is **iteratively reweighted least squares**, or IRLS. The frozen equation is that of a least-squares problem in which entry $i$ costs $\tfrac12 w_i u_i^2$. A small entry gets a large weight, which makes it smaller still: that is where sparsity comes from.
#
# Try one unknown, with $A = 1$, $d = 3$, $\alpha = 1$ and $\epsilon$ negligible. At $u = 0.5$ we have $w = 2$ and $g = -2.5 + 1 = -1.5$. So $3\,\delta u = 1.5$, and $u$ becomes 1. Next come 1.5, 1.8 and 1.93, on the way to the soft threshold's answer, 2.
#
# Why not allow for the change in $t$? The true derivative of $\alpha u/t$ is $\alpha t''$, so a small step changes $g$ by $\big(A^\top A + \operatorname{diag}(\alpha t'')\big)\,\delta u$. Asking that change to cancel $g$ is **Newton's method**. It is the same system, with other weights:
#
# $$w = \frac{\alpha\epsilon}{t^3} .$$
#
# Either way, we replace $\alpha t$ by a parabola with the same value and slope, and with curvature $w$. Then we step to the minimum of the result.

# %%
def one_unknown(u, d, eps):
    """F, g and both kinds of weight, for A = 1 and alpha = 1."""
    t = np.sqrt(u**2 + eps)
    return 0.5 * (u - d) ** 2 + t, u - d + u / t, {"IRLS": 1 / t, "Newton": eps / t**3}


# %% [markdown]
# **Predict.** Newton's parabola is the better fit near the present $u$. Does it always lead to the better place? Lower $d$ to find out.

# %% tags=["figure"]
# Figure: two parabolas
axis = np.linspace(-3, 5, 321)


@slider(d=np.linspace(0, 3, 13), u=np.linspace(-0.5, 3, 15))
def parabolas(d=3, u=0.5):
    value, g, weights = one_unknown(u, d, 0.01)
    t, step, stand_ins, models = np.sqrt(u**2 + 0.01), axis - u, [], []
    for (name, w), colour in zip(weights.items(), ["blue", "orange"], strict=True):
        landing = u - g / (1 + w)
        stand_ins.append(teach.line(axis, t + u / t * step + w * step**2 / 2, name, colour, "--"))
        models += [teach.line(axis, value + g * step + (1 + w) * step**2 / 2, name, colour, "--"),
                   teach.points(landing, one_unknown(landing, d, 0.01)[0], colour=colour)]
    return [
        Plot("Two stand-ins for t", teach.line(axis, np.sqrt(axis**2 + 0.01), "t", "black"), *stand_ins,
             teach.points(u, t, colour="black", marker="s", size=6), x="u", y="size", xlim=(-2, 3.3), ylim=(-1.5, 4), width=1.2),
        Plot("From the square, each method steps to its dot", teach.line(axis, one_unknown(axis, d, 0.01)[0], "F", "black"), *models,
             teach.points(u, value, colour="black", marker="s", size=6), x="u", y="objective", xlim=(-2, 4.3), ylim=(-0.8, 8), width=1.7),
    ]


# %% [markdown]
# With $d = 3$, Newton lands almost on the minimum, while IRLS goes a third of the way. But Newton's parabola is nearly a straight line, and knows nothing of the corner. With $d = 0.5$ or less it leaps across, and lands higher than it began.
#
# The IRLS parabola never dips below $t$. To see why, multiply out $(t_\text{new} - t)^2 \ge 0$ and divide by $2t$:
#
# $$t_\text{new} \;\le\; \frac{t_\text{new}^2 + t^2}{2t} \;=\; \frac{u_\text{new}^2}{2t} + \text{constant} .$$
#
# Times $\alpha$, the right side is the IRLS cost $\tfrac12 w\, u_\text{new}^2$. So, as with ISTA's bound in lesson 01, lowering the stand-in must lower $F$.
#
# ### Exercise 2: one step of IRLS
#
# Solve (D §3.2) with `np.linalg.solve`, and take the step.


# %% tags=["exercise"]
def reweighted_step(A, d, u, alpha, eps):
    """The code after one full IRLS step from u: (codes,)."""
    ...  # your code goes here


check(reweighted_step)

# %% [markdown]
# ## Look before you step
#
# A **line search** stops a method from landing higher than it began. It moves to $u + \tau\,\delta u$, trying the lengths $\tau = 1, \tfrac12, \tfrac14, \dots$ in turn. The slope of $F$ along the step is $g^\top \delta u$, which is negative. We accept the first length that delivers a small share of the fall which that slope promises:
#
# $$F(u + \tau\,\delta u) \;\le\; F(u) + 10^{-4}\, \tau\, g^\top \delta u .$$
#
# ### Exercise 3: the line search
#
# Halve the length for as long as the test fails.


# %% tags=["exercise"]
def halving_search(F, u, du, g):
    """The first length of 1, 1/2, 1/4, ... that passes the test above. F is a function."""
    ...  # your code goes here


check(halving_search)

# %% [markdown]
# Here is the whole solver, for any rule that gives weights. The library's `noisy_step` solves (D §3.2), and its `line_search` is exercise 3. A `Point` holds a dictionary and codes, and works out $x$, $t$ and $g$ when asked. `problem.but(...)` copies a problem with one setting changed.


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
# **Predict.** We are back at the wall, with every code at zero, so every weight is the same. Will the first steps use few atoms or many?

# %% tags=["figure"]
# Figure: IRLS, step by step
baseline = dl.psnr(dl.tikhonov(J, d, dl.tune_tikhonov(J, d, m)), m)
quality = {alpha: [dl.psnr(point.x, m) for point in run] for alpha, run in runs.items()}


@slider(steps=[1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40], alpha=list(runs))
def reweighting(steps=3, alpha=0.01):
    point = runs[alpha][steps]
    return [
        Picture(point.x, f"{quality[alpha][steps]:.1f} dB", teach.boxes((16, 16), 8), limits=(0, 0.8)),
        Plot("The code of the boxed patch", teach.stems(np.r_[0, point.u[1:, 14]]), x="atom", y="entry of u", ylim=(-1.2, 1.2), width=1.1),
        Plot("Quality", teach.line(range(41), quality[alpha], "IRLS"), teach.rule(y=baseline, label="Tikhonov", colour="green"),
             teach.points(steps, quality[alpha][steps]), x="step", y="PSNR, dB", ylim=(5, 42), width=1),
    ]


# %% [markdown]
# At $u = 0$ the weights are as large as they can be, so the first step is timid and its picture nearly black. The next few spread small amounts over many atoms. Reweighting then starves most atoms and feeds a few, and the holes close. (We leave out atom 0, the constant, which is too large to plot.)
#
# With $\alpha = 0.01$, cosines suit this wall well enough to beat Tikhonov, even though we tuned its $\gamma$ on the truth.
# Starved entries become tiny, but never exactly zero. That is the price of the rounded corner.
#
# ## Break it: sharpen the corner
#
# A smaller $\epsilon$ is closer to the true $\ell_1$ norm, so why not make it tiny? We shall race IRLS against Newton, and against a third method that blends them.
#
# Newton's trouble is the slope $u/t$. As our plot of it showed, it all but jumps from $-1$ to $1$, and a straight line forecasts a jump badly. **Primal-dual Newton** treats the slope as a second unknown, $v$, and ties it to $u$ by the gentler equation $tv = u$. After a step we want
#
# $$(t + \delta t)(v + \delta v) = u + \delta u, \qquad \text{where} \quad \delta t \approx \frac{u}{t}\,\delta u .$$
#
# Drop the tiny product $\delta t\,\delta v$, and solve for the new slope:
#
# $$v + \delta v = \frac{u}{t} + \frac{1 - vu/t}{t}\,\delta u .$$
#
# Put this in place of $u/t$ in (D10), with $u + \delta u$ in the misfit. Out comes (D §3.2) once more, with the weights
#
# $$w = \alpha\,\frac{1 - vu/t}{t} .$$
#
# At $v = 0$ these are the IRLS weights. At $v = u/t$ they are Newton's, since $t^2 - u^2 = \epsilon$. We start at $v = 0$, and update $v$ after each step, keeping it between $-1$ and $1$. So the method begins with care and ends with speed. It is `dl.newton_steps`, and `dl.reconstruct` uses it.
#
# **Predict.** We plot the largest entry of $|g|/\alpha$, which is zero at the solution. Which method suffers most as $\epsilon$ falls?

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
# ## Without noise
#
# If the data is exact, we want the smallest code that fits it exactly. This is (D2) again, and we round its corner in the same way:
#
# $$\min_u \;\|u\|_1 \approx \sum_i t_i \tag{D8a}$$
#
# $$\text{subject to} \quad c = Au - d = 0 . \tag{D8b}$$
#
# Take two atoms that the camera sees as $A = (0.5,\, 0.7)$, and $d = 3.5$. The codes that fit lie on a line, and we may move only along it. So the gradient of $\sum t$, which is $u/t$, need not vanish at the minimum. It need only be **perpendicular to the line**, so that sliding either way gains nothing.
#
# The row of $A$ is perpendicular to that line too, so $u/t$ must be a multiple of it. With more data, $u/t$ must be a combination of the rows: $u/t = -A^\top \xi$. The numbers $\xi$, one for each datum, are called **Lagrange multipliers**.
#
# There is a handy way to remember this. Add the constraint, times its multipliers, to the objective. The sum is the **Lagrangian**:
#
# $$\mathcal{L} = \sum_i t_i + \xi^\top(Au - d) .$$
#
# Our two conditions say that its derivatives by $u$ and by $\xi$, marked with subscripts, are zero:
#
# $$\mathcal{L}_u = \operatorname{diag}\!\Big(\frac1t\Big)\, u + A^\top \xi = 0, \qquad \mathcal{L}_\xi = Au - d = 0 . \tag{D9}$$
#
# Freeze the weights as before; with no $\alpha$, they are $w = 1/t$. Put in $u + \delta u$ and $\xi + \delta\xi$, and both equations are linear:
#
# $$\begin{pmatrix} \operatorname{diag}(w) & A^\top \\ A & 0 \end{pmatrix} \begin{pmatrix} \delta u \\ \delta\xi \end{pmatrix} = -\begin{pmatrix} \mathcal{L}_u \\ \mathcal{L}_\xi \end{pmatrix} . \tag{D §3.1}$$
#
# This has exactly one solution, provided that the rows of $A$ are independent. For images, `dl.noiseless_problem` takes the place of `dl.noisy_problem`.


# %%
def exact_fit_step(A, d, u, xi, eps=0.01):
    t = np.sqrt(u**2 + eps)
    L_u, L_xi = u / t + A.T @ xi, A @ u - d
    matrix = np.block([[np.diag(1 / t), A.T], [A, np.zeros((len(d), len(d)))]])
    return np.split(np.linalg.solve(matrix, -np.concatenate([L_u, L_xi])), [len(u)])  # du, dxi


def exact_fit(A, d, steps):
    """The code after each step, one in each row."""
    codes, xi = [np.ones(2)], np.zeros(1)
    for _ in range(steps):
        du, dxi = exact_fit_step(A, d, codes[-1], xi)
        codes, xi = [*codes, codes[-1] + du], xi + dxi
    return np.array(codes)


A_toy, d_toy = np.array([[0.5, 0.7]]), np.array([3.5])

# %% [markdown]
# **Predict.** We start at $u = (1, 1)$. How many steps will it take to fit the data? And to become sparse? What if atom 2 is only a little brighter than atom 1?


# %% tags=["figure"]
# Figure: the noiseless iteration
@slider(height=4, steps=range(21), second_entry_of_A=np.linspace(0.55, 0.9, 8))
def no_noise(steps=1, second_entry_of_A=0.7):
    A = np.array([[0.5, second_entry_of_A]])
    codes = exact_fit(A, d_toy, 20)
    u = codes[steps]
    across = u[:, None] + np.outer(A / np.linalg.norm(A), [0, 2.6])
    return [
        Plot("The arrow is the gradient u / t",
             teach.line([-7, 7], [7 / second_entry_of_A, 0], "A u = d", "black"), teach.line(*across, "perpendicular", "grey", ":"),
             teach.arrows(1.5 * u / np.sqrt(u**2 + 0.01), colour="red", start=u),
             teach.points(*codes[:steps].T, colour="red", size=3.9), teach.points(*u),
             x="u₁", y="u₂", xlim=(-0.6, 7.4), ylim=(0, 8), equal=True),
        Plot("u = ({:.2f}, {:.2f})".format(*u),
             teach.line(range(21), codes[:, 0], "u₁", style="o-"), teach.line(range(21), codes[:, 1], "u₂", "orange", "o-"), teach.rule(x=steps),
             lambda ax: ax.locator_params(axis="x", nbins=5), x="step", y="entry of u", ylim=(-0.2, 6.5)),
    ]


# %% [markdown]
# The constraint is linear, so one full step lands on the line for good. Sparsity comes slowly: at each step $u_1/u_2$ shrinks by a factor of about $0.5/0.7$, and the closer the contest, the longer it lasts. Only when $u_1$ enters the rounded corner does its slope fall below 1, and the arrow swing round to the perpendicular.
#
# ### A slip in the paper
#
# What should a line search test here? Our first step had to *raise* $\sum t$ to reach the line. We need a **merit function**: one number that weighs a small code against a small misfit $c$. As far as our copy can be read, the paper's is the first of these. The standard one is the second, with a price $\nu$ on the misfit:
#
# $$\text{printed:} \quad \sum_i t_i + |\xi^\top c|, \qquad\qquad \text{sound:} \quad \sum_i t_i + \nu\|c\|_1 .$$
#
# The printed one overlooks any misfit perpendicular to $\xi$, and at $\xi = 0$ it overlooks all of it. For the sound one, find the slope of each term along the step.
#
# - The second row of (D §3.1) says that $A\,\delta u = -c$. So a step of length $\tau$ leaves the misfit $(1 - \tau)c$, and $\nu\|c\|_1$ has the slope $-\nu\|c\|_1$.
# - The first row says that $u/t = -\operatorname{diag}(w)\,\delta u - A^\top(\xi + \delta\xi)$. Multiply by $\delta u^\top$ to get the slope of $\sum t$, which is $-\sum_i w_i\, \delta u_i^2 + (\xi + \delta\xi)^\top c$.
#
# Only the very last term can be positive, and $-\nu\|c\|_1$ outweighs it if $\nu$ exceeds every entry of $|\xi + \delta\xi|$. The library takes 1.1 times the largest.
#
# **Predict.** Our first step starts from $\xi = 0$. Will the printed merit accept it, or any part of it?

# %%
du_toy, dxi_toy = exact_fit_step(A_toy, d_toy, np.ones(2), np.zeros(1))
lengths = np.linspace(0, 1, 41)
along = 1 + np.outer(lengths, du_toy)  # the code at each length
size, misfit = np.sqrt(along**2 + 0.01).sum(axis=1), along @ A_toy[0] - 3.5
printed = size + np.abs(lengths * dxi_toy * misfit)
print(f"ξ + δξ = {dxi_toy[0]:.1f}")


# %% tags=["figure"]
# Figure: two merit functions along the first step
@slider(nu=np.linspace(0, 5, 21))
def merits(nu=4):
    return Plot(
        "A line search needs the curve to start downhill",
        teach.line(lengths, printed, "printed", "orange"),
        teach.line(lengths, size + nu * np.abs(misfit), "sound"),
        x="step length τ", y="merit", ylim=(0, 14), width=1.8,
    )


# %% [markdown]
# The printed merit is higher all along the step than at its start, so the solver would never move. The sound one falls once $\nu$ passes 1.6. Our rule, which must cover every case, asks for more than 4.7.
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
# Use it to solve (D §3.2), as the library does. $W^{-1}$ is only a division by $w$. Then time both ways for a random $A$ with 100 rows and 2,000 columns. On the wall, pixels of different patches share no code entries: what does that do to $AW^{-1}A^\top$?


# %% tags=["exercise"]
def woodbury_direction(A, w, g):
    """The du that solves (A.T @ A + diag(w)) du = -g, from a system with only len(A) unknowns."""
    ...  # your code goes here


check(woodbury_direction)
