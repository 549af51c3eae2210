# %% [markdown]
# # 05 · Which patches can we trust?
#
# **Confidence** · 45 minutes · needs [04 Two modalities, one code](04-two-modalities.py) and the normal distribution · next: [06 Robust learning by EM](06-robust-learning.py)
#
# By the end you can
#
# 1. turn a patch's residual into the probability that its two halves correspond;
# 2. compute that probability without overflow;
# 3. read the decision as a threshold, and say how the paper's threshold differs from Bayes' rule.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments.noise import NoisyPatches
from dlkit.multimodal import confidence as paper  # this lesson's equations, a function each
from dlkit.teach import Picture, Plot, check, slider

gravel, smooth = dl.datasets.texture_pair()
patches = NoisyPatches.of(gravel[:, :256], smooth[:, :256], level=0.5, count=2000)
X, noisy = patches.X, patches.noisy  # stacked patches, (200, 2000), and which of them are noise
D = patches.standard()  # 100 atoms, learned from all of them with penalty 0.3
A = dl.encode(X, D, 0.3)

# %% tags=["figure"]
# Figure: training patches, and what the dictionary makes of them
def side_by_side(columns):
    tiles = np.pad(columns[:, :20].T.reshape(20, 20, 10), ((0, 0), (0, 0), (1, 1)), constant_values=9)
    return np.hstack(list(tiles))


teach.show(*(
    [Picture(side_by_side(columns), title, limits=(-0.5, 0.5), width=3)]
    for title, columns in {"Twenty stacked patches x: source above, target below": X, "Their fits D a": D @ A, "Their residuals x − D a": X - D @ A}.items()
))

# %% [markdown]
# This is paper M's test problem. We cut 2,000 stacked patches from the gravel pair, and replace a random half of them
# by **noise**: a nearly mid-grey patch, with an independent normal value of standard deviation 0.2 added to every
# pixel. The rest, whose halves still correspond, we call **sound**. We still subtract each modality's mean, but we no
# longer rescale it, so that our numbers can be compared with the paper's.
#
# You can pick out the noise at a glance, and the bottom row suggests how a program could: the dictionary fits gravel
# well and noise badly. But how large a residual is *too* large? We could guess a limit for every new pair of images.
# It is better to say what we believe about each kind of patch, and let probability find the limit.
#
# ## Two stories for every patch
#
# Give each patch a hidden **label** $h$, which says which of two stories is true of it.
#
# - **The dictionary story**, $h = 0$. The halves correspond. The patch is $Da$, with a small error of standard
#   deviation $\sigma_0$ at every pixel.
# - **The noise story**, $h = 1$. They do not. The patch is one grey level $\mu$, with an error of standard deviation
#   $\sigma_1$ at every pixel.
#
# We give each story its best chance: $a$ is the patch's lasso code, and $\mu$ is the patch's own mean. Each story
# then leaves something unexplained, which we measure by a sum of squares, $r$ or $v$.
#
# | symbol | meaning | in code |
# |---|---|---|
# | $d$ | the number of pixels in a stacked patch, here 200 | `d` |
# | $r = \Vert x - Da \Vert_2^2$ | what the dictionary leaves unexplained | `r` |
# | $v = \Vert x - \mu\mathbf 1 \Vert_2^2$ | what a constant leaves unexplained; $\mathbf 1$ is a column of ones | `v` |
# | $\sigma_0$, $\sigma_1$ | the error per pixel that each story expects | `sigma0`, `sigma1` |
#
# Three letters have changed jobs. A plain $d$ now counts pixels (atoms keep their subscript), and $r$ and $v$ are
# single numbers, not the vectors of earlier lessons. The code calls such a sum of squares an **energy**.
#
# How well does a story explain a patch? One normal error $z$ has the probability density
# $\exp(-z^2 / 2\sigma^2) \,/\, (\sigma\sqrt{2\pi})$, the bell curve. Independent errors multiply their densities. So
# if a story expects the patch $m$, the density of seeing $x$ is a product of $d$ bell curves. We write it
# $\mathcal N(x; m, \sigma^2)$, and its logarithm is a sum:
#
# $$\log \mathcal N(x;\, m,\, \sigma^2) = \underbrace{-\frac{\|x - m\|_2^2}{2\sigma^2}}_{\text{fit term}} \;\; \underbrace{-\; d \log\big(\sigma\sqrt{2\pi}\big)}_{\text{width term}} .$$
#
# The fit term rewards a close fit. The width term is the price of a vague story: the area under a bell curve is one,
# so a wide curve has to be a low one. The density of the patch under a story is that story's **likelihood**, written
# $p(x \mid h)$ and read "$x$ given $h$":
#
# $$p(x \mid h = 0) = \mathcal N(x;\, Da,\, \sigma_0^2), \qquad p(x \mid h = 1) = \mathcal N(x;\, \mu \mathbf 1,\, \sigma_1^2) . \tag{M3}$$
#
# The squared distance in the fit term is $r$ for one story and $v$ for the other. Those two numbers are all that we
# need to know about a patch.
#
# ### Exercise 1: the log-likelihood
#
# Write $\log \mathcal N$, given `energy` $= \|x - m\|_2^2$, which may be an array with one entry per patch.


