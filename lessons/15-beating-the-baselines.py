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
from dlkit.inverse import estimators
from dlkit.inverse.sensor import sensor_weights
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
# In lesson 14, a trained dictionary mostly drew level with Tikhonov. Here one beats total variation (TV), the best classical method for this page, by more than 1 dB. It also beats an **ordinary dictionary**, learned as in
# lesson 03 from the same examples but with no knowledge of $J$. Many letters are still in doubt, but thin strokes have come back where the data has only smudges.
#
# The objective is still paper D's empirical risk, and the gradient is still lesson 11's adjoint. This lesson is about what has changed around them.
#
# ## An atom has two jobs
#
# In this lesson $y$ is the data, which leaves $d$ free for an atom again. Take two pixels, $m = (3, 1)$, and let $J$ average them, so the data is $y = 2$. Use one atom $d$, and write $a = Jd$ for what the data sees of it. With $\alpha = \tfrac12$, the code minimises $\tfrac12(au - y)^2 + \alpha|u|$, so
#
# $$u = \frac{ay - \alpha}{a^2}, \qquad x = d\,u .$$
#
# The flat atom $(1, 1)$ has $a = 1$ and $u = 1.5$, which gives $x = (1.5, 1.5)$. The tilted atom $(1.5, 0.5)$ has the same $a$, and so the same code, but it gives $x = (2.25, 0.75)$.
#
# **Predict.** The data cannot tell those two atoms apart. Can the loss $\tfrac12\|x - m\|^2$? And what will doubling the atom's length do?

# %%
def two_pixels(tilt, length):
    d = length * np.array([1 + tilt, 1 - tilt])
    return d * (d.mean() * 2 - 0.5) / d.mean() ** 2


# %% tags=["figure"]
# Figure: what the data sees of an atom, and what it does not
tilts = np.linspace(-0.25, 1, 11)


@slider(tilt=tilts, length=[0.5, 1, 2, 4, 8])
def two_jobs(tilt=0, length=1):
    losses = [np.sum((two_pixels(t, length) - [3, 1]) ** 2) / 2 for t in tilts]
    x = two_pixels(tilt, length)
    return [
        Plot(f"x = ({x[0]:.2f}, {x[1]:.2f})", teach.line([0, 4], [4, 0], "fits the data", "grey", "--"),
             teach.points(3, 1, "truth", "green", "*", 14), teach.points(*x, "estimate"),
             x="pixel 1", y="pixel 2", xlim=(0, 4.2), ylim=(-0.2, 3), equal=True),
        Plot("The loss", teach.line(tilts, losses), teach.rule(x=tilt), x="tilt", y="½ |x − m|²", ylim=(0, 3)),
    ]


# %% [markdown]
# The part of an atom that $J$ sees **recognises** a pattern in the data. The part that $J$ cannot see **draws** the missing detail, and only the loss can say what it should be. Length matters too: a longer atom needs a smaller
# code, so it pays less penalty. The paper holds every length at one. We set them free, which gives each atom a penalty of its own.
#
# ## Large patches, each on its own
#
# To recognise a letter, an atom must see a good part of it. The paper's 4 × 8 atoms see just two numbers of data. Ours are 20 × 20, and see 25. They overlap heavily, one starting every 4 pixels, and that would make the paper's single
# problem for all patches very slow. So each patch $j$ gets a small problem of its own:
#
# $$u_j = \arg\min_u \; \tfrac12\|BDu - (y_j - \mu_j)\|_2^2 + \alpha \sum_k \sqrt{u_k^2 + \epsilon}, \qquad x = \frac{\sum_j h_j \,(Du_j + \mu_j)}{\sum_j h_j} .$$
#
# | symbol | meaning | shape here |
# |---|---|---|
# | $y_j$, $\mu_j$ | the data under patch $j$, and its mean | 25, a number |
# | $B$ | $J$, for one patch | 25 × 400 |
# | $D$, $u_j$ | the atoms, and the patch's code | 400 × 128, 128 |
# | $h_j$ | a smooth bump over patch $j$, and zero elsewhere | like the image |
#
# The means carry the brightness, so the atoms need only supply contrast. The bumps trust each patch most in its middle. And $\epsilon$ is large here: the codes have many small entries rather than exact zeros, and Newton's method needs only about five steps.
#
# The gradient is lesson 11's, with $A = BD$ in the place of $J\Phi$. Let $e$ be the loss's gradient by one patch, $r = Au - (y - \mu)$ that patch's misfit, and $w = \alpha\epsilon / (u^2 + \epsilon)^{3/2}$. Then
#
# $$\big(A^\top A + \operatorname{diag}(w)\big)\,\lambda = -D^\top e, \qquad \frac{\partial\,\text{loss}}{\partial D} = \underbrace{e\,u^\top}_{\text{draw better}} + \underbrace{B^\top\big(r\,\lambda^\top + A\lambda\,u^\top\big)}_{\text{recognise better}} . \tag{D12a, D12b}$$
#
# The two terms are the two jobs. The second begins with $B^\top$, so it changes only what the data sees.
#
# ### Exercise 1: the gradient from one patch


