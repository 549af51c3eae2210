# %% [markdown]
# # 15 · What does it take to beat the baselines?
#
# **Beating the baselines** · 45 minutes · needs [11 Differentiating a solver](11-differentiating-a-solver.py) · previous: [14 Design on real images](14-design-on-real-images.py) · next: [16 Your own images](16-your-own-images.py)
#
# By the end you can
#
# 1. explain the changes that turn paper D's tie with Tikhonov into a clear win, and say where it is still a tie;
# 2. train for a loss of your own, and through a sensor that is not linear;
# 3. design a dictionary for any operator that you can write as a matrix.
#
# This lesson trains five dictionaries, so **Run All** takes about half a minute.

# %%
from dataclasses import replace

import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments import scenes
from dlkit.inverse.design import estimators
from dlkit.inverse.design.sensor import sensor_weights
from dlkit.teach import Picture, Plot, check, slider

J = dl.Average(4)
model = dl.design([scenes.rendered_text(320, seed=0)], J, noise=0.01, steps=200)  # the default is 500 steps

page = scenes.rendered_text(112, seed=1)  # other words, which training never saw
data = dl.observe(J, page, 0.01)
found = {name: model.baseline(name, data) for name in ("TV", "ordinary dictionary")}
found["designed dictionary"] = model.recover(data)


# %% tags=["figure"]
# Figure: text, from one sixteenth as many numbers
def scored(x, truth, name, limits=(0, 1)):
    return Picture(x, f"{name}\n{dl.psnr(x, truth):.1f} dB", limits=limits)


teach.show(Picture(page, "True image"), Picture(data, "Data: 4 × 4 means"), *(scored(x, page, name) for name, x in found.items()), height=2.7)

# %% [markdown]
# So far, a trained dictionary has mostly just drawn level with Tikhonov. This one, from `dl.design`, brings back thin
# strokes where the data has only smudges, though many letters are still in doubt. It faces four baselines, each tuned
# on the same examples:
#
# - **spline**: smooth interpolation between the data, as when you enlarge a photograph;
# - **Tikhonov**, from lesson 09;
# - **TV**, total variation, which charges for the absolute differences between neighbours instead of their squares,
#   and so spares edges;
# - an **ordinary dictionary**, learned as in lesson 03, with no knowledge of $J$.
#
# On this page TV is the best of the first three, and the designed dictionary beats it by more than 1 dB. The
# objective is still the empirical risk (D7), and the gradient is still lesson 11's adjoint. Three things have changed
# around them: the atoms may have any length, the patches are large and solved separately, and no example is seen
# twice.
#
# ## An atom has two jobs
#
# Take two pixels, $m = (3, 1)$, and let $J$ average them, so that the data is $d = 2$. Let $D$ be a single atom, and
# $b = JD$ what the camera sees of it. The code minimises $\tfrac12(bu - d)^2 + \alpha|u|$, so as in lesson 09
#
# $$u = \frac{bd - \alpha}{b^2}, \qquad x = Du .$$
#
# Take $\alpha = \tfrac12$. The flat atom $(1, 1)$ has $b = 1$ and $u = 1.5$, which gives $x = (1.5, 1.5)$. The tilted
# atom $(1.5, 0.5)$ has the same $b$, and so the same code, but it gives $x = (2.25, 0.75)$. Below, the atom is
# $\text{scale} \times (1 + \text{tilt},\; 1 - \text{tilt})$.
#
# **Predict.** The data cannot tell one tilt from another. Can the loss $\tfrac12\|x - m\|_2^2$? And what will
# doubling the scale do?

# %%
def two_pixels(tilt, scale):
    D = scale * np.array([1 + tilt, 1 - tilt])
    b = D.mean()
    u = (b * 2 - 0.5) / b**2
    return D * u


# %% tags=["figure"]
# Figure: what the data sees of an atom, and what it does not
tilts = np.linspace(-0.25, 1, 11)


@slider(height=3.9, tilt=tilts, scale=[0.5, 1, 2, 4, 8])
def two_jobs(tilt=0, scale=1):
    losses = [np.sum((two_pixels(t, scale) - [3, 1]) ** 2) / 2 for t in tilts]
    x = two_pixels(tilt, scale)
    return [
        Plot(
            f"The estimate is ({x[0]:.2f}, {x[1]:.2f})",
            teach.line([0, 4], [4, 0], "fits the data", "grey", "--"),
            teach.line([0, 9 * x[0]], [0, 9 * x[1]], "along the atom", "sky"),
            teach.points(3, 1, "truth m", "green", "*", 14),
            teach.points(*x, "estimate x"),
            x="pixel 1", y="pixel 2", xlim=(0, 4.2), ylim=(-0.2, 3), equal=True,
        ),
        Plot(
            "The loss at this scale",
            teach.line(tilts, losses),
            teach.points(tilt, np.interp(tilt, tilts, losses)),
            x="tilt", y="loss", ylim=(-0.1, 3),
        ),
    ]