# %% tags=["exercise"]
def log_density(energy, sigma, d):
    """log N for d pixels whose squared distances from their means add up to `energy`."""
    ...  # your code goes here


check(log_density)

# %% [markdown]
# **Predict.** A patch of 200 pixels has $r = 2$. Is it likeliest under a very small $\sigma_0$, a very large one, or
# something between?

# %% tags=["figure"]
# Figure: the two terms of the log-likelihood
pixel_axis, widths = np.linspace(-0.5, 0.5, 201), np.linspace(0.04, 0.3, 27)
sample = np.random.default_rng(0).normal(size=200)
sample *= 0.1 / np.sqrt(np.mean(sample**2))


@slider(sigma0=widths)
def bell(sigma0=0.2):
    curve = np.exp(paper.log_likelihood(pixel_axis**2, sigma0, 1))
    return [
        Plot(
            "The 200 pixels of one residual",
            teach.histogram(sample, np.linspace(-0.5, 0.5, 21), "seen", "sky"),
            teach.line(pixel_axis, 200 * 0.05 * curve, "expected by the story"),
            x="residual at a pixel", y="number of pixels", ylim=(0, 105),
        ),
        Plot(
            f"The log-likelihood is {paper.log_likelihood(2.0, sigma0, 200):.0f}",
            teach.line(widths, -2 / (2 * widths**2), "fit term", "green", "--"),
            teach.line(widths, paper.log_likelihood(0, widths, 200), "width term", "orange", "--"),
            teach.line(widths, paper.log_likelihood(2.0, widths, 200), "sum"),
            teach.rule(x=sigma0),
            x="σ₀", y="log-likelihood", ylim=(-400, 500),
        ),
    ]


# %% [markdown]
# A narrow story cannot explain the outlying pixels, and a wide one wastes its probability on values that never occur.
# The sum peaks where the curve fits the histogram, at $\sigma_0 = \sqrt{r/d} = 0.1$.
#
# ## Bayes' rule
#
# We know how likely the patch is under each story, and we want the reverse: how likely each story is, given the
# patch. Let $\pi_1$ be the **prior**, the share of the patches that we expect to be noise before we look at them.
# Weight each likelihood by its story's share, and divide by the total:
#
# $$p(h = 1 \mid x) = \frac{\pi_1\, p(x \mid h = 1)}{\pi_1\, p(x \mid h = 1) + (1 - \pi_1)\, p(x \mid h = 0)}, \tag{M2}$$
#
# $$p(h = 0 \mid x) = \frac{(1 - \pi_1)\, p(x \mid h = 0)}{\pi_1\, p(x \mid h = 1) + (1 - \pi_1)\, p(x \mid h = 0)} . \tag{M6}$$
#
# These two probabilities add up to one. We call the second the **confidence** in the patch. The paper rounds it to a
# decision, 1 to keep the patch and 0 to reject it:
#
# $$\delta(p) = \begin{cases} 1 & \text{if } p \ge 0.5, \\ 0 & \text{otherwise.} \end{cases} \tag{M5}$$
#
# Try it with one pixel per modality, the atom $(0.6, -0.8)$ of lesson 04 and no penalty. Let
# $\sigma_0 = \sigma_1 = 1$ and $\pi_1 = \tfrac12$, so that the priors and the width terms cancel, and only $e^{-r/2}$
# and $e^{-v/2}$ remain.
#
# | patch $x$ | weight $a$ | $r$ | mean $\mu$ | $v$ | confidence |
# |---|---|---|---|---|---|
# | $(1, -1)$ | 1.4 | 0.04 | 0 | 2 | $e^{-0.02} / (e^{-0.02} + e^{-1}) = 0.73$: keep |
# | $(1, 1)$ | −0.2 | 1.96 | 1 | 0 | $e^{-0.98} / (e^{-0.98} + e^{0}) = 0.27$: reject |
#
# Now for every two-pixel patch at once. The multiples of the atom form one line in the plane, and the constant
# patches another. Each story claims the patches near its own line.
#
# **Predict.** As $\sigma_1$ grows, does the noise story claim more of the plane or less? Who gets the origin, where
# both stories fit perfectly?