# %% tags=["exercise"]
def gradient_from_patch(B, D, u, r, e, w):
    """The loss's gradient by D: (pixels, atoms). r is (data,), e is (pixels,), u and w (atoms,)."""
    ...  # your code goes here


check(gradient_from_patch)

# %% [markdown]
# The library does this for many patches at once, with the same Jacobians as the SQP of lesson 12.

# %%
teach.source(estimators.patchwise_gradient)

# %% [markdown]
# ## Never the same example twice
#
# The paper fits one fixed set of examples with one draw of noise. Our dictionary has 51,200 numbers, enough to learn such a set by heart. So every step cuts two **fresh crops** from random places, and makes their data with **fresh noise**.
# Even a shift of one pixel gives new data, because the 4 × 4 blocks then fall differently.
#
# Training starts from the ordinary dictionary, and steps along a running mean of the gradients, rescaled so that rare patterns are learned as fast as common ones. A piece of the examples is held out for **validation**. It tunes the baselines,
# decides whether flipped crops may be used too, and picks the best dictionary at the end. The model shows all this when you display it.

# %% tags=["figure"]
# Figure: the fitted model
model

# %% [markdown]
# The atoms are pieces of letters. The validation curve starts a little below the ordinary dictionary, whose penalty suits it better, and passes it within a hundred steps. More pages and more steps take it further.
#
# ### Break it: other images, other noise
#
# **Predict.** This dictionary is a specialist in black letters with little noise. What will it make of a cat? And of text with ten times the noise?

# %%
subjects = {"text": page, "cat": scenes.cat()[64:176, 32:144]}
noises = [0.003, 0.01, 0.03, 0.1, 0.2]
trials = {}
for subject, truth in subjects.items():
    for noise in noises:
        measured = dl.observe(J, truth, noise)
        trials[subject, noise] = model.recover(measured), dl.spline(J, measured)


# %% tags=["figure"]
# Figure: the text dictionary away from home
@slider(noise=noises, subject=list(subjects))
def away_from_home(noise=0.01, subject="cat"):
    truth, (ours, spline) = subjects[subject], trials[subject, noise]
    return [Picture(truth, "True image"), scored(ours, truth, "Designed for text"), scored(spline, truth, "Cubic spline")]


# %% [markdown]
# On the cat it draws strokes that are not there, and loses to a plain spline. With much more noise than it was trained for, it takes the noise for ink. A designed dictionary puts in the detail that its examples had, so a sharp result is no proof of a true one.
#
# ## Where it only ties, and other losses
#
# The cat deserves a dictionary of its own. We train a small one on the lower part of the photograph, and test it on the upper part.
#
# We also train a second one for another idea of "better". The loss enters the gradient only through $e$, so `design` takes any function that returns a loss and its gradient by the image. `dl.edge_loss` is the one from lesson 14's open exercise.
# To count the error only in a region of interest, pass `regions=`, with a boolean mask for each image.
#
# **Predict.** Will the cat's own dictionary beat Tikhonov as clearly as the text's did?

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
teach.Table(
    [
        {"method": name, "PSNR, dB": dl.psnr(x, face), "edge loss": dl.edge_loss(x, face)[0]}
        for name, x in guesses.items()
    ]
)