# %% [markdown]
# The tilt moves the estimate parallel to the dashed line, where the data has no say but the loss has. So an atom has
# two jobs. The part that $J$ sees **recognises** a pattern in the data, and the part that $J$ cannot see **draws**
# the missing detail.
#
# The scale moves the estimate toward the line, because a longer atom needs a smaller code and pays less penalty. In
# lesson 03 that was a loophole, and we have held every length at one since. But our loss contains no penalty to cheat
# on, and an atom that grows too long is punished for fitting noise. So now we set the lengths free, which gives each
# atom a penalty of its own.
#
# ## Large patches, each on its own
#
# To recognise a letter, an atom must see a good part of it. Through 4 × 4 means, the paper's 4 × 8 atoms see just two
# numbers. Ours are 20 × 20, and see 25. Here are eight of them.

# %% tags=["figure"]
# Figure: the two jobs of eight designed atoms
longest = model.atoms[:, np.argsort(-np.linalg.norm(model.atoms, axis=0))[:8]]
as_seen = np.array([np.kron(J(atom.reshape(20, 20)), np.ones((4, 4))).ravel() for atom in longest.T]).T
teach.show(
    [teach.atoms(as_seen, "What an atom recognises: its 25 block means", columns=8, width=2.4)],
    [teach.atoms(longest, "What it then draws: its 400 pixels", columns=8, width=2.4)],
)

# %% [markdown]
# Each turns a smudge into a piece of a letter, or its negative. A new patch starts every 4 pixels. With so much
# overlap, the paper's one **coupled** problem for all the patches would be very slow. So we work **patchwise**: each
# patch gets a small problem of its own, from the data beneath it.
#
# $$\min_u \; \tfrac12\|r\|_2^2 + \alpha \sum_k t_k, \qquad r = Au - (d - \mu), \qquad x = Du + \mu .$$
#
# | symbol | meaning, for one patch | shape here |
# |---|---|---|
# | $d$, $\mu$ | its data, and their mean (no longer lesson 12's damping) | 25, a number |
# | $D$, $u$ | the atoms, and its code | 400 × 128, 128 |
# | $B$ | the camera $J$, cut down to one patch | 25 × 400 |
# | $A = BD$ | the atoms as the camera sees them | 25 × 128 |
# | $r$ | the residual in the data | 25 |
# | $t = \sqrt{u^2 + \epsilon}$ | lesson 10's rounded absolute values | 128 |
# | $x$ | the recovered patch | 400 |
#
# The mean $\mu$ carries the brightness, so the atoms need only supply contrast. We take a large $\epsilon$, with
# which Newton's method needs only about five steps. Finally the patches are averaged into an image, each counting
# most at its middle.
#
# ### The gradient
#
# Follow lesson 11, for one patch. Let $e$ be the gradient of the loss by $x$; for a patch judged alone by squared
# error, $e = x - m$. The code satisfies $g = A^\top r + \alpha u/t = 0$. Its derivative is
# $g_u = A^\top A + \operatorname{diag}(w)$, with Newton's weights $w = \alpha\epsilon / t^3$. So the multipliers come
# from
#
# $$\big(A^\top A + \operatorname{diag}(w)\big)\,\lambda = -D^\top e . \tag{D12a}$$
#
# Now differentiate the Lagrangian, $\text{loss} + \lambda^\top g$, by $D$. The loss gives $e\,u^\top$. In
# $\lambda^\top g$, only $(A\lambda)^\top r$ involves the atoms, and it holds $A$ twice, so its derivative by $A$ is
# $r\,\lambda^\top + A\lambda\,u^\top$. Since $A = BD$, a factor $B^\top$ turns that into a derivative by $D$:
#
# $$\mathcal{L}_D = \underbrace{e\,u^\top}_{\text{draw better}} + \underbrace{B^\top\big(r\,\lambda^\top + A\lambda\,u^\top\big)}_{\text{recognise better}} . \tag{D12b}$$
#
# The two terms are the two jobs. The second begins with $B^\top$, so it changes only what the camera sees.
#
# ### Exercise 1: the gradient from one patch
#
# Solve (D12a) for $\lambda$, and return (D12b). A column times a row, such as $e\,u^\top$, is `np.outer`.