# %%
atom = np.array([[0.6], [-0.8]])


def weigh(points, sigma1, prior):
    """Prior times likelihood under each story, for two-pixel patches and sigma0 = 1."""
    r, v = paper.residual_energy(points, atom, atom.T @ points), paper.centred_energy(points)
    p0, p1 = np.exp(paper.log_likelihood(r, 1, 2)), np.exp(paper.log_likelihood(v, sigma1, 2))
    return (1 - prior) * p0, prior * p1


# %% tags=["figure"]
# Figure: the confidence of every two-pixel patch
side = np.linspace(-4, 4, 121)
plane = np.array(np.meshgrid(side, side[::-1])).reshape(2, -1)
cut = np.array([np.ones(121), side])


@slider(height=3.9, sigma1=np.geomspace(0.5, 2, 13), prior=np.linspace(0.1, 0.9, 17))
def two_lines(sigma1=1, prior=0.5):
    kept = np.greater_equal(*weigh(plane, sigma1, prior)).reshape(121, 121, 1)
    shades = np.where(kept, (0.7, 0.86, 0.96), (0.96, 0.78, 0.64))
    for_it, against = weigh(cut, sigma1, prior)
    return [
        Plot(
            "Blue patches are kept",
            lambda ax: ax.imshow(shades, extent=(-4, 4, -4, 4)),
            teach.line([-3, 3], [4, -4], "multiples of the atom"),
            teach.line([-4, 4], [-4, 4], "constant patches", "red"),
            teach.rule(x=1, colour="black", style=":"),
            teach.points([1, 1], [-1, 1], colour="black", size=5),
            x="source pixel", y="target pixel", xlim=(-4, 4), ylim=(-4, 4), equal=True, width=1,
        ),
        Plot(
            "Along the dotted line",
            teach.line(side, for_it, "dictionary story"),
            teach.line(side, against, "noise story", "red"),
            x="target pixel", y="prior × likelihood", ylim=(0, 0.33), width=1,
        ),
        Plot(
            "Blue's share of the total",
            teach.line(side, for_it / (for_it + against), "confidence, (M6)", "black"),
            teach.rule(y=0.5, label="keep above, (M5)"),
            x="target pixel", y="confidence", ylim=(-0.03, 1.03), width=1,
        ),
    ]


# %% [markdown]
# The black dots are the two patches of the table, and the decision changes wherever the two bell curves cross. A
# larger $\sigma_1$ makes the noise story's curve wider but lower, so it gains the outskirts and loses the centre. The
# prior scales one curve up and the other down.
#
# ## Break it: two hundred pixels
#
# Real patches multiply 200 bell curves together. Suppose that we had a very good dictionary, with $\sigma_0 = 0.003$.
# Let us evaluate (M6) just as it is written, for a patch that it fits as well as that, and for a patch that suits
# neither story.

# %%
extremes = {"a very good fit": (200 * 0.003**2, 8.0), "far from both": (30.0, 90.0)}  # (r, v)
with np.errstate(all="ignore"):
    for name, (r_one, v_one) in extremes.items():
        p0 = np.exp(paper.log_likelihood(r_one, 0.003, 200))
        p1 = np.exp(paper.log_likelihood(v_one, 0.2, 200))
        print(f"{name}: p(x|h=0) = {p0:.3g}, p(x|h=1) = {p1:.3g}, confidence = {p0 / (p0 + p1)}")