# %% [markdown]
# It is a tie: both designed dictionaries are within 0.3 dB of Tikhonov, and training for edges has hardly moved the edge loss. Fine fur is close to random, so the means of 4 × 4 blocks hold almost no hint of it, and no loss can ask for what the data does not hold.
# Design pays where detail can be **predicted** from the data: in letters, in bricks, in one organ scanned again and again. `docs/design.md` has the figures for each, with full training.
#
# ### Exercise 2: a loss that forgives outliers
#
# Squared error lets a few large errors drown all the small ones. The loss $\sum_i \sqrt{(x_i - m_i)^2 + \delta^2}$ grows only linearly. Write it in the form that `design` takes, with $\delta = 0.05$. A wrong gradient would quietly spoil training, so `design` tests yours by finite differences before it starts.


# %% tags=["exercise"]
def forgiving_loss(x, m):
    """The value of that loss, and its gradient by x, which has the shape of x."""
    ...  # your code goes here


check(forgiving_loss)

# %% [markdown]
# ## A sensor that saturates
#
# Paper D says that its method also suits a nonlinear $J$, but never tries one. Let each block mean $z$ pass through a sensor that cannot exceed a level $\ell$: the reading is $s(z) = \ell \tanh(z / \ell)$.
# One reading's misfit is now $\tfrac12 (s(z) - y)^2$, and its second derivative by $z$ is no longer 1, but
#
# $$c = s'(z)^2 + \big(s(z) - y\big)\, s''(z) .$$
#
# So $A^\top A$ in the adjoint equation becomes $A^\top \operatorname{diag}(c)\, A$, and the misfit $r$ becomes $s'(z)\,(s(z) - y)$.

# %%
teach.source(sensor_weights)

# %% [markdown]
# The Gauss–Newton method drops the second term of $c$, which is small where the fit is good.
#
# **Predict.** The true $z$ is 0.6. Where will the two versions of $c$ agree, and can either be negative?

# %% tags=["figure"]
# Figure: a saturating sensor, and the curvature of its misfit
zs = np.linspace(0, 1.2, 121)


@slider(level=np.geomspace(0.3, 4.8, 9))
def saturation(level=0.6):
    s, slope, bend = dl.Saturation(level)(zs)
    misfit = s - s[60]
    return [
        Plot("The response", teach.line(zs, zs, "linear", "grey", "--"), teach.line(zs, s, "s(z)"), x="z", y="reading", ylim=(0, 1.2)),
        Plot("Curvature of the misfit", teach.line(zs, sensor_weights(misfit, slope, bend), "exact"),
             teach.line(zs, slope**2, "Gauss–Newton", "orange", "--"), teach.rule(y=0, style="-"), teach.rule(x=0.6),
             x="z", y="c", ylim=(-0.2, 1.4)),
    ]


# %% [markdown]
# They agree where the reading is matched exactly. Well above that, with a low level, the true curvature turns negative, which Gauss–Newton's never does. That makes Gauss–Newton a safe way to *find* the codes, since its steps always point downhill and stop only where the gradient is zero.
# But the adjoint solve happens once, and its error goes straight into the gradient. The penalty never lets the fit be exact, so the second term stays. Let us train through such a sensor, and test the gradient by finite differences.

# %%
sensor = dl.Sensor(J, dl.Saturation(0.6))
saturated = dl.design(
    [scenes.rendered_text(128)], sensor, **small | {"steps": 40, "augmentation": "none"}
)

crop = page[:24, :24]
readings, tight = dl.observe(sensor, crop, 0.01), replace(saturated.estimator, tolerance=1e-6)
D, nudge = saturated.atoms, 1e-4 * dl.random_atoms(*saturated.atoms.shape)
x, pullback = tight.differentiate(D, readings, crop.shape)
ahead, behind = (
    np.sum((tight.differentiate(D + step, readings, crop.shape)[0] - crop) ** 2) / 2
    for step in (nudge, -nudge)
)
slopes = {"adjoint": np.vdot(pullback(x - crop), nudge), "finite difference": (ahead - behind) / 2}
teach.Table(
    [
        slopes
        | {
            "validation dB at the start": saturated.validation[0, 2],
            "and trained": saturated.scores["designed dictionary"],
        }
    ]
)