# %% tags=["exercise"]
def gradient_from_patch(B, D, u, r, e, w):
    """The loss's gradient by D: (pixels, atoms). r is (data,), e is (pixels,), u and w (atoms,)."""
    ...  # your code goes here


check(gradient_from_patch)

# %% [markdown]
# The library does this for many patches at once, with the derivatives that lesson 11 built.

# %%
teach.source(estimators.patchwise_gradient)

# %% [markdown]
# ## Never the same example twice
#
# The paper fits one fixed set of examples with one draw of noise. Our dictionary has 51,200 numbers, enough to learn
# such a set by heart. So every step cuts two **fresh crops** from random places in the examples, and simulates their
# data with **fresh noise**. Even a shift of one pixel gives new data, because the 4 × 4 blocks then fall differently.
#
# Training starts from atoms learned as in lesson 03. It steps along a running mean of these gradients, evened out so
# that rare patterns are learned as fast as common ones. A piece of the examples is held out for validation, which
# tunes the baselines and picks the best dictionary at the end. A fitted model draws its own history.

# %% tags=["figure"]
# Figure: the fitted model
model

# %% [markdown]
# On the right, the ordinary dictionary has a small head start, because its settings are tuned for it alone. Training
# passes it within a hundred steps.
#
# ## Break it: other images, other noise
#
# **Predict.** This dictionary is a specialist in black letters with noise of 0.01. What will it make of twenty times
# the noise? And of a cat?

# %%
subjects = {"text": page, "cat": scenes.cat()[64:176, 32:144]}
noises = [0.01, 0.03, 0.1, 0.2]
trials = {}
for subject, truth in subjects.items():
    for noise in noises:
        d = dl.observe(J, truth, noise)
        trials[subject, noise] = model.recover(d), dl.spline(J, d)


# %% tags=["figure"]
# Figure: the text dictionary away from home
@slider(noise=noises, subject=list(subjects))
def away_from_home(noise=0.01, subject="text"):
    truth, (ours, spline) = subjects[subject], trials[subject, noise]
    return [Picture(truth, "True image"), scored(ours, truth, "Designed for text"), scored(spline, truth, "Spline")]


# %% [markdown]
# With much more noise than it was trained for, it takes the noise for ink. On the cat it draws upright strokes that
# are not there. In both cases it loses to a plain spline. A designed dictionary puts in the detail that its examples
# had, so **a sharp result is no proof of a true one**.
#
# ## Where it only ties, and other losses
#
# The cat deserves a dictionary of its own. We train a small one on the lower part of the photograph, and test it on
# the upper part.
#
# We also train a second, for another idea of "better". The loss enters the gradient only through $e$, so `dl.design`
# accepts any function that returns a loss and its gradient by the image. `dl.edge_loss` compares the differences
# between neighbouring pixels, instead of the pixels themselves.
#
# **Predict.** Will the cat's own dictionary beat the baselines as clearly as the text's did?

# %%
fur, face = scenes.cat()[128:], scenes.cat()[:128, :160]
small = {"noise": 0.01, "patch": 12, "n_atoms": 32, "steps": 80, "augmentation": "flips"}
for_pixels = dl.design([fur], J, **small)
for_edges = dl.design([fur], J, loss=dl.edge_loss, **small)

blocks = dl.observe(J, face, 0.01)
guesses = {
    name: for_pixels.baseline(name, blocks)
    for name in ("spline", "Tikhonov", "TV", "ordinary dictionary")
}
guesses |= {
    "designed for squared error": for_pixels.recover(blocks),
    "designed for edges": for_edges.recover(blocks),
}
teach.Table([
    {"method": name, "PSNR, dB": f"{dl.psnr(x, face):.2f}", "edge loss": f"{dl.edge_loss(x, face)[0]:.1f}"}
    for name, x in guesses.items()
])

# %% [markdown]
# It is a tie. Designed for squared error, the dictionary is within 0.2 dB of Tikhonov. Training for edges has cost
# a little PSNR, and has not noticeably lowered the edge loss. Fine fur is close to random, so the means of 4 × 4 blocks hold almost no hint of it, and no
# loss can ask for what the data does not hold. Design pays where detail can be **predicted** from the data: in
# letters, in bricks, in one organ scanned again and again.
#
# ### Exercise 2: a loss that forgives outliers
#
# Squared error lets a few large errors drown all the small ones. The loss $\sum_i \sqrt{(x_i - m_i)^2 + 0.05^2}$,
# summed over the pixels, grows only linearly. Return its value and its gradient, and you can pass your function to
# `dl.design` as `loss=`. A wrong gradient would quietly spoil training, so `dl.design` first tests it by finite
# differences.