# %% [markdown]
# A float64 holds positive numbers from about $e^{-745}$ to $e^{709}$. The first patch **overflows** to
# $\infty / \infty$, the second **underflows** to $0 / 0$, and both answers are `nan`, "not a number". The cure is
# never to form the densities. Divide the top and bottom of (M6) by the top, and write the ratio that is left as an
# exponential:
#
# $$p(h = 0 \mid x) = \frac{1}{1 + e^{-\text{log odds}}}, \qquad \text{log odds} = \log p(x \mid h = 0) - \log p(x \mid h = 1) + \log\frac{1 - \pi_1}{\pi_1} .$$
#
# The **log odds** are positive when the dictionary story wins, and negative when it loses. Only this *difference* of
# logarithms is ever exponentiated, and if that overflows, the answer is $1/\infty = 0$, which is right.
#
# ### Exercise 2: confidence in the log domain
#
# `log_p0` and `log_p1` are $\log p(x \mid h = 0)$ and $\log p(x \mid h = 1)$, and `prior` is $\pi_1$.


# %% tags=["exercise"]
def safe_confidence(log_p0, log_p1, prior):
    """(M6) from arrays of the two log-likelihoods, which may be in the thousands."""
    ...  # your code goes here


check(safe_confidence)

# %% [markdown]
# The library does the same in a loop, which numba compiles.

# %%
teach.source(paper.confidence)

# %% [markdown]
# Now for our 2,000 patches. For the moment we cheat: we use the true $\sigma_1 = 0.2$, and set $\sigma_0$ to
# $\sqrt{r/d}$, with $r$ averaged over the patches that we know to be sound.

# %%
r = paper.residual_energy(X, D, A)
v = paper.centred_energy(X + patches.mean)  # with the modalities' means put back, as in the paper
sigma0 = np.sqrt(r[~noisy].mean() / 200)

trust = paper.confidence(paper.log_likelihood(r, sigma0, 200), paper.log_likelihood(v, 0.2, 200), 0.5)
undecided = np.sum((trust > 0.01) & (trust < 0.99))
print(f"sigma0 = {sigma0:.3f}; wrong decisions: {np.sum(paper.decide(trust) == noisy)}")
print(f"confidences between 0.01 and 0.99: {undecided}")

# %% [markdown]
# Two hundred pixels are two hundred witnesses, so the confidence is nearly always 0 or 1 to many decimal places.
# Rounding it by (M5) loses next to nothing, and the prior hardly matters.
#
# ## The decision as a threshold
#
# We keep a patch when its log odds are at least zero. Take $\pi_1 = \tfrac12$, so that the prior drops out, and
# subtract the two log-likelihoods:
#
# $$\text{log odds} = \frac{v}{2\sigma_1^2} - \frac{r}{2\sigma_0^2} + d \log\frac{\sigma_1}{\sigma_0} \;\ge\; 0 .$$
#
# Multiply by $2\sigma_0^2$, and move $r$ to the other side:
#
# $$r \;\le\; \frac{\sigma_0^2}{\sigma_1^2}\, v \;+\; 2 d\, \sigma_0^2 \log\frac{\sigma_1}{\sigma_0} .$$
#
# This is the limit on the residual that we were looking for. It is higher for a patch with a larger $v$, that is,
# with more **contrast**.
#
# ### A slip in the paper
#
# The paper prints the limit as
#
# $$r \;\le\; \frac{\sigma_0^2}{\sigma_1^2}\, v , \tag{M8}$$
#
# which has a pleasant reading: keep a patch if the dictionary leaves no more than a fixed share of what a constant
# would leave. But it has **lost the last term**, which came from the two width terms. That is harmless when
# $\sigma_0 = \sigma_1$, as in our small case. On the real patches it is not:

# %%
by_bayes, by_m8 = paper.bayes_rule(r, v, sigma0, 0.2, 200), paper.threshold_rule(r, v, sigma0, 0.2)
print(f"The lost term is {200 * np.log(0.2 / sigma0):.0f} in the log odds.")
print(f"The two rules disagree on {np.sum(by_bayes != by_m8)} patches.")

# %% [markdown]
# Each rule is a straight line in the plane of $v$ and $r$, and keeps whatever lies below it. The line of (M8) passes
# through the origin.
#
# **Predict.** Which sound patches will (M8) throw away by mistake: those of high contrast, or of low? What does each
# rule do when $\sigma_1$ is far too large?