# %% [markdown]
# The two slopes agree, and forty steps have already raised the validation PSNR.
#
# ## Your own operator: tomography
#
# A CT scanner measures sums along rays. With rays from only 90 of the 180 degrees, as when a sample cannot be turned all the way, edges that no ray runs along are all but invisible.
#
# This data is not an image, and every ray crosses many patches, so no patch has data of its own. For such a $J$, `design` goes back to the paper's **coupled** problem, with overlapping patches on top of a smooth first guess. Give it an array, a sparse matrix or a
# `LinearOperator` that acts on the image flattened row by row, and examples of that one size.
#
# **Predict.** Our rays are within 45° of upright. Which mortar lines of a brick wall will suffer?

# %%
def tiles(image, count):
    return dl.extract_patches(image, 24, count=count).T.reshape(-1, 24, 24)


brick = dl.datasets.photograph("brick")
rays = scenes.projections(24, np.linspace(-45, 45, 6))  # sparse: 6 angles of 35 rays, by 576 pixels
scanner = dl.design(tiles(brick[256:], 100), rays, noise=0.003, n_atoms=32, steps=40)

walls = np.array(
    sorted(tiles(brick[:256], 12), key=lambda tile: -tile.mean(axis=1).std())
)  # level lines first
sums = dl.observe(scanner.J, walls, 0.003)
scans = {name: scanner.baseline(name, sums) for name in ("Tikhonov", "TV", "ordinary dictionary")}
scans["designed dictionary"] = scanner.recover(sums)
teach.Table([{"PSNR, dB": "12 new tiles"} | {name: dl.psnr(x, walls) for name, x in scans.items()}])


# %% tags=["figure"]
# Figure: limited-angle tomography
@slider(height=2.7, tile=range(12))
def tomography(tile=0):
    sinogram = Picture(np.repeat(sums[tile].reshape(6, -1), 6, axis=0), "Data: a band per angle", limits=(0, 0.7))
    shown = ("Tikhonov", "TV", "designed dictionary")
    truth, grey = walls[tile], (0.3, 0.75)
    return [Picture(truth, "True image", limits=grey), sinogram, *(scored(scans[name][tile], truth, name, grey) for name in shown)]


# %% [markdown]
# No ray follows a level line, and in the first tile Tikhonov spreads one into ripples. The designed dictionary does better over the twelve tiles, and is within 1 dB of TV, whose flat regions suit bricks. A coupled step costs far more
# than a patchwise one, so this dictionary has seen just 80 examples. That `design` accepts any $J$ is no promise that it wins with it: compare before you trust.
#
# ### Exercise 3: is that really the adjoint?
#
# A `LinearOperator` needs two functions from you, one for $J$ and one for $J^\top$, and the second is easy to get wrong. They belong together only if $(Jx)^\top y = x^\top (J^\top y)$ for all $x$ and $y$. `design` tries random ones, and refuses an operator that fails.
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
# - The paper's objective and gradient beat the baselines once the patches are large and overlap, the atoms need not carry the brightness, and every step sees fresh crops and noise.
# - The gain is large where detail is predictable, and about nothing on a photograph of fur. Always look at the baselines beside it.
# - Another loss changes only $e$. A nonlinear sensor changes only the weights $c$, whose second-derivative term the adjoint needs.
#
# ### Open exercise: learn the penalty too
#
# `design` sets $\alpha$ from the noise and the data, and leaves it. But the multiplier $\lambda$ gives the slope by $\alpha$ for free, as lesson 11 found: $\sum \lambda\, u / t$, with $t = \sqrt{u^2 + \epsilon}$. Since $\alpha$ must stay positive and has units, it is better to step in $\log \alpha$, down the slope of the *logarithm* of the loss.
#
# Write one such step, of rate one, for the loss $\tfrac12\|Du - m\|^2$ of a single patch. Then repeat it on patches of the page, solving for the codes afresh each time. Does $\alpha$ settle near `model.penalty`? Why does it matter so little while the atoms' lengths are free?


# %% tags=["exercise"]
def next_penalty(B, D, u, m, alpha, eps):
    """alpha after one step of log(alpha) down d log(loss) / d log(alpha). u is the solved code."""
    ...  # your code goes here


check(next_penalty)