# %% tags=["exercise"]
def forgiving_loss(x, m):
    """The value of that loss, and its gradient by x, which has the shape of x."""
    ...  # your code goes here


check(forgiving_loss)

# %% [markdown]
# ## A sensor that saturates
#
# Paper D says that its method also suits a nonlinear $J$, but never tries one. Let each block mean $z$ pass through a
# sensor that cannot exceed a level $z_\text{max}$. Its reading is $s(z) = z_\text{max} \tanh(z / z_\text{max})$, and
# one datum's misfit becomes $\tfrac12 (s(z) - d)^2$.
#
# Our gradient uses only two facts about the misfit: its slope by $z$, which was the residual $r$, and its curvature,
# which was 1. Now they are
#
# $$r = s'(z)\,\big(s(z) - d\big), \qquad c = s'(z)^2 + \big(s(z) - d\big)\, s''(z) .$$
#
# So use this $r$, and weight each datum by its $c$: $A^\top A$ in (D12a) becomes $A^\top \operatorname{diag}(c)\, A$,
# and $A\lambda$ in (D12b) becomes $\operatorname{diag}(c)\, A\lambda$.

# %%
teach.source(sensor_weights)

# %% [markdown]
# A common short cut, the **Gauss–Newton** method, drops the second term of $c$.
#
# **Predict.** The datum is the reading at $z = 0.3$. Where will the two versions of $c$ agree? Can either be
# negative?

# %% tags=["figure"]
# Figure: a saturating sensor, and the curvature of its misfit
zs = np.linspace(0, 1.2, 121)


@slider(height=3.9, z_max=np.geomspace(0.3, 4.8, 9))
def saturation(z_max=0.6):
    s, slope, bend = dl.Saturation(z_max)(zs)
    miss, true_z = s - s[30], teach.rule(x=0.3)
    return [
        Plot("The reading", teach.line(zs, zs, "linear", "grey", ":"), teach.line(zs, s, "s(z)"), true_z,
             x="z", y="reading", ylim=(0, 1.2), width=1),
        Plot("The misfit", teach.line(zs, (zs - 0.3) ** 2 / 2, "linear", "grey", ":"), teach.line(zs, miss**2 / 2, "saturating"), true_z,
             x="z", y="½ (s(z) − d)²", ylim=(-0.003, 0.1), width=1),
        Plot("Its curvature", teach.line(zs, sensor_weights(miss, slope, bend), "exact"),
             teach.line(zs, slope**2, "Gauss–Newton", "orange", "--"), teach.rule(y=0, style="-"), true_z,
             x="z", y="c", ylim=(-0.25, 1.25), width=1),
    ]


# %% [markdown]
# They agree where the datum is matched exactly. Where the sensor saturates, the misfit levels off and its true
# curvature is negative, so that Newton's method could step uphill. Gauss–Newton's $c$ is never negative, which makes
# it a safe way to *find* the codes. But like lesson 11's IRLS weights, it would spoil the gradient, so the adjoint
# uses the exact $c$.
#
# Let us train through such a sensor, and test the gradient by a finite difference in one random direction.

# %%
sensor = dl.Sensor(J, dl.Saturation(0.6))
saturated = dl.design([scenes.rendered_text(256)], sensor, noise=0.01, patch=12, n_atoms=32, steps=100, augmentation="none")

crop = page[:24, :24]
readings = dl.observe(sensor, crop, 0.01)
solver = replace(saturated.estimator, tolerance=1e-6)  # the test needs well-converged codes


def loss_and_gradient(D):
    x, gradient_from = solver.differentiate(D, readings, crop.shape)  # a function of e
    return np.sum((x - crop) ** 2) / 2, gradient_from(x - crop)


D, nudge = saturated.atoms, 1e-4 * dl.random_atoms(*saturated.atoms.shape)
forecast = np.sum(loss_and_gradient(D)[1] * nudge)
measured = (loss_and_gradient(D + nudge)[0] - loss_and_gradient(D - nudge)[0]) / 2
print(f"change in the loss: {forecast:.4g} by the adjoint, {measured:.4g} by a finite difference")
print("validation PSNR:", ", ".join(f"{name} {score:.1f}" for name, score in saturated.scores.items()))

# %% [markdown]
# The two agree, so we can train through the sensor too. Even this short run, with few and small atoms, ends a little
# ahead of the ordinary dictionary.
#
# ## Your own operator: tomography
#
# A CT scanner measures the sums of an image along rays. Sometimes the sample cannot be turned all the way, so that
# some directions are missing. An edge that no ray runs along is then all but invisible.
#
# Every ray crosses many patches, so no patch has data of its own. For such a $J$, `dl.design` goes back to the
# paper's coupled problem, and uses it to add detail to a smooth first guess. Give it examples of one size, and a
# matrix that acts on such an image read row by row.
#
# **Predict.** Our rays are all within 45° of vertical. Which mortar lines of a brick wall will suffer?