# %% tags=["figure"]
# Figure: the two rules on real patches
sigmas = np.geomspace(0.05, 1.6, 26)
rejected = {
    "Bayes": [1 - paper.bayes_rule(r, v, sigma0, s, 200).mean() for s in sigmas],
    "(M8)": [1 - paper.threshold_rule(r, v, sigma0, s).mean() for s in sigmas],
}


@slider(height=3.9, sigma1=sigmas)
def two_rules(sigma1=0.2):
    ends = np.array([0, 40])
    now = [np.interp(sigma1, sigmas, shares) for shares in rejected.values()]
    limit = (sigma0 / sigma1) ** 2 * ends
    return [
        Plot(
            "Each rule keeps what lies below its line",
            teach.points(v[~noisy], r[~noisy], "sound", "sky", size=2.5),
            teach.points(v[noisy], r[noisy], "noise", "red", size=2.5),
            teach.line(ends, limit + 400 * sigma0**2 * np.log(sigma1 / sigma0), "Bayes", "black"),
            teach.line(ends, limit, "(M8)", "green"),
            x="v: left by a constant", y="r: left by the dictionary", xlim=(0, 35), ylim=(0, 10), width=1.6,
        ),
        Plot(
            f"At σ₁ = {sigma1:.2f}, Bayes rejects {now[0]:.0%} and (M8) {now[1]:.0%}",
            teach.line(sigmas, rejected["Bayes"], "Bayes", "black"),
            teach.line(sigmas, rejected["(M8)"], "(M8)", "green"),
            teach.rule(y=0.5, label="share that is noise", colour="red", style=":"),
            teach.rule(x=sigma1),
            x="σ₁", y="share rejected", log="x", ylim=(-0.03, 1.03),
        ),
    ]


# %% [markdown]
# At the true $\sigma_1 = 0.2$, Bayes' line runs through the gap between the clouds, while (M8) cuts off over a
# quarter of the sound patches: those of low contrast, on the left. Bayes' rule stays right over a wide range of
# $\sigma_1$. The range of (M8) is narrow, and does not even hold the true value.
#
# Now try the ends. With a tiny $\sigma_1$ the noise story is too strict to explain even the noise, and both rules
# keep everything. With a huge one it is too vague to explain anything, and Bayes' rule again keeps almost everything.
# But (M8) has lost the price of vagueness, and rejects everything instead.
#
# The paper reports that a large $\sigma_1$ rejects everything, so its experiments probably used (M8) as printed. The
# library offers both rules.
#
# ### Exercise 3: score a rule
#
# Two shares describe a detector. Its **precision** is the share of the rejected patches that really are noise. Its
# **recall** is the share of the noise that was rejected. Compute both. Then call your function with `by_m8` or
# `by_bayes` as `kept`: which of the two shares does (M8) spoil?


# %% tags=["exercise"]
def precision_and_recall(kept, noisy):
    """The pair (precision, recall), from two boolean arrays with one entry per patch."""
    ...  # your code goes here


check(precision_and_recall)

# %% [markdown]
# ## Summary
#
# - Each patch has two possible stories, "dictionary plus a little noise" and "constant plus noise". Bayes' rule turns
#   their likelihoods into a confidence.
# - Densities of 200 pixels can overflow, so work with log odds. These lie so far from zero that the confidence is in
#   effect a yes or a no.
# - The decision is a straight line in the plane of $v$ and $r$. The paper's line, (M8), lacks an offset, and so
#   discards sound patches of low contrast.
#
# We cheated twice: we knew $\sigma_1$, and we took $\sigma_0$ from the true labels. And our dictionary is still the
# one that was learned from noise. [Lesson 06](06-robust-learning.py) mends all three with one loop.
#
# ### Open exercise: unequal stakes
#
# The cut at one half in (M5) assumes that both mistakes cost the same. But we have patches to spare, and lesson 04
# showed how much harm a little noise does. Suppose that rejecting a sound patch costs 1, and keeping a noise patch
# costs `stakes`. A mistake's expected cost is its cost times its probability. Keep each patch for which keeping has
# the lower expected cost.
#
# Then explore. Compute the log odds of our 2,000 patches from `r` and `v`. How high must the stakes be before ten
# decisions change? Would it be the same for patches of 2 × 2 pixels?


# %% tags=["exercise"]
def keep_at_stakes(log_odds, stakes):
    """Which patches to keep, as a boolean array, from the log odds that each corresponds."""
    ...  # your code goes here


check(keep_at_stakes)