# %%
def tiles(image, count):
    return dl.extract_patches(image, 24, count=count).T.reshape(-1, 24, 24)


brick = dl.datasets.photograph("brick")
rays = scenes.projections(24, np.linspace(-45, 45, 6))  # sparse: 6 angles of 35 rays, by 576 pixels
scanner = dl.design(tiles(brick[256:], 100), rays, noise=0.003, n_atoms=32, steps=40)

walls = tiles(brick[:256], 12)
walls = walls[np.argsort(-walls.mean(axis=2).std(axis=1))]  # those with horizontal lines first
sums = dl.observe(scanner.J, walls, 0.003)
scans = {name: scanner.baseline(name, sums) for name in ("Tikhonov", "TV", "ordinary dictionary")}
scans["designed dictionary"] = scanner.recover(sums)
teach.Table([{"PSNR, dB": "12 new tiles"} | {name: dl.psnr(x, walls) for name, x in scans.items()}])


# %% tags=["figure"]
# Figure: limited-angle tomography
some_rays = (rays.T @ (np.arange(210) % 35 == 17)).reshape(24, 24)  # the middle one at each angle


@slider(height=2.7, tile=range(12))
def tomography(tile=0):
    truth, grey = walls[tile], (0.25, 0.7)
    return [
        Picture(some_rays, "Six of the 210 rays", limits=(0, 1.5 * np.median(some_rays[some_rays > 0])), colours="Blues"),
        Picture(truth, "True image", limits=grey),
        *(scored(scans[name][tile], truth, name, grey) for name in ("Tikhonov", "TV", "designed dictionary")),
    ]


# %% [markdown]
# No ray follows a horizontal line, and Tikhonov spreads the one in tile 0 into broad ripples. Over the twelve tiles
# the designed dictionary does better than Tikhonov, but only about as well as TV, whose flat regions suit bricks. A
# coupled step is costly, so we took only 40. That `dl.design` accepts any $J$ is no promise that it wins with it:
# compare before you trust.
#
# ### Exercise 3: the transpose of an operator
#
# If $J$ is too large to store, give `dl.design` a scipy `LinearOperator`: two functions, which apply $J$ and
# $J^\top$. The second, also called the adjoint of $J$, is easy to get wrong. It is right only if
# $(Jx)^\top y = x^\top (J^\top y)$ for all $x$ and $y$, and `dl.design` refuses a pair that fails this test.
#
# Let $J$ replace a signal by its running sums: `np.cumsum(x)`. Write $J^\top$ without forming a matrix.


# %% tags=["exercise"]
def running_sums_adjoint(y):
    """J' y, where J x = np.cumsum(x): (n,)."""
    ...  # your code goes here


check(running_sums_adjoint)

# %% [markdown]
# ## Summary
#
# - With large overlapping patches, free lengths, and fresh crops and noise at every step, the paper's objective and
#   gradient beat the baselines.
# - The gain is large where detail is predictable, and about nothing on fur. Always look at the baselines beside it.
# - Another loss changes only $e$. A nonlinear sensor changes only the misfit's slope and curvature.
#
# [Lesson 16](16-your-own-images.py) runs both of the course's methods on your own files.
#
# ### Open exercise: learn the penalty too
#
# `dl.design` sets $\alpha$ once, and leaves it. But the multipliers give the slope of the loss $L$ by $\alpha$ for
# free. The derivative of $\lambda^\top g$ by $\alpha$ is $\lambda^\top (u/t)$, and that is
# $\partial L/\partial\alpha$. To keep $\alpha$ positive, and to be rid of units, we step in logarithms:
#
# $$\log\alpha \;\leftarrow\; \log\alpha - \frac{\partial \log L}{\partial \log \alpha} .$$
#
# Write one such step for a single patch, with $L = \tfrac12\|Du - m\|_2^2$, and return the new $\alpha$. Then
# explore: design for the text again, with `penalty=` half of `model.penalty`, and twice it. What happens to the PSNR,
# and to the atoms' lengths? How could the lengths make up for a poor $\alpha$?


# %% tags=["exercise"]
def next_penalty(B, D, u, m, alpha, eps):
    """alpha after one step of log(alpha) down d log(loss) / d log(alpha). u is the solved code."""
    ...  # your code goes here


check(next_penalty)
